"""English into operations, with no model. Every word is accounted for, or there is no answer."""

from collections.abc import Sequence

from chronostream_memory.graph.history import Past
from chronostream_memory.language.grammar.phrases import MAX_CHARACTERS, parse_thing
from chronostream_memory.language.grammar.session_names import Names
from chronostream_memory.language.references import IT, THEM, Compass, Standpoint, Vector
from chronostream_memory.language.setting import Setting
from chronostream_memory.questions.answer import Answer
from chronostream_memory.questions.language.inline_options import split_options
from chronostream_memory.questions.language.parser import Abstention, Context, parse
from chronostream_memory.questions.registry import run

__all__ = ["Abstention", "Context", "Names", "answer", "parse", "parse_thing"]


def answer(
    question: str,
    past: Past,
    *,
    options: Sequence[str] = (),
    observer: str | Standpoint | None = None,
    north: Vector | Compass | None = None,
    setting: Setting | None = None,
) -> Answer:
    """Answers from the past; a question that is not wholly understood is `unsupported`."""
    if len(question) <= MAX_CHARACTERS:
        question, written = split_options(question)
        options = options or written
    operation = parse(question, Context(Names.of(past.now), observer, north, _topic(past, setting)))
    if isinstance(operation, Abstention):
        return Answer("unsupported", operation.reason)
    return run(operation, past, options=options, setting=setting)


def _topic(past: Past, setting: Setting | None) -> str | None:
    """What kind of thing the conversation was last about."""
    ids = (setting.referents.get(IT) or setting.referents.get(THEM) or ()) if setting else ()
    labels = {thing.label for thing in map(past.now.get, ids) if thing}
    return labels.pop() if len(labels) == 1 else "object" if labels else None
