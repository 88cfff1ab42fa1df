"""One process of the service: a gateway, a mapper, or both."""

import asyncio
import errno
import socket
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager
from importlib.metadata import version
from typing import Literal, TypeAlias

import uvicorn
from fastapi import FastAPI

from chronostream_service.gateway.app import add_gateway, allow_origins
from chronostream_service.gateway.errors import handle_errors
from chronostream_service.gateway.middleware import Recording, Recovery
from chronostream_service.gateway.state import Gateway
from chronostream_service.health import health_router
from chronostream_service.mapper.mapper import Mapper
from chronostream_service.perception.registry import Perceivers
from chronostream_service.reasoning.settings import ModelSettings
from chronostream_service.settings import Settings, is_loopback
from chronostream_service.store import open_store
from chronostream_service.store.values import StoreError

THREADS = 64
"""For calls to the store, which mostly wait."""
SHUTDOWN_PATIENCE_S = 15
KEEP_ALIVE_S = 75
"""Longer than a load balancer's, so that it never reuses a connection that is just being closed."""

Roles: TypeAlias = Literal["all", "gateway", "mapper"]


class StartupError(Exception):
    """The message names the cause and the mend."""


class Server:
    """Once it is made, its port is bound and its store is open. `run` then serves until it is stopped."""

    def __init__(
        self,
        settings: Settings,
        roles: Roles = "all",
        *,
        perceivers: Perceivers | None = None,
        model: ModelSettings | None = None,
    ) -> None:
        _check(settings, roles)
        self.perceivers = perceivers or Perceivers()
        with ExitStack() as resources:
            port = settings.mapper_port if roles == "mapper" else settings.port
            self._socket = resources.enter_context(_listen(settings.host, port))
            try:
                self.store = open_store(settings.store and settings.store.get_secret_value(), settings.data)
            except StoreError as error:
                raise StartupError(str(error)) from error
            resources.callback(self.store.close)
            self._mapper = None if roles == "gateway" else Mapper(self.store, self.perceivers, settings)
            gateway = None if roles == "mapper" else Gateway(settings, self.store, self.perceivers, model)
            self.app = self._app(settings, gateway)
            self._resources = resources.pop_all()
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        self.url = f"http://{host}:{self._socket.getsockname()[1]}"
        self._uvicorn = uvicorn.Server(_uvicorn_config(self.app, settings, roles))

    def run(self) -> None:
        with self._resources:
            self._uvicorn.run([self._socket])

    def stop(self) -> None:
        """From any thread. Streams close with 1012, and the mapper hands its sessions over."""
        self._uvicorn.should_exit = True

    def _app(self, settings: Settings, gateway: Gateway | None) -> FastAPI:
        app = FastAPI(
            title="Chronostream",
            summary="Spatial memory as a service.",
            version=version("chronostream"),
            lifespan=self._lifespan,
            redoc_url=None,
            generate_unique_id_function=lambda route: route.name,
        )
        handle_errors(app)
        app.include_router(health_router(self._why_unready))
        if gateway:
            add_gateway(app, gateway)
        app.add_middleware(Recovery)
        if settings.cors_origins:
            allow_origins(app, settings.cors_origins)
        app.add_middleware(Recording)
        return app

    @asynccontextmanager
    async def _lifespan(self, _app: FastAPI) -> AsyncIterator[None]:
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(THREADS))
        if self._mapper:
            await asyncio.to_thread(self._mapper.start)
        yield
        if self._mapper:
            await asyncio.to_thread(self._mapper.stop)

    def _why_unready(self) -> str | None:
        if self._uvicorn.should_exit:
            return "The server is draining."
        try:
            self.store.ping()
        except StoreError:
            return "The store cannot be reached."
        return "The mapper cannot renew its leases." if self._mapper and not self._mapper.is_ready else None


def _check(settings: Settings, roles: Roles) -> None:
    if roles != "all" and not settings.store:
        raise StartupError(
            f"A {roles} needs a Redis that it shares with the others: give --store redis://HOST."
        )
    if roles != "mapper" and not (settings.api_keys or settings.allow_open or is_loopback(settings.host)):
        raise StartupError(
            f"With no keys, anyone who can reach {settings.host} could read every session. Set "
            "CHRONOSTREAM_API_KEYS=tenant:key, or give --allow-open on a network that you trust."
        )


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise StartupError(f"Port {port} is in use. Stop what has it, or give another --port.") from error
        raise StartupError(f"Cannot listen on {host}:{port}: {error.strerror}. Check --host.") from error
    # Connections inherit this. asyncio sets it only on sockets of its own making.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _uvicorn_config(app: FastAPI, settings: Settings, roles: Roles) -> uvicorn.Config:
    return uvicorn.Config(
        app,
        lifespan="on",
        log_config=None,
        access_log=False,
        server_header=False,
        ws_max_size=settings.max_message_bytes,
        ws_per_message_deflate=False,
        timeout_keep_alive=KEEP_ALIVE_S,
        timeout_lame_duck=0 if roles == "mapper" else settings.drain_s,
        timeout_graceful_shutdown=SHUTDOWN_PATIENCE_S,
    )
