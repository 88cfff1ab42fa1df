"""A description of one thing over several clauses: "Face the sinks. It is the one on the left, by the stall."

The first noun phrase names the thing. Each later clause says more of it, or says where it is seen from.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from chronostream_memory.language.grammar.attachment import Attacher, negated
from chronostream_memory.language.grammar.patterns import Layer, Match, Phrase
from chronostream_memory.language.grammar.phrases import phrases_of
from chronostream_memory.language.grammar.session_names import Names
from chronostream_memory.language.grammar.things import ANY, Mention, head_of
from chronostream_memory.language.nouns import MIDDLE, word_set
from chronostream_memory.language.references import ME, Condition, Description, Pick, Place

_FRAMES = Layer()
"""What makes a sentence of a description, and says nothing of the thing."""

_CHOOSE = "(choose|select|pick [out]|click [on]|identify)"
_WANT = (
    f"(want|need|like|seek|are (looking|searching) for|(should|must|will) {_CHOOSE}) [to ({_CHOOSE}|find)]"
)
_YOU_ARE = "[if|when|while|as|with] [you|you are|you were|your|one is]"
_DOOR = "(door|doorway|entrance|NOUN)"
_GROUP = "(group|row|line|stack|pile|pair|set|bunch|string)"
_COMPARED = "(higher|lower|highest|lowest|bigger|smaller|larger|biggest|smallest|largest|leftmost|rightmost)"
_WHOLE_ROOM = "(in|inside [of]|from inside|from) [the (middle|center) of] the room"
_FRAMES.word(
    ",",
    None,
    f"[please] {_CHOOSE} / (the|this|that|a)",
    f"[that|which] (you|we) {_WANT}",
    f"(.|,) > i {_WANT}",
    "(.|,) > (i am|this is|that is|these are|those are|the (answer|target) is)",
    "its / the",
    "(,|.) > [please] (find|look for) / the",
)
_FRAMES.drop(
    "(the|your) > (correct|target|desired|only|selected)",
    f"{_YOU_ARE} (standing|stand|are) {_WHOLE_ROOM} [and|,] / (facing|looking|face|look)",
    f"(standing|stand) {_WHOLE_ROOM}",
    "from (inside|the (middle|center) of) the room",
    "(straight on|head on|of the NUMBER / (.|,|on|in|that)|in question)",
    "(completely|also|slightly)",
    "(very / (top|bottom)|side by side|in the room / (.|,|by|near|next))",
    "(if|when) > you turn and",
)
_FRAMES.word(
    "VIEWING",
    None,
    f"{_YOU_ARE} [standing|stand] [directly] (facing|face) [directly|toward] [the (front|foot|feet) of]",
    f"{_YOU_ARE} [standing|stand] (looking|look|staring) [directly|straight] (at|toward|into|out [of])"
    " [the (front|foot) of]",
    f"{_YOU_ARE} [standing|stand|looking] (at|from) the (foot|feet|end|ends) of / the (bed|beds|NOUN)",
    f"{_YOU_ARE} (standing|stand) in front of",
)
_FRAMES.drop(
    f"{_COMPARED} > of (the [NUMBER]|NUMBER)",
)


@_FRAMES.rule(
    f"{_YOU_ARE} (entering|enter|(walk|walking|come|coming) (in|into)) [the room]",
    f"{_YOU_ARE} (entering|enter|walk|walking|come|coming|looking) [in|into] [the room]"
    f" (through|from) the {_DOOR}",
    f"{_YOU_ARE} (standing|stand) (in|at) the {_DOOR}",
    f"(.|,) > from the {_DOOR}",
)
def _entering(match: Match) -> list[Phrase] | None:
    return match.to("ENTERING") if set(match.values("NOUN")) <= {"door", "doorway"} else None


@_FRAMES.rule(
    f"(the|a) {_GROUP} of [NUMBER]",
    f"(.|,) > [in the|of the] {_GROUP} of [NUMBER]",
    "(.|,) > (of|there are) [the] NUMBER",
    "(.|,|VIEWING) > [all] NUMBER",
)
def _group(match: Match) -> list[Phrase]:
    """A group is spoken of as its members."""
    return [Phrase("the", "the")]


_FRAMES.word("BACKING", None, f"{_YOU_ARE} [standing|stand] [with|have] your back (to|against|toward)")

_JOINTS = word_set(". , and but IS LOCATED that then")
_SIDES = {
    "left": Pick(by="rightward"),
    "right": Pick(by="rightward", descending=True),
    "front": Pick(by="forward"),
    "back": Pick(by="forward", descending=True),
}


class Described(NamedTuple):
    mention: Mention
    standpoint: dict[str, Place]
    """Parts of a `Standpoint`, where the words give one."""


def parse_description(tokens: Sequence[Phrase], names: Names) -> Described | None:
    """None unless every word is accounted for."""
    phrases = phrases_of(tokens, names, _FRAMES.rewrite)
    opener = next((phrase for phrase in phrases if phrase.kind not in (".", ",")), phrases[0])
    is_question = opener.kind in ("IS", "WHAT") and opener.text == tokens[0].text
    return None if is_question else _Reader(phrases).read()


class _Reader(Attacher):
    def read(self) -> Described | None:
        thing: Mention | None = None
        standpoint: dict[str, Any] = {}
        at = 0
        while at < len(self._phrases):
            phrase = self._phrases[at]
            if phrase.kind in ("VIEWING", "BACKING", "ENTERING"):
                step = self._viewpoint(at, thing, standpoint)
            elif part := self._part(at, thing):
                self._topic = thing = _merged(thing, part[0])
                step = part[1] if thing else None
            else:
                is_joint = phrase.kind in _JOINTS or phrase.text in (
                    "it",
                    "they",
                    "which",
                    "the",
                    "sitting",
                    "standing",
                )
                step = at + 1 if is_joint else None
            if step is None:
                return None
            at = step
        if thing and not thing.description.noun and isinstance(seen := standpoint.get("facing"), Description):
            thing = replace(thing, article="the").narrowed(noun=seen.noun)  # "Facing the beds, the left one."
        if standpoint.get("facing") == ANY.description and thing:
            standpoint["facing"] = Description(noun=thing.description.noun)
        if thing is None or not thing.description.noun:
            return None
        return Described(_as_seen(thing) if standpoint else thing, standpoint)

    def _viewpoint(self, at: int, thing: Mention | None, standpoint: dict[str, Any]) -> int | None:
        kind = self._kind(at)
        if kind == "ENTERING":
            standpoint |= (
                {"position": "door"} if "facing" in standpoint else {"position": "door", "facing": MIDDLE}
            )
            return at + 1
        if self._kind(at + 1) == "IT":
            standpoint["facing"] = _last_anchor(thing) or ANY.description
            return at + 2
        head, self._head = self._head, None
        place = self._place(at + 1, depth=1)
        self._head = head
        # "The chair facing the window" is about the chair's own front, which a box does not show.
        is_own = (
            kind == "VIEWING"
            and self._phrases[at].text.startswith("fac")
            and self._kind(at - 1) in ("IS", "THING", "and")
        )
        if place is None or (is_own and thing):
            return None
        standpoint["facing" if kind == "VIEWING" else "back_to"] = place[0]
        return place[1]

    def _part(self, at: int, thing: Mention | None) -> tuple[Mention, int] | None:
        """A noun phrase for the thing, one for what it is not, or more that is said of it."""
        self._noun = self._head  # Here "the one" is always the thing itself.
        if thing and self._kind(at - 1) == "and" and (also := self._also(at, thing)):
            return also
        if self._kind(at) == "THING":
            return self._thing(at, depth=0)
        if [self._kind(at), self._kind(at + 1)] == ["NOT", "THING"] and thing:
            other, end = self._thing(at + 1, depth=0)
            rules = _as_conditions(other.description)
            return (
                (ANY.narrowed(negated(rules[0]), noun=other.description.noun), end)
                if len(rules) == 1
                else None
            )
        has_verb = self._kind(at) in ("HAVE", "DO") or self._phrases[at].text in self.VERBS
        return self._modified(ANY, at, at, 0, relative=has_verb) if thing or self._kind(at) == "WAY" else None

    def _also(self, at: int, thing: Mention) -> tuple[Mention, int] | None:
        """What is "behind the lamp and the chair" is behind each."""
        if self._kind(at) != "THING" or head_of(self._phrases[at].value.description) & head_of(
            thing.description
        ):
            return None
        rules, place = _as_conditions(thing.description), self._place(at, depth=1)
        if len(rules) != 1 or place is None or rules[0].other or not self._phrases[at].value.description.noun:
            return None
        (rule,), moved = rules, {"to": place[0]}
        if rule.pick:
            return ANY.ranked(rule.pick.model_copy(update=moved)), place[1]
        return ANY.narrowed(rule.model_copy(update=moved)), place[1]

    def _picked(self, mention: Mention, start: int, at: int, depth: int) -> tuple[Mention, int] | None:
        """Here no sentence is left to take a side or a superlative, so each is said of the thing."""
        phrase, is_anchored = self._phrases[at], self._kind(at + 1) == "of"
        if phrase.kind == "WAY" and not is_anchored and not {"my", "your"} & set(phrase.text.split()):
            picks = [_SIDES.get(side) for side in phrase.value.split("-")]
            return None if None in picks else (mention.ranked(*filter(None, picks)), at + 1)
        if found := super()._picked(mention, start, at, depth):
            return found
        if phrase.kind == "DEGREE" and depth == 0 and self._kind(at + 1) != "than":
            return mention.ranked(Pick(by=phrase.value.by, descending=phrase.value.descending)), at + 1
        return None


def _as_conditions(asked: Description) -> tuple[Condition, ...]:
    return (*asked.conditions, *([Condition(test="ranks", pick=asked.pick)] if asked.pick else []))


def _merged(thing: Mention | None, more: Mention) -> Mention | None:
    """None if `more` names another kind of thing."""
    if thing is None:
        return more
    first, second = thing.description, more.description
    if first.noun and second.noun and not head_of(first) & head_of(second):
        return None
    thing = thing.narrowed(
        *second.conditions,
        noun=max(first.noun or "", second.noun or "", key=lambda noun: len(noun.split())) or None,
        color=first.color or second.color,
        among=first.among + second.among,
        besides=first.besides + second.besides,
    )
    return thing.ranked(second.pick) if second.pick else thing


def _last_anchor(thing: Mention | None) -> Description | None:
    """What "it" is in "left of the board when facing it"."""
    anchors = [rule.to for rule in thing.description.conditions] if thing else []
    return next((anchor for anchor in reversed(anchors) if isinstance(anchor, Description)), None)


def _as_seen(thing: Mention) -> Mention:
    """For one who faces something, "on your left" is the one on the left, wherever they stand."""
    rules, pick = thing.description.conditions, thing.description.pick
    if pick and (pick.by, pick.to) == ("distance", ME):
        thing = thing.replaced(pick=pick.model_copy(update={"by": "forward"}))
    sides = [rule for rule in rules if rule.test in ("left", "right") and rule.to == ME and not rule.negated]
    return thing.replaced(conditions=tuple(rule for rule in rules if rule not in sides)).ranked(
        *(_SIDES[rule.test] for rule in sides)
    )
