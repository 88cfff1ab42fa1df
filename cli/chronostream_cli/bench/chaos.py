"""`chronostream bench chaos`."""

import dataclasses
import json
import os
import shutil
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from chronostream_cli.console import fail, progress_bar

if TYPE_CHECKING:
    from chronostream_lab.bench.chaos.durability import Durability
    from chronostream_lab.bench.chaos.trial import Verdict


def run(
    streams: Annotated[int, typer.Option(min=1, max=256)] = 8,
    faults: Annotated[int, typer.Option(min=1, help="Kills, hangs and moves of slots.")] = 200,
    crashes: Annotated[int, typer.Option(min=0, help="Crashes of Redis, to measure what they lose.")] = 10,
    seed: Annotated[int, typer.Option(min=0)] = 1000,
    config: Annotated[Path, typer.Option(help="The load balancer's.")] = Path("deploy/haproxy.cfg"),
    keep: Annotated[
        Path | None, typer.Option(help="A new folder, to keep the servers' logs and data in.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Stream through a whole deployment on loopback, while its processes are killed and its slots moved."""
    from chronostream_lab.bench.chaos.cluster import Programs, running_deployment
    from chronostream_lab.bench.chaos.durability import measure_durability
    from chronostream_lab.bench.chaos.trial import run_trial
    from chronostream_lab.bench.processes import ProcessError

    if not config.is_file():
        fail(f"there is no {config}. Run this in a checkout of Chronostream, or give --config.")
    programs = Programs(find_program("redis-server"), find_program("weed"), find_program("haproxy"), config)
    with tempfile.TemporaryDirectory(prefix="chronostream-chaos-") as name, progress_bar() as progress:
        folder, task = (keep or Path(name)).resolve(), progress.add_task("Faults", total=faults)
        folder.mkdir(parents=True, exist_ok=keep is None)
        try:
            with running_deployment(programs, folder) as deployment:
                verdict = run_trial(deployment, streams, faults, seed, lambda: progress.advance(task))
            policies = progress.track(("everysec", "always"), description="Redis crashes") if crashes else ()
            durability = [
                measure_durability(programs.redis_server, folder, p, crashes, seed) for p in policies
            ]
        except* ProcessError as errors:
            fail(f"{_first(errors)}. --keep keeps the logs.")
    figures = {**dataclasses.asdict(verdict), "redis_crash": list(map(dataclasses.asdict, durability))}
    print(json.dumps(figures) if as_json else _report(verdict, durability))
    if not verdict.lost_nothing:
        fail("something was lost, or told wrongly.")


def _first(error: BaseException) -> BaseException:
    return _first(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def find_program(name: str) -> str:
    folders = [*map(str, Path().glob(".tools/*/bin")), os.environ.get("PATH", ""), "/usr/sbin"]
    return shutil.which(name, path=os.pathsep.join(folders)) or fail(f"this needs {name}. Run: make tools")


def _report(verdict: "Verdict", durability: list["Durability"]) -> str:
    lines = [
        f"{verdict.streams} streams, {sum(verdict.faults.values())} faults in {verdict.seconds} s, "
        f"{verdict.reconnects} reconnects",
        *(f"  {count:3} × {fault}" for fault, count in verdict.faults.items()),
        f"Frames: {verdict.frames_acknowledged} acknowledged, {verdict.frames_applied} applied",
        f"Applied exactly once: {verdict.streams_applied_exactly_once} of {verdict.streams} streams",
        f"Equal to an undisturbed run: {verdict.streams_equal_to_undisturbed} of {verdict.streams}",
        f"Watched with no event missed or replaced: {verdict.streams_watched_exactly} of {verdict.streams} "
        f"({verdict.events} events)",
        f"Final reads that changed: {verdict.final_reads_changed} of {verdict.final_reads}",
        f"Blobs left after deletion: {verdict.blobs_left} of {verdict.blobs}",
        "Without a readable advance: " + ", ".join(f"{name} {s} s" for name, s in verdict.stall_s.items()),
    ]
    for crash in durability:
        exposed = "not measured" if crash.unsynced_s is None else f"{crash.unsynced_s} s"
        lines.append(
            f"Redis with appendfsync {crash.appendfsync}: {crash.crashes} kills lost {crash.lost_to_kill} of "
            f"{crash.acknowledged} acknowledged inputs; longest wait for the disk: {exposed}"
        )
    return "\n".join(lines)
