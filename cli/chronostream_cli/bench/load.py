"""`chronostream bench load`."""

import asyncio
import tempfile
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from chronostream_cli.bench.memory import choose
from chronostream_cli.client_flags import Json
from chronostream_cli.console import fail, progress_bar
from chronostream_cli.figures import print_figures

PARTS = ("scaling", "neighbours")


def run(
    parts: Annotated[str, typer.Option(help="With commas.")] = ",".join(PARTS),
    ways: Annotated[
        str | None, typer.Option(help="What the greedy tenant does, with commas. Default: each in turn.")
    ] = None,
    seconds: Annotated[float, typer.Option(min=0.5, help="For how long each is measured.")] = 5.0,
    as_json: Json = False,
) -> None:
    """Measure how cost grows with the job, and how much one tenant can slow another."""
    from chronostream_lab.bench.load import greed, neighbours, scaling
    from chronostream_lab.bench.load.tenant import KEYS, Tenant
    from chronostream_lab.bench.processes import ProcessError, Role

    chosen, results = choose("--parts", parts, PARTS), {}
    way_names = choose("--ways", ways, list(greed.WAYS)) if ways else list(greed.WAYS)
    try:
        with (
            tempfile.TemporaryDirectory(prefix="chronostream-") as folder,
            Role(
                "serve",
                Path(folder),
                data=folder,
                api_keys=KEYS,
                import_tenants="greedy",
                log_level="warning",
            ) as server,
            progress_bar() as progress,
        ):
            for part in chosen:
                track = partial(progress.track, description=part)
                results[part] = asyncio.run(
                    scaling.run(server, Tenant(server.url, greed.KEY), track)
                    if part == "scaling"
                    else neighbours.run(server.url, way_names, seconds, track)
                )
    except ProcessError as error:
        fail(str(error))
    print_figures(results, as_json)
