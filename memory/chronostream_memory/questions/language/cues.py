"""The lexicon: every word and idiom that is not a noun, by what it contributes to a question."""

from typing import NamedTuple

from chronostream_memory.questions.language.cascade import Layer
from chronostream_memory.questions.language.tokens import BE, DETERMINER, END, MY, I
from chronostream_memory.questions.references import ME, Measure


class Degree(NamedTuple):
    """An end of a scale: nearer, tallest."""

    by: Measure
    descending: bool
    superlative: bool = True


CUES = Layer()

_WHICH = "(what|which)"
_OBJECT = f"({DETERMINER}|me|us|you)"

# ---- The observer, and small words ----
_SELF = "the (camera|robot|observer|agent|viewer|user|wearer|headset|camera wearer)"
CUES.word(
    "ME",
    ME,
    f"(i|me|we|us|you|myself|yourself|{_SELF})",
    f"(to|from|of|between|and) > ({MY}|the|{_SELF} 's) [NOW] (position|location|spot|standpoint) / (.|,|and|to|UNIT)",
    f"({MY}|{_SELF} 's) [NOW] (position|location) / (from|to)",
    f"(to|from|of|between|and) > [the (place|spot)] where {I} (am|are|stand) [standing|sitting]",
    "(to|from|of|between|near|and) > (here|camera|robot)",
)
CUES.word("MY", None, f"({MY}|{_SELF} 's|its / (speed|velocity))")
CUES.word("IT", None, "(it|them|they|(this|that) (object|item|thing|one) / (.|,|NOW|UNIT|is|from|to))")
CUES.words("IS", {"present": "is|are|am|be|being", "past": "was|were"})
CUES.words("DO", {"present": "do|does", "past": "did"})
CUES.word("HAVE", None, "(has|have|had) [got]")
CUES.word("CAN", None, "(can|could|able to|is it possible [for] [to])")
CUES.word("WILL", None, "(will|would|going to / (be|fit|hit|reach|bump|collide))")
CUES.word("MUST", None, "(should|must|shall|(need|needs|have|has|ought) to)")
CUES.word("NOT", None, "not")
CUES.idiom(["NOT", "EVER"], "never")
CUES.idiom(["NOT", "STILL"], "no longer")
CUES.word("IF", None, "(if|suppose|supposing|imagine|assume|assuming|pretend|given|let us say|once) [that]")
CUES.word("IF", None, f"when / {I} (am|are|stand|sit|face|turn|look)")
CUES.word(
    "LOCATED",
    None,
    "(located|situated|positioned|placed|lying|resting|parked|stored|kept|stacked|sits|lies|rests|mounted|found / (on|in))",
)
CUES.word("THERE", None, "(there|exist|exists|present|around / .|available)")
CUES.word(
    "ANYWHERE",
    None,
    "(in|inside|within|around) (the|this) (scene|space|area|place|house|home|apartment|flat|building|environment)",
    f"((in|inside|within|around) the [whole|entire] room|in {MY} memory|on the map|anywhere|somewhere|in room / .)",
)
CUES.word("HERE", None, "([in|around|over] here|(at|to|in) this (spot|place|location|position|point))")
CUES.word("HERE", None, "(at|to) > this (spot|place|location|position)", "this (spot|place|location|area)")
CUES.word("TOTAL", None, "([in] total|altogether|in all|overall|all together|combined)")
CUES.word("AWAY", None, "(away|apart|off / (.|is)|from (each other|one another))")
CUES.word("FIRST", None, "(first|earliest|[for the] first time|the first time)")
CUES.word("LAST", None, "(last|latest|most (recent|RECENTLY)|[for the|the] last time|last known)")
CUES.word("EARLIER", None, "(before|earlier|previously|sooner)")
CUES.word("LATER", None, "(after|later)")
CUES.word(
    "TOGETHER", None, "(together|simultaneously|at (once|the same time)|in (the same|one) (frame|view|turn))"
)
CUES.word("RELATIVE", None, "([in] (relative|relation) to|with (respect|regard) to|[as] compared (to|with))")
CUES.word("RELATIVE", None, "in comparison (to|with)")
CUES.word(
    "EXCEPT",
    None,
    "(except [for]|besides|apart from|other than|excluding|not (counting|including)|aside from)",
)
CUES.word("FLOOR", None, "[the] (floor|ground)")
CUES.word("ROOM", None, f"[the|this|these|{MY}] [whole|entire|NOW] (room|rooms)")
CUES.drop("(among|amongst|out of) / (these|those|the)", "(.|,) > of / (these|those|the|all)")

# ---- What is asked ----
CUES.word("WHAT", None, f"{_WHICH} [one|ones] (of|among|out of)", _WHICH, "(list|name|identify|enumerate)")
CUES.word("WHAT", None, f"{_WHICH} (kind|kinds|sort|sorts|type|types) of")
CUES.word("WHO", None, "who [or what]")
CUES.word(
    "WHERE",
    None,
    f"(where [else|at]|where (can|could|will|would|do|might) {I} find|in {_WHICH} (place|spot|location))",
    f"[the] [NOW] (location|position|coordinates|coords|xyz) [of|for]",
    f"[at|in] {_WHICH} (location|position|place|spot|coordinates)",
)
CUES.word(
    "FIND",
    None,
    "(find|locate|look for|search for|show [me|us]|point ([me] (to|at)|out)|get / the|measure|check|compare)",
)
CUES.word(
    "LOST",
    None,
    f"{I} ([have] (lost|misplaced)|(am|are) (looking|searching) for|can not (find|seem to find)|need to find)",
    f"({I} (am|are) trying to find|looking for)",
)
CUES.word("RECALL", None, "(recall|remember|consider|think (of|about)|regarding|as for|look at / the)")
CUES.word(
    "WHEN",
    "time",
    f"(when|[at] {_WHICH} (time|point [in time]|moment|timestamp|second)|the (time|timestamp) [when|that])",
)
CUES.word("WHEN", "turn", f"[in|at|during|on|at the end of|after|by] {_WHICH} (turn|round) [number|index]")
CUES.word(
    "WHEN",
    "ago",
    "how (long|much time) (ago|back) [was it (that|when)]",
    "(how (long|much time)|HOW_MUCH UNIT) [is it|has it been|has passed|have passed|has elapsed] since",
    "(how recently|time since|ago)",
)
CUES.word("HOW_LONG", None, "[for] how long", "[for] how much time")
CUES.word("HOW_OFTEN", None, "(how (many times|often)|[the] number of times)")
CUES.word("HOW_MUCH", None, "[by] how much")
CUES.word(
    "COUNT",
    None,
    "(how many|count [up]|[a|the] [total] (number|count|quantity|tally|amount) of|tally [up]) [of]",
    f"(count|quantity|number) / ({END}|in|on)",
)
CUES.word(
    "WHY",
    None,
    f"(why|how come|what (caused|made)|[the] (cause|reason) (of|for|that|why)|for what reason)",
)
CUES.word("COLOR_OF", None, f"([{_WHICH}|the] color)")
CUES.word("STATE_OF", None, f"[{_WHICH}|the] [NOW] (state|status)")
CUES.word("DESCRIBE", None, "(describe|(called|named) / .|the name of)")
CUES.word(
    "ORDER",
    None,
    f"[in] [{_WHICH}|the] [chronological] (order|sequence) [in which|that]",
    "(rank|sort|arrange|in order|chronologically)",
)

# ---- Sizes and distances ----
CUES.word(
    "DISTANCE",
    None,
    "how (far|close|near|distant) [away|off|apart] [is it / (to|between)]",
    f"[the|{_WHICH}|how much] (distance|range|separation) [is it|is there]",
)
CUES.word(
    "GAP",
    None,
    "[the|that|this] (gap|clearance|space / between|opening / between)",
    "how much (space|room) / (is|between)",
)
CUES.word("CORRIDOR", None, "[the|this] (doorway|passage|passageway|corridor|hallway|aisle|opening)")
CUES.words(
    "ALONG",
    {
        "floor": "[the] horizontal|horizontally|(along|across|over) the (floor|ground)|[in] 2d|[the] planar"
        "|(on|in) the (floor|ground|horizontal|xy) plane|[the] (floor|ground) / distance|ignoring height",
        "vertical": "[the] vertical|vertically",
        "line": "[in|the] 3d|[in a|the] straight line|as the crow flies|[the] (euclidean|direct|absolute|linear)",
    },
)
_MEASURED = "[measuring|measured]"
CUES.words(
    "ENDS",
    {
        "centers": f"{_MEASURED} [from] center to center|(between|from|using) [their|the] centers [of]"
        "|[the] (center|centers|middle) of|'s center|[the] center / distance",
        "surfaces": f"{_MEASURED} (from|at|between) [the|their] (closest|nearest) (point|points|surfaces|edges)"
        " [of each [object|one]]|(edge|surface) to (edge|surface)|[the] (closest|nearest) (point|edge) (of|on)"
        "|[the] (minimum|shortest|closest) / distance",
    },
)
CUES.idiom([("ENDS", "centers"), "between"], "between the centers of")
CUES.idiom([("ENDS", "centers"), "from"], "from the (center|middle) of")
CUES.idiom([("ENDS", "surfaces"), "between"], "between the (closest|nearest) (points|surfaces|edges) of")
_SIDE_OF = "(side|dimension|edge|extent|axis)"
_OFF_THE_FLOOR = "(above|off|from) the (floor|ground)"
CUES.words(
    "DIMENSION",
    {
        "longest": f"how (big|large|small|huge)|[the|{_WHICH}] [overall] (size|dimensions|measurements)"
        f"|[the (length|size) of] [the|its] (longest|largest|biggest|maximum|max) {_SIDE_OF}"
        " [, length , width [,] or height]",
        "shortest": f"how (thick|thin)|[the] thickness|[the length of] [the] (shortest|smallest) {_SIDE_OF}",
        "length": f"[the|{_WHICH}] length",
        "width": f"how (wide|broad|narrow)|[the|{_WHICH}] (width|breadth)",
        "depth": "how deep|[the] depth",
        "height": f"how (tall|short)|[the|{_WHICH}] height",
        "top": "how high [up]|how high [up] is the top|the height of the top",
        "bottom": f"[the] elevation|how (far|high) [up] {_OFF_THE_FLOOR}|[the] height {_OFF_THE_FLOOR}",
        "footprint": "[the] footprint",
        "volume": "[the] volume",
    },
)
CUES.word("OFF_FLOOR", None, f"[up] {_OFF_THE_FLOOR}")
CUES.word("OCCUPY", None, "(take up|takes up|occupy|occupies|cover / (.|UNIT))")
CUES.word(
    "AREA",
    None,
    "[the] [total] ([floor] area|floor space|square footage)",
    "how much (floor [space|area]|area|space)",
)
for _word, _dimension in {"tall": "height", "high": "top", "wide": "width", "long": "length"}.items():
    CUES.word("EXTENT", _dimension, f"(AMOUNT|UNIT) > ({_word}|in {_dimension})")

for _degree, _more, _most in [
    (
        Degree("distance", False),
        "closer|nearer|more (close|near)",
        "closest|nearest|closet / to|most (close|near)",
    ),
    (Degree("distance", True), "(farther|more (far|distant)) [away]", "(farthest|most (far|distant)) [away]"),
    (Degree("volume", True), "bigger|larger|more (big|large)", "biggest|largest|most (big|large)"),
    (Degree("volume", False), "smaller|tinier|littler", "smallest|tiniest|littlest"),
    (Degree("height", True), "taller|more tall", "tallest"),
    (Degree("height", False), "shorter", "shortest"),
    (Degree("length", True), "longer", "longest"),
    (Degree("width", True), "wider|broader", "widest|broadest"),
    (Degree("width", False), "narrower", "narrowest"),
    (Degree("top", True), "higher [up]", "highest [up]|topmost|uppermost"),
    (Degree("top", False), "lower [down]", "lowest [down]|bottommost"),
    (Degree("speed", True), "[moving|going] (faster|quicker)", "[moving|going] (fastest|quickest)"),
    (Degree("speed", False), "[moving|going] slower", "[moving|going] slowest"),
    (Degree("rightward", False), "(farther|more) [to the] left", "leftmost|left most|farthest [to the] left"),
    (
        Degree("rightward", True),
        "(farther|more) [to the] right",
        "rightmost|right most|farthest [to the] right",
    ),
    (Degree("first_seen", True), "newer", "newest"),
]:
    CUES.word("DEGREE", _degree._replace(superlative=False), f"({_more})")
    CUES.word("DEGREE", _degree, f"({_most})")
CUES.word("TREND", None, "(closer|nearer) [to] or farther [away]", "farther [away] [from] or (closer|nearer)")
CUES.words(
    "BOUND",
    {
        ">": "(more|greater) than|(over|above|beyond|exceed|exceeds) / (AMOUNT|NUMBER)",
        "<": "(less|fewer) than|(under|below) / (AMOUNT|NUMBER)",
        ">=": "at least",
        "<=": "at most|no more than|up to / (AMOUNT|NUMBER)",
    },
)
CUES.words("MORE", {True: "more|the most|more numerous", False: "fewer|less|the fewest"})

# ---- Where things are ----
_JUST = "[right|directly|just|immediately]"
CUES.words(
    "RELATION",
    {
        "on": f"{_JUST} [sitting|standing|sat] (on|upon|onto|atop|on [the] top of|on top / {END})",
        "inside": f"{_JUST} [sitting] (in|into|inside [of]|within / {DETERMINER}|contained (in|by))",
        "under": f"{_JUST} (under|underneath|beneath|covered (by|with))",
        "below": f"{_JUST} below",
        "above": f"{_JUST} [hanging] (above|over)",
        "near": f"{_JUST} (near [to]|next to|beside|by|at|close (to|by)|around|alongside|adjacent to|nearby / the)",
        "touching": "touching|touches|touch|against|in contact with",
        "same_room": "in the same room as",
        "contains": f"contains|contain|containing|(holds|hold) / {DETERMINER}",
        "covers": f"covering|(covers|cover) / {DETERMINER}",
        "supports": f"supporting|(supports|support|holding up|holds up) / {DETERMINER}",
        "hides": f"(hiding|hides|hide|occluding|occludes|obscuring|obscures|concealing) / {_OBJECT}"
        f"|(blocking|blocks) ({MY}|the) view of",
    },
)
CUES.word("HIDDEN_BY", None, "(hidden|occluded|obscured|concealed) (by|behind)")
CUES.word("LOCATED", None, "(hidden|hiding) / (under|underneath|beneath|in|inside)")
CUES.idiom([("RELATION", "near"), ("ME", ME)], "(nearby|close by|(near|close) / (.|NOW))")
CUES.idiom([("RELATION", "same_room"), ("ME", ME)], f"(in|inside) (this|the NOW|{MY} [NOW]) room")
CUES.word("SAME_ROOM", None, "in the same room")
CUES.word("SAME_SIDE", None, "[on|to] the same side [of (me|you|us)]", "share a side")
CUES.word("between", None, "in between")

_TOWARD = f"[to|on|at|in|toward|off to|over to] [the|{MY}|{_SELF} 's]"
_HAND = "[hand] [side]"
_FRONT, _BACK = "(front|ahead|forward)", "(back|rear|behind|backward)"
_WAYS = {
    "left": "left",
    "right": "right",
    "front": f"[straight|directly|right|just|dead|up] [in] {_FRONT}",
    "back": "(back|rear|backward)",
    "front-left": f"({_FRONT} [and to the] left|left front)",
    "front-right": f"({_FRONT} [and to the] right|right front)",
    "back-left": f"({_BACK} [and to the] left|left (back|rear))",
    "back-right": f"({_BACK} [and to the] right|right (back|rear))",
    **{point: f"[due] {point}" for point in ("north", "south", "east", "west")},
    **{f"{a}-{b}": f"{a} {b}" for a in ("north", "south") for b in ("east", "west")},
}
CUES.words("WAY", {way: f"{_TOWARD} {pattern} {_HAND}" for way, pattern in _WAYS.items()})
CUES.idiom([("WAY", "back"), "of"], f"{_JUST} (behind|in back of)")
CUES.idiom([("WAY", "front"), "of", ("ME", ME)], "(before me / .)")
CUES.word(
    "DIRECTION", None, f"[in|to|toward] ({_WHICH}|the) [relative] (direction|way)", "[relative] direction"
)
CUES.words(
    "DIRECTION",
    {
        "side": f"[on|to|at] {_WHICH} (side|hand)",
        "quadrant": f"[in] [{_WHICH}|the] quadrant",
        "clock": f"[at|in|as|on] [{_WHICH}|the|a] (clock (direction|position|face|bearing|terms|hour)|oclock)",
        "degrees": f"[at] [{_WHICH}|the] [relative] (bearing|angle|azimuth)",
        "compass": f"[in] [{_WHICH}|the] (compass|cardinal) (direction|point|heading)",
    },
)
CUES.word("HEADING", None, f"{MY} [NOW] (heading|orientation|facing direction)")
CUES.words(
    "SENSE", {"clockwise": "clockwise", "counterclockwise": "counterclockwise|(counter|anti) clockwise"}
)
CUES.idiom([("SENSE", "clockwise"), "DIRECTION"], "in what clockwise direction")
CUES.idiom([("SENSE", "counterclockwise"), "DIRECTION"], "in what counterclockwise direction")
_VIEWPOINT = "(point of view|perspective|viewpoint)"
CUES.drop(
    f"(based on|given|from|relative to|using|considering) {MY} [NOW] (orientation|heading|facing|{_VIEWPOINT})",
    f"from {_SELF} 's {_VIEWPOINT}",
    "(relative to|from) that [previous|earlier] (orientation|position|heading|point)",
    "(as (a|the) reference [point]|is forward / ,)",
    "(using|assuming|taking) / FORMERLY",
)
CUES.word("SEEN_FROM", None, f"[as] (seen|viewed|looking) from", f"from the {_VIEWPOINT} of")

# ---- How things are ----
_VIEW = f"[{MY}|the] [NOW] (view|sight|field of view|fov|frame|line of sight|camera view)"
_REACH = f"[{MY}] [arm 's|arms|easy] (reach|length)"
CUES.words(
    "STATUS",
    {
        "in_view": f"visible [to (me|you|us)]|(in|within|inside) {_VIEW}|on (screen|camera)|can be seen",
        "in_reach": f"(in|within) {_REACH}|reachable|(within|in) reaching distance|close enough to (reach|grab|touch)",
        "hidden": "hidden [from view]|occluded|obscured|concealed|covered [up]",
        "missing": "missing|[gone|went|go] missing|disappeared|disappear|vanished|vanish|removed|taken away",
        "held": f"held|being (held|carried)|in ({MY}|the) (hand|hands|gripper)",
        "moving": "in motion|on the move",
        "new": "new|newly (discovered|seen|appeared|visible|found|observed)|added",
        "approaching": "approaching|approach|(coming|moving|heading|walking|going|rolling|driving) (toward|closer [to])"
        "|getting (closer|nearer) [to]|closing in [on]|coming at",
        "receding": "receding [from]|(moving|going|heading|walking|rolling|driving|getting) (away|farther [away]) [from]",
    },
)
CUES.words(
    "NOT_STATUS",
    {
        "in_view": f"(out of|outside [of]) {_VIEW}|invisible|off screen",
        "in_reach": f"(out of|beyond) {_REACH}|unreachable",
        "moving": f"stationary|static|motionless|at rest|(standing|sitting|staying) still|stopped|still / ({END}|or|NOW)",
        "moved": "(stayed|stay|remained) (put|still|in place|in the same (place|spot))|unmoved"
        f"|[still] (in the same (place|spot|position)|where (it was|they were|{I} left (it|them)))",
    },
)
CUES.drop(", had not appeared before")
CUES.word("STILL", None, "(still|anymore|any more|(remain|remains|remaining))")
CUES.word("STILL", None, f"(is|are) > left / ({END}|on|in|inside|under)")
CUES.word("EMPTY", None, "(empty|clear / .|bare)")

# ---- What happens ----
CUES.words(
    "SEE",
    {
        "present": "see|sees|seeing|spot|notice|observe|detect|looking at",
        "past": "saw|seen|spotted|noticed|observed|detected|sighted|encounter|encountered|(come|came) across"
        "|catch sight of|caught sight of|found|sighting|laid eyes on|lay eyes on",
        "first": "appear|appears|appeared|appearance|appearing|(show|shows|showed|shown|turn|turned) up|discover"
        "|discovered|(come|came|comes) into (view|sight)|(become|became) visible|discovery",
    },
)
CUES.word("KNOW", None, "(know (of|about)|aware of|tracking|tracked|mapped|explored|scanned|recorded)")
CUES.word(
    "LEAVE", None, f"({I}|have|last) > (leave|left|put|place|placed|set|drop|dropped) [down] / {DETERMINER}"
)
CUES.words(
    "MOVE",
    {
        "displacement": "move|moves|moved|shift|shifted|displaced|relocated|slid|slide|budged|drifted|rolled"
        "|(change|changed) (position|place|places|location)|[the] [net] displacement|movement",
        "path": "walk|walked|travel|traveled|go|goes|went|gone|come|drive|driven|drove|ran|run|step|stepped|traversed"
        "|covered / (.|EVER|SINCE|in total)|[the] [total] (path length|odometry|length of (my|your) (path|trajectory))",
    },
)
CUES.word("MOVING", None, "(moving|going|walking|traveling|driving|rolling|heading|headed|running|stepping)")
CUES.word("ORIGIN", None, "((come|came) from|(used to|use to) be|before (it|they) ([was|were|got] moved))")
CUES.word("PUSH", None, "(knocked|knock|bumped|pushed|push|took|picked up|nudged) [over] / (the|my|it)")
CUES.word(
    "CHANGE", None, "(change|changed|changes|different / (.|SINCE|from|NOW|than|RELATIVE|between)|changing)"
)
CUES.word("HAPPEN", None, "(happen|happened|happens|become of|became of|going on|[the] history of|events)")
CUES.word("TURN", "past", "(turn|turns|turned|rotate|rotated|rotation|spin|spun|pivot|pivoted|swivel) [by]")
CUES.word("TURN", "present", "(turning|rotating|spinning)")
CUES.idiom(
    [("TURN", "past"), ("WAY", "back")],
    "(turn|turned|turning|spin|spun) (around|round|about)",
    "(do|make) a u turn",
)
CUES.word("SPEED", None, "(how (fast|quickly|quick|slowly)|[at] [the|what] [NOW] (speed|velocity|pace))")
CUES.word(
    "CONTACT",
    None,
    "(hit|hits|collide|collides|crash|crashes|bump|bumps|(run|runs) into) [with|into]",
    "[the] time (to|until) (contact|collision|impact) [with|for]",
)
CUES.word("HOW_SOON", None, "(how (long|much time)|HOW_MUCH UNIT) (until|before)", "how soon", "in how long")
CUES.word("REACH", None, "(reach|reaches|grab|grasp|touch / (the|my|it))")
CUES.word("HOLD", None, "(holding|carrying|gripping|grasping)")
CUES.word("FIT", None, "(fit|fits|squeeze|(get|pass|go|walk|drive|carry) / (through|between))")
CUES.word("ROOM_FOR", None, "[enough] (room|space) for", "(big|wide|large) enough for")
CUES.word(
    "BLOCK",
    None,
    f"(blocking|obstructing|(blocks|block|obstructs) / {DETERMINER}|in the way [of]|in my way|blocked|obstructed)",
)
CUES.word("CLEAR_AWAY", None, "(remove|lift|take (off|away)|clear [away]|taken off|cleared|lifted)")
CUES.word(
    "TO_FREE",
    None,
    f"([in order] to|(before|so [that]) {I} can) (free|get [to|at]|reach|access|grab|take|pick up|uncover|retrieve)",
)

# ---- Getting about ----
CUES.word(
    "STAND", None, "(stand|standing|stood|sit|sitting|sat|seated|beginning|starting|start|begin|stands)"
)
CUES.word(
    "FACE",
    None,
    "(face|facing|faced|(look|looking|looked|pointing|oriented)) [at|toward|to / the|directly at]",
)
CUES.word(
    "BACK_TO", None, f"[with] {MY} back (to|against|toward|turned to)", "(face|facing|looking) away from"
)
CUES.word(
    "VISIT",
    None,
    "(visit|visited|been to|(pass|passed) [by]|(walk|walked|go|gone|went) (past|by)|enter|entered)",
)
CUES.word(
    "REVISIT", None, "(revisit|revisited|revisiting|(return|returned|(come|came|go|gone|went) back) [to])"
)
CUES.word(
    "ROUTE",
    "directions",
    f"how (do|can|would|should|could|might) {I} (get|go|walk|navigate|travel|reach) [back]",
    "how to (get|go|walk|navigate|reach) [back]",
    "((take|guide|lead|navigate|direct|walk|bring) (me|us) [back]|navigate)",
    "[plan] [the|a|what|which] [shortest|best|quickest|fastest] (route|path|directions) [do i take|should i take]",
    "(the [shortest|best|quickest|fastest]|a) way / (to|from)",
)
CUES.word(
    "ROUTE", "length", "[the] (walking|route|path|travel|driving) distance", "(on foot|the walk|a walk)"
)
CUES.word("GET_TO", None, "(get|walk|go|navigate|drive|travel) [back] / (to|from)")
CUES.word("WANT", None, f"{I} (want|need|wish|would like) to (navigate|go|get|walk) to")
CUES.word(
    "CONNECT",
    None,
    "(connect|connects|connected|adjoin|adjoins|adjoining|adjacent|neighboring|(lead|leads|open|opens) (to|into|onto))",
)
CUES.word("FREE", None, "(free|open|walkable|unoccupied|empty) / (floor|area|space)")
CUES.idiom(["FREE", "AREA"], "how much (free|open|walkable|empty) (floor [space|area]|area|space)")
CUES.word("ONWARD", None, "go (forward|straight|ahead) (until|to)")
CUES.drop(
    "or > (turn|move|moved|turned|moving|turning) / (left|right|forward|backward|clockwise|counterclockwise)"
)
CUES.drop("(instance|instances|piece|pieces) of", "(distinct|separate|individual)", "COUNT > different")
