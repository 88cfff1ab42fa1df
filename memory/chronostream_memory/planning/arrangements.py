"""An arrangement seen at an earlier moment, or in a goal image, as conditions on the objects of now."""

from collections.abc import Collection, Mapping, Sequence

from msgspec.structs import replace

from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.footprints import levelled
from chronostream_memory.graph.history import Past
from chronostream_memory.graph.model import Object, Rest
from chronostream_memory.graph.snapshot import Snapshot
from chronostream_memory.language.wording import sentence, the
from chronostream_memory.planning.attitude import posture
from chronostream_memory.planning.bodies import Body, measured
from chronostream_memory.planning.conditions import toppled
from chronostream_memory.planning.goals import UnboundError
from chronostream_memory.planning.planner import Condition, Hand, Stance
from chronostream_memory.planning.workcell import Workcell

CLOCK_SLACK_S = 1.0
"""So that t=0 means the start, where the first frame came a moment later."""
GROWN = 1.3
"""A later box of this many times the volume shows that an earlier one was partial."""


def restoring(
    past: Past, t: float, only: Collection[str] | None, tolerance_m: float, *, latecomers: bool = False
) -> list[Condition]:
    """The poses and relations of a moment. `only` holds current ids.

    With `latecomers`, what was first seen since then is taken to have been there already.
    """
    first_t, last_t = past.now.kept_from or past.now.started or 0.0, past.now.as_of or 0.0
    if not first_t - CLOCK_SLACK_S <= t <= last_t + CLOCK_SLACK_S:
        raise UnboundError(
            f"The session runs from t={first_t} to t={last_t}. Name a moment within that, not {t}."
        )
    then = Workcell.of(past, Hand(), moment=as_it_was(past, max(t, first_t), latecomers))
    ids = {name: thing.id for name in then.bodies if (thing := past.now.get(name))}
    if absent := [name for name in only or () if name not in ids.values()]:
        raise UnboundError(
            sentence(f"{the(past.now.objects[absent[0]])} had no known place at t={t}. Name a later moment")
        )
    if not ids:
        raise UnboundError(f"No object was known at t={t}. Name a later moment.")
    conditions = []
    for name, current in ids.items():
        body = then.bodies[name]
        if (only is None or current in only) and not (only is None and body.furniture):
            exact = {
                "position": body.box.center,
                "yaw_rad": body.box.long_yaw_rad,
                "tolerance_m": tolerance_m,
                "rest": _rest_of(body.thing),
                "stood": Stance(body.thing.box, posture(then, body)),
            }
            conditions += [replace(each, **exact) for each in relations_of(then, body, ids)]
    return conditions


def with_hindsight(now: Snapshot, conditions: Sequence[Condition]) -> tuple[Condition, ...]:
    """The work itself may uncover the rest of a thing, whose place was then only half known."""

    def corrected(condition: Condition) -> Condition:
        box = _better_seen(now, condition.subject, condition.rest)
        return (
            replace(condition, position=box.center, yaw_rad=levelled(box).long_yaw_rad) if box else condition
        )

    return tuple(map(corrected, conditions))


def with_postures(cell: Workcell, conditions: Sequence[Condition]) -> tuple[Condition, ...]:
    """What has fallen or been turned over since the moment to be restored is turned back on the way."""
    turns = []
    for condition in conditions:
        body, stood = cell.bodies.get(condition.subject), condition.stood
        if body is None or stood is None or stood.posture is None:
            continue
        if toppled(body, stood) or {stood.posture, posture(cell, body)} == {"upright", "upside_down"}:
            turns.append(Condition(body.id, stood.posture))
    return (*conditions, *dict.fromkeys(turns))


def relations_of(cell: Workcell, body: Body, ids: Mapping[str, str]) -> list[Condition]:
    """How a body stands, under the ids that `ids` gives. `at` is left for the caller to give a position."""
    subject = ids[body.id]
    if hidden := [other for other in cell.covered_by(body) if other.id in ids]:
        return [Condition(subject, "covers", (ids[other.id],)) for other in hidden]
    below = [other for other in cell.supports(body) if other.id in ids and not other.furniture][:2]
    if not below:
        return [Condition(subject, "at")]
    inside = len(below) == 1 and cell.foot_m(body) < below[0].box.top_m and below[0].basin_m
    return [Condition(subject, "inside" if inside else "on", tuple(ids[other.id] for other in below))]


def as_it_was(past: Past, t: float, latecomers: bool) -> Snapshot:
    """With hindsight: something in sight by then counts, though it took a few more frames to be confirmed."""
    then = past.snapshot(t)
    known = {thing.id for name in then.objects if (thing := past.now.get(name))}
    late = {
        thing.id: replace(
            thing,
            state="visible",
            box=thing.rests[0].box if thing.rests else thing.box,
            relations=thing.relations if len(thing.rests) < 2 else (),
        )
        for thing in past.now.objects.values()
        if thing.id not in known and (latecomers or thing.first_seen <= t)
    }
    better = {
        name: replace(thing, box=box)
        for name, thing in then.objects.items()
        if (box := _better_seen(past.now, name, _rest_of(thing)))
    }
    return replace(then, objects={**then.objects, **better, **late}, ground=then.ground or past.now.ground)


def _rest_of(thing: Object) -> Rest | None:
    return thing.rests[-1] if thing.rests and thing.box == thing.rests[-1].box else None


def _better_seen(now: Snapshot, name: str, rest: Rest | None) -> Box | None:
    """Later views of the same rest show the sides that were hidden at first."""
    thing = now.get(name)
    if rest is None or thing is None or not measured(thing):
        return None
    box = next((later.box for later in thing.rests if later.since == rest.since), rest.box)
    return box if box.volume_m3 > GROWN * rest.box.volume_m3 else None
