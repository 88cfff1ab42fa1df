"""Issuing a session's tickets, and revoking them."""

import secrets
import time
from typing import Annotated

from fastapi import APIRouter, Path, Request
from msgspec.structs import replace

from chronostream_client.wire import sessions as wire
from chronostream_service.access.authorization import Owned
from chronostream_service.access.threads import FairRoute
from chronostream_service.config import SECRET_BYTES, SessionConfig
from chronostream_service.gateway.idempotency import Creating
from chronostream_service.http.credentials import Claims, Key, Ticket
from chronostream_service.problems import ProblemError

MAX_REVOKED = 1000
"""Every request reads the list."""

router = APIRouter(tags=["sessions"], route_class=FairRoute)


@router.post("/tickets", status_code=201)
def create_ticket(
    request: Request, session: Owned, creation: Creating, asked: wire.NewTicket | None = None
) -> wire.Ticket:
    """A short-lived token for this session alone, for a browser or a device."""
    asked, key = asked or wire.NewTicket(), session.gateway.keys.identify(request)
    assert isinstance(key, Key)
    scopes = tuple(dict.fromkeys(asked.scopes))
    expires_at = creation.register(session.documents) + asked.ttl_s
    claims = Claims(session.id, scopes, expires_at, creation.id(session.id))
    ticket = Ticket.signed(claims, session.config.secret, key).text
    return wire.Ticket(ticket=ticket, id=claims.id, scopes=list(scopes), expires_at=expires_at)


@router.delete("/tickets/{ticket}", status_code=204)
def revoke_ticket(
    session: Owned,
    ticket_id: Annotated[str, Path(alias="ticket", pattern="^[0-9a-f]{20}$", description="Its `id`.")],
) -> None:
    """End one ticket. Its streams close with 4401."""

    def revoked(config: SessionConfig, ttl_s: float | None) -> tuple[SessionConfig, float | None]:
        now = time.time()
        listed = {each: until for each, until in config.revoked_tickets.items() if until > now}
        listed.setdefault(ticket_id, now + wire.MAX_TICKET_S)
        if len(listed) > MAX_REVOKED:
            detail = f"{MAX_REVOKED} tickets may be revoked singly in a week. DELETE …/tickets ends all."
            raise ProblemError(409, "too_many_revocations", detail)
        return replace(config, revoked_tickets=listed), ttl_s

    session.reconfigure(revoked)


@router.delete("/tickets", status_code=204)
def revoke_tickets(session: Owned) -> None:
    """End every ticket issued so far. Their streams close with 4401."""
    secret = secrets.token_bytes(SECRET_BYTES)
    session.reconfigure(lambda config, ttl_s: (replace(config, secret=secret, revoked_tickets={}), ttl_s))
