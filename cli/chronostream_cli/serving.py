"""What the commands that run a server share."""

import gc
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Annotated, Any

import typer

from chronostream_cli.allocator import reuse_freed_memory
from chronostream_cli.console import fail
from chronostream_cli.settings_errors import settings_in_one_line

if TYPE_CHECKING:
    from chronostream_service.server import Roles, Server
    from chronostream_service.settings import Settings

FULL_COLLECTION_EVERY_S = 20.0

Host = Annotated[str | None, typer.Option(help="The address to listen on.", show_default="127.0.0.1")]
Port = Annotated[int | None, typer.Option(help="The port to listen on.", show_default="8400")]
Store = Annotated[str | None, typer.Option(metavar="URL", help="Redis, as redis://HOST:PORT.")]
AllowOpen = Annotated[bool, typer.Option("--allow-open", help="Serve beyond loopback with no keys.")]


@contextmanager
def starting(**flags: Any) -> Iterator["Settings"]:
    """Gives the settings, where a flag overrides its variable. A bad one, or a failed start, is one line."""
    from chronostream_service.http.hosting import StartupError
    from chronostream_service.logs import configure_logs
    from chronostream_service.settings import Settings

    given = {name: flag for name, flag in flags.items() if flag is not None and flag is not False}
    try:
        with settings_in_one_line():
            settings = Settings(**given)
            configure_logs(settings)
            yield settings
    except StartupError as error:
        fail(str(error))


@contextmanager
def _kept_for_good() -> Iterator[None]:
    """Hides what is made inside from the garbage collector, whose passes over it would stall every stream."""
    gc.disable()
    try:
        yield
        gc.freeze()
    finally:
        gc.enable()


def _collect_all_by_the_clock() -> None:
    """A full collection stalls every tenant, so one tenant's allocations must not set its rate."""

    def collect() -> None:
        while True:
            time.sleep(FULL_COLLECTION_EVERY_S)
            if gc.get_count()[2]:
                gc.collect()

    gc.set_threshold(*gc.get_threshold()[:2], 2**30)
    threading.Thread(target=collect, name="collector", daemon=True).start()


def run_roles(roles: "Roles", **flags: Any) -> None:
    reuse_freed_memory()
    with _kept_for_good(), starting(**flags) as settings:
        from chronostream_service.server import Server
        from chronostream_service.shares import SWITCH_INTERVAL_S

        sys.setswitchinterval(SWITCH_INTERVAL_S)
        server = Server(settings, roles)
    _collect_all_by_the_clock()
    # uvicorn raises the signal again once it has drained, which by default is an exit with an error.
    signal.signal(signal.SIGTERM, lambda *_: server.stop())
    print(_greeting(server, roles, "Redis" if settings.store else str(settings.data)), flush=True)
    with suppress(KeyboardInterrupt):
        server.run()


def _greeting(server: "Server", roles: "Roles", where: str) -> str:
    if roles == "mapper":
        return f"A Chronostream mapper is running, with health and metrics at {server.url}"
    return (
        f"Chronostream is serving at {server.url}\n"
        f"Sessions are kept in {where}. Perception `auto` is {server.perceivers.resolve('auto')}."
    )
