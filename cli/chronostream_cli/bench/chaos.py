"""`chronostream bench chaos`."""

import dataclasses
import json
import os
import shutil
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from chronostream_cli.console import fail, progress_bar, require_extra

if TYPE_CHECKING:
    from chronostream_lab.bench.chaos.durability import Durability
    from chronostream_lab.bench.chaos.trial import Verdict

RESUME_TARGET_S = 10.0


def run(
    streams: Annotated[int, typer.Option(min=1, max=256)] = 8,
    faults: Annotated[int, typer.Option(min=1, help="Kills, pauses and restarts.")] = 30,
    crashes: Annotated[int, typer.Option(min=0, help="Crashes of Redis, to measure what they lose.")] = 10,
    seed: Annotated[int, typer.Option(min=0)] = 1000,
    config: Annotated[Path, typer.Option(help="The load balancer's.")] = Path("deploy/haproxy.cfg"),
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Stream through a whole deployment on loopback, while its processes are killed and paused."""
    require_extra("sim", "mujoco")
    from chronostream_lab.bench.chaos.cluster import Programs, running_cluster
    from chronostream_lab.bench.chaos.durability import measure_durability
    from chronostream_lab.bench.chaos.trial import run_trial
    from chronostream_lab.bench.processes import ProcessError

    if not config.is_file():
        fail(f"there is no {config}. Run this in a checkout of Chronostream, or give --config.")
    programs = Programs(find_program("redis-server"), find_program("haproxy"), config)
    with tempfile.TemporaryDirectory(prefix="chronostream-chaos-") as name, progress_bar() as progress:
        folder, task = Path(name), progress.add_task("Faults", total=faults)
        try:
            with running_cluster(programs, folder) as cluster:
                verdict = run_trial(cluster, streams, faults, seed, lambda: progress.advance(task))
            policies = progress.track(("everysec", "always"), description="Redis crashes") if crashes else ()
            durability = [
                measure_durability(programs.redis_server, folder, p, crashes, seed) for p in policies
            ]
        except* ProcessError as errors:
            fail(str(errors.exceptions[0]))
    figures = {**dataclasses.asdict(verdict), "redis_crash": list(map(dataclasses.asdict, durability))}
    print(json.dumps(figures) if as_json else _report(verdict, durability))
    if not verdict.lost_nothing:
        fail("a stream's memory differs from an undisturbed run's.")


def find_program(name: str) -> str:
    folders = [*map(str, Path().glob(".tools/*/bin")), os.environ.get("PATH", ""), "/usr/sbin"]
    return shutil.which(name, path=os.pathsep.join(folders)) or fail(f"this needs {name}. Run: make tools")


def _report(verdict: "Verdict", durability: list["Durability"]) -> str:
    lines = [
        f"{verdict.streams} streams, {verdict.faults} faults, {verdict.reconnects} reconnects",
        f"Frames: {verdict.frames_acknowledged} acknowledged, {verdict.frames_applied} applied",
        f"Applied exactly once: {verdict.streams_applied_exactly_once} of {verdict.streams} streams",
        f"Equal to an undisturbed run: {verdict.streams_equal_to_undisturbed} of {verdict.streams} "
        f"({verdict.objects} objects, {verdict.events} events)",
        f"Longest time to resume (target {RESUME_TARGET_S:g} s):",
        *(f"  {fault:<16}{seconds:5.1f} s" for fault, seconds in verdict.resume_s.items()),
    ]
    for crash in durability:
        exposed = "not measured" if crash.unsynced_s is None else f"{crash.unsynced_s} s"
        lines.append(
            f"Redis with appendfsync {crash.appendfsync}: {crash.crashes} kills lost {crash.lost_to_kill} of "
            f"{crash.acknowledged} acknowledged inputs; longest wait for the disk: {exposed}"
        )
    return "\n".join(lines)
