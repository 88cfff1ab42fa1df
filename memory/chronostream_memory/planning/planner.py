"""What a planner is told and what it may say. It names *what* to move; geometry works out *where*."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol, TypeAlias, get_args

import msgspec
import numpy as np

from chronostream_memory.geometry.arrays import Floats, Points, QuaternionXYZW, RgbImage, Vec3
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.poses import Transform
from chronostream_memory.graph.embeddings import Embedding
from chronostream_memory.graph.history import Past
from chronostream_memory.graph.model import Object, Rest

Side: TypeAlias = Literal["left_of", "right_of", "in_front_of", "behind"]
Attitude: TypeAlias = Literal["upright", "lying", "upside_down", "facing"]
"""How a thing is turned. As a move of its own, it puts the thing down where it is, or near."""
ATTITUDES: tuple[Attitude, ...] = get_args(Attitude)
Placing: TypeAlias = Literal["on", "inside", "covers", "beside", "at", "aside", "held"] | Side | Attitude
"""`aside` is any free place on the table, clear of the targets if there are any. `held` ends in the air."""
Approach: TypeAlias = Literal["top", "side"]
Outcome: TypeAlias = Literal["succeeded", "failed", "aborted"]
RefusalCode: TypeAlias = Literal[
    "malformed",
    "unknown_object",
    "missing",
    "held",
    "not_clear",
    "too_wide",
    "no_grasp",
    "out_of_reach",
    "occupied",
    "does_not_fit",
    "unstable",
    "no_path",
    "unseen",
    "goal_unmet",
]

RESTORE_TOLERANCE_M = 0.02


class Stored(msgspec.Struct, frozen=True, omit_defaults=True):
    """A value that a task keeps between calls."""


class Directive(Stored, frozen=True):
    """One pick and place. Objects go by id."""

    object: str
    relation: Placing
    targets: tuple[str, ...] = ()
    """One, or two for a bridge (`on`). `at` has none, and `aside` needs none."""
    position: Vec3 | None = None
    """For `at` and `held`: where the object's centre should end."""
    why: str = ""
    part: str | None = None
    heading_rad: float | None = None
    """For `facing`: which part, and the way that it is to point."""


class Verdict(Stored, frozen=True):
    """A planner's answer when it has no move to make."""

    status: Literal["done", "observe", "blocked"]
    reason: str
    look_at: Vec3 | None = None


class Refusal(Stored, frozen=True):
    """Why the verifier will not let a proposal through."""

    proposal: Directive | Verdict
    code: RefusalCode
    reason: str
    blockers: tuple[str, ...] = ()
    """Objects that must move first, where moving them would help."""
    look_at: Vec3 | None = None
    """For `unseen`: what a frame should show."""


class Anchor(Stored, frozen=True):
    """A point that goes with other things, wherever they come to stand."""

    objects: tuple[str, ...] = ()
    """One; or two, for the middle of the gap between them; or none, for a point that is fixed."""
    offset_m: Vec3 = (0.0, 0.0, 0.0)
    away: bool = False
    """For `facing`: its part is to point from there."""


class Stance(Stored, frozen=True):
    box: Box
    posture: Attitude | None = None


class Condition(Stored, frozen=True):
    """One thing that must hold for a goal to be met."""

    subject: str
    relation: Placing
    targets: tuple[str, ...] = ()
    position: Vec3 | None = None
    yaw_rad: float | None = None
    tolerance_m: float = RESTORE_TOLERANCE_M
    heading_rad: float = 0.0
    """For a side: the way the viewer faced. For `facing`: the way that the part is to point."""
    span_m: float | None = None
    """For `beside`: the distance between the centres, where it matters."""
    rest: Rest | None = None
    """For a place to be restored: as much of the subject as had been seen there when the goal was set."""
    part: str | None = None
    """For `facing`, such as "handle". None: its front."""
    quaternion_xyzw: QuaternionXYZW | None = None
    """For `held`: how the gripper is to be turned, where it matters."""
    gap_m: float | None = None
    """From the target: the most for a side, and the least for `aside`."""
    anchor: Anchor | None = None
    """From which `position`, or the heading of `facing`, is worked out at each turn."""
    stood: Stance | None = None
    """For a place to be restored: which way up the subject was."""

    @property
    def references(self) -> tuple[str, ...]:
        """The other things on which it depends."""
        return (*self.targets, *(self.anchor.objects if self.anchor else ()))


class Hand(Stored, frozen=True):
    """A parallel gripper, and where its fingertips can go. The defaults are close to a Franka Hand."""

    max_width_m: float = 0.08
    finger_length_m: float = 0.045
    finger_width_m: float = 0.02
    finger_thickness_m: float = 0.01
    palm_width_m: float | None = None
    """Along the closing direction. None: as wide as the open fingers."""
    palm_thickness_m: float = 0.04
    workspace: tuple[Vec3, Vec3] | None = None
    """Least and greatest corner, in the client's frame."""
    client_from_map: Transform | None = None
    """The frame in which workspace and goal were given, whatever jumps came later. None: the present one."""
    keep_out: tuple[Box, ...] = ()
    """In that frame too."""
    approaches: tuple[Approach, ...] = ("top", "side")
    clearance_m: float = 0.002
    sets_width: bool = False
    """Whether the fingers can be opened part of the way."""


class Grip(Stored, frozen=True):
    """A way to hold a thing, by which one try is told from another."""

    offset_m: Vec3
    """From the thing's centre to the gripper's origin."""
    approach: Vec3
    closing: Vec3


class Attempt(Stored, frozen=True):
    """An action that the robot has finished."""

    directive: Directive
    t: float
    outcome: Outcome
    reason: str | None = None
    achieved: bool | None = None
    """Whether the object was then seen where it was sent. None: not seen yet."""
    grip: Grip | None = msgspec.field(default=None, name="held_by")
    """So that a retry can differ. Format 1's `grip` could only tell of grasps from above."""
    action: str = ""
    step: int = 0
    end: Vec3 | None = None
    """Where the object was sent."""
    voided: bool = False
    """Ended by a jump of the client's frame, which is no fault of the move."""
    top: Vec3 | None = None
    """See `Move.top`."""
    part: tuple[str, Vec3] | None = None
    """See `Move.part`."""


class Patch(NamedTuple):
    """A rectangle in the map, seen from the side on which `across` runs to the right and `up` upwards."""

    center: Floats
    across: Floats
    up: Floats

    def at(self, shares: Floats) -> Points:
        """N×2 shares of its sides, from its middle."""
        return np.asarray(self.center + shares @ np.array([self.across, self.up]))


class Views(Protocol):
    """The session's pictures, through an image-text model. Its methods may block."""

    def phrase(self, text: str) -> Embedding: ...

    def of(self, thing: Object, patches: Sequence[Patch], since_t: float) -> Sequence[Embedding | None]:
        """None for a patch that no picture of the thing since then shows well."""


@dataclass(frozen=True)
class Situation:
    past: Past
    wording: str
    """The goal's current step, in words."""
    conditions: tuple[Condition, ...] | None
    """What that step comes to. None: it could not be compiled, so only the planner can judge it."""
    hand: Hand
    began_t: float
    """When the task began, which is what "back" refers to."""
    picture: RgbImage | None = None
    """A goal image that could not be compiled."""
    attempts: tuple[Attempt, ...] = ()
    """This task's, oldest first."""
    refusals: tuple[Refusal, ...] = ()
    """Of this planner's earlier proposals for this same move, oldest first."""
    later: tuple[Condition, ...] = ()
    """Of the steps to come, so that nothing is parked in their way."""
    unreachable: tuple[tuple[str, Grip | None], ...] = ()
    """Each object and grip that the client's arm could not reach, since its last action."""
    views: Views | None = None


class Planner(Protocol):
    @property
    def name(self) -> Literal["search", "model"]: ...

    def propose(self, situation: Situation) -> Directive | Verdict:
        """The next move. It may block: the service calls it in a worker thread."""
