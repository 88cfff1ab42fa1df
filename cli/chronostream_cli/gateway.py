from chronostream_cli.console import new_app
from chronostream_cli.serving import AllowOpen, Host, Port, Store, run_roles

app = new_app()


@app.command()
def gateway(store: Store = None, host: Host = None, port: Port = None, allow_open: AllowOpen = False) -> None:
    """Run a gateway: the REST and WebSocket front. Any number can share one Redis."""
    run_roles("gateway", store=store, host=host, port=port, allow_open=allow_open)
