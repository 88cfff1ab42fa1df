"""A task between two calls: its goal, how far it has come, and its one open action."""

import math
from typing import Literal

from msgspec import field
from msgspec.structs import replace

from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.cuboids import Cuboids
from chronostream_memory.geometry.footprints import levelled
from chronostream_memory.geometry.poses import Transform
from chronostream_memory.graph.history import Past
from chronostream_memory.graph.model import Object
from chronostream_memory.graph.snapshot import Snapshot
from chronostream_memory.language.wording import the
from chronostream_memory.planning.bodies import is_moving
from chronostream_memory.planning.goals import Goal, Step
from chronostream_memory.planning.intrusions import box_intrudes, surface_intrudes, swept
from chronostream_memory.planning.planner import Attempt, Grip, Hand, Outcome, Stored, Verdict
from chronostream_memory.planning.verifier import Move
from chronostream_memory.planning.workcell import Workcell

MOVED_M = 0.01
MAX_ACTIONS = 1000
MAX_UNREACHABLE = 100


class Action(Stored, frozen=True):
    id: str
    move: Move
    description: str
    planner: Literal["search", "model"]
    as_of: float
    client_from_map: Transform
    corrections: int
    """Of the client's frame, when it was issued."""
    expires_at: float
    """On the wall clock."""
    boxes: tuple[tuple[str, Box], ...]
    """Its object and its targets, as they stood."""
    started_t: float | None = None
    origin: str | None = None


class Watch(Stored, frozen=True):
    """A run of `observe` replies that have not settled a doubt."""

    since_t: float
    latest_t: float
    frames: int = field(default=1, name="looks")
    """Stored under the name that format 1 gave it."""


class Unreachable(Stored, frozen=True):
    """An action that the client's arm could not reach, and did not start."""

    action: str
    object: str
    box: Box
    grip: Grip | None


class Task(Stored, frozen=True):
    id: str
    goals: tuple[Goal, ...]
    """Empty once they are bound to objects, as `steps`."""
    hand: Hand
    planner: Literal["auto", "search", "model"]
    max_attempts: int
    action_ttl_s: float
    asked_t: float | None = None
    """When it was created, if the scene was in sight and at rest then. Binding may have to wait."""
    began_t: float | None = None
    steps: tuple[Step, ...] = ()
    steps_done: int = 0
    issued: int = 0
    open: Action | None = None
    attempts: tuple[Attempt, ...] = ()
    watch: Watch | None = None
    verdict: Verdict | None = None
    """The latest reply, unless that was an action."""
    origin: str | None = None
    """Whose frame its positions are in; by default the robot's, or else the first camera's."""
    map: int | None = None
    """That origin's, when the task was created."""
    created_at: float = 0.0
    """On the wall clock."""
    unreachable: tuple[Unreachable, ...] = ()
    """Since the last outcome."""

    @property
    def step_index(self) -> int:
        """The last step stays current when it is done, so that it is taken up again if it comes undone."""
        return min(self.steps_done, len(self.steps) - 1)

    def anchored(self, now: Snapshot) -> "Task":
        """Knowing the client's frame, which a session tells only from its first input on."""
        if self.hand.client_from_map or now.as_of is None:
            return self
        return replace(self, hand=replace(self.hand, client_from_map=now.client_from_map))

    def finished(self, t: float, outcome: Outcome, reason: str | None, *, voided: bool = False) -> "Task":
        """With the open action moved into the record."""
        assert self.open is not None
        move, action = self.open.move, self.open.id
        attempt = Attempt(
            move.directive,
            t,
            outcome,
            reason,
            None,
            move.grip,
            action,
            self.step_index,
            move.end.center,
            voided,
            move.top,
            move.part,
        )
        attempts = (*self.attempts, attempt)
        return replace(self, open=None, attempts=attempts, watch=None, verdict=None, unreachable=())

    def beyond_reach(self) -> "Task":
        """With the open action withdrawn, and not to be offered again."""
        assert self.open is not None
        report = Unreachable(self.open.id, *self.open.boxes[0], self.open.move.grip)
        return replace(self, open=None, verdict=None, unreachable=(*self.unreachable, report))

    def unreachable_in(self, now: Snapshot) -> list[Unreachable]:
        """What has moved since may well be in reach."""
        return [
            replace(each, object=thing.id)
            for each in self.unreachable
            if (thing := now.get(each.object)) and not _moved(each.box, thing.box)
        ]


def staleness(task: Task, action: Action, past: Past, now: Snapshot, wall_s: float) -> str | None:
    """Why an action that has not started should no longer be carried out. `now` is a moment of `past`."""
    if now.corrections != action.corrections:
        return "the client's frame has jumped since it was issued"
    if wall_s >= action.expires_at:
        return f"it expired {task.action_ttl_s:g} s after it was issued"
    return upset(task, action, past, now)


def upset(task: Task, action: Action, past: Past, now: Snapshot) -> str | None:
    """What has changed under an action's waypoints. Once it has started, its load may be in the gripper."""
    (load, _), in_hand = action.boxes[0], action.move.waypoints[0].closed
    for name, box in action.boxes:
        thing = now.get(name)
        if thing and thing.state == "held" and name == load and action.started_t is not None:
            continue
        if thing is None or not _is_as_planned(thing, box, held=in_hand and name == load):
            return f"{the(thing) if thing else 'its object'} has moved since it was issued"
    own = {thing.id for name, _ in action.boxes if (thing := now.get(name))}
    for thing in now.objects.values():
        changed = (
            thing.velocity_mps or (thing.rests[-1].since if thing.rests else thing.first_seen) > action.as_of
        )
        if (
            changed
            and thing.id not in own
            and thing.state != "missing"
            and box_intrudes(thing.box, _sweep(task, action), task.hand.clearance_m)
        ):
            return f"{the(thing)} has come into its way"
    before, after = (Workcell.of(past, task.hand, moment=each) for each in (past.snapshot(action.as_of), now))
    return (
        "something has come into its way" if surface_intrudes(before, after, _sweep(task, action)) else None
    )


def _is_as_planned(thing: Object, box: Box, *, held: bool) -> bool:
    at_rest = thing.state not in ("missing", "held") and not is_moving(thing)
    return (thing.state == "held" if held else at_rest) and not _moved(box, thing.box)


def _sweep(task: Task, action: Action) -> Cuboids:
    return swept(action.move.waypoints, action.boxes[0][1], task.hand, action.move.opening_m)


def _moved(before: Box, after: Box) -> bool:
    a, b = levelled(before), levelled(after)
    turn_rad = abs(math.remainder(a.long_yaw_rad - b.long_yaw_rad, math.pi)) if a.elongated else 0.0
    return math.dist(a.center, b.center) > MOVED_M or turn_rad * a.length_m / 2 > 2 * MOVED_M
