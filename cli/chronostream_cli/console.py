"""What the commands share: their Typer set-up, progress bars, and failing in one line."""

import importlib.util
import sys
from typing import NoReturn

import typer
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn


def new_app() -> typer.Typer:
    return typer.Typer(add_completion=False, pretty_exceptions_enable=False)


def fail(message: str) -> NoReturn:
    from chronostream_client.text import printable

    print(f"chronostream: {printable(message)}", file=sys.stderr)
    raise SystemExit(1)


def require_extra(extra: str, *modules: str) -> None:
    for module in modules:
        if importlib.util.find_spec(module) is None:
            fail(f"this needs {module}. In a checkout of Chronostream, run: pip install '.[{extra}]'")


def progress_bar() -> Progress:
    """On standard error, so that standard output holds the result alone."""
    columns = (*Progress.get_default_columns(), MofNCompleteColumn(), TimeElapsedColumn())
    return Progress(*columns, console=Console(stderr=True))
