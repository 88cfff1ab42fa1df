"""The page's own reads. They ship with it and change with it, so they are no part of the published API."""

import asyncio
import threading
from typing import Annotated

from cachetools import LRUCache
from fastapi import APIRouter, Path, Request, Response

from chronostream_client.pictures import jpeg
from chronostream_client.wire.base import Reply
from chronostream_memory.graph.profiles import PROFILES
from chronostream_service.access.authorization import Readable
from chronostream_service.access.objects import find_object
from chronostream_service.access.parameters import WaitedRead
from chronostream_service.access.session import Read, SessionAccess
from chronostream_service.access.threads import FairRoute
from chronostream_service.history.layout import Progress
from chronostream_service.problems import ProblemError
from chronostream_service.search.crops import best_crops, read_rgb
from chronostream_service.settings import MIB
from chronostream_service.viewer import cloud
from chronostream_service.viewer.outlines import Outline, outlines
from chronostream_service.viewer.scene import Surroundings, surroundings_of

CROP_MARGIN = 0.2

FrameNumber = Annotated[int, Path(ge=0, le=2**53)]

router = APIRouter(route_class=FairRoute)

_clouds: LRUCache[tuple[str, int, int, tuple[int, ...]], bytes] = LRUCache(
    64 * MIB, getsizeof=lambda points: len(points) + 1024
)
_clouds_lock = threading.Lock()


@router.get("/scene")
def get_viewer_scene(read: WaitedRead) -> Surroundings:
    return surroundings_of(read.past)


class Timeline(Reply):
    marks: dict[str, float]
    generation: int
    """It rises when something is forgotten. The page must then drop all that it has read."""


@router.get("/timeline")
def get_viewer_timeline(session: Readable, read: WaitedRead) -> Timeline:
    return Timeline(marks=dict(read.past.now.marks), generation=_generation(session))


@router.get("/points")
async def get_viewer_points(request: Request, session: Readable, read: WaitedRead) -> Response:
    # A cloud takes much memory to make, and a second page on the same session will find it cached.
    async with request.app.state.fusing[session.tenant]:
        points = await asyncio.to_thread(_points, session, read)
    return Response(points, media_type="application/octet-stream")


def _points(session: SessionAccess, read: Read) -> bytes:
    profile = PROFILES[session.config.profile]
    numbers = cloud.choose_keyframes(read.past, profile)
    key = session.id, _generation(session), read.past.now.map, numbers
    with _clouds_lock:
        points = _clouds.get(key)
    if points is None:
        points = cloud.fuse(session.frames, numbers, profile.sensor.range_m, read.past.perspective)
        with _clouds_lock:
            _clouds[key] = points
    return points


def _generation(session: SessionAccess) -> int:
    return Progress.of(session.head.progress).generation


def evict_clouds(session: str) -> None:
    with _clouds_lock:
        for key in [key for key in _clouds if key[0] == session]:
            del _clouds[key]


@router.get("/frames/{number}.jpg")
def get_viewer_picture(session: Readable, number: FrameNumber) -> Response:
    if (rgb := read_rgb(session.frames, number)) is None:
        raise ProblemError(404, "frame_not_found", f"Frame {number} is not retained. List them at frames.")
    return Response(jpeg(rgb), media_type="image/jpeg", headers={"Cache-Control": "no-store"})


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
