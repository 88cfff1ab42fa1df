"""What the fold keeps about a session as a whole."""

import msgspec
import numpy as np

from chronostream_memory.geometry.arrays import Vec2, Vec3
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.camera import Intrinsics
from chronostream_memory.geometry.poses import Transform
from chronostream_memory.graph.inputs import MAIN
from chronostream_memory.graph.model import Event, Gripper, Observer


class CoarseDepth(msgspec.Struct):
    """A coarse copy of one depth image."""

    t: float
    depth_m: np.ndarray
    intrinsics: Intrinsics
    map_from_camera: Transform


class CameraState(msgspec.Struct):
    observer: Observer | None = None
    path_anchor: Vec2 | None = None
    frame_t: float | None = None
    frame_gap_s: float = 0.0
    keyframe_t: float | None = None
    keyframes: int = 0
    mapped_from: Transform | None = None
    mapped_t: float = 0.0
    colored_from: Transform | None = None
    """Where it last gave the map its colours."""
    origin: str = MAIN
    map: int = 0
    submap: int | None = None
    live_since: float = 0.0
    """When it last began to stream."""
    picture_from_depth: tuple[float, float, float, float] | None = None
    """Scale and offset in x, then y, from depth pixels to fractions of the colour picture."""
    recent: CoarseDepth | None = None
    """The last frame whose pose was trusted."""
    baseline: CoarseDepth | None = None
    """An earlier frame, in the client's own poses, against which conventions are checked."""
    doubts: dict[str, int] = {}
    checked_t: float = 0.0
    checks: int = 0
    searches: int = 0
    posed_at: Vec3 | None = None
    jitter_m: float = 0.0
    """How far its reported position shifts from frame to frame."""
    started: float = 0.0
    calibration_m: Vec3 = (0.0, 0.0, 0.0)
    """A shift in its own frame that brings it into agreement with the camera that started first."""
    calibration_fits: int = 0
    jitter_fits: int = 0
    mean_offset_m: Vec3 = (0.0, 0.0, 0.0)
    adrift_since: float | None = None
    """The pose jumped, and the map has not been found again."""
    surveyed_t: float = 0.0
    surveyed_from: Transform | None = None
    """Where its picture was last searched for furnishings."""
    has_sighted: bool = False


class Action(msgspec.Struct):
    id: str
    start: float | None = None
    end: float | None = None
    object: str | None = None
    description: str = ""
    origin: Box | None = None
    release: Box | None = None
    path: list[Vec3] = []
    """Where the gripper went."""
    explained: bool = False
    """Its object's move has been recorded."""


class Unexplained(msgspec.Struct):
    """A recent change, kept in case an action that explains it is reported late."""

    event: Event
    since: float
    until: float


class Leap(msgspec.Struct):
    """A step of the clock that rests on one input."""

    before: float | None
    camera: str | None
    """None where that input was no frame."""
    events: tuple[Event, ...] = ()


class Ledger(msgspec.Struct):
    clock: float | None = None
    leap: Leap | None = None
    rewinds: int = 0
    first_camera: str | None = None
    next_track: int = 1
    next_event: int = 1
    odometer_m: float = 0.0
    gripper: Gripper | None = None
    arm: list[tuple[float, float, float, float]] = []
    actions: list[Action] = []
    unexplained: list[Unexplained] = []
    look_after: float | None = None
    """An action ended then, and no keyframe has shown the result."""
    labels: list[str] = []
    notices: dict[str, str] = {}
    told_settled: bool = True

    def actions_on(self, object_id: str) -> list[Action]:
        return [action for action in self.actions if action.object == object_id]
