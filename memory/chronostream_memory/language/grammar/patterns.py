"""The pattern engine: layers of rules that rewrite a row of phrases into fewer, larger ones.

A pattern is a row of symbols. A lower-case symbol is a word and an upper-case one a kind of phrase.

    (a|b c)     either
    [a|b]       either, or nothing
    (a|b) > c   c, where it follows a or b
    a / b       a, where b follows it
    @kind       a slot: any row that can be read as that kind, in a `Chart`

A layer reads from left to right and takes the longest match, or of two as long the one written first.
Patterns cannot repeat or recurse, so a layer's work grows only in step with the text's length.

A chart gives *every* reading of a whole row, for where only the scene can choose between them: in "put the
block on the pad in the tray", "on the pad" may say which block or where to put it.
"""

import operator
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple, TypeAlias

MAX_READINGS = 32
MAX_CHART_PHRASES = 200_000
"""Looked at, in one chart. A clause that places five things takes about a twentieth of these."""


class Phrase(NamedTuple):
    kind: str
    """A category in capitals or, for a word that no rule has claimed, the word itself."""
    text: str
    value: Any = None


class Match(tuple[Phrase, ...]):
    """The phrases that a pattern matched."""

    @property
    def text(self) -> str:
        return " ".join(phrase.text for phrase in self if phrase.text)

    def has(self, *kinds: str) -> bool:
        return any(phrase.kind in kinds for phrase in self)

    def values(self, *kinds: str) -> list[Any]:
        return [phrase.value for phrase in self if phrase.kind in kinds]

    def value(self, *kinds: str, default: Any = None) -> Any:
        return next(iter(self.values(*kinds)), default)

    def to(self, kind: str, value: Any = None) -> list[Phrase]:
        return [Phrase(kind, self.text, value)]


Builder: TypeAlias = Callable[[Match], Sequence[Phrase] | None]
"""Gives what replaces a match, or None to leave it to a shorter one."""

_Pattern: TypeAlias = tuple["str | tuple[_Pattern, ...]", ...]
Row: TypeAlias = tuple[Phrase, ...]
_BY_REACH_AND_RANK = operator.itemgetter(0, 1)
_SYMBOL = re.compile(r"[()\[\]|/>]|[^\s()\[\]|/>]+")


class _Item(NamedTuple):
    """A rule, matched up to `rest`."""

    rank: int
    build: Builder
    after: frozenset[str]
    rest: _Pattern
    length: int | None = None
    """Of the match proper, once the rest is only what must follow it."""


@dataclass(eq=False)
class _Node:
    """A node of the trie of all patterns, which grows only where texts lead."""

    items: list[_Item]
    depth: int = 0

    @cached_property
    def expanded(self) -> tuple[dict[str, "_Node"], list[_Item]]:
        """The next node for each symbol, and the rules that end here."""
        onward: dict[str, list[_Item]] = defaultdict(list)
        finished, pending = [], list(self.items)
        while pending:
            item = pending.pop()
            if not item.rest:
                finished.append(item)
                continue
            head, rest = item.rest[0], item.rest[1:]
            if isinstance(head, tuple):
                pending.extend(item._replace(rest=branch + rest) for branch in head)
            elif head == "/":
                pending.append(item._replace(rest=rest, length=self.depth))
            else:
                onward[head].append(item._replace(rest=rest))
        return {symbol: _Node(items, self.depth + 1) for symbol, items in onward.items()}, finished


class Layer:
    def __init__(self) -> None:
        self.root = _Node([])

    def rule(self, *patterns: str) -> Callable[[Builder], Builder]:
        def add(build: Builder) -> Builder:
            for pattern in patterns:
                before, _, body = pattern.rpartition(">")
                after = frozenset(_SYMBOL.findall(before)) - set("(|)")
                (rest,) = _branches(iter(_SYMBOL.findall(body)))
                self.root.items.append(_Item(len(self.root.items), build, after, rest))
            return build

        return add

    def word(self, kind: str, value: Any, *patterns: str) -> None:
        """Each pattern is a way to say one phrase."""
        self.rule(*patterns)(lambda match: match.to(kind, value))

    def words(self, kind: str, patterns: dict[Any, str]) -> None:
        """A phrase of one kind for each value."""
        for value, pattern in patterns.items():
            self.word(kind, value, f"({pattern})")

    def idiom(self, meaning: Iterable[str | tuple[str, Any]], *patterns: str) -> None:
        """Each pattern says several phrases at once, or none at all. The first one keeps the text."""
        parts = [(part, None) if isinstance(part, str) else part for part in meaning]
        self.rule(*patterns)(
            lambda match: [
                Phrase(kind, "" if n else match.text, value) for n, (kind, value) in enumerate(parts)
            ]
        )

    def drop(self, *patterns: str) -> None:
        self.idiom((), *patterns)

    def rewrite(self, phrases: Sequence[Phrase]) -> list[Phrase]:
        result: list[Phrase] = []
        start = 0
        openers, _ = self.root.expanded
        while start < len(phrases):
            if phrases[start].kind not in openers:
                result.append(phrases[start])
                start += 1
                continue
            length, built = self._longest(phrases, start, result[-1].kind if result else ".")
            result.extend(built)
            start += length
        return result

    def _longest(self, phrases: Sequence[Phrase], start: int, previous: str) -> tuple[int, Sequence[Phrase]]:
        node: _Node | None = self.root
        found: list[tuple[int, int, _Item]] = []
        end = start
        while node is not None:
            onward, finished = node.expanded
            for item in finished:
                found.append((start - end, item.rank, item))
            node = onward.get(phrases[end].kind) if end < len(phrases) else None
            end += 1
        for reach, _, item in sorted(found, key=_BY_REACH_AND_RANK):
            length = -reach if item.length is None else item.length
            if length and (not item.after or item.after & {previous, phrases[start - 1].kind}):
                built = item.build(Match(phrases[start : start + length]))
                if built is not None:
                    return length, built
        return 1, phrases[start : start + 1]


class TangledError(Exception):
    """The words can be read in too many ways to try them all."""


class Chart:
    """Each kind of slot is read by a layer, whose rules are given their slots alone, or by a function."""

    def __init__(self, readers: Mapping[str, Layer | Callable[[Row], Iterable[Any]]]) -> None:
        self._readers, self._work = readers, 0
        self.readings, self._ways = cache(self._readings), cache(self._find_ways)

    def _readings(self, kind: str, row: Row) -> tuple[Any, ...]:
        reader = self._readers[kind]
        if isinstance(reader, Layer):
            ways = self._ways(reader.root, row)
            found = [phrase.value for build, slots in ways for phrase in build(Match(slots)) or ()]
        else:
            found = list(reader(row))
        if len(distinct := tuple(dict.fromkeys(found))) > MAX_READINGS:
            raise TangledError
        return distinct

    def _find_ways(self, node: _Node, row: Row) -> list[tuple[Builder, Row]]:
        """Each rule that takes the whole row from this node on, with what fills its slots."""
        onward, finished = node.expanded
        if not row:
            return list(dict.fromkeys((item.build, ()) for item in finished))
        ways = list(self._ways(onward[row[0].kind], row[1:])) if row[0].kind in onward else []
        for slot in (symbol for symbol in onward if symbol[0] == "@"):
            for end in range(1, len(row) + 1):
                # The rest goes first, since it fails fast.
                later = self._ways(onward[slot], row[end:])
                fillers = self.readings(slot[1:], row[:end]) if later else ()
                ways += [(build, (Phrase(slot, "", one), *rest)) for one in fillers for build, rest in later]
                self._work += 1 + bool(later) * end + len(fillers) * len(later)
        if self._work > MAX_CHART_PHRASES:
            raise TangledError
        return ways


def _branches(symbols: Iterator[str]) -> tuple[_Pattern, ...]:
    """Reads up to the bracket that closes the current group."""
    branches: list[_Pattern] = [()]
    for symbol in symbols:
        if symbol in ")]":
            break
        if symbol == "|":
            branches.append(())
        elif symbol == "(":
            branches[-1] += (_branches(symbols),)
        elif symbol == "[":
            branches[-1] += ((*_branches(symbols), ()),)
        else:
            branches[-1] += (symbol,)
    return tuple(branches)
