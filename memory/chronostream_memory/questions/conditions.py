"""What is true of an object: its relations, its side, its state."""

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from chronostream_memory.geometry import contact
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.gaps import gaps_m
from chronostream_memory.graph.model import Object, RelationType
from chronostream_memory.questions import measures, room_names
from chronostream_memory.questions.answer import unknown
from chronostream_memory.questions.bearings import (
    ANGLES_DEG,
    COMPASS_DEG,
    apart_deg,
    bearing_deg,
    lies_toward,
)
from chronostream_memory.questions.references import ME, Condition
from chronostream_memory.questions.spot import Spot

if TYPE_CHECKING:
    from chronostream_memory.questions.scene import Scene

REACH_M = 1.0
NEAR_ME_M = 1.5
NEAR_M = (0.1, 1.0)
"""Things are near within the size of the larger, kept between these limits."""
TOUCHING_M = 0.02
VIEW_DEG = 70.0
"""The width of an imagined view, where no camera has told its own."""

TRUE_OF_THE_MISSING = frozenset({"in_view", "hidden", "missing", "held", "seen", "new", "moved"})
"""The tests that need no position."""

_AHEAD_DEG = 60.0

Test: TypeAlias = Callable[[Spot], bool]


def passing(scene: "Scene", things: Sequence[Object], rule: Condition) -> list[Object]:
    results = hold(scene, [Spot.of(thing) for thing in things], rule)
    return [thing for thing, result in zip(things, results, strict=True) if result]


def hold(scene: "Scene", subjects: Sequence[Spot], rule: Condition) -> list[bool]:
    """For each subject. Against several instances ("on a table"), one is enough."""
    if state := _state_test(scene, rule):
        return [state(subject) != rule.negated for subject in subjects]
    if rule.test == "same_room" and rule.to == ME and not room_names.has_several(scene):
        return [not rule.negated] * len(subjects)
    anchors = scene.spots(rule.to)
    results = [False] * len(subjects)
    for anchor in anchors:
        undecided = [i for i, subject in enumerate(subjects) if not (results[i] or _same(subject, anchor))]
        passed = _against(scene, [subjects[i] for i in undecided], anchor, rule) if undecided else []
        if anchor.thing and (len(anchors) == 1 or any(passed)):
            scene.cite(anchor.thing)
        for index, result in zip(undecided, passed, strict=True):
            results[index] = result
    itself = [len(anchors) == 1 and _same(subject, anchors[0]) for subject in subjects]
    return [result != rule.negated and not same for result, same in zip(results, itself, strict=True)]


def _same(first: Spot, second: Spot) -> bool:
    return first.thing is not None and second.thing is not None and first.thing.id == second.thing.id


def _state_test(scene: "Scene", rule: Condition) -> Test | None:
    test: Callable[[Object], bool]
    match rule.test:
        case "moving":
            return lambda spot: math.hypot(*measures.velocity_mps(scene, spot)) >= measures.STILL_MPS
        case "in_view":
            test = lambda thing: in_view(scene, thing)  # noqa: E731
        case "hidden" | "missing" | "held":
            test = lambda thing: thing.state == rule.test.replace("hidden", "occluded")  # noqa: E731
        case "seen" | "new" | "moved":
            test = _history_test(scene, rule)
        case _:
            return None
    return lambda spot: test(_object(spot))


def _history_test(scene: "Scene", rule: Condition) -> Callable[[Object], bool]:
    since = scene.since(rule.since)
    if rule.test != "moved":
        return lambda thing: (thing.last_seen if rule.test == "seen" else thing.first_seen) > since
    moves = {event.object: event for event in scene.events if event.type == "moved" and event.t > since}

    def moved(thing: Object) -> bool:
        own = [moves[name] for name in (thing.id, *thing.aliases) if name in moves]
        scene.inquiry.events.update(dict.fromkeys(event.id for event in own))
        return bool(own)

    return moved


def _object(spot: Spot) -> Object:
    if spot.thing is None:
        raise unknown(f"I can only tell that of an object, not of {spot.name}.")
    return spot.thing


def in_view(scene: "Scene", thing: Object) -> bool:
    me = scene.me
    lens = me.observer.intrinsics if me.observer else None
    seen_now = thing.state == "visible" or (thing.state == "held" and thing.last_seen >= scene.t)
    if not me.imagined and (len(scene.now.observers) < 2 or not seen_now):
        return seen_now
    half_deg = math.degrees(math.atan2(lens.width / 2, lens.fx)) if lens else VIEW_DEG / 2
    if not me.imagined:
        half_deg += math.degrees(math.atan2(thing.box.radius_m, math.dist(thing.box.center, me.position)))
    shut_away = thing.state == "missing" or thing.inferred or thing is me.beside
    return not shut_away and apart_deg(me.bearing_deg(thing.box.center), 0) <= half_deg


def _against(scene: "Scene", subjects: Sequence[Spot], anchor: Spot, rule: Condition) -> list[bool]:
    test = rule.test
    if test == "same_room" or (anchor.room is not None and test == "inside"):
        room = room_names.room_of(scene, anchor)
        return [room_names.room_at(scene, subject) == room for subject in subjects]
    if test in ("near", "touching", "in_reach"):
        limits_m = [_limit_m(subject, anchor, rule) for subject in subjects]
        gaps = gaps_m([subject.box for subject in subjects], anchor.box, exact_to_m=max(limits_m))
        return list((gaps <= np.array(limits_m) + 1e-9).tolist())
    if test in ANGLES_DEG:
        bearing = bearings_from(scene, anchor, compass=test in COMPASS_DEG)
        return [lies_toward(bearing(subject.box), test) for subject in subjects]
    if test in ("approaching", "receding"):
        sign = 1 if test == "approaching" else -1
        return [sign * measures.closing_mps(scene, each, anchor) >= measures.STILL_MPS for each in subjects]
    if rule.other is not None:
        other = scene.spot(rule.other)
        return [not _same(each, other) and _between(each.box, anchor.box, other.box) for each in subjects]
    return [_PLACEMENTS[test](subject, anchor) for subject in subjects]


def _limit_m(subject: Spot, anchor: Spot, rule: Condition) -> float:
    if rule.within_m is not None:
        return rule.within_m
    if rule.test != "near":
        return REACH_M if rule.test == "in_reach" else TOUCHING_M
    if subject.thing is None or anchor.thing is None:
        return NEAR_ME_M
    return min(max(*subject.box.size, *anchor.box.size, NEAR_M[0]), NEAR_M[1])


def bearings_from(scene: "Scene", anchor: Spot, *, compass: bool = False) -> Callable[[Box], float]:
    """Left and right of another thing are as the observer sees it, and its front is toward the observer."""
    x, y, _ = anchor.box.center
    mirrored = not compass and not anchor.is_me
    heading_deg = scene.north_deg if compass else scene.me.heading_deg
    if mirrored and apart_deg(off_deg := scene.me.bearing_deg(anchor.box.center), 0) > _AHEAD_DEG:
        heading_deg -= off_deg

    def bearing(box: Box) -> float:
        angle_deg = bearing_deg((box.center[0] - x, box.center[1] - y), heading_deg)
        return (180 - angle_deg) % 360 if mirrored else angle_deg

    return bearing


def _between(box: Box, first: Box, second: Box) -> bool:
    (x, y), (dx, dy) = (np.subtract(each.center, first.center)[:2] for each in (box, second))
    span_m = math.hypot(dx, dy) or math.inf
    along_m, aside_m = (x * dx + y * dy) / span_m, abs(x * dy - y * dx) / span_m
    return bool(0 < along_m < span_m < math.inf and aside_m <= max(span_m / 4, min(box.size) / 2))


def _related(subject: Spot, kind: RelationType, anchor: Spot) -> bool:
    if subject.thing is None or anchor.thing is None:
        return False
    names = (anchor.thing.id, *anchor.thing.aliases)
    return any(relation.type == kind and relation.object in names for relation in subject.thing.relations)


def _on(subject: Spot, anchor: Spot) -> bool:
    if not anchor.is_ground or subject.thing is None:
        return _related(subject, "on", anchor)
    supported = any(relation.type != "covers" for relation in subject.thing.relations)
    return not supported and contact.is_on_ground(subject.box, anchor.box.top_m)


def _under(subject: Spot, anchor: Spot) -> bool:
    if _related(anchor, "covers", subject) or _on(anchor, subject):
        return True
    held_by_it = _related(subject, "on", anchor) or _related(subject, "inside", anchor)
    return (
        not held_by_it and subject.box.top_m < anchor.box.top_m and contact.in_line(subject.box, anchor.box)
    )


def _above(subject: Spot, anchor: Spot) -> bool:
    if subject.thing is None or anchor.thing is None:
        return subject.box.center[2] > anchor.box.center[2]
    return subject.box.center[2] > anchor.box.top_m and contact.in_line(subject.box, anchor.box)


def _hides(subject: Spot, anchor: Spot) -> bool:
    return subject.thing is not None and _object(anchor).hidden_by == subject.thing.id


_PLACEMENTS: dict[str, Callable[[Spot, Spot], bool]] = {
    "on": _on,
    "supports": lambda subject, anchor: _on(anchor, subject),
    "inside": lambda subject, anchor: _related(subject, "inside", anchor),
    "contains": lambda subject, anchor: _related(anchor, "inside", subject),
    "covers": lambda subject, anchor: _related(subject, "covers", anchor),
    "under": _under,
    "hides": _hides,
    "above": _above,
    "below": lambda subject, anchor: _above(anchor, subject) or _under(subject, anchor),
}
