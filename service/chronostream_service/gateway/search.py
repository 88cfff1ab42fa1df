"""The search route."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import cv2
import numpy as np
from fastapi import APIRouter, Body

from chronostream_client.wire import search as wire
from chronostream_service.access.authorization import Readable
from chronostream_service.access.session import Read, SessionAccess
from chronostream_service.decoding.inputs import decode_as_shown
from chronostream_service.decoding.messages import check_picture
from chronostream_service.gateway.replies import WireConverter
from chronostream_service.perceiver import Embedder, PerceptionError
from chronostream_service.problems import ProblemError
from chronostream_service.search.crops import WHOLE
from chronostream_service.search.matches import Match
from chronostream_service.search.search import Search

MAX_SEARCHES = 16
"""At once, on one gateway. Each holds a thread, and they wait for one model."""

router = APIRouter(tags=["memory"])

_turns = threading.BoundedSemaphore(MAX_SEARCHES)


@router.post("/search")
async def search(
    session: Readable, asked: Annotated[wire.Search, Body(examples=[{"text": "cup", "limit": 5}])]
) -> wire.SearchResults:
    """The objects and retained frames that best match some words or an example picture."""
    embedder = session.gateway.perceivers.embedder()
    if asked.image is not None:
        check_picture(asked.image, "image", session.gateway.settings)
        if embedder is None:
            detail = "image: searching by picture needs the models extra, or CHRONOSTREAM_PERCEIVER_URL."
            raise ProblemError(422, "perception_unavailable", detail)

    def run(read: Read) -> wire.SearchResults:
        with _searching(session, read, embedder) as search:
            if asked.image is None:
                matches = search.by_text(asked.text or "", asked.limit)
            else:
                rgb = cv2.cvtColor(decode_as_shown(asked.image, "image"), cv2.COLOR_BGR2RGB)
                matches = search.by_picture(np.asarray(rgb, np.uint8), asked.limit)
        convert = WireConverter(read.past.now)
        found = [_on_wire(match, convert) for match in matches]
        return wire.SearchResults(**read.fields, matches=found, complete=search.complete)

    return (await session.read_with(run, asked.at, asked.wait_s))[0]


@contextmanager
def _searching(session: SessionAccess, read: Read, embedder: Embedder | None) -> Iterator[Search]:
    if not _turns.acquire(blocking=False):
        raise ProblemError(
            503, "overloaded", "Too many searches are under way. Try again.", {"Retry-After": "1"}
        )
    try:
        yield Search(read.past, session.frames, embedder, session.gateway.embeddings)
    except PerceptionError as error:
        raise ProblemError(503, "perception_unavailable", str(error)) from error
    finally:
        _turns.release()


def _on_wire(match: Match, convert: WireConverter) -> wire.Match:
    window = match.window
    return wire.Match(
        object=match.object,
        frame=window.frame if window else None,
        t=match.t,
        position=match.position and convert.point(match.position),
        score=match.score,
        estimated=match.error_m is not None,
        error_m=match.error_m,
        seen_from=match.seen_from and convert.point(match.seen_from),
        box=window.box if window and window.box != WHOLE else None,
    )
