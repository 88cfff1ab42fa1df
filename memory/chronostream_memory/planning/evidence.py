"""When the memory has not seen enough to act on, or to call a goal met, and what would settle it."""

from chronostream_memory.graph.model import Object
from chronostream_memory.graph.snapshot import Snapshot
from chronostream_memory.planning.planner import Attempt, Verdict
from chronostream_memory.planning.scene import called, is_moving, measured
from chronostream_memory.planning.task import Task, Watch

PATIENCE_S = 1.5
LEAST_LOOKS = 4
MOST_LOOKS = 12

_HOW = "with its `detections` if the client supplies them, or else with `keyframe` set"


def is_settled(now: Snapshot) -> bool:
    """Boxes that a client vouches for need no second frame to confirm them."""
    return now.settled or (bool(now.objects) and not any(map(measured, now.objects.values())))


def wanted_frame(task: Task, now: Snapshot) -> Verdict | None:
    """Nothing is decided without a keyframe captured after the last outcome."""
    if now.keyframe_t is None:
        return Verdict("observe", f"The session has seen nothing yet. Send a frame, {_HOW}.")
    if task.attempts and now.keyframe_t <= (last := task.attempts[-1]).t:
        reason = f"Nothing is seen since the last action. Send a frame captured after t={last.t}, {_HOW}."
        return Verdict("observe", reason, last.end)
    return None


def doubt(task: Task, now: Snapshot) -> Verdict | None:
    """What a few more frames may well settle."""
    last = task.attempts[-1] if task.attempts else None
    thing = now.get(last.directive.object) if last else None
    if last and thing and not _seen_after(thing, last):
        return _look_for(thing, last)
    if not is_settled(now):
        reason = "Something in view is moving, or a change is not yet confirmed. Send another frame."
        return Verdict("observe", reason, last.end if last else None)
    return None


def unseen_since_moved(task: Task, now: Snapshot) -> Verdict | None:
    """A goal is met only if all that was moved for it has been seen since, and none of it is moving."""
    step = task.steps[task.step_index]
    subjects = [thing for wish in step.conditions or () if (thing := now.get(wish.subject))]
    latest = {thing.id: attempt for attempt in task.attempts if (thing := now.get(attempt.directive.object))}
    for name, attempt in latest.items():
        thing = now.objects[name]
        if (step.conditions is None or thing in subjects) and thing.last_seen <= attempt.t:
            return _look_for(thing, attempt)
    if moving := next((thing for thing in subjects if is_moving(thing)), None):
        return Verdict(
            "observe", f"{_sentence(moving)} is still moving. Send another frame.", moving.box.center
        )
    return None


def out_of_patience(watch: Watch) -> bool:
    waited = watch.looks > LEAST_LOOKS and watch.latest_t - watch.since_t >= PATIENCE_S
    return waited or watch.looks > MOST_LOOKS


def _seen_after(thing: Object, attempt: Attempt) -> bool:
    return thing.last_seen > attempt.t and thing.state not in ("held", "missing")


def _look_for(thing: Object, attempt: Attempt) -> Verdict:
    if thing.state == "held":
        reason = f"{_sentence(thing)} seems to be still in the gripper. Let go of it, then send a frame."
    else:
        reason = f"{_sentence(thing)} has not been seen since it was moved. Send a frame that shows it."
    return Verdict("observe", reason, attempt.end)


def _sentence(thing: Object) -> str:
    name = called(thing)
    return name[:1].upper() + name[1:]
