"""Floors and stairs."""

from chronostream_memory.language.grammar.lexicon.layer import LEXICON, WHICH

_FLOOR = "(floor|storey|story|level)"

LEXICON.words(
    "STATUS",
    {
        "upstairs": f"upstairs|up the stairs|on the (upper {_FLOOR}|{_FLOOR} above)",
        "downstairs": f"downstairs|down the stairs|on the (lower {_FLOOR}|{_FLOOR} below)",
        "same_floor": f"on (this|my|our|the same) {_FLOOR}",
    },
)
LEXICON.words("RELATION", {"same_floor": f"on the same {_FLOOR} as"})
# No reading takes these: which floor is the first depends on the country, and a basement may not be mapped.
LEXICON.word("NAMED_FLOOR", None, f"(ground|top|bottom|first|second|third|main) {_FLOOR}")
LEXICON.word("FLOORS", None, "many > (floors|storeys|stories|levels)", "of > (floors|storeys|stories)")
LEXICON.word(
    "WHICH_FLOOR",
    None,
    f"[on] {WHICH} {_FLOOR} / (is|are|am|was|were|has|did|do)",
    "upstairs or downstairs",
    "downstairs or upstairs",
)
LEXICON.word(
    "STEP_FREE",
    None,
    "(without [using|taking]|avoiding|with no) [the|any] (stairs|steps)",
    "(in|with|by) [a|my] wheelchair",
)
