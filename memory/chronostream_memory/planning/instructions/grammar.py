"""From an instruction's text to the readings of each of its clauses."""

import functools
import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from chronostream_memory.language.grammar.patterns import Chart, Layer, Match, Phrase, Row, TangledError
from chronostream_memory.language.grammar.phrases import parse_things, phrases_of
from chronostream_memory.language.grammar.session_names import Names
from chronostream_memory.language.grammar.things import MATCHING, Mention
from chronostream_memory.language.grammar.tokens import tokenize
from chronostream_memory.language.references import IT, THEM, Description
from chronostream_memory.planning.goals import GoalError
from chronostream_memory.planning.instructions.reference import is_tower
from chronostream_memory.planning.instructions.syntax import (
    Back,
    Clause,
    Destination,
    Free,
    Put,
    Stack,
    Swap,
    Take,
    Things,
)

MAX_CLAUSE_WORDS = 60
MAX_CLAUSES = 50

_PUT = "(put|place|move|set|lay|drop|position|transfer|bring|insert|rest|lower|relocate)"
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
_OTHER_VERBS = """pick grab grasp sort hide cover conceal uncover reveal unstack restack rebuild restore
    return reset undo swap exchange switch bridge clear empty reverse dismantle disassemble use"""
_VERBS = frozenset(re.findall(r"\w+", _PUT + _TAKE + _STACK + _BUILD) + re.findall(r"\w+", _OTHER_VERBS))
_JOINTS = frozenset({".", ",", "and", "then", "finally", "afterward", "afterwards", "next", "lastly", "also"})
_COURTESIES = Layer()
_LEADS = "(.|,|and|then) >"
_COURTESIES.drop(
    f"{_LEADS} (robot|please|now|first|kindly|just|(can|could|would|will) you"
    "|i (want|need|would like) you to) [,]",
    "[,] (please|thanks|thank you|for me) / (.|,|and|then)",
    "(carefully|gently)",
)
_COURTESIES.word("then", None, "after that")
_PLACINGS = {"on": "on", "inside": "inside", "under": "under", "near": "beside"}
_SIDES = {"left": "left_of", "right": "right_of", "front": "in_front_of", "back": "behind"}
_THE_TOWER = (Mention.named("tower"),)
_HINT = (
    "Instructions can put, stack, sort, hide, uncover, unstack, swap and put back, as in "
    '"stack red, green and blue". Reword it, give `relations`, or set CHRONOSTREAM_MODEL_URL for a model.'
)


def parse(text: str, names: Names) -> list[Clause]:
    """Raises `GoalError` unless every clause has a reading."""
    pieces = list(_clauses(_words(text, names)))
    if not pieces or len(pieces) > MAX_CLAUSES:
        raise GoalError(f"An instruction has from 1 to {MAX_CLAUSES} clauses. {_HINT}")
    things = functools.partial(_things, names)
    clauses = []
    chart = Chart({**_KINDS, "things": things, "relation": _relation, "mark": _mark})
    for words, after in pieces:
        if len(words) > MAX_CLAUSE_WORDS:
            raise GoalError(
                f"A clause may have {MAX_CLAUSE_WORDS} words, and one has {len(words)}. Split it up."
            )
        shown = _shown(words)
        try:
            readings = chart.readings("preferred", words) or chart.readings("clause", words)
            if not readings:
                raise GoalError(f'"{shown}" is not understood: {_fault(chart, words)}. {_HINT}')
        except ValueError:
            raise GoalError(f'"{shown}" has a number or a list that is out of range.') from None
        except TangledError:
            raise GoalError(f'"{shown}" can be read in too many ways. Say it in shorter sentences.') from None
        clauses.append(Clause(shown, readings, after))
    return clauses


def _shown(words: Row) -> str:
    return " ".join(word.value if word.kind == "QUOTE" else word.text or word.kind for word in words).replace(
        " ,", ","
    )


def _fault(chart: Chart, words: Row) -> str:
    if negation := next(
        (w.kind for w in words if w.kind in ("not", "never", "without", "unless", "if", "or")), None
    ):
        return f'"{negation}" makes a choice or an exception, which the grammar cannot follow'
    if words[0].kind not in _VERBS:
        return f'"{_shown(words[:1])}" is not a verb that it knows'
    for end in range(len(words) - 1, 1, -1):
        if chart.readings("clause", words[:end]):
            return f'nothing accounts for "{_shown(words[end:])}"'
    return "it does not say what is to go where"


def _words(text: str, names: Names) -> list[Phrase]:
    """A name of one word is given back, since it may be a word of a pattern: "stack the blocks"."""
    words = names.claim([*tokenize(text), Phrase(".", "")])
    words = [
        part for w in words for part in (tokenize(w.text) if w.kind == "NOUN" and w.text.isalpha() else [w])
    ]
    return _COURTESIES.rewrite(words)


def _clauses(words: list[Phrase]) -> Iterator[tuple[Row, bool]]:
    """A clause starts at a verb after a joint. Each comes with whether "then" or a full stop led to it."""
    clause: Row = ()
    after = False
    runs = [tuple(run) for _, run in itertools.groupby(words, key=lambda word: word.kind in _JOINTS)]
    for run, following in itertools.zip_longest(runs, runs[1:]):
        kinds = {word.kind for word in run}
        if kinds <= _JOINTS and ("." in kinds or following[0].kind in _VERBS):
            if clause:
                yield clause, after
            clause, after = (), not kinds <= {",", "and", "also"}
        else:
            clause += (Phrase("and", "and"),) if "then" in kinds else run


def _things(names: Names, words: Row) -> list[Things]:
    return [things] if (things := parse_things(words, names)) else []


def _relation(words: Row) -> list[str]:
    """A preposition of the lexicon, where it says where a thing can be put."""
    first, *others = phrases_of([*words, Phrase("the", "the")], Names())[1:-2] or [Phrase("", "")]
    if (
        first.kind == "RELATION"
        and not others
        and first.value in _PLACINGS
        and first.text not in ("at", "around")
    ):
        return [_PLACINGS[first.value]]
    is_side = first.kind == "WAY" and [other.kind for other in others] == ["of"] and first.value in _SIDES
    return [_SIDES[first.value]] if is_side else []


def _mark(words: Row) -> list[str]:
    return [word.value for word in words if word.kind == "MARK" and len(words) == 1]


_KINDS: dict[str, Layer] = defaultdict(Layer)


def _rule(kind: str, build: Callable[..., Any], *patterns: str) -> None:
    """`build` takes what fills the slots, in order. None rejects the match."""

    @_KINDS[kind].rule(*patterns)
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


_clause = functools.partial(_rule, "clause")

_rule("place", Destination, "@relation @things")
_rule("place", functools.partial(Destination, "to"), "to @things")
_rule("place", functools.partial(Destination, "covers"), "over @things")
_rule("place", functools.partial(Destination, "on"), "across [the tops of] @things")
_rule("place", lambda: Destination("on", (Mention.named(IT),)), "on top")
_rule("place", lambda: Destination("aside"), "(aside|away|out of the way|to one side|to the side|elsewhere)")
_rule("place", lambda: Destination("left_of"), "[off] to the left")
_rule("place", lambda: Destination("right_of"), "[off] to the right")

_rule("placing", _one(Put), "@things [down|back] @place")
# "A in X and B in Y" is two placings, even where A is in X already and the words could pick it out.
_rule("plain", _plain, "@things @relation @things")
_rule("plains", lambda put, rest=(): put + rest, "@plain [(,|and|, and) @plains]")
_rule("preferred", lambda put, rest: put + rest, f"({_PUT}|{_STACK}) @plain (,|and|, and) @plains")
_rule("placings", lambda put: put, "@placing")
_rule("placings", lambda put, rest: put + rest, "@placing (,|and|, and) @placings")
_clause(lambda puts: puts, f"{_PUT} [down] @placings")
_clause(lambda puts: puts if len(puts) > 1 else None, f"{_STACK} @placings")
_clause(lambda things: (Put(things, Destination("aside")),), f"{_PUT} (aside|away) @things")
_clause(
    lambda things, source, place: (Take(things, source), Put(things, place)),
    f"{_PUT} @things (from|off|out of) @things @place",
)
_clause(_sorted, "sort @things by color [(in|into|onto|to) @things]")
_clause(_sorted, f"(sort|{_PUT}) @things (in|into|onto|to) @things by color")
_clause(_one(Put), "sort @things @place")

_KINDS["order"].words(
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
_KINDS["level"].words(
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
_clause(_one(Free), "(uncover|reveal|empty|clear|clear off) @things [again]")

_clause(
    _one(Take),
    f"{_TAKE} @things (off|off of|from|out of) @things",
    f"{_TAKE} @things (off|out|away) [again]",
    "remove @things [again]",
    f"{_TAKE} (off|out|away) @things",
)
_clause(
    lambda things: (Take(things, to_table=False),),
    "(pick up|grab|grasp|take|lift|lift up|get|pick) @things",
    "(pick|lift) @things up",
)
_clause(
    lambda things, source: (Take(things, source, False),),
    "(pick up|grab|pick) @things (from|off|out of) @things",
)
_UNSTACK = "(unstack|dismantle|disassemble|take apart|take down)"
_clause(
    lambda things: (Put(things, Destination("table")),), f"{_UNSTACK} @things", "take @things (apart|down)"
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
