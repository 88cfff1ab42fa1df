"""Things that are asked for by their use, as in "something to sit on"."""

from collections.abc import Sequence

from chronostream_memory.language.grammar.patterns import Layer, Phrase
from chronostream_memory.language.grammar.tokens import MY, I, tokenize

_WASTE = f"[the|some|{MY}|this|a] (trash|litter|garbage|rubbish|waste|wrapper|something)"
PURPOSES = {
    "door": "(leave|exit|(get|go) (out|outside) [of]) [(the|this) room]",
    "trash can": f"(throw|toss|dump|drop|dispose of) [away|out] {_WASTE} [away|out]"
    "|(throw|toss) (this|that|it) (away|out)",
    "recycling bin": f"recycle [{_WASTE}|paper]",
    "sink": f"wash (up|{MY} (hands|face)|[the] dishes)|brush {MY} teeth",
    "towel": f"dry ({MY} (hands|face|hair)|off|myself [off])",
    "bed": "[go to] sleep|(take|have) a nap|(lie|lay) down",
    "seat": "sit [down]|(take|have) a seat",
    "shower": "(take|have) a [quick] shower",
    "bathtub": "(take|have) a [quick] bath",
    "mirror": f"(see|look at) (myself|{MY} reflection) [in the mirror]",
    "clock": "(tell|check|see) the time|tell time",
    "window": "look outside|let (in fresh air|fresh air in)",
    "bookshelf": f"(store|keep|shelve) [{MY}] books",
    "refrigerator": f"keep [{MY}] (food|drinks) (cold|cool|fresh)",
    "microwave": f"(heat [up]|warm up|reheat) [{MY}|some] (food|lunch|leftovers)",
    "stove": "cook [a meal|food|dinner]",
    "printer": "print [a document|documents|something]",
    "copier": "make (a copy|[some] copies)|(copy|photocopy) (a|some) (document|documents|paper|papers)",
    "washing machine": f"do [the|{MY}] laundry|wash [{MY}] clothes",
}
"""Where one goes for each purpose."""

_MEANS = {
    "seat": "on|in",
    "bed": "on|in",
    "trash can": "in|into",
    "sink": "in|at",
    "towel": "with|on",
    "mirror": "in|with",
    "clock": "with|by",
    "window": "through",
    "bookshelf": "on|in",
    "refrigerator": "in",
    "microwave": "in|with",
    "copier": "with|on",
}
"""Those that are also what one does it with. Something to cook, or to print on, is no stove or printer."""

_USES = Layer()
_CAN = f"([that|which|where] ({I}|one) (can|could|would)|(can|could|should|would|will|do) {I})"
_USES.words(
    "AT", {noun: f"(to|{_CAN}) ({PURPOSES[noun]})" for noun in PURPOSES if noun not in ("door", "towel")}
)
_USES.words(
    "WITH",
    {
        noun: f"(to|{_CAN}) ({PURPOSES[noun]}) ({words}) / (.|,|are|in|on|near|behind|to|here)"
        f"|({_CAN} use|[that|which] [is] used) to ({PURPOSES[noun]})"
        for noun, words in _MEANS.items()
    },
)
_SOMEWHERE = {"somewhere": "a {}", "anywhere": "a {}", "place": "{}", "places": "{}s"}
_SOMETHING = {"something": "a {}", "anything": "a {}", "objects": "{}s", "things": "{}s", "items": "{}s"}
_SOMETHING |= dict.fromkeys(("object", "thing", "item"), "{}") | _SOMEWHERE
_PLACES = ("in", "on", "near", "next", "behind", "to", "by", "here", "nearby")
"""The words with which a place begins."""


def with_the_thing_named(tokens: Sequence[Phrase]) -> list[Phrase] | None:
    """The same question with the usual thing in place of its use. None unless it tells just one use."""
    words = [*_USES.rewrite([*tokens, Phrase(".", "")])]
    uses = [place for place, word in enumerate(words) if word.kind in ("AT", "WITH")]
    if len(uses) != 1 or words[uses[0] + 1].kind not in (".", ",", "are", *_PLACES):
        return None
    use, before = words.pop(uses[0]), [word.kind for word in words[: uses[0]]]
    forms = _SOMETHING if use.kind == "WITH" else _SOMEWHERE
    for place, word in enumerate(before):
        if word in forms:
            return [*words[:place], *tokenize(forms[word].format(use.value)), *words[place + 1 :]]
    if before == ["where"] or (before == ["what"] and use.kind == "WITH"):
        asking = "where" if before == ["where"] else "which"
        return [*tokenize(f"{asking} is the nearest {use.value}"), *words[1:]]
    if use.kind == "WITH" and before[:1] == ["what"] and before[1] in ("is", *_PLACES):
        return [*tokenize(f"which {use.value}{' is' * (before[1] != 'is')}"), *words[1:]]
    return None
