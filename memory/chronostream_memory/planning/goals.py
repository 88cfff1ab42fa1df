"""Goals as a client gives them, in its own frame, and the steps of conditions that they come to."""

from typing import TypeAlias

import numpy as np

from chronostream_memory.geometry.arrays import QuaternionXYZW, Vec3
from chronostream_memory.geometry.camera import Intrinsics
from chronostream_memory.geometry.poses import Transform
from chronostream_memory.graph.snapshot import Snapshot
from chronostream_memory.planning.planner import RESTORE_TOLERANCE_M, Condition, Placing, Stored

MAX_STEPS = 100
MAX_CONDITIONS = 200


class GoalError(Exception):
    """A goal that cannot be understood. The message names the cause and the fix."""


class DeclinedError(GoalError):
    """A goal that is understood, and that no planner could meet by picking and placing."""


class UnboundError(GoalError):
    """A goal that is understood, but speaks of things that the memory does not hold, or not yet."""


class UnseenError(UnboundError):
    """Nothing fits some of its words at all."""


class Instruction(Stored, frozen=True, tag="instruction"):
    text: str


class Wanted(Stored, frozen=True):
    """A relation between things that go by id or by name."""

    relation: Placing
    subject: str
    object: str | None = None
    position: Vec3 | None = None
    part: str | None = None
    direction: Vec3 | None = None
    quaternion_xyzw: QuaternionXYZW | None = None
    tolerance_m: float | None = None


class Relations(Stored, frozen=True, tag="relations"):
    wanted: tuple[Wanted, ...]


class Restore(Stored, frozen=True, tag="restore"):
    t: float
    objects: tuple[str, ...] | None = None
    tolerance_m: float = RESTORE_TOLERANCE_M


class Picture(Stored, frozen=True, tag="picture"):
    rgb: np.ndarray
    lifted: Snapshot | None = None
    """What a fresh memory made of it, where it came with depth or 3D boxes."""
    world_from_camera: Transform | None = None
    """None: the session's first camera took it."""
    intrinsics: Intrinsics | None = None


Goal: TypeAlias = Instruction | Relations | Restore | Picture


class Step(Stored, frozen=True):
    wording: str
    conditions: tuple[Condition, ...] | None
    """None: left for the model to plan and to judge."""
    picture: np.ndarray | None = None
    open_ended: Instruction | None = None
    """What it is a step of, where that speaks of all things of some kind: more of them may come into view."""
    nth: int = 0
    """Among the steps of that."""
