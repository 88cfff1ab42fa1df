"""Exporting a session, and importing it as a new one."""

import asyncio
import dataclasses
import secrets
import tempfile
import time
from collections.abc import AsyncIterator, Iterator

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import StreamingResponse
from msgspec.structs import replace

from chronostream_client.wire.base import DEFAULT_WAIT_S
from chronostream_client.wire.sessions import SessionInfo
from chronostream_memory.graph import codec
from chronostream_service.access.authorization import Owned, Tenant
from chronostream_service.access.parameters import WaitSeconds
from chronostream_service.access.state import Gateway, ThisGateway
from chronostream_service.archive import Archive, write_archive
from chronostream_service.config import SECRET_BYTES, SessionConfig
from chronostream_service.decoding import inbox
from chronostream_service.gateway.idempotency import Creation, IdempotencyKey
from chronostream_service.gateway.sessions import create, describe
from chronostream_service.history.layout import Progress
from chronostream_service.http.middleware import spool
from chronostream_service.problems import ProblemError
from chronostream_service.store.values import UNLIMITED, Caps, Entry, Head

MEDIA_TYPE = "application/octet-stream"
_FILE = {"content": {MEDIA_TYPE: {"schema": {"type": "string", "format": "binary"}}}}

router = APIRouter(tags=["sessions"])


async def _export_turn(session: Owned) -> AsyncIterator[None]:
    """It lasts until the reply has been sent."""
    async with session.gateway.quotas.exports[session.tenant]:
        yield


@router.get(
    "/sessions/{session_id}/archive",
    response_class=Response,
    responses={200: _FILE},
    dependencies=[Depends(_export_turn)],
)
async def export_session(session: Owned, wait_s: WaitSeconds = DEFAULT_WAIT_S) -> Response:
    """The whole session as one file: its settings, history, frames, tasks and conversations."""
    await session.settle(wait_s)
    async with session.gateway.quotas.stalling(session.tenant):
        pieces = await asyncio.to_thread(write_archive, session.gateway.store, session.id)
    headers = {"Content-Disposition": f'attachment; filename="{session.id}.chronostream"'}
    return StreamingResponse(_in_threads(pieces), media_type=MEDIA_TYPE, headers=headers)


async def _in_threads(pieces: Iterator[bytes]) -> AsyncIterator[bytes]:
    """Starlette would use threads that all tenants share."""
    while (piece := await asyncio.to_thread(next, pieces, None)) is not None:
        yield piece


@router.post("/imports", status_code=201, openapi_extra={"requestBody": _FILE})
async def import_session(
    request: Request, gateway: ThisGateway, tenant: Tenant, idempotency_key: IdempotencyKey = None
) -> SessionInfo:
    """Make a new session from an archive. It can be read and streamed to as the old one could."""
    settings = gateway.settings
    # An archive holds the mapper's own state, which compiled code trusts.
    if settings.api_keys and tenant not in settings.import_tenants:
        detail = (
            "This tenant may not import. The server's operator can add it to CHRONOSTREAM_IMPORT_TENANTS."
        )
        raise ProblemError(403, "forbidden", detail)
    with tempfile.TemporaryFile() as file:
        too_large = "The archive is larger than a session may be. Raise CHRONOSTREAM_MAX_SESSION_BYTES."
        max_bytes = settings.max_session_bytes * 5 // 4 + 2 * settings.max_inbox_bytes
        await spool(request, file, max_bytes, too_large)
        archive = await asyncio.to_thread(Archive, file)
        creation = Creation(idempotency_key, request.url.path, archive.digest.hex())
        return describe(await asyncio.to_thread(_restore, gateway, tenant, archive, creation), settings)


def _restore(gateway: Gateway, tenant: str, archive: Archive, creation: Creation) -> Head:
    head, waiting = archive.stage(gateway.store, Head(creation.id(tenant), tenant, time.time(), b""))
    own = {"secret": secrets.token_bytes(SECRET_BYTES), "request_digest": creation.request_digest}
    config = codec.encode(replace(codec.decode(head.config, SessionConfig), **own))
    head = create(gateway, dataclasses.replace(head, config=config), creation)
    if Progress.of(head.progress).views_kept:
        waiting = [*waiting, inbox.wrap_command(inbox.Reminder())]
    # They were acknowledged once, so they are taken even if the session is full.
    caps = Caps(UNLIMITED, UNLIMITED, UNLIMITED)
    with gateway.store.replicated(head.id):
        for seq, data in enumerate(waiting):
            gateway.store.append(head.id, Entry(data, f"import:{head.id}", seq), caps)
        gateway.store.request_upkeep(head.rank)
    return gateway.store.head(head.id) or head
