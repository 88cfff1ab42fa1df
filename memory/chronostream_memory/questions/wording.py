"""Small parts of replies, as a person would say them. The one who asks is "you"."""

from collections import Counter
from collections.abc import Iterable, Sequence

from chronostream_memory.graph.model import Object
from chronostream_memory.questions.bearings import COMPASS_DEG
from chronostream_memory.questions.naming import bare, singulars
from chronostream_memory.questions.nouns import IRREGULAR_PLURALS
from chronostream_memory.questions.references import ME, Description, Place
from chronostream_memory.questions.units import Unit

MAX_SPOKEN = 12

_SYMBOLS = {"m2": " m²", "cm2": " cm²", "ft2": " ft²", "m3": " m³", "cm3": " cm³", "ft3": " ft³"}
_SYMBOLS |= {"degrees": "°", "degrees/s": "° a second"}
_PLURALS = {one: many for many, one in IRREGULAR_PLURALS.items()} | {"shelf": "shelves", "knife": "knives"}

_TESTS = {
    "supports": "carrying {}",
    "contains": "holding {}",
    "covers": "covering {}",
    "hides": "hiding {}",
    "same_room": "in the same room as {}",
    "approaching": "approaching {}",
    "receding": "moving away from {}",
    "in_view": "in view",
    "in_reach": "within reach",
    "moved": "known to have moved",
    "new": "newly seen",
} | {word: word for word in ("hidden", "missing", "held", "moving", "seen")}


def the(thing: Object) -> str:
    if thing.name.casefold().startswith("my "):
        return f"your {thing.name[3:]}"
    proper = thing.named and (thing.name[:1].isupper() or bare(thing.name) != thing.name.casefold())
    return thing.name if proper else f"the {thing.name}"


def several(things: Sequence[Object]) -> str:
    """Namesakes are counted: "the cup and 3 chairs"."""
    counts, one_of_each = Counter(thing.name for thing in things), {thing.name: thing for thing in things}
    return listed(
        counted(count, name) if count > 1 else the(one_of_each[name]) for name, count in counts.items()
    )


def be(subject: str, past: bool = False) -> str:
    """The subject with its "is" or "are"."""
    many = subject == "you" or is_plural(subject)
    return f"{subject} {('were' if many else 'was') if past else ('are' if many else 'is')}"


def is_plural(noun: str) -> bool:
    return len(singulars(noun)) > 1 and not noun.endswith(("us", "is"))


def plural(noun: str) -> str:
    start, space, last = noun.rpartition(" ")
    if is_plural(noun) or last == "furniture":
        return noun
    if last.endswith("y") and last[-2:-1] not in "aeiou":
        return f"{noun[:-1]}ies"
    ending = "es" if last.endswith(("s", "x", "z", "ch", "sh")) else "s"
    return start + space + _PLURALS.get(last, last + ending)


def singular(noun: str, label: str) -> str:
    """`label` settles whether "glasses" is one thing."""
    if noun.endswith(bare(label)) or not (is_plural(noun) or noun in IRREGULAR_PLURALS):
        return noun
    forms = singulars(noun) - {noun}
    return min(forms, key=lambda form: (not form.endswith(bare(label)), len(form), form))


def counted(count: int, noun: str) -> str:
    return f"{count} {noun if count == 1 else plural(noun)}"


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:] + ("" if text.endswith((".", "?")) else ".")


def listed(parts: Iterable[str], last: str = "and") -> str:
    words = list(parts)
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


def condition(test: str, whom: str, other: str | None = None, within_m: float | None = None) -> str:
    if within_m is not None:
        return f"within {length(within_m)} of {whom}"
    if (test, whom) == ("same_room", "you"):
        return "in this room"
    if test in _TESTS:
        return _TESTS[test].format(whom)
    if test in ("on", "inside", "under", "near", "touching", "between"):
        return f"{test} {whom}" + (f" and {other}" if other else "")
    return toward(test, whom)


def noun_of(thing: str | Description) -> str:
    if isinstance(thing, str):
        return bare(thing)
    return " ".join(filter(None, (thing.color, bare(thing.noun or "object"))))


def qualifiers(thing: str | Description) -> str:
    """What a description says after its noun, with a space before it."""
    if isinstance(thing, str):
        return ""
    parts = [
        "not " * rule.negated
        + condition(rule.test, asked(rule.to), asked(rule.other) if rule.other else None, rule.within_m)
        for rule in thing.conditions
    ]
    among = f" among {listed(map(asked, thing.among))}" if thing.among else ""
    return among + (f" {listed(parts)}" if parts else "")


def asked(place: Place) -> str:
    """A place in the words in which it was asked for."""
    if isinstance(place, str | Description):
        return "you" if place == ME else f"the {noun_of(place)}{qualifiers(place)}"
    return "that place"
