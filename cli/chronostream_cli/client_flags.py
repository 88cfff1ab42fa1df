"""What the commands that talk to a server share."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from chronostream_cli.console import fail

Url = Annotated[
    str | None,
    typer.Option(help="The server. Default: CHRONOSTREAM_URL, or else this machine's port 8400."),
]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
At = Annotated[str | None, typer.Option(help="A time or a mark's name. Default: the latest moment.")]


class _ToStandardError(logging.Handler):
    """It prints, because a progress bar can make room only for what goes through `sys.stderr`."""

    def emit(self, record: logging.LogRecord) -> None:
        typer.echo(f"warning: {record.getMessage()}", err=True)


@contextmanager
def errors_in_one_line() -> Iterator[None]:
    from chronostream_client import ChronostreamError

    log, handler = logging.getLogger("chronostream_client"), _ToStandardError(logging.WARNING)
    log.addHandler(handler)
    try:
        yield
    except ChronostreamError as error:
        fail(str(error))
    finally:
        log.removeHandler(handler)


def session_id(name: str, url: str | None) -> str:
    """The word "latest" stands for the newest session."""
    from chronostream_client import Session

    if name != "latest":
        return name
    sessions = Session.all(url)
    return (
        sessions[0].id if sessions else fail("there is no session yet. Make one with `chronostream stream`")
    )
