"""The search route, and what a search adds to an answer where there is no depth."""

import dataclasses
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import cv2
import numpy as np
from fastapi import APIRouter, Body

from chronostream_client.wire import search as wire
from chronostream_memory.graph.embeddings import MATCH
from chronostream_memory.graph.origins import Asker
from chronostream_memory.language import wording
from chronostream_memory.questions.answer import Answer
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
"""Of one tenant's at once, on one gateway. Each holds a thread, and they wait for one model."""
GLIMPSES_SOUGHT, GLIMPSES_TOLD = 50, 5

router = APIRouter(tags=["memory"])

_turns: defaultdict[str, threading.Semaphore] = defaultdict(lambda: threading.Semaphore(MAX_SEARCHES))


@router.post("/search")
async def search(
    session: Readable, asked: Annotated[wire.Search, Body(examples=[{"text": "cup", "limit": 5}])]
) -> wire.SearchResults:
    """The objects and retained frames that best match some words or an example picture."""
    embedder = session.gateway.perceivers.embedder()
    if asked.image is not None:
        check_picture(asked.image, "image", session.gateway.settings)
        if embedder is None:
            detail = "image: searching by picture needs the open extra, or CHRONOSTREAM_PERCEIVER_URL."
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

    return (await session.read_with(run, asked.at, asked.wait_s, Asker(asked.origin)))[0]


def with_glimpses(answer: Answer, session: SessionAccess, read: Read) -> Answer:
    """With no depth nothing becomes an object, but a picture may show what was asked about. Blocks."""
    if answer.status != "unknown" or not isinstance(noun := answer.details.get("unseen"), str):
        return answer
    try:
        with _searching(session, read, session.embedder()) as search:
            matches = search.by_text(noun, GLIMPSES_SOUGHT) if search.lacks_depth else []
    except ProblemError as problem:  # The answer holds without them.
        return dataclasses.replace(
            answer, text=f"{answer.text} The pictures were not searched: {problem.detail}"
        )
    convert = WireConverter(read.past.now)
    glimpses = [_on_wire(match, convert) for match in matches if not match.object and match.score >= MATCH]
    if not glimpses:
        none = (
            f"I can't tell: with no depth nothing becomes an object, and no picture seems to show the {noun}."
        )
        return dataclasses.replace(answer, text=none) if matches and not read.past.now.objects else answer
    text, glimpses = _told(noun, glimpses, read), glimpses[:GLIMPSES_TOLD]
    frames = tuple(glimpse.frame for glimpse in glimpses if glimpse.frame is not None)
    return dataclasses.replace(
        answer,
        text=text,
        evidence=dataclasses.replace(answer.evidence, frames=frames),
        details={**answer.details, "glimpses": [glimpse.model_dump() for glimpse in glimpses]},
    )


def _told(noun: str, glimpses: list[wire.Match], read: Read) -> str:
    def ago(t: float) -> str:
        return f"{wording.duration(max(0.0, (read.as_of or t) - t))} ago"

    best = next((each for each in glimpses if each.position), glimpses[0])
    source = f" from {wording.position(best.seen_from)}" if best.seen_from else ""
    seen = f"Frame {best.frame}, taken {ago(best.t)}{source}, seems to show the {noun}"
    if (last_t := max(each.last_seen for each in glimpses)) > best.t:
        seen += f", and the latest that does was taken {ago(last_t)}"
    if best.position is None or best.error_m is None:
        return f"{seen}. With no depth I cannot give a position."
    place, error = wording.position(best.position), wording.length(round(best.error_m, 1) or 0.1)
    return f"{seen}. With no depth the position is an estimate: {place}, give or take {error}."


@contextmanager
def _searching(session: SessionAccess, read: Read, embedder: Embedder | None) -> Iterator[Search]:
    if not (turns := _turns[session.tenant]).acquire(blocking=False):
        detail = f"This tenant has {MAX_SEARCHES} searches under way. Try again."
        raise ProblemError(503, "overloaded", detail, {"Retry-After": "1"})
    try:
        yield Search(read.past, session.frames, embedder, session.gateway.embeddings)
    except PerceptionError as error:
        raise ProblemError(503, "perception_unavailable", str(error)) from error
    finally:
        turns.release()


def _on_wire(match: Match, convert: WireConverter) -> wire.Match:
    window = match.window
    return wire.Match(
        object=match.object,
        frame=window.frame if window else None,
        t=match.t,
        last_seen=match.last_t,
        position=match.position and convert.point(match.position),
        score=match.score,
        estimated=match.error_m is not None,
        error_m=match.error_m,
        seen_from=match.seen_from and convert.point(match.seen_from),
        box=window.box if window and window.box != WHOLE else None,
    )
