"""What fills a pattern's slots where no pattern could say it: things, lengths, points and the like."""

import dataclasses
import math

from chronostream_memory.geometry.arrays import Vec3, vec3
from chronostream_memory.language.grammar.amounts import AMOUNTS, NUMBERS
from chronostream_memory.language.grammar.patterns import Layer, Phrase, Row
from chronostream_memory.language.grammar.phrases import parse_things, phrases_of
from chronostream_memory.language.grammar.session_names import Names
from chronostream_memory.language.references import MAX_COORDINATE_M
from chronostream_memory.planning.instructions.syntax import Things
from chronostream_memory.planning.planner import Attitude

POSTURES: dict[Attitude, str] = {
    "upright": "[back|standing] upright|standing [up]|[the] right (way|side) up|vertically"
    "|(on|onto) (its|their) (base|bases|end|ends)|on end",
    "lying": "(lying|laying) [down|flat]|[lying|laying|flat] (on|onto) (its|their) (side|sides)|flat"
    "|horizontally",
    "upside_down": "upside down|bottom up|inverted|(mouth|rim|opening) down",
}
MAX_LENGTH_M = 100.0

_PLACINGS = {"on": "on", "inside": "inside", "under": "under", "near": "beside"}
_SIDES = {"left": "left_of", "right": "right_of", "front": "in_front_of", "back": "behind"}
_ONE_PAIR = ("scissors", "glasses", "sunglasses", "pliers", "tongs", "tweezers", "headphones")
_STOP = Phrase(".", "")
_ENDS_IN_A_POSTURE = Layer()
_ENDS_IN_A_POSTURE.word("SAID_OF_IT", None, *(f"(is|are) ({words}) ." for words in POSTURES.values()))
_ENDS_IN_A_POSTURE.word("POSTURE", None, *(f"({words}) ." for words in POSTURES.values()))
_NO_PART = frozenset(
    {"the", "its", "their", "it", "is", "are", "facing", "pointing", "turned", "to", "toward"}
)
_NO_PART |= {"on", "at", "away", "of", "from"}


def things(names: Names, words: Row) -> list[Things]:
    """In "put the bottle upright", that is how it is to be, and does not say which bottle."""
    if len(words) > 1 and _ENDS_IN_A_POSTURE.rewrite([*words, _STOP])[-1].kind == "POSTURE":
        return []
    if [word.kind for word in words[-4:]] == ["out", "of", "the", "way"]:  # A question drops these words.
        return []
    if not (found := parse_things(words, names)):
        return []
    if words[0].kind == "anything":  # To move anything that is red is to move all of it.
        found = (dataclasses.replace(found[0], every=True), *found[1:])
    if [word.kind for word in words[:3]] == ["a", "pair", "of"] and words[-1].kind not in _ONE_PAIR:
        found = (dataclasses.replace(found[0], article="any", number=2), *found[1:])
    return [found]


def relation(words: Row) -> list[str]:
    """A preposition of the lexicon, where it says where a thing can be put."""
    first, *others = phrases_of([*words, Phrase("the", "the")], Names())[1:-2] or [Phrase("", "")]
    if first.kind == "RELATION" and not others and first.value in _PLACINGS:
        return [] if first.text in ("at", "around") else [_PLACINGS[first.value]]
    is_side = first.kind == "WAY" and [other.kind for other in others] == ["of"] and first.value in _SIDES
    may_be_a_part = words[0].kind in ("on", "in") and any(word.kind == "side" for word in words)
    may_be_a_part |= words[0].kind == "on" and first.value in ("front", "back")
    return [_SIDES[first.value]] if is_side and not may_be_a_part else []


def mark(words: Row) -> list[str]:
    return [word.value for word in words if word.kind == "MARK" and len(words) == 1]


def length(words: Row) -> list[float]:
    amount, *rest = AMOUNTS.rewrite(NUMBERS.rewrite([_STOP, *words, _STOP]))[1:-1]
    if amount.kind != "AMOUNT" or rest or amount.value.unit != "m":
        return []
    if not 0 <= amount.value.size <= MAX_LENGTH_M:
        raise ValueError
    return [amount.value.size]


def point(words: Row) -> list[Vec3]:
    if [word.kind for word in words] != ["NUMBER", ",", "NUMBER", ",", "NUMBER"]:
        return []
    coordinates = [word.value for word in words[::2]]
    if not math.hypot(*coordinates) < MAX_COORDINATE_M:
        raise ValueError
    return [vec3(coordinates)]


def part(words: Row) -> list[str]:
    """Such as "handle" or "open end". Whether the thing has one is for its shape and its views to say."""
    is_noun = len(words) <= 2 and all(word.text.isalpha() and word.kind not in _NO_PART for word in words)
    return [" ".join(word.text for word in words)] if is_noun else []
