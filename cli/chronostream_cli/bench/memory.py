"""`chronostream bench memory`."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from rich.console import Console
from rich.table import Table

from chronostream_cli.client_flags import Json
from chronostream_cli.console import fail, progress_bar, require_extra

if TYPE_CHECKING:
    from chronostream_lab.bench.memory.play import Result

TARGETS = {
    "tracker": "target",
    "fps": "",
    "idf1": 0.97,
    "duplicates_and_phantoms": "< 0.03",
    "precision": 0.95,
    "recall": 0.95,
    "right_cause": 0.95,
    "hidden_located": 0.95,
    "false_in_still": 0,
}


def run(
    seeds: Annotated[str, typer.Option(help="Each kind is played with each. Tune below 1000.")] = "6000-6006",
    kinds: Annotated[
        str | None, typer.Option(help="Kinds of episode, with commas. Default: all that suit the faults.")
    ] = None,
    rates: Annotated[str, typer.Option(help="Frames a second, of 1, 2, 5, 10 and 30.")] = "2,10,30",
    faults: Annotated[
        Literal["harsh", "realistic", "none"], typer.Option(help="Of the sensor and the detections.")
    ] = "harsh",
    baseline: Annotated[bool, typer.Option(help="Whether to score the usual tracker too.")] = True,
    cache: Annotated[
        Path | None, typer.Option(file_okay=False, help="A folder of your own, to keep rendered episodes in.")
    ] = None,
    workers: Annotated[int, typer.Option(min=1, max=256, help="Processes.")] = 1,
    verbose: Annotated[
        int, typer.Option("--verbose", "-v", count=True, help="Print each mismatch; twice, every event too.")
    ] = 0,
    as_json: Json = False,
) -> None:
    """Score identity, events and hidden objects against the simulator's truth."""
    require_extra("sim", "mujoco")
    from chronostream_lab.bench.jobs import in_workers, parse_seeds
    from chronostream_lab.bench.memory.figures import summarize
    from chronostream_lab.bench.memory.play import RATES, play
    from chronostream_lab.sim import HARSH, PERFECT, REALISTIC
    from chronostream_lab.sim.episodes import HARSH_PLOTS, KINDS

    try:
        seed_list = parse_seeds(seeds)
    except ValueError as error:
        fail(f"--seeds: {error}")
    fps = [int(rate) for rate in choose("--rates", rates, [str(rate) for rate in RATES])]
    suited = [kind for kind, plot in KINDS.items() if faults == "harsh" or plot not in HARSH_PLOTS]
    level = {"harsh": HARSH, "realistic": REALISTIC, "none": PERFECT}[faults]
    names = suited if kinds is None else choose("--kinds", kinds, list(KINDS))
    jobs = [(kind, seed, fps, level, baseline, cache) for kind in names for seed in seed_list]
    with progress_bar() as progress:
        results = list(progress.track(in_workers(play, jobs, workers), len(jobs), description="Episodes"))
    for result in results if verbose else ():
        typer.echo(_tell(result, every_event=verbose > 1), err=as_json, nl=False)
    figures = summarize(results)
    if as_json:
        print(json.dumps(figures))
        return
    targets = TARGETS if faults == "harsh" else TARGETS | {"duplicates_and_phantoms": "< 0.02"}
    for rows in (
        *(figures[name] for name in ("kinds", "events", "spare", "cost")),
        [targets, *figures["rows"]],
    ):
        Console().print(_table(rows))
    print(f"{len(results)} episodes")


def choose(option: str, text: str, allowed: Sequence[str]) -> list[str]:
    chosen = list(dict.fromkeys(word.strip() for word in text.split(",")))
    if unknown := [word for word in chosen if word not in allowed]:
        fail(f"{option}: {unknown[0]!r} is not one of {', '.join(allowed)}")
    return chosen


def _tell(result: "Result", every_event: bool) -> str:
    lines = [f"  {line}" for line in result.true_events if every_event]
    for (tracker, fps), score in result.scores.items():
        told = [*(score.said if every_event else ()), *(f"! {line}" for line in score.mismatches)]
        if tracker == "memory" and told:
            lines += [f"  at {fps} fps", *(f"    {line}" for line in told)]
    return "".join(f"{line}\n" for line in (f"{result.kind}, seed {result.seed}", *lines)) if lines else ""


def _table(rows: Sequence[dict[str, Any]]) -> Table:
    table = Table(*(name.replace("_", "\n") for name in rows[0]), box=None, padding=(0, 1, 0, 0))
    for row in rows:
        table.add_row(
            *("-" if v is None else f"{v:.3f}" if isinstance(v, float) else str(v) for v in row.values())
        )
    table.add_row()
    return table
