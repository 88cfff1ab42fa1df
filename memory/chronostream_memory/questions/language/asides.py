"""What says nothing about the world: politeness, fillers, and instructions on the form of the answer."""

from collections.abc import Sequence

from chronostream_memory.language.grammar.patterns import Layer, Match, Phrase
from chronostream_memory.language.grammar.tokens import BE, END, MY, I
from chronostream_memory.language.nouns import word_set

ASIDES = Layer()

_WH = "(what|which|where|when|why|who|how)"
_WOULD_YOU = "((can|could|would|will) you [please|kindly|just|possibly|maybe] [help me [to]])"
_I_WANT = "((i|we) [just] (want|need|would like|would love) [you] to)"
_TELL = """(tell (me|us)|let (me|us) know|remind me [of]|give (me|us)|say|report|state|provide|return|output
    |get me|estimate|calculate|compute|determine|work out|figure out|find out|know|guess|indicate|specify)"""
_KNOW = f"""(do you [happen to|by any chance] (know|remember|recall)|[do you have] (any|an) (idea|clue)
    |i [am|was] (wonder|wondering|curious)|i (forgot|forget|(do|can) not (know|remember|recall)|am not sure)
    |(does|do) (anyone|anybody) know|would you (mind telling me|[happen to] know)|(can|may|could) i (ask|know)
    |is it possible to (know|tell me)
    |[{_WOULD_YOU}|{_I_WANT}] ({_TELL}|check|confirm|verify|recall|remember))"""

ASIDES.word(",", None, "(left|front|back|behind) > , / right .")
ASIDES.drop(
    "(please|kindly|thanks [a lot]|thank you [very much]|cheers|sorry|excuse me|ok|um|umm|uh|er|erm|hmm|oh"
    "|ugh)",
    "(hey|hi|hello|yo|dear|ok) [there|robot|assistant|chronostream|computer|buddy|mate]",
    "(.|,) > (robot|assistant|chronostream|buddy|mate|dude|man|sir|bro|boss) / (.|,)",
    ". > (mom|mum|mommy|mummy|dad|daddy|robot|chronostream) / (where|what|which|how|when) (is|are|many|far"
    "|did)",
    "(.|,) > (so|well|now|and|but|also|alright|wait|remember|listen|look|anyway) / ,",
    ". > right / ,",
    f"(.) > (so|well|and|but|also|alright|wait|remember|quick|just) / ({_WH}|is|are|can|did|do|tell|give)",
    "[a|one] [quick] (question|q) [for you] / ,",
    "(quick question|real quick|by the way|[just] out of (curiosity|interest)|just (curious|wondering"
    "|checking))",
    "(exactly|precisely|roughly|approximately|actually|really|basically|honestly|even|more or less)",
    "(the (heck|hell)|on earth|in the world|by any chance|at all|if (possible|you can|you know))",
    "(approximate|estimated|rough|exact|precise|actual|best guess|ballpark|give or take)",
    "net / (rotation|turn|distance)",
    "for me / (.|,|please)",
    "(about|around) / how",
    "where > (abouts|about)",
    "(.|,|you|me) > quickly",
    "(can|do) you count / (.|,|in|on|here)",
    "(do you (think|reckon|suppose)|would you (say|estimate|guess)|in your (opinion|estimation))",
    f"(.|,) > do you (know|remember|recall) / {END}",
    "(as far as|from what) you (know|remember|recall|can tell|have seen)",
    """(based on|according to|from|using|given|considering) (the|this|your|these|what you have)
       [past|previous] (video|memory|observations|frames|images|history|map|footage|seen|recording)
       [so far]""",
    f"{_KNOW} (if|whether) [or not]",
    f"({_KNOW}|describe|show me) / {_WH}",
    f"(.|,) > [{_WOULD_YOU}] (see|tell|look) (if|whether)",
    ". > whether",
    f"(.|,|please) > [{_WOULD_YOU}|{_I_WANT}] {_TELL}",
    f"(.|,|please) > ({_WOULD_YOU}|{_I_WANT}|help me [to]) / (find|locate|list|count|show|measure|compare"
    "|name)",
    f"(.|,|please) > ({_WOULD_YOU}|{_I_WANT}) / (point|describe|take me|guide|lead|rank|sort|order|plan"
    "|identify)",
    f"{_WOULD_YOU} tell / {_WH}",
    "(do you know|i (need|want|would like)) / the",
    "is it (true|the case|correct) that",
    "(yes or no|true or false|or not / .)",
    ", (right|correct|yes) / .",
    ", (can|could|would|will) you [please] / .",
)
ASIDES.drop("(is|was) > again")
ASIDES.idiom(
    ["can", "i"],
    f". > (is it possible [for me] to|(would|will|am) {I} [be] able to) / (see|reach|touch|grab)",
)
ASIDES.word("PARITY", None, "[an] (odd or even|even or odd)")
ASIDES.idiom(["what", "is"], "what is (this|that) / (on|in|next|behind|near|under|by|to)")
ASIDES.idiom(
    ["if", "i", "am", "facing"],
    f"(if|taking|assuming|suppose|treating) (the (direction|way) {I} {BE} [currently] facing|{MY} [current]"
    " (heading|facing direction)) (as|is) / (north|south|east|west)",
)


@ASIDES.rule(
    f"the room [that] {I} (am|are) [currently] [standing|sitting] in",
    f"the room (where|in which) {I} (am|are) [standing|sitting] / (.|,|now)",
)
def _this_room(_: Match) -> list[Phrase]:
    return [Phrase(word, word) for word in ("this", "room")]


# Benchmarks spell out conventions that the operations follow already.
ASIDES.drop(
    "the directions refer to the quadrants of a cartesian plane",
    f"if {I} {BE} standing at the origin and facing along the positive y axis",
    "an object is to my back if i would have to turn at least AMOUNT in order to face it",
    "if there are multiple instances of an object category , measure to the closest",
    "by a certain angle [, less than (NUMBER|AMOUNT)]",
    "(a certain|some) distance / (left|right|forward|backward)",
    "note , for each , please fill in , choose either QUOTE [,] QUOTE [,] or QUOTE",
    "you will perform the following actions",
    "you have reached the final destination",
    "a robot / (beginning|starting|standing)",
    "these are frames of a video",
)
ASIDES.idiom(["WHOLE_MAP"], "if multiple rooms are shown , estimate the size of the combined space")
ASIDES.idiom([".", "BLANK"], "NUMBER . , please fill in")
ASIDES.idiom(["."], "NUMBER . / go")
ASIDES.idiom(
    ["AS_TURN"],
    "[the|a] (index|number) of the turn",
    "[the|a] turn (index|number) / (.|,|only)",
)

_FORMAT_VERBS = {"answer", "reply", "respond"}
_FORMAT_SIGNS = _FORMAT_VERBS | {"choose", "select", "pick", "round", "rounded", "format", "json", "response"}
_FORMAT_SIGNS |= {"explain", "explanation", "word", "words", "letter", "integer", "decimal", "decimals"}
_FORMAT_SIGNS |= {"numerical", "numeric", "brief", "briefly", "concise", "only", "just"}
_FORMAT_WORDS = _FORMAT_SIGNS | word_set("""
    a an the your my me it this that of to in as with from using use and or no not do be is should must
    please one single short simple plain exactly directly correct best given following below above question
    give provide return output write state keep express option options choice choices 's number value digit
    digits phrase place places point nearest whole unit units result final yes true false sentence reason
    reasoning without anything nothing else either NUMBER UNIT AS_TURN
""")


def without_asides(phrases: list[Phrase]) -> list[Phrase]:
    return _without_format(ASIDES.rewrite(phrases))


def _without_format(phrases: Sequence[Phrase]) -> list[Phrase]:
    """Drops "Answer with a single word" and its like, but keeps a unit that it asks for."""
    result: list[Phrase] = []
    start = 0
    while start < len(phrases):
        end = start
        if not result or result[-1].kind in ".," or phrases[start].kind in _FORMAT_VERBS:
            while phrases[end].kind in _FORMAT_WORDS:
                end += 1
        kinds = {phrase.kind for phrase in phrases[start:end]}
        refuses_unit = "UNIT" in kinds and kinds & {"not", "no", "without"}
        if kinds & _FORMAT_SIGNS and phrases[end].kind in ".," and not refuses_unit:
            result.extend(phrase for phrase in phrases[start:end] if phrase.kind in ("UNIT", "AS_TURN"))
            start = end
        result.append(phrases[start])
        start += 1
    return result
