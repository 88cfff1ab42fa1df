"""The gateway's routes, put together."""

from fastapi import APIRouter, Depends, FastAPI

from chronostream_service.access.parameters import refuse_unknown_parameters
from chronostream_service.gateway import (
    actions,
    corrections,
    frames,
    memory,
    obstacles,
    query,
    search,
    sessions,
    stream,
    tasks,
    tickets,
    transfer,
)
from chronostream_service.gateway.openapi import complete_schema

ROUTERS: list[APIRouter] = [sessions.router, transfer.router, query.catalog_router]
"""Their paths are under /v1."""
SESSION_ROUTERS: list[APIRouter] = [
    tickets.router,
    stream.router,
    memory.router,
    corrections.router,
    frames.router,
    query.router,
    search.router,
    tasks.router,
    actions.router,
    obstacles.router,
]
"""Their paths are under /v1/sessions/{session_id}."""


def add_gateway(app: FastAPI) -> None:
    strict = [Depends(refuse_unknown_parameters)]
    for prefix, routers in (("/v1", ROUTERS), ("/v1/sessions/{session_id}", SESSION_ROUTERS)):
        for router in routers:
            app.include_router(router, prefix=prefix, dependencies=strict)
    complete_schema(app)
