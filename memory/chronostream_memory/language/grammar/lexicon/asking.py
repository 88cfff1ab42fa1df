"""The words that ask."""

from chronostream_memory.language.grammar.lexicon.layer import LEXICON, WHICH
from chronostream_memory.language.grammar.tokens import END, MY, I

LEXICON.word("WHAT", None, WHICH, f"{WHICH} [one|ones] (of|among|out of)", "(list|name|identify|enumerate)")
LEXICON.word("WHO", None, "(who [or what]|what or who)")
LEXICON.word(
    "WHERE",
    None,
    f"(where|[at|in] {WHICH} (location|position|place|spot|coordinates))",
    f"(where|in {WHICH} place) ((can|could|will|would|do|might) {I}|{I} (can|could)|to) (find|locate)",
    "[the] [NOW] [3d|world] (location|position|coordinates|coords|xyz) [of|for]",
    "(in|as) [the] [world|3d|map] (coordinates|frame / .)",
)
LEXICON.words(
    "FIND",
    {
        "seek": "find|locate|(look|search) for|show [me|us]|point ([me] (to|toward|at)|out)",
        "measure": "measure",
        "examine": "check|compare",
    },
)
LEXICON.word("FIND", "seek", f"{END} > get / the")
LEXICON.word(
    "LOST",
    None,
    f"{I} [have|seem to have] (lost|misplaced)",
    f"[{I} (am|are|was)] ((looking|searching) for|trying to (find|locate))",
    f"{END} > {I} (can not [seem to] find|need to find|(need|want) / {MY})",
)
LEXICON.word(
    "RECALL", None, f"{END} > [{I}] (recall|remember|consider|think (of|about)|regarding|as for|look at)"
)
LEXICON.word("RECALL", None, f"{END} > (see|you know|about|take) / (the|that|my)")
LEXICON.words(
    "WHEN",
    {
        "time": f"[since] when|[at] {WHICH} (time|point [in time]|moment|timestamp|second)"
        "|the (time|timestamp) [when|that]",
        "turn": f"[in|at|during|on|at the end of|after|by] {WHICH} (turn|round) [number|index]",
        "ago": "how (long|much time) (ago|back) [was it (that|when)]|how recently|time since|ago"
        "|(how (long|much time)) [is it|has it been|has passed|has elapsed] since",
    },
)
LEXICON.word("WHEN", "ago", f"UNIT > [is it|has it been|have passed|have elapsed] since / {I}")
LEXICON.word("HOW_LONG", None, "[for] how (long|much time)")
LEXICON.word("HOW_SOON", None, "(how (long|much time) [is it] (until|before)|how soon|in how long)")
LEXICON.word("HOW_SOON", None, f"UNIT > (until|before) / ({I}|the|it)")
LEXICON.word("HOW_OFTEN", None, "(how (many times|often)|[the] number of times)")
LEXICON.word("HOW_MUCH", None, "[by] how much")
LEXICON.word(
    "COUNT",
    None,
    "(how many|count [up] [the number of|how many]|tally [up]) [of]",
    "[a|the] [total] (number|count|quantity|tally|amount) of",
    f"[the] (count|quantity|number) / ({END}|in|on)",
    ". > (number|quantity)",
)
LEXICON.word(
    "WHY", None, "(why|how come|what (caused|made)|[the] (cause|reason) [of|for|that|why]|for what reason)"
)
LEXICON.word("BOUND", "multiple", "([be] [evenly] (divided|divisible) by|a multiple of) / NUMBER")
LEXICON.word("COLOR_OF", "color", f"[{WHICH}|the] color")
LEXICON.words(
    "DESCRIBE",
    {"name": "describe|(called|named) / .|the name of", "state": f"[{WHICH}|the] [NOW] (state|status)"},
)
LEXICON.word(
    "ORDER",
    None,
    f"[in] [{WHICH}|the] [chronological] (order|sequence) [in which|that]",
    "(rank|sort|arrange|chronologically)",
    "put [these|those|them|the following] in [the] [chronological] order [in which|that]",
)
LEXICON.drop("(list|name|rank|sort|arrange) > (these|those) / (in|by|from)")
