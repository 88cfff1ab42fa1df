"""The words of distance, size and comparison."""

from chronostream_memory.language.grammar.lexicon.layer import LEXICON, WHICH, Degree

LEXICON.word(
    "DISTANCE",
    None,
    "how (far|close|near|distant) [away|off|apart] [is it / (to|between)]",
    f"[the|{WHICH}|how much] (distance|range|separation) [is it|is there]",
)
LEXICON.word("DISTANCE", None, "how much (far|is [the] distance)")
LEXICON.idiom(["between"], "(separates|separate|separating) / (the|me|you|us)")
LEXICON.word(
    "GAP",
    None,
    "[the|that|this] (gap|clearance|(space|opening) / between)",
    "how much (space|room|clearance) / ([is] [there] between|do i have between)",
)
LEXICON.words(
    "ALONG",
    {
        "floor": "[the] (horizontal|planar)|horizontally|(along|across|over) the (floor|ground)|[in|the] 2d"
        "|(on|in) the (floor|ground|horizontal|xy) plane|[the] (floor|ground) / distance|ignoring height"
        "|[measured] on the (floor|ground) / (between|from|to)|measured (on|along) the (floor|ground)",
        "vertical": "[the] vertical|vertically",
        "line": "[in|the] 3d [space]|[in a|the] straight line|as the crow flies"
        "|[the] (euclidean|direct|absolute|linear)",
    },
)
_MEASURED, _NEAREST = "[measuring|measured]", "(closest|nearest)"
LEXICON.words(
    "ENDS",
    {
        "centers": f"{_MEASURED} [from|the] center to center|(between|from|using) [their|the] centers"
        "|[the] (center|centers|middle) of|'s center|[the] center / distance",
        "surfaces": f"{_MEASURED} (from|at|between) [the|their] {_NEAREST} (point|points|surfaces|edges)"
        f" [of each [object|one]]|(edge|surface) to (edge|surface)|[the] {_NEAREST} (point|edge) (of|on)"
        "|[the] (minimum|shortest|closest) / distance",
    },
)
for _word in ("between", "from"):
    LEXICON.idiom([("ENDS", "centers"), _word], f"{_word} [the] (center|centers|middle) of")
    LEXICON.idiom([("ENDS", "surfaces"), _word], f"{_word} the {_NEAREST} (point|points|edge|edges) of / the")

_SIDE = "(side|dimension|edge|extent|axis)"
_OFF_THE_FLOOR = "(above|off|from) the (floor|ground)"
LEXICON.words(
    "DIMENSION",
    {
        "longest": f"how (big|large|small|huge)|[the|{WHICH}] [overall] (size|dimensions|measurements)"
        f"|[the (length|size) of|how (long|big) is] [the|its] (longest|largest|biggest|maximum|max) {_SIDE}"
        " [, length , width [,] or height]",
        "shortest": "how (thick|thin)|[the] thickness"
        f"|[the length of|how long is] [the] (shortest|smallest) {_SIDE}",
        "length": f"[the|{WHICH}] length",
        "width": f"how (wide|broad|narrow)|[the|{WHICH}] (width|breadth)",
        "depth": "how deep|[the] depth",
        "height": f"how (tall|short)|[the|{WHICH}] height",
        "top": "how high [up] [is the top]|the height of the top",
        "bottom": f"[the] elevation|how (far|high) [up] {_OFF_THE_FLOOR}|[the] height {_OFF_THE_FLOOR}",
        "footprint": "[the] footprint",
        "volume": "[the] volume",
    },
)
LEXICON.word("OFF_FLOOR", None, f"[up] {_OFF_THE_FLOOR}")
LEXICON.word("OCCUPY", None, "((take|takes) up|occupy|occupies)")
LEXICON.word(
    "AREA",
    None,
    "[the] [total] ([floor] area|floor space)",
    "how much (floor [space|area]|area|space)",
)
LEXICON.idiom(["AREA", ("UNIT", "ft2")], "[the] [total] square footage")
LEXICON.word("FREE", None, "(free|open|walkable|unoccupied|empty) / (floor|area|space)")
LEXICON.idiom(["FREE", "AREA"], "how much (free|open|walkable|empty) (floor [space|area]|area|space)")
for _word, _dimension in {"tall": "height", "high": "top", "wide": "width", "long": "length"}.items():
    LEXICON.word("EXTENT", _dimension, f"(AMOUNT|UNIT) > ({_word}|in {_dimension})")
LEXICON.word("ENOUGH", None, "(big|large|wide|small|narrow) enough")
LEXICON.word("ROOM_FOR", None, "(there|have) > [enough] (room|space) / (for|on|in|under|between)")

for _degree, _more, _most in [
    (Degree("distance", False), "closer|nearer|more (close|near)", "closest|nearest|most (close|near)"),
    (
        Degree("distance", True),
        "(farther|more (far|distant)) [away]",
        "(farthest|most (far|distant)) [[distance] away]",
    ),
    (Degree("volume", True), "bigger|larger|more (big|large)", "biggest|largest|most (big|large)"),
    (Degree("volume", False), "smaller|tinier|littler", "smallest|tiniest|littlest"),
    (Degree("height", True), "taller|more tall", "tallest"),
    (Degree("height", False), "shorter", "shortest"),
    (Degree("length", True), "longer", "longest"),
    (Degree("width", True), "wider|broader", "widest|broadest"),
    (Degree("width", False), "narrower", "narrowest"),
    (Degree("top", True), "higher [up]", "highest [up]|topmost|uppermost|on top / ,"),
    (Degree("top", False), "lower [down]", "lowest [down]|bottommost"),
    (Degree("speed", True), "faster|quicker|more quickly", "fastest|quickest"),
    (Degree("speed", False), "slower|more slowly", "slowest"),
    (
        Degree("rightward", False),
        "(farther|more) [to the|to] left",
        "leftmost|left most|farthest [to the|on the|to|on] left",
    ),
    (
        Degree("rightward", True),
        "(farther|more) [to the|to] right",
        "rightmost|right most|farthest [to the|on the|to|on] right",
    ),
]:
    LEXICON.word("DEGREE", _degree._replace(superlative=False), f"({_more})")
    LEXICON.word("DEGREE", _degree, f"({_most})")
# A misspelling that OST-Bench makes in every question of one type.
LEXICON.idiom(
    [("IS", "present"), ("DEGREE", Degree("distance", False))],
    "(one|which|what|object) > is [the] closet / to",
)
LEXICON.word(
    "TREND", None, "(closer|nearer) [to] or farther [away]", "farther [away] [from] or (closer|nearer)"
)
LEXICON.words(
    "BOUND",
    {
        ">": "(more|greater) than / (AMOUNT|NUMBER|one)|(over|above|beyond|exceed|exceeds) / (AMOUNT|NUMBER)",
        "<": "((less|fewer) than|under|below) / (AMOUNT|NUMBER|one)",
        ">=": "at least",
        "<=": "at most|no more than|up to / (AMOUNT|NUMBER)",
    },
)
LEXICON.words("MORE", {True: "more [numerous]|the most / (of|.)", False: "fewer|the fewest"})
LEXICON.idiom([("BOUND", ">"), ("NUMBER", 1.0)], "there > (multiple|several)")
