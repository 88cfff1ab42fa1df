"""The words for where and how things are."""

from chronostream_memory.language.grammar.lexicon.layer import LEXICON, OBSERVER, WHICH
from chronostream_memory.language.grammar.patterns import Match, Phrase
from chronostream_memory.language.grammar.tokens import DETERMINER, END, MY, I
from chronostream_memory.language.nouns import MIDDLE, TOWERS
from chronostream_memory.language.references import ME

_JUST = "[right|directly|just|immediately|straight]"
_MY_VIEW = f"({MY}|the|{OBSERVER} 's)"
LEXICON.words(
    "RELATION",
    {
        "on": f"{_JUST} [sitting|standing|sat|sit] (hanging from|on|upon|onto|atop"
        "|(on|onto) [the] top of|on top / .)",
        "inside": f"{_JUST} [sitting] (in|into|inside [of]|within / {DETERMINER}|contained (in|by))",
        "under": f"{_JUST} (under|underneath|beneath|covered (by|with))",
        "below": f"{_JUST} below",
        "above": f"{_JUST} [hanging] (above|over [top of])",
        "near": f"{_JUST} (near [to]|next to|beside|by|at|close (to|by)|around|alongside|adjacent to"
        "|surrounding|along|nearby / (the|a|NOUN))",
        "opposite": f"{_JUST} (across from|opposite [to|of|from]|across the room from)",
        "middle": "(in|on|at) [the] (middle|center) of",
        "end": "(at|on) (the|an|one) [far|very] end of",
        "touching": "touching|touches|touch|[up|leaning|pushed [up]] against"
        "|leaning on|attached to|in contact [with]",
        "same_color": "[of] the same color as",
        "same_room": "in the same room as|in the room (with|containing|that (has|contains))",
        "contains": f"contains|contain|containing|(holds|hold) / {DETERMINER}",
        "covers": f"covering|(covers|cover) / {DETERMINER}",
        "supports": f"supporting|(supports|support|holding up|holds up) / {DETERMINER}",
        "hides": f"(hiding|hides|hide|occluding|occludes|obscuring|obscures|concealing) / {DETERMINER}"
        f"|(blocking|blocks) {_MY_VIEW} view of",
    },
)
LEXICON.word("HIDDEN_BY", None, "(hidden|occluded|obscured|concealed) (by|behind)")
LEXICON.idiom([("RELATION", "near"), ("ME", ME)], "(nearby|close by|(near|close) / (.|NOW))")
LEXICON.idiom([("RELATION", "same_room"), ("ME", ME)], f"(in|inside) (this|the NOW|{MY} [NOW]) room")
LEXICON.word("SAME_ROOM", "same_room", "in the same room")
LEXICON.word("SAME_SIDE", None, "[on|to] the same side [of (me|you|us)]", "share a side")

_NEAR = [Phrase("RELATION", "in", "near")]
_CORNER_SIDES = {"left": "left", "right": "right"} | dict.fromkeys(("far", "back", "upper", "top"), "back")
_CORNER_SIDES |= dict.fromkeys(("near", "front", "lower", "bottom"), "front")
_FRONT, _BACK = "(front|ahead|forward)", "(back|rear|behind|backward)"
_AND = "[[of me|me] [and] (to|on) (the|my)|and]"
_WAYS = {
    "left": "[far|very|immediate|direct] left",
    "right": "[far|very|immediate|direct] right",
    "front": f"[straight|directly|right|just|dead|up] [in] {_FRONT}",
    "back": "(back|rear|backward)",
    "front-left": f"([in] {_FRONT} {_AND} left|left [and] [in] front)",
    "front-right": f"([in] {_FRONT} {_AND} right|right front)",
    "back-left": f"({_BACK} {_AND} left|left (back|rear))",
    "back-right": f"({_BACK} {_AND} right|right (back|rear))",
    **{point: f"[due] {point}" for point in ("north", "south", "east", "west")},
    **{
        f"{first}-{second}": f"{first} {second}"
        for first in ("north", "south")
        for second in ("east", "west")
    },
}
_TOWARD = f"[{_JUST} (to|on)|at|in|toward|off to|over (to|on)] [{_MY_VIEW}]"
LEXICON.words("WAY", {way: f"{_TOWARD} {pattern} [hand] [side]" for way, pattern in _WAYS.items()})
LEXICON.words("WAY", {way: f"all the way (to|on) the {way}" for way in ("left", "right")})
LEXICON.words(
    "WAY",
    {
        way: f"(on|to|in|at) the [far] {_WAYS[way]} [hand] [side] of the room"
        for way in ("left", "right", "back")
    },
)
LEXICON.word("WAY", "right", "right / by AMOUNT")
LEXICON.idiom([("WAY", "back"), "of"], f"{_JUST} (behind|in back of)")


@LEXICON.rule(f"[on|in|at|to|toward] [{_MY_VIEW}] (NUMBER|one) oclock [direction|position]")
def _oclock(match: Match) -> list[Phrase] | None:
    hour = match.value("NUMBER", default=1.0)
    return match.to("HOUR", hour) if hour in range(1, 13) else None


@LEXICON.rule(
    "the (middle|center) of (the|this) room", "(in|at|near|toward) [the] (middle|center) of [the|this] room"
)
def _middle_of_the_room(match: Match) -> list[Phrase]:
    return [*_NEAR[: match[0].kind != "the"], Phrase("the", "the"), Phrase("NOUN", MIDDLE)]


@LEXICON.rule(
    "(in|into|at) [the|a] [far|back|upper|top|near|front|lower|bottom] [left|right]"
    " [hand] corner [of the room]",
    "(the|a) corner of (the|this) room",
)
def _corner(match: Match) -> list[Phrase]:
    """Which corner it is, is said as a side of the thing in it."""
    sides = [side for phrase in match if (side := _CORNER_SIDES.get(phrase.kind))]
    corner = [*_NEAR[: match[0].kind not in ("the", "a")], Phrase("the", "the"), Phrase("NOUN", "corner")]
    return [*corner, *(Phrase("WAY", f"on the {side}", side) for side in reversed(sides))]


LEXICON.words(
    "DIRECTION",
    {
        None: f"[in|to|toward] ({WHICH}|the) [relative] (direction|way)|[relative] direction",
        "side": f"[on|to|at] {WHICH} (side|hand)",
        "quadrant": f"[in] [{WHICH}|the] quadrant",
        "clock": f"[at|in|as|on|using] [{WHICH}|the|a]"
        " ((clock|oclock) [face] (direction|directions|position|face|bearing|terms|hour|notation)|oclock)"
        "|on (a|the) clock / .",
        "degrees": f"[at] [{WHICH}|the] [relative] (bearing|angle|azimuth)",
        "compass": f"[in] [{WHICH}|the] (compass|cardinal) (direction|point|heading)",
    },
)
LEXICON.word("HEADING", None, f"{MY} [NOW] (heading|orientation|facing direction)")
for _sense, _pattern in {
    "clockwise": "clockwise",
    "counterclockwise": "(counterclockwise|(counter|anti) clockwise)",
}.items():
    LEXICON.word("SENSE", _sense, f"[measured] {_pattern}", f"in (the|a) {_pattern} (direction|sense)")
    LEXICON.idiom([("SENSE", _sense), "DIRECTION"], f"in {WHICH} {_pattern} direction")

_VIEWPOINT = "(point of view|perspective|viewpoint)"
LEXICON.word("SEEN_FROM", None, "[as] (seen|viewed|looking) from", f"from the {_VIEWPOINT} of")
LEXICON.drop(
    f"(based on|given|from|relative to|using|considering) ({MY} [NOW]|the NOW|this)"
    f" (orientation|heading|facing [direction]|view|{_VIEWPOINT})",
    f"from ({OBSERVER} 's {_VIEWPOINT}|straight ahead|there / (.|,))",
    "(relative to|from) that [previous|earlier] (orientation|position|heading|point)",
    "(as (a|the) reference [point|direction]|(is|as) (forward|ahead|the front) / ,)",
    "(using|assuming|taking|if|with|treating) / FORMERLY (as|is)",
    "or > (turn|move|moved|turned|moving|turning) / (left|right|forward|backward|clockwise|counterclockwise)",
    f"without (moving [much]|walking|getting up|turning [around]|changing {MY} position) / .",
    ", had not appeared before",
)

# "How far have I gone" is not about anything missing.
LEXICON.word("MOVE", "path", f"{I} > gone / (.|since|SINCE|NOW)")
_VIEW = f"[{_MY_VIEW}] [NOW] (view|sight|field of (view|vision)|fov|frame|line of sight|camera view)"
_REACH = f"[{MY}|an] [arm 's|arms|easy] (reach|length) [of {MY} (hand|hands|arm)]"
_GOING = "(coming|moving|heading|walking|going|rolling|driving|running)"
LEXICON.words(
    "STATUS",
    {
        "in_view": f"visible [to (me|you|us)]|(in|within|inside) {_VIEW}|on (screen|camera)"
        "|in (the|this) [NOW] (image|shot)|can be seen",
        "in_reach": f"(in|within) {_REACH}|reachable|accessible|(within|in) reaching distance"
        "|(close|near) enough [for me] to (reach|grab|touch)",
        "hidden": "hidden [from view]|occluded|obscured|concealed|covered [up]",
        "missing": "[gone|went|go] missing|gone / (.|since|SINCE|NOW)|disappeared|disappear|vanished|vanish"
        "|removed"
        "|taken away",
        "held": f"held|being (held|carried)|in {_MY_VIEW} (hand|hands|gripper)",
        "moving": "in motion|on the move",
        "upright": "[standing] upright|standing up|[the] right way up",
        "lying": "(lying|laying) (down|flat|on its side)|on its side",
        "tilted": "tilted|leaning / (.|,)",
        "alone": "[all|off] (alone|by (itself|it self|themselves)|on (its|their) own)"
        "|(apart|away|separate) from the (others|rest)",
        "new": "new|newly (discovered|seen|appeared|visible|found|observed)|added",
        "approaching": f"approaching|approach|{_GOING} (toward|closer [to])|getting (closer|nearer) [to]"
        "|closing in [on]|coming at",
        "receding": f"receding [from]|({_GOING}|getting) (away|farther [away]) [from]",
    },
)
LEXICON.words(
    "NOT_STATUS",
    {
        "in_view": f"(out of|outside [of]) {_VIEW}|invisible|off screen",
        "in_reach": f"(out of|beyond) {_REACH}|unreachable|too far [away] [for me] to (reach|grab|touch)",
        "moving": "stationary|static|motionless|at rest|(standing|sitting|staying) still"
        "|stopped [moving|rolling|walking|driving]|come to (a stop|a halt|rest)"
        f"|still / ({END}|or|NOW)",
        "moved": "(stayed|stay|remained|remain) (put|still|in place|in the same (place|spot))|unmoved"
        f"|[still] (in the same (place|spot|position)|where (it was|they were|{I} left (it|them)))",
    },
)
# Neither behind anything nor unmoved. No reading takes it: no operation compares a place with an old one.
LEXICON.word("RETURNED", None, "back (where (it was|they were)|in [the same|its|their] (place|places|spot))")
LEXICON.idiom([("IS", "present"), "THERE"], "still there")
LEXICON.word("EMPTY", None, "(empty|clear / .|bare)")

_MATCHING = "(matching|corresponding|(same|like) colored|same color|color matched)"
_COLOR, _TOWER = "(color|colors)", f"({'|'.join(sorted(TOWERS))})"
LEXICON.word(
    "MATCHING",
    None,
    f"(the|a) > {_MATCHING}",
    f"(of|with|in) ((its|their) [own]|the same|[the|a] (matching|corresponding)) {_COLOR}",
    f"((that|which) (matches|match)|matching|that has) ((its|their|the same) {_COLOR}|it|them)",
)
LEXICON.idiom(["the", "MATCHING"], f"(its|their) {_MATCHING}")
LEXICON.rule("the > other NUMBER / (.|,)")(lambda _: [Phrase(word, word) for word in ("other", "ones")])
LEXICON.word("other", None, "the > (remaining|rest of the)")
LEXICON.rule("the > (others|rest)")(lambda _: [Phrase(word, word) for word in ("other", "ones")])


@LEXICON.rule(f"(the|this|that) > [same|original|initial|whole|entire] {_TOWER} [of blocks|of cubes]")
def _tower(match: Match) -> list[Phrase]:
    return [Phrase("NOUN", next(phrase.text for phrase in match if phrase.text in TOWERS))]
