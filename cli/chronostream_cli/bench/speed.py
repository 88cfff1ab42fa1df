"""`chronostream bench speed`."""

import dataclasses
import json
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated

import typer

from chronostream_cli.allocator import reuse_freed_memory
from chronostream_cli.bench.chaos import find_program
from chronostream_cli.console import fail, require_extra

ROWS = {
    "walk": "walk:run",
    "cost": "cost:against_the_release",
    "recipe": "cost:against_the_recipe",
    "still": "still:run",
    "segment": "segment:run",
    "masks": "masks:run",
    "phrase": "phrase:run",
    "start": "start:run",
}
_EXTRAS = {"recipe": ("models", "torch", "transformers"), "phrase": ("open", "onnxruntime")}


def run(
    recordings: Annotated[Path, typer.Option(help="Holds rgbd_dataset_freiburg1_rpy and hololens-office.")],
    rows: Annotated[str, typer.Option(help="Which to measure.")] = ",".join(ROWS),
    release: Annotated[
        Path | None,
        typer.Option(
            exists=True, dir_okay=False, metavar="PYTHON", help="A release's Python, to compare with."
        ),
    ] = None,
    cache: Annotated[
        Path | None, typer.Option(help="For detections and kernels.", show_default="~/.cache/chronostream")
    ] = None,
    streams: Annotated[int, typer.Option(min=1, max=256, help="For the masks row.")] = 6,
    scale: Annotated[float, typer.Option(min=0.001, max=100, help="Of each row's usual length.")] = 1.0,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Time the way from pixels to named objects, streams with their own masks, and a first start."""
    from platformdirs import user_cache_path

    from chronostream_client.errors import ChronostreamError
    from chronostream_lab.bench.processes import ProcessError
    from chronostream_lab.bench.speed.deployment import Installation
    from chronostream_lab.bench.speed.setup import Setup
    from chronostream_service.perceiver import PerceptionError

    chosen = _chosen(rows)
    reuse_freed_memory()  # As a mapper does. The baselines gain by it too.
    cache = cache or user_cache_path("chronostream")
    released = Installation(release.absolute(), cache / "release-kernels") if release else None
    setup = Setup(recordings, cache, find_program("redis-server"), released, streams, scale)
    figures = {}
    try:
        for row in chosen:
            measures = resolve_name(f"chronostream_lab.bench.speed.{ROWS[row]}")(setup)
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
