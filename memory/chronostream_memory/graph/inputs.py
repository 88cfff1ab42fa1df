"""What the fold takes: decoded, checked inputs, in the client's own world frame."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from chronostream_memory.geometry.arrays import DepthImage, Mask, Pose, RgbImage
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.camera import Intrinsics
from chronostream_memory.graph.naming import Naming

PixelBox: TypeAlias = tuple[float, float, float, float]
"""x0, y0, x1, y1, with the picture's top left corner at 0, 0."""
MAIN = "main"
"""The origin of a client that names none."""


@dataclass(frozen=True, slots=True)
class Depth:
    depth_m: DepthImage
    """C-contiguous. Every missing or distrusted reading is 0: no NaN, no infinity."""
    intrinsics: Intrinsics
    world_from_camera: Pose | None = None
    """Only where it is not the frame's pose."""


@dataclass(frozen=True, slots=True)
class Color:
    rgb: RgbImage
    intrinsics: Intrinsics | None = None
    """For this very size of picture. None: registered to the depth, if there is any."""


@dataclass(frozen=True, slots=True)
class Detection:
    """`box` and `mask` are in colour pixels, or depth pixels where the frame has no colour."""

    label: str
    score: float | None = None
    """None: its source has no doubt to report."""
    track: str | None = None
    box: PixelBox | None = None
    mask: Mask | None = None
    box3d: Box | None = None
    region: bool = False
    """It was segmented with no class in mind, so it may be a part of a thing, or several things."""
    furnishing: bool = False
    """A survey found it. Its label is in `vocabulary.furnishings`, and its score is low even if right."""


@dataclass(frozen=True, slots=True)
class Frame:
    t: float
    world_from_camera: Pose | None = None
    """OpenCV axes."""
    depth: Depth | None = None
    color: Color | None = None
    """Read on keyframes alone, so a caller need not decode it for the rest."""
    camera: str = "main"
    keyframe: bool = False
    tracking_lost: bool = False
    ignore: Mask | None = None
    """The robot or the wearer's hands, over the same view as a detection's mask, at any size."""
    number: int | None = None
    """The number under which the caller keeps this frame's picture, if it does."""
    origin: str = MAIN
    """Names the world frame of its poses and boxes."""
    surveyed: bool = False
    """Its picture was searched for furnishings, so one that its detections lack was missed."""

    @property
    def pose(self) -> Pose | None:
        """The colour camera's, or else the depth's own."""
        own = self.depth.world_from_camera if self.depth else None
        return own if self.world_from_camera is None else self.world_from_camera


@dataclass(frozen=True, slots=True)
class Mark:
    t: float
    name: str


@dataclass(frozen=True, slots=True)
class Robot:
    t: float
    world_from_gripper: Pose
    width_m: float
    holding: bool | str | None = None
    """Whether it holds anything, or the id or name of what it holds. None: the client cannot tell."""
    spheres: tuple[tuple[float, float, float, float], ...] = ()
    """The arm, as x, y, z and radius."""
    origin: str = MAIN


@dataclass(frozen=True, slots=True)
class Label:
    t: float
    object: str
    name: str | None = None
    label: str | None = None
    """Its class."""


@dataclass(frozen=True, slots=True)
class Dismissal:
    """An object is no real thing."""

    object: str


@dataclass(frozen=True, slots=True)
class Correction:
    t: float
    new_from_old: Pose
    origin: str = MAIN


@dataclass(frozen=True, slots=True)
class ActionStart:
    t: float
    action: str
    object: str | None = None
    description: str = ""
    release: Box | None = None
    """Where the object is meant to end, which helps to tell it from a twin."""
    origin: str | None = None
    """That of `release`; by default the robot's, or else the first camera's."""


@dataclass(frozen=True, slots=True)
class ActionOutcome:
    t: float
    action: str
    status: Literal["succeeded", "failed", "aborted"]
    reason: str | None = None


@dataclass(frozen=True, slots=True)
class SubtaskDone:
    t: float
    description: str
    object: str | None = None
    action: str | None = None


Untimed: TypeAlias = ActionStart | ActionOutcome | SubtaskDone | Dismissal | Naming
"""These come from others than the cameras, and never move the clock."""
Input: TypeAlias = Frame | Mark | Robot | Label | Correction | Untimed
