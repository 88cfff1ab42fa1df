"""The things that a question or a goal speaks of, found with no model."""

import re

from chronostream_memory.questions.naming import COLORS, is_known_noun, singulars
from chronostream_memory.questions.nouns import ANYTHING

MAX_PHRASES = 12
MAX_PHRASE_WORDS = 4
MAX_PHRASE_CHARS = 60


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_OPENS = _set(
    "the a an my your our his her their this that these those each every any some all many both which"
)
_ENDS = _OPENS | _set(
    "till unless because though although once whose whom against among beneath underneath upon via except "
    "i you we he she it they me us them its is are am was were be been being do does did has have had can "
    "could will would should may might must what where when why who how whether if than then and or but nor "
    "not no so to of in on at by for from with without into onto over under above below behind beside "
    "between near next inside outside across along around through toward towards up down off out away back "
    "aside apart together before after since until while during ago now here there again ever still just "
    "yet please as about currently also too go goes went gone get got put sit sits lie lies stand stands "
    "fall fell look looks seem seems see saw seen say says said mean move moves appear appears belong fit "
    "fits made held hidden visible"
)
_QUALIFIES = _set(
    "following final longest shortest whole entire "
    "first second third fourth last other same nearest closest farthest furthest biggest largest smallest "
    "tallest top bottom middle left right front leftmost rightmost current previous original two three four "
    "five"
)
_NO_THING = ANYTHING | _set(
    "anyone someone anybody somebody dimension space appearance category action destination origin quadrant "
    "one room scene place position location spot side direction distance size length width height area "
    "colour color shape kind type number time moment turn order way route path layout view frame picture "
    "image video camera robot arm gripper floor ground background start end beginning question answer "
    "option point corner center centre edge rest stack tower pile speed angle second minute meter metre "
    "degree step closer farther"
)
_PREDICATES = (frozenset(COLORS) - {"orange"}) | _set(
    "open closed shut full empty clean dirty tidy wet dry lit locked broken moving moved doing like bigger "
    "smaller taller larger heavier nearer"
)


def noun_phrases(text: str) -> list[str]:
    """Such as "red mug": what follows a determiner, and the everyday nouns that have none."""
    runs: list[tuple[bool, list[str]]] = [(False, [])]
    for word in re.findall(r"[^\W\d_][\w-]*|['’]\w*|[^\w\s]|\d+", text.casefold()):
        opened, words = runs[-1]
        if word in _ENDS or not word[0].isalpha() or (words and _is_verb(word, words[-1])):
            owned = word in ("'s", "’s") and bool(words)
            runs.append((word in _OPENS or owned or (word.isdigit() and opened), []))
        elif word not in _QUALIFIES:
            words.append(word)
    phrases = (_phrase(words) if opened else _known(words) for opened, words in runs)
    return list(dict.fromkeys(p for p in phrases if 0 < len(p) <= MAX_PHRASE_CHARS))[:MAX_PHRASES]


def _is_verb(word: str, before: str) -> bool:
    """As in "the man walked", but not in "the red painted box" or "the flower bed"."""
    if is_known_noun(word) or before in COLORS:
        return False
    return word.endswith("ed") or (word.endswith("ing") and is_known_noun(before))


def _phrase(words: list[str]) -> str:
    while words and (singulars(words[-1]) & _NO_THING or words[-1] in _PREDICATES):
        words = words[:-1]
    return " ".join(words[-MAX_PHRASE_WORDS:])


def _known(words: list[str]) -> str:
    heads = [i for i, word in enumerate(words) if is_known_noun(word) and not singulars(word) & _NO_THING]
    if not heads:
        return ""
    last = heads[-1]
    modified = last > 0 and (words[last - 1] in COLORS or is_known_noun(" ".join(words[last - 1 : last + 1])))
    return " ".join(words[last - modified : last + 1])
