"""Who may do what: the dependencies that give a route its session."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from typing import Annotated

from fastapi import Depends, Path, Request
from starlette.requests import HTTPConnection

from chronostream_client.wire.sessions import Scope
from chronostream_service.access.callers import CALLER
from chronostream_service.access.session import SessionAccess
from chronostream_service.access.state import gateway_of
from chronostream_service.http.credentials import Key, Ticket
from chronostream_service.problems import ProblemError
from chronostream_service.store.values import SessionGone

_SESSION_ID = re.compile(r"[0-9a-f]{20}")


async def authorize_tenant(connection: HTTPConnection) -> str:
    gateway = await gateway_of(connection)
    key = gateway.keys.identify(connection)
    if isinstance(key, Ticket):
        raise _needs_key()
    gateway.quotas.count_request(key.tenant)
    return key.tenant


async def authorize(connection: HTTPConnection, session_id: str, scope: Scope | None) -> SessionAccess:
    """With no `scope`, only the tenant's key will do. Another's session is as good as none."""
    gateway, caller = await gateway_of(connection), CALLER.get()
    given = gateway.keys.identify(connection)
    if isinstance(given, Key):
        gateway.quotas.count_request(given.tenant)
    elif scope is None:
        raise _needs_key()
    if not _SESSION_ID.fullmatch(session_id) or (
        isinstance(given, Ticket) and given.claims.session != session_id
    ):
        raise SessionGone(session_id)
    caller.wants(caller.tenant, scope or "manage", session_id)
    head = await asyncio.to_thread(gateway.store.head, session_id)
    if head is None or (isinstance(given, Key) and given.tenant != head.tenant):
        raise SessionGone(session_id)
    session = SessionAccess(gateway, head, given if isinstance(given, Ticket) else None)
    if session.ticket:
        gateway.keys.verify(session.ticket, session.tenant, session.config)
        if scope not in session.scopes:
            detail = f"The ticket lacks the scope `{scope}`. Ask for one that has it."
            raise ProblemError(403, "forbidden", detail)
        gateway.quotas.count_request(session.tenant)
        caller.wants(session.tenant, caller.kind, session_id)
    return session


def _needs_key() -> ProblemError:
    return ProblemError(403, "forbidden", "A ticket cannot do this. Use the tenant's key.")


def _needing(scope: Scope | None) -> Callable[[Request, str], Awaitable[SessionAccess]]:
    async def session(request: Request, session_id: Annotated[str, Path()]) -> SessionAccess:
        return await authorize(request, session_id, scope)

    return session


Tenant = Annotated[str, Depends(authorize_tenant)]
Owned = Annotated[SessionAccess, Depends(_needing(None))]
Readable = Annotated[SessionAccess, Depends(_needing("read"))]
Streamable = Annotated[SessionAccess, Depends(_needing("stream"))]
Actable = Annotated[SessionAccess, Depends(_needing("act"))]
