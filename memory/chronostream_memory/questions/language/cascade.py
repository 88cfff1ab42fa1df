"""The engine of the phrase grammar: layers of rules that rewrite a row of phrases into fewer, larger ones.

A pattern is a row of symbols. A lower-case symbol is a word and an upper-case one a kind of phrase.

    (a|b c)     either
    [a|b]       either, or nothing
    (a|b) > c   c, where it follows a or b
    a / b       a, where b follows it

A layer reads from left to right and takes the longest match, or of two as long the one written first.
Patterns cannot repeat or recurse, so a layer's work grows only in step with the question's length.
"""

import operator
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias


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


@dataclass
class _Node:
    """A node of the trie of all patterns, which grows only where questions lead."""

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
        self._root = _Node([])

    def rule(self, *patterns: str) -> Callable[[Builder], Builder]:
        def add(build: Builder) -> Builder:
            for pattern in patterns:
                before, _, body = pattern.rpartition(">")
                after = frozenset(_SYMBOL.findall(before)) - set("(|)")
                (rest,) = _branches(iter(_SYMBOL.findall(body)))
                self._root.items.append(_Item(len(self._root.items), build, after, rest))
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
        openers, _ = self._root.expanded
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
        node: _Node | None = self._root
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
