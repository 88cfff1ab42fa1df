"""The way from text to an operation: phrases by layers of rules, then the one reading that accounts for them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from chronostream_memory.questions.language.asides import ASIDES, without_format
from chronostream_memory.questions.language.cascade import Phrase
from chronostream_memory.questions.language.clause import ROLES, Clause, Mismatch, Setting
from chronostream_memory.questions.language.cues import CUES
from chronostream_memory.questions.language.measures import AMOUNTS, NUMBERS
from chronostream_memory.questions.language.names import Names
from chronostream_memory.questions.language.places import CHOICES, Attacher
from chronostream_memory.questions.language.readings import READINGS
from chronostream_memory.questions.language.suppositions import SUPPOSITIONS, settle
from chronostream_memory.questions.language.things import Mention, find_things
from chronostream_memory.questions.language.times import MOMENTS, TIMES
from chronostream_memory.questions.language.tokens import tokenize
from chronostream_memory.questions.operations import Operation
from chronostream_memory.questions.references import Compass, Description, Standpoint, Vector

MAX_CHARACTERS = 4000
MAX_WORDS = 250
MAX_CUTS = 4

_STOP = Phrase(".", "")
_PREDICATES = ("STATUS", "NOT_STATUS", "NOT", "WAY", "DEGREE", "within", "BOUND", "between", "RELATION")
"""Of the phrases after a subject, the likeliest to be what is asked of it come first."""


@dataclass(frozen=True, slots=True)
class Abstention:
    reason: str


@dataclass(frozen=True, slots=True)
class Context:
    """What the request adds to the words."""

    names: Names = Names()
    observer: str | Standpoint | None = None
    north: Vector | Compass | None = None


def parse(question: str, context: Context = Context(), options: Sequence[str] = ()) -> Operation | Abstention:
    """The operation that a question asks for, or why it is not understood."""
    tokens = tokenize(question[:MAX_CHARACTERS])
    if len(question) > MAX_CHARACTERS or len(tokens) > MAX_WORDS:
        return Abstention(
            f"The question is too long: I read up to {MAX_WORDS} words and {MAX_CHARACTERS} characters."
        )
    left_over: list[Phrase] | None = None
    try:
        phrases = _phrases(tokens, context.names)
        offered = _offered(options, context.names)
        for variant in _variants(phrases):
            result = _read(variant, offered, context)
            if isinstance(result, Operation):
                return result
            if result and (left_over is None or len(result) < len(left_over)):
                left_over = result
    except ValueError:
        return Abstention("The question contradicts itself, or has a number or a list that is out of range.")
    words = " ".join(phrase.text for phrase in left_over or () if phrase.text)
    if not words:
        return Abstention("I can't read that as a question about things, places, sizes, movement or the map.")
    return Abstention(f"I don't understand the question: I can't account for “{words}”.")


def parse_thing(text: str, names: Names = Names()) -> Description | None:
    """The objects that a noun phrase describes, such as "the red block on the tray"; None if it is not one."""
    tokens = tokenize(text[:MAX_CHARACTERS])
    if len(text) > MAX_CHARACTERS or len(tokens) > MAX_WORDS:
        return None
    try:
        phrase = _single(_phrases(tokens, names))
    except ValueError:
        return None
    return phrase.value.description if phrase and phrase.kind == "THING" else None


def _single(phrases: Sequence[Phrase]) -> Phrase | None:
    found = [phrase for phrase in Attacher(phrases).attach() if phrase.kind not in ".,"]
    return found[0] if len(found) == 1 else None


def _phrases(tokens: Sequence[Phrase], names: Names) -> list[Phrase]:
    phrases = names.claim([_STOP, *tokens, _STOP])
    for layer in (NUMBERS, AMOUNTS, ASIDES):
        phrases = layer.rewrite(phrases)
    phrases = without_format(phrases)
    for layer in (MOMENTS, TIMES, CUES):
        phrases = layer.rewrite(phrases)
    return CHOICES.rewrite([_unquoted(phrase, names) for phrase in find_things(phrases, names)])


def _unquoted(phrase: Phrase, names: Names) -> Phrase:
    """Quotes hold a name or a description, and never a part of the question itself."""
    if phrase.kind != "QUOTED":
        return phrase
    is_name = names.has_thing([phrase.value]) or any(quote in phrase.value for quote in "\"'")
    description = None if is_name else parse_thing(phrase.value, names)
    return Phrase("THING", phrase.text, Mention(description) if description else Mention.named(phrase.value))


def _offered(options: Sequence[str], names: Names) -> tuple[Phrase, ...]:
    short = [tokenize(option) for option in options[:32] if len(option) <= 256]
    phrases = [_single(_phrases(tokens, names)) for tokens in short]
    found = tuple(phrase for phrase in phrases if phrase and phrase.kind in ("THING", "CONDITION"))
    return found if len(found) == len(options) and len({phrase.kind for phrase in found}) == 1 else ()


def _variants(phrases: Sequence[Phrase]) -> Iterator[list[Phrase]]:
    """The ways to group the phrases, likeliest first."""
    attacher = Attacher(phrases)
    groupings = [attacher.attach()]
    rank = {kind: n for n, kind in enumerate(_PREDICATES)}
    cuts = sorted(attacher.joints, key=lambda at: rank.get(phrases[at].kind, len(rank)))[:MAX_CUTS]
    for cut in (None, *cuts):
        grouped = groupings[0] if cut is None else Attacher(phrases, cut).attach()
        supposed = SUPPOSITIONS.rewrite(grouped)
        yield ROLES.rewrite(supposed)
        if supposed != grouped:
            yield ROLES.rewrite(grouped)


def _without_topic(phrases: list[Phrase]) -> list[Phrase]:
    """In "I lost my keys, where are they?" the first part only gives "they" its meaning."""
    for n, phrase in enumerate(phrases[:-1]):
        if (
            phrase.kind == "THING"
            and phrases[n + 1].kind in ".,"
            and phrases[n - 1].kind in (".", "LOST", "RECALL")
        ):
            if any(later.kind != "," and _refers_back(later, phrase) for later in phrases[n + 1 :]):
                return phrases[: n - (phrases[n - 1].kind != ".")] + phrases[n + 1 :]
    return phrases


def _refers_back(phrase: Phrase, topic: Phrase) -> bool:
    if phrase.kind == "CONDITION":
        return topic.value.description in (phrase.value.to, phrase.value.other)
    return isinstance(phrase.value, Mention) and phrase.value.description == topic.value.description


def _read(phrases: list[Phrase], offered: tuple[Phrase, ...], context: Context) -> Operation | list[Phrase]:
    """The first complete reading, or else the least that any reading left over."""
    stances = [phrase.value for phrase in phrases if phrase.kind == "STANCE"]
    phrases = _without_topic([phrase for phrase in phrases if phrase.kind != "STANCE"])
    tells_north = any("north" in stance or isinstance(stance.get("facing"), str) for stance in stances)
    setting = Setting(bool(stances), tells_north, offered)
    least: list[Phrase] = []
    for reading in READINGS:
        clause = Clause(phrases, setting)
        try:
            operation = reading(clause)
            parts = {"at": operation.at or clause.at(), "unit": clause.value("UNIT")}
        except Mismatch:
            continue
        clause.allow(*(("WILL",) if stances else ()))
        if not clause.phrases:
            return operation.model_copy(update=parts | _standpoint(operation, stances, context))
        if not least or len(clause.phrases) < len(least):
            least = clause.phrases
    return least


def _standpoint(
    operation: Operation, stances: list[dict[str, object]], context: Context
) -> dict[str, object]:
    if isinstance(own := operation.observer, Standpoint):
        stances = [
            *stances,
            *({"position": own.position} for _ in [0] if own.position),
            *({"move": m} for m in own.moves),
        ]
    if not stances:
        return {"observer": context.observer, "north": context.north}
    knows_north = context.north is not None or "north" in context.names.marks
    observer, north = settle(stances, context.observer, knows_north)
    return {"observer": observer, "north": north or context.north}
