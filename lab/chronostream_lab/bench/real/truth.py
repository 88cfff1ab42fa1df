"""What a real scene holds, in the form that the scorer needs. None of it is sent to the service."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any, Protocol

from chronostream_client.wire.graph import ObjectDetail, Point


class DataError(Exception):
    """The benchmark's data is absent, or is not what it should be."""


def read_inventory_file(name: str) -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("inventories", f"{name}.toml").read_text("utf-8"))


@cache
def accepted_names(kind: str) -> frozenset[str]:
    return frozenset([kind, *read_inventory_file("names").get(kind, ())])


@dataclass(frozen=True, eq=False, kw_only=True)
class Thing:
    kind: str
    required: bool = True
    """False for a thing that is real, but too small or too briefly seen to count as missed."""
    moves: bool = False

    def accepts(self, label: str) -> bool:
        return label.lower() in accepted_names(self.kind)

    def overlap(self, candidate: ObjectDetail) -> float:
        """Their IoU, or 0 where the object is too unlike in place or size to be this thing."""
        raise NotImplementedError

    def holds(self, position: Point) -> bool:
        raise NotImplementedError


class Truth(Protocol):
    @property
    def things(self) -> Sequence[Thing]: ...

    @property
    def absent(self) -> Sequence[str]:
        """Kinds of which the scene has none."""

    def is_unlisted(self, candidate: ObjectDetail) -> bool:
        """Whether an object that matches no thing may be a real one that the labels leave out."""
