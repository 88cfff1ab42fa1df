"""Ties a task's goals to objects. "The bottom block" stays the same block, while "the blocks" may grow."""

import math
from collections.abc import Sequence

from msgspec.structs import replace

from chronostream_memory.geometry.arrays import vec3
from chronostream_memory.geometry.poses import invert, quaternion_xyzw, rotation_matrix, transform
from chronostream_memory.graph.history import Past
from chronostream_memory.graph.model import NAMELESS
from chronostream_memory.graph.snapshot import Snapshot
from chronostream_memory.language import names
from chronostream_memory.language.grammar.session_names import Names
from chronostream_memory.language.nouns import TABLES
from chronostream_memory.language.references import ME
from chronostream_memory.language.resolution.moments import Until
from chronostream_memory.language.setting import Embed
from chronostream_memory.language.wording import listed, sentence, the
from chronostream_memory.planning import layouts
from chronostream_memory.planning.arrangements import as_it_was, restoring
from chronostream_memory.planning.bodies import is_moving
from chronostream_memory.planning.conditions import (
    SIDES,
    current_id,
    describe,
    directive_for,
    viewer_heading_rad,
)
from chronostream_memory.planning.evidence import is_settled
from chronostream_memory.planning.goals import (
    MAX_CONDITIONS,
    MAX_STEPS,
    DeclinedError,
    Goal,
    GoalError,
    Instruction,
    Picture,
    Relations,
    Restore,
    Step,
    UnboundError,
    Wanted,
)
from chronostream_memory.planning.instructions import compile_instruction, parse
from chronostream_memory.planning.instructions.reference import Binder
from chronostream_memory.planning.pictures import conditions_shown
from chronostream_memory.planning.placement import longest_span_m
from chronostream_memory.planning.planner import ATTITUDES, RESTORE_TOLERANCE_M, Condition
from chronostream_memory.planning.task import Task
from chronostream_memory.planning.workcell import Workcell

SPAN_TOLERANCE_M = 0.015
WANDER_MPS = 0.05
"""The box of a thing at rest may move this fast, as its first views come in."""


def admit(task: Task, past: Past, *, model_at_hand: bool, embed: Embed | None = None) -> Task:
    """A new task, bound if the memory is ready. Raises `GoalError` for a goal that no frame could fix."""
    now = past.now
    task = task.anchored(now)
    for goal in task.goals:
        try:
            if isinstance(goal, Instruction):
                parse(goal.text, Names.of(now))
        except GoalError as error:
            if not _is_for_the_model(task, goal, error, model_at_hand):
                raise
    speeds_mps = (math.hypot(*thing.velocity_mps or ()) for thing in now.objects.values() if is_moving(thing))
    if now.keyframe_t is not None and max(speeds_mps, default=0.0) < WANDER_MPS:
        task = replace(task, asked_t=now.as_of)
    if now.keyframe_t is None or not is_settled(now):
        return task
    try:
        return bind(task, past, model_at_hand=model_at_hand, embed=embed)
    except UnboundError:
        return task


def bind(task: Task, past: Past, *, model_at_hand: bool, embed: Embed | None = None) -> Task:
    if task.steps:
        return task
    cell = Workcell.of(past, task.hand)
    steps: list[Step] = []
    for goal in task.goals:
        try:
            steps += [_checked(cell, step) for step in _steps(goal, past, cell, steps, task.asked_t, embed)]
        except GoalError as error:
            if not _is_for_the_model(task, goal, error, model_at_hand):
                raise
            assert isinstance(goal, Instruction | Picture)
            steps.append(
                Step(goal.text, None) if isinstance(goal, Instruction) else Step(_AS_PICTURED, None, goal.rgb)
            )
    if len(steps) > MAX_STEPS:
        raise GoalError(f"The goal has {len(steps)} steps, and a task may have {MAX_STEPS}. Split it up.")
    return replace(task, goals=(), steps=tuple(steps), began_t=past.now.as_of)


def with_latecomers(task: Task, past: Past, embed: Embed | None) -> Task | None:
    """With what has come into view since it was bound, if its step speaks of that too.

    The instruction is read again on the scene as the task found it, with those things put in.
    """
    step, first = task.steps[task.step_index], task.step_index - task.steps[task.step_index].nth
    if step.open_ended is None or task.began_t is None:
        return None
    now, first_seen = past.now, past.snapshot(task.began_t)
    scene = as_it_was(past, task.began_t, latecomers=True)
    things = {
        name: thing if thing.label != NAMELESS else replace(thing, label=known.label, name=known.name)
        for name, thing in scene.objects.items()
        if (known := now.get(name)) and (name in first_seen.objects or known.state != "missing")
    }
    late = [
        now.objects[current_id(now, name)]
        for name, thing in things.items()
        if name not in first_seen.objects or thing.label != first_seen.objects[name].label
    ]
    if not late:
        return None
    then = Until(past, task.began_t, replace(scene, objects=things))
    cell = Workcell.of(then, task.hand)
    try:
        read = compile_instruction(
            step.open_ended.text, then, cell, task.steps[:first], task.asked_t, embed, first_seen
        )
        steps = [_checked(cell, each) for each in read]
        end = next((n for n in range(first + 1, len(task.steps)) if not task.steps[n].nth), len(task.steps))
        if len(steps) != end - first:
            raise GoalError("The instruction now comes to other steps. Start another task.")
    except GoalError as error:
        raise UnboundError(
            f"Since the task began, {listed(map(the, late))} came into view. {error}"
        ) from None
    if _moved_by(now, steps[step.nth]) <= _moved_by(now, step):
        return None
    return replace(task, steps=(*task.steps[: task.step_index], *steps[step.nth :], *task.steps[end:]))


def _moved_by(now: Snapshot, step: Step) -> set[str]:
    """What the task has not moved need not be put back."""
    return {current_id(now, each.subject) for each in step.conditions or () if not each.stood}


_AS_PICTURED = "arrange things as in the goal image"


def _is_for_the_model(task: Task, goal: Goal, error: GoalError, model_at_hand: bool) -> bool:
    is_free_form = isinstance(goal, Instruction | Picture) and not isinstance(error, DeclinedError)
    return model_at_hand and task.planner != "search" and is_free_form


def _steps(
    goal: Goal,
    past: Past,
    cell: Workcell,
    earlier: Sequence[Step],
    asked_t: float | None,
    embed: Embed | None,
) -> list[Step]:
    match goal:
        case Instruction():
            return compile_instruction(goal.text, past, cell, earlier, asked_t, embed)
        case Relations():
            wanted = _bridged([_condition(Binder(past, cell, embed=embed), wanted) for wanted in goal.wanted])
            return [Step(f"put {listed(describe(past.now, directive_for(each)) for each in wanted)}", wanted)]
        case Restore():
            only = (
                None
                if goal.objects is None
                else [Binder(past, cell, embed=embed).id_of(name) for name in goal.objects]
            )
            what = "everything" if only is None else listed(past.now.objects[name].name for name in only)
            return [
                Step(
                    f"put {what} back as at t={goal.t}",
                    tuple(restoring(past, goal.t, only, goal.tolerance_m)),
                )
            ]
        case Picture():
            return [Step(_AS_PICTURED, tuple(conditions_shown(goal, cell)))]


def _condition(binder: Binder, wanted: Wanted) -> Condition:
    cell, subject, relation = binder.cell, binder.id_of(wanted.subject), wanted.relation
    map_from_client = invert(cell.client_from_map)
    position = wanted.position and vec3(transform(map_from_client, wanted.position))
    if relation == "facing":
        if wanted.direction:
            x, y, _ = map_from_client[:3, :3] @ wanted.direction
            if math.hypot(x, y) < math.hypot(*wanted.direction) / 2:
                raise GoalError(
                    "A thing is turned to face a level direction, and this one points up or down."
                )
            return Condition(subject, relation, heading_rad=math.atan2(y, x), part=wanted.part)
        assert wanted.object is not None
        target = None if names.bare(wanted.object) == ME else binder.id_of(wanted.object)
        return layouts.facing(cell, subject, wanted.part, target)
    if wanted.object is None:
        turn = wanted.quaternion_xyzw
        turn = turn and quaternion_xyzw(map_from_client[:3, :3] @ rotation_matrix(turn))
        tolerance_m = wanted.tolerance_m or RESTORE_TOLERANCE_M
        return Condition(subject, relation, position=position, tolerance_m=tolerance_m, quaternion_xyzw=turn)
    noun = names.bare(wanted.object)
    if relation == "on" and noun in TABLES and subject in cell.bodies:
        return layouts.on_the_table(cell, cell.bodies[subject], noun)
    facing = viewer_heading_rad(cell.now) if relation in SIDES else 0.0
    return Condition(subject, relation, (binder.id_of(wanted.object),), heading_rad=facing)


def _bridged(conditions: Sequence[Condition]) -> tuple[Condition, ...]:
    """Two `on` of one subject become one condition with two targets."""
    merged: dict[object, Condition] = {}
    for condition in conditions:
        key = condition.subject if condition.relation == "on" else condition
        if first := merged.get(key):
            condition = replace(first, targets=tuple(dict.fromkeys(first.targets + condition.targets)))
        merged[key] = condition
    return tuple(merged.values())


def _checked(cell: Workcell, step: Step) -> Step:
    conditions = _bridged(step.conditions or ())
    if len(conditions) > MAX_CONDITIONS:
        raise GoalError(
            f"A step may place {MAX_CONDITIONS} objects, and one places {len(conditions)}. Name fewer."
        )
    _check_consistent(cell, conditions)
    _check_compatible(cell, conditions)
    return replace(step, conditions=(*conditions, *_pier_spacing(cell, conditions)))


def _check_consistent(cell: Workcell, conditions: Sequence[Condition]) -> None:
    beneath: dict[str, set[str]] = {}
    for condition in conditions:
        name = the(cell.now.objects[condition.subject])
        if condition.subject in condition.references:
            raise GoalError(f"The goal relates {name} to itself. Name another object.")
        if len(condition.targets) > 2:
            raise GoalError(
                f"The goal puts {name} on {len(condition.targets)} objects. It can be on one, or bridge two."
            )
        if condition.relation in ("on", "inside", "covers"):
            beneath.setdefault(condition.subject, set()).update(condition.targets)
    for subject, below in beneath.items():
        reached = list(below)
        for other in reached:
            reached += beneath.get(other, set()) - set(reached)
        if subject in reached:
            name = the(cell.now.objects[subject])
            raise GoalError(f"The goal contradicts itself: a cycle of relations puts {name} above itself.")


def _check_compatible(cell: Workcell, conditions: Sequence[Condition]) -> None:
    held = dict.fromkeys(each.subject for each in conditions if each.relation == "held")
    if len(held) > 1:
        things = listed(the(cell.now.objects[name]) for name in held)
        raise DeclinedError(f"The gripper holds one thing at a time, and the goal has it hold {things}.")
    postures: dict[str, str] = {}
    for each in conditions:
        is_posture = each.relation in ATTITUDES and each.relation != "facing"
        two_ways_up = is_posture and postures.setdefault(each.subject, each.relation) != each.relation
        if two_ways_up or (each.subject in held and each.relation not in ("held", *ATTITUDES)):
            name = the(cell.now.objects[each.subject])
            raise GoalError(sentence(f"the goal contradicts itself: {name} cannot be both as it asks"))


def _pier_spacing(cell: Workcell, conditions: Sequence[Condition]) -> list[Condition]:
    """Where a bridge's piers stand too far apart, one that the goal leaves free must come closer."""
    by_subject = {each.subject: each for each in conditions}

    def base(name: str) -> str:
        condition = by_subject.get(name)
        return (
            base(condition.targets[0])
            if condition and condition.relation == "on" and len(condition.targets) == 1
            else name
        )

    spacing = []
    for condition in conditions:
        if condition.relation != "on" or len(condition.targets) != 2:
            continue
        names = (condition.subject, *map(base, condition.targets))
        if len(set(names)) < 3 or not set(names) <= cell.bodies.keys():
            continue
        beam, *piers = (cell.bodies[name] for name in names)
        free = [pier for pier in piers if pier.id not in by_subject and cell.liftable(pier)]
        a, b = (pier.box for pier in piers)
        if free and math.dist(a.xy, b.xy) > longest_span_m(beam.box, a, b):
            fixed = piers[0] if free[-1] is piers[1] else piers[1]
            span_m = beam.box.length_m - (a.width_m + b.width_m) / 2
            spacing.append(
                Condition(free[-1].id, "beside", (fixed.id,), tolerance_m=SPAN_TOLERANCE_M, span_m=span_m)
            )
    return spacing
