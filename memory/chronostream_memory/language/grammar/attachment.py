"""Phrases of place and state, and the things they belong to: "the cup on the table by the window".

One that follows a thing narrows it. Any other becomes a CONDITION, which a reading may say of its subject.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeAlias

from chronostream_memory.language.grammar.patterns import Layer, Match, Phrase
from chronostream_memory.language.grammar.things import ANY, LEVELS, MATCHING, Mention, head_of, place_of
from chronostream_memory.language.nouns import COLORS, MIDDLE, TOWERS, word_set
from chronostream_memory.language.references import AFOREMENTIONED, ME, Condition, Description, Pick, Place
from chronostream_memory.language.wording import plural

MAX_NESTING = 4
ON_THE_SIDE = ("on the left", "on the right")
"""Said of one of several things, these mean the leftmost and the rightmost."""
PLACES = ("THING", "ME", "FORMERLY")

INVERSES: dict[str, Any] = {
    "on": "supports",
    "inside": "contains",
    "under": "covers",
    "above": "below",
    "left": "right",
    "front": "back",
    "north": "south",
    "east": "west",
    "near": "near",
    "opposite": "opposite",
    "touching": "touching",
}
INVERSES |= {second: first for first, second in INVERSES.items()}

_DIRECTLY = word_set("directly direct immediately immediate straight dead")
_SCREENS = {"tv", "television", "screen", "monitor"}
_SHOWING = {"on": _SCREENS, "inside": {*_SCREENS, "mirror", "picture", "photo", "painting", "poster"}}
"""What is "on the TV" or "in the mirror" is shown there, and boxes cannot tell that."""

CHOICES = Layer()
_ONE_WAY = "(WAY [of [ME|IT|THING]])"


@CHOICES.rule(_ONE_WAY + f" [, {_ONE_WAY}]" * 6 + f" (or|,|, or) {_ONE_WAY}")
def _ways(match: Match) -> list[Phrase] | None:
    """Directions to choose from, which may share what they are taken from: "left or right of the door"."""
    anchors = [phrase for phrase in match if phrase.kind == "THING"]
    if len({phrase.value for phrase in anchors}) > 1 or (anchors and match.has("ME")):
        return None
    if not match.has("or") and len(match.values("WAY")) < 3:
        return None
    anchor = [Phrase("RELATIVE", "of"), anchors[0]] if anchors else []
    return [*match.to("WAYS", frozenset(match.values("WAY"))), *anchor]


@CHOICES.rule("RELATION or RELATION")
def _up_or_down(match: Match) -> list[Phrase] | None:
    if set(match.values("RELATION")) not in ({"above", "below"}, {"above", "under"}):
        return None
    return [*match.to("WAYS", frozenset({"above", "below"})), Phrase("RELATIVE", "")]


@CHOICES.rule(". > between THING and THING , / (WHAT|WHICH)")
def _between_these(match: Match) -> list[Phrase]:
    """In "between the sofa and the bed, which is longer", nothing lies between them."""
    return list(match[1:])


@CHOICES.rule("ROOM (with|RELATION|(that|WHAT) (HAVE|RELATION)) THING [RELATION IT]", "ROOM WHERE THING IS")
def _room_of(match: Match) -> list[Phrase] | None:
    """A room known by something in it: "the room with the bed"."""
    is_held = match.values("RELATION") in ([], ["contains"]) or match[-2][::2] == ("RELATION", "inside")
    return match.to("ROOM_OF", match.value("THING")) if is_held and match[0].text == "the room" else None


CHOICES.word("SENSES", None, "SENSE or SENSE")


@CHOICES.rule("FLOOR")
def _floor(match: Match) -> list[Phrase]:
    return match.to("THING", Mention.named(match[0].text.split()[-1]))


_Found: TypeAlias = tuple[Condition, int]
"""A condition, and where the next phrase starts."""


class Attacher:
    """Reads the phrases once. At `cut` it leaves a phrase loose that it would have attached."""

    VERBS = word_set("gone hide hides cover covers contain contains hold holds touch touches")
    """Main verbs, which narrow a thing only after "that"."""

    def __init__(self, phrases: Sequence[Phrase], cut: int | None = None, topic: str | None = None) -> None:
        """`topic` is the label of what was spoken of before these words."""
        self._phrases = list(phrases)
        self._cut = cut
        self._topic: Mention | None = None
        self._noun = self._earlier = topic
        """What "the blue one" would be one of."""
        self._head: str | None = None
        """What "another one" would be one of."""
        self.joints: list[int] = []
        """Where a phrase was attached to an outermost thing."""

    def attach(self) -> list[Phrase]:
        result: list[Phrase] = []
        at = 0
        while at < len(self._phrases):
            phrase, end = self._phrases[at], at + 1
            if phrase.kind in ("THING", "WHICH"):
                self._topic, end = self._thing(at, depth=0)
                phrase = Phrase(phrase.kind, self._text(at, end), self._topic)
            elif phrase.kind == "IT" and self._topic:
                phrase = Phrase("THING", phrase.text, replace(self._topic, pronoun=True))
            elif phrase.kind == "IT" and self._earlier:
                phrase = Phrase("THING", phrase.text, Mention.pronoun_for(phrase.text))
            elif found := self._condition(at, depth=0):
                condition, end = found
                phrase = Phrase("CONDITION", self._text(at, end), condition)
            result.append(phrase)
            at = end
        return result

    def _kind(self, at: int) -> str:
        return self._phrases[at].kind if at < len(self._phrases) else "."

    def _text(self, start: int, end: int) -> str:
        return " ".join(phrase.text for phrase in self._phrases[start:end] if phrase.text)

    def _thing(self, start: int, depth: int) -> tuple[Mention, int]:
        mention, at = self._phrases[start].value, start + 1
        if (
            self._phrases[start].text.endswith(" one")
            and mention.definite
            and self._noun
            and not mention.description.noun
        ):
            mention = mention.narrowed(noun=self._noun)
        if depth == 0:
            self._head = self._head or mention.description.noun
        elif AFOREMENTIONED in mention.description.besides and self._head:
            # Nothing is next to itself, so "another" adds nothing.
            own = mention.description.noun or self._head
            if head_of(Description(noun=own)) & head_of(Description(noun=self._head)):
                mention = mention.narrowed(noun=plural(own) if mention.plural else own, besides=())
        noun = mention.description.noun if self._phrases[start].kind == "THING" else None
        # After "the red block", the green one is a block and is not red.
        self._noun = noun and (" ".join(word for word in noun.split() if word not in COLORS) or noun)
        while at != self._cut and depth < MAX_NESTING and not (depth and self._is_whole(noun, at)):
            found = self._modified(mention, start, at, depth)
            if found is None:
                break
            if depth == 0:
                self.joints.append(at)
            mention, at = found
        return mention, at

    def _is_whole(self, noun: str | None, at: int) -> bool:
        """In "the bag on the floor by the bed", it is not the floor that is by the bed."""
        if noun in ("wall", "corner"):
            return (
                self._kind(at) in ("RELATION", "between", "STATUS")
                or (self._kind(at + 1) == "of" and self._kind(at + 2) != "ME")
                or (noun, self._kind(at)) == ("corner", "WAY")
            )
        return noun in ("floor", "ground", "ceiling", MIDDLE)

    def _modified(
        self, mention: Mention, start: int, at: int, depth: int, *, relative: bool = False
    ) -> tuple[Mention, int] | None:
        if self._kind(at) == "that" or self._phrases[at][:2] == ("WHAT", "which"):
            relative, at = True, at + 1 + (self._phrases[at + 1][::2] == ("IS", "present"))
        if not relative and self._phrases[at].text in self.VERBS:
            return None
        if (
            [self._kind(at + n) for n in range(2)] == ["ME", "SEE"]
            and self._kind(at + 2) in ("EARLIER", "RECENTLY")
            and self._kind(at + 3) != "THING"
        ):
            return mention.narrowed(Condition(test="seen")), at + 3
        if mine := self._mine(at):
            return mention.narrowed(mine[0]), mine[1]
        at += self._kind(at) == "LOCATED" or (
            self._kind(at) == "STAND" and self._kind(at + 1) in ("RELATION", "WAY")
        )
        if depth == 0 and self._kind(at) == "EXCEPT" and (other := self._place(at + 1, depth + 1)):
            others, end = [other[0]], other[1]
            while self._kind(end) in ("and", ",") and (other := self._listed(end, depth + 1)):
                others, end = [*others, other[0]], other[1]
            return mention.narrowed(besides=(*mention.description.besides, *others)), end
        if self._kind(at) == "MATCHING":
            return mention.narrowed(MATCHING), at + 1
        if stacked := self._stacked(mention, at):
            return stacked
        if picked := self._picked(mention, start, at, depth):
            return picked
        found = (self._clause(at, depth) if relative else None) or self._with(at, depth, relative)
        # "The cup on the table to my left": the side is the cup's, unless the table heads the phrase.
        if found is None and (depth < 2 or self._kind(at) in ("RELATION", "between")):
            is_state = self._kind(at) in ("STATUS", "NOT_STATUS", "NOT")
            found = None if depth and is_state and not relative else self._condition(at, depth + 1)
        return (mention.narrowed(found[0]), found[1]) if found else None

    def _mine(self, at: int) -> _Found | None:
        """The desk "I am facing", the chair "I am sitting on"."""
        kinds = [self._kind(at + n) for n in range(5)]
        if kinds[:2] != ["ME", "IS"] or self._phrases[at + 1].value != "present":
            return None
        if kinds[2] == "FACE" and kinds[3] not in ("THING", "WAY", "WAYS"):
            return Condition(test="front"), at + 3
        at += 2 + (kinds[2] == "STAND")
        if [self._kind(at), self._kind(at + 1)] == ["WAY", "of"] and self._kind(at + 2) not in PLACES:
            return (Condition(test="near"), at + 2) if self._phrases[at].value == "front" else None
        is_at = self._kind(at) == "RELATION" and self._phrases[at].value in ("on", "near", "inside")
        return (Condition(test="near"), at + 1) if is_at and self._kind(at + 1) not in PLACES else None

    def _listed(self, at: int, depth: int) -> tuple[Place, int] | None:
        """The next of a list. After a comma alone, a new clause is as likely."""
        rest = [phrase.kind for phrase in self._phrases[at : at + 4]]
        return self._place(at + 1 + (rest[1] == "and"), depth) if "and" in rest else None

    def _noun_at(self, at: int) -> str | None:
        asked = self._phrases[at].value.description if self._kind(at) == "THING" else None
        return asked.noun if asked and asked == Description(noun=asked.noun) else None

    def _stacked(self, mention: Mention, at: int) -> tuple[Mention, int] | None:
        """The block "at the bottom", the second block "from the top", the blocks "of the tower"."""
        word, noun, pick = self._phrases[at].text, self._noun_at(at + 1), mention.description.pick
        if noun in TOWERS and word in ("of", "from", "in", "on"):
            return mention.narrowed(among=(noun,)), at + 2
        if pick is None and word in ("on top", "on top of") and (noun in TOWERS or word == "on top"):
            return mention.narrowed(pick=LEVELS["top"]), at + 1 + (noun in TOWERS)
        if noun in LEVELS and pick is None and word in ("at", "on", "in"):
            return mention.narrowed(pick=LEVELS[noun]), at + 2
        if noun in ("top", "bottom") and pick and pick.by == "first_seen" and word == "from":
            return mention.narrowed(pick=LEVELS[noun].model_copy(update={"nth": pick.nth})), at + 2
        return None

    def _picked(self, mention: Mention, start: int, at: int, depth: int) -> tuple[Mention, int] | None:
        """The chair "nearest the door", the nearest chair "to the door", the second chair "from the left"."""
        pick, phrase = mention.description.pick, self._phrases[at]
        if pick is None and phrase.text in ON_THE_SIDE and self._kind(at + 1) != "of" and mention.is_single:
            return mention.narrowed(pick=Pick(by="rightward", descending=phrase.value == "right")), at + 1
        nth = int(phrase.value) if phrase.kind == "ORDINAL" else 1
        if nth > 1 and self._kind(at + 1) in ("DEGREE", "from"):
            at += 1
            phrase, pick = self._phrases[at], pick if self._kind(at) == "DEGREE" else Pick(nth=nth)
        if self._is_by_distance(at):
            found = self._place(at + 1 + (self._kind(at + 1) in ("to", "from")), depth + 1)
            pick = Pick(by="distance", descending=phrase.value.descending, nth=nth)
            return found and (mention.ranked(pick.model_copy(update={"to": found[0]})), found[1])
        if pick and pick.by == "first_seen" and phrase.kind == "from" and self._kind(at + 1) == "WAY":
            side = self._phrases[at + 1].value
            pick = Pick(by="rightward", descending=pick.descending != (side == "right"), nth=pick.nth)
            return (mention.narrowed(pick=pick), at + 2) if side in ("left", "right") else None
        if pick and pick.by == "distance" and phrase.kind == ("from" if pick.descending else "to"):
            # In "how close is the nearest chair to the door", the door is an end of the distance.
            is_an_end = (
                any(p.kind in ("DISTANCE", "ROUTE") for p in self._phrases) and self._kind(start - 1) != "to"
            )
            found = None if is_an_end else self._place(at + 1, depth + 1)
        else:
            return None
        if found is None:
            return None
        return mention.narrowed(pick=Pick(**{**dict(pick), "to": found[0]})), found[1]

    def _is_by_distance(self, at: int) -> bool:
        """The chair "closer to the door" is the closest, unless the sentence is one that compares."""
        phrase = self._phrases[at]
        compares = any(p.kind in ("than", "or", "TREND", "SINCE") for p in self._phrases) or self._kind(
            1
        ) in ("IS", "DO", "HAVE")
        return (
            phrase.kind == "DEGREE"
            and phrase.value.by == "distance"
            and (phrase.value.superlative or not compares)
        )

    def _clause(self, at: int, depth: int) -> _Found | None:
        """What follows "that": "moved", "I can see", "the cup is on"."""
        while self._kind(at) in ("HAVE", "been"):
            at += 1
        kinds = [self._kind(at + n) for n in range(3)]
        if kinds[0] == "MOVING":
            return Condition(test="moving"), at + 1
        if self._phrases[at][::2] == ("MOVE", "displacement") and not any(
            p.kind in _TIMES for p in self._phrases
        ):
            return Condition(test="moved"), at + 1
        if kinds == ["ME", "CAN", "SEE"]:
            return Condition(test="in_view"), at + 3
        if kinds == ["THING", "IS", "RELATION"] and self._kind(at + 3) not in PLACES:
            thing, verb, relation = self._phrases[at : at + 3]
            if verb.value == "present" and relation.value in INVERSES:
                return Condition(test=INVERSES[relation.value], to=place_of(thing)), at + 3
        return None

    def _with(self, at: int, depth: int, relative: bool) -> _Found | None:
        """The table "with two cups on it", "without a chair by it", "that does not have a lamp"."""
        denied = [self._kind(at), self._kind(at + 1)] == ["DO", "NOT"]
        at += 2 * denied
        if self._kind(at) not in (("HAVE",) if relative else ("with", "without")):
            return None
        denied ^= (self._kind(at) == "without") ^ (self._kind(at + 1) in ("no", "nothing"))
        at += 1 + (self._kind(at + 1) in ("no", "only", "just", "several", "many"))
        count = (
            int(self._phrases[at].value)
            if self._kind(at) == "NUMBER" and self._phrases[at].value < 100
            else None
        )
        at += count is not None
        if self._kind(at) not in ("THING", "nothing"):
            return None
        load = (self._phrases[at].value or ANY).description
        at += 1 + (self._kind(at + 1) in ("LOCATED", "STAND"))
        relation, end = self._phrases[at], at + 1 + (self._kind(at) == "WAY" and self._kind(at + 1) == "of")
        if (
            relation.kind in ("RELATION", "WAY")
            and relation.value in INVERSES
            and self._kind(end) not in PLACES
        ):
            test, end = INVERSES[relation.value], end + (self._kind(end) == "IT")
        elif load.noun and relation.kind not in ("STATUS", "NOT_STATUS", "MOVING"):
            test, end = "with", at
        else:
            return None
        return Condition(test=test, to=load, count=count or None, negated=denied), end

    def _place(self, at: int, depth: int) -> tuple[Place, int] | None:
        match self._kind(at):
            case "THING":
                mention, end = self._thing(at, depth)
                if not mention.definite and mention.description.conditions and mention.description.noun:
                    mention = mention.narrowed(noun=plural(mention.description.noun))  # Any such will do.
                # "Near both chairs" is not "near a chair".
                return None if mention.every else (mention.description, end)
            case "IT" if self._earlier and (
                self._topic is None or self._kind(1) in ("IS", "DO", "COUNT", "DISTANCE")
            ):
                # In "is the cup next to it", it is not the cup.
                return Mention.pronoun_for(self._phrases[at].text).description, at + 1
            case "IT" if self._topic:
                return self._topic.description, at + 1
            case "ME" | "FORMERLY":
                return self._phrases[at].value, at + 1
        return None

    def _condition(self, at: int, depth: int) -> _Found | None:
        phrase = self._phrases[at]
        match phrase.kind:
            case "NOT" if self._kind(at + 1) != "NOT" and (found := self._condition(at + 1, depth)):
                return negated(found[0]), found[1]
            case "RELATION" if phrase.text == "by" and self._kind(at - 1) in ("STATUS", "MOVE", "SEE"):
                return None  # "Moved by the cat" names who did it, and no place.
            case "RELATION" | "WAY" if counted := self._counted(at, depth):
                return counted
            case "RELATION" if place := self._place(at + 1, depth + 1):
                if (
                    phrase.value == "middle"
                    and isinstance(place[0], Description)
                    and not place[0].is_singular
                ):
                    return Condition(test="between", to=place[0], other=place[0]), place[1]
                is_shown = phrase.value in _SHOWING and head_of(place[0]) & _SHOWING[phrase.value]
                return None if is_shown else (Condition(test=phrase.value, to=place[0]), place[1])
            case "between" if (one := self._place(at + 1, depth + 1)) and self._kind(one[1]) == "and":
                other = self._place(one[1] + 1, depth + 1)
                return (Condition(test="between", to=one[0], other=other[0]), other[1]) if other else None
            case "between" if one := self._place(at + 1 + (self._kind(at + 1) == "NUMBER"), depth + 1):
                is_several = isinstance(one[0], Description) and one[0].noun and not one[0].is_singular
                return (
                    (Condition(test="between", to=one[0], other=one[0]), one[1])
                    if is_several and depth
                    else None
                )
            case "WAY" | "HOUR":
                place = self._place(at + 2, depth + 1) if self._kind(at + 1) == "of" else (ME, at + 1)
                return place and (_direction(phrase, place[0]), place[1])
            case "STATUS" if phrase.value in ("approaching", "receding", "in_reach"):
                start = at + 1 + (self._kind(at + 1) in ("of", "from") and self._kind(at + 2) != "FORMERLY")
                to, end = self._place(start, depth + 1) or (ME, at + 1)
                return Condition(test=phrase.value, to=to), end
            case "STATUS" | "NOT_STATUS":
                return Condition(test=phrase.value, negated=phrase.kind == "NOT_STATUS"), at + 1
            case "within" | "BOUND" | "DEGREE":
                return self._range(at, depth)
        return None

    def _counted(self, at: int, depth: int) -> _Found | None:
        """As in "near two tables"."""
        number = at + 1 + (self._kind(at) == "WAY")
        if self._kind(number) != "NUMBER" or not 1 <= self._phrases[number].value < 100:
            return None
        place, count = self._place(number + 1, depth + 1), int(self._phrases[number].value)
        test = self._phrases[at].value  # One is near each of two tables, but below the two of them together.
        return place and (
            Condition(test=test, to=place[0], count=count if test == "near" else None),
            place[1],
        )

    def _range(self, at: int, depth: int) -> _Found | None:
        """ "Within 2 m of the door", "more than a metre away", "closer than 50 cm"."""
        phrase = self._phrases[at]
        if phrase.kind == "DEGREE":
            if phrase.value.by != "distance" or self._kind(at + 1) != "than":
                return None
            beyond, at = phrase.value.descending, at + 1
        else:
            beyond = phrase.value in (">", ">=")
        if self._kind(at + 1) != "AMOUNT" or self._phrases[at + 1].value.unit != "m":
            return None
        end = at + 2 + (self._kind(at + 2) == "AWAY" and self._phrases[at + 2].text == "away")
        place = self._place(end + 1, depth + 1) if self._kind(end) in ("of", "from", "to") else None
        if place is None and phrase.kind == "BOUND" and end == at + 2:
            return None
        to, end = place or (ME, end)
        return Condition(test="near", to=to, within_m=self._phrases[at + 1].value.size, negated=beyond), end


_TIMES = ("AT", "UNTIL", "SINCE", "AFTER", "DURING")


def _direction(phrase: Phrase, to: Place) -> Condition:
    if phrase.kind == "HOUR":
        return Condition(test="bearing", to=to, bearing_deg=30 * phrase.value % 360)
    return Condition(test=phrase.value, to=to, directly=bool(_DIRECTLY & set(phrase.text.split())))


def negated(condition: Condition) -> Condition:
    return condition.model_copy(update={"negated": not condition.negated})
