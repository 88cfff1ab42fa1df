"""Deleting an object that is no real thing, and forgetting."""

import asyncio
from typing import Annotated

import numpy as np
from fastapi import APIRouter, Body, Path, Response
from msgspec.structs import replace

from chronostream_client.wire import corrections as wire
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.graph import codec
from chronostream_memory.graph.inputs import Dismissal
from chronostream_memory.graph.origins import Asker
from chronostream_service.access.authorization import Owned, Streamable
from chronostream_service.access.objects import find_object
from chronostream_service.access.parameters import OriginName
from chronostream_service.access.session import Read, SessionAccess
from chronostream_service.decoding.forget import Forget, Receipt, receipt_key
from chronostream_service.gateway.idempotency import Creating
from chronostream_service.history import upkeep
from chronostream_service.perceiver import PerceptionError
from chronostream_service.problems import ProblemError
from chronostream_service.store.documents import Documents
from chronostream_service.store.values import Table

_EXAMPLES = [{"label": "person"}, {"between": [120.0, 180.0]}]

router = APIRouter(tags=["memory"])


@router.delete("/objects/{object}", status_code=204, response_class=Response)
async def delete_object(
    session: Streamable,
    name: Annotated[str, Path(alias="object", description="An id, an alias or a name.")],
    origin: OriginName = None,
) -> None:
    """It is no real thing. It leaves the present graph, and the same evidence does not bring it back."""
    read = await session.read(asker=Asker(origin))
    await session.append(Dismissal(find_object(read.past.now, name).id))


@router.post(
    "/forget", responses={202: {"model": wire.Forgotten, "description": "Stored, and not yet done."}}
)
async def forget(
    session: Owned,
    creating: Creating,
    asked: Annotated[wire.Forget, Body(examples=_EXAMPLES)],
    response: Response,
) -> wire.Forgotten:
    """Erases objects, a class, a place or a span of time, with their pictures, events and history."""
    store, request_id = session.gateway.store, creating.id(session.id)
    await asyncio.to_thread(creating.register, Documents(store, session.id))
    # A retry must not look its objects up again, since they may be gone by now.
    if (await asyncio.to_thread(store.get, session.id, Table.RUNS, [f"once:forget:{request_id}"]))[0] is None:
        request, _ = await session.read_with(
            lambda read: _request(request_id, asked, session, read),
            None,
            asked.wait_s if asked.objects or asked.origin else 0,
            Asker(asked.origin),
        )
        await session.append(request, once=f"forget:{request_id}")
    if session.config.extra_phrases:  # The nouns of past questions. They return when they are asked again.
        await asyncio.to_thread(
            session.reconfigure, lambda old, ttl_s: (replace(old, extra_phrases=()), ttl_s)
        )
    head = await session.settle(asked.wait_s)
    if stored := await asyncio.to_thread(session.documents.get, receipt_key(request_id)):
        await asyncio.to_thread(_erase_traces, session)
        receipt = codec.decode(stored, Receipt)
        return wire.Forgotten(
            done=True, objects=receipt.objects, events=receipt.events, frames=receipt.frames
        )
    if head.applied >= session.head.appended:
        raise ProblemError(500, "internal", "Nothing was erased. The mapper's log has the cause.")
    response.status_code = 202
    return wire.Forgotten(done=False, objects=0, events=0, frames=0)


def _erase_traces(session: SessionAccess) -> None:
    upkeep.erase(session.gateway.store, session.head.rank)
    session.gateway.store.purge()


def _request(request_id: str, asked: wire.Forget, session: SessionAccess, read: Read) -> Forget:
    region = between = None
    if asked.region:
        low, high = np.array(asked.region.min), np.array(asked.region.max)
        region = Box.upright((low + high) / 2, high - low)
    if asked.between:
        start, end = (session.time_of(t, "between") if isinstance(t, str) else t for t in asked.between)
        if end < start:
            raise ProblemError(422, "invalid_request", "between: give the earlier moment first.")
        between = start, end
    # An object that has been deleted is known by its events alone.
    former = {event.object for event in read.past.events()} if asked.objects else set()
    ids = (name if name in former else find_object(read.past.now, name).id for name in asked.objects or ())
    try:
        embedder = session.embedder()
        look = embedder.embed_phrases([asked.label])[0] if embedder and asked.label else None
    except PerceptionError as error:
        detail = f"label: the pictures cannot be searched for it, so nothing was erased. {error}"
        raise ProblemError(503, "perception_unavailable", detail) from error
    return Forget(request_id, tuple(ids), asked.label, region, between, look, asked.origin)
