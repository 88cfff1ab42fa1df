"""Simple noun phrases: "the two red cups", "my keys", "the second nearest chair", "which box".

Nouns are open-ended: any word that is neither in the lexicon nor in a closed class may be one.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from chronostream_memory.language.grammar.lexicon import Degree
from chronostream_memory.language.grammar.patterns import Match, Phrase
from chronostream_memory.language.grammar.session_names import Names
from chronostream_memory.language.names import bare, is_known_noun, is_plural, singulars
from chronostream_memory.language.nouns import ANYTHING, COLORS, ROOMS, word_set
from chronostream_memory.language.references import (
    AFOREMENTIONED,
    IT,
    THEM,
    Condition,
    Description,
    Pick,
    Place,
)

MAX_NOUN_WORDS = 6
_MAX_NUMBER = 1e6


@dataclass(frozen=True, slots=True)
class Mention:
    """A thing as it was spoken of."""

    description: Description
    article: str = "the"
    """Its last determiner, or none."""
    every: bool = False
    number: int | None = None
    pronoun: bool = False
    plural: bool = False

    @classmethod
    def named(cls, noun: str) -> "Mention":
        return cls(Description(noun=noun))

    @classmethod
    def pronoun_for(cls, word: str) -> "Mention":
        plural = word in ("them", "they", "their")
        return cls(Description(noun=THEM if plural else IT), pronoun=True, plural=plural)

    def narrowed(self, *conditions: Condition, **parts: Any) -> "Mention":
        return self.replaced(conditions=(*self.description.conditions, *conditions), **parts)

    def replaced(self, **parts: Any) -> "Mention":
        return replace(self, description=Description(**{**dict(self.description), **parts}))

    def ranked(self, *picks: Pick) -> "Mention":
        """The first superlative picks, and any others must agree with it."""
        first, *others = (*filter(None, [self.description.pick]), *picks) or (None,)
        return self.narrowed(
            *(Condition(test="ranks", pick=pick) for pick in others if pick != first), pick=first
        )

    @property
    def definite(self) -> bool:
        """False for "a cup" and "any cups", which do not take for granted that there is one."""
        return self.article in _DEFINITE

    @property
    def is_single(self) -> bool:
        return self.definite and len(head_of(self.description)) < 2

    @property
    def is_anything(self) -> bool:
        return self.description == ANY.description


ANY = Mention(Description(), "any")

_DEFINITE = word_set("the this that these those MY following")
_EVERY = word_set("all both each every")
_DETERMINERS = _DEFINITE | _EVERY | word_set("a an any some another")
_CLOSED = _DETERMINERS | word_set("""
    . , 's of from to and or but nor neither either than with without for about as like since until during
    while between through across along past toward within outside out up down off via per so then because
    unless though although whether been get no none nothing nobody nowhere else other others another own
    same such he she him her his hers its their theirs mine yours ours whose whom how may might again too
    also very most least much many few several only almost nearly always usually often sometimes normally
    typically upside soon next today tonight tomorrow yesterday opposite instead quite enough twice far minus
    difference average mean sum maximum minimum = ≠ ¬ % $ € £
""")
_GENERIC = ANYTHING | word_set("category option choice")
_ROOMS = word_set("room hallway corridor hall lounge study").union(ROOMS)
_PRONOUNS = word_set("something anything everything")
_VERB_ENDINGS = ("ed", "ing", "en", "ly", "est")
_SIZES = {
    **dict.fromkeys(("big", "large", "huge"), Degree("volume", True)),
    **dict.fromkeys(("small", "little", "tiny"), Degree("volume", False)),
    "tall": Degree("height", True),
    "long": Degree("length", True),
    "short": Degree("height", False),
}
LEVELS = {
    **dict.fromkeys(("top", "upper"), Pick(by="level", descending=True)),
    **dict.fromkeys(("bottom", "base"), Pick(by="level")),
    **dict.fromkeys(("middle", "center"), Pick(by="level", nth="middle")),
}
MATCHING = Condition(test="same_color", to=IT)
_PLACED = {
    "corner": Condition(test="near", to="corner"),
    **dict.fromkeys(("lone", "solitary", "isolated", "single", "singular"), Condition(test="alone")),
}
_STATES = ("STATUS", "NOT_STATUS", "MOVING")
_RANKS = ("FIRST", "LAST", "ORDINAL")
_ALSO_NOUNS = word_set("can stand step support drive list lift")
_AFTER_A_NOUN = word_set(". , IS RELATION WAY STATUS NOW from to and or")
_PREPOSITIONS = {
    "": [],
    "to": [Phrase("to", "to")],
    "on": [Phrase("RELATION", "on", "on")],
    "in": [Phrase("RELATION", "in", "inside")],
    "at": [Phrase("RELATION", "at", "near")],
}


def place_of(phrase: Phrase) -> Place:
    place: Place = phrase.value.description if isinstance(phrase.value, Mention) else phrase.value
    return place


def head_of(place: Place) -> frozenset[str]:
    """The last word of a thing's noun, with whatever it could be the plural of."""
    words = bare(place.noun).split() if isinstance(place, Description) and place.noun else []
    return singulars(words[-1]) if words else frozenset()


def is_room(place: Place) -> bool:
    numbered = isinstance(place, Description) and (place.noun or "").startswith("room ")
    return numbered or bool(head_of(place) & _ROOMS)


def find_things(phrases: Sequence[Phrase], names: Names) -> list[Phrase]:
    """Turns each simple noun phrase into a THING, or into a WHICH if it is what is asked for."""
    phrases = [part for n in range(len(phrases)) for part in _freed(phrases, n)]
    result: list[Phrase] = []
    start = 0
    while start < len(phrases):
        phrase, start = _noun_phrase(phrases, start, names) or (phrases[start], start + 1)
        result.append(phrase)
    return result


def _is_noun(phrase: Phrase) -> bool:
    return phrase.kind == "NOUN" or not (phrase.kind.isupper() or phrase.kind in _CLOSED)


def _freed(phrases: Sequence[Phrase], n: int) -> list[Phrase]:
    """Gives back words that the lexicon took out of a noun phrase: "the trash can", "on the left shelf"."""
    phrase = phrases[n]
    if phrase.kind == "WAY" and _is_noun(phrases[n + 1]):
        preposition, found, side = f" {phrase.text}".rpartition(" the ")
        side = re.sub("^(far|very) | hand( side)?$| side$", "", side.strip())
        if (
            (found or phrases[n - 1].kind in (".", ","))
            and preposition.strip() in _PREPOSITIONS
            and " " not in side
        ):
            degree = Phrase("DEGREE", side, Degree("rightward", side == "right"))
            adjective = degree if side in ("left", "right") else Phrase(side, side)
            return [*_PREPOSITIONS[preposition.strip()], Phrase("the", "the"), adjective]
    if phrase.kind == "one" and _is_noun(phrases[n + 1]):
        return [Phrase("NUMBER", "one", 1.0)]
    if phrase.text in _ALSO_NOUNS and phrases[n + 1].kind in _AFTER_A_NOUN:
        previous = phrases[n - 1]
        if previous.kind in _DETERMINERS or (_is_noun(previous) and phrase.text in ("can", "stand")):
            return [Phrase("NOUN", phrase.text)]
    return [phrase]


def _noun_phrase(phrases: Sequence[Phrase], start: int, names: Names) -> tuple[Phrase, int] | None:
    asked = phrases[start].kind == "WHAT" and phrases[start].text not in ("list", "name", "identify")
    at = start + asked
    while not asked and (phrases[at].kind in _DETERMINERS or (phrases[at].kind == "of" and at > start)):
        at += 1
    determiners = [phrase.kind for phrase in phrases[start + asked : at]]
    if "of" in determiners and determiners[0] not in _EVERY | {"any"}:
        return None
    if phrases[at].kind == "QUOTE":
        return Phrase("QUOTED", phrases[at].text, phrases[at].value), at + 1
    opened = bool(determiners) or asked
    may_qualify = opened or phrases[start - 1].kind in ("COUNT", ".", ",", "WHAT", "FIND", "RELATION")
    first_modifier = at
    while may_qualify and (_is_adjective(phrases, at) or (opened and phrases[at].kind == "NUMBER")):
        at += 1
    modifiers = Match(phrases[first_modifier:at])
    if len(modifiers.values("NUMBER")) > 1 or not 0 <= modifiers.value("NUMBER", default=0) < _MAX_NUMBER:
        return None
    number = (
        int(modifiers.value("NUMBER")) if modifiers.has("NUMBER") else 2 if "both" in determiners else None
    )
    words = _noun_words(phrases, at, names, opened)
    if not opened and at == start and words and _is_stray(phrases, start, words, names):
        return Phrase("STRAY", words[0]), start + 1
    if len(words) == 1 and words[0] in COLORS and not opened and not names.has_thing(words):
        return (Phrase("COLOR", words[0], words[0]), at + 1) if at == start else None
    owned = ["my"] if "MY" in determiners and names.has_thing(["my", *words]) else []
    article = determiners[-1] if determiners else "MY" if words and words[0].startswith("my ") else ""
    description = words and _describe(owned + words, modifiers, names, article in (*_DEFINITE, ""))
    if not description:
        return None
    if "another" in determiners:
        description = description.model_copy(update={"besides": (AFOREMENTIONED,)})
    if "any" in determiners or words[0] in ("anything", "something"):
        article = "any"
    every = bool(_EVERY.intersection(determiners)) or words == ["everything"]
    end = at + len(words)
    text = " ".join(phrase.text for phrase in phrases[start:end])
    mention = Mention(description, article, every, number, plural=is_plural(words[-1]))
    return Phrase("WHICH" if asked else "THING", text, mention), end


def _is_adjective(phrases: Sequence[Phrase], at: int) -> bool:
    phrase = phrases[at]
    if phrase.kind in LEVELS:  # Before a noun it may be a part of that: "the top hat".
        return phrases[at + 1].kind == "NUMBER"
    one_word = " " not in phrase.text and phrase.value not in ("approaching", "receding")
    return phrase.kind in ("DEGREE", "MATCHING", "other", *_RANKS) or (phrase.kind in _STATES and one_word)


def _noun_words(phrases: Sequence[Phrase], start: int, names: Names, opened: bool) -> list[str]:
    """The longest run of words that can be one noun."""
    purpose = [phrase.text for phrase in phrases[start + 1 : start + 3]]
    if (
        phrases[start].text in ("something", "anything")
        and purpose[:1] == ["to"]
        and _is_noun(phrases[start + 2])
    ):
        end = (
            start
            + 3
            + (phrases[start + 3].text in ("with", "on", "in", "from") and phrases[start + 4].kind == ".")
        )
        return ["something", *(phrase.text for phrase in phrases[start + 1 : end])]
    words: list[str] = []
    for n in range(start, min(start + MAX_NOUN_WORDS, len(phrases) - 1)):
        if not _is_noun(phrases[n]) and not _joins(words, phrases[n], phrases[n + 1], names):
            break
        words.append(phrases[n].text)
    if not words or _is_known(words, names):
        return words
    if len(words) == 1:
        return words
    if words[-1] in COLORS and words[-2] not in COLORS and words[0] not in _PRONOUNS:
        return words[:-1]
    # After "does" or "will" a verb is still to come, and in "where does the cup belong" it is no noun.
    wants_verb = phrases[start - 1 - opened].kind in ("DO", "CAN", "WILL", "MUST")
    if wants_verb and phrases[start + len(words)].kind == "." and _is_known(words[:-1], names):
        return words[:-1]
    # A question with no verb may put two things side by side: "distance sofa sink".
    if not opened and not any(
        phrase.kind in ("IS", "DO", "the") or phrase.text.startswith("how") for phrase in phrases
    ):
        for length in range(1, len(words)):
            if names.has_thing(words[:length]) and names.has_thing(words[length:]):
                return words[:length]
    return words


def _is_stray(phrases: Sequence[Phrase], at: int, words: list[str], names: Names) -> bool:
    """Whether a lone unknown word is more likely a verb or an adjective: "what is written on the box"."""
    if len(words) > 1 or words[0] in COLORS or words[0] in ROOMS or _is_known(words, names):
        return False
    previous = phrases[at - 1]
    is_participle = previous.kind in ("IS", "HAVE", "been", "to", "NOT") and words[0].endswith(_VERB_ENDINGS)
    return is_participle or _is_noun(previous)


def _joins(words: list[str], phrase: Phrase, following: Phrase, names: Names) -> bool:
    """As in "room 2", "pallet 7", "living room", "Anna's mug" and "chest of drawers"."""
    if phrase.text == "room":
        return bool(words) or following.kind in ("NUMBER", "one")
    return bool(words) and (
        (phrase.kind == "NUMBER" and phrase.text.isdecimal())
        or (phrase.kind == "'s" and _is_noun(following))
        or (phrase.kind == "of" and _is_known([*words, "of", following.text], names))
    )


def _is_known(words: Sequence[str], names: Names) -> bool:
    return names.has_thing(words) or is_known_noun(" ".join(words))


def _describe(words: list[str], modifiers: Match, names: Names, definite: bool) -> Description | None:
    degrees = modifiers.values("DEGREE")
    ranks = [phrase for phrase in modifiers if phrase.kind in _RANKS]
    levels = [LEVELS[phrase.kind] for phrase in modifiers if phrase.kind in LEVELS]
    placed = []
    if definite and len(words) > 1 and not _is_known(words, names):
        if words[0] in _PLACED:
            placed, words = [_PLACED[words[0]]], words[1:]
        elif is_plural(words[-1]):
            pass
        elif words[0] in _SIZES:
            degrees, words = [*degrees, _SIZES[words[0]]], words[1:]
        elif words[0] in LEVELS:
            levels, words = [*levels, LEVELS[words[0]]], words[1:]
    if len(degrees) + len(levels) > 1 or len(ranks) > 1 or ((degrees or levels) and modifiers.has("LAST")):
        return None
    if words == ["wall"] and [phrase.text for phrase in modifiers] in (["left"], ["right"]):
        return Description(
            noun="wall", conditions=(Condition(test="right" if degrees[0].descending else "left"),)
        )
    pick = next(iter(levels), None)
    if degrees or (ranks and not levels):
        by, descending, _ = degrees[0] if degrees else Degree("first_seen", modifiers.has("LAST"))
        pick = Pick(by=by, descending=descending)
    if pick and ranks:
        pick = Pick(**{**pick.model_dump(exclude_unset=True), "nth": int(ranks[0].value or 1)})
    if pick and modifiers.has("NUMBER"):
        pick = Pick(**{**pick.model_dump(exclude_unset=True), "count": int(modifiers.value("NUMBER"))})
    conditions = tuple(
        Condition(test=phrase.value or "moving", negated=phrase.kind == "NOT_STATUS")
        for phrase in modifiers
        if phrase.kind in _STATES
    )
    conditions += (*placed, *[MATCHING] * modifiers.has("MATCHING"))
    noun, color = _noun_and_color(words, names)
    besides = (AFOREMENTIONED,) * modifiers.has("other")
    return Description(noun=noun, color=color, conditions=conditions, besides=besides, pick=pick)


def _noun_and_color(words: list[str], names: Names) -> tuple[str | None, str | None]:
    """A colour stays in the noun, where it may be part of a label. "The red one" has no noun."""
    colors = [word for word in words if word in COLORS]
    others = [word for word in words if word not in COLORS]
    is_generic = len(others) == 1 and len(colors) < 2 and singulars(others[0]) & _GENERIC
    is_color = words == colors[:1] and words != ["orange"]
    if (is_generic or is_color) and not (colors and names.has_thing(words)):
        return None, next(iter(colors), None)
    return " ".join(words).replace(" 's", "'s"), None
