"""Goals, tasks and actions."""

import math
from typing import Annotated, Literal, TypeAlias

from pydantic import Field, Strict, model_validator
from typing_extensions import Self

from chronostream_client.wire.base import (
    DEFAULT_WAIT_S,
    RIGID_TOLERANCE,
    At,
    Box,
    Name,
    Number,
    Reading,
    Region,
    Reply,
    Request,
    Time,
    Vec3,
    Wait,
)
from chronostream_client.wire.inputs import Color, FrameFields

RelationType: TypeAlias = Literal[
    "on", "inside", "covers", "left_of", "right_of", "in_front_of", "behind", "beside", "at"
]
PlannerName: TypeAlias = Literal["auto", "search", "model"]
OutcomeStatus: TypeAlias = Literal["succeeded", "failed", "aborted"]
_Text: TypeAlias = Annotated[str, Strict(), Field(min_length=1, max_length=2000)]
_Size: TypeAlias = Annotated[Number, Field(gt=0, le=10)]
_Point: TypeAlias = tuple[float, float, float]
_Turn: TypeAlias = tuple[float, float, float, float]
_FORMS: dict[str, tuple[list[set[str]], str]] = {
    "at": ([{"position"}, {"position", "tolerance_m"}], "a position, and no object"),
    "held": (
        [set(), {"position"}, {"position", "quaternion_xyzw"}],
        "nothing, a position, or a position and a quaternion_xyzw",
    ),
    "facing": (
        [{"object"}, {"direction"}, {"object", "part"}, {"direction", "part"}],
        "either an object or a direction, and perhaps a part",
    ),
    **dict.fromkeys(("upright", "lying", "upside_down"), ([set()], "only a subject")),
}


class WantedRelation(Request):
    """Objects go by id or by name. Two `on` of one subject make a bridge."""

    type: RelationType | Literal["upright", "lying", "upside_down", "facing", "held"]
    subject: Name
    object: Name | None = None
    """For `facing` it may also be "me", the first camera."""
    position: Vec3 | None = None
    """For `at` and `held`, in place of `object`: where the subject's centre should be."""
    part: Name | None = None
    """For `facing`, such as "handle". The default is its front."""
    direction: Vec3 | None = None
    """For `facing`, in place of `object`."""
    quaternion_xyzw: tuple[Number, Number, Number, Number] | None = None
    """For `held`: how the gripper is to be turned."""
    tolerance_m: _Size | None = None
    """For `at`. The default is 0.02."""

    @model_validator(mode="after")
    def _has_its_reference(self) -> Self:
        forms, takes = _FORMS.get(self.type, ([{"object"}], "an object, and no position"))
        if {name for name, value in self if value is not None} - {"type", "subject"} not in forms:
            raise ValueError(f"{self.type} takes {takes}")
        if self.direction is not None and not any(self.direction):
            raise ValueError("direction must not be zero")
        if self.quaternion_xyzw and abs(math.hypot(*self.quaternion_xyzw) - 1) > RIGID_TOLERANCE:
            raise ValueError("quaternion_xyzw must have length 1")
        return self


class GoalImage(FrameFields):
    """The scene as it should end. With no pose, it is taken to be from the session's first camera."""

    color: Color


class Goal(Request):
    """Exactly one of `instruction`, `image`, `relations`, `restore` and `steps`."""

    instruction: _Text | None = None
    image: GoalImage | None = None
    relations: list[WantedRelation] | None = Field(None, min_length=1, max_length=200)
    restore: At | None = None
    """The moment whose poses and relations are to hold again."""
    objects: list[Name] | None = Field(None, min_length=1, max_length=200)
    """With `restore`: only these."""
    tolerance_m: _Size | None = None
    """With `restore`. The default is 0.02."""
    steps: "list[Goal] | None" = Field(None, min_length=1, max_length=100)
    """Each in turn, so an end state may equal the start."""

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        kinds = (self.instruction, self.image, self.relations, self.restore, self.steps)
        if sum(kind is not None for kind in kinds) != 1:
            raise ValueError("give exactly one of instruction, image, relations, restore and steps")
        if self.restore is None and (self.objects is not None or self.tolerance_m is not None):
            raise ValueError("objects and tolerance_m go with restore")
        return self


class Workspace(Region):
    """The box, along the world's axes, within which every waypoint lies."""


class RobotSpec(Request):
    """A parallel gripper."""

    max_width_m: _Size = 0.08
    finger_length_m: Annotated[Number, Field(ge=0.01, le=10)] = 0.045
    """From the gripper frame's origin up to the palm."""
    workspace: Workspace | None = None
    finger_width_m: _Size = 0.02
    finger_thickness_m: _Size = 0.01
    """Along the closing direction."""
    palm_width_m: _Size | None = None
    """Along the closing direction. The default is the span of the open fingers."""
    palm_thickness_m: _Size = 0.04
    keep_out: list[Box] = Field([], max_length=200)
    """Neither the gripper nor its load enters these."""
    approaches: list[Literal["top", "side"]] = Field(["top", "side"], min_length=1, max_length=2)
    """With both, it may come at an angle too."""
    clearance_m: Annotated[Number, Field(ge=0, le=0.2)] = 0.002
    """The least gap to all but what is grasped and what it stands on. More is kept where there is room."""
    sets_width: Annotated[bool, Strict()] = False
    """Whether the fingers can be opened part of the way. A grasp then says how far, in `opening_m`."""


class _Planning(Request):
    goal: Goal
    robot: RobotSpec | None = None
    planner: PlannerName = "auto"
    """`auto` is `search` for a goal that compiles to relations, and otherwise `model`."""
    wait_s: Wait = DEFAULT_WAIT_S
    origin: Name | None = None
    """Whose frame its positions and actions are in; by default the robot's, or else the first camera's."""


class NewTask(_Planning):
    max_attempts: Annotated[int, Strict()] = Field(3, ge=1, le=100)
    """Tries at one move."""
    action_ttl_s: Number = Field(30.0, gt=0, le=86400)
    """How long an action stays good if it is not started, on the wall clock."""


class Preview(_Planning):
    at: At | None = None


class NextRequest(Request):
    wait_s: Wait = DEFAULT_WAIT_S


class GripperPose(Reply):
    """The origin is between the fingertips, +z is the approach, and the fingers close along y."""

    position: _Point
    quaternion_xyzw: _Turn


class Grasp(GripperPose):
    width_m: float
    """Of the object, between the fingers."""
    opening_m: float | None = None
    """With `sets_width`: how far the fingers are apart at each `open` waypoint. Otherwise they open fully."""


class Waypoint(GripperPose):
    gripper: Literal["open", "closed"]
    """Go there in a straight line; then the fingers take this state."""


class Action(Reply):
    """One pick and place."""

    id: str
    object: str
    relation: RelationType
    """Setting something aside, turning it and holding it are `at`."""
    target: str | None
    """Null for `at`; the first pier of a bridge."""
    targets: list[str]
    position: _Point
    """Where the object's centre should end."""
    description: str
    grasp: Grasp
    release: GripperPose
    waypoints: list[Waypoint]
    planner: Literal["search", "model"]
    as_of: float
    expires_in_s: float | None
    """Null once it has started."""
    started_t: float | None = None
    holds: bool = False
    """It ends with the object in the closed gripper, at `release`."""


class Next(Reading):
    status: Literal["action", "observe", "done", "blocked"]
    reason: str
    action: Action | None
    look_at: _Point | None


class Obstacles(Reading):
    """Cubes on a grid along the world's axes, with a corner at its origin."""

    voxel_m: float
    centers: list[_Point]


class TaskStep(Reply):
    text: str
    done: bool


class AttemptInfo(Reply):
    action: str
    object: str
    t: float
    status: OutcomeStatus
    reason: str | None
    achieved: bool | None
    """Whether the object was then seen where it was sent. Null until it has been seen."""


class TaskInfo(Reply):
    id: str
    status: Literal["new", "action", "observe", "done", "blocked"]
    """As of the latest call."""
    reason: str | None
    planner: PlannerName
    max_attempts: int
    steps: list[TaskStep]
    """Empty until the memory holds the objects that the goal names."""
    action: Action | None
    """Its open action, also where the task is `blocked` for want of that action's outcome."""
    attempts: list[AttemptInfo]


class TaskPage(Reply):
    tasks: list[TaskInfo]
    """Newest first."""
    cursor: str | None
    """The next call's `after`."""
    more: bool


class NewAction(Request):
    """An action that the client chose itself. It starts at `t`."""

    t: Time
    object: Name | None = None
    description: _Text


class Start(Request):
    t: Time


class Outcome(Request):
    t: Time
    status: OutcomeStatus | Literal["unreachable"]
    """`unreachable` comes in place of a start: the next action is another way to do it."""
    reason: Annotated[str, Strict(), Field(max_length=2000)] | None = None


class ActionInfo(Reply):
    id: str
    status: Literal["started", "unreachable"] | OutcomeStatus
