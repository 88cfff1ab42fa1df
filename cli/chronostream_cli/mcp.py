"""`chronostream mcp`: the memory as tools for an agent."""

import asyncio
from typing import Annotated

import typer

from chronostream_cli.client_flags import Url, errors_in_one_line
from chronostream_cli.console import new_app, require_extra

app = new_app()


@app.command()
def mcp(
    session: Annotated[
        str | None, typer.Argument(help="The one session to offer, or `latest`. Default: the agent chooses.")
    ] = None,
    url: Url = None,
    allow_corrections: Annotated[
        bool, typer.Option("--allow-corrections", help="Also let it label, delete and forget objects.")
    ] = False,
) -> None:
    """Offer a server's memory to an agent, as MCP tools over standard input and output."""
    require_extra("mcp", "mcp")
    from chronostream_client.mcp import serve_stdio

    with errors_in_one_line():
        asyncio.run(serve_stdio(url, session, allow_corrections=allow_corrections))
