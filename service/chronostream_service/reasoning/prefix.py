"""What the model may know of a session: its causal prefix at one moment, and nothing later."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from chronostream_memory.graph.history import Past
from chronostream_memory.language.setting import Setting
from chronostream_service.store.documents import Documents


class Retained(Protocol):
    @property
    def number(self) -> int: ...

    @property
    def t(self) -> float: ...

    @property
    def camera(self) -> str: ...


@dataclass(frozen=True)
class CausalPrefix:
    """Its callables block, and are called in threads."""

    id: str
    tenant: str
    past: Past
    list_frames: Callable[[], Sequence[Retained]]
    read_frames: Callable[[Sequence[int]], Sequence[bytes | None]]
    """JPEG or PNG; None for a frame that has been thinned away."""
    documents: Documents
    setting: Setting | None = None

    @functools.cached_property
    def frames(self) -> list[Retained]:
        """Oldest first."""
        as_of = self.past.now.as_of
        if as_of is None:
            return []
        return sorted((f for f in self.list_frames() if f.t <= as_of), key=lambda f: (f.t, f.number))

    @functools.cached_property
    def numbers(self) -> frozenset[int]:
        return frozenset(frame.number for frame in self.frames)

    def seconds(self, t: float) -> float:
        """Prompts count from the first input, since a Unix time is ten tokens that no model can subtract."""
        return max(0.0, t - (self.past.now.started or 0.0))
