"""Small parts of replies, as a person would say them. The one who asks is "you"."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal

from chronostream_memory.graph.model import Object, definite
from chronostream_memory.language.bearings import COMPASS_DEG, word_for
from chronostream_memory.language.names import bare, is_plural, singulars
from chronostream_memory.language.nouns import ANYTHING, IRREGULAR_PLURALS
from chronostream_memory.language.references import IT, ME, THEM, Condition, Description, Measure, Pick, Place
from chronostream_memory.language.units import Unit

MAX_SPOKEN = 12

_SYMBOLS = {"m2": " m²", "cm2": " cm²", "ft2": " ft²", "m3": " m³", "cm3": " cm³", "ft3": " ft³"}
_SYMBOLS |= {"degrees": "°", "degrees/s": "° a second"}
_PLURALS = {one: many for many, one in IRREGULAR_PLURALS.items()} | {"shelf": "shelves", "knife": "knives"}

_TESTS = {
    "inside": "in {}",
    "supports": "carrying {}",
    "contains": "holding {}",
    "covers": "covering {}",
    "hides": "hiding {}",
    "same_room": "in the same room as {}",
    "with": "with {}",
    "opposite": "across from {}",
    "middle": "in the middle of {}",
    "end": "at an end of {}",
    "alone": "apart from its like",
    "same_floor": "on the same floor as {}",
    "same_color": "of the same colour as {}",
    "approaching": "approaching {}",
    "receding": "moving away from {}",
    "in_view": "in view",
    "in_reach": "within reach",
    "moved": "known to have moved",
    "new": "newly seen",
} | {
    word: word
    for word in (
        "hidden",
        "missing",
        "held",
        "moving",
        "seen",
        "upstairs",
        "downstairs",
        "upright",
        "lying",
        "tilted",
    )
}
_SOMEONE = ("someone", "somebody", "anyone", "anybody")
_CONVERSES = {"supports": "on", "contains": "in", "covers": "under", "hides": "hidden by"}
_STATES = ("hidden", "missing", "held", "moving", "new")
_EXTREMES: dict[Measure, tuple[str, str]] = {
    "longest": ("smallest", "largest"),
    "shortest": ("thinnest", "thickest"),
    "length": ("shortest", "longest"),
    "width": ("narrowest", "widest"),
    "height": ("shortest", "tallest"),
    "top": ("lowest", "highest"),
    "bottom": ("lowest", "highest"),
    "forward": ("front", "back"),
    "level": ("bottom", "top"),
    "distance": ("nearest", "farthest"),
    "floor_distance": ("nearest", "farthest"),
    "rightward": ("leftmost", "rightmost"),
    "speed": ("slowest", "fastest"),
    "first_seen": ("first to appear", "last to appear"),
    "last_seen": ("least recently seen", "most recently seen"),
}


def the(thing: Object) -> str:
    return definite(thing.name, thing.named)


def a(noun: str) -> str:
    return noun if is_plural(noun) else f"{'an' if noun[:1] in 'aeiou' else 'a'} {noun}"


def several(things: Sequence[Object]) -> str:
    """Namesakes are counted: "the cup and 3 chairs"."""
    counts, one_of_each = Counter(thing.name for thing in things), {thing.name: thing for thing in things}
    return listed(
        counted(count, name) if count > 1 else the(one_of_each[name]) for name, count in counts.items()
    )


def be(subject: str, past: bool = False, many: bool = False) -> str:
    """The subject with its "is" or "are". `many` is for a list, whose last word may be singular."""
    many = many or subject in ("you", "they") or is_plural(subject)
    return f"{subject} {('were' if many else 'was') if past else ('are' if many else 'is')}"


def have(subject: str, many: bool = False) -> str:
    return f"{subject} {'have' if many or subject == 'you' or is_plural(subject) else 'has'}"


def it(subject: str, role: Literal["subject", "object"] = "subject") -> str:
    return ("they" if role == "subject" else "them") if is_plural(subject) else "it"


def plural(noun: str) -> str:
    start, space, last = noun.rpartition(" ")
    if is_plural(noun) or last == "furniture":
        return noun
    if last.endswith("y") and last[-2:-1] not in "aeiou":
        return f"{noun[:-1]}ies"
    ending = "es" if last.endswith(("s", "x", "z", "ch", "sh")) else "s"
    return start + space + _PLURALS.get(last, last + ending)


def singular(noun: str, label: str = "") -> str:
    """`label` settles whether "glasses" is one thing."""
    if (label and noun.endswith(bare(label))) or not (is_plural(noun) or noun in IRREGULAR_PLURALS):
        return noun
    forms = singulars(noun) - {noun}
    return min(forms, key=lambda form: (not form.endswith(bare(label)), len(form), form))


def counted(count: int, noun: str) -> str:
    return f"{count} {noun if count == 1 else plural(noun)}"


def times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count} times")


def extreme(by: Measure, descending: bool) -> str:
    return _EXTREMES.get(by, ("smallest", "largest"))[descending]


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:] + ("" if text.endswith((".", "?")) else ".")


def listed(parts: Iterable[object], last: str = "and") -> str:
    words = list(map(str, parts))
    if len(words) > MAX_SPOKEN:
        words[MAX_SPOKEN - 1 :] = [f"{len(words) - MAX_SPOKEN + 1} more"]
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


def amount(value: float, unit: Unit) -> str:
    digits = 0 if abs(value) >= 100 or unit.startswith("degrees") else 1 if abs(value) >= 10 else 2
    number = f"{value:.{digits}f}" if abs(value) >= 0.1 or not digits else f"{value:.4f}"
    return (number.rstrip("0").rstrip(".") if "." in number else number) + _SYMBOLS.get(unit, f" {unit}")


def length(metres: float) -> str:
    return amount(round(metres * 100, 1), "cm") if 0 < metres < 0.2 else amount(metres, "m")


def duration(seconds: float) -> str:
    for size_s, unit in ((86400, "day"), (3600, "hour"), (60, "minute")):
        if seconds >= 2 * size_s:
            return counted(round(seconds / size_s), unit)
    return f"{round(seconds, 1 if seconds < 10 else 0):g} s"


def clock(elapsed_s: float) -> str:
    minutes, seconds = divmod(round(max(0.0, elapsed_s)), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"


def position(point: Sequence[float]) -> str:
    return f"({', '.join(f'{round(value, 2) + 0.0:.2f}' for value in point)})"


def toward(word: str, whom: str = "you") -> str:
    """A direction word as a place: "to your left", "behind the couch"."""
    if word in COMPASS_DEG:
        return f"{word} of {whom}"
    if word.endswith("o'clock"):
        return f"at your {word}" if whom == "you" else f"at {word} from {whom}"
    if word in ("front", "back", "above", "below"):
        return f"{ {'front': 'in front of', 'back': 'behind'}.get(word, word) } {whom}"
    return f"to your {word}" if whom == "you" else f"to the {word} of {whom}"


def condition(rule: Condition) -> str:
    test, whom = rule.test, asked(rule.to)
    if rule.within_m is not None:
        return f"within {length(rule.within_m)} of {whom}"
    if rule.pick:
        return f"the {_picked(rule.pick)}"
    if (test, whom) == ("same_room", "you"):
        return "in this room"
    if test in _TESTS:
        return _TESTS[test].format(whom)
    if test in ("on", "under", "near", "touching", "between"):
        return f"{test} {whom}" + (f" and {asked(rule.other)}" if rule.other not in (None, rule.to) else "")
    way = test if rule.bearing_deg is None else word_for(rule.bearing_deg, "clock")
    return "directly " * rule.directly + toward(way, whom)


def noun_of(thing: str | Description) -> str:
    asked = Description.of(thing)
    noun = bare(asked.noun or "object")
    return " ".join(filter(None, (asked.color, "person" if noun in _SOMEONE else noun)))


def qualifiers(thing: str | Description) -> str:
    """What a description says after its noun, with a space before it."""
    if isinstance(thing, str):
        return ""
    parts = ["not " * rule.negated + condition(rule) for rule in thing.conditions]
    among = f" among {listed(map(asked, thing.among))}" if thing.among else ""
    return among + (f" {listed(parts)}" if parts else "")


def stated(subject: str, rules: Sequence[Condition], many: bool = False) -> str:
    """That conditions are true of a subject, as a clause."""
    rule, within = rules[0], " in that time" * (rules[0].since is not None)
    if len(rules) == 1 and rule.test == "moved":
        return (f"I haven't seen {subject} move" if rule.negated else f"{have(subject, many)} moved") + within
    if len(rules) == 1 and rule.test == "seen":
        never = "n't" * rule.negated
        return f"I have{never} seen {subject}{within}"
    if len(rules) == 1 and rule.test in _CONVERSES and not rule.negated and _is_named(rule.to):
        return f"{be(asked(rule.to))} {_CONVERSES[rule.test]} {subject}"
    return be(subject, many=many) + qualifiers(Description(conditions=tuple(rules)))


def none_of(thing: str | Description) -> str:
    """That nothing fits a description, as a clause."""
    noun, rules = noun_of(thing), () if isinstance(thing, str) or thing.among else thing.conditions
    none = "nothing" if singulars(noun) & ANYTHING else f"no {plural(noun)}"
    if len(rules) == 1 and rules[0].test in ("moved", "seen") and not rules[0].negated:
        within = " in that time" * (rules[0].since is not None)
        return f"I have seen {none}{' move' * (rules[0].test == 'moved')}{within}"
    if rules and (rules[0].negated or rules[0].test in _STATES):
        return f"I know of {none} that {'is' if none == 'nothing' else 'are'}{qualifiers(thing)}"
    return f"I know of {none}{qualifiers(thing)}"


def _is_named(place: Place) -> bool:
    """With nothing after its noun, so that it can head a clause."""
    return isinstance(place, str) or (
        isinstance(place, Description) and bool(place.noun) and not qualifiers(place)
    )


def _picked(pick: Pick) -> str:
    if pick.nth == "middle":
        return "middle"
    if pick.by == "first_seen":
        rank = ("first", "last")[pick.descending]
    else:
        rank = extreme(pick.by, pick.descending)
    if pick.nth == 1:
        return rank
    nth = {2: "second", 3: "third"}.get(pick.nth, f"number {pick.nth}")
    return nth if rank == "first" else f"{nth} {rank}"


def asked(place: Place | None) -> str:
    """A place in the words in which it was asked for."""
    if isinstance(place, str | Description):
        pick = f"{_picked(place.pick)} " if isinstance(place, Description) and place.pick else ""
        if place == ME or noun_of(place) in (IT, THEM):
            return "you" if place == ME else noun_of(place)
        return f"the {pick}{noun_of(place)}{qualifiers(place)}"
    return "that place"
