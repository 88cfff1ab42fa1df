"""How things and places are named."""

from dataclasses import replace

from chronostream_memory.planning.instructions.patterns import Grammar, Words
from chronostream_memory.planning.instructions.syntax import Described, Noun, Place, Pronoun, Things, Tower
from chronostream_memory.questions.language import parse_thing
from chronostream_memory.questions.naming import COLORS

MAX_NOUN_WORDS = 4
QUOTED, MARKED = '"', "@"

FUNCTION_WORDS = frozenset(
    """
    , . a an the my our your this that these those it its them their they each every all both any some other
    others and or but not no never nor if unless until while when without except then so as than is are was
    were be do on onto in into inside within to from of off out over under underneath beneath below above
    atop across at by with beside next near behind between toward through around up down back aside away
    apart again together left right front top bottom middle same matching corresponding order everything
    upside which what where
    """.split()  # noqa: SIM905
)
_TOWER = "(tower|stack|pile|column)"
_COLOR = "(color|colors)"
_COMPARISONS = frozenset({"nearest", "closest", "farthest", "between", "moved"})
_MEASURES = frozenset({"tallest", "shortest", "widest", "narrowest", "hidden"})
_PLACING_WORDS = frozenset(
    {"on", "onto", "in", "into", "inside", "under", "over", "across", "beside", "behind"}
)
_ONE = {"one": "object", "ones": "objects"}

GRAMMAR = Grammar()


def _noun(words: Words) -> Noun | None:
    if len(words) == 1 and words[0].startswith(QUOTED):
        return Noun(words[0][1:])
    closed = any(word in FUNCTION_WORDS or word[0] in (QUOTED, MARKED) for word in words)
    if (
        closed
        or len(words) > MAX_NOUN_WORDS
        or any(word[0].isdecimal() for word in words[:-1] or words)
        or words[-1] in _TOWER[1:-1].split("|")
    ):
        return None
    if words[0] == "one" and len(words) > 1:
        return None
    return Noun(" ".join((*words[:-1], _ONE.get(words[-1], words[-1]))))


def _described(words: Words) -> Described | None:
    """Only where these rules have no reading, and no place could be mistaken for a part of it."""
    wanted = _COMPARISONS.intersection(words[2:]) or _MEASURES.intersection(words)
    if words[0] != "the" or not wanted or _PLACING_WORDS.intersection(words):
        return None
    text = " ".join(word.lstrip(QUOTED) for word in words)
    description = parse_thing(text)
    return Described(text, description) if description else None


def _count(words: Words) -> int | None:
    return int(words[0]) if len(words) == 1 and words[0].isdecimal() and len(words[0]) < 4 else None


def _nth(words: Words) -> int | None:
    if words in (("first",), ("second",)):
        return 1 if words == ("first",) else 2
    return _count((words[0].removesuffix("th"),)) if len(words) == 1 and words[0].endswith("th") else None


def _sharing_the_noun(first: Things, rest: Things) -> Things:
    """So that "the red and green blocks" are a red block and a green block."""
    last = rest[-1]
    if not isinstance(last, Noun) or " " not in last.words or last.words.split()[0] not in COLORS:
        return first + rest
    noun = last.words.partition(" ")[2]
    shared = (
        replace(each, words=f"{each.words} {noun}")
        if isinstance(each, Noun) and each.words in COLORS
        else each
        for each in first
    )
    return (*shared, *rest)


GRAMMAR.open_class("noun", _noun)
GRAMMAR.open_class("described", _described)
GRAMMAR.open_class("count", _count)
GRAMMAR.open_class("nth", _nth)
GRAMMAR.open_class("mark", lambda words: words[0][1:] if len(words) == 1 and words[0][0] == MARKED else None)
GRAMMAR.words("end", {"top": "top", "bottom": "bottom|base"})
GRAMMAR.words(
    "rank",
    {
        "top": "top|topmost|upper|uppermost|highest",
        "bottom": "bottom|bottommost|lower|lowest|base",
        "middle": "middle",
        "leftmost": "left|leftmost|left most|left hand",
        "rightmost": "right|rightmost|right most|right hand",
        "nearest": "nearest|closest|nearer|closer",
        "farthest": "farthest|farther",
        "largest": "largest|biggest|larger|bigger|large|big",
        "smallest": "smallest|smaller|small|little",
        "long": "long|longest|longer",
    },
)

GRAMMAR.rule("kind", lambda noun: noun, "<noun>")
GRAMMAR.rule("kind", lambda rank, noun: replace(noun, rank=rank), "<rank> <noun>")
GRAMMAR.rule(
    "kind",
    lambda noun, end: replace(noun, rank=end),
    f"<noun> (at|on) [the] <end> [of the {_TOWER}]",
)
GRAMMAR.rule("kind", lambda end, noun: replace(noun, rank=end), f"<end> <noun> (of|in|from) the {_TOWER}")
GRAMMAR.rule("kind", lambda noun: replace(noun, rank="middle"), "<noun> in the middle")
GRAMMAR.rule("kind", lambda noun: replace(noun, rank="leftmost"), "<noun> on the left")
GRAMMAR.rule("kind", lambda noun: replace(noun, rank="rightmost"), "<noun> on the right")
GRAMMAR.rule("kind", lambda n, noun, end: replace(noun, rank=end, nth=n), "<nth> <noun> from the <end>")
GRAMMAR.rule("kind", lambda end, n, noun: replace(noun, rank=end, count=n), "<end> <count> <noun>")
GRAMMAR.rule("kind", lambda noun: replace(noun, other=True), "(other|remaining) <noun>", "rest of the <noun>")
GRAMMAR.rule("kind", lambda: Noun("objects", other=True), "(others|rest)")
GRAMMAR.rule(
    "kind",
    lambda noun: replace(noun, matching=True),
    "(matching|corresponding|same color|same colored|color matched|like colored) <noun>",
    f"<noun> (of|with|in) (its [own]|their [own]|the same|[the|a] (matching|corresponding)) {_COLOR}",
    f"<noun> (that matches|which matches|that match|matching|that has) (its|their|the same) {_COLOR}",
    "<noun> (that matches it|matching it|that match them|by color)",
)

GRAMMAR.rule("simple", lambda noun: noun, "[the|this|that|these|those|its|their|my|our] <kind>")
GRAMMAR.rule("thing", lambda noun: noun, "<simple>")
GRAMMAR.rule("thing", lambda noun: replace(noun, count="any"), "(a|an|any|one|one of the) <kind>")
GRAMMAR.rule("thing", lambda noun: replace(noun, count="all"), "(each|every|all) [of the|the] <kind>")
GRAMMAR.rule("thing", lambda noun: replace(noun, count=2), "both [of the|the] <kind>")
GRAMMAR.rule("thing", lambda n, noun: replace(noun, count=n), "(the|all|all the) <count> <kind>")
GRAMMAR.rule("thing", lambda: Noun("objects", count="all"), "everything")
GRAMMAR.rule("thing", lambda: Noun("objects", count="all", other=True), "everything else")
GRAMMAR.rule("thing", lambda described: described, "<described>")
GRAMMAR.rule("thing", lambda: Pronoun(plural=False), "(it|that)")
GRAMMAR.rule(
    "thing", lambda: Pronoun(plural=True), "(them|them all|them both|all of them|each of them|each one|each)"
)
GRAMMAR.rule(
    "thing", Tower, f"(the|this|that) [same|original|initial|whole|entire] {_TOWER} [of blocks|of cubes]"
)
GRAMMAR.rule(
    "thing",
    lambda noun, place: replace(noun, where=place) if isinstance(noun, Noun) and not noun.where else None,
    "<thing> [that is|which is|that are|which are|currently] <whereabouts>",
)
GRAMMAR.rule(
    "thing",
    lambda noun, others: (
        replace(noun, besides=others) if isinstance(noun, Noun) and not noun.besides else None
    ),
    "<thing> [,] (except|except for|but|apart from|other than) <things>",
)
GRAMMAR.rule("things", lambda thing: (thing,), "<thing>")
GRAMMAR.rule(
    "things", lambda thing, rest: _sharing_the_noun((thing,), rest), "<thing> (,|and|, and) <things>"
)

GRAMMAR.words(
    "relation",
    {
        "on": "on|onto|upon|atop|on top of|onto the top of|on the top of",
        "inside": "in|into|inside|inside of|within",
        "under": "under|underneath|beneath",
        "beside": "beside|next to|near|alongside|close to|adjacent to",
        "left_of": "[to|on] [the] left [side] of",
        "right_of": "[to|on] [the] right [side] of",
        "in_front_of": "in front of",
        "behind": "behind|in back of",
    },
)
GRAMMAR.rule("whereabouts", lambda relation, thing: Place(relation, (thing,)), "<relation> <thing>")
GRAMMAR.rule("whereabouts", lambda: Place("on", (Tower(),)), f"(of|from) the {_TOWER}")
GRAMMAR.rule("place", Place, "<relation> <things>")
GRAMMAR.rule("place", lambda things: Place("to", things), "to <things>")
GRAMMAR.rule("place", lambda things: Place("covers", things), "over <things>")
GRAMMAR.rule("place", lambda things: Place("on", things), "across [the tops of] <things>")
GRAMMAR.rule("place", lambda: Place("on", (Pronoun(plural=False),)), "on top")
GRAMMAR.rule("place", lambda: Place("aside"), "(aside|away|out of the way|to one side|to the side|elsewhere)")
GRAMMAR.rule("place", lambda: Place("left_of"), "[off] to the left")
GRAMMAR.rule("place", lambda: Place("right_of"), "[off] to the right")
