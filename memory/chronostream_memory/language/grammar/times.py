"""Moments, and what a question does with them: at, since, during."""

from typing import NamedTuple

from chronostream_memory.language.grammar.patterns import Layer, Match, Phrase
from chronostream_memory.language.grammar.tokens import BE, END, MY, I
from chronostream_memory.language.references import Ago, Elapsed, Moment, Stood, TurnEdge

START = Elapsed(elapsed_s=0)
NOW = Ago(ago_s=0)


class Span(NamedTuple):
    since: Moment | None
    until: Moment | None


MOMENTS, TIMES = Layer(), Layer()

_VIDEO = "(video|clip|recording|session|stream|walk|tour|scan|run|footage|trip|shift)"
_OF_IT = f"[of (the|this|{MY}) {_VIDEO}]"
_ORDINAL_WORDS = {"first": 1, "second": 2, "one": 1, "this": 0, "current": 0, "latest": 0, "previous": -1}
_TIME_WORD = "(at|since|from|by|after|before|until|to|between|and|of|than|with|in|near)"


@MOMENTS.rule(
    "[the] (turn|round) [number] (NUMBER|one)",
    "(the|my|your) (NUMBER|ORDINAL|first|second|current|latest|previous|last) (turn|round)",
    "(in|during|since|of) > (ORDINAL|first|second|last|previous) turn",
    "(this|last) (turn|round)",
)
def _turn(match: Match) -> list[Phrase] | None:
    named = next((_ORDINAL_WORDS[p.kind] for p in match if p.kind in _ORDINAL_WORDS), -1)
    number = match.value("NUMBER", "ORDINAL")
    if number is None:
        return match.to("ROUND", named)
    return match.to("ROUND", int(number)) if 1 <= number < 1e6 and number.is_integer() else None


@MOMENTS.rule("AMOUNT (ago|earlier|back|before now)")
def _ago(match: Match) -> list[Phrase] | None:
    size, unit = match[0].value
    return match.to("AGO", Ago(ago_s=size)) if unit == "s" else None


@MOMENTS.rule(
    f"{_TIME_WORD} > [the] [time|timestamp] AMOUNT [mark|point|in / {END}|(into|in|of) the {_VIDEO}]",
    f"AMOUNT (in / {END}|into the {_VIDEO}|(after|from) the (start|beginning))",
    f"[the] [time|timestamp] CLOCK [mark|(into|in|of) the {_VIDEO}]",
    "second NUMBER",
)
def _elapsed(match: Match) -> list[Phrase] | None:
    size, unit = match.value("AMOUNT") or (match.value("CLOCK", "NUMBER"), "s")
    # "17:30" may be a time of day, which only the session can tell.
    is_bare = match[-1].kind == "CLOCK" and not match[-1].text.startswith("0:")
    moment = Elapsed(elapsed_s=size, written=match[-1].text if is_bare else None)
    return match.to("MOMENT", moment) if unit == "s" else None


@MOMENTS.rule("(t|time|timestamp) [=] NUMBER", "t [=] AMOUNT")
def _clock_time(match: Match) -> list[Phrase] | None:
    """`t` is the session's own clock, which need not start at zero."""
    size, unit = match.value("AMOUNT") or (match.value("NUMBER"), "s")
    return match.to("MOMENT", size) if unit == "s" else None


@MOMENTS.rule(
    "[the] [mark|marker|checkpoint] [called|named] MARK [mark|marker]", "[the] mark [called|named] QUOTE"
)
def _mark(match: Match) -> list[Phrase]:
    return match.to("MOMENT", match.value("MARK", "QUOTE"))


MOMENTS.word(
    "MOMENT",
    START,
    f"the [very] (start|beginning|outset|first frame) {_OF_IT}",
    "(since|at|from|in) > (start|beginning)",
    f"(since|when) > ({I}|(the|this) {_VIDEO}) [first] (started|began|set (off|out)) [out|walking|recording]",
)
MOMENTS.word(
    "MOMENT", NOW, f"the [very] (end|last frame) (of (the|this) {_VIDEO}|/ ({END}|is|are|was|where))"
)
MOMENTS.word("MOMENT", NOW, "(and|to|until) > now")


@MOMENTS.rule(
    "[the] (end|start|beginning) of [the] (turn|round) (NUMBER|one)",
    "[the] (end|start|beginning) of (the (NUMBER|ORDINAL|first|second|current|previous|last)|this) (turn"
    "|round)",
    "(turn|round) (NUMBER|one) ('s end|ended|finished)",
)
def _turn_edge(match: Match) -> list[Phrase] | None:
    turn = _turn(match)
    if turn is None:
        return None
    return match.to(
        "MOMENT", TurnEdge(turn=turn[0].value, edge="start" if match.has("start", "beginning") else "end")
    )


_A_TIME = "(MOMENT|AGO|ROUND)"


def _moment(phrase: Phrase) -> Moment:
    moment: Moment = TurnEdge(turn=phrase.value) if phrase.kind == "ROUND" else phrase.value
    return moment


def _only_moment(match: Match) -> Moment:
    return next(_moment(phrase) for phrase in match if phrase.kind in ("MOMENT", "AGO", "ROUND"))


_POSE = "(position|location|spot|place|point|orientation|heading|direction|pose)"


@TIMES.rule(
    f"[the (place|spot|point|position)] where {I} (was|were|stood) [standing] [at|in|on] {_A_TIME}",
    f"{MY} {_POSE} (at|in|from|of) {_A_TIME}",
    f"{MY} ROUND {_POSE}",
    f"the (direction|way) {I} ({BE} facing|faced) [at|in] {_A_TIME}",
    f"than > [({I}|it|they) (was|were)] [at|in] {_A_TIME}",
    f"(from|to|with) > {_A_TIME}",
)
def _former_self(match: Match) -> list[Phrase]:
    """Where the observer was, as a place."""
    return match.to("FORMERLY", Stood(stood_at=_only_moment(match)))


@TIMES.rule(f"[back] (at [around|about]|when) {_A_TIME}", "(in|near) MOMENT")
def _at(match: Match) -> list[Phrase]:
    return match.to("AT", _moment(match[-1]))


@TIMES.rule(f"(by|as of|until|up (to|until)) {_A_TIME}")
def _until(match: Match) -> list[Phrase]:
    moment = _moment(match[-1])
    return match.to("EVER") if moment == NOW else match.to("UNTIL", moment)


@TIMES.rule(f"[just|right] (before|prior to) {_A_TIME}")
def _before(match: Match) -> list[Phrase]:
    last = match[-1]
    return match.to("UNTIL", TurnEdge(turn=last.value, edge="start") if last.kind == "ROUND" else last.value)


@TIMES.rule(f"[ever] since {_A_TIME}", f"(from|between) {_A_TIME} (on|onward|onwards)")
def _since(match: Match) -> list[Phrase]:
    return match.to("SINCE", _only_moment(match))


@TIMES.rule(f"[just|right] after {_A_TIME}")
def _after(match: Match) -> list[Phrase]:
    """A moment for "where was it after turn 2", and a start for "what moved after turn 2"."""
    return match.to("AFTER", _moment(match[-1]))


@TIMES.rule("[in|during|on|within|for|throughout] ROUND")
def _during_turn(match: Match) -> list[Phrase]:
    turn = match[-1].value
    return match.to("DURING", Span(TurnEdge(turn=turn, edge="start"), TurnEdge(turn=turn) if turn else None))


@TIMES.rule("[in|during|throughout|for|[ever] since|after|before|by|until] PERIOD")
def _during_period(match: Match) -> list[Phrase]:
    start, end = match[-1].value
    if match.has("since", "before"):
        return match.to("SINCE" if match.has("since") else "UNTIL", start)
    if match.has("after", "by", "until"):
        return match.to("AFTER" if match.has("after") else "UNTIL", end)
    return match.to("DURING", Span(start, end))


@TIMES.rule("between PERIOD and PERIOD", "from PERIOD (to|until|through) PERIOD")
def _between_periods(match: Match) -> list[Phrase]:
    return match.to("DURING", Span(match[1].value[0], match[3].value[1]))


@TIMES.rule(f"between {_A_TIME} and {_A_TIME}", f"from {_A_TIME} (to|until|through) {_A_TIME}")
def _between(match: Match) -> list[Phrase]:
    since, until = _moment(match[1]), _moment(match[3])
    return match.to("SINCE", since) if until == NOW else match.to("DURING", Span(since, until))


@TIMES.rule("(in|during|over|within|for) the (last|past|previous|first) (AMOUNT|UNIT)")
def _lately(match: Match) -> list[Phrase] | None:
    size, unit = match.value("AMOUNT") or ({"min": 60.0, "h": 3600.0}.get(match.value("UNIT")), "s")
    if unit != "s" or size is None:
        return None
    if match.has("first"):
        return match.to("DURING", Span(None, Elapsed(elapsed_s=size)))
    return match.to("SINCE", Ago(ago_s=size))


TIMES.word(
    "FORMERLY",
    Stood(stood_at=START),
    f"[the (place|spot|point)] where {I} (started|began|set (off|out)) [out|from]",
    f"({MY}|the) (starting|start|initial|original) {_POSE}",
)
TIMES.rule("(MOMENT|AGO)")(_at)
TIMES.word("AT", START, "(originally|initially|at first|to (begin|start) with)")
# In "to my right now", "right" is a side.
TIMES.word("right", None, "(my|your|our|the|or|turn|front|back|rear) > right / now")
TIMES.word(
    "NOW",
    None,
    "([right] now|currently|presently|at (present|the moment|this (moment|point|time|instant)))",
    "(at the (present|current) (moment|time)|as of now|current|present / (position|location|speed))",
)
TIMES.word("RECENTLY", None, "(just now|recently|lately|a (moment|while|little while|bit) ago)")
TIMES.word(
    "EVER",
    None,
    "(so far|thus far|yet|ever|already|at (any|some) (point|time)|to date|by now|(up to"
    "|[up] until) this point)",
    f"(in|during|throughout|over|on|across) (the|this|{MY}) [whole|entire] {_VIDEO}",
    "(along the way|on the way / .)",
)
