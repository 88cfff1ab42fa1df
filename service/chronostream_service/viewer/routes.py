"""The page's own reads. They ship with it and change with it, so they are no part of the published API."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated

from cachetools import LRUCache
from fastapi import APIRouter, Depends, Path, Response

from chronostream_client.pictures import jpeg
from chronostream_memory.graph.profiles import PROFILES
from chronostream_service.access.authorization import Readable
from chronostream_service.access.objects import find_object
from chronostream_service.access.parameters import WaitedRead, refuse_unknown_parameters
from chronostream_service.access.session import Read, SessionAccess
from chronostream_service.access.threads import FairRoute
from chronostream_service.problems import ProblemError
from chronostream_service.search.crops import best_crops, read_rgb
from chronostream_service.settings import MIB
from chronostream_service.viewer import cloud
from chronostream_service.viewer.outlines import Outline, outlines
from chronostream_service.viewer.scene import Surroundings, surroundings_of

MAX_WAITING_CLOUDS = 32
CROP_MARGIN = 0.2

FrameNumber = Annotated[int, Path(ge=0, le=2**53)]

router = APIRouter(
    prefix="/v1/sessions/{session_id}/viewer",
    dependencies=[Depends(refuse_unknown_parameters)],
    include_in_schema=False,
    route_class=FairRoute,
)

# One thread makes every cloud, so that open pages cannot take a gateway's cores from its streams.
_fuser = ThreadPoolExecutor(1, "clouds")
_places_in_line = threading.BoundedSemaphore(MAX_WAITING_CLOUDS)
_clouds: LRUCache[tuple[str, int, tuple[int, ...]], bytes] = LRUCache(
    64 * MIB, getsizeof=lambda points: len(points) + 1024
)


@router.get("/scene")
def get_viewer_scene(read: WaitedRead) -> Surroundings:
    return surroundings_of(read.past)


@router.get("/marks")
def get_viewer_marks(read: WaitedRead) -> dict[str, float]:
    return dict(read.past.now.marks)


@router.get("/points")
async def get_viewer_points(session: Readable, read: WaitedRead) -> Response:
    if not _places_in_line.acquire(blocking=False):
        detail = "Too many viewers are waiting for points. Try again."
        raise ProblemError(503, "overloaded", detail, {"Retry-After": "1"})
    try:
        points = await asyncio.wrap_future(_fuser.submit(_points, session, read))
    finally:
        _places_in_line.release()
    return Response(points, media_type="application/octet-stream")


def _points(session: SessionAccess, read: Read) -> bytes:
    profile = PROFILES[session.config.profile]
    numbers = cloud.choose_keyframes(read.past, profile)
    if (key := (session.id, read.past.now.map, numbers)) not in _clouds:
        _clouds[key] = cloud.fuse(session.frames, numbers, profile.sensor.range_m, read.past.perspective)
    return _clouds[key]


def evict_clouds(session: str) -> None:
    def evict() -> None:
        for key in [key for key in _clouds if key[0] == session]:
            del _clouds[key]

    _fuser.submit(evict)


@router.get("/frames/{number}.jpg")
def get_viewer_picture(session: Readable, number: FrameNumber) -> Response:
    if (rgb := read_rgb(session.frames, number)) is None:
        raise ProblemError(404, "frame_not_found", f"Frame {number} is not retained. List them at frames.")
    return Response(jpeg(rgb), media_type="image/jpeg", headers={"Cache-Control": "private, max-age=3600"})


@router.get("/frames/{number}/outlines")
def get_viewer_outlines(session: Readable, number: FrameNumber) -> list[Outline]:
    keyframe = session.frames.keyframe(number)
    return list(outlines(keyframe)) if keyframe else []


@router.get("/objects/{object}/crop.jpg")
def get_viewer_crop(
    session: Readable, read: WaitedRead, name: Annotated[str, Path(alias="object")]
) -> Response:
    """Empty for an object that no retained picture shows."""
    thing = find_object(read.past.now, name)
    window = best_crops(read.past, {entry.number for entry in read.past.frames()}).get(thing.id)
    if window is None or (rgb := read_rgb(session.frames, window.frame)) is None:
        return Response(status_code=204)
    return Response(jpeg(window.of(rgb, CROP_MARGIN)), media_type="image/jpeg")
