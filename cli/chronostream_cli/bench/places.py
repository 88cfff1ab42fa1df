"""`chronostream bench places`."""

import importlib
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from chronostream_cli.bench.memory import choose
from chronostream_cli.client_flags import Json, errors_in_one_line
from chronostream_cli.console import fail, progress_bar, require_extra
from chronostream_cli.figures import print_figures

SIMULATED = ("revisits", "others", "laps", "storeys", "area")


def run(
    trials: Annotated[
        str | None,
        typer.Option(help=f"Of office, {', '.join(SIMULATED)}, with commas. Default: all that can run."),
    ] = None,
    office: Annotated[Path | None, typer.Option(exists=True, help="DeepVideoMVS's HoloLens walk.")] = None,
    seeds: Annotated[str, typer.Option(help="Each trial is run with each. Tune below 1000.")] = "1000-1019",
    as_json: Json = False,
) -> None:
    """Come back to real and simulated places from new origins, close loops, and map a large area."""
    require_extra("sim", "mujoco")
    from chronostream_lab.bench.jobs import parse_seeds

    names = (
        choose("--trials", trials, ["office", *SIMULATED])
        if trials
        else [*["office"] * bool(office), *SIMULATED]
    )
    if "office" in names and not office:
        fail("--office: give the recording's folder. See docs/benchmarks/places.md")
    try:
        seed_list = parse_seeds(seeds)
    except ValueError as error:
        fail(f"--seeds: {error}")
    results = {}
    with errors_in_one_line(), progress_bar() as progress:
        for name in names:
            trial = importlib.import_module(f"chronostream_lab.bench.places.{name}")
            track = partial(progress.track, description=name)
            results[name] = trial.run(seed_list, track, *[office] * (name == "office"))
    print_figures(results, as_json)
