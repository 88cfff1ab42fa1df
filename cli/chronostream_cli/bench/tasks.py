"""`chronostream bench tasks`."""

import json
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console
from rich.table import Table

from chronostream_cli.bench.memory import choose
from chronostream_cli.client_flags import errors_in_one_line
from chronostream_cli.console import fail, progress_bar, require_extra

if TYPE_CHECKING:
    from chronostream_lab.bench.tasks.episode import Result


def run(
    seeds: Annotated[str, typer.Option(help="Each task is run with each. Tune below 1000.")] = "5000-5024",
    tasks: Annotated[str, typer.Option(help="With commas; or a suite: eight, or everyday.")] = "eight",
    settings: Annotated[str | None, typer.Option(help="With commas. Default: all.")] = None,
    url: Annotated[str | None, typer.Option(help="A running service. Default: one of its own.")] = None,
    workers: Annotated[int, typer.Option(min=1, max=256, help="Processes.")] = 1,
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="Tell how each failure went.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Run tasks with a simulated robot, and judge them from the simulator's state."""
    require_extra("sim", "mujoco")
    from chronostream_lab.bench.jobs import in_workers, parse_seeds
    from chronostream_lab.bench.tasks.episode import SUITES, TASKS, applies, play_seeds
    from chronostream_lab.bench.tasks.figures import summarize
    from chronostream_lab.bench.tasks.settings import SETTINGS

    try:
        seed_list = parse_seeds(seeds)
    except ValueError as error:
        fail(f"--seeds: {error}")
    task_names = list(SUITES[tasks]) if tasks in SUITES else choose("--tasks", tasks, list(TASKS))
    setting_names = list(SETTINGS) if settings is None else choose("--settings", settings, list(SETTINGS))
    pairs = [(setting, task) for setting in setting_names for task in task_names if applies(setting, task)]
    if not pairs:
        fail("color_goal is for the tasks that have a goal image: name one of those, or another setting")
    results = []
    jobs = [(url, setting, task, seed_list) for setting, task in pairs]
    with progress_bar() as progress, errors_in_one_line():
        for batch in progress.track(in_workers(play_seeds, jobs, workers), len(jobs), description="Tasks"):
            results += batch
            if verbose:
                typer.echo(_tell(batch), err=True)
    figures = summarize(results)
    if as_json:
        print(json.dumps(figures))
    else:
        Console().print(_table(figures, task_names))


def _tell(batch: "list[Result]") -> str:
    failures = [result for result in batch if not result.success]
    lines = [f"{batch[0].setting} {batch[0].task}: {len(batch) - len(failures)} of {len(batch)}"]
    for result in failures:
        lines += [
            f"  seed {result.seed}: {result.status}. {result.reason}",
            *(f"    {a}" for a in result.actions),
            *(f"    it disturbed the {name}" for name in result.disturbed),
        ]
    return "\n".join(lines)


def _table(figures: dict[str, dict[str, Any]], tasks: list[str]) -> Table:
    table = Table("success, %", *(name.replace("_", "\n") for name in figures), box=None)
    rows = {task: [column["tasks"].get(task) for column in figures.values()] for task in tasks}
    for key in ("mean", "target", "episodes", "false_done", "disturbed", "next_p95_ms"):
        rows[key] = [column[key] for column in figures.values()]
    for name, values in rows.items():
        table.add_row(name, *("-" if value is None else f"{round(value, 1):g}" for value in values))
    return table
