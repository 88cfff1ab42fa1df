"""Who is looking, so that the page offers only what their key or ticket allows."""

from fastapi import APIRouter, Request

from chronostream_client.wire.base import Reply
from chronostream_client.wire.sessions import Scope
from chronostream_service.access.authorization import authorize, authorize_tenant
from chronostream_service.access.state import ThisGateway
from chronostream_service.http.credentials import ALL_SCOPES, Ticket
from chronostream_service.viewer.uploads.job import Limits

router = APIRouter()


class Caller(Reply):
    session: str | None
    """A ticket's one session. None for a tenant."""
    scopes: list[Scope]
    uploads: Limits | None


@router.get("/caller")
async def get_viewer_caller(request: Request, gateway: ThisGateway) -> Caller:
    if isinstance(ticket := gateway.keys.identify(request), Ticket):
        session = await authorize(request, ticket.claims.session, "read")
        return Caller(session=session.id, scopes=list(session.scopes), uploads=None)
    await authorize_tenant(request)
    uploads = Limits.of(gateway.settings) if gateway.settings.max_uploads else None
    return Caller(session=None, scopes=list(ALL_SCOPES), uploads=uploads)
