"""`chronostream bench perception`."""

import json
import time
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from chronostream_cli.console import fail, progress_bar, require_extra
from chronostream_client.wire.sessions import Perception


def run(
    part: Annotated[
        Literal["accuracy", "geometric", "detector", "refiner"],
        typer.Argument(help="geometric's accuracy, the speed of either perceiver, or what SAM 2.1 gains."),
    ] = "accuracy",
    recording: Annotated[Path | None, typer.Option(help="The frames to time. Default: simulated.")] = None,
    frames: Annotated[int, typer.Option(min=1, max=1000, help="How many of the recording's.")] = 12,
    seeds: Annotated[str | None, typer.Option(help="Tune below 1000.", show_default="from 1000")] = None,
    cpu_time: Annotated[bool, typer.Option("--cpu-time", help="Count CPU time, not wall time.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Score the perceivers against the simulator's true masks, or time them."""
    from chronostream_client.errors import RecordingError
    from chronostream_lab.bench.jobs import parse_seeds
    from chronostream_service.perceiver import PerceptionError

    if part in ("detector", "refiner"):
        require_extra("models", "torch", "transformers")
    if part in ("accuracy", "refiner") or recording is None:
        require_extra("sim", "mujoco")
    if part == "detector" and recording is None:
        fail("a detector is timed on real pictures: give --recording")
    try:
        seed_list = parse_seeds(seeds or ("1000-1004" if part == "refiner" else "1000-1009"))
        if part == "accuracy":
            rows = _accuracy(seed_list)
        elif part == "refiner":
            from chronostream_lab.bench.perception_refiner import measure_refiner

            rows = measure_refiner(seed_list)
        else:
            rows = {part: _speed(part, recording, frames, seed_list, cpu_time)}
    except (ValueError, RecordingError, PerceptionError) as error:
        fail(str(error))
    print(json.dumps(rows) if as_json else "\n".join(_line(name, row) for name, row in rows.items()))


def _accuracy(seeds: list[int]) -> dict[str, dict[str, float]]:
    from chronostream_lab.bench.perception_accuracy import score_geometric
    from chronostream_lab.bench.perception_scenes import RIGS

    with progress_bar() as progress:
        rigs = progress.track(RIGS.items(), description="Cameras")
        return {name: score_geometric(rig, seeds).figures() for name, rig in rigs}


def _speed(
    part: Perception, recording: Path | None, most: int, seeds: list[int], cpu_time: bool
) -> dict[str, Any]:
    from chronostream_lab.bench import perception_speed as speed

    frames, up = speed.recorded_frames(recording, most) if recording else speed.tabletop_frames(seeds)
    clock = time.process_time if cpu_time else time.perf_counter
    return asdict(speed.measure(part, frames, up, clock))


def _line(name: str, row: dict[str, float]) -> str:
    return f"{name}: " + ", ".join(
        f"{key.replace('_', ' ')} {round(value, 3):g}" for key, value in row.items()
    )
