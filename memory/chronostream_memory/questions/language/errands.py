"""The way to something, asked for by what it is wanted for: "which way do I go to wash my hands?"."""

from collections.abc import Sequence

from chronostream_memory.language.grammar.patterns import Layer, Phrase
from chronostream_memory.language.grammar.phrases import parse_things
from chronostream_memory.language.grammar.session_names import Names
from chronostream_memory.language.grammar.things import Mention
from chronostream_memory.language.grammar.tokens import MY, I
from chronostream_memory.language.references import Description, Pick
from chronostream_memory.questions.language.purposes import PURPOSES
from chronostream_memory.questions.operations import Direction

_ERRANDS = Layer()

_GO = f"(go|turn [{MY} head]|look|face|move|walk|travel|head|reach)"
_MUST = f"(should|do|would|can|must|shall|will) {I} [(need|have) to]"
_ERRANDS.word(
    "WHICH_WAY",
    None,
    f"[so] [in] (which|what) (direction|way|side) [({_MUST}|to) {_GO}]",
    f"[so] (where|how) {_MUST} (go|turn|look|move|head)",
)
_ERRANDS.word("WHICH_WAY", "side", f"[so] {_MUST} {_GO} (left or right|right or left)")
_TO = f"([[if] {I}] (want|wanted|need|needed|would like|have|were) to|[in order] to)"
_ERRANDS.word(
    "TO_USE",
    None,
    f"""{_TO} (use|open|close|shut|read|watch|see|find|get|grab|take|fetch|access|enter|clean|check [on]
    |pick up|(turn|switch) (on|off)|look (at|in|out [of|through]|through)|(sit|lie|lay) [down] (on|at|in)
    |(walk|get|go) out [of]|(go|get) to)""",
    f"if {I} (want|wanted|need|needed) / (a|an|some|the)",
)
_ERRANDS.word("TO_PUT", None, f"{_TO} [go] (put|place|set|hang|write|warm|wash)")
_ERRANDS.words(
    "SERVES",
    {noun: f"{_TO} ({purpose}) / (.|,|which|what|where|how|should|do)" for noun, purpose in PURPOSES.items()},
)


def errand(tokens: Sequence[Phrase], names: Names, *, by_purpose: bool = False) -> Direction | None:
    """Of several that would serve, the nearest. `by_purpose`: only if the thing itself goes unsaid."""
    phrases = [*_ERRANDS.rewrite([*tokens, Phrase(".", "")])]
    cues = [phrase.kind for phrase in phrases if phrase.kind in ("WHICH_WAY", "TO_USE", "TO_PUT", "SERVES")]
    rest = [phrase for phrase in phrases if phrase.kind not in (".", ",", "WHICH_WAY")]
    if len(cues) != 2 or not rest or cues.count("WHICH_WAY") != 1 or rest[0].kind not in cues:
        return None
    if by_purpose != (rest[0].kind == "SERVES"):
        return None
    wanted: tuple[Mention, ...]
    if rest[0].kind == "SERVES":
        # Any bin will do, but a door may be a cupboard's.
        wanted = (
            ()
            if rest[1:]
            else (Mention(Description(noun=rest[0].value), "the" if rest[0].value == "door" else "any"),)
        )
    elif rest[0].kind == "TO_PUT":  # What is carried there makes no difference to the way.
        places = [n for n, phrase in enumerate(rest) if phrase.kind in ("on", "at", "in")]
        wanted = parse_things(rest[places[0] + 1 :], names) if places else ()
    else:
        wanted = parse_things(rest[1:], names)
    if len(wanted) != 1:
        return None
    way = next(phrase.value for phrase in phrases if phrase.kind == "WHICH_WAY") or "four"
    thing = (
        wanted[0]
        if wanted[0].definite or wanted[0].description.pick
        else wanted[0].ranked(Pick(by="floor_distance"))
    )
    return Direction(object=thing.description, form=way)
