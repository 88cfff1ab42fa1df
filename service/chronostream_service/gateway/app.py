"""The gateway's routes, put together."""

from fastapi import APIRouter, Depends, FastAPI

from chronostream_service.gateway import actions, frames, memory, query, sessions, stream, tasks, transfer
from chronostream_service.gateway.openapi import complete_schema
from chronostream_service.gateway.parameters import refuse_unknown_parameters
from chronostream_service.gateway.state import Gateway
from chronostream_service.viewer import routes as viewer
from chronostream_service.viewer.page import add_page

ROUTERS: list[APIRouter] = [sessions.router, transfer.router, query.catalog_router]
"""Their paths are under /v1."""
SESSION_ROUTERS: list[APIRouter] = [
    stream.router,
    memory.router,
    frames.router,
    query.router,
    tasks.router,
    actions.router,
    viewer.router,
]
"""Their paths are under /v1/sessions/{session_id}."""


def add_gateway(app: FastAPI, gateway: Gateway) -> None:
    app.state.gateway = gateway
    strict = [Depends(refuse_unknown_parameters)]
    for prefix, routers in (("/v1", ROUTERS), ("/v1/sessions/{session_id}", SESSION_ROUTERS)):
        for router in routers:
            app.include_router(router, prefix=prefix, dependencies=strict)
    add_page(app)
    complete_schema(app)
