"""Choosing among the options of a multiple-choice question. When none fits, none is chosen."""

import re
import string
from collections.abc import Sequence

from chronostream_memory.graph.model import Object
from chronostream_memory.language.errors import Unanswerable
from chronostream_memory.language.names import bare, match, plain, singulars
from chronostream_memory.questions import option_numbers, option_words
from chronostream_memory.questions.finding import Finding
from chronostream_memory.questions.inquiry import Inquiry

_LETTER = re.compile(r"\s*[(\[]?([A-Za-z]|\d{1,2}(?![.:]\d))\s*(?:[)\]]\s*|[.:]\s*|-\s+)(?=\S)")
_SEPARATOR = re.compile(r"\s*(?:,|;|->|→|>|&|\bthen\b|\band\b|\bfollowed by\b|\bbefore\b)\s*", re.IGNORECASE)
_ORDINAL = re.compile(r"^(?:first|finally|lastly|both|only|just|move|remove) | (?:first|last|only)$")
_NOTHING = re.compile(r"(?:nothing|none|neither|no objects?|no change)\b(?! of (?:the above|these))")
_NONE_OF_THESE = re.compile(r"none of (?:the above|these|them)")
_PLACED = re.compile(r"(?:it is |it's )?(on top of|on|inside|in|underneath|under|beneath|behind) (.+)")
_PREPOSITIONS = {"on top of": "on", "in": "inside", "underneath": "under", "beneath": "under"}


def option_texts(options: Sequence[str]) -> list[str]:
    """Without their letters, which count as such only if they run A, B, C or 1, 2, 3."""
    found = [_LETTER.match(option) for option in options]
    tags = [tag[1].lower() if tag else "" for tag in found]
    numbers = [str(number + 1) for number in range(len(tags))]
    if sorted(tags) == list(string.ascii_lowercase[: len(tags)]) or tags == numbers:
        return [option[tag.end() :].strip() for option, tag in zip(options, found, strict=True) if tag]
    return [option.strip() for option in options]


def choose(inquiry: Inquiry, finding: Finding) -> int | None:
    """`finding` is in the unit asked for."""
    texts = list(inquiry.options)
    choice = _choose(inquiry, finding, texts)
    if choice is None:
        return _the_one([bool(_NONE_OF_THESE.fullmatch(plain(text))) for text in texts])
    return choice


def _choose(inquiry: Inquiry, finding: Finding, texts: list[str]) -> int | None:
    value = finding.value
    if isinstance(value, bool):
        return _the_one([option_words.truth(text) is value for text in texts])
    if finding.bearing_deg is not None or finding.phrases:
        placed = _the_one([_is_placed(inquiry, finding, text) for text in texts])
        if placed is None and finding.bearing_deg is not None:
            placed = option_words.by_bearing(finding.bearing_deg, finding.compass, texts)
        if placed is not None:
            return placed
    if isinstance(value, int | float):
        return option_numbers.nearest(finding, texts)
    if finding.turns is not None:
        return _the_one([option_words.turns(text) == list(finding.turns) for text in texts])
    if finding.rooms is not None:
        return _by_members(
            [{number} for number in finding.rooms], [_rooms(inquiry, t) for t in texts], texts, False
        )
    if finding.things is not None:
        choice = _by_things(inquiry, finding, finding.things, texts)
        if choice is not None or not isinstance(value, str):
            return choice
    if isinstance(value, str):
        return _the_one([_says(text, value) for text in texts])
    if isinstance(value, list) and finding.ordered:
        return _the_one([_says_each(inquiry, finding, text, list(map(str, value))) for text in texts])
    return None


def _the_one(fits: Sequence[bool]) -> int | None:
    return list(fits).index(True) if sum(fits) == 1 else None


def _parts(text: str) -> list[str]:
    return [_ORDINAL.sub("", plain(part)) for part in _SEPARATOR.split(text) if part.strip()]


def _ids(inquiry: Inquiry, words: str) -> set[str]:
    return {thing.id for thing in match(inquiry.now, words).objects} if words else set()


def _by_things(inquiry: Inquiry, finding: Finding, things: Sequence[Object], texts: list[str]) -> int | None:
    # A caption may itself hold a comma or an "and".
    captions = [
        [whole] if (whole := _ids(inquiry, t)) else [_ids(inquiry, p) for p in _parts(t)] for t in texts
    ]
    wanted = [{thing.id} for thing in things]
    return _by_members(wanted, captions, texts, finding.ordered, whole=isinstance(finding.value, list))


def _by_members(
    wanted: Sequence[set[str] | set[int]],
    offered: Sequence[Sequence[set[str] | set[int]]],
    texts: list[str],
    ordered: bool,
    whole: bool = False,
) -> int | None:
    """Each option offers some names, and each name stands for a set of things."""
    if not wanted:
        return _the_one([bool(_NOTHING.match(plain(text))) for text in texts])

    def covers(names: Sequence[set[str] | set[int]], in_order: bool) -> bool:
        if in_order:
            return len(names) == len(wanted) and all(map(_meet, names, wanted))
        return is_within(names) and all(any(_meet(name, each) for name in names) for each in wanted)

    def is_within(names: Sequence[set[str] | set[int]]) -> bool:
        return bool(names) and all(any(_meet(name, each) for each in wanted) for name in names)

    complete = [covers(names, ordered) for names in offered]
    if any(complete) or ordered or whole:
        return _the_one(complete)
    return _the_one([is_within(names) for names in offered])


def _meet(first: set[str] | set[int], second: set[str] | set[int]) -> bool:
    return not first.isdisjoint(second)


def _rooms(inquiry: Inquiry, text: str) -> list[set[int]]:
    def number(words: str) -> set[int]:
        words = re.sub(r"^(?:in |through )?(?:the )?(?:room (?:with|containing) )?", "", words)
        try:
            room = inquiry.rooms.named(bare(words)) or inquiry.rooms.of(inquiry.spot(words))
        except Unanswerable:
            return set()
        return {room.number}

    return [number(part) for part in _parts(text) if part]


def _is_placed(inquiry: Inquiry, finding: Finding, text: str) -> bool:
    found = _PLACED.fullmatch(plain(text))
    if not found:
        return False
    preposition, ids = _PREPOSITIONS.get(found[1], found[1]), _ids(inquiry, found[2])
    return any(word == preposition and thing.id in ids for word, thing in finding.phrases)


def _says(text: str, value: str) -> bool:
    return bool(singulars(bare(text)) & singulars(bare(value))) or option_words.means(text, value)


def _says_each(inquiry: Inquiry, finding: Finding, text: str, words: list[str]) -> bool:
    """For "closer to the bed and farther from the door", in whichever order it names the things."""
    clauses = _parts(re.sub(r"\b(?:but|while|whereas)\b", ",", text))
    if not finding.phrases:
        return len(clauses) == len(words) and all(map(_says, clauses, words))
    said = option_words.trends(text)
    if len(said) == 1:
        return set(words) == set(said)
    places = [_mention(text, thing) for _, thing in finding.phrases]
    if len(places) == len(said) and min(places) >= 0:
        words = [word for _, word in sorted(zip(places, words, strict=True))]
    return said == words


def _mention(text: str, thing: Object) -> int:
    found = (re.search(rf"\b{re.escape(plain(name))}\b", plain(text)) for name in (thing.name, thing.label))
    return next((hit.start() for hit in found if hit), -1)
