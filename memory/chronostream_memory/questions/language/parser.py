"""From text to an operation: phrases by layers of rules, then the one reading that accounts for them all."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from chronostream_memory.language.grammar.attachment import Attacher
from chronostream_memory.language.grammar.patterns import Phrase
from chronostream_memory.language.grammar.phrases import MAX_CHARACTERS, MAX_WORDS, bounded_tokens, phrases_of
from chronostream_memory.language.grammar.session_names import Names
from chronostream_memory.language.references import ME, Compass, Standpoint, Vector
from chronostream_memory.questions.language.asides import without_asides
from chronostream_memory.questions.language.clause import GRAMMATICAL, ROLES, Clause, Mismatch
from chronostream_memory.questions.language.discourse import is_one_question, without_topic
from chronostream_memory.questions.language.readings import READINGS
from chronostream_memory.questions.language.suppositions import SUPPOSITIONS, settle
from chronostream_memory.questions.operations import Operation

MAX_CUTS = 4

_PREDICATES = ("STATUS", "NOT_STATUS", "NOT", "WAY", "DEGREE", "within", "BOUND", "between", "RELATION")
"""Of the phrases after a subject, the likeliest to be what is asked of it come first."""

_TOO_LONG = f"The question is too long: I read up to {MAX_WORDS} words and {MAX_CHARACTERS} characters."
_OUT_OF_RANGE = "The question contradicts itself, or has a number, a name or a list that is out of range."
_NO_READING = "I can't read that as one question about things, places, sizes, the past, movement or the map."


@dataclass(frozen=True, slots=True)
class Abstention:
    reason: str


@dataclass(frozen=True, slots=True)
class Context:
    """What the session and the request add to the words."""

    names: Names = field(default_factory=Names)
    observer: str | Standpoint | None = None
    north: Vector | Compass | None = None


def parse(question: str, context: Context | None = None) -> Operation | Abstention:
    """The operation that a question asks for, or why it is not understood."""
    context = context or Context()
    tokens = bounded_tokens(question)
    if tokens is None:
        return Abstention(_TOO_LONG)
    attempts = []
    try:
        for phrases in _groupings(phrases_of(tokens, context.names, without_asides)):
            result = _read(phrases, context)
            if isinstance(result, Operation):
                return result
            attempts.append(result)
    except ValueError:
        return Abstention(_OUT_OF_RANGE)
    left = min(filter(None, attempts), key=len, default=[])
    words = " ".join(phrase.text for phrase in left if phrase.text)
    return Abstention(f"I don't understand that: I can't account for “{words}”." if words else _NO_READING)


def _groupings(phrases: Sequence[Phrase]) -> Iterator[list[Phrase]]:
    """The few ways to group the phrases, likeliest first."""
    rank = {kind: n for n, kind in enumerate(_PREDICATES)}
    attacher = Attacher(phrases)
    greedy = attacher.attach()
    cuts = sorted(attacher.joints, key=lambda at: rank.get(phrases[at].kind, len(rank)))
    for cut in (None, *cuts[:MAX_CUTS]):
        grouped = greedy if cut is None else Attacher(phrases, cut).attach()
        supposed = SUPPOSITIONS.rewrite(grouped)
        yield ROLES.rewrite(supposed)
        # "I am near the sofa?" only looks like a supposition.
        if supposed != grouped:
            yield ROLES.rewrite(grouped)


def _read(phrases: list[Phrase], context: Context) -> Operation | list[Phrase]:
    """The first complete reading, or else the least that any reading left over."""
    stances = [phrase.value for phrase in phrases if phrase.kind == "STANCE"]
    phrases = without_topic([phrase for phrase in phrases if phrase.kind != "STANCE"])
    if not is_one_question(phrases):
        return []
    content = [phrase for phrase in phrases if phrase.kind not in GRAMMATICAL]
    compass = any("north" in stance or isinstance(stance.get("facing"), str) for stance in stances)
    least: list[Phrase] = []
    for reading in READINGS:
        clause = Clause(phrases, content, bool(stances), compass)
        try:
            operation = reading(clause)
            shared = _shared(clause, operation)
        except Mismatch:
            continue
        if not clause.left:
            return operation.model_copy(update=shared | _standpoint(operation, stances, context))
        if not least or len(clause.left) < len(least):
            least = clause.left
    return least


def _shared(clause: Clause, operation: Operation) -> dict[str, Any]:
    """Takes what any question may have."""
    clause.take("FROM", "VERSUS", value=ME)
    if clause.supposed:
        clause.allow("WILL", "then")
    return {"at": clause.at() if operation.at is None else operation.at, "unit": clause.value("UNIT")}


def _standpoint(operation: Operation, stances: list[dict[str, Any]], context: Context) -> dict[str, Any]:
    """The request's observer, moved as the question says. A route may give its own start."""
    if isinstance(own := operation.observer, Standpoint):
        start = [{"position": own.position}] if own.position else []
        stances = [*stances, *start, *({"move": move} for move in own.moves)]
    if not stances:
        return {"observer": context.observer, "north": context.north}
    knows_north = context.north is not None or "north" in context.names.marks
    observer, north = settle(stances, context.observer, knows_north)
    return {"observer": None if observer == Standpoint() else observer, "north": north or context.north}
