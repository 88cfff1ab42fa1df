"""The keyword arguments that both kinds of session take."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict

from numpy.typing import ArrayLike

from chronostream_client.encoding import frame_fields
from chronostream_client.frames import Frame
from chronostream_client.wire.sessions import Pace, Perception, Profile
from chronostream_client.wire.tasks import Goal, PlannerName, RobotSpec

At: TypeAlias = float | str
"""A `t`, or a mark's name."""
GoalLike: TypeAlias = str | Frame | Goal | Mapping[str, Any] | Sequence["GoalLike"]
"""An instruction, a picture of the end, a goal in the API's own form, or a list of goals to reach in turn."""


class Changeable(TypedDict, total=False):
    name: str | None
    vocabulary: Sequence[str]
    timezone: str
    history_s: float | None
    ttl_s: float | None


class Settings(Changeable, total=False):
    up: ArrayLike
    profile: Profile
    perception: Perception
    pace: Pace
    retain: Mapping[str, float]


class Question(TypedDict, total=False):
    options: Sequence[str | Mapping[str, Any]] | None
    at: At | None
    observer: str | Mapping[str, ArrayLike]
    origin: str | None
    north: ArrayLike
    engine: Literal["auto", "geometry", "model"]
    wait_s: float
    conversation: str
    frames: Mapping[str, Any]
    context: Literal["both", "frames", "graph"]
    system: str
    max_tokens: int
    force: bool


class Forgettable(TypedDict, total=False):
    objects: Sequence[str]
    label: str
    region: Mapping[str, ArrayLike]
    between: Sequence[At]
    origin: str
    wait_s: float


class Planning(TypedDict, total=False):
    robot: RobotSpec | Mapping[str, Any]
    planner: PlannerName
    origin: str
    wait_s: float


def goal_fields(goal: GoalLike) -> Goal | Mapping[str, Any]:
    if isinstance(goal, str):
        return {"instruction": goal}
    if isinstance(goal, Frame):
        return {"image": frame_fields(goal)}
    return goal if isinstance(goal, Goal | Mapping) else {"steps": [goal_fields(step) for step in goal]}
