"""`chronostream bench questions`."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeAlias

import typer

from chronostream_cli.client_flags import errors_in_one_line
from chronostream_cli.console import fail, progress_bar, require_extra
from chronostream_cli.figures import print_figures

if TYPE_CHECKING:
    from chronostream_lab.bench.figure import Figure

Part: TypeAlias = Callable[..., list["Figure"]]
"""Takes the server's `url`, and a `progress` function for the share done."""

PARTS = ("people", "vsi", "walks", "wordings", "latency")
_NEED_DATA = ("people", "vsi")


def run(
    parts: Annotated[
        str | None,
        typer.Option(help=f"Some of {', '.join(PARTS)}, with commas. Default: all; two need --data."),
    ] = None,
    data: Annotated[Path | None, typer.Option(help="The questions and boxes for people and vsi.")] = None,
    seeds: Annotated[str, typer.Option(help="Of the simulated walks. Tune below 1000.")] = "1000-1009",
    url: Annotated[str | None, typer.Option(help="A running server. Default: one of its own.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Score questions in English through the REST API, and time them."""
    from chronostream_service.embedded import embedded_server

    names = parts.split(",") if parts else [name for name in PARTS if data or name not in _NEED_DATA]
    chosen = {name: _part(name, data, seeds) for name in map(str.strip, names)}
    results: dict[str, list[Figure]] = {}
    with (
        errors_in_one_line(),
        nullcontext(url) if url else embedded_server() as server,
        progress_bar() as bar,
    ):
        for name, part in chosen.items():
            task = bar.add_task(name, total=100)
            results[name] = part(
                url=server, progress=lambda done, t=task: bar.update(t, completed=100 * done)
            )
    print_figures(results, as_json)


def _part(name: str, data: Path | None, seeds: str) -> Part:
    """Checks what a part needs before any part runs."""
    if name not in PARTS:
        fail(f"--parts: {name!r} is not one of {', '.join(PARTS)}")
    if name in _NEED_DATA:
        from chronostream_lab.bench.questions import people, vsi

        if data is None:
            fail(f"--data: `{name}` needs the folder of its questions and boxes")
        try:
            if name == "people":
                return partial(people.run, rooms=people.load(data))
            return partial(vsi.run, rooms=vsi.load(data))
        except ValueError as error:
            fail(f"--data: {error}. Name the right folder, or leave `{name}` out of --parts")
    if name == "walks":
        require_extra("sim", "mujoco")
        from chronostream_lab.bench.jobs import parse_seeds
        from chronostream_lab.bench.questions import walks

        try:
            return partial(walks.run, seeds=parse_seeds(seeds))
        except ValueError as error:
            fail(f"--seeds: {error}")
    if name == "wordings":
        require_extra("sim", "mujoco")
        from chronostream_lab.bench.questions import wordings

        return wordings.run
    from chronostream_lab.bench.questions import latency

    return latency.run
