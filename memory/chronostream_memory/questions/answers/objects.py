"""What there is, and where."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from chronostream_memory.graph.model import Object
from chronostream_memory.language import wording
from chronostream_memory.language.errors import Unanswerable, unknown
from chronostream_memory.language.names import color_of
from chronostream_memory.language.references import ME, Condition, Description, Pick, Thing
from chronostream_memory.language.resolution import absence, conditions, measures, salience, telling_apart
from chronostream_memory.language.resolution.moments import as_known_then, box_at
from chronostream_memory.language.resolution.spot import Spot
from chronostream_memory.language.resolution.surroundings import kept
from chronostream_memory.language.wording import be, counted, noun_of, qualifiers, sentence, the
from chronostream_memory.questions import close_calls
from chronostream_memory.questions.answers.handling import in_the_way
from chronostream_memory.questions.answers.unmapped import room_by_contents
from chronostream_memory.questions.finding import Finding, yes_or_no
from chronostream_memory.questions.inquiry import Inquiry
from chronostream_memory.questions.operations import Check, Count, Describe, Exists, Find, Where

MAX_RIVALS = 4
MAX_RESTS = 200
SAME_PLACE_M, SAME_PLACE_RADII = 0.1, 8
"""Keys on the hall table are in the same place within about half a metre."""
_SETTLED_S = 1.0

_STATES = {
    "visible": "in view",
    "occluded": "hidden",
    "out_of_view": "out of view",
    "held": "being held",
    "missing": "missing: I have seen the place empty",
}


def where(inquiry: Inquiry, op: Where) -> Finding:
    if op.seen and isinstance(op.object, str | Description) and op.object != ME:
        thing = inquiry.thing(op.object, missing=True)
        return _usual_place(inquiry, thing) if op.seen == "usually" else _where_seen(inquiry, thing, op.seen)
    spot = inquiry.spot(op.object)
    position = inquiry.to_client(spot.box.center)
    phrases = telling_apart.relations(inquiry, spot.thing) if spot.thing else []
    parts = [f"{word} {telling_apart.which(inquiry, other)}" for word, other in phrases[:1]]
    located = inquiry.me.at is not None and inquiry.me.facing_deg is not None and not spot.is_me
    parts += [telling_apart.whereabouts(inquiry, spot.box)] if located else []
    text = sentence(f"{be(spot.name)} {', '.join([*parts, f'at {wording.position(position)}'])}")
    has_bearing = located and not inquiry.rooms.way(inquiry.me.position, spot.box.center)
    bearing_deg = inquiry.me.bearing_deg(spot.box.center) if has_bearing else None
    return Finding(text, position, "m", bearing_deg=bearing_deg, phrases=phrases)


def _where_seen(inquiry: Inquiry, thing: Object, which: str) -> Finding:
    t = thing.first_seen if which == "first" else thing.last_seen
    if which == "first":
        box = box_at(inquiry.past, thing, kept(inquiry.now, t))
    else:
        # A hidden thing may have been carried off since.
        box = box_at(inquiry.past, thing, t) if thing.inferred else thing.box
    then = inquiry.at(t)
    phrases = telling_apart.relations(then, known) if (known := then.now.get(thing.id)) else []
    position = inquiry.to_client(box.center)
    parts = [
        *(f"{word} {telling_apart.which(inquiry, other)}" for word, other in phrases[:1]),
        f"at {wording.position(position)}",
    ]
    text = f"I {which} saw {the(thing)} {inquiry.say_time(t)}, {', '.join(parts)}."
    return Finding(text, position, "m", phrases=phrases)


def _usual_place(inquiry: Inquiry, thing: Object) -> Finding:
    """Where more than half of its rests have been."""
    moves = [e for e in inquiry.events if e.type == "moved" and e.object in (thing.id, *thing.aliases)]
    rests = [
        (thing.first_seen, moves[0].origin if moves else thing.box.center),
        *((e.t, e.position) for e in moves),
    ]
    places = [(t, at) for t, at in rests[-MAX_RESTS:] if at]
    within_m = max(SAME_PLACE_RADII * thing.box.radius_m, SAME_PLACE_M)
    usual = max(
        ([(t, at) for t, at in places if math.dist(at, center) <= within_m] for _, center in places), key=len
    )
    if len(usual) < 2 or 2 * len(usual) <= len(places):
        raise unknown(
            f"I have seen {the(thing)} put down {wording.times(len(places))}, and in no usual place."
        )
    inquiry.cite_events(*moves[-MAX_RESTS:])
    t, at = usual[-1]
    then = inquiry.at(t + _SETTLED_S)
    phrases = telling_apart.relations(then, known) if (known := as_known_then(then.now, thing)) else []
    position = inquiry.to_client(at)
    parts = [*(f"{word} {the(other)}" for word, other in phrases[:1]), f"at {wording.position(position)}"]
    text = f"{be(the(thing))} usually {', '.join(parts)}: {len(usual)} times out of {len(places)}"
    return Finding(sentence(text), position, "m", phrases=phrases)


def find(inquiry: Inquiry, op: Find) -> Finding:
    asked = Description.of(op.object)
    if asked.pick and not asked.among and (options := inquiry.options) and all(options):
        for option in options:
            inquiry.things(option, missing=True)
        asked = asked.model_copy(update={"among": tuple(options)})
    if op.answer == "best":
        inquiry = replace(inquiry, lenient=bool(asked.noun and (asked.conditions or asked.pick)))
    found = _best(inquiry, asked) if op.answer == "best" else _all(inquiry, asked)
    inquiry.cite(*found, located=len(found) == 1)
    details = {"objects": [thing.id for thing in found]}
    if not found:
        text = sentence(wording.none_of(asked)) + _nearest_instead(inquiry, asked)
        return Finding(text, None, details=details, things=[])
    names = wording.several(found) if found[1:] else telling_apart.which(inquiry, found[0])
    if asked.conditions and not asked.pick:
        text = wording.stated(names, asked.conditions, many=len(found) > 1)
    elif asked.pick and asked.pick.count < len(found):
        text = (
            f"it is too close to tell: {wording.listed((f'{the(each)} ({each.id})' for each in found), 'or')}"
        )
        if not inquiry.options:  # Offered a choice, the asker wants the likelier one.
            raise Unanswerable("ambiguous", sentence(text), tuple(thing.id for thing in found))
    elif len(found) == 1:
        text = f"it is {names}, {telling_apart.whereabouts(inquiry, found[0].box)}"
    else:
        text = f"I know of {names}"
    return Finding(sentence(text), found[0].id, details=details, things=found)


def _nearest_instead(inquiry: Inquiry, asked: Description) -> str:
    """Nearness has a limit that the asker never chose, so what lies just beyond it is worth a word."""
    if asked.conditions != (Condition(test="near"),) or asked.pick:
        return ""
    nearest = inquiry.matches(
        asked.model_copy(update={"conditions": (), "pick": Pick(by="distance")})
    ).objects
    return "".join(
        f" The nearest is {the(each)}, {telling_apart.whereabouts(inquiry, each.box)}." for each in nearest
    )


def _all(inquiry: Inquiry, asked: Description) -> list[Object]:
    found = inquiry.counted(asked)
    if len(found) < 2 or not asked.conditions or asked.pick:
        return found
    fits = inquiry.fits(asked)
    scores = {thing.id: salience.weight(asked, thing) * fits.get(thing.id, 0.0) for thing in found}
    by_kind: dict[str, float] = defaultdict(float)
    for thing in found:  # Five pillows on a bed are more to the point than one book.
        by_kind[thing.label] += scores[thing.id]
    return sorted(found, key=lambda thing: (-by_kind[thing.label], -scores[thing.id]))


def _best(inquiry: Inquiry, asked: Description) -> list[Object]:
    """Asked what is there, several of a kind are one answer."""
    if asked.noun:
        return [inquiry.thing(asked)]
    found = inquiry.meant(asked) or inquiry.counted(asked)
    if len({thing.label for thing in found}) > 1:
        each = (
            f"{the(thing)} ({thing.id}), {telling_apart.whereabouts(inquiry, thing.box)}"
            for thing in found[:MAX_RIVALS]
        )
        text = f"No one thing stands out. It could be {'; or '.join(each)}."
        raise Unanswerable("ambiguous", text, tuple(thing.id for thing in found))
    return found


def count(inquiry: Inquiry, op: Count) -> Finding:
    op = op.model_copy(update={"object": inquiry.with_its_place_settled(op.object)})
    found = inquiry.counted(op.object)
    inquiry.cite(*found)
    if reason := absence.why_incomplete(inquiry):
        raise unknown(sentence(f"I can't tell: {_tally(op.object, found)} that I know of, but {reason}"))
    if borderline := close_calls.in_a_count(inquiry, Description.of(op.object), found):
        text = f"{_tally(op.object, found)}, but {wording.several(borderline)} could be counted either way"
        raise Unanswerable("ambiguous", sentence(text), tuple(thing.id for thing in (*found, *borderline)))
    if not found and (op.answer == "parity" or (op.bound and op.bound.test == "multiple")):
        raise unknown(sentence(f"{_tally(op.object, found)}, though the question takes some to be there"))
    if op.answer == "parity":
        parity = "odd" if len(found) % 2 else "even"
        return Finding(sentence(f"{parity}: {_tally(op.object, found)}"), parity)
    return Finding(sentence(_tally(op.object, found)), len(found))


def exists(inquiry: Inquiry, op: Exists) -> Finding:
    op = op.model_copy(update={"object": inquiry.with_its_place_settled(op.object)})
    found = inquiry.counted(op.object)
    inquiry.cite(*found, located=len(found) == 1)
    gone = [] if found else inquiry.matches(op.object, missing=True).objects
    inquiry.cite(*gone)
    if found and isinstance(op.object, Description) and op.object.conditions:
        return yes_or_no(True, wording.stated(wording.several(found), op.object.conditions, len(found) > 1))
    return yes_or_no(bool(found), _tally(op.object, found) + " now, though I saw one earlier" * bool(gone))


def _tally(asked: Thing, found: Sequence[Object]) -> str:
    if not found:
        return wording.none_of(asked)
    many, noun = len(found) > 1, noun_of(asked)
    number = counted(len(found), noun if many else wording.singular(noun, found[0].label))
    if isinstance(asked, Description) and asked.conditions and not asked.among:
        return wording.stated(number, asked.conditions, many)
    return f"there {'are' if many else 'is'} {number}{qualifiers(asked)}"


def _gone_from_there(inquiry: Inquiry, op: Check) -> Object | None:
    """A missing thing may be anywhere but where it was: that place has been seen empty."""
    (rule, *others), asked = op.conditions, op.object
    if others or rule.negated or rule.test not in ("on", "inside", "under"):
        return None
    if not isinstance(asked, str | Description) or asked == ME:
        return None
    found = inquiry.matches(asked, missing=True).objects
    if len(found) != 1 or found[0].state != "missing":
        return None
    as_last_seen = as_known_then(inquiry.past.snapshot(found[0].last_seen), found[0])
    return found[0] if as_last_seen and inquiry.passing([as_last_seen], rule) else None


def check(inquiry: Inquiry, op: Check) -> Finding:
    if guessed := room_by_contents(inquiry, op):
        return guessed
    if gone := _gone_from_there(inquiry, op):
        inquiry.cite(gone)
        return yes_or_no(False, f"{be(the(gone))} {_STATES['missing']}")
    of_memory = all(rule.test in conditions.TRUE_OF_THE_MISSING for rule in op.conditions)
    if of_memory and isinstance(op.object, str | Description) and op.object != ME:
        spot = Spot.of(inquiry.thing(op.object, missing=True))
    else:
        spot = inquiry.spot(op.object)
    if any(rule.test == "moving" for rule in op.conditions):
        measures.require_watched(inquiry, spot)
    truths = [inquiry.hold([spot], rule)[0] for rule in op.conditions]
    failed = [rule for rule, truth in zip(op.conditions, truths, strict=True) if not truth]
    if spot.thing and failed and all(close_calls.against_no(inquiry, spot.thing, rule) for rule in failed):
        raise unknown(sentence(f"their boxes cannot tell whether {wording.stated(spot.name, failed)}"))
    facts = [
        rule.model_copy(update={"negated": rule.negated == truth})
        for rule, truth in zip(op.conditions, truths, strict=True)
        if all(truths) or not truth
    ]
    but = _but(inquiry, spot.thing, facts[-1]) if spot.thing else ""
    return yes_or_no(all(truths), wording.stated(spot.name, facts) + but)


def _but(inquiry: Inquiry, thing: Object, fact: Condition) -> str:
    """What a bare fact would leave the asker wrong about."""
    if fact.negated and inquiry.rooms.storeys.several and fact.test not in conditions.STATES:
        anchors = [anchor for anchor in inquiry.spots(fact.to) if not anchor.is_ground]
        ways = {inquiry.rooms.way(anchor.box.center, thing.box.center) for anchor in anchors}
        if ways and None not in ways:
            return ", but on another floor"
    if fact.negated and fact.test in ("on", "inside", "under"):
        return "".join(
            f", but {word} {telling_apart.which(inquiry, other)}"
            for word, other in telling_apart.relations(inquiry, thing)[:1]
        )
    if not fact.negated and fact.test == "in_reach" and (over := in_the_way(inquiry, thing)):
        return f", but {be(wording.several(over), many=len(over) > 1)} in the way"
    return ""


def describe(inquiry: Inquiry, op: Describe) -> Finding:
    thing = inquiry.thing(op.object, missing=True)
    if op.attribute == "state":
        return Finding(sentence(f"{be(the(thing))} {_STATES[thing.state]}"), thing.state)
    if op.attribute == "color":
        if (color := color_of(thing)) is None:
            raise unknown(f"I haven't seen the colour of {the(thing)}.")
        return Finding(sentence(f"{be(f'the {thing.label}')} {color}"), color)
    text = sentence(f"{be(wording.it(the(thing)))} {the(thing)} ({thing.id}), {inquiry.say_size(thing.box)}")
    return Finding(text, thing.name if op.attribute == "name" else thing.label, things=[thing])
