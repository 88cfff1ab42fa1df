import signal
from contextlib import suppress
from typing import Annotated

import typer

from chronostream_cli.console import fail, new_app
from chronostream_cli.serving import AllowOpen, Host, starting
from chronostream_client.wire.sessions import Perception

app = new_app()


@app.command()
def perceiver(
    perception: Annotated[
        Perception,
        typer.Option(help="What to load before serving. The others load when first asked for."),
    ] = "auto",
    host: Host = None,
    port: Annotated[int | None, typer.Option(help="The port to listen on.", show_default="8500")] = None,
    allow_open: AllowOpen = False,
) -> None:
    """Serve perception over HTTP, for mappers that have CHRONOSTREAM_PERCEIVER_URL set to it."""
    from chronostream_service.perceiver import PerceptionError
    from chronostream_service.perception.server import PerceiverServer
    from chronostream_service.perception.settings import PerceptionSettings

    with starting(host=host, allow_open=allow_open) as settings:
        server = PerceiverServer(
            settings, PerceptionSettings() if port is None else PerceptionSettings(perceiver_port=port)
        )
    try:
        server.load(name := server.perceivers.resolve(perception))
        signal.signal(signal.SIGTERM, lambda *_: server.stop())
        print(f"A Chronostream perceiver is serving at {server.url}, with {name} loaded.", flush=True)
        with suppress(KeyboardInterrupt):
            server.run()
    except PerceptionError as error:
        fail(str(error))
