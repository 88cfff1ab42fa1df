"""Goals, tasks and actions."""

from typing import Annotated, Literal, TypeAlias

from pydantic import Field, Strict, model_validator
from typing_extensions import Self

from chronostream_client.wire.base import (
    DEFAULT_WAIT_S,
    At,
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


class WantedRelation(Request):
    """Objects go by id or by name. Two `on` of one subject make a bridge."""

    type: RelationType
    subject: Name
    object: Name | None = None
    position: Vec3 | None = None
    """For `at`, in place of `object`: where the subject's centre should be."""

    @model_validator(mode="after")
    def _has_its_reference(self) -> Self:
        if self.type == "at" and (self.position is None or self.object is not None):
            raise ValueError("at takes a position, and no object")
        if self.type != "at" and (self.object is None or self.position is not None):
            raise ValueError(f"{self.type} takes an object, and no position")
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


class Waypoint(GripperPose):
    gripper: Literal["open", "closed"]
    """Go there in a straight line; then the fingers take this state."""


class Action(Reply):
    """One pick and place."""

    id: str
    object: str
    relation: RelationType
    """Setting something aside is `at`."""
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


class Next(Reading):
    status: Literal["action", "observe", "done", "blocked"]
    reason: str
    action: Action | None
    look_at: _Point | None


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
    attempts: list[AttemptInfo]


class NewAction(Request):
    """An action that the client chose itself. It starts at `t`."""

    t: Time
    object: Name | None = None
    description: _Text


class Start(Request):
    t: Time


class Outcome(Request):
    t: Time
    status: OutcomeStatus
    reason: Annotated[str, Strict(), Field(max_length=2000)] | None = None


class ActionInfo(Reply):
    id: str
    status: Literal["started"] | OutcomeStatus
