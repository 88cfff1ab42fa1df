"""Pronouns, auxiliaries and adverbs."""

from chronostream_memory.language.grammar.lexicon.layer import LEXICON, OBSERVER
from chronostream_memory.language.grammar.tokens import END, MY, I
from chronostream_memory.language.references import ME

_AS_AN_END = "(to|from|of|between|and|near) >"
_PREPOSITION = """(on|upon|atop|in|into|inside|under|underneath|beneath|below|above|over|by|at|near|next
    |beside|behind|to|between|directly|right|closest|nearest|farthest)"""
_SPOT = "(spot|place|location|position|point)"

LEXICON.word(
    "ME",
    ME,
    f"(i|me|we|us|you|myself|yourself|{OBSERVER})",
    f"{_AS_AN_END} ({MY}|{OBSERVER} 's) [NOW] (position|location|spot|standpoint|facing direction)",
    f"{_AS_AN_END} [the] NOW (position|location) / ({END}|and|to|UNIT)",
    f"({MY}|{OBSERVER} 's) [NOW] (position|location) / (from|to)",
    f"{_AS_AN_END} [the {_SPOT}] where {I} (am|are|stand) [NOW] [standing|sitting|sat|seated]",
    f"{_AS_AN_END} where {I} (am|are) (standing|sitting|sat|seated) / {END}",
    f"{_AS_AN_END} (here|camera|robot)",
)
LEXICON.word(
    "MY_SPOT",
    ME,
    f"[at] where {I} (am|are) (standing|sitting|sat|seated) / {END}",
    f"(at|in) {MY} position / {END}",
)
LEXICON.word("MY", ME, f"({MY}|{OBSERVER} 's)")
LEXICON.word(
    "IT",
    None,
    "(it|its|them|they|their)",
    f"(this|that) (object|item|thing|one) / ({END}|NOW|UNIT|is|from|to)",
)
LEXICON.word("SOMEONE", None, "(someone|somebody|anyone|anybody) / (move|moved|shifted|shift)")
LEXICON.word("EACH_OTHER", None, "(each other|one another)")

LEXICON.words("IS", {"present": "is|are|am|be|being", "past": "was|were"})
LEXICON.words("DO", {"present": "do|does", "past": "did"})
LEXICON.word("HAVE", None, "(has|have|had|having) [got]")
LEXICON.word("get", None, "(get|gets|got|gotten|getting|become|became)")
LEXICON.word("CAN", None, "(can|could|able to|is it possible [for] [to])")
LEXICON.word("WILL", None, "(will|would|going to / (be|fit|hit|reach|bump|collide))")
LEXICON.word("MUST", None, "(should|must|shall|(need|needs|have|has|ought) to|(needed|required) / to)")
LEXICON.word("NOT", None, "not")
LEXICON.idiom(["NOT", "EVER"], "never")
LEXICON.idiom(["NOT", "STILL"], "no longer")
LEXICON.word(
    "IF",
    None,
    "(if|suppose|supposing|imagine|imagining|assume|assuming|pretend|given|let us say|once"
    "|picture / yourself) [that]",
    f"(when|while) / ({I} (am|are|stand|sit|face|turn|look)|standing|sitting|facing)",
    f". > (were / {I} to|with / north)",
)

LEXICON.word(
    "LOCATED",
    None,
    "(located|situated|positioned|placed|lying|resting|stored|kept|sits|lies|rests)",
    # With no place after them these are states of their own, as in "how many blocks are stacked".
    f"(sat|parked|stacked|mounted|hung|hanging|hangs|laying|lays|tucked|pushed|installed|set)"
    f" / {_PREPOSITION}",
    "(lie|sit|stand|stands|hanging|hangs) / (.|relative|in relation|with respect)",
    "(found|hidden|hiding) / (on|under|underneath|beneath|in|inside)",
    "(end|ended|ends) up",
)
LEXICON.word("PARKED", None, "(parked|stacked|mounted)")
LEXICON.word("THERE", None, "(there|exist|exists|present|around / .)")
LEXICON.word(
    "ANYWHERE",
    None,
    "(in|inside|within|around) (the|this) [whole|entire] "
    "(scene|space|area|place|house|home|apartment|flat|building|environment|warehouse|workspace)",
    "(in|inside|within|around) the [whole|entire] room",
    f"(in {MY} memory|in memory|on the map|anywhere|somewhere|in (room|scene) / .)",
)
LEXICON.word(
    "HERE",
    None,
    "[in|around|over] here",
    f"[at|to|in] this ({_SPOT}|area)",
    f"is > this [a|the] ({_SPOT}|room) / ({I}|that)",
)
LEXICON.word("USUALLY", None, "(usually|normally|typically|generally|mostly|most often|tend to)")
LEXICON.word("TOTAL", None, "([in|the] total|altogether|in all|overall|all together|combined|cumulative)")
LEXICON.word("AWAY", None, "(away|apart|off / (.|is))")
LEXICON.word("FIRST", None, "(first|earliest|[for the|the] first time)")
LEXICON.word("LAST", None, "(last|latest|(most|more) (recent|RECENTLY)|[for the|the] last time|last known)")
LEXICON.word("ORDINAL", 2.0, "second")
LEXICON.word("EARLIER", None, "(before|earlier|previously|sooner|prior to)")
LEXICON.word("LATER", None, "(after|later)")
LEXICON.word("STILL", None, "(still|anymore|any more|remain|remains|remaining)")
LEXICON.word("STILL", None, f"(is|are) > left / ({END}|on|in|inside|under)")
LEXICON.word("STILL", None, f"(have|got|there) > left / ({END}|on|in|inside|under)")
LEXICON.word(
    "TOGETHER",
    None,
    "(together|simultaneously|at (once|the same (time|moment))|in (the same|one|a single) (frame|view|turn))",
)
LEXICON.word(
    "RELATIVE",
    None,
    "([in] (relative|relation) to|with (respect|regard|reference) to|([as] compared|in comparison) (to"
    "|with))",
)
LEXICON.word(
    "EXCEPT", None, "(except [for]|besides|(apart|aside) from|other than|excluding|not (counting|including))"
)
LEXICON.word("FLOOR", None, "[the] (floor|ground)")
LEXICON.word("ROOM", None, f"[the|this|these|{MY}] [whole|entire|NOW] (room|rooms)")
LEXICON.word("between", None, "in between")
LEXICON.drop(
    "(among|out of) / (these|those|the|all)",
    f"{END} > (of|between) / (these|those|all|the following)",
    ". > of / the",
    f"(of|among) > (these|those|the following|them) / ({END}|is|are|was|were|did|has|have|appeared|moved)",
    "any > (sign|trace) of",
    "(directly|both) / (to|with|connected|connect|on|visible|in|at)",
    "(instance|instances|piece|pieces) of",
    "(distinct|separate|individual|desired)",
    "(many|of) > different",
    "(x|y|z) , / QUOTE",
    "(the|a|.|left|right|top|bottom|upper|lower|higher) > (roll|set|pair|section) of",
)
