"""What would fit where, and what is in the way."""

import math

from chronostream_memory.graph.model import Object
from chronostream_memory.language import names, wording
from chronostream_memory.language.errors import Unanswerable, unknown
from chronostream_memory.language.references import ME
from chronostream_memory.language.wording import be, sentence, the
from chronostream_memory.questions.answers.layout import opening_m
from chronostream_memory.questions.finding import Finding, yes_or_no
from chronostream_memory.questions.inquiry import Inquiry
from chronostream_memory.questions.operations import Blockers, Fits

PERSON_M = (0.45, 0.45, 1.7)
TABLE_TOP_M = 0.06
"""The thickness allowed for the top of a table, under which its box is taken to be empty."""

_STANDS_ON_LEGS = ("table", "desk", "bench")


def fits(inquiry: Inquiry, op: Fits) -> Finding:
    name, (width_m, length_m, height_m) = _load(inquiry, op)
    target = inquiry.spot(op.target)
    if op.way in ("through", "between"):
        other = None if op.other is None else inquiry.spot(op.other)
        if op.way == "between" and other is None:
            raise Unanswerable("unsupported", "`between` needs `other`, the second side of the gap.")
        gap_m = opening_m(inquiry, target, other)
        headroom_m = target.box.height_m if target.thing and other is None else math.inf
        facts = f"{be(name)} {inquiry.say(width_m, 'm')} wide, and the gap is {inquiry.say(gap_m, 'm')}"
        if height_m > headroom_m:
            facts += (
                f"; it is {inquiry.say(height_m, 'm')} high, with room for {inquiry.say(headroom_m, 'm')}"
            )
        upright = width_m <= gap_m and height_m <= headroom_m
        least, middle, _ = sorted((width_m, length_m, height_m))
        if not upright and op.object != ME and least <= gap_m and middle <= headroom_m:
            facts += ". It would go through tipped over"
        return yes_or_no(upright, facts)
    if target.thing is None:
        raise unknown(f"I know the sizes of objects, not of {target.name}.")
    room_m = target.box.width_m, target.box.length_m
    headroom_m = math.inf if op.way == "on" else _headroom_m(inquiry, target.thing, op.way, height_m)
    level = (op.way == "under" and width_m <= room_m[1]) or _fits_flat((width_m, length_m), room_m)
    sides = [(length_m, width_m), room_m[::-1]]
    if math.isfinite(headroom_m):
        sides = [(*sides[0], height_m), (*sides[1], headroom_m)]  # type: ignore[list-item]
    needs, has = (" by ".join(inquiry.say(side_m, "m") for side_m in each) for each in sides)
    return yes_or_no(
        level and height_m <= headroom_m,
        f"{be(name)} {needs}, and there is room for {has} {op.way} {target.name}",
    )


def _load(inquiry: Inquiry, op: Fits) -> tuple[str, tuple[float, float, float]]:
    if op.size_m:
        width_m, length_m, height_m = (*op.size_m, *(op.size_m[0], 0.0)[len(op.size_m) - 1 :])
        return "it", (min(width_m, length_m), max(width_m, length_m), height_m)
    if op.object == ME:
        return "a person", PERSON_M
    thing = inquiry.thing(op.object, missing=True)
    return the(thing), (thing.box.width_m, thing.box.length_m, thing.box.height_m)


def _fits_flat(inner: tuple[float, float], outer: tuple[float, float]) -> bool:
    """Whether one rectangle goes within another, square or aslant (Carver's condition). Short sides first."""
    (q, p), (b, a) = inner, outer
    if q > b or p <= a:
        return q <= b
    return p > q and ((a + b) / (p + q)) ** 2 + ((a - b) / (p - q)) ** 2 >= 2


def _headroom_m(inquiry: Inquiry, target: Object, way: str, height_m: float) -> float:
    box = target.box
    if way == "inside":
        # A thing may stand out of an open tray and still be in it.
        return math.inf if target.basin_m > 0 else box.height_m
    ground_z_m = inquiry.rooms.ground_z_m(box.center[2])
    raised_m = 0.0 if ground_z_m is None else box.bottom_m - ground_z_m
    if any(target in names.named(inquiry.now, noun) for noun in _STANDS_ON_LEGS):
        return max(raised_m, 0.0) + box.height_m - TABLE_TOP_M
    if not target.relations and raised_m > box.height_m / 2:
        return raised_m
    if height_m > box.height_m:
        return box.height_m
    raise unknown(f"I can't tell how much room there is under {the(target)}.")


def blockers(inquiry: Inquiry, op: Blockers) -> Finding:
    spot = inquiry.spot(op.object)
    if spot.thing is None:
        raise unknown(f"I can only tell that of an object, not of {spot.name}.")
    order = in_the_way(inquiry, spot.thing)
    inquiry.cite(*order)
    steps = ", then ".join(map(the, order[: wording.MAX_SPOKEN]))
    text = f"move {steps} to free {spot.name}" if order else f"nothing has to be moved to free {spot.name}"
    match op.answer:
        case "whether":
            return yes_or_no(bool(order), text)
        case "count":
            return Finding(sentence(text), len(order))
        case "first":
            return Finding(sentence(text), order[0].id if order else None, things=order[:1])
    return Finding(sentence(text), [thing.id for thing in order], things=order, ordered=True)


def in_the_way(inquiry: Inquiry, target: Object) -> list[Object]:
    """What lies on or over it, or on whatever it is in; from the top down."""
    above: dict[str, list[Object]] = {}
    for thing in inquiry.now.objects.values():
        for relation in thing.relations:
            if relation.type != "inside" and thing.state != "missing":
                above.setdefault(relation.object, []).append(thing)
    order: list[Object] = []
    visited = {target.id}

    def clear(name: str) -> None:
        for thing in sorted(above.get(name, ()), key=lambda thing: -thing.box.top_m):
            if thing.id not in visited:
                visited.add(thing.id)
                clear(thing.id)
                order.append(thing)

    for relation in target.relations:
        if relation.type == "inside":
            clear(relation.object)
    clear(target.id)
    return order
