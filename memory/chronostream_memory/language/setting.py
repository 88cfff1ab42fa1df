"""What a session and a conversation add to the words of a request."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from typing import TypeAlias

from chronostream_memory.graph.embeddings import Embedding

Embed: TypeAlias = Callable[[str], Embedding | None]


@dataclass(frozen=True, slots=True)
class Setting:
    nameable: frozenset[str] = frozenset()
    """The labels that the session's perception could give."""
    may_miss: bool = False
    """Whether the server's perception gives the labels. It misses things, so its silence proves nothing."""
    embed: Embed | None = None
    """A phrase in the space of the objects' embeddings, for words that no label explains. It may block."""
    timezone: tzinfo = UTC
    today_t: float | None = None
    """The Unix time from which "today" and "yesterday" are reckoned; by default the memory's latest."""
    referents: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The ids that "it", "them" and the other `ANAPHORS` stand for."""
