from pathlib import Path
from typing import Annotated

import typer

from chronostream_cli.console import fail, new_app
from chronostream_cli.serving import AllowOpen, Host, Port, Store, run_roles

app = new_app()


@app.command()
def serve(
    host: Host = None,
    port: Port = None,
    data: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="The SQLite store's folder.", show_default="~/.local/share/chronostream"
        ),
    ] = None,
    store: Store = None,
    allow_open: AllowOpen = False,
) -> None:
    """Run every role in one process."""
    if data and store:
        fail("give --data for SQLite or --store for Redis, not both.")
    # An empty store overrides CHRONOSTREAM_STORE, as a flag should.
    run_roles("all", host=host, port=port, data=data, store="" if data else store, allow_open=allow_open)
