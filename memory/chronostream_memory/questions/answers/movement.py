"""How the observer and the things around it have moved, and are moving."""

import itertools
import math

import numpy as np

from chronostream_memory.geometry.arrays import Vec3, vec3
from chronostream_memory.geometry.gaps import floor_gaps_m, gap_m
from chronostream_memory.graph.model import Observer
from chronostream_memory.language import wording
from chronostream_memory.language.bearings import DirectionForm, bearing_deg, signed_deg
from chronostream_memory.language.errors import unknown
from chronostream_memory.language.references import ME
from chronostream_memory.language.resolution import measures
from chronostream_memory.language.resolution.moments import box_at
from chronostream_memory.language.resolution.spot import Spot, point
from chronostream_memory.language.wording import be, listed, sentence
from chronostream_memory.questions.answers.geometry import worded
from chronostream_memory.questions.answers.history import at_time
from chronostream_memory.questions.finding import Finding, yes_or_no
from chronostream_memory.questions.inquiry import Inquiry
from chronostream_memory.questions.operations import Motion, Sense, Travel, Trend, Visits

UNMOVED_M = 0.01
UNTURNED_DEG = 2.0
TURNING_DPS = 8.0
VISIT_M = 1.0
LEFT_M = 1.75
"""A visit ends only this far away, so that lingering at its edge is not counted many times."""

_WAYS = {"front": "forward", "back": "backward", "above": "up", "below": "down"}


def travel(inquiry: Inquiry, op: Travel) -> Finding:
    since = max(inquiry.since(op.since), inquiry.started_t)
    if op.object == ME:
        now, then = inquiry.me.camera, inquiry.observer_at(since)
        if op.measure in ("turn", "sense"):
            return _turn(inquiry, op, then, now)
        subject, heading_deg = "you have", then.heading_deg
        offset = vec3(np.subtract(now.position, then.position))
        straight_m, path_m = math.hypot(*offset[:2]), now.path_m - then.path_m
    else:
        thing = inquiry.thing(op.object)
        inquiry.cite(thing, located=True)
        if op.measure in ("turn", "sense"):
            raise unknown("I follow the observer's turns, not those of objects.")
        moves = [e for e in inquiry.events if e.type == "moved" and e.object == thing.id and e.t > since]
        inquiry.cite_events(*moves)
        start = box_at(inquiry.past, thing, since).center
        stops = [start, *(move.position for move in moves[:-1] if move.position), thing.box.center]
        subject, heading_deg = wording.have(wording.the(thing)), inquiry.me.facing_deg or 0.0
        offset = vec3(np.subtract(thing.box.center, start))
        straight_m, path_m = math.hypot(*offset), sum(map(math.dist, stops, stops[1:]))
    match op.measure:
        case "path":
            return Finding(sentence(f"{subject} travelled {inquiry.say(path_m, 'm')}"), path_m, "m")
        case "displacement":
            text = f"{subject} moved {inquiry.say(straight_m, 'm')}, in a straight line"
            return Finding(sentence(text if straight_m else f"{subject} not moved"), straight_m, "m")
        case "rise":
            text = f"{subject} gone {'up' if offset[2] >= 0 else 'down'} {inquiry.say(abs(offset[2]), 'm')}"
            return Finding(sentence(text), offset[2], "m")
    if op.object != ME and op.form != "vertical":
        heading_deg = inquiry.me.heading_deg
    return _way(inquiry, offset, heading_deg, op.form, op.sense, f"{subject} moved")


def _way(
    inquiry: Inquiry, offset: Vec3, heading_deg: float, form: DirectionForm, sense: Sense | None, did: str
) -> Finding:
    if (abs(offset[2]) if form == "vertical" else math.hypot(*offset[:2])) < UNMOVED_M:
        return Finding(sentence(f"{did} neither way"), "still")
    if form == "vertical":
        word = "up" if offset[2] > 0 else "down"
        return Finding(sentence(f"{did} {word}"), word)
    compass = form.startswith("compass") or inquiry.offers_compass
    found = worded(
        inquiry, bearing_deg(offset, inquiry.north_deg if compass else heading_deg), form, sense, compass
    )
    way = (
        found.text
        if compass or form == "degrees"
        else " and ".join(_WAYS.get(w, w) for w in found.text.split("-"))
    )
    return found.saying(sentence(f"{did} {way}"))


def _turn(inquiry: Inquiry, op: Travel, then: Observer, now: Observer) -> Finding:
    clockwise_deg = signed_deg(then.heading_deg - now.heading_deg)
    sense = op.sense or ("clockwise" if clockwise_deg > 0 else "counterclockwise")
    angle_deg = (clockwise_deg if sense == "clockwise" else -clockwise_deg) % 360
    details = {"clockwise_deg": round(then.heading_deg - now.heading_deg, 2)}
    text = f"You have turned {inquiry.say(angle_deg, 'degrees')} {sense}."
    if op.measure == "turn":
        return Finding(text, angle_deg, "degrees", details, bearing_deg=clockwise_deg % 360)
    if abs(clockwise_deg) < UNTURNED_DEG:
        return Finding("You face the same way as then.", "still", None, details)
    word = "clockwise" if clockwise_deg > 0 else "counterclockwise"
    return Finding(f"You have turned {abs(clockwise_deg):.0f}° {word}.", word, None, details)


def trend(inquiry: Inquiry, op: Trend) -> Finding:
    since = max(inquiry.since(op.since), inquiry.started_t)

    def as_then(spot: Spot) -> Spot:
        if spot.is_me:
            return Spot(spot.name, point(inquiry.observer_at(since).position))
        return Spot(spot.name, box_at(inquiry.past, spot.thing, since)) if spot.thing else spot

    anchor, spots = inquiry.spot(op.to), [inquiry.spot(place) for place in op.objects]
    words, facts = [], []
    for spot in spots:
        now_m, then_m = gap_m(spot.box, anchor.box), gap_m(as_then(spot).box, as_then(anchor).box)
        words.append("same" if abs(now_m - then_m) < UNMOVED_M else "closer" if now_m < then_m else "farther")
        how = {"same": "as far as before from", "closer": "closer to", "farther": "farther from"}[words[-1]]
        facts.append(f"{how} {spot.name} ({inquiry.say(now_m, 'm')}, from {inquiry.say(then_m, 'm')})")
    said = f"{be(anchor.name)} {listed(facts)}"
    if op.expect:
        return yes_or_no(set(words) == {op.expect}, said)
    phrases = [(word, spot.thing) for word, spot in zip(words, spots, strict=True) if spot.thing]
    return Finding(sentence(said), words if len(words) > 1 else words[0], ordered=True, phrases=phrases)


def visits(inquiry: Inquiry, op: Visits) -> Finding:
    spot, since = inquiry.spot(op.place), inquiry.since(op.since)
    trail = [step for step in inquiry.trail if step.t > since] or [inquiry.me.camera]
    if spot.room is None:
        gaps_m = floor_gaps_m(spot.box, np.array([step.position for step in trail])).tolist()
        ways = (inquiry.rooms.way(step.position, spot.box.center) for step in trail)
        away_m = [math.inf if way else gap_m for way, gap_m in zip(ways, gaps_m, strict=True)]
    else:
        key, along = (
            inquiry.rooms.of(spot).key,
            inquiry.rooms.building.rooms_along([step.position for step in trail]),
        )
        away_m = [0.0 if room == key else math.inf if room else LEFT_M for room in along]
    there = list(
        itertools.accumulate(away_m, lambda was, m: m <= (LEFT_M if was else VISIT_M), initial=False)
    )
    stays = [
        [step.t for step, _ in steps]
        for inside, steps in itertools.groupby(zip(trail, there[1:], strict=True), lambda pair: pair[1])
        if inside
    ]
    where = "here" if spot.is_me else f"{'at' if spot.room is None else 'in'} {spot.name}"
    earlier = stays[:-1] if spot.is_me and there[-1] else stays
    if op.answer == "count":
        return Finding(f"You have been {where} {wording.times(len(stays))}.", len(stays))
    if op.answer == "again" and not spot.is_me:
        return yes_or_no(len(stays) > 1, f"you have been {where} {wording.times(len(stays))}")
    never = f"you haven't been {where}{' before' * spot.is_me}"
    if op.answer in ("whether", "again"):
        return (
            at_time(inquiry, earlier[-1][-1], "whether", f"you were {where}")
            if earlier
            else yes_or_no(False, never)
        )
    if not earlier:
        raise unknown(sentence(never))
    t = earlier[0][0] if op.answer == "first" else earlier[-1][-1]
    return at_time(inquiry, t, "time", f"you were {op.answer} {where}")


def motion(inquiry: Inquiry, op: Motion) -> Finding:
    spot = inquiry.spot(op.object)
    subject = be(spot.name)
    if op.measure in ("turning", "turn_rate"):
        return _turning(inquiry, spot, op.measure == "turn_rate")
    if op.measure in ("approach", "contact"):
        return _approach(inquiry, spot, inquiry.spot(op.to), op.measure == "contact")
    measures.require_watched(inquiry, spot)
    velocity = measures.velocity_mps(inquiry, spot)
    speed_mps = math.hypot(*velocity)
    moving = speed_mps >= measures.STILL_MPS
    text = sentence(f"{subject} moving at {inquiry.say(speed_mps, 'm/s')}" if moving else f"{subject} still")
    if op.measure == "speed":
        return Finding(text, speed_mps, "m/s")
    if op.measure == "direction" and moving:
        return _way(inquiry, velocity, inquiry.me.heading_deg, op.form, None, f"{subject} moving")
    return Finding(text, "moving" if moving else "still")


def _turning(inquiry: Inquiry, spot: Spot, as_rate: bool) -> Finding:
    if not spot.is_me:
        raise unknown("I follow the observer's turns, not those of objects.")
    rate_dps = inquiry.me.camera.turn_rate_dps
    word = "still" if abs(rate_dps) < TURNING_DPS else "left" if rate_dps > 0 else "right"
    rate = inquiry.say(abs(rate_dps), "degrees/s")
    text = "You are not turning." if word == "still" else f"You are turning {word} at {rate}."
    return Finding(text, abs(rate_dps), "degrees/s") if as_rate else Finding(text, word)


def _approach(inquiry: Inquiry, spot: Spot, other: Spot, as_time: bool) -> Finding:
    closing_mps = measures.closing_mps(inquiry, spot, other)
    pair, speed = f"{spot.name} and {other.name}", inquiry.say(abs(closing_mps), "m/s")
    if abs(closing_mps) < measures.STILL_MPS:
        measures.require_watched(inquiry, spot)
        word, text = "still", f"the distance between {pair} is not changing"
    elif closing_mps > 0:
        word, text = "approaching", f"{pair} are getting closer at {speed}"
    else:
        word, text = "receding", f"{pair} are moving apart at {speed}"
    if not as_time:
        return Finding(sentence(text), word)
    if word != "approaching":
        raise unknown(sentence(f"there is no contact ahead: {text}"))
    seconds = measures.contact_gap_m(spot, other) / closing_mps
    return Finding(sentence(f"{text}, and at that rate meet in {inquiry.say(seconds, 's')}"), seconds, "s")
