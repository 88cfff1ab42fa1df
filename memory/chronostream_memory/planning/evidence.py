"""When the memory has not seen enough to act on, or to call a goal met, and what would settle it."""

import math

from chronostream_memory.graph.history import Past
from chronostream_memory.graph.model import UNPERCEIVED, Object
from chronostream_memory.graph.snapshot import Snapshot
from chronostream_memory.language.wording import the
from chronostream_memory.planning.bodies import Body, is_moving, measured
from chronostream_memory.planning.conditions import current_id
from chronostream_memory.planning.planner import Attempt, Verdict
from chronostream_memory.planning.task import Action, Task, Watch, upset
from chronostream_memory.planning.workcell import Workcell

TIMEOUT_S = 1.5
LEAST_FRAMES, MOST_FRAMES = 4, 12
"""A doubt times out only after the first, and always after the second."""
ALOFT_M = 0.03
"""A load this far above where it was sent has not been let go."""
TWIN_WIDTH = 0.8
LAG_S = 0.2
"""By which one camera's frames may trail another's."""

_IN_THE_GRIPPER = "seems to be still in the gripper. Let go of it, then send a frame."
_HOW = "It needs its `detections` if the client supplies them, or else `keyframe` set."


def is_settled(now: Snapshot) -> bool:
    """Boxes that a client gave need no second frame to confirm them."""
    if _has_unperceived_views(now):
        return False
    return now.settled or (bool(now.objects) and not any(map(measured, now.objects.values())))


def wanted_frame(task: Task, now: Snapshot) -> Verdict | None:
    """Nothing is decided without a keyframe captured after the last outcome, or on part of what was seen."""
    if _has_unperceived_views(now):
        reason = "Some views have not been perceived yet, so things may be missing. Ask again in a moment."
        return Verdict("observe", reason)
    if now.keyframe_t is None:
        return Verdict("observe", f"The session has seen nothing yet. Send a frame. {_HOW}")
    if task.attempts and now.keyframe_t <= (last := task.attempts[-1]).t:
        reason = f"Nothing is seen since the last action. Send a frame captured after t={last.t}. {_HOW}"
        thing = now.get(last.directive.object) if last.outcome != "succeeded" else None
        return Verdict("observe", reason, thing.box.center if thing else last.end)
    return None


def doubt(task: Task, now: Snapshot) -> Verdict | None:
    """What a few more frames may well settle."""
    last = task.attempts[-1] if task.attempts else None
    thing = now.get(last.directive.object) if last else None
    if last and thing and thing.state == "held" and not _was_to_be_let_go(last):
        return None
    if last and thing and (thing.last_seen <= last.t or thing.state in ("held", "missing")):
        return _look_for(thing, last)
    if not is_settled(now):
        reason = "Something in view is moving, or a change is not yet confirmed. Send another frame."
        return Verdict("observe", reason, last.end if last else None)
    return None


def left_open(task: Task, action: Action, past: Past) -> Verdict | None:
    """Why a started action's waypoints must not be followed again, as a client that has crashed would."""
    now = past.now
    thing, why = now.get(action.move.directive.object), upset(task, action, past, now)
    if why is None and thing and _may_have_left(now, thing):
        why = f"{the(thing)} may have left its place"
    if why is None:
        return None
    return Verdict(
        "blocked",
        f"The action to {action.description} ({action.id}) has started and has no outcome, and {why}. "
        "Finish it or abort it first.",
    )


def unproven(task: Task, cell: Workcell) -> Verdict | None:
    """Why a step that is met in the memory cannot yet be called met in the world. This never times out."""
    now, wanted = cell.now, task.steps[task.step_index].conditions
    moves = {thing.id: attempt for attempt in task.attempts if (thing := now.get(attempt.directive.object))}
    if wanted is None:  # Only the model knows what matters, so all that was moved does.
        subjects, targets = list(moves), []
    else:
        subjects = [current_id(now, each.subject) for each in wanted]
        targets = [current_id(now, name) for each in wanted for name in each.references]
    for name in [current_id(now, each.subject) for each in wanted or () if each.relation == "held"]:
        if verdict := _not_lifted(now, now.objects[name], moves.get(name)):
            return verdict
        subjects = [other for other in subjects if other != name]
    for name in subjects:
        if (attempt := moves.get(name)) and (verdict := _not_put_down(cell, now.objects[name], attempt)):
            return verdict
    since_t = task.attempts[-1].t if task.attempts else task.began_t
    assert since_t is not None
    for name in dict.fromkeys(subjects + targets):
        if (body := cell.bodies.get(name)) and (why := _may_have_changed(cell, body, since_t)):
            return Verdict("observe", f"{_sentence(body.thing)} {why}", body.box.center)
    return None


def _has_unperceived_views(now: Snapshot) -> bool:
    return any(notice.code == UNPERCEIVED for notice in now.notices)


def _was_to_be_let_go(attempt: Attempt) -> bool:
    return attempt.outcome == "succeeded" and attempt.directive.relation != "held"


def _not_lifted(now: Snapshot, thing: Object, attempt: Attempt | None) -> Verdict | None:
    """The hand may hide its load, so the gripper's word is taken, unless the like is seen where it lay."""
    if attempt is None or thing.last_seen > attempt.t:
        return None
    lay = thing.rests[-1] if thing.rests else None
    left_behind = lay and any(
        other is not thing and other.first_seen > lay.since and other.box.distance_m(lay.box.center) == 0
        for other in now.objects.values()
        if other.state == "visible"
    )
    if thing.state == "held" and not left_behind:
        return None
    reason = f"{_sentence(thing)} has not been seen since it was picked up. Send a frame that shows it."
    return Verdict("observe", reason, thing.box.center)


def _not_put_down(cell: Workcell, thing: Object, attempt: Attempt) -> Verdict | None:
    if attempt.directive.relation == "held" and thing.state == "held":
        return _not_lifted(cell.now, thing, attempt)
    if thing.last_seen <= attempt.t or thing.state == "held":
        return _look_for(thing, attempt)
    body, ground = cell.bodies.get(thing.id), cell.now.ground
    if body is None or attempt.end is None or cell.supports(body):
        return None
    # With no `robot` messages nothing is ever `held`, and a load that hangs still is at rest.
    grounded = ground is not None and cell.foot_m(body) == ground.z_m
    if not grounded and body.box.center[2] > attempt.end[2] + ALOFT_M:
        return Verdict("observe", f"{_sentence(thing)} {_IN_THE_GRIPPER}", attempt.end)
    return None


def _may_have_changed(cell: Workcell, body: Body, since_t: float) -> str | None:
    """What is hidden is believed: the goal may itself hide it, and a fixed camera could never do better."""
    thing, now = body.thing, cell.now
    if is_moving(thing):
        return "is still moving. Send another frame."
    if body.flat and measured(thing) and any(_has_replaced(other, body) for other in cell.bodies.values()):
        return "has not been detected since another like it appeared. Send a frame that shows its place."
    if not measured(thing) or not cell.liftable(body) or cell.covers_of(body):
        return None
    if thing.state == "out_of_view" and thing.last_seen < since_t:
        return "is out of view, and its place is only remembered. Send a frame that shows it."
    return "may have left its place. Send another frame." if _may_have_left(now, thing) else None


def _may_have_left(now: Snapshot, thing: Object) -> bool:
    """It stays `visible` while the memory makes sure that its place is empty."""
    return thing.state == "visible" and not now.settled and thing.last_seen < (now.keyframe_t or 0.0) - LAG_S


def _has_replaced(twin: Body, body: Body) -> bool:
    """Depth cannot tell a pad from the table, so one that has slid away may stay `visible` where it was."""
    return (
        twin.thing.name == body.thing.name
        and twin.thing.first_seen > body.thing.tokens[-1].t
        and twin.box.width_m > TWIN_WIDTH * body.box.width_m
        and math.dist(twin.box.xy, body.box.xy) > body.box.width_m / 4
    )


def timed_out(watch: Watch) -> bool:
    waited = watch.frames > LEAST_FRAMES and watch.latest_t - watch.since_t >= TIMEOUT_S
    return waited or watch.frames > MOST_FRAMES


def _look_for(thing: Object, attempt: Attempt) -> Verdict:
    if thing.state == "held":
        reason = f"{_sentence(thing)} {_IN_THE_GRIPPER}"
    else:
        reason = f"{_sentence(thing)} has not been seen since it was moved. Send a frame that shows it."
    return Verdict("observe", reason, attempt.end if attempt.outcome == "succeeded" else thing.box.center)


def _sentence(thing: Object) -> str:
    name = the(thing)
    return name[:1].upper() + name[1:]
