"""What the page draws besides the objects. It is all in the map frame, which no correction moves."""

import math
from collections.abc import Sequence

from chronostream_client.wire.base import Reply
from chronostream_memory.geometry.arrays import Vec3
from chronostream_memory.geometry.poses import Transform, invert
from chronostream_memory.graph.model import Observer
from chronostream_memory.graph.snapshot import Snapshot
from chronostream_memory.mapping.storeys import Storeys, storeys
from chronostream_service.history.frames import FrameEntry
from chronostream_service.history.past import StoredPast

MAX_PATH_POINTS = 2000


class Pose(Reply):
    position: Vec3
    quaternion_xyzw: tuple[float, float, float, float]

    @classmethod
    def of(cls, transform: Transform) -> "Pose":
        return cls(position=transform.position, quaternion_xyzw=transform.quaternion_xyzw)


class Camera(Pose):
    """With OpenCV's axes."""

    name: str
    half_view: tuple[float, float] | None
    """Half the picture's width and height, one metre ahead."""
    path: list[Vec3]
    floor: int


class Device(Reply):
    camera: str
    origin: str
    t: float
    aligned: bool
    """Whether it is in the oldest map."""
    floor: int | None
    """Only where there are several, and it is in the map that is shown."""


class Still(Reply):
    number: int
    t: float


class Feed(Reply):
    """The latest of one camera's retained pictures."""

    camera: str
    frame: Still
    keyframe: Still | None


class Surroundings(Reply):
    map_from_client: Pose
    ground_z_m: float | None
    floors_z_m: list[float]
    cameras: list[Camera]
    devices: list[Device]
    gripper: Pose | None
    gripper_width_m: float | None
    feeds: list[Feed]


def surroundings_of(past: StoredPast) -> Surroundings:
    now, floors = past.now, storeys(past)
    return Surroundings(
        map_from_client=Pose.of(Transform.of(invert(now.client_from_map.matrix))),
        ground_z_m=now.ground.z_m if now.ground else None,
        floors_z_m=list(floors.heights_m),
        cameras=[_camera(observer, past.trail(name), floors) for name, observer in now.observers.items()],
        devices=_devices(now, floors),
        gripper=Pose.of(now.gripper.map_from_gripper) if now.gripper else None,
        gripper_width_m=now.gripper.width_m if now.gripper else None,
        feeds=_feeds(past.frames()),
    )


def _camera(observer: Observer, trail: Sequence[Observer], floors: Storeys) -> Camera:
    lens, step = observer.intrinsics, math.ceil(len(trail) / (MAX_PATH_POINTS - 1)) or 1
    return Camera(
        **dict(Pose.of(observer.map_from_camera)),
        name=observer.camera,
        half_view=(lens.width / lens.fx / 2, lens.height / lens.fy / 2) if lens else None,
        path=[stop.position for stop in (*trail[::step], observer)],
        floor=floors.floor_at(observer.position[2]),
    )


def _devices(now: Snapshot, floors: Storeys) -> list[Device]:
    observers = sorted((*now.observers.values(), *now.elsewhere.values()), key=lambda each: each.camera)
    oldest = min((origin.map for origin in now.origins.values()), default=0)
    return [
        Device(
            camera=each.camera,
            origin=each.origin,
            t=each.t,
            aligned=each.origin not in now.origins or now.origins[each.origin].map == oldest,
            floor=floors.floor_at(each.position[2])
            if floors.several and each.camera in now.observers
            else None,
        )
        for each in observers
    ]


def _feeds(entries: Sequence[FrameEntry]) -> list[Feed]:
    latest = {entry.camera: entry for entry in entries}
    keyframes = {entry.camera: entry for entry in entries if entry.keyframe}
    return [
        Feed(
            camera=name, frame=_still(entry), keyframe=_still(keyframes[name]) if name in keyframes else None
        )
        for name, entry in latest.items()
    ]


def _still(entry: FrameEntry) -> Still:
    return Still(number=entry.number, t=entry.t)
