"""`chronostream bench speed`."""

import dataclasses
import importlib
import json
import os
import time
from pathlib import Path
from typing import Annotated

import typer

from chronostream_cli.allocator import reuse_freed_memory
from chronostream_cli.bench.chaos import find_program
from chronostream_cli.console import fail, require_extra

ROWS = {
    "fold": "fold.run",
    "service": "throughput.service",
    "live": "live.run",
    "geometric": "perception.geometric",
    "objects": "throughput.objects",
    "idle": "idle.run",
    "start": "start.run",
    "long": "long.run",
    "detector": "perception.detector",
}
_EXTRAS = {"geometric": ("sim", "mujoco"), "detector": ("models", "torch")}


def run(
    recordings: Annotated[
        Path, typer.Option(help="Holds rgbd_dataset_freiburg1_rpy and hololens-office.")
    ] = Path("../shared/recordings"),
    rows: Annotated[str, typer.Option(help="Which to measure.")] = ",".join(ROWS),
    cache: Annotated[
        Path | None, typer.Option(help="The detections' folder.", show_default="~/.cache/chronostream")
    ] = None,
    streams: Annotated[int, typer.Option(min=1, max=256, help="For the live row.")] = 6,
    nice: Annotated[int, typer.Option(min=0, max=19, help="For the live row's mappers.")] = 0,
    scale: Annotated[float, typer.Option(min=0.001, max=100, help="Of each row's usual length.")] = 1.0,
    cpu_time: Annotated[bool, typer.Option("--cpu-time", help="Time this process by CPU time.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Time the fold, the service under load, perception, long streams, idling and starting."""
    from chronostream_client.errors import ChronostreamError
    from chronostream_lab.bench.processes import ProcessError
    from chronostream_lab.bench.speed.setup import Setup
    from chronostream_service.perceiver import PerceptionError

    chosen = _chosen(rows)
    reuse_freed_memory()  # As a mapper does. The baselines gain by it too.
    cache = cache or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "chronostream"
    clock = time.process_time if cpu_time else time.perf_counter
    setup = Setup(recordings, cache, find_program("redis-server"), clock, streams, scale, nice)
    figures = {}
    try:
        for row in chosen:
            module, _, function = ROWS[row].partition(".")
            measures = getattr(importlib.import_module(f"chronostream_lab.bench.speed.{module}"), function)(
                setup
            )
            figures[row] = [dataclasses.asdict(measure) | {"met": measure.met} for measure in measures]
            typer.echo("\n  ".join([row, *map(str, measures)]), err=as_json)
    except* (ValueError, ChronostreamError, PerceptionError, ProcessError) as errors:
        fail(str(errors.exceptions[0]))
    if as_json:
        print(json.dumps(figures))


def _chosen(rows: str) -> list[str]:
    chosen = [row.strip() for row in rows.split(",")]
    for row in chosen:
        if row not in ROWS:
            fail(f"there is no row {row!r}. Choose from {', '.join(ROWS)}.")
        if row in _EXTRAS:
            require_extra(*_EXTRAS[row])
    return chosen
