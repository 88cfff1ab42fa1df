"""A question's phrases, from which a reading takes what it can account for. It must leave none."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from chronostream_memory.language.grammar.patterns import Layer, Match, Phrase
from chronostream_memory.language.grammar.things import Mention, place_of
from chronostream_memory.language.grammar.times import Span
from chronostream_memory.language.names import is_known_noun
from chronostream_memory.language.references import (
    Bound,
    Calendar,
    Condition,
    Description,
    Moment,
    Place,
    Stood,
    TurnEdge,
)
from chronostream_memory.language.units import Unit

GRAMMATICAL = frozenset({".", ",", "the", "IS", "DO", "NOW", "LOCATED"})
"""Kinds of phrase that no reading has to take."""

_SEPARATORS = {".", ",", "and", "or"}

ROLES = Layer()


@ROLES.rule(
    "(from|to|toward|of|than|RELATIVE|EXCEPT|for|through|via) (THING|ME|FORMERLY)",
    "than (to|from) (THING|ME)",
)
def _role(match: Match) -> list[Phrase]:
    """A preposition that marks a part in the question, and not a place: FROM, TO, THAN and so on."""
    kind = {"toward": "TO", "RELATIVE": "VERSUS", "EXCEPT": "BESIDES"}.get(
        match[0].kind, match[0].kind.upper()
    )
    return match.to("THAN_TO" if len(match) == 3 else kind, match[-1].value)


class Mismatch(Exception):
    """The question is not of the kind that a reading looks for."""


def require(truth: object) -> None:
    if not truth:
        raise Mismatch


@dataclass(slots=True)
class Clause:
    whole: Sequence[Phrase]
    left: list[Phrase]
    """What has not been taken yet."""
    supposed: bool = False
    """Whether the question set up a standpoint of its own."""
    compass: bool = False
    """Whether it said where north is."""
    _until: Moment | None = field(default=None, init=False)

    def has(self, *kinds: str) -> bool:
        return self.peek(*kinds) is not None

    def peek(self, *kinds: str, value: Any = ...) -> Phrase | None:
        """The first phrase left of one of these kinds, and with this value if one is given."""
        for phrase in self.left:
            if phrase.kind in kinds and (value is ... or phrase.value == value):
                return phrase
        return None

    def take(self, *kinds: str, value: Any = ...) -> Phrase | None:
        phrase = self.peek(*kinds, value=value)
        return phrase and self.use(phrase)

    def use(self, phrase: Phrase) -> Phrase:
        self.left = [other for other in self.left if other is not phrase]
        return phrase

    def need(self, *kinds: str, value: Any = ...) -> Phrase:
        phrase = self.take(*kinds, value=value)
        if phrase is None:
            raise Mismatch
        return phrase

    def value(self, *kinds: str, default: Any = None) -> Any:
        phrase = self.take(*kinds)
        return default if phrase is None else phrase.value

    def allow(self, *kinds: str) -> None:
        """Takes one of each, as words that add nothing to this reading."""
        for kind in kinds:
            self.take(kind)

    def said(self, *kinds: str) -> bool:
        """Whether the question has such a phrase, taken or not."""
        return any(phrase.kind in kinds for phrase in self.whole)

    def index(self, phrase: Phrase) -> int:
        return next(n for n, other in enumerate(self.whole) if other is phrase)

    def following(self, phrase: Phrase) -> Phrase:
        return self.whole[self.index(phrase) + 1]

    @property
    def is_past(self) -> bool:
        return any(p.kind == "HAVE" or (p.kind in ("IS", "DO") and p.value == "past") for p in self.whole)

    @property
    def is_timed(self) -> bool:
        return self.has("AT", "UNTIL", "DURING", "AFTER")

    def allow_stranded(self) -> None:
        """Takes the preposition left behind in "which side is it on"."""
        if (relation := self.stranded("RELATION")) and relation.text in ("on", "in", "at"):
            self.use(relation)

    def stranded(self, *kinds: str) -> Phrase | None:
        """A relation with no object after it."""
        relation = self.peek(*kinds)
        return relation if relation and self.following(relation).kind not in ("THING", "OF") else None

    def mine(self, *verbs: str) -> Phrase | None:
        """A verb of which the observer is the subject: "can I reach the cat", not "can the cat reach me"."""
        me, verb = self.peek("ME"), self.peek(*verbs)
        if me is None or verb is None or self.index(me) > self.index(verb):
            return None
        self.use(me)
        return self.use(verb)

    def sight(self) -> Phrase | None:
        """A verb of seeing, unless it is someone else who sees."""
        see = self.peek("SEE")
        if see is None or see.value == "first":
            return self.mine("SEE") or self.take("SEE")
        is_passive = see.value == "past" and see.text != "saw" and not self.said("DO")
        return self.mine("SEE") or (self.use(see) if is_passive or self.index(see) == 1 else None)

    def place(self, *kinds: str, default: Place | None = None) -> Place:
        """The first of these kinds of place, which is needed unless there is a default."""
        if default is not None and not self.has(*kinds):
            return default
        phrase = self.need(*kinds)
        require(not (isinstance(phrase.value, Mention) and phrase.value.every))
        return place_of(phrase)

    def mention(self, *kinds: str) -> Mention:
        mention = self.need(*(kinds or ("THING", "OF"))).value
        if not isinstance(mention, Mention):
            raise Mismatch
        return mention

    def thing(self, *kinds: str) -> Description:
        return self.mention(*kinds).description

    def mentions(self, *joined_by: str) -> list[Mention]:
        """One thing, or a list of them without its heading: "which of these two: the cup or the plate"."""
        phrases = [self.use(phrase) for phrase in self.left if phrase.kind in ("THING", "WHICH", "OF")]
        require(all(isinstance(phrase.value, Mention) for phrase in phrases))
        listed = [phrase for phrase in phrases if not phrase.value.is_anything]
        if sum(not phrase.value.pronoun for phrase in listed) > 1:
            listed = [phrase for phrase in listed if not phrase.value.pronoun]
        if len(listed) < 2:
            return [phrase.value for phrase in listed or phrases[:1]]
        heading = listed.pop(0).value.description if listed[0].kind == "WHICH" and len(listed) > 2 else None
        for first, second in itertools.pairwise(listed):
            between = self.whole[self.index(first) + 1 : self.index(second)]
            require(between and all(phrase.kind in _SEPARATORS for phrase in between))
            self.take(*joined_by)
        return [_under(heading, phrase.value) for phrase in listed]

    def condition(self, *tests: str) -> Condition | None:
        """The first plain, positive condition with one of these tests."""
        for phrase in self.left:
            rule: Condition = phrase.value
            if (
                phrase.kind == "CONDITION"
                and rule.test in tests
                and not rule.negated
                and rule.within_m is None
            ):
                self.use(phrase)
                return rule
        return None

    def since(self) -> Moment | None:
        """The start of the time asked about, however it was put."""
        self.allow("EVER")
        for phrase in self.left:
            if phrase.kind in ("FROM", "THAN", "VERSUS", "FORMERLY") and isinstance(phrase.value, Stood):
                self.use(phrase)
                return phrase.value.stood_at
        span: Span = self.value("DURING") or Span(self.value("SINCE", "AFTER"), None)
        self._until = span.until
        return span.since

    def at(self) -> Moment | None:
        """The moment asked about. A state "in turn 2" is the state at its end."""
        at: Moment | None = self._until
        if at is None and (span := self.value("DURING")):
            require(not self.said("SEE", "MOVE", "TURN") or self.said("WHERE"))
            at = span.until
            if isinstance(at, Calendar):
                return at
            require(isinstance(span.since, TurnEdge) and span.since.edge == "start")
            require(at is None or at == TurnEdge(turn=span.since.turn))
        elif at is None:
            at = self.value("AT", "UNTIL", "AFTER")
        return at

    def bound(self, unit: Unit | None) -> Bound | None:
        """A limit that makes a number a yes or a no: "more than 2 m", or with no unit "at least 3"."""
        if not self.has("BOUND"):
            return None
        test = self.value("BOUND")
        if unit is None:
            return Bound(test=test, value=self.need("NUMBER").value)
        amount = self.need("AMOUNT").value
        require(amount.unit == unit and not self.has("UNIT"))
        return Bound(test=test, value=amount.size)


def _under(heading: Description | None, item: Mention) -> Mention:
    """In "which chair is nearer, the red one or the blue one", both are chairs."""
    if heading is None:
        return item
    if (
        item.description.noun
        and heading == Description(noun=heading.noun)
        and is_known_noun(heading.noun or "")
    ):
        return item
    return item.narrowed(among=(heading,))
