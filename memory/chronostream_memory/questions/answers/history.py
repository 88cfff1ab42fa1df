"""When things were seen, and what has happened to them."""

import math
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from chronostream_memory.geometry.arrays import Vec2
from chronostream_memory.geometry.gaps import floor_gaps_m
from chronostream_memory.graph.model import Event, EventType, Object
from chronostream_memory.graph.spans import joined, unpacked
from chronostream_memory.language import wording
from chronostream_memory.language.errors import Unanswerable, unknown
from chronostream_memory.language.references import Description
from chronostream_memory.language.resolution.absence import has_looked
from chronostream_memory.language.resolution.moments import Turns, as_known_then, box_at
from chronostream_memory.language.resolution.spot import Spot
from chronostream_memory.language.wording import listed, sentence, the
from chronostream_memory.questions import telling
from chronostream_memory.questions.finding import Finding, yes_or_no
from chronostream_memory.questions.inquiry import Inquiry
from chronostream_memory.questions.operations import Changes, When

MAX_MOMENTS = 64
"""At which conditions are tested, in a search for when they held."""
MAX_EVENTS_CITED = 200

_CHANGES: tuple[EventType, ...] = ("appeared", "moved", "missing")
_VERBS = {"moved": "moved", "missing": "went missing", "occluded": "became hidden"}


def when(inquiry: Inquiry, op: When) -> Finding:
    unmet = [asked for asked in op.objects if not inquiry.matches(asked, missing=True).objects]
    if (op.answer, op.event) == ("whether", "seen") and unmet and not inquiry.counted(unmet[0], missing=True):
        return yes_or_no(
            False, f"I haven't seen any {wording.noun_of(unmet[0])}{wording.qualifiers(unmet[0])}"
        )
    kinds = [inquiry.ever(asked) for asked in op.objects]
    names = listed(
        the(kind[0]) if len(kind) == 1 else f"one of the {wording.plural(kind[0].label)}" for kind in kinds
    )
    since = inquiry.since(op.since)
    inquiry.cite(*(thing for kind in kinds for thing in kind))
    if op.event == "seen":
        spans = _seen_spans(inquiry, kinds, since, by_turn=op.answer == "turn")
        if op.answer == "duration":
            total_s = sum(end - start for start, end in spans)
            return Finding(f"I have had {names} in sight for {inquiry.say(total_s, 's')}.", total_s, "s")
        times = [t for span in spans for t in span]
        names += " together" * (len(kinds) > 1)
        did, never = f"I {op.which} saw {names}", f"I haven't seen {names}"
    elif op.event in ("nearest", "farthest"):
        times = [_extreme_time(inquiry, inquiry.thing(op.objects[0]), since, op.event == "nearest")]
        did = never = f"you were {op.event} {'to' if op.event == 'nearest' else 'from'} {names}"
    elif op.event == "holds":
        times = _times_holding(inquiry, op, since)
        state = wording.qualifiers(Description(conditions=op.conditions))
        did = wording.be(names, past=True, many=len(kinds) > 1) + state
        never = f"I know of no time when {did}"
    else:
        events = _events(inquiry, [thing for kind in kinds for thing in kind], since, (op.event,))
        inquiry.cite_events(*(events[:1] if op.which == "first" else events[-1:]))
        if op.answer == "duration":
            thing = inquiry.thing(op.objects[0], missing=True)
            return (
                _resting(inquiry, thing)
                if op.event == "moved"
                else _lasting(inquiry, thing, op.event, events)
            )
        times = [event.t for event in events]
        did, never = f"{names} {_VERBS[op.event]}", f"I have no record that {names} {_VERBS[op.event]}"
    if not times:
        never += " in that time" * (since > -math.inf)
        if op.answer == "whether":
            return yes_or_no(False, never)
        raise unknown(sentence(never))
    return at_time(inquiry, min(times) if op.which == "first" else max(times), op.answer, did)


def _lasting(inquiry: Inquiry, thing: Object, state: str, events: Sequence[Event]) -> Finding:
    word = state.replace("occluded", "hidden")
    if thing.state != state or not events:
        raise unknown(sentence(f"{wording.be(the(thing))} not {word}, as far as I know"))
    t = events[-1].t
    noticed, last = inquiry.say_clock(t), inquiry.say_clock(thing.last_seen)
    since = f"I noticed {noticed}, and last saw {wording.it(the(thing), 'object')} {last}"
    text = f"{wording.have(the(thing))} been {word} for {wording.duration(inquiry.t - t)}: {since}"
    return Finding(sentence(text), inquiry.t - t, "s")


def _resting(inquiry: Inquiry, thing: Object) -> Finding:
    if thing.state == "missing" or not thing.rests or thing.rests[-1].until is not None:
        raise unknown(sentence(f"{wording.be(the(thing))} not at rest in any place that I know"))
    t, been = thing.rests[-1].since, f"{wording.have(the(thing))} been there for"
    lasted, it = wording.duration(inquiry.t - t), wording.it(the(thing), "object")
    if len(thing.rests) == 1:
        raise unknown(sentence(f"{been} at least {lasted}: I did not see {it} arrive"))
    return Finding(
        sentence(f"{been} {lasted}: I first saw {it} there {inquiry.say_clock(t)}"), inquiry.t - t, "s"
    )


def at_time(inquiry: Inquiry, t: float, answer: str, did: str) -> Finding:
    said = f"{did} {inquiry.say_time(t)}"
    match answer:
        case "whether":
            return yes_or_no(True, said)
        case "turn":
            turn = Turns(inquiry.now).of(t)
            return Finding(sentence(f"{did} in turn {turn}"), turn)
        case "ago":
            return Finding(sentence(said), inquiry.t - t, "s")
        case "duration":
            raise Unanswerable(
                "unsupported",
                "`duration` goes only with the events `seen`, `moved`, `missing` and `occluded`.",
            )
    return Finding(sentence(said), t, "s", elapsed_s=t - inquiry.started_t)


def _seen_spans(
    inquiry: Inquiry, kinds: Sequence[Sequence[Object]], since: float, *, by_turn: bool
) -> list[Vec2]:
    """When one of each kind was in sight."""
    start_t = math.nextafter(since, math.inf)
    common: list[Vec2] = [(start_t, inquiry.t)]
    for kind in kinds:
        spans = [span for thing in kind for span in (*unpacked(thing.spans), (thing.first_seen,) * 2)]
        if by_turn and len(kinds) > 1:
            turns = Turns(inquiry.now)
            spans = [(turns.ends[turns.of(start)], turns.ends[turns.of(end)]) for start, end in spans]
        shared = ((max(a, c), min(b, d)) for a, b in common for c, d in joined(spans))
        common = [(start, end) for start, end in shared if start <= end]
    return common


def _extreme_time(inquiry: Inquiry, thing: Object, since: float, nearest: bool) -> float:
    trail = [step for step in inquiry.trail if step.t > since] or [inquiry.me.camera]
    points, times = np.array([step.position for step in trail]), np.array([step.t for step in trail])
    gaps = floor_gaps_m(thing.box, points)
    for rest in reversed(thing.rests):
        if rest.until is not None:
            gaps[times <= rest.until] = floor_gaps_m(rest.box, points[times <= rest.until])
    return float(times[gaps.argmin() if nearest else gaps.argmax()])


def _times_holding(inquiry: Inquiry, op: When, since: float) -> list[float]:
    """The first or last of the moments at which every condition is true of every thing."""
    if not op.conditions:
        raise Unanswerable("unsupported", "The event `holds` needs `conditions`.")
    things = [inquiry.thing(asked, missing=True) for asked in op.objects]
    if op.answer == "turn":
        times = list(Turns(inquiry.now).ends.values())[-MAX_MOMENTS:]
    else:
        own = [event.t for event in _events(inquiry, things, since, ())][-MAX_MOMENTS // 2 :]
        walk = inquiry.trail if inquiry.me.observer else []
        times = [*own, *(step.t for step in walk[:: len(walk) // (MAX_MOMENTS // 2) + 1]), inquiry.t]
    for t in sorted({t for t in times if t > since}, reverse=op.which == "last"):
        then = inquiry.at(t)
        spots = [Spot.of(_with_hindsight(inquiry, then, thing)) for thing in things]
        try:
            if all(all(then.hold(spots, rule)) for rule in op.conditions):
                return [t]
        except Unanswerable as gap:
            # What a condition is against may not have been known yet.
            if gap.status != "unknown" or then is inquiry:
                raise
    return []


def _with_hindsight(inquiry: Inquiry, then: Inquiry, thing: Object) -> Object:
    known = as_known_then(then.now, thing) or replace(thing, state="out_of_view", relations=())
    return replace(known, box=box_at(inquiry.past, thing, then.t))


def _events(
    inquiry: Inquiry, things: Sequence[Object] | None, since: float, types: Sequence[str]
) -> list[Event]:
    ids = {name for thing in things or () for name in (thing.id, *thing.aliases)}
    return [
        event
        for event in inquiry.events
        if event.t > since and (things is None or event.object in ids) and (not types or event.type in types)
    ]


def changes(inquiry: Inquiry, op: Changes) -> Finding:
    things = None if op.object is None else inquiry.ever(op.object)
    inquiry.cite(*things or ())
    if op.answer == "origin" and things and len(things) == 1 and things[0].velocity_mps and things[0].rests:
        return _last_rest(inquiry, things[0])
    events = _events(inquiry, things, inquiry.since(op.since), op.types or _usual_types(op))
    if not op.types and op.object is None:
        events = [event for event in events if not _was_merged_away(inquiry, event)]
    if not events and not has_looked(inquiry):
        raise unknown("I can't tell: nothing has been perceived yet.")
    subject = f" to {listed(map(the, things))}" if things else ""
    nothing = f"I saw nothing{' of that kind' * bool(op.types)} happen{subject}"
    if op.answer in ("cause", "object", "origin"):
        return _latest(inquiry, op, events, nothing)
    inquiry.cite_events(*events[-MAX_EVENTS_CITED:])
    told = telling.all_told(inquiry, events)
    if op.answer == "whether":
        return Finding(f"Yes. {told}", True) if events else yes_or_no(False, nothing)
    if op.answer == "count":
        return Finding(f"{sentence(wording.times(len(events)))} {told}".strip(), len(events))
    changed = {
        thing.id: thing for event in events if event.object and (thing := inquiry.now.get(event.object))
    }
    text = told or sentence(nothing)
    return Finding(text, text, details={"objects": list(changed)}, things=list(changed.values()))


def _usual_types(op: Changes) -> tuple[EventType, ...]:
    if op.answer == "origin":
        return ("moved",)
    if op.answer in ("cause", "whether", "count"):
        return ("moved", "missing") if op.object is not None else _CHANGES
    return _CHANGES if op.object is None else (*_CHANGES, "occluded", "reappeared")


def _was_merged_away(inquiry: Inquiry, event: Event) -> bool:
    """A moved thing may first appear as its own twin."""
    return event.type == "appeared" and event.object not in inquiry.now.objects


def _last_rest(inquiry: Inquiry, thing: Object) -> Finding:
    """A move that is still under way has no event yet."""
    origin = inquiry.to_client(thing.rests[-1].box.center)
    text = f"{wording.be(the(thing))} still moving, and last rested at {wording.position(origin)}"
    return Finding(sentence(text), origin, "m")


def _latest(inquiry: Inquiry, op: Changes, events: Sequence[Event], nothing: str) -> Finding:
    # A move matters more than a first sighting, which may only mean that the camera turned.
    notable = [event for event in events if event.type != "appeared"] or events
    if not notable:
        raise unknown(sentence(nothing))
    event = notable[-1]
    inquiry.cite_events(event)
    told = telling.told(inquiry, event)
    if op.answer == "origin" and event.origin:
        origin = inquiry.to_client(event.origin)
        mover = inquiry.now.get(event.object or "")
        came = f"{wording.it(the(mover)) if mover else 'it'} came from {wording.position(origin)}"
        return Finding(f"{told} {sentence(came)}", origin, "m")
    if op.answer == "object" and event.object and (thing := inquiry.now.get(event.object)):
        others = (inquiry.now.get(other.object) for other in reversed(notable) if other.object)
        changed = {other.id: other for other in others if other}
        return Finding(told, thing.id, details={"objects": list(changed)}, things=list(changed.values()))
    if op.answer == "cause" and event.cause:
        culprit = inquiry.now.get(event.cause.object) if event.cause.object else None
        inquiry.cite(*filter(None, [culprit]))
        details = {"action": event.cause.action, "object": event.cause.object}
        text = telling.told_with_cause(inquiry, event)
        return Finding(text, event.cause.kind, details=details, things=[culprit] if culprit else None)
    raise unknown(f"{told} I know no {op.answer} for that.")
