"""Reading the retained frames."""

import asyncio
import bisect
from typing import Annotated

import cv2
from fastapi import APIRouter, Path, Query, Response

from chronostream_client.pictures import jpeg
from chronostream_client.wire.base import DEFAULT_WAIT_S
from chronostream_client.wire.graph import FramePage, RetainedFrame
from chronostream_service.access.authorization import Readable
from chronostream_service.access.parameters import WaitedRead, WaitSeconds
from chronostream_service.access.session import SessionAccess
from chronostream_service.access.threads import FairRoute
from chronostream_service.decoding.headers import read_header
from chronostream_service.decoding.inputs import decode_picture
from chronostream_service.gateway.memory import MAX_PAGE
from chronostream_service.history.layout import Progress
from chronostream_service.problems import ProblemError

router = APIRouter(tags=["memory"], route_class=FairRoute)


@router.get("/frames")
def list_frames(
    read: WaitedRead,
    after: Annotated[int, Query(ge=-1, le=2**53, description="The last call's `cursor`.")] = -1,
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE)] = 1000,
) -> FramePage:
    """The pictures that are retained, oldest first."""
    entries = read.past.frames()
    first = bisect.bisect_right(entries, after, key=lambda entry: entry.number)
    page = [
        RetainedFrame(number=entry.number, t=entry.t, camera=entry.camera, keyframe=entry.keyframe)
        for entry in entries[first : first + limit]
    ]
    cursor = page[-1].number if page else after
    return FramePage(**read.fields, frames=page, cursor=cursor, more=first + limit < len(entries))


@router.get("/frames/{number}.jpg", response_class=Response, responses={200: {"content": {"image/jpeg": {}}}})
async def get_frame(
    session: Readable, number: Annotated[int, Path(ge=0, le=2**53)], wait_s: WaitSeconds = DEFAULT_WAIT_S
) -> Response:
    """A retained picture. Once it has been thinned or forgotten, this is a 410."""
    if number >= Progress.of(session.head.progress).frames_numbered:
        numbered = Progress.of((await session.settle(wait_s)).progress).frames_numbered
        if number >= numbered:
            raise ProblemError(404, "frame_not_found", f"There is no frame {number}. List them at frames.")
    picture = await asyncio.to_thread(_as_jpeg, session, number)
    # A browser that kept it would still show it once it is forgotten.
    return Response(picture, media_type="image/jpeg", headers={"Cache-Control": "no-store"})


def _as_jpeg(session: SessionAccess, number: int) -> bytes:
    if (picture := session.frames.pictures([number])[0]) is None:
        detail = f"Frame {number} is thinned or forgotten. To keep more, raise a session's retain.max_bytes."
        raise ProblemError(410, "frame_thinned", detail)
    if read_header(picture).format == "jpeg":
        return picture
    return jpeg(decode_picture(picture, "color.data", cv2.IMREAD_COLOR_RGB))
