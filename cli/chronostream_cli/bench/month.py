"""`chronostream bench month`."""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

from chronostream_cli.bench.chaos import find_program
from chronostream_cli.console import fail, progress_bar


def run(
    days: Annotated[int, typer.Option(min=1, max=3650)] = 30,
    period_s: Annotated[
        float, typer.Option(min=0.01, max=120, help="Between frames, by the session's clock.")
    ] = 120,
) -> None:
    """Stream a month of a robot's life, and measure what it stores and how fast it reads."""
    from chronostream_lab.bench.month import run_month
    from chronostream_lab.bench.processes import ProcessError

    programs = find_program("redis-server"), find_program("weed")
    with tempfile.TemporaryDirectory(prefix="chronostream-month-") as folder, progress_bar() as progress:
        task = progress.add_task("Days", total=days)
        try:
            measures = run_month(*programs, Path(folder), days, period_s, lambda: progress.advance(task))
        except ProcessError as error:
            fail(str(error))
    print("\n".join(map(str, measures)))
