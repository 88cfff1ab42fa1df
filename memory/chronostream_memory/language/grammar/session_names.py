"""A session's own names. They are claimed first, so that "side table" and "before tidying" stay whole."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from chronostream_memory.graph.snapshot import Snapshot
from chronostream_memory.language.grammar.patterns import Phrase
from chronostream_memory.language.grammar.tokens import tokenize
from chronostream_memory.language.names import bare

MAX_NAME_WORDS = 12

_BEFORE_A_NOUN = {"the", "a", "an", "my", "your", "our", "any", "many", "each", "nearest", "closest", "NOUN"}
_BEFORE_A_MARK = {"since", "at", "before", "after", "until", "mark", "marker", "checkpoint"}
_MAYBE_BEFORE_A_MARK = {"of", "to", "from", "between", "and", "with", "than", "by"}
_OPENS_A_TIME = {"before", "after", "during", "when", "while", "at"}


@dataclass(frozen=True)
class Names:
    things: frozenset[str] = frozenset()
    marks: frozenset[str] = frozenset()

    @classmethod
    def of(cls, snapshot: Snapshot) -> "Names":
        things = snapshot.objects.values()
        names = snapshot.labels.union(
            *((t.name, t.label) for t in things), (bare(room.name) for room in snapshot.room_names)
        )
        return cls(names | _devices(snapshot), frozenset(snapshot.marks))

    def claim(self, tokens: Sequence[Phrase]) -> list[Phrase]:
        """Turns each name into one NOUN or MARK."""
        result: list[Phrase] = []
        start = 0
        openers = _first_words(self)
        while start < len(tokens):
            length, phrase = 1, tokens[start]
            if phrase.text in openers or phrase.kind == "QUOTE":
                length, phrase = self._longest(tokens, start, [phrase.kind for phrase in result[-2:]])
            result.append(phrase)
            start += length
        return result

    def _longest(self, tokens: Sequence[Phrase], start: int, before: list[str]) -> tuple[int, Phrase]:
        if tokens[start].kind == "QUOTE":
            mark = _by_words(self.marks).get(_words(tokenize(tokens[start].value)))
            is_mark = mark and self._is_mark(mark, before, [])
            return 1, Phrase("MARK", tokens[start].text, mark) if is_mark else tokens[start]
        things, marks = _by_words(self.things, plurals=True), _by_words(self.marks)
        ahead = _words(tokens[start : start + MAX_NAME_WORDS])
        for length in range(len(ahead), 0, -1):
            words = ahead[:length]
            if (mark := marks.get(words)) and self._is_mark(mark, before, tokens[start + length :]):
                return length, Phrase("MARK", mark, mark)
            # Alone, a name may be a word of the grammar: "can you see the can?"
            if (name := things.get(words)) and (length > 1 or _BEFORE_A_NOUN.intersection(before[-1:])):
                return length, Phrase("NOUN", name, name)
        return 1, tokens[start]

    def _is_mark(self, mark: str, before: list[str], after: Sequence[Phrase]) -> bool:
        first, *others = mark.lower().split()
        if first == "turn" and len(others) == 1 and others[0].isdecimal():
            return False
        if (after and after[0].kind in ("mark", "marker")) or (first in _OPENS_A_TIME and others):
            return True
        previous = next((word for word in reversed(before) if word != "the"), "")
        if mark in self.things or mark == "north":
            return previous in _BEFORE_A_MARK - {"at"}
        return previous in _BEFORE_A_MARK | _MAYBE_BEFORE_A_MARK or first in _OPENS_A_TIME

    def has_thing(self, words: Sequence[str]) -> bool:
        return tuple(" ".join(words).lower().split()) in _by_words(self.things, plurals=True)


def _words(tokens: Sequence[Phrase]) -> tuple[str, ...]:
    return tuple(token.text or token.kind for token in tokens)


@lru_cache(maxsize=256)
def _first_words(names: Names) -> frozenset[str]:
    return frozenset(words[0] for words in (*_by_words(names.things, plurals=True), *_by_words(names.marks)))


@lru_cache(maxsize=16384)
def _words_of(name: str) -> tuple[str, ...]:
    return _words(tokenize(name))


@lru_cache(maxsize=256)
def _by_words(names: frozenset[str], *, plurals: bool = False) -> dict[tuple[str, ...], str]:
    exact = {words: name for name in sorted(names) if (words := _words_of(name))}
    endings = ("s", "es") if plurals else ()
    return {
        (*w[:-1], w[-1] + ending): name + ending for w, name in exact.items() for ending in endings
    } | exact


def _devices(snapshot: Snapshot) -> set[str]:
    """With one device, "the robot" and "the headset" are the asker. With more, they are to be looked up."""
    cameras = {**snapshot.observers, **snapshot.elsewhere}
    if len(cameras) < 2:
        return set()
    several = len({each.origin for each in cameras.values()}) > 1
    robot = several or any("robot" in name.casefold() for name in cameras)
    return {*(f"{name} camera" for name in cameras), *{"headset"} & cameras.keys(), *["robot"] * robot}
