from typing import Annotated

import typer

from chronostream_cli.console import new_app
from chronostream_cli.serving import Host, Store, run_roles

app = new_app()


@app.command()
def mapper(
    store: Store = None,
    host: Host = None,
    port: Annotated[
        int | None, typer.Option(help="For health and metrics.", show_default="any free one")
    ] = None,
) -> None:
    """Run a mapper, which folds frames into memory. Any number can share one Redis."""
    run_roles("mapper", store=store, host=host, mapper_port=port)
