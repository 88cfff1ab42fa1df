"""A reply in free text as the value that the API promises: an id, a position, a direction or an order."""

import re

from chronostream_memory.geometry.poses import transform
from chronostream_memory.graph.model import Object
from chronostream_memory.graph.snapshot import Snapshot
from chronostream_memory.language import wording
from chronostream_memory.language.bearings import ANGLES_DEG
from chronostream_memory.language.names import named
from chronostream_memory.questions.answer import Answer, Evidence

MAX_NAME_WORDS = 4
MAX_ORDERED = 16

_WANTS_WORDS = re.compile(
    r"\b(?:colou?r|kind|type|shape|made|says?|reads?|written|text|words?|called|shows?)\b"
)


def worded(now: Snapshot, question: str, said: str) -> Answer:
    """The words themselves, unless they plainly are one of those."""
    question, phrase = question.lower(), said.strip(" .\"'")
    plain = Answer("answered", said, said)
    if _WANTS_WORDS.search(question):
        return plain
    if (direction := phrase.lower().replace(" ", "-")) in ANGLES_DEG:
        return Answer("answered", said, direction)
    items = re.split(r",? (?:and then|then|and) |, ", phrase)
    if re.search(r"\b(?:order|sequence)\b", question) and 1 < len(items) <= MAX_ORDERED:
        order = [thing.id if (thing := _only(now, item)) else item for item in items]
        return Answer("answered", said, order) if all(map(_is_short, items)) else plain
    if re.search(r"\bwhere\b", question):
        # "On the table" is an answer as it stands. Only a bare id points at a place.
        if (thing := now.get(phrase)) is None:
            return plain
        position = transform(now.client_from_map.matrix, thing.box.center).tolist()
        text = wording.sentence(f"{wording.the(thing)} is at {wording.position(position)}")
        return Answer("answered", text, position, evidence=Evidence((thing.id,)))
    if re.search(r"\b(?:which|what)\b", question) and (thing := _only(now, phrase)):
        return Answer(
            "answered", wording.sentence(wording.the(thing)), thing.id, evidence=Evidence((thing.id,))
        )
    return plain


def _only(now: Snapshot, name: str) -> Object | None:
    things = named(now, name) if _is_short(name) else []
    return things[0] if len(things) == 1 else None


def _is_short(name: str) -> bool:
    return 0 < len(name.split()) <= MAX_NAME_WORDS
