"""A bad `CHRONOSTREAM_*` variable ends a command in one line that names it."""

from collections.abc import Iterator
from contextlib import contextmanager

from chronostream_cli.console import fail


@contextmanager
def settings_in_one_line() -> Iterator[None]:
    from pydantic import ValidationError

    from chronostream_service.problems import describe_faults

    try:
        yield
    except ValidationError as error:
        fail(
            describe_faults(
                {**e, "loc": [f"CHRONOSTREAM_{n}".upper() for n in e["loc"][:1]]} for e in error.errors()
            )
        )
