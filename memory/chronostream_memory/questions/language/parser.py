"""From text to an operation: phrases by layers of rules, then the one reading that accounts for them all."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from chronostream_memory.language.grammar.attachment import Attacher
from chronostream_memory.language.grammar.descriptions import parse_description
from chronostream_memory.language.grammar.patterns import Phrase
from chronostream_memory.language.grammar.phrases import MAX_CHARACTERS, MAX_WORDS, bounded_tokens, phrases_of
from chronostream_memory.language.grammar.session_names import Names
from chronostream_memory.language.references import ME, Compass, Pick, Standpoint, Vector
from chronostream_memory.questions.language.asides import without_asides
from chronostream_memory.questions.language.clause import GRAMMATICAL, ROLES, Clause, Mismatch, require
from chronostream_memory.questions.language.discourse import is_one_question, with_choices, without_topic
from chronostream_memory.questions.language.errands import errand
from chronostream_memory.questions.language.purposes import with_the_thing_named
from chronostream_memory.questions.language.readings import READINGS
from chronostream_memory.questions.language.suppositions import SUPPOSITIONS, settle
from chronostream_memory.questions.operations import Check, Exists, Find, Operation

MAX_CUTS = 4

_PREDICATES = ("STATUS", "NOT_STATUS", "NOT", "WAY", "DEGREE", "within", "BOUND", "between", "RELATION")
"""Of the phrases after a subject, the likeliest to be what is asked of it come first."""

_QUOTED_WHOLE = re.compile(r"""\A\s*(["'])([^"']*[.?!])\1\s*\Z""")
_TOO_LONG = f"The question is too long: I read up to {MAX_WORDS} words and {MAX_CHARACTERS} characters."
_OUT_OF_RANGE = "The question contradicts itself, or has a number, a name or a list that is out of range."
_STATEMENT = "That reads as a statement. Ask it as a question, or describe the thing first."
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
    topic: str | None = None
    """The label of what an earlier question was about, which lets "it" and "the other one" be read."""


def parse(question: str, context: Context | None = None) -> Operation | Abstention:
    """The operation that a question asks for, or why it is not understood."""
    context = context or Context()
    tokens = bounded_tokens(_QUOTED_WHOLE.sub(r"\2", question))
    if tokens is None:
        return Abstention(_TOO_LONG)
    is_asked, named = "?" in question, with_the_thing_named(tokens)
    if named and isinstance(operation := _parse(named, context, is_asked), Operation):
        return operation
    return _parse(tokens, context, is_asked)


def _parse(tokens: Sequence[Phrase], context: Context, is_asked: bool) -> Operation | Abstention:
    attempts = []
    try:
        # A purpose comes first, or its verb would be taken for a noun.
        if way := errand(tokens, context.names, by_purpose=True):
            return way.model_copy(update=_standpoint(way, [], context))
        # "The cup is on the table" describes the cup, and "the cup is on the table?" asks.
        if not is_asked and (which := _which(tokens, context)):
            return which
        for phrases in _groupings(
            with_choices(phrases_of(tokens, context.names, without_asides)), context.topic
        ):
            result = _read(phrases, context)
            if isinstance(result, Exists | Check) and not is_asked and _is_statement(tokens):
                return Abstention(_STATEMENT)
            if isinstance(result, Operation):
                return result
            attempts.append(result)
        if way := errand(tokens, context.names):
            return way.model_copy(update=_standpoint(way, [], context))
        if which := _which(tokens, context, last_resort=True):
            return which
    except ValueError:
        return Abstention(_OUT_OF_RANGE)
    left = min(filter(None, attempts), key=len, default=[])
    words = " ".join(phrase.text for phrase in left if phrase.text)
    return Abstention(f"I don't understand that: I can't account for “{words}”." if words else _NO_READING)


def _is_statement(tokens: Sequence[Phrase]) -> bool:
    """As "there is a plant on this table" is. To answer "yes" would miss its point."""
    words = [token.kind for token in tokens]
    return words[:2] in (["there", "is"], ["there", "are"]) or ("this" in words and "is" in words[2:])


def _which(tokens: Sequence[Phrase], context: Context, last_resort: bool = False) -> Operation | None:
    """A description, or a command such as "choose …", asks which thing it means."""
    if (described := parse_description(tokens, context.names)) is None:
        return None
    thing, standpoint = described
    asked = thing.description
    is_described = asked.conditions or asked.pick or (last_resort and tokens[0].kind in ("the", "my"))
    # "Find the cup" and "find the nearest exit" ask where it is.
    seeks = (
        "find" in (token.kind for token in tokens)
        and not asked.conditions
        and asked.pick in (None, Pick(by="distance"))
    )
    is_named = is_described or any(token.kind in ("choose", "select") for token in tokens)
    if seeks or not is_named or not (thing.definite or not thing.article):
        return None
    operation = Find(object=thing.description, answer="best")
    return operation.model_copy(update=_standpoint(operation, [standpoint] if standpoint else [], context))


def _groupings(phrases: Sequence[Phrase], topic: str | None) -> Iterator[list[Phrase]]:
    """The few ways to group the phrases, likeliest first."""
    rank = {kind: n for n, kind in enumerate(_PREDICATES)}
    attacher = Attacher(phrases, topic=topic)
    greedy = attacher.attach()
    cuts = sorted(attacher.joints, key=lambda at: rank.get(phrases[at].kind, len(rank)))
    for cut in (None, *cuts[:MAX_CUTS]):
        grouped = greedy if cut is None else Attacher(phrases, cut, topic).attach()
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
    mine = clause.take("FROM", "VERSUS", value=ME)
    # In "from my position on the bed", it is I who am on the bed.
    require(not (mine and mine.text.endswith("position") and clause.following(mine).kind == "CONDITION"))
    clause.allow("MY_SPOT")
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
