"""`chronostream bench real`."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from chronostream_cli.client_flags import Json, errors_in_one_line
from chronostream_cli.console import fail, progress_bar
from chronostream_cli.figures import print_figures
from chronostream_cli.settings_errors import settings_in_one_line
from chronostream_client.wire.sessions import Perception


def run(
    hots: Annotated[Path | None, typer.Option(exists=True, help="HOTS: tables of named things.")] = None,
    osd: Annotated[Path | None, typer.Option(exists=True, help="OSD: stacked and touching things.")] = None,
    shelf: Annotated[Path | None, typer.Option(exists=True, help="The Picking Challenge's bin.")] = None,
    office: Annotated[Path | None, typer.Option(exists=True, help="DeepVideoMVS's HoloLens walk.")] = None,
    desk: Annotated[Path | None, typer.Option(exists=True, help="TUM RGB-D's freiburg1_rpy.")] = None,
    outlines: Annotated[
        Path | None, typer.Option(exists=True, help="HOTS again: shapes, given its own outlines.")
    ] = None,
    perception: Annotated[Perception, typer.Option(help="What finds the objects.")] = "auto",
    tuning: Annotated[
        bool, typer.Option("--tuning", help="The part of HOTS and OSD to tune on, not the part set aside.")
    ] = False,
    frames: Annotated[
        int | None, typer.Option(min=1, help="So many stills, evenly spread, or a recording's first frames.")
    ] = None,
    url: Annotated[str | None, typer.Option(help="A running server. Default: one of its own.")] = None,
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="Print each fault.")] = False,
    as_json: Json = False,
) -> None:
    """Score a perceiver on real tables and rooms. Each folder that is given adds a row."""
    from chronostream_lab.bench.real import rows
    from chronostream_lab.bench.real.truth import DataError
    from chronostream_service.embedded import embedded_server
    from chronostream_service.perceiver import PerceptionError
    from chronostream_service.perception.registry import Perceivers

    offered: dict[str, tuple[Callable[[rows.Setup, Path], rows.Row], Path | None]] = {
        "hots": (rows.hots, hots),
        "osd": (rows.osd, osd),
        "shelf": (partial(rows.recording, "shelf"), shelf),
        "office": (partial(rows.recording, "office"), office),
        "desk": (partial(rows.recording, "desk"), desk),
        "outlines": (rows.outlines, outlines),
    }
    chosen = {name: (score, path) for name, (score, path) in offered.items() if path}
    if not chosen:
        fail(f"give the folder of one or more of --{', --'.join(offered)}. See docs/benchmarks/real.md")
    with settings_in_one_line():
        perceivers = None if url else Perceivers()
    results = {}
    with (
        errors_in_one_line(),
        nullcontext(url) if url else embedded_server(perceivers=perceivers) as server,
        progress_bar() as bar,
    ):
        for name, (score, path) in chosen.items():
            task = bar.add_task(name, total=100)
            setup = rows.Setup(
                server.rstrip("/"),
                perceivers,
                perception,
                tuning,
                frames,
                partial(lambda task, done: bar.update(task, completed=100 * done), task),
            )
            try:
                row = score(setup, path)
            except (DataError, PerceptionError) as error:
                fail(f"--{name}: {error}")
            results[f"{name}, {row.perception}"] = row.figures
            for fault in row.faults if verbose else ():
                typer.echo(fault, err=True)
    print_figures(results, as_json)
