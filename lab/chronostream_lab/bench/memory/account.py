"""What a tracker said of an episode, in the one form that is scored."""

from dataclasses import dataclass, field
from typing import NamedTuple

from chronostream_memory.geometry.boxes import Box
from chronostream_memory.graph.model import Event


class Claim(NamedTuple):
    id: str
    label: str
    box: Box
    missing: bool = False


@dataclass
class Account:
    claims: dict[int, list[Claim]] = field(default_factory=dict)
    """Its objects, at each sample of the truth at which it had a frame."""
    events: list[Event] = field(default_factory=list)
    survivors: dict[str, str] = field(default_factory=dict)
    """For each id that a merge retired, the id that it stands for at the end."""

    def survivor(self, id: str) -> str:
        return self.survivors.get(id, id)
