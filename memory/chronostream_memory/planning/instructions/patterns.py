"""Patterns that give *every* reading of some words, since only the scene can choose between them.

In "put the block on the pad in the tray", "on the pad" may say which block or where to put it.

    (a|b c)    either
    [a|b]      either, or nothing
    <things>   a phrase of that kind
"""

import functools
import itertools
import re
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

MAX_READINGS = 32
MAX_STEPS = 2_000_000
"""For one instruction. A clause that places five things takes about a twentieth of these."""

Words: TypeAlias = tuple[str, ...]
Builder: TypeAlias = Callable[..., Any]
"""Takes the pattern's phrases in order. None rejects the match."""


class Grammar:
    def __init__(self) -> None:
        self.rules: dict[str, list[tuple[_Row, Builder]]] = {}

    def rule(self, kind: str, build: Builder, *patterns: str) -> None:
        for pattern in patterns:
            (row,) = _branches(iter(re.findall(r"[()\[\]|]|[^\s()\[\]|]+", pattern)))
            self.rules.setdefault(kind, []).append((row, build))

    def words(self, kind: str, meanings: dict[Any, str]) -> None:
        for meaning, pattern in meanings.items():
            self.rule(kind, functools.partial(lambda value: value, meaning), f"({pattern})")

    def open_class(self, kind: str, read: Callable[[Words], Any]) -> None:
        """A kind of phrase that no pattern could list."""
        self.rules[kind] = [(("*",), read)]


class TangledError(Exception):
    """The words can be read in too many ways to try them all."""


class Parser:
    def __init__(self, grammar: Grammar) -> None:
        self._rules, self.steps = grammar.rules, 0
        self._known: dict[tuple[str, Words], tuple[Any, ...]] = {}

    def readings(self, kind: str, words: Words) -> tuple[Any, ...]:
        if (kind, words) not in self._known:
            built = (
                build(*phrases)
                for row, build in self._rules[kind]
                for phrases in ([(words,)] if row == ("*",) else self._match(row, words))
            )
            found = tuple(dict.fromkeys(reading for reading in built if reading is not None))
            if len(found) > MAX_READINGS:
                raise TangledError
            self._known[kind, words] = found
        return self._known[kind, words]

    def _match(self, row: "_Row", words: Words) -> Iterator[tuple[Any, ...]]:
        self.steps += 1
        if self.steps > MAX_STEPS:
            raise TangledError
        if not row:
            yield from () if words else [()]
            return
        head, rest = row[0], row[1:]
        if isinstance(head, tuple):
            for branch in head:
                yield from self._match(branch + rest, words)
        elif head.startswith("<"):
            # The rest goes first: it fails fast, and keeps a rule that starts with its kind from looping.
            for end in range(1, len(words) + 1):
                for later in self._match(rest, words[end:]):
                    yield from ((reading, *later) for reading in self.readings(head[1:-1], words[:end]))
        elif words and words[0] == head:
            yield from self._match(rest, words[1:])


_Row: TypeAlias = tuple["str | tuple[_Row, ...]", ...]


def _branches(symbols: Iterator[str]) -> tuple[_Row, ...]:
    rows: list[_Row] = [()]
    for symbol in itertools.takewhile(lambda symbol: symbol not in ")]", symbols):
        if symbol == "|":
            rows.append(())
        elif symbol in "([":
            rows[-1] += (_branches(symbols) + (((),) if symbol == "[" else ()),)
        else:
            rows[-1] += (symbol,)
    return tuple(rows)
