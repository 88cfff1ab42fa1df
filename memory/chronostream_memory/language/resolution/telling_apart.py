"""What to say when a description fits no object, or several."""

from collections.abc import Sequence

from chronostream_memory.geometry.boxes import Box
from chronostream_memory.graph.model import Object
from chronostream_memory.language import wording
from chronostream_memory.language.bearings import signed_deg, word_for
from chronostream_memory.language.errors import Unanswerable, unknown
from chronostream_memory.language.names import bare, is_a
from chronostream_memory.language.nouns import SQUAT
from chronostream_memory.language.references import Description, Thing
from chronostream_memory.language.resolution.surroundings import Surroundings
from chronostream_memory.language.wording import MAX_SPOKEN, be, listed, sentence, the


def gone(around: Surroundings, things: Sequence[Object]) -> Unanswerable:
    last = max(things, key=lambda each: each.last_seen)
    around.cite(last)
    them = wording.it(the(last), "object")
    return unknown(
        f"{sentence(f'{be(the(last))} missing')} I last saw {them} {around.say_time(last.last_seen)} at "
        f"{wording.position(around.to_client(last.box.center))}, and have since seen that place empty."
    )


def only_tower(towers: Sequence[list[Object]]) -> list[Object]:
    if not towers:
        raise unknown("I have seen no tower. Name the objects instead.")
    if len(towers) > 1:
        bases = listed(the(tower[0]) for tower in towers)
        raise Unanswerable(
            "ambiguous", f"There are {len(towers)} towers: on {bases}. Name the objects instead."
        )
    return towers[0]


def likeness(thing: Thing, found: Sequence[Object]) -> str:
    noun = wording.noun_of(thing)
    first = noun.split()[0]
    if all(each.labels and is_a(each.label, noun) for each in found):
        return f"I am not sure of that name for {wording.several(found)}: it is my best guess."
    if any(each.labels for each in found):
        why = "by its look"
    else:
        why = "by its proportions" if first in SQUAT else "in this light"
    return f"I saw no {noun} as such, but {wording.several(found)} may be that, {why}."


def borderline(thing: Thing, found: Sequence[Object]) -> str:
    return sentence(f"{wording.none_of(thing)} for certain, but {wording.several(found)} may be")


def not_seen(thing: Thing) -> Unanswerable:
    picked = " to fit that" if isinstance(thing, Description) and thing.pick else ""
    return unknown(f"I haven't seen any {wording.noun_of(thing)}{wording.qualifiers(thing)}{picked}.")


def which(around: Surroundings, thing: Object) -> str:
    """Its name, and what tells it from its namesakes: "the middle blue cup (o4)"."""
    alike = [
        each for each in around.now.objects.values() if each.name == thing.name and each.state != "missing"
    ]
    me = around.me
    if len(alike) < 2 or thing not in alike:
        return the(thing)
    if me.at and (way := around.rooms.way(me.at, thing.box.center)):
        return f"{the(thing)} {way} ({thing.id})"
    if me.at is None or me.facing_deg is None:
        return f"{the(thing)} ({thing.id})"
    place = sorted(alike, key=lambda each: signed_deg(me.bearing_deg(each.box.center))).index(thing)
    ranks = {0: "leftmost", len(alike) - 1: "rightmost"} | ({1: "middle"} if len(alike) == 3 else {})
    if place in ranks:
        return f"the {ranks[place]} {bare(thing.name)} ({thing.id})"
    return f"{the(thing)} {whereabouts(around, thing.box)} ({thing.id})"


def only(around: Surroundings, thing: Thing, found: Sequence[Object]) -> Object:
    if len(found) == 1:
        return found[0]

    alike = len({each.name for each in found}) == 1

    def candidate(each: Object) -> str:
        placed = [f"{word} {the(other)}" for word, other in relations(around, each)[:1]]
        where = ", ".join([*placed, whereabouts(around, each.box)])
        return f"{'one' if alike else the(each)} {where} ({each.id})"

    candidates = [candidate(each) if index < MAX_SPOKEN else each.id for index, each in enumerate(found)]
    number = wording.counted(len(found), wording.noun_of(thing))
    text = f"I know of {number}: {listed(candidates)}. Which do you mean?"
    raise Unanswerable("ambiguous", text, tuple(each.id for each in found))


def relations(around: Surroundings, thing: Object) -> list[tuple[str, Object]]:
    """The most telling first."""
    covers = [
        ("under", around.now.get(other.subject))
        for other in around.now.relations
        if other.type == "covers" and other.object == thing.id
    ]
    own = sorted(
        ((own.type, around.now.get(own.object)) for own in thing.relations if own.type != "covers"),
        key=lambda pair: pair[0],
    )
    behind = [("behind", around.now.get(thing.hidden_by))] if thing.hidden_by else []
    return [(word, other) for word, other in (*covers, *own, *behind) if other]


def whereabouts(around: Surroundings, box: Box) -> str:
    """Enough to tell a thing from its twins."""
    me = around.me
    if me.at and (way := around.rooms.way(me.at, box.center)):
        return way
    if me.at is None or me.facing_deg is None:
        return f"at {wording.position(around.to_client(box.center))}"
    away_m = box.distance_m(me.position)
    return f"{wording.length(away_m)} {wording.toward(word_for(me.bearing_deg(box.center)))}"
