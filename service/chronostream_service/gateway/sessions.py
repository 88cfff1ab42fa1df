"""Creating, listing, changing and deleting sessions."""

import asyncio
import secrets
import time
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Query
from msgspec.structs import replace

from chronostream_client.wire import sessions as wire
from chronostream_memory.graph import codec
from chronostream_service.access.authorization import Owned, Readable, Tenant
from chronostream_service.access.parameters import WaitSeconds
from chronostream_service.access.state import Gateway, ThisGateway
from chronostream_service.access.threads import FairRoute
from chronostream_service.access.warnings import standing_warnings
from chronostream_service.config import SECRET_BYTES, SessionConfig
from chronostream_service.decoding.inbox import Reminder
from chronostream_service.gateway.idempotency import Creating, Creation
from chronostream_service.history import upkeep
from chronostream_service.history.layout import Progress
from chronostream_service.perceiver import PerceptionError
from chronostream_service.problems import ProblemError
from chronostream_service.settings import Settings
from chronostream_service.store.values import Head, SessionGone, StoreError

router = APIRouter(tags=["sessions"], route_class=FairRoute)


@router.post("/sessions", status_code=201)
def create_session(
    gateway: ThisGateway, tenant: Tenant, creation: Creating, asked: wire.NewSession | None = None
) -> wire.SessionInfo:
    """Start an empty memory."""
    asked = asked or wire.NewSession()
    config = codec.encode(_config(gateway, asked, creation))
    return describe(
        create(gateway, Head(creation.id(tenant), tenant, time.time(), config, asked.ttl_s), creation),
        gateway.settings,
    )


def _config(gateway: Gateway, asked: wire.NewSession, creation: Creation) -> SessionConfig:
    try:
        perception = gateway.perceivers.resolve(asked.perception)
    except PerceptionError as error:
        raise ProblemError(422, "perception_unavailable", f"perception: {error}") from error
    return SessionConfig(
        name=asked.name,
        up=asked.up,
        profile=asked.profile,
        perception=perception,
        pace=asked.pace,
        vocabulary=tuple(asked.vocabulary),
        retain_fps=asked.retain.fps,
        # Half is left for the history, which cannot be thinned.
        retain_bytes=min(asked.retain.max_bytes, gateway.settings.max_session_bytes // 2),
        secret=secrets.token_bytes(SECRET_BYTES),
        request_digest=creation.request_digest,
        timezone=asked.timezone,
        history_s=asked.history_s,
    )


def create(gateway: Gateway, head: Head, creation: Creation) -> Head:
    """The new session's head, or that of the one which this request made before."""
    outcome = gateway.store.create(head, gateway.settings.max_sessions)
    if outcome == "too_many":
        detail = f"This tenant may have {gateway.settings.max_sessions} sessions. Delete some, or set ttl_s."
        raise ProblemError(429, "too_many_sessions", detail)
    if outcome == "created":
        return head
    if (earlier := gateway.store.head(head.id)) is None:
        raise SessionGone(head.id)
    creation.check_same(codec.decode(earlier.config, SessionConfig).request_digest)
    return earlier


@router.get("/sessions")
def list_sessions(
    gateway: ThisGateway,
    tenant: Tenant,
    after: Annotated[
        str | None, Query(pattern=r"^[0-9a-f-]{0,64}$", description="The last `cursor`.")
    ] = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> wire.SessionPage:
    """The tenant's sessions, newest first."""
    heads = gateway.store.heads(tenant, after, limit + 1)
    page = heads[:limit]
    cursor = page[-1].rank if page else None
    return wire.SessionPage(
        sessions=[describe(head, gateway.settings) for head in page], cursor=cursor, more=len(heads) > limit
    )


@router.get("/sessions/{session_id}")
async def get_session(session: Readable, wait_s: WaitSeconds = 0.0) -> wire.SessionInfo:
    """A session's settings, counts and warnings. It shows progress, so by default it does not wait."""
    info = describe(await session.settle(wait_s), session.gateway.settings)
    if info.pending and not await asyncio.to_thread(session.gateway.store.mappers):
        message = "No mapper is running, so inputs are waiting. Start one: chronostream mapper --store URL"
        info.warnings.append(wire.SessionWarning(code="no_mapper", message=message))
    return info


@router.patch("/sessions/{session_id}")
async def update_session(session: Owned, patch: wire.SessionPatch) -> wire.SessionInfo:
    """Change a session's name, vocabulary, time zone, rolling window or time to live."""
    given = patch.model_fields_set

    def patched(config: SessionConfig, ttl_s: float | None) -> tuple[SessionConfig, float | None]:
        name = patch.name if "name" in given else config.name
        vocabulary = tuple(patch.vocabulary) if "vocabulary" in given else config.vocabulary
        timezone = patch.timezone if "timezone" in given else config.timezone
        history_s = patch.history_s if "history_s" in given else config.history_s
        changed = replace(config, name=name, vocabulary=vocabulary, timezone=timezone, history_s=history_s)
        return changed, patch.ttl_s if "ttl_s" in given else ttl_s

    await asyncio.to_thread(session.reconfigure, patched)
    if patch.history_s:
        await session.append(Reminder())
    return describe(await asyncio.to_thread(session.current_head), session.gateway.settings)


@router.delete("/sessions/{session_id}", status_code=204)
def delete_session(session: Owned) -> None:
    """Delete a session and all that it holds. Its streams close with 4404."""
    session.gateway.store.delete(session.id)
    with suppress(StoreError):  # Where the blobs are away, a mapper deletes them once they are back.
        upkeep.erase(session.gateway.store, session.head.rank)


def describe(head: Head, settings: Settings) -> wire.SessionInfo:
    config, progress = codec.decode(head.config, SessionConfig), Progress.of(head.progress)
    return wire.SessionInfo(
        id=head.id,
        name=config.name,
        up=config.up,
        profile=config.profile,
        perception=config.perception,
        pace=config.pace,
        vocabulary=list(config.vocabulary),
        timezone=config.timezone,
        retain=wire.Retain(fps=config.retain_fps, max_bytes=config.retain_bytes),
        history_s=config.history_s,
        ttl_s=head.ttl_s,
        created_at=head.created_at,
        started=progress.started if progress.kept_from is None else progress.kept_from,
        as_of=progress.clock,
        pending=head.appended - head.applied + progress.catching_up,
        warnings=[
            wire.SessionWarning(code=said.code, message=said.message)
            for said in standing_warnings(head, settings)
        ],
        frames=wire.FrameCounts(
            stored=head.frames_stored,
            applied=progress.frames_applied,
            rejected=head.frames_rejected,
            failed=progress.frames_failed,
            retained=progress.frames_retained,
        ),
        stored_bytes=head.stored_bytes,
    )
