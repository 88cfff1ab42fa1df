"""One turn of the closed loop: look at what the last action did, then say what comes next."""

import dataclasses
import math
from collections.abc import Callable
from dataclasses import dataclass, field

from msgspec.structs import replace

from chronostream_memory.graph.history import Past
from chronostream_memory.graph.inputs import ActionOutcome, SubtaskDone
from chronostream_memory.graph.snapshot import Snapshot
from chronostream_memory.language.setting import Embed
from chronostream_memory.language.wording import listed
from chronostream_memory.planning.anchors import anchored
from chronostream_memory.planning.arrangements import with_hindsight, with_postures
from chronostream_memory.planning.as_left import workcell_of
from chronostream_memory.planning.binding import bind, with_latecomers
from chronostream_memory.planning.conditions import (
    condition_for,
    current_id,
    describe,
    directive_for,
    holds,
    instruction_for,
    under_current_ids,
    viewer_heading_rad,
)
from chronostream_memory.planning.evidence import doubt, left_open, timed_out, unproven, wanted_frame
from chronostream_memory.planning.goals import GoalError
from chronostream_memory.planning.planner import (
    Attempt,
    Condition,
    Directive,
    Planner,
    Refusal,
    Situation,
    Verdict,
    Views,
)
from chronostream_memory.planning.search import SearchPlanner
from chronostream_memory.planning.task import MAX_ACTIONS, MAX_UNREACHABLE, Action, Task, Watch, staleness
from chronostream_memory.planning.verifier import Move, Verifier

MAX_PROPOSALS = 12
"""For one move. A planner that is wrong half the time runs out once in 4,096 moves."""
MAX_REPEATS = 6
"""Of one move that succeeds and is then undone, within one step."""
PARKED_WITHIN_M = 0.04
_UNCHECKED = "Nothing has been moved for this goal, and there is no way to check that it holds already."


@dataclass
class Turn:
    """The task after the turn. Its reply is `task.verdict`, or else `task.open`."""

    task: Task
    inputs: dict[str, ActionOutcome | SubtaskDone] = field(default_factory=dict)
    """For the session's memory, each under a key that is the same if the turn is taken again."""


def take_turn(
    task: Task,
    past: Past,
    wall_s: Callable[[], float],
    model: Planner | None = None,
    *,
    patient: bool = True,
    embed: Embed | None = None,
    views: Views | None = None,
) -> Turn:
    """Without `patient`, it plans on the memory as it stands and never waits for it to settle."""
    turn, now = Turn(task.anchored(past.now)), past.now
    _drop_if_stale(turn, past, wall_s())
    if action := turn.task.open:
        verdict = None if action.started_t is None else left_open(turn.task, action, past)
        turn.task = replace(turn.task, verdict=verdict)
        return turn
    decided = (
        wanted_frame(turn.task, now)
        or (_watch(turn, now) if patient else None)
        or _decide(turn, past, model, embed, views)
    )
    if isinstance(decided, Verdict):
        turn.task = replace(turn.task, verdict=decided)
    else:
        turn.task = _issue(turn.task, past, *decided, wall_s())
    return turn


def _drop_if_stale(turn: Turn, past: Past, wall_s: float) -> None:
    task, action, now = turn.task, turn.task.open, past.now
    if action and action.started_t is None and staleness(task, action, past, now, wall_s):
        turn.task = replace(task, open=None)
    elif action and action.started_t is not None and now.corrections != action.corrections:
        t, reason = max(action.started_t, now.as_of or action.as_of), "the client's frame jumped"
        turn.task = task.finished(t, "aborted", reason, voided=True)
        turn.inputs[f"{action.id}:outcome"] = ActionOutcome(t, action.id, "aborted", reason)


def _watch(turn: Turn, now: Snapshot) -> Verdict | None:
    """Asks for more frames while they might settle a doubt, but not for ever."""
    task, question = turn.task, doubt(turn.task, now)
    assert now.as_of is not None
    if question is None:
        turn.task = replace(task, watch=None)
        return None
    watch = task.watch or Watch(now.as_of, now.as_of)
    if timed_out(watch):
        return None
    if now.as_of > watch.latest_t:
        watch = Watch(watch.since_t, now.as_of, watch.frames + 1)
    turn.task = replace(task, watch=watch)
    return None if timed_out(watch) else question


def _decide(
    turn: Turn, past: Past, model: Planner | None, embed: Embed | None, views: Views | None
) -> Verdict | tuple[Move, Planner]:
    try:
        turn.task = bind(turn.task, past, model_at_hand=model is not None, embed=embed)
        return _pursue(turn, past, model, embed, views)
    except GoalError as error:
        return Verdict("blocked", str(error))


def _pursue(
    turn: Turn, past: Past, model: Planner | None, embed: Embed | None, views: Views | None
) -> Verdict | tuple[Move, Planner]:
    placed = _judge_last_attempt(turn, past, views)
    while True:
        task, situation = turn.task, _situation(turn.task, past, views)
        verifier = Verifier(situation)
        cell = verifier.cell
        if situation.conditions is None:
            met = task.steps_done == len(task.steps)
        else:
            met = all(holds(cell, each) for each in situation.conditions)
        decided = Verdict("done", "") if met else _plan(task, verifier, model)
        if not (isinstance(decided, Verdict) and decided.status == "done"):
            if placed:
                text = instruction_for(past.now, placed.directive, situation.conditions or ())
                _announce(turn, past.now, placed.action, text[:1].upper() + text[1:], placed)
            return decided
        if verdict := unproven(task, cell):
            return verdict
        if widened := with_latecomers(task, past, embed):
            turn.task = widened
            continue
        if task.steps_done < len(task.steps):
            turn.task = replace(task, steps_done=task.steps_done + 1)
            text = f"Step {task.steps_done + 1} of {len(task.steps)}: {situation.wording}"
            _announce(turn, past.now, f"{task.id}:step {task.steps_done}", text, placed)
            placed = None
        if turn.task.steps_done == len(task.steps):
            return Verdict("done", decided.reason or "The goal was seen to hold.")


def _situation(task: Task, past: Past, views: Views | None) -> Situation:
    step, now = task.steps[task.step_index], past.now
    later = [each for coming in task.steps[task.step_index + 1 :] for each in coming.conditions or ()]
    conditions = step.conditions and with_hindsight(now, under_current_ids(now, step.conditions))
    assert task.began_t is not None
    situation = Situation(
        past,
        step.wording,
        conditions,
        task.hand,
        task.began_t,
        step.picture,
        task.attempts,
        (),
        with_hindsight(now, under_current_ids(now, later)),
        tuple((each.object, each.grip) for each in task.unreachable_in(now)),
        views,
    )
    if not conditions:
        return situation
    conditions = tuple(_lifted_to(now, task, each) for each in conditions)
    if any(each.anchor or each.stood for each in conditions):
        cell = workcell_of(situation)
        conditions = with_postures(cell, anchored(cell, conditions))
    return dataclasses.replace(situation, conditions=conditions)


def _lifted_to(now: Snapshot, task: Task, condition: Condition) -> Condition:
    """What is to be held nowhere in particular is held once it has come to where the planner sent it."""
    last, thing = task.attempts[-1] if task.attempts else None, now.get(condition.subject)
    if (
        condition.relation != "held"
        or condition.position
        or condition.anchor
        or not (last and last.end and thing)
    ):
        return condition
    was_sent = _move_key(now, last.directive) == (thing.id, "held")
    arrived = was_sent and math.dist(thing.box.center, last.end) <= PARKED_WITHIN_M
    arrived &= thing.box.center[2] >= last.end[2] - PARKED_WITHIN_M / 2
    return replace(condition, position=last.end, tolerance_m=PARKED_WITHIN_M) if arrived else condition


def _judge_last_attempt(turn: Turn, past: Past, views: Views | None) -> Attempt | None:
    """By what is seen, whatever the outcome said. Returns it if it has just been seen to serve the goal."""
    task, now = turn.task, past.now
    if not task.attempts or (attempt := task.attempts[-1]).achieved:
        return None
    thing = now.get(attempt.directive.object)
    is_lift = attempt.directive.relation == "held"
    if thing is None or attempt.end is None or (thing.last_seen <= attempt.t and not is_lift):
        return None
    situation = _situation(task, past, views)
    condition = condition_for(
        _renamed(now, attempt.directive), situation.conditions or (), viewer_heading_rad(now)
    )
    if condition.relation in ("aside", "held"):
        achieved = math.dist(thing.box.center, attempt.end) <= PARKED_WITHIN_M
    else:
        achieved = holds(workcell_of(situation), condition)
    turn.task = replace(task, attempts=(*task.attempts[:-1], replace(attempt, achieved=achieved)))
    return attempt if achieved and condition in (situation.conditions or ()) else None


def _announce(turn: Turn, now: Snapshot, key: str, text: str, attempt: Attempt | None) -> None:
    assert now.as_of is not None
    moved, action = (attempt.directive.object, attempt.action) if attempt else (None, None)
    turn.inputs[f"{key}:done"] = SubtaskDone(now.as_of, text, moved, action)


def _plan(task: Task, verifier: Verifier, model: Planner | None) -> Verdict | tuple[Move, Planner]:
    situation, cell = verifier.situation, verifier.cell
    planner = model if task.planner == "model" or situation.conditions is None else SearchPlanner(verifier)
    if planner is None:
        return Verdict(
            "blocked", "This task needs the model, and this gateway has none. Set CHRONOSTREAM_MODEL_URL."
        )
    refusals: list[Refusal] = []
    for _ in range(MAX_PROPOSALS):
        proposal = planner.propose(dataclasses.replace(situation, refusals=tuple(refusals)))
        if isinstance(proposal, Directive):
            result = verifier.verify(proposal)
        elif proposal.status == "done" and situation.conditions is not None:
            unmet = [describe(cell.now, directive_for(w)) for w in situation.conditions if not holds(cell, w)]
            result = Refusal(proposal, "goal_unmet", f"The goal still wants {listed(unmet)}.")
        elif proposal.status == "done" and not (cell.held or _has_moved_anything(task)):
            return Verdict("blocked", f"{_UNCHECKED} The model says: {proposal.reason}")
        else:
            return proposal
        if isinstance(result, Move):
            reason = _given_up(task, cell.now, result.directive)
            return Verdict("blocked", reason) if reason else (result, planner)
        refusals.append(result)
    return Verdict(
        "blocked",
        f"The planner's last {MAX_PROPOSALS} proposals were refused. The last: {refusals[-1].reason}",
    )


def _has_moved_anything(task: Task) -> bool:
    """In this step. A move whose result has yet to be seen counts: `unproven` waits for that."""
    return any(each.achieved is not False for each in task.attempts if each.step == task.step_index)


def _given_up(task: Task, now: Snapshot, directive: Directive) -> str | None:
    if len(task.attempts) >= MAX_ACTIONS:
        return f"The task has taken {MAX_ACTIONS} actions, which is the most that one may. Start another."
    if len(task.unreachable) >= MAX_UNREACHABLE:
        return f"The arm could reach none of the last {MAX_UNREACHABLE} actions. Start another task."
    attempts = [
        attempt for attempt in task.attempts if attempt.step == task.step_index and not attempt.voided
    ]
    same = [attempt for attempt in attempts if _move_key(now, attempt.directive) == _move_key(now, directive)]
    tries = same[-task.max_attempts :]
    putting = f"The move to {instruction_for(now, _as_told(directive))}"
    if len(tries) == task.max_attempts and not any(attempt.achieved for attempt in tries):
        last = tries[-1]
        said = (
            "it was not then seen there"
            if last.outcome == "succeeded"
            else last.reason or f"it {last.outcome}"
        )
        count = f"{len(tries)} attempts" if len(tries) > 1 else "1 attempt"
        return f"{putting} failed in {count} (the last: {said}). Make that move by hand, or start a new task."
    if sum(bool(attempt.achieved) for attempt in same) >= MAX_REPEATS:
        return f"{putting} has been done and undone {MAX_REPEATS} times. Check that the goal's parts agree."
    return None


def _as_told(directive: Directive) -> Directive:
    """What something set aside keeps clear of is the planner's business, not the robot's."""
    return replace(directive, targets=()) if directive.relation == "aside" else directive


def _renamed(now: Snapshot, directive: Directive) -> Directive:
    targets = tuple(current_id(now, name) for name in directive.targets)
    return replace(directive, object=current_id(now, directive.object), targets=targets)


def _move_key(now: Snapshot, directive: Directive) -> tuple[str, ...]:
    directive = _renamed(now, _as_told(directive))
    return directive.object, directive.relation, *sorted(directive.targets)


def _issue(task: Task, past: Past, move: Move, planner: Planner, wall_s: float) -> Task:
    now, goal = past.now, under_current_ids(past.now, task.steps[task.step_index].conditions or ())
    assert now.as_of is not None
    directive, number = _as_told(move.directive), task.issued + 1
    action = Action(
        id=f"{task.id}-{number}",
        move=move,
        description=instruction_for(now, directive, goal),
        planner=planner.name,
        as_of=now.as_of,
        client_from_map=now.client_from_map,
        corrections=now.corrections,
        origin=now.origin,
        expires_at=wall_s + task.action_ttl_s,
        boxes=tuple((name, now.objects[name].box) for name in (directive.object, *directive.targets)),
    )
    return replace(task, issued=number, open=action, watch=None, verdict=None)
