"""What every role's HTTP server has in common."""

import errno
import socket
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

import uvicorn
from fastapi import FastAPI
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp

from chronostream_service.http.errors import handle_errors
from chronostream_service.http.health import health_router
from chronostream_service.http.metering import MeteredWebSocket
from chronostream_service.http.middleware import (
    BlankIsAbsent,
    BoundedBodies,
    LocalOnly,
    Recording,
    Recovery,
)
from chronostream_service.settings import Settings, is_loopback

SHUTDOWN_TIMEOUT_S = 15
KEEP_ALIVE_S = 75
"""Longer than a load balancer's, so that it never reuses a connection that is just being closed."""
PING_S = 150
"""A stream's heartbeats keep proxies and clients content. Pings only find the clients that have vanished,
each of which holds no more than one of its tenant's sockets."""
PONG_TIMEOUT_S = 30


class StartupError(Exception):
    """The message names the cause and the fix."""


def refuse_open_bind(settings: Settings, keys_hint: str) -> None:
    """For a role that has no keys."""
    if not (settings.allow_open or is_loopback(settings.host)):
        raise StartupError(
            f"With no keys, anyone who can reach {settings.host} could use this server. Set {keys_hint}, "
            "or give --allow-open on a network that you trust."
        )


def new_service_app(
    settings: Settings,
    why_unready: Callable[[bool], str | None],
    *,
    local_only: bool,
    reception: Callable[[ASGIApp], ASGIApp] | None = None,
    **options: Any,
) -> FastAPI:
    """With health and metrics, problems for errors, request ids and bounded bodies.

    `reception` is middleware that sees a request before its body is read.
    """
    app = FastAPI(
        title="Chronostream",
        summary="Spatial memory as a service.",
        version=version("chronostream"),
        docs_url=None,  # Those pages load their scripts from a third party.
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
        **options,
    )
    handle_errors(app)
    app.include_router(health_router(why_unready))
    # From the innermost outwards.
    app.add_middleware(BlankIsAbsent)
    app.add_middleware(BoundedBodies, settings)
    if reception:
        app.add_middleware(reception)
    if local_only:
        app.add_middleware(LocalOnly, settings)
    app.add_middleware(Recovery)
    if settings.cors_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.cors_origins,
            allow_methods=["GET", "POST", "PATCH", "DELETE"],
            allow_headers=["Authorization", "Content-Type", "Idempotency-Key", "X-Request-ID"],
            expose_headers=["Retry-After", "X-Request-ID"],
        )
    app.add_middleware(Recording)
    return app


def listen(host: str, port: int) -> socket.socket:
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


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def new_uvicorn(app: FastAPI, settings: Settings) -> uvicorn.Server:
    """Run it with `.run([listener])`."""
    config = uvicorn.Config(
        app,
        lifespan="on",
        log_config=None,
        access_log=False,
        server_header=False,
        ws=MeteredWebSocket,
        ws_max_size=settings.max_message_bytes,
        ws_per_message_deflate=False,
        ws_ping_interval=PING_S,
        ws_ping_timeout=PONG_TIMEOUT_S,
        timeout_keep_alive=KEEP_ALIVE_S,
        timeout_lame_duck=settings.drain_s,
        timeout_graceful_shutdown=SHUTDOWN_TIMEOUT_S,
    )
    return uvicorn.Server(config)
