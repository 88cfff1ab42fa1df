"""Simple noun phrases: "the two red cups", "my keys", "the second nearest chair", "which box".

Nouns are open-ended: any word that is neither in the lexicon nor in a closed class may be one.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from chronostream_memory.questions.language.cascade import Phrase
from chronostream_memory.questions.language.cues import Degree
from chronostream_memory.questions.language.names import Names
from chronostream_memory.questions.naming import COLORS, is_known_noun, singulars
from chronostream_memory.questions.nouns import ANYTHING
from chronostream_memory.questions.references import Condition, Description, Pick, Place

MAX_NOUN_WORDS = 6


@dataclass(frozen=True, slots=True)
class Mention:
    """A thing as it was spoken of."""

    description: Description
    definite: bool = True
    """False for "a cup" and "any cups", which do not take for granted that there is one."""
    every: bool = False
    number: int | None = None
    pronoun: bool = False

    @classmethod
    def named(cls, noun: str) -> "Mention":
        return cls(Description(noun=noun))

    def narrowed(self, *conditions: Condition, **parts: Any) -> "Mention":
        parts["conditions"] = (*self.description.conditions, *conditions)
        return replace(self, description=Description(**{**dict(self.description), **parts}))

    @property
    def is_anything(self) -> bool:
        return self.description == ANY.description


ANY = Mention(Description(), definite=False)

_DEFINITE = {"the", "this", "that", "these", "those", "MY", "following"}
_EVERY = {"all", "both", "each", "every"}
_DETERMINERS = _DEFINITE | _EVERY | {"a", "an", "any", "some"}
_CLOSED = _DETERMINERS | set(
    """. , 's of from to and or but nor neither either than with without for about as like since until during
    while between through across along past toward within outside out up down off via per so then because unless
    though although whether been no none nothing nobody nowhere except else other others another own same such
    he she him her his hers its their theirs mine yours ours whose whom how may might again too also very most
    least much many few several only almost nearly always usually often sometimes normally typically soon next
    ago today tonight tomorrow yesterday opposite instead quite enough twice = ≠ ¬ % $ € £""".split()
)
_SIZES = {
    **dict.fromkeys(("big", "large", "huge"), Degree("volume", True)),
    **dict.fromkeys(("small", "little", "tiny"), Degree("volume", False)),
    "tall": Degree("height", True),
}
_SOMETHING = {"something", "anything", "everything"}
_ALSO_NOUNS = {
    "can",
    "stand",
    "step",
    "support",
    "display",
    "drive",
    "change",
    "name",
    "list",
    "hide",
    "lift",
}
_AFTER_A_NOUN = {".", ",", "IS", "RELATION", "WAY", "STATUS", "NOW", "from", "to", "and", "or"}
_SWALLOWED = {
    "on": ("RELATION", "on"),
    "in": ("RELATION", "inside"),
    "at": ("RELATION", "near"),
    "to": ("to", None),
}


def place_of(phrase: Phrase) -> Place:
    place: Place = phrase.value.description if isinstance(phrase.value, Mention) else phrase.value
    return place


def find_things(phrases: Sequence[Phrase], names: Names) -> list[Phrase]:
    """Turns each simple noun phrase into a THING, or into a WHICH if it is what is asked for."""
    phrases = [part for n in range(len(phrases)) for part in _freed(phrases, n)]
    result: list[Phrase] = []
    start = 0
    while start < len(phrases):
        end, found = _noun_phrase(phrases, start, names) or (start + 1, [phrases[start]])
        result.extend(found)
        start = end
    return result


def _is_noun(phrase: Phrase) -> bool:
    return phrase.kind == "NOUN" or not (phrase.kind.isupper() or phrase.kind in _CLOSED)


def _freed(phrases: Sequence[Phrase], n: int) -> list[Phrase]:
    """Gives back words that the lexicon took out of a noun phrase: "the trash can", "on the left shelf"."""
    phrase = phrases[n]
    if phrase.kind == "WAY" and _is_noun(phrases[n + 1]) and len(words := phrase.text.split()) > 1:
        *lead, determiner, side = words
        if determiner in ("the", "my") and " ".join(lead) in ("", *_SWALLOWED):
            before = [Phrase(_SWALLOWED[word][0], word, _SWALLOWED[word][1]) for word in lead]
            degree = Phrase("DEGREE", side, Degree("rightward", side == "right"))
            return [
                *before,
                Phrase("the", "the"),
                degree if side in ("left", "right") else Phrase(side, side),
            ]
    if phrase.text in _ALSO_NOUNS and n and phrases[n + 1].kind in _AFTER_A_NOUN:
        previous = phrases[n - 1]
        if previous.kind in _DETERMINERS or (_is_noun(previous) and phrase.text in ("can", "stand")):
            return [Phrase("NOUN", phrase.text)]
    return [phrase]


def _noun_phrase(phrases: Sequence[Phrase], start: int, names: Names) -> tuple[int, list[Phrase]] | None:
    at = start + (asked := phrases[start].kind == "WHAT")
    determiners: set[str] = set()
    while not asked and (
        phrases[at].kind in _DETERMINERS or (phrases[at].kind == "of" and determiners & _EVERY)
    ):
        determiners.add(phrases[at].kind)
        at += 1
    if phrases[at].kind == "QUOTE":
        return at + 1, [Phrase("QUOTED", phrases[at].text, phrases[at].value)]
    number = None
    if (phrases[at].kind == "NUMBER" and determiners) and phrases[at].value.is_integer():
        number, at = int(phrases[at].value), at + 1
    first_modifier = at
    while _modifies(phrases, at, bool(determiners) or asked or phrases[start - 1].kind in ("COUNT", ".")):
        at += 1
    modifiers, words = phrases[first_modifier:at], _noun_words(phrases, at, names)
    if not words or (words[0] in COLORS and len(words) == 1 and not determiners and not asked):
        return (at + 1, [Phrase("COLOR", words[0], words[0])]) if words and at == start else None
    end = at + len(words)
    definite = bool(determiners & _DEFINITE) or words[0].startswith("my ")
    owned = "MY" in determiners and names.has_thing(["my", *words])
    description = _describe(["my", *words] if owned else words, modifiers, names, definite)
    if description is None:
        return None
    every = bool(determiners & _EVERY) or words == ["everything"]
    mention = Mention(description, definite or description.pick is not None, every, number)
    text = " ".join(phrase.text for phrase in phrases[start:end])
    return end, [Phrase("WHICH" if asked else "THING", text, mention)]


def _modifies(phrases: Sequence[Phrase], at: int, opened: bool) -> bool:
    phrase = phrases[at]
    if phrase.kind in ("STATUS", "NOT_STATUS", "MOVING", "DEGREE", "FIRST", "LAST", "ORDINAL", "second"):
        is_adjective = phrase.kind == "DEGREE" or " " not in phrase.text
        return opened and is_adjective and phrase.value not in ("approaching", "receding")
    return False


def _noun_words(phrases: Sequence[Phrase], start: int, names: Names) -> list[str]:
    """The longest run that can be one noun. A colour after it is said of it, as in "is the cup red"."""
    words: list[str] = []
    for n in range(start, min(start + MAX_NOUN_WORDS, len(phrases) - 1)):
        phrase, following = phrases[n], phrases[n + 1]
        joins = words and (
            (phrase.kind in ("NUMBER", "ROOM") and " " not in phrase.text)
            or (phrase.kind == "'s" and _is_noun(following))
            or (phrase.kind == "of" and _is_known([*words, "of", following.text], names))
        )
        numbered_room = phrase.text == "room" and following.kind in ("NUMBER", "one")
        if not (_is_noun(phrase) or joins or numbered_room):
            break
        words.append(phrase.text)
    if _is_known(words, names):
        return words
    if len(words) > 1 and words[-1] in COLORS and words[-2] not in COLORS and words[0] not in _SOMETHING:
        return words[:-1]
    return _first_of(words, names)


def _first_of(words: list[str], names: Names) -> list[str]:
    """Terse questions put two of the session's things side by side: "distance sofa sink"."""
    for length in range(1, len(words)):
        head, rest = words[:length], words[length:]
        if names.has_thing(head) and names.has_thing(rest) and head[-1] not in COLORS:
            return head
    return words


def _is_known(words: Sequence[str], names: Names) -> bool:
    return names.has_thing(words) or is_known_noun(" ".join(words))


def _describe(
    words: list[str], modifiers: Sequence[Phrase], names: Names, definite: bool
) -> Description | None:
    degrees = [phrase.value for phrase in modifiers if phrase.kind == "DEGREE"]
    if definite and len(words) > 1 and words[0] in _SIZES and not names.has_thing(words):
        if singulars(words[-1]) == {words[-1]}:
            degrees, words = [*degrees, _SIZES[words[0]]], words[1:]
    ranks = [phrase for phrase in modifiers if phrase.kind in ("FIRST", "LAST", "ORDINAL", "second")]
    if len(degrees) > 1 or len(ranks) > 1 or (degrees and ranks and ranks[0].kind == "LAST"):
        return None
    pick = None
    if degrees or ranks:
        degree = degrees[0] if degrees else Degree("first_seen", ranks[0].kind == "LAST")
        nth = 1 if not ranks else 2 if ranks[0].kind == "second" else int(ranks[0].value or 1)
        pick = Pick(by=degree.by, descending=degree.descending, nth=nth)
    conditions = tuple(
        Condition(test=phrase.value or "moving", negated=phrase.kind == "NOT_STATUS")
        for phrase in modifiers
        if phrase.kind in ("STATUS", "NOT_STATUS", "MOVING")
    )
    noun: str | None = " ".join(words).replace(" 's", "'s")
    color = None
    if words[0] in _SOMETHING and len(words) == 2 and words[1] in COLORS:
        words = words[::-1]
    if singulars(words[-1]) & ANYTHING and not (len(words) > 1 and names.has_thing(words)):
        if len(words) == 1 or (len(words) == 2 and words[0] in COLORS):
            noun, color = None, words[0] if len(words) == 2 else None
    return Description(noun=noun, color=color, conditions=conditions, pick=pick)
