"""The ways to say each command, as patterns. What fills the other slots is read in `slots`."""

import dataclasses
import functools
import re
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from chronostream_memory.language.grammar.patterns import Layer, Match, Phrase
from chronostream_memory.language.grammar.things import MATCHING, Mention
from chronostream_memory.language.nouns import TOWERS
from chronostream_memory.language.references import IT, THEM, Description
from chronostream_memory.planning.instructions.reference import is_table, is_tower
from chronostream_memory.planning.instructions.slots import POSTURES
from chronostream_memory.planning.instructions.syntax import (
    Back,
    Destination,
    Free,
    Hold,
    LineUp,
    Put,
    Stack,
    Swap,
    Take,
    Things,
    Turning,
)

_PUT = (
    "(put|place|move|set|drop|position|transfer|bring|insert|rest|lower|relocate|shift|carry|leave|throw"
    "|toss|load)"
)
_TAKE = "(take|lift|remove|get)"
_STACK = "(stack|pile)"
_BUILD = "(build|make|form|create|construct|assemble)"
_TOWER = "(tower|stack|pile|column)"
_SCENE = "(everything|everything else|it all|things|all the objects|all objects)"
_ARRANGEMENT = (
    "the [original|initial|starting]"
    " (scene|arrangement|layout|configuration|state|positions|setup|table|order)"
)
_AS_IT_WAS = (
    "[to] (where|as|how|the way) (it was|they were|it started|they started) [before|originally|at first]"
)
_IN_ORDER = "[in (that|this) order|in order] [,] [from] [the]"
_TO_ITS_PLACE = (
    "(to|in|into) (its|their|the) [original|initial|starting]"
    " (place|places|position|positions|state|location|locations|arrangement|spot|spots)"
)
_TURN = "(turn|rotate|spin|orient|point|aim|flip|tip)"
_PICK = "(pick up|grab|grasp|take|lift|lift up|raise|pick|hold up)"
_ASIDE = "(aside|out of (the|my|our) way|to one side|to the side|elsewhere|somewhere else)"
_OTHER_VERBS = """sort hide cover conceal uncover reveal unstack restack rebuild restore return reset undo
    swap exchange switch bridge clear empty unload reverse dismantle disassemble use lay stand invert arrange
    line align release let keep tidy pack clean"""
VERBS = frozenset(re.findall(r"\w+", _PUT + _TAKE + _STACK + _BUILD + _TURN + _PICK + _OTHER_VERBS)) - {"up"}
_THE_TOWER = (Mention.named("tower"),)
_ON_THE_TABLE = Destination("on", (Mention.named("table"),))

KINDS: dict[str, Layer] = defaultdict(Layer)


def _rule(kind: str, build: Callable[..., Any], *patterns: str) -> None:
    """`build` takes what fills the slots, in order. None rejects the match."""

    @KINDS[kind].rule(*patterns)
    def _built(slots: Match) -> list[Phrase] | None:
        reading = build(*(slot.value for slot in slots))
        return None if reading is None else slots.to(kind, reading)


def _plain(things: Things, how: Any, targets: Things) -> tuple[Put] | None:
    is_plain = len(things) == len(targets) == 1 and all(
        set(each.description.conditions) <= {MATCHING} for each in (*things, *targets)
    )
    return (Put(things, Destination(how, targets)),) if is_plain else None


def _sorted(things: Things, into: Things | None = None) -> tuple[Put]:
    targets = tuple(each.narrowed(MATCHING) for each in into or (Mention(Description()),))
    return (Put(things, Destination("to" if into else "inside", targets)),)


def _chain(top: Things, lower: Things) -> Things:
    return (*lower, *top)


def _layers(*layers: tuple[Things, str]) -> Stack | None:
    by_level = {level: things for things, level in layers}
    if len(by_level) < len(layers) or not {"bottom", "top"} <= by_level.keys():
        return None
    return Stack((*by_level["bottom"], *by_level.get("middle", ()), *by_level["top"]), "upward")


def _bridge(beam: Things, piers: Things) -> tuple[Put]:
    return (Put(beam, Destination("on", piers)),)


def _one(kind: type) -> Callable[..., Any]:
    return lambda *phrases: (kind(*phrases),)


def _excepting(things: Things, place: Destination, excepted: Things) -> tuple[Put] | None:
    """In "put the blocks in the bin except the red one", the exception is not to "the bin"."""
    if not all(each.is_single and not each.every for each in place.targets):
        return None
    besides = tuple(each.description for each in excepted)
    return (Put(tuple(each.replaced(besides=each.description.besides + besides) for each in things), place),)


def _with(turning: Turning, puts: tuple[Put, ...]) -> tuple[Put, ...]:
    """What the verb implies gives way to what is said."""
    return tuple(
        put
        if any(each.relation != "facing" for each in put.turnings)
        else dataclasses.replace(put, turnings=(turning, *put.turnings))
        for put in puts
    )


def _turned(*turnings: Turning) -> Callable[..., tuple[Put]]:
    return lambda things, more=(): (Put(things, None, (*turnings, *more)),)


def _measured(distance_m: float, place: Destination) -> Destination | None:
    is_measurable = place.relation in ("toward", "from", "covers", "beside", *_WAYS)
    unmeasured = is_measurable and place.distance_m is None
    return dataclasses.replace(place, distance_m=distance_m) if unmeasured else None


def _aimed(part: str, aim: Turning) -> Turning:
    return dataclasses.replace(aim, part=part)


def _held(
    things: Things, place: Destination | None = None, how: tuple[Turning, ...] = ()
) -> tuple[Hold] | None:
    can_be_in_the_air = place is None or place.relation in ("at", "up", "covers")
    return (Hold(things, place, how),) if can_be_in_the_air else None


def _has_parts(things: Things) -> bool:
    """Of which each is an object. "It" may be a tower."""
    first = things[0]
    return len(things) > 1 or first.plural or first.every or first.pronoun or first.description.noun in TOWERS


_clause = functools.partial(_rule, "clause")

_rule("place", Destination, "@relation @things")
_rule("place", functools.partial(Destination, "to"), "to @things")
_rule("place", functools.partial(Destination, "covers"), "over @things")
_rule(
    "place",
    lambda things: None if is_table(things) else Destination("on", things),
    "across [the tops of] @things",
)
_rule("place", lambda: Destination("on", (Mention.named(IT),)), "on top")
_rule("place", lambda: Destination("aside"), _ASIDE)
_rule("place", lambda point: Destination("at", point=point), "(at|to) [position|the point] [,] @point")
_rule("place", functools.partial(Destination, "between"), "[in|halfway|midway] between @things")
_rule("place", functools.partial(Destination, "part"), "(in|on|at|to|into) the (middle|center) of @things")
_rule(
    "place",
    lambda side, things: Destination("part", things, side=side),
    "(on|in|onto|into|to) the @side [hand] (half|end|part) of @things",
    "(in|into) the @side [hand] side of @things",
)
_rule(
    "place",
    lambda side, things: Destination("part", things, side=side, or_beside=True),
    "(on|onto) the @side [hand] side of @things",
)
_rule(
    "place",
    lambda side, things: (
        Destination("part", things, side=side) if side in ("in_front_of", "behind") else None
    ),
    "on the @side of @things",
)
KINDS["side"].words(
    "side", {"left_of": "left", "right_of": "right", "in_front_of": "front|near", "behind": "back|far|rear"}
)
_ME = "(me|us|the camera|the viewer)"
_WAYS = {
    "left_of": "[off|over|farther] [to|toward] [the|my] left",
    "right_of": "[off|over|farther] [to|toward] [the|my] right",
    "in_front_of": f"(toward|closer to|nearer [to]) {_ME}|closer|nearer",
    "behind": f"([farther] away|farther) from {_ME}|farther [away]",
}
KINDS["way"].words("way", _WAYS)
_rule("place", Destination, "@way")
_rule("place", functools.partial(Destination, "toward"), "(toward|closer to|nearer to) @things")
_rule("place", functools.partial(Destination, "from"), "[farther] away from @things")
_rule("spot", lambda place: place, "@place")
_rule("spot", _measured, "[by] @length @place")
_rule("spot", lambda place, distance_m: _measured(distance_m, place), "@place by @length")
_rule("spot", lambda way, distance_m: Destination(way, distance_m=distance_m), "@way @length")
_rule(
    "spot",
    lambda distance_m: Destination("up", (), distance_m),
    "(up|higher) [by] @length",
    "[by] @length (up|higher)",
)
_rule("spot", lambda distance_m, things: Destination("from", things, distance_m), "@length from @things")

KINDS["posture"].words("posture", {Turning(name): words for name, words in POSTURES.items()})
KINDS["aim"].words(
    "aim",
    {
        Turning("facing"): f"[toward|at|to] {_ME}",
        Turning("facing", away=True): f"away [from {_ME}]",
        Turning("facing", aim="left_of"): "[to|toward|on] [the|my] left",
        Turning("facing", aim="right_of"): "[to|toward|on] [the|my] right",
    },
)
_rule("aim", lambda things: Turning("facing", aim=things), "[toward|at] @things")
_rule("aim", lambda things: Turning("facing", aim=things, away=True), "away from @things")
_FACES = "(faces|face|points|point|(is|are) [facing|pointing|turned])"
_rule("turning", lambda turning: turning, "[so [that] (it is|they are)] @posture")
_rule(
    "turning",
    lambda aim: aim,
    f"(facing|pointing|to face|to point|(so [that]|until) (it|they) {_FACES}) @aim",
)
_rule(
    "turning",
    _aimed,
    f"(so [that]|until) (its|the|their) @part {_FACES} @aim",
    "with [its|the|their] @part [facing|pointing|turned] @aim",
)
_rule("turnings", lambda *each: each, "@turning [[,|and] @turning]")

_rule("placing", _one(Put), "@things [down|back|over|away] @spot [[,] @turnings]")
_rule("placing", lambda things, how, place: (Put(things, place, how),), "@things [down] @turnings [,] @spot")
_rule("placing", _turned(), "@things [down] @turnings")
# "A in X and B in Y" is two placings, even where A is in X already and the words could pick it out.
_rule("plain", _plain, "@things @relation @things")
_rule("plains", lambda put, rest=(): put + rest, "@plain [(,|and|, and) @plains]")
_rule("preferred", lambda put, rest: put + rest, f"({_PUT}|{_STACK}) @plain (,|and|, and) @plains")
_rule("placings", lambda put: put, "@placing")
_rule("placings", lambda put, rest: put + rest, "@placing (,|and|, and) @placings")
_clause(lambda puts: puts, f"{_PUT} [down] @placings")
_clause(lambda puts: puts if len(puts) > 1 else None, f"{_STACK} @placings")
_rule(
    "preferred",
    lambda things, distance_m, other: (Put(things, Destination("toward", other, -distance_m)),),
    "(move|shift) @things [by] @length [farther] away from @things",
)
_rule("preferred", _excepting, f"{_PUT} @things @spot [,] (except [for]|but|apart from|other than) @things")
_clause(_one(Put), "return @things @place", f"{_PUT} away @things @place")
_clause(lambda things, targets: (Put(things, Destination("to", targets)),), "take @things to @things")
_clause(lambda things: (Put(things, Destination("aside")),), f"{_PUT} aside @things", "move @things away")
_clause(
    lambda things: (Put(things, Destination("away")),),
    "(put|throw|toss|clear|tidy|pack) (away @things|@things away)",
)
_clause(
    lambda things: (Put(things, Destination("table")),),
    "(put|set|place) (down @things|@things [back] down) [again]",
    "(release|let go of) @things",
)

_LAID, _STOOD = Turning("lying", implied=True), Turning("upright", implied=True)
_clause(functools.partial(_with, _LAID), "lay [down] @placings")
# To stand a book on its side is not to lay it down.
_clause(
    lambda puts: None if any(Turning("lying") in put.turnings for put in puts) else _with(_STOOD, puts),
    "stand @placings",
)
_clause(
    lambda things, place: (Put(things, place, (Turning("upright"),)),),
    "stand (up @things|@things [back] up) @spot",
)
_clause(_turned(Turning("lying")), "lay (down @things|@things down)")
_clause(_turned(Turning("upright")), "stand (up @things|@things [back] up) [again]", "(set|turn) @things up")
_clause(_turned(Turning("over")), "(turn|flip) (over @things|@things over)", "(flip|invert) @things")
_clause(_turned(), f"({_TURN}|keep) @things [around|round|over] [,] @turnings")
_clause(lambda things, aim: (Put(things, None, (aim,)),), "(point|aim) @things @aim")
_clause(lambda things, aim: (Put(things, None, (aim,)),), "(turn|rotate) @things toward @aim")
_clause(
    lambda things, part, aim: (Put(things, None, (_aimed(part, aim),)),),
    f"{_TURN} @things 's @part [to face] @aim",
    "(make|have) @things 's @part (face|point) @aim",
)
_clause(
    lambda part, things, aim: (Put(things, None, (_aimed(part, aim),)),),
    f"{_TURN} the @part of @things [to face] @aim",
    "(make|have) the @part of @things (face|point) @aim",
)
_clause(lambda things, aim: (Put(things, None, (aim,)),), "(make|have) @things (face|point) @aim")

_IN_A_ROW = (
    "((in|into) a [straight|single] (row|line)|side by side|(next to|beside) each other) [on the table]"
)
KINDS["row_order"].words(
    "row_order",
    {
        "upward": "[from] left to right|in (that|this) order|in order",
        "downward": "[from] right to left",
        "by_size": "by size|from (largest|biggest) to smallest",
        "by_size_rising": "from smallest to (largest|biggest)",
    },
)
_rule(
    "preferred",
    _one(LineUp),
    f"({_PUT}|arrange|align|lay [out]|line [up]|sort) @things [out|up] {_IN_A_ROW} [[,] @row_order]",
    "(line up @things|line @things up|(make|form) a (row|line) (of|with|from) @things) [[,] @row_order]",
    "(arrange|sort) @things [,] @row_order",
)
_clause(
    lambda things, source, place: (Take(things, source), Put(things, place)),
    f"{_PUT} @things (from|off|out of) @things @spot",
)
_clause(_sorted, "sort @things by color [(in|into|onto|to) @things]")
_clause(_sorted, f"(sort|{_PUT}) @things (in|into|onto|to) @things by color")
_clause(_one(Put), "sort @things @place")

KINDS["order"].words(
    "order",
    {
        "upward": f"{_IN_ORDER} bottom (to [the] top|up|upward|first)"
        "|in (that|this) order|in order|on top of (each other|one another)|on each other",
        "downward": f"{_IN_ORDER} top (to [the] bottom|down|downward|first)",
        "as_before": "in (the|their|its) (same|original|initial) order|as before|as they were|as it was",
        "reversed": "in [the] (reverse|reversed|opposite) [order]",
        "by_size": "by size|[from|with the] (largest|biggest) (to smallest|first|at the bottom)",
    },
)
KINDS["level"].words(
    "level", {"bottom": "(at|on) [the] (bottom|base)", "middle": "in the middle", "top": "(at|on) [the] top"}
)
_rule("layer", lambda things, level: (things, level), "@things @level")
_rule("layers", _layers, "@layer (,|and|, and) @layer [(,|and|, and) @layer]")
_rule("chain", _chain, "@things (on|on top of|onto) @things", "@things (on|on top of|onto) @chain")
_A_TOWER = f"{_BUILD} (a|the) [new] {_TOWER}"
for _start in (f"({_STACK}|restack) [up]", f"{_A_TOWER} (of|with|from|out of|using|,)"):
    _TAIL = f"[up|again|back up|(into|in) a {_TOWER}]"
    _clause(_one(Stack), f"{_start} @things {_TAIL}", f"{_start} @things {_TAIL} [,] @order [,] [@place]")
    _clause(
        lambda things, place, order=None: (Stack(things, order, place),),
        f"{_start} @things {_TAIL} @place [again] [[,] @order]",
    )
_clause(
    lambda order, things: (Stack(things, order),),
    f"({_STACK} [the blocks|the cubes]|{_A_TOWER}) [,] @order [,] @things",
)
_rule("preferred", _one(Stack), f"({_PUT}|arrange) @things (in|into) a {_TOWER} [[,] @order]")
# "Blue at the bottom" says where blue is to go, though it could also pick out a block.
_rule("preferred", lambda stack: (stack,), f"({_STACK} [the blocks|the cubes]|{_A_TOWER}) [with|,] @layers")
_clause(
    lambda top, lower: (Stack(_chain(top, lower), "upward"),),
    f"({_STACK}|{_PUT}) @things (on|on top of|onto) @chain",
)
_clause(
    lambda things: (Stack(things, "upward"),) if len(things) > 1 else None,
    f"({_STACK} the (blocks|cubes)|{_A_TOWER}) [in (the|this|the following) order] [,] @things",
)
_clause(
    lambda things, base: (
        (Stack(things, "upward"),) if [things[0].description] == [each.description for each in base] else None
    ),
    f"({_STACK}|{_A_TOWER} (of|from)) @things [,] with @things (at|on) the bottom",
)
_REBUILD = f"(rebuild|restack|{_BUILD}) (the [same|original|initial] {_TOWER}|it) [again]"
_clause(
    lambda place, order="as_before": (Stack(_THE_TOWER, order, place),),
    f"{_REBUILD} @place [again] [[,] @order]",
)
_clause(lambda order, place=None: (Stack(_THE_TOWER, order, place),), f"{_REBUILD} @order [@place]")
_clause(lambda: (Back(_THE_TOWER),), f"{_REBUILD} [{_AS_IT_WAS}]")
_clause(
    lambda place=None: (Stack(_THE_TOWER, "reversed", place),),
    f"reverse [the order of] the {_TOWER} [@place]",
)

_clause(_bridge, f"{_BUILD} a bridge (with|from|of|using) @things (across|between|over|on) @things")
_clause(
    lambda piers, beam: _bridge(beam, piers),
    f"(bridge|{_BUILD} a bridge (across|between|over|on)) @things (with|using) @things",
)

_clause(
    lambda things, cover: (Put(cover, Destination("covers", things)),),
    "(hide|conceal|cover|cover up) @things [up] (under|underneath|beneath|with|using) @things",
)
_clause(
    lambda cover, things: (Put(cover, Destination("covers", things)),),
    "use @things to (hide|conceal|cover) @things",
)
_clause(_one(Free), "(uncover|reveal) @things [again]")
_clause(
    lambda things, place=None: (Free(things, place, "clear"),), "clear [off] @things [off] [@place|again]"
)
_clause(
    lambda things, place=None: (Free(things, place, "empty"),),
    "(empty|unload|clear out) [out] @things [out] [@place|again]",
)

_clause(
    _one(Take),
    "(take|remove|get|clear|unload|move) @things (off|off of|from|out of) @things",
    f"{_TAKE} @things (off|out|away) [again]",
    "remove @things [again]",
    f"{_TAKE} (off|out|away) @things",
)
_clause(
    lambda things, source: (Take(things, source, "either"),),
    "lift @things [up] (off|off of|from|out of) @things",
)
_clause(
    lambda things: (Take(things, otherwise="hold"),), f"{_PICK} @things", "(pick|lift|hold|raise) @things up"
)
_clause(
    lambda things: (Take(things, otherwise="unclear" if things[-1].description.conditions else "hold"),),
    "(get|hold) @things",
)
_rule(
    "preferred",
    lambda things, place: (Put(things, place),),
    "(get|take|lift|lift up|raise) @things [up|over] @into",
)
_rule("into", functools.partial(Destination, "inside"), "into @things")
_rule("into", functools.partial(Destination, "on"), "onto @things")
_rule("into", lambda: Destination("aside"), _ASIDE)
_clause(
    lambda things, source: (Take(things, source, "hold"),),
    "(pick up|grab|pick) @things [up] (from|off|out of) @things",
)
_HOLD = "(hold|hold up|hold out|lift|lift up|raise|hand over)"
_clause(_held, f"{_HOLD} @things [out|over|up] @spot [[,] @turnings]", "(hand|pass) @things over @spot")
_clause(
    _held,
    "(hold|keep) @things (there|still|steady)",
    f"{_HOLD} @things [up] (in|into) the air",
    "keep (holding|hold of) @things",
    "hold (on to|onto) @things",
)
_clause(lambda things, how: _held(things, None, how), "hold @things [up] @turnings")
_clause(
    lambda things, height_m: _held(things, Destination("up", distance_m=height_m)),
    f"({_HOLD}|pick up) @things [up] [by] @length [(off|above) the table]",
)
_clause(
    lambda things, *gap_and_under: _held(things, Destination("covers", *gap_and_under[::-1])),
    f"{_HOLD} @things [@length] above @things",
)
_UNSTACK = "(unstack|dismantle|disassemble|take apart|take down)"
_clause(
    lambda things: (Put(things, Destination("table")),) if _has_parts(things) else None,
    "(dismantle|disassemble|take apart) @things",
    "take @things apart",
)
_clause(lambda things: (Put(things, Destination("table")),), "unstack @things")
_clause(
    lambda things: (Put(things, Destination("table") if _has_parts(things) else _ON_THE_TABLE),),
    "take (down @things|@things down)",
)
_clause(_one(Put), f"{_UNSTACK} @things @place")
_clause(
    lambda things, put: put if put[0].things[0].description.noun == THEM and is_tower(things) else None,
    f"{_UNSTACK} @things [,] (putting|placing) @placing",
)
_clause(_one(Swap), "(swap|exchange|switch) [the (places|positions) of] @things")
_clause(lambda first, second: (Swap(first + second),), "(swap|exchange|switch) @things (with|for) @things")

_rule(
    "moment", lambda mark: mark, "[to] [(where|as|how) (it was|they were)] [at|to] [the] [mark] @mark [mark]"
)
_rule("moment", lambda: "", "[to] (where|as|how) (it was|they were) (at|in) the (start|beginning)")
_HOW = f"[{_AS_IT_WAS}|{_TO_ITS_PLACE}|in place|again|@moment]"
_clause(
    lambda mark=None: (Back((), mark),),
    f"{_PUT} {_SCENE} back {_HOW}",
    f"(restore|reset|return) ({_SCENE}|{_ARRANGEMENT}) {_HOW}",
    "undo [that|it|everything|it all]",
)
_clause(
    _one(Back),
    f"{_PUT} @things back {_HOW}",
    f"{_PUT} back @things {_HOW}",
    f"(restore|return) @things {_HOW}",
)
