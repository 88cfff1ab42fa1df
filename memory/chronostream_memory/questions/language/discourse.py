"""Questions of several sentences: a topic named beforehand, and what may stand apart from the question."""

import itertools
from collections.abc import Sequence

from chronostream_memory.language.grammar.patterns import Phrase
from chronostream_memory.language.grammar.things import Mention
from chronostream_memory.language.nouns import word_set
from chronostream_memory.language.references import Description

_FRAGMENTS = word_set("""
    . , and or THING WAYS SENSES UNIT AS_TURN ALONG ENDS NOW EVER AT SINCE DURING VERSUS FROM ANYWHERE
    WHOLE_MAP BLANK ONWARD DIRECTION
""")
"""What may stand in a sentence of its own, as in "Which is nearer? The cup or the plate?"."""


def is_one_question(phrases: Sequence[Phrase]) -> bool:
    """Readings pay little heed to word order, so two sentences must never be read as one."""
    sentences = (group for _, group in itertools.groupby(phrases, lambda phrase: phrase.kind == "."))
    return sum(any(phrase.kind not in _FRAGMENTS for phrase in sentence) for sentence in sentences) <= 1


def with_choices(phrases: list[Phrase]) -> list[Phrase]:
    """In "which is closer to me between the bed and the door", nothing lies between them."""
    kinds = [phrase.kind for phrase in phrases]
    if "between" not in kinds or kinds[1] not in ("WHAT", "WHICH"):
        return phrases
    at = kinds.index("between")
    offers = {"DEGREE", "MORE"} & set(kinds[:at]) and "and" in kinds[at:]
    return [*phrases[:at], Phrase(",", ""), *phrases[at + 1 :]] if offers else phrases


def without_topic(phrases: list[Phrase]) -> list[Phrase]:
    """In "I lost my keys, where are they?" the first part only gives "they" its meaning."""
    for n, phrase in enumerate(phrases[:-1]):
        if phrase.kind != "THING" or phrases[n + 1].kind not in (".", ","):
            continue
        opener = phrases[n - 1].kind
        is_topic = any(_refers_to(phrase.value.description, later) for later in phrases[n + 1 :])
        if opener in (".", "LOST", "RECALL") and is_topic:
            return phrases[: n - (opener != ".")] + phrases[n + 1 :]
    return phrases


def _refers_to(topic: Description, phrase: Phrase) -> bool:
    if phrase.kind == "CONDITION":
        return topic in (phrase.value.to, phrase.value.other)
    if not isinstance(phrase.value, Mention):
        return False
    thing = phrase.value.description
    return thing == topic or any(rule.to == topic for rule in thing.conditions)
