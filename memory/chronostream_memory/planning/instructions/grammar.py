"""From an instruction's text to the readings of each of its clauses."""

import functools
import itertools
from collections.abc import Iterator

from chronostream_memory.language.grammar.patterns import Chart, Layer, Phrase, Row, TangledError
from chronostream_memory.language.grammar.session_names import Names
from chronostream_memory.language.grammar.tokens import tokenize
from chronostream_memory.planning.goals import GoalError
from chronostream_memory.planning.instructions import declined, rules, slots
from chronostream_memory.planning.instructions.syntax import Clause

MAX_CLAUSE_WORDS = 60
MAX_CLAUSES = 50

_VERBS = rules.VERBS | declined.VERBS
_JOINTS = frozenset({".", ",", "and", "then", "finally", "afterward", "afterwards", "next", "lastly", "also"})
_COURTESIES = Layer()
_LEADS = "(.|,|and|then) >"
_COURTESIES.drop(
    f"{_LEADS} (robot|please|now|first|kindly|just|(can|could|would|will) you"
    "|i (want|need|would like) you to) [,]",
    "[,] (please|thanks|thank you|for me) / (.|,|and|then)",
    "(carefully|gently|slowly|quickly|neatly|exactly|one by one|one at a time)",
    "(just|directly) / (left|right|to)",
)
_COURTESIES.word("then", None, "after that")
_CHOICES = ("not", "never", "without", "unless", "if", "or")
_PREPOSITIONS = (
    "on",
    "in",
    "at",
    "to",
    "into",
    "onto",
    "above",
    "against",
    "opposite",
    "where",
    "next",
    "near",
)
_HINT = (
    "An instruction can put, stack, line up, turn, hold, hide, swap and put back, as in "
    '"put the mug on the plate". For other wordings, the service needs a model: set `CHRONOSTREAM_MODEL_URL`.'
)


def parse(text: str, names: Names) -> list[Clause]:
    """Raises `GoalError` unless every clause has a reading."""
    pieces = list(_clauses(_words(text, names)))
    if not pieces or len(pieces) > MAX_CLAUSES:
        raise GoalError(f"An instruction has from 1 to {MAX_CLAUSES} clauses. {_HINT}")
    readers = {
        read.__name__: read for read in (slots.relation, slots.mark, slots.length, slots.point, slots.part)
    }
    chart = Chart({**rules.KINDS, **readers, "things": functools.partial(slots.things, names)})
    clauses = []
    for words, after in pieces:
        if len(words) > MAX_CLAUSE_WORDS:
            raise GoalError(
                f"A clause may have {MAX_CLAUSE_WORDS} words, and one has {len(words)}. Split it up."
            )
        shown = _shown(words)
        declined.check_names_no_grip(words)
        try:
            readings = chart.readings("preferred", words) or chart.readings("clause", words)
            if not readings or words[-1].kind in ("picture", "photo", "look"):  # No things to take.
                declined.check_not_declined(words)
            if not readings:
                raise GoalError(f'"{shown}" is not understood: {_fault(chart, words)}. {_HINT}')
        except ValueError:
            raise GoalError(f'"{shown}" has a number or a list that is out of range.') from None
        except TangledError:
            raise GoalError(f'"{shown}" can be read in too many ways. Say it in shorter sentences.') from None
        clauses.append(Clause(shown, readings, after))
    return clauses


def _shown(words: Row) -> str:
    return " ".join(word.value if word.kind == "QUOTE" else word.text or word.kind for word in words).replace(
        " ,", ","
    )


def _fault(chart: Chart, words: Row) -> str:
    kinds = [word.kind for word in words]
    if negation := next((kind for kind in kinds if kind in _CHOICES), None):
        return f'"{negation}" makes a choice or an exception, which cannot be followed'
    if kinds[0] not in _VERBS:
        return f'"{_shown(words[:1])}" is not a verb that it knows'
    if kinds[0] in ("turn", "rotate", "spin"):
        return 'a turn is given by how it ends, as in "so that its handle faces me" or "upside down"'
    if "forward" in kinds or "backward" in kinds or ("back" in kinds and "NUMBER" in kinds):
        return 'forward and back could be either way, so say "toward me" or "away from me"'
    if any(chart.readings("length", words[start:]) for start in range(1, len(words))) and "NUMBER" in kinds:
        return 'a distance needs a direction, as in "10 cm to the left"'
    ends = [end for end in range(len(words) - 1, 1, -1) if words[end].kind != "of"]
    if end := next((end for end in ends if chart.readings("clause", words[:end])), None):
        return f'nothing accounts for "{_shown(words[end:])}"'
    end = next((end for end in ends[::-1] if kinds[end] in _PREPOSITIONS), None)
    if end and chart.readings("things", words[1:end]):
        return f'"{_shown(words[end:])}" is not a place that it can find'
    return "it does not say, in a way that it knows, what is to go where"


def _words(text: str, names: Names) -> list[Phrase]:
    """A name of one word is given back, since it may be a word of a pattern: "stack the blocks"."""
    words = names.claim([*tokenize(text), Phrase(".", "")])
    words = [
        part for w in words for part in (tokenize(w.text) if w.kind == "NOUN" and w.text.isalpha() else [w])
    ]
    return _COURTESIES.rewrite(words)


def _clauses(words: list[Phrase]) -> Iterator[tuple[Row, bool]]:
    """A clause starts at a verb after a joint. Each comes with whether "then" or a full stop led to it."""
    clause: Row = ()
    after = False
    runs = [tuple(run) for _, run in itertools.groupby(words, key=lambda word: word.kind in _JOINTS)]
    for run, following in itertools.zip_longest(runs, runs[1:]):
        kinds = {word.kind for word in run}
        if kinds <= _JOINTS and ("." in kinds or following[0].kind in _VERBS):
            if clause:
                yield clause, after
            clause, after = (), not kinds <= {",", "and", "also"}
        else:
            clause += (Phrase("and", "and"),) if "then" in kinds else run
