"""`chronostream bench moves`."""

from pathlib import Path
from typing import Annotated

import typer

from chronostream_cli.client_flags import Json, errors_in_one_line
from chronostream_cli.console import fail
from chronostream_cli.figures import print_figures
from chronostream_client.wire.sessions import Perception


def run(
    hots: Annotated[Path | None, typer.Option(exists=True, help="HOTS: tables of named things.")] = None,
    shelf: Annotated[Path | None, typer.Option(exists=True, help="The Picking Challenge's bin.")] = None,
    shelf_masks: Annotated[Path | None, typer.Option(exists=True, help="The masks of its things.")] = None,
    parts: Annotated[bool, typer.Option("--parts", help="On HOTS, ask for named parts instead.")] = False,
    clutter: Annotated[bool, typer.Option("--clutter", help="Time `next` among 25 to 200 things.")] = False,
    perception: Annotated[Perception, typer.Option(help="What finds the objects.")] = "auto",
    tuning: Annotated[bool, typer.Option("--tuning", help="The part of HOTS to tune on.")] = False,
    frames: Annotated[int | None, typer.Option(min=1, help="So many stills, evenly spread.")] = None,
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="Print each fault.")] = False,
    as_json: Json = False,
) -> None:
    """Preview moves on real scenes, and judge them against the raw depth."""
    from chronostream_lab.bench.moves import clutter as latency
    from chronostream_lab.bench.moves import parts as named_parts
    from chronostream_lab.bench.moves import previews
    from chronostream_lab.bench.real.rows import Row, Setup
    from chronostream_lab.bench.real.truth import DataError
    from chronostream_service.embedded import embedded_server

    if not (hots or shelf or clutter) or bool(shelf) != bool(shelf_masks):
        fail("give --hots, --clutter, or --shelf with --shelf-masks. See docs/benchmarks/moves.md")
    rows: dict[str, Row] = {}
    with errors_in_one_line(), embedded_server() as url:
        setup = Setup(url.rstrip("/"), None, perception, tuning, frames)
        try:
            rows |= (named_parts if parts else previews).hots(setup, hots) if hots else {}
            rows |= previews.shelf(setup, shelf, shelf_masks) if shelf and shelf_masks else {}
        except DataError as error:
            fail(str(error))
        results = {f"{name}, {row.perception}": row.figures for name, row in rows.items()}
        if clutter:
            results["clutter"] = latency.figures(setup.url)
    for fault in (fault for row in rows.values() for fault in row.faults) if verbose else ():
        typer.echo(fault, err=True)
    print_figures(results, as_json)
