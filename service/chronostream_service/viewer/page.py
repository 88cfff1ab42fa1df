"""Serving the page. Its files hold nothing of any session, so they need no key."""

import asyncio
from collections import defaultdict
from pathlib import Path

from fastapi import Depends, FastAPI, Request, Response
from fastapi.responses import RedirectResponse
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from chronostream_service.access.parameters import refuse_unknown_parameters
from chronostream_service.viewer import caller, routes
from chronostream_service.viewer.uploads import route as uploads

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Referrer-Policy": "no-referrer",  # The address may hold a ticket.
    "Cache-Control": "no-cache",  # Modules of two releases must never mix.
}


class _Page(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(_HEADERS)
        if path.endswith(".js"):  # Some systems' tables call it plain text, which a browser will not run.
            response.headers["Content-Type"] = "text/javascript; charset=utf-8"
        return response


async def to_viewer(request: Request) -> RedirectResponse:
    """Relative, so that it holds behind a proxy that adds a prefix or ends TLS."""
    return RedirectResponse(f"viewer/?{request.url.query}".removesuffix("?"))


def add_viewer(app: FastAPI) -> None:
    strict = [Depends(refuse_unknown_parameters)]
    for prefix, router in (
        ("/v1/viewer", caller.router),
        ("/v1/viewer", uploads.router),
        ("/v1/sessions/{session_id}/viewer", routes.router),
    ):
        app.include_router(router, prefix=prefix, dependencies=strict, include_in_schema=False)
    app.state.gateway.evictions.append(routes.evict_clouds)
    app.state.fusing = defaultdict(asyncio.Lock)  # By tenant.
    app.state.uploading = set()  # Tenants.
    for path in ("/", "/viewer"):
        app.add_api_route(path, to_viewer, include_in_schema=False)
    app.mount("/viewer", _Page(directory=Path(__file__).with_name("static"), html=True), name="viewer")
