"""Who may do what: the dependencies that give a route its session."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from typing import Annotated

from fastapi import Depends, Path, Request
from starlette.requests import HTTPConnection

from chronostream_client.wire.sessions import Scope
from chronostream_service.access.session import SessionAccess
from chronostream_service.access.state import gateway_of
from chronostream_service.http.credentials import ALL_SCOPES, Ticket, unauthorized
from chronostream_service.problems import ProblemError
from chronostream_service.store.values import SessionGone

_SESSION_ID = re.compile(r"[0-9a-f]{20}")


async def authorize_tenant(connection: HTTPConnection) -> str:
    gateway = await gateway_of(connection)
    caller = gateway.keys.identify(connection)
    if isinstance(caller, Ticket):
        raise ProblemError(403, "forbidden", "A ticket cannot do this. Use the tenant's key.")
    gateway.quotas.count_request(caller)
    return caller


async def authorize(connection: HTTPConnection, session_id: str, scope: Scope | None) -> SessionAccess:
    """With no `scope`, only the tenant's key will do. Another's session is as good as none."""
    gateway = await gateway_of(connection)
    caller = gateway.keys.identify(connection) if scope else await authorize_tenant(connection)
    if not _SESSION_ID.fullmatch(session_id) or (
        isinstance(caller, Ticket) and caller.claims.session != session_id
    ):
        raise SessionGone(session_id)
    if scope and isinstance(caller, str):
        gateway.quotas.count_request(caller)
    head = await asyncio.to_thread(gateway.store.head, session_id)
    if head is None or (isinstance(caller, str) and caller != head.tenant):
        raise SessionGone(session_id)
    session = SessionAccess(gateway, head, ALL_SCOPES)
    if isinstance(caller, Ticket):
        _admit(session, caller, scope)
    return session


def _admit(session: SessionAccess, ticket: Ticket, scope: Scope | None) -> None:
    ticket.verify(session.config.secret)
    if session.tenant not in session.gateway.keys.tenants:
        raise unauthorized("The ticket's tenant no longer has a key on this server.")
    if scope not in ticket.claims.scopes:
        raise ProblemError(
            403, "forbidden", f"The ticket lacks the scope `{scope}`. Ask for one that has it."
        )
    session.gateway.quotas.count_request(session.tenant)
    session.scopes, session.expires_at = ticket.claims.scopes, ticket.claims.expires_at


def _needing(scope: Scope | None) -> Callable[[Request, str], Awaitable[SessionAccess]]:
    async def session(request: Request, session_id: Annotated[str, Path()]) -> SessionAccess:
        return await authorize(request, session_id, scope)

    return session


Tenant = Annotated[str, Depends(authorize_tenant)]
Owned = Annotated[SessionAccess, Depends(_needing(None))]
Readable = Annotated[SessionAccess, Depends(_needing("read"))]
Streamable = Annotated[SessionAccess, Depends(_needing("stream"))]
Actable = Annotated[SessionAccess, Depends(_needing("act"))]
