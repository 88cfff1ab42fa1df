"""From an instruction's text to the readings of each of its clauses."""

import itertools
import re
from collections.abc import Iterator

from chronostream_memory.planning.goals import GoalError
from chronostream_memory.planning.instructions.patterns import Builder, Parser, TangledError, Words
from chronostream_memory.planning.instructions.phrases import FUNCTION_WORDS, GRAMMAR, MARKED, QUOTED
from chronostream_memory.planning.instructions.syntax import (
    Back,
    Clause,
    Free,
    Noun,
    Place,
    Pronoun,
    Put,
    Stack,
    Swap,
    Take,
    Things,
    Tower,
)
from chronostream_memory.questions.language.names import Names
from chronostream_memory.questions.language.tokens import tokenize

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
_COURTESIES = re.compile(
    r"^(?:(?:robot|please|now|first|kindly|just|,|(?:can|could|would|will) you"
    r"|i (?:want|need|would like) you to) )+"
    r"| (?:, )?(?:please|thanks|thank you|for me)$|\b(?:carefully|gently) | (?:carefully|gently)\b"
)
_HINT = (
    "Instructions can put, stack, sort, hide, uncover, unstack, swap and put back, as in "
    '"stack red, green and blue". Reword it, give `relations`, or set CHRONOSTREAM_MODEL_URL for a model.'
)


def parse(text: str, names: Names) -> list[Clause]:
    """Raises `GoalError` unless every clause has a reading."""
    pieces = list(_clauses(_words(text, names)))
    if not pieces or len(pieces) > MAX_CLAUSES:
        raise GoalError(f"An instruction has from 1 to {MAX_CLAUSES} clauses. {_HINT}")
    clauses, parser = [], Parser(GRAMMAR)
    for words, after in pieces:
        shown = " ".join(word.lstrip(QUOTED + MARKED) for word in words).replace(" ,", ",")
        if len(words) > MAX_CLAUSE_WORDS:
            raise GoalError(
                f"A clause may have {MAX_CLAUSE_WORDS} words, and one has {len(words)}. Split it up."
            )
        try:
            readings = parser.readings("parallel", words) or parser.readings("clause", words)
            if not readings:
                raise GoalError(f'"{shown}" is not understood: {_fault(parser, words)}. {_HINT}')
        except TangledError:
            raise GoalError(f'"{shown}" can be read in too many ways. Say it in shorter sentences.') from None
        clauses.append(Clause(shown, readings, after))
    return clauses


def _fault(parser: Parser, words: Words) -> str:
    if negation := next(
        (word for word in words if word in ("not", "never", "without", "unless", "if", "or")), None
    ):
        return f'"{negation}" makes a choice or an exception, which the grammar cannot follow'
    if words[0] not in _VERBS:
        return f'"{words[0].lstrip(QUOTED + MARKED)}" is not a verb that it knows'
    for end in range(len(words) - 1, 1, -1):
        if parser.readings("clause", words[:end]):
            return f'nothing accounts for "{" ".join(words[end:])}"'
    return "it does not say what is to go where"


def _words(text: str, names: Names) -> list[str]:
    words = []
    for phrase in names.claim(tokenize(text)):
        if phrase.kind == "MARK":
            words.append(MARKED + phrase.value)
        elif phrase.kind == "QUOTE" or (phrase.kind == "NOUN" and _needs_quoting(phrase.value)):
            words.append(QUOTED + phrase.value)
        elif phrase.kind in ("NUMBER", "ORDINAL"):
            words.append(f"{phrase.value:g}{'th' if phrase.kind == 'ORDINAL' else ''}")
        else:
            words += (phrase.text or phrase.kind).lower().split()
    return words


def _needs_quoting(name: str) -> bool:
    return not all(word.isalpha() and word not in FUNCTION_WORDS for word in name.lower().split())


def _clauses(words: list[str]) -> Iterator[tuple[Words, bool]]:
    """A clause starts at a verb after a joint. Each comes with whether "then" or a full stop led to it."""
    words = " ".join(word.replace(" ", "\0") for word in words).replace("after that", "then").split()
    clause: list[str] = []
    after = False
    runs = [(joint, list(run)) for joint, run in itertools.groupby(words, key=_JOINTS.__contains__)]
    for index, (joint, run) in enumerate(runs):
        following = _polite_free(runs[index + 1][1]) if index + 1 < len(runs) else ()
        if joint and (index + 1 == len(runs) or "." in run or (following and following[0] in _VERBS)):
            if bare := _polite_free(clause):
                yield bare, after
            clause, after = [], not set(run) <= {",", "and", "also"}
        else:
            clause += ["and"] if joint and "then" in run else run
    if bare := _polite_free(clause):
        yield bare, after


def _polite_free(words: list[str]) -> Words:
    if words in (["please"], ["thanks"], ["thank", "you"]):
        return ()
    return tuple(word.replace("\0", " ") for word in _COURTESIES.sub("", " ".join(words)).split())


def _chain(top: Things, lower: Things) -> Things:
    return (*lower, *top)


def _layers(*layers: tuple[Things, str]) -> Stack | None:
    by_level = {level: things for things, level in layers}
    if len(by_level) < len(layers) or not {"bottom", "top"} <= by_level.keys():
        return None
    return Stack((*by_level["bottom"], *by_level.get("middle", ()), *by_level["top"]), "upward")


def _bridge(beam: Things, piers: Things) -> tuple[Put]:
    return (Put(beam, Place("on", piers)),)


def _one(kind: type) -> Builder:
    return lambda *phrases: (kind(*phrases),)


_rule = GRAMMAR.rule

_rule("placing", _one(Put), "<things> [down|back] <place>")
# "A in X and B in Y" is two placings, even where A is in X already and the words could pick it out.
_rule(
    "plain",
    lambda thing, how, target: (Put((thing,), Place(how, (target,))),),
    "<simple> <relation> <simple>",
)
_rule("plains", lambda put, rest=(): put + rest, "<plain> [(,|and|, and) <plains>]")
_rule("parallel", lambda put, rest: put + rest, f"({_PUT}|{_STACK}) <plain> (,|and|, and) <plains>")
_rule("placings", lambda put: put, "<placing>")
_rule("placings", lambda put, rest: put + rest, "<placing> (,|and|, and) <placings>")
_rule("clause", lambda puts: puts, f"{_PUT} [down] <placings>")
_rule("clause", lambda puts: puts if len(puts) > 1 else None, f"{_STACK} <placings>")
_rule("clause", lambda things: (Put(things, Place("aside")),), f"{_PUT} (aside|away) <things>")
_rule(
    "clause",
    lambda things, source, place: (Take(things, source), Put(things, place)),
    f"{_PUT} <things> (from|off|out of) <things> <place>",
)
_rule(
    "clause",
    lambda things, noun: (Put(things, Place("to", (Noun(noun.words, matching=True),))),),
    "sort <things> by color (in|into|onto|to) [the|their] <noun>",
)
_rule("clause", _one(Put), "sort <things> <place>")
_rule(
    "clause",
    lambda things: (Put(things, Place("inside", (Noun("object", matching=True),))),),
    "sort <things> by color",
)

GRAMMAR.words(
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
GRAMMAR.words(
    "level", {"bottom": "(at|on) [the] (bottom|base)", "middle": "in the middle", "top": "(at|on) [the] top"}
)
_rule("layer", lambda things, level: (things, level), "<things> <level>")
_rule("layers", _layers, "<layer> (,|and|, and) <layer> [(,|and|, and) <layer>]")
_rule("chain", _chain, "<things> (on|on top of|onto) <things>", "<things> (on|on top of|onto) <chain>")
_A_TOWER = f"{_BUILD} (a|the) [new] {_TOWER}"
for _start in (f"({_STACK}|restack) [up]", f"{_A_TOWER} (of|with|from|out of|using|,)"):
    _TAIL = f"[up|again|back up|(into|in) a {_TOWER}]"
    _rule(
        "clause",
        _one(Stack),
        f"{_start} <things> {_TAIL}",
        f"{_start} <things> {_TAIL} [,] <order> [,] [<place>]",
    )
    _rule(
        "clause",
        lambda things, place, order=None: (Stack(things, order, place),),
        f"{_start} <things> {_TAIL} <place> [again] [[,] <order>]",
    )
_rule(
    "clause",
    lambda order, things: (Stack(things, order),),
    f"({_STACK} [the blocks|the cubes]|{_A_TOWER}) [,] <order> [,] <things>",
)
_rule("clause", lambda stack: (stack,), f"({_STACK} [the blocks|the cubes]|{_A_TOWER}) [with|,] <layers>")
_rule(
    "clause",
    lambda top, lower: (Stack(_chain(top, lower), "upward"),),
    f"({_STACK}|{_PUT}) <things> (on|on top of|onto) <chain>",
)
_rule(
    "clause",
    lambda things: (Stack(things, "upward"),) if len(things) > 1 else None,
    f"({_STACK} the (blocks|cubes)|{_A_TOWER}) [in (the|this|the following) order] [,] <things>",
)
_rule(
    "clause",
    lambda things, base: (Stack(things, "upward"),) if things[:1] == base else None,
    f"({_STACK}|{_A_TOWER} (of|from)) <things> [,] with <things> (at|on) the bottom",
)
_REBUILD = f"(rebuild|restack|{_BUILD}) (the [same|original|initial] {_TOWER}|it) [again]"
_rule(
    "clause",
    lambda place, order="as_before": (Stack((Tower(),), order, place),),
    f"{_REBUILD} <place> [again] [[,] <order>]",
)
_rule("clause", lambda order, place=None: (Stack((Tower(),), order, place),), f"{_REBUILD} <order> [<place>]")
_rule("clause", lambda: (Back((Tower(),)),), f"{_REBUILD} [{_AS_IT_WAS}]")
_rule(
    "clause",
    lambda place=None: (Stack((Tower(),), "reversed", place),),
    f"reverse [the order of] the {_TOWER} [<place>]",
)

_rule("clause", _bridge, f"{_BUILD} a bridge (with|from|of|using) <things> (across|between|over|on) <things>")
_rule(
    "clause",
    lambda piers, beam: _bridge(beam, piers),
    f"(bridge|{_BUILD} a bridge (across|between|over|on)) <things> (with|using) <things>",
)

_rule(
    "clause",
    lambda things, cover: (Put(cover, Place("covers", things)),),
    "(hide|conceal|cover|cover up) <things> [up] (under|underneath|beneath|with|using) <things>",
)
_rule(
    "clause",
    lambda cover, things: (Put(cover, Place("covers", things)),),
    "use <things> to (hide|conceal|cover) <things>",
)
_rule("clause", _one(Free), "(uncover|reveal|empty|clear|clear off) <things> [again]")

_rule(
    "clause",
    _one(Take),
    f"{_TAKE} <things> (off|off of|from|out of) <things>",
    f"{_TAKE} <things> (off|out|away) [again]",
    "remove <things> [again]",
    f"{_TAKE} (off|out|away) <things>",
)
_rule(
    "clause",
    lambda things: (Take(things, to_table=False),),
    "(pick up|grab|grasp|take|lift|lift up|get|pick) <things>",
    "(pick|lift) <things> up",
)
_rule(
    "clause",
    lambda things, source: (Take(things, source, False),),
    "(pick up|grab|pick) <things> (from|off|out of) <things>",
)
_UNSTACK = "(unstack|dismantle|disassemble|take apart|take down)"
_rule(
    "clause",
    lambda things: (Put(things, Place("table")),),
    f"{_UNSTACK} <things>",
    "take <things> (apart|down)",
)
_rule("clause", _one(Put), f"{_UNSTACK} <things> <place>")
_rule(
    "clause",
    lambda things, put: put if put[0].things == (Pronoun(plural=True),) and things == (Tower(),) else None,
    f"{_UNSTACK} <things> [,] (putting|placing) <placing>",
)
_rule("clause", _one(Swap), "(swap|exchange|switch) [the (places|positions) of] <things>")
_rule(
    "clause",
    lambda first, second: (Swap(first + second),),
    "(swap|exchange|switch) <things> (with|for) <things>",
)

_rule(
    "moment", lambda mark: mark, "[to] [(where|as|how) (it was|they were)] [at|to] [the] [mark] <mark> [mark]"
)
_rule("moment", lambda: "", "[to] (where|as|how) (it was|they were) (at|in) the (start|beginning)")
_HOW = f"[{_AS_IT_WAS}|{_TO_ITS_PLACE}|in place|again|<moment>]"
_rule(
    "clause",
    lambda mark=None: (Back((), mark),),
    f"{_PUT} {_SCENE} back {_HOW}",
    f"(restore|reset|return) ({_SCENE}|{_ARRANGEMENT}) {_HOW}",
    "undo [that|it|everything|it all]",
)
_rule(
    "clause",
    _one(Back),
    f"{_PUT} <things> back {_HOW}",
    f"{_PUT} back <things> {_HOW}",
    f"(restore|return) <things> {_HOW}",
)
