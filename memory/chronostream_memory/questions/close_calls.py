"""What a looser or a stricter use of the words would decide otherwise. Only boxes are known, so an answer
that rests on such a thing would be rash."""

from collections.abc import Sequence
from dataclasses import replace

from chronostream_memory.geometry import footprints
from chronostream_memory.graph.model import Object
from chronostream_memory.language.bearings import SIDES_DEG
from chronostream_memory.language.names import is_a
from chronostream_memory.language.references import ME, Condition, Description, Pick
from chronostream_memory.language.resolution import conditions, salience
from chronostream_memory.language.resolution.resolver import Resolver
from chronostream_memory.language.resolution.spot import Spot, point
from chronostream_memory.preemption import yielding

LARGE_M = 1.0
"""A thing this long may lie in two directions at once."""
HARDLY_NEAR = 0.35
"""The fit of a gap that is two thirds of the limit."""
BARELY_SQUARE = 0.75
"""The fit of what is 13° off a direction that was asked for exactly."""
_END_SHARE = 0.4


def against_none(resolver: Resolver, asked: Description) -> list[Object]:
    """Where nothing fits: the things that nearly do, likeliest first."""
    asked = asked.model_copy(update={"pick": None})
    return _loosely(resolver, asked) or _at_the_nearest_place(resolver, asked) or _by_one_end(resolver, asked)


def in_a_count(resolver: Resolver, asked: Description, found: Sequence[Object]) -> list[Object]:
    """Those that are barely in it, or barely out of it."""
    if not asked.noun or asked.pick:
        return []
    ids = {thing.id for thing in found}
    nearly = [
        thing
        for thing in _loosely(resolver, asked)
        if thing.id not in ids and (_is_exact(asked) or not _has_a_support(thing))
    ]
    return (
        nearly
        or _barely(resolver, asked, found)
        or _hardly_near(resolver, asked, found)
        or _not_hung(asked, found)
    )


def against_no(resolver: Resolver, thing: Object, rule: Condition) -> bool:
    """Whether a thing that is on nothing known may well be on this."""
    if rule.test != "on" or rule.negated or thing.relations:
        return False
    asked = Description(noun=thing.id, conditions=(rule,))
    return bool(_loosely(resolver, asked))


def _is_exact(asked: Description) -> bool:
    return any(rule.directly or rule.test == "bearing" for rule in asked.conditions)


def _has_a_support(thing: Object) -> bool:
    return any(relation.type == "on" for relation in thing.relations)


def _loosely(resolver: Resolver, asked: Description) -> list[Object]:
    if not (_is_exact(asked) or any(rule.test in conditions.OF_CONTACT for rule in asked.conditions)):
        return []
    fits = resolver.fits(asked, nearer_first=False)
    found = sorted((id for id in fits if fits[id] >= salience.BORDERLINE), key=lambda id: -fits[id])
    return [resolver.now.objects[id] for id in found]


def _barely(resolver: Resolver, asked: Description, found: Sequence[Object]) -> list[Object]:
    """Of "the chairs on my left", those that are nearly straight ahead or behind."""
    ways = tuple(r for r in asked.conditions if r.test in (*SIDES_DEG, "bearing") and not r.negated)
    if not ways or len(found) < 2:  # Whoever asks how many takes at least one to be there.
        return []
    least = BARELY_SQUARE if _is_exact(asked) else salience.BARELY
    fits = resolver.fits(asked.model_copy(update={"conditions": ways}), nearer_first=False)
    return [thing for thing in found if fits.get(thing.id, 1.0) < least]


def _hardly_near(resolver: Resolver, asked: Description, found: Sequence[Object]) -> list[Object]:
    """Of "the chairs round the table", those that stand back from it, within a limit that nobody chose."""
    rules = tuple(
        rule for rule in asked.conditions if rule == Condition(test="near", to=rule.to) and rule.to != ME
    )
    fits = resolver.fits(asked.model_copy(update={"conditions": rules}), nearer_first=False) if rules else {}
    return [thing for thing in found if fits.get(thing.id, 1.0) < HARDLY_NEAR]


def _not_hung(asked: Description, found: Sequence[Object]) -> list[Object]:
    """Of "the pictures on the wall", those that stand on a shelf there."""
    places = (
        Description.of(rule.to)
        for rule in asked.conditions
        if rule.test == "on" and isinstance(rule.to, str | Description)
    )
    on_a_wall = any(is_a(place.noun or "", "wall") for place in places)
    return list(filter(_has_a_support, found)) if on_a_wall else []


def _at_the_nearest_place(resolver: Resolver, asked: Description) -> list[Object]:
    """The one squarely behind is taken for "the chair behind me", but the asker may mean a nearer one."""
    if len(asked.conditions) != 1 or resolver.me.at is None:
        return []
    (rule,) = asked.conditions
    place = rule.to
    if not isinstance(place, Description) or place.pick or rule.test not in conditions.OF_CONTACT:
        return []
    if not any(each.test in SIDES_DEG for each in place.conditions):
        return []
    nearest = resolver.matches(place.model_copy(update={"pick": Pick(by="floor_distance")})).objects
    there = (
        asked.model_copy(update={"conditions": (rule.model_copy(update={"to": each.id}),)})
        for each in nearest
    )
    return [thing for each in there for thing in _loosely(resolver, each)]


def _by_one_end(resolver: Resolver, asked: Description) -> list[Object]:
    """A counter whose middle is beside me may run on behind me."""
    if not (asked.noun and asked.conditions):
        return []
    if any(rule.test not in SIDES_DEG or rule.negated or rule.directly for rule in asked.conditions):
        return []

    def reaches(thing: Object) -> bool:
        box = footprints.levelled(thing.box)
        step_m = (*_END_SHARE * box.length_m * footprints.heading(box.long_yaw_rad), 0.0)
        middle = point(box.center)
        ends = [replace(Spot.of(thing), box=middle.shifted([way * m for m in step_m])) for way in (-1, 1)]
        return any(all(resolver.hold([end], rule)[0] for rule in asked.conditions) for end in ends)

    things = yielding(resolver.matches(asked.without_tests()).objects)
    return [thing for thing in things if thing.box.length_m >= LARGE_M and reaches(thing)]
