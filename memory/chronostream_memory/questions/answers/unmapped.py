"""Which kind of room the observer is in, where a client sends boxes and so there is no map."""

from chronostream_memory.geometry.gaps import floor_gap_m
from chronostream_memory.language import names, wording
from chronostream_memory.language.nouns import ROOMS
from chronostream_memory.language.references import ME, Description
from chronostream_memory.language.resolution.rooms import OTHER_WORDS, telltales
from chronostream_memory.language.resolution.sight import Screens
from chronostream_memory.language.resolution.spot import point
from chronostream_memory.questions.finding import Finding, yes_or_no
from chronostream_memory.questions.inquiry import Inquiry
from chronostream_memory.questions.operations import Check

SAME_ROOM_M, ANY_ROOM_M = 2.5, 6.0
"""In plain sight, a thing this near is taken to be in the observer's room; and so far off, it may be."""


def room_by_contents(inquiry: Inquiry, op: Check) -> Finding | None:
    """None unless it asks that, and the things round the observer leave no doubt."""
    rule, now = op.conditions[0], inquiry.now
    place = (
        rule.to.noun if isinstance(rule.to, Description) and rule.to == rule.to.without_tests() else rule.to
    )
    if op.object != ME or op.conditions[1:] or rule.test != "inside" or not isinstance(place, str):
        return None
    asked = OTHER_WORDS.get(names.bare(place), names.bare(place))
    if asked not in ROOMS or now.has_surfaces or names.named(now, place) or inquiry.me.at is None:
        return None
    screens, eye = Screens(inquiry), inquiry.me.position
    signs = [
        (kind, ROOMS[kind][0] == noun, thing, gap_m)
        for kind, noun, thing in telltales(now)
        if thing.state != "missing"
        if (gap_m := floor_gap_m(thing.box, point(eye))) < ANY_ROOM_M and not screens.hide(thing.box, eye)
    ]
    chief = {kind: thing for kind, is_chief, thing, gap_m in signs if is_chief and gap_m < SAME_ROOM_M}
    is_there = chief.keys() == {asked}
    if not (is_there or (chief and all(kind != asked for kind, *_ in signs))):
        return None
    things = list(dict.fromkeys(chief.values()))
    inquiry.cite(*things)
    seeming = f"{'' if is_there else 'not '}{wording.a(asked)}"
    return yes_or_no(
        is_there != rule.negated, f"this is {seeming}, going by {wording.several(things)} near you"
    )
