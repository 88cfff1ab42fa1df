"""What there is, and where."""

import math
from collections.abc import Sequence

from chronostream_memory.graph.model import Object
from chronostream_memory.questions import conditions, measures, selection, wording
from chronostream_memory.questions.answer import unknown
from chronostream_memory.questions.answers.handling import in_the_way
from chronostream_memory.questions.bearings import ANGLES_DEG, COMPASS_DEG, apart_deg
from chronostream_memory.questions.finding import Finding, yes_or_no
from chronostream_memory.questions.moments import as_known_then
from chronostream_memory.questions.naming import color_of
from chronostream_memory.questions.operations import Check, Count, Describe, Exists, Find, Where
from chronostream_memory.questions.options import option_texts
from chronostream_memory.questions.references import ME, Condition, Description, Pick, Thing
from chronostream_memory.questions.scene import Scene
from chronostream_memory.questions.spot import Spot
from chronostream_memory.questions.wording import be, counted, noun_of, qualifiers, sentence, the

_STATES = {
    "visible": "in view",
    "occluded": "hidden",
    "out_of_view": "out of view",
    "held": "being held",
    "missing": "missing: I have seen the place empty",
}


def where(scene: Scene, op: Where) -> Finding:
    if op.seen and isinstance(op.object, str | Description) and op.object != ME:
        return _where_seen(scene, scene.thing(op.object, missing=True), op.seen)
    spot = scene.spot(op.object)
    position, thing = scene.to_client(spot.box.center), spot.thing
    phrases = selection.relations(scene, thing) if thing else []
    parts = [f"{word} {the(other)}" for word, other in phrases[:1]]
    located = scene.me.at is not None and scene.me.facing_deg is not None and not spot.is_me
    parts += [selection.whereabouts(scene, spot.box)] if located else []
    text = sentence(f"{be(spot.name)} {', '.join([*parts, f'at {wording.position(position)}'])}")
    bearing_deg = scene.me.bearing_deg(spot.box.center) if located else None
    return Finding(text, position, "m", bearing_deg=bearing_deg, phrases=phrases)


def _where_seen(scene: Scene, thing: Object, which: str) -> Finding:
    t = thing.first_seen if which == "first" else thing.last_seen
    if which == "first":
        box = scene.box_at(thing, t)
    else:
        # A hidden thing may have been carried off since.
        box = scene.box_at(thing, t) if thing.inferred else thing.box
    then = scene.at(t)
    phrases = selection.relations(then, known) if (known := then.now.get(thing.id)) else []
    position = scene.to_client(box.center)
    parts = [*(f"{word} {the(other)}" for word, other in phrases[:1]), f"at {wording.position(position)}"]
    text = f"I {which} saw {the(thing)} {scene.say_time(t)}, {', '.join(parts)}."
    return Finding(text, position, "m", phrases=phrases)


def find(scene: Scene, op: Find) -> Finding:
    asked = Description(noun=op.object) if isinstance(op.object, str) else op.object
    if asked.pick and not asked.among and (options := option_texts(scene.inquiry.options)) and all(options):
        for option in options:
            scene.things(option, missing=True)
        asked = asked.model_copy(update={"among": tuple(options)})
    found = _by_relevance(scene, scene.counted(asked), asked)
    scene.cite(*found, located=len(found) == 1)
    details = {"objects": [thing.id for thing in found]}
    if not found:
        text = sentence(wording.none_of(asked)) + _nearest_instead(scene, asked)
        return Finding(text, None, details=details, things=[])
    names = wording.several(found)
    if asked.conditions and not asked.pick:
        text = wording.stated(names, asked.conditions, many=len(found) > 1)
    elif len(found) == 1:
        text = f"it is {names}, {selection.whereabouts(scene, found[0].box)}"
    else:
        text = f"I know of {names}"
    return Finding(sentence(text), found[0].id, details=details, things=found)


def _nearest_instead(scene: Scene, asked: Description) -> str:
    """Nearness has a limit that the asker never chose, so what lies just beyond it is worth a word."""
    if asked.conditions != (Condition(test="near"),) or asked.pick:
        return ""
    nearest = scene.matches(asked.model_copy(update={"conditions": (), "pick": Pick(by="distance")})).objects
    return "".join(
        f" The nearest is {the(each)}, {selection.whereabouts(scene, each.box)}." for each in nearest
    )


def _by_relevance(scene: Scene, things: list[Object], asked: Description) -> list[Object]:
    """What is "to the left" is first of all what is near and squarely to the left."""
    rule = next((rule for rule in asked.conditions if not rule.negated), None)
    if len(things) < 2 or rule is None or not (rule.test in ANGLES_DEG or rule.test in ("near", "under")):
        return things
    anchor = scene.spots(rule.to)[0]
    weights = [math.dist(thing.box.center, anchor.box.center) for thing in things]
    if rule.test in ANGLES_DEG:
        bearing = conditions.bearings_from(scene, anchor, compass=rule.test in COMPASS_DEG)
        offs_deg = (apart_deg(bearing(thing.box), ANGLES_DEG[rule.test]) for thing in things)
        weights = [w * (1 + (off_deg / 30) ** 2) for w, off_deg in zip(weights, offs_deg, strict=True)]
    return [things[index] for index in sorted(range(len(things)), key=weights.__getitem__)]


def count(scene: Scene, op: Count) -> Finding:
    found = scene.counted(op.object)
    scene.cite(*found)
    return Finding(sentence(_tally(op.object, found)), len(found))


def exists(scene: Scene, op: Exists) -> Finding:
    found = scene.counted(op.object)
    scene.cite(*found, located=len(found) == 1)
    gone = [] if found else scene.matches(op.object, missing=True).objects
    scene.cite(*gone)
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


def _gone_from_there(scene: Scene, op: Check) -> Object | None:
    """A missing thing may be anywhere but where it was: that place has been seen empty."""
    (rule, *others), asked = op.conditions, op.object
    if others or rule.negated or rule.test not in ("on", "inside", "under"):
        return None
    if not isinstance(asked, str | Description) or asked == ME:
        return None
    found = scene.matches(asked, missing=True).objects
    if len(found) != 1 or found[0].state != "missing":
        return None
    as_last_seen = as_known_then(scene.past.snapshot(found[0].last_seen), found[0])
    return found[0] if as_last_seen and conditions.passing(scene, [as_last_seen], rule) else None


def check(scene: Scene, op: Check) -> Finding:
    if gone := _gone_from_there(scene, op):
        scene.cite(gone)
        return yes_or_no(False, f"{be(the(gone))} {_STATES['missing']}")
    of_memory = all(rule.test in conditions.TRUE_OF_THE_MISSING for rule in op.conditions)
    if of_memory and isinstance(op.object, str | Description) and op.object != ME:
        spot = Spot.of(scene.thing(op.object, missing=True))
    else:
        spot = scene.spot(op.object)
    if any(rule.test == "moving" for rule in op.conditions):
        measures.require_watched(scene, spot)
    truths = [conditions.hold(scene, [spot], rule)[0] for rule in op.conditions]
    facts = [
        rule.model_copy(update={"negated": rule.negated == truth})
        for rule, truth in zip(op.conditions, truths, strict=True)
        if all(truths) or not truth
    ]
    but = _but(scene, spot.thing, facts[-1]) if spot.thing else ""
    return yes_or_no(all(truths), wording.stated(spot.name, facts) + but)


def _but(scene: Scene, thing: Object, fact: Condition) -> str:
    """What a bare fact would leave the asker wrong about."""
    if fact.negated and fact.test in ("on", "inside", "under"):
        return "".join(f", but {word} {the(other)}" for word, other in selection.relations(scene, thing)[:1])
    if not fact.negated and fact.test == "in_reach" and (over := in_the_way(scene, thing)):
        return f", but {be(wording.several(over), many=len(over) > 1)} in the way"
    return ""


def describe(scene: Scene, op: Describe) -> Finding:
    thing = scene.thing(op.object, missing=True)
    if op.attribute == "state":
        return Finding(sentence(f"{be(the(thing))} {_STATES[thing.state]}"), thing.state)
    if op.attribute == "color":
        if (color := color_of(thing)) is None:
            raise unknown(f"I haven't seen the colour of {the(thing)}.")
        return Finding(sentence(f"{be(f'the {thing.label}')} {color}"), color)
    text = sentence(f"{be(wording.it(the(thing)))} {the(thing)} ({thing.id}), {scene.say_size(thing.box)}")
    return Finding(text, thing.name if op.attribute == "name" else thing.label, things=[thing])
