"""From a description to the objects that fit it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from chronostream_memory.geometry.boxes import Box
from chronostream_memory.graph.model import Object
from chronostream_memory.questions import conditions, measures, naming, wording
from chronostream_memory.questions.answer import Unanswerable, unknown
from chronostream_memory.questions.bearings import word_for
from chronostream_memory.questions.naming import Matches
from chronostream_memory.questions.references import Description, Pick, Thing
from chronostream_memory.questions.wording import MAX_SPOKEN, be, listed, sentence, the

if TYPE_CHECKING:
    from chronostream_memory.questions.scene import Scene

_OF_THE_PAST = frozenset({"missing", "seen", "new", "moved"})


def select(scene: "Scene", thing: Thing, missing: bool) -> Matches:
    asked = Description(noun=thing) if isinstance(thing, str) else thing
    matches = naming.match(scene.now, asked.noun or "object", scene.inquiry.nameable)
    if asked.color:
        written = naming.match(scene.now, f"{asked.color} {asked.noun or 'object'}")
        matches = written if written.objects else naming.with_color(matches, asked.color)
    found, certain = matches.objects, matches.certain and _has_looked(scene)
    if not missing and not any(rule.test in _OF_THE_PAST for rule in asked.conditions):
        found = [each for each in found if each.state != "missing"]
    if asked.among:
        allowed = _ids(scene, asked.among)
        found = [each for each in found if each.id in allowed]
        certain = certain and all(scene.matches(each, missing=True).certain for each in asked.among)
    if asked.besides:
        barred = _ids(scene, asked.besides)
        found = [each for each in found if each.id not in barred]
    for rule in asked.conditions:
        found = conditions.passing(scene, found, rule) if found else found
    if asked.pick and found:
        found = _pick(scene, found, asked.pick)
    return Matches(found, certain, matches.by_likeness)


def _has_looked(scene: "Scene") -> bool:
    """What is perceived in colour alone never becomes an object, so there an empty memory proves nothing."""
    now = scene.now
    in_colour_alone = bool(now.labels or scene.inquiry.nameable) and not now.tiles
    return bool(now.objects) or (now.keyframe_t is not None and not in_colour_alone)


def _ids(scene: "Scene", things: Sequence[Thing]) -> set[str]:
    return {each.id for thing in things for each in scene.matches(thing, missing=True).objects}


def _pick(scene: "Scene", things: list[Object], pick: Pick) -> list[Object]:
    if pick.by in measures.DISTANCES:
        things = measures.without_anchor(scene, things, pick.to)
    only_least = pick.nth == 1 and not pick.descending
    values = measures.of(scene, things, pick.by, pick.to, only_least=only_least)
    order = sorted(range(len(things)), key=values.__getitem__, reverse=pick.descending)
    return [things[index] for index in order[pick.nth - 1 : pick.nth]]


def some(scene: "Scene", thing: Thing, missing: bool) -> list[Object]:
    matches = scene.matches(thing)
    if matches.by_likeness and matches.objects:
        scene.inquiry.notes[likeness(thing, matches.objects)] = None
    if found := [each for each in matches.objects if missing or each.state != "missing"]:
        return found
    gone = scene.matches(thing, missing=True).objects
    if gone and missing:
        return gone
    if gone:
        last = max(gone, key=lambda each: each.last_seen)
        scene.cite(last)
        them = wording.it(the(last), "object")
        raise unknown(
            f"{sentence(f'{be(the(last))} missing')} I last saw {them} {scene.say_time(last.last_seen)} at "
            f"{wording.position(scene.to_client(last.box.center))}, and have since seen that place empty."
        )
    raise not_seen(scene, thing, matches.certain)


def likeness(thing: Thing, found: Sequence[Object]) -> str:
    return (
        f"I saw no {wording.noun_of(thing)} as such, but {wording.several(found)} may be that, in this light."
    )


def not_seen(scene: "Scene", thing: Thing, certain: bool) -> Unanswerable:
    noun = wording.noun_of(thing)
    if certain:
        picked = " to fit that" if isinstance(thing, Description) and thing.pick else ""
        return unknown(f"I haven't seen any {noun}{wording.qualifiers(thing)}{picked}.")
    if not _has_looked(scene):
        return unknown("I can't tell: nothing has been perceived yet.")
    return unknown(
        f"I can't tell: I know of no {noun}, and this session's perception may not recognise that."
    )


def only(scene: "Scene", thing: Thing, found: Sequence[Object]) -> Object:
    if len(found) == 1:
        return found[0]

    alike = len({each.name for each in found}) == 1

    def candidate(each: Object) -> str:
        placed = [f"{word} {the(other)}" for word, other in relations(scene, each)[:1]]
        where = ", ".join([*placed, whereabouts(scene, each.box)])
        return f"{'one' if alike else the(each)} {where} ({each.id})"

    candidates = [candidate(each) if index < MAX_SPOKEN else each.id for index, each in enumerate(found)]
    number = wording.counted(len(found), wording.noun_of(thing))
    text = f"I know of {number}: {listed(candidates)}. Which do you mean?"
    raise Unanswerable("ambiguous", text, tuple(each.id for each in found))


def relations(scene: "Scene", thing: Object) -> list[tuple[str, Object]]:
    """The most telling first."""
    covers = [
        ("under", scene.now.get(other.subject))
        for other in scene.now.relations
        if other.type == "covers" and other.object == thing.id
    ]
    own = sorted(
        ((own.type, scene.now.get(own.object)) for own in thing.relations if own.type != "covers"),
        key=lambda pair: pair[0],
    )
    behind = [("behind", scene.now.get(thing.hidden_by))] if thing.hidden_by else []
    return [(word, other) for word, other in (*covers, *own, *behind) if other]


def whereabouts(scene: "Scene", box: Box) -> str:
    """Enough to tell a thing from its twins."""
    me = scene.me
    if me.at is None or me.facing_deg is None:
        return f"at {wording.position(scene.to_client(box.center))}"
    away_m = box.distance_m(me.position)
    return f"{wording.length(away_m)} {wording.toward(word_for(me.bearing_deg(box.center)))}"
