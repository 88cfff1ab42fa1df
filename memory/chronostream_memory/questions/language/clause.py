"""A question's phrases, from which a reading takes what it can account for. It must leave none."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from chronostream_memory.questions.language.cascade import Layer, Match, Phrase
from chronostream_memory.questions.language.things import Mention, place_of
from chronostream_memory.questions.references import Bound, Condition, Moment, Place, Stood, TurnEdge
from chronostream_memory.questions.units import Unit

ROLES = Layer()


@ROLES.rule(
    "(from|to|toward|of|than|RELATIVE|for|through|via) (THING|ME|FORMERLY)", "than (to|from) (THING|ME)"
)
def _role(match: Match) -> list[Phrase] | None:
    """A preposition that marks a part in the question, not a place: FROM, TO, THAN and so on."""
    kind = {"toward": "TO", "RELATIVE": "VERSUS"}.get(match[0].kind, match[0].kind.upper())
    return match.to("THAN_TO" if len(match) == 3 else kind, match[-1].value)


_GRAMMATICAL = frozenset({".", ",", "the", "IS", "DO", "NOW", "LOCATED"})


class Mismatch(Exception):
    """The question is not of the kind that a reading looks for."""


def require(truth: object) -> None:
    if not truth:
        raise Mismatch


@dataclass(frozen=True, slots=True)
class Setting:
    """What is known of a question apart from its main clause."""

    supposed: bool = False
    """Whether it set up a standpoint of its own."""
    compass: bool = False
    """Whether it said where north is."""
    offered: tuple[Phrase, ...] = ()
    """Its options, if each is one THING or one CONDITION."""


@dataclass(slots=True)
class Clause:
    whole: Sequence[Phrase]
    setting: Setting
    phrases: list[Phrase] = field(init=False)
    until: Moment | None = None
    """The end of a span that `since` took."""

    def __post_init__(self) -> None:
        self.phrases = [phrase for phrase in self.whole if phrase.kind not in _GRAMMATICAL]

    def has(self, *kinds: str) -> bool:
        return any(phrase.kind in kinds for phrase in self.phrases)

    def take(self, *kinds: str, value: Any = ...) -> Phrase | None:
        """The first phrase of one of these kinds, and with this value if one is given."""
        for n, phrase in enumerate(self.phrases):
            if phrase.kind in kinds and (value is ... or phrase.value == value):
                return self.phrases.pop(n)
        return None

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

    def comes_before(self, first: Phrase, second: Phrase) -> bool:
        return self._index(first) < self._index(second)

    def following(self, phrase: Phrase) -> Phrase:
        return self.whole[self._index(phrase) + 1]

    def _index(self, phrase: Phrase) -> int:
        return next(n for n, other in enumerate(self.whole) if other is phrase)

    @property
    def is_past(self) -> bool:
        return any(p.kind == "HAVE" or (p.kind in ("IS", "DO") and p.value == "past") for p in self.whole)

    @property
    def is_timed(self) -> bool:
        return self.has("AT", "UNTIL", "DURING", "AFTER")

    def place(self, *kinds: str, default: Place | None = None) -> Place:
        """The first of these kinds of place; needed unless there is a default."""
        phrase = self.take(*kinds) if default else self.need(*kinds)
        if phrase is None:
            return default or ""
        require(not isinstance(phrase.value, Mention) or not phrase.value.every)
        return place_of(phrase)

    def mention(self, *kinds: str) -> Mention:
        mention = self.need(*kinds or ("THING", "OF")).value
        if not isinstance(mention, Mention):
            raise Mismatch
        return mention

    def mentions(self, *joined_by: str) -> list[Mention]:
        """All the things listed. A heading, as in "these three objects: …", is checked and left out."""
        things = []
        while phrase := self.take("THING", "WHICH", "OF"):
            require(isinstance(phrase.value, Mention))
            things.append(phrase.value)
        for _ in things[1:]:
            self.take(*joined_by)
        listed = [thing for thing in things if not thing.is_anything]
        if len(listed) > 1 and all(thing.number in (None, len(listed)) for thing in things):
            return listed
        return listed or things[:1]

    def condition(self, *tests: str) -> Condition | None:
        """The first plain, positive condition with one of these tests."""
        for phrase in self.phrases:
            rule = phrase.value
            if (
                phrase.kind == "CONDITION"
                and rule.test in tests
                and not rule.negated
                and rule.within_m is None
            ):
                self.phrases.remove(phrase)
                return rule  # type: ignore[no-any-return]
        return None

    def since(self) -> Moment | None:
        """The start of the time asked about, however it was put."""
        if span := self.value("DURING"):
            self.until = span.until
            return span.since  # type: ignore[no-any-return]
        for phrase in self.phrases:
            if phrase.kind in ("FROM", "THAN", "VERSUS", "FORMERLY") and isinstance(phrase.value, Stood):
                self.phrases.remove(phrase)
                return phrase.value.stood_at
        self.allow("EVER")
        return self.value("SINCE", "AFTER")  # type: ignore[no-any-return]

    def at(self) -> Moment | None:
        """The moment asked about. A state "in turn 2" is the state at its end."""
        if self.until is not None:
            return self.until
        phrase = self.take("AT", "UNTIL", "AFTER", "DURING")
        if phrase is None or phrase.kind != "DURING":
            return phrase.value if phrase else None
        since, until = phrase.value
        require(isinstance(since, TurnEdge) and since.edge == "start")
        require(until is None or until == TurnEdge(turn=since.turn))
        return until  # type: ignore[no-any-return]

    def bound(self, unit: Unit | None) -> Bound | None:
        """A limit that makes a number a yes or a no: "more than 2 m", or with no unit "at least 3"."""
        if not self.has("BOUND"):
            return None
        test = self.need("BOUND").value
        if unit is None:
            return Bound(test=test, value=self.need("NUMBER", "one").value or 1)
        amount = self.need("AMOUNT").value
        require(amount.unit == unit and not self.has("UNIT"))
        return Bound(test=test, value=amount.size)
