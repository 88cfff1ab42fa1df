"""Stored changes and checkpoints, with their objects left encoded.

Objects are most of a history, and a read needs only the last version of each.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from chronostream_memory.graph import codec
from chronostream_memory.graph.model import Object, Value
from chronostream_memory.graph.snapshot import Change, Snapshot

S = TypeVar("S", bound=msgspec.Struct)


class _Identified(Value, frozen=True):
    """An object's first field."""

    id: str


class _Version:
    """Of one object. It is decoded at most once, so snapshots share it."""

    def __init__(self, encoded: msgspec.Raw) -> None:
        self._encoded = encoded
        self._object: Object | None = None

    def decoded(self) -> Object:
        self._object = self._object or codec.decode_part(self._encoded, Object)
        return self._object


class SkimmedChange(Change, dict=True, gc=True):
    """Its `objects` are empty, and what is stored under that name is in `encoded`."""

    objects: tuple[Object, ...] = msgspec.field(default=(), name="unread")
    encoded: tuple[msgspec.Raw, ...] = msgspec.field(default=(), name="objects")

    @cached_property
    def versions(self) -> dict[str, _Version]:
        return {codec.decode_part(data, _Identified).id: _Version(data) for data in self.encoded}

    def whole(self) -> Change:
        objects = tuple(codec.decode_part(data, Object) for data in self.encoded)
        return _rebuilt(Change, self, objects)


class SkimmedSnapshot(Snapshot, frozen=True, dict=True):
    """Likewise."""

    objects: Mapping[str, Object] = msgspec.field(default={}, name="unread")
    encoded: Mapping[str, msgspec.Raw] = msgspec.field(default={}, name="objects")

    @cached_property
    def versions(self) -> dict[str, _Version]:
        return {id: _Version(data) for id, data in self.encoded.items()}


def replay(base: Snapshot, changes: Sequence[SkimmedChange]) -> Snapshot:
    """What `base.after(changes)` would give, were nothing skimmed."""
    versions = dict(base.versions) if isinstance(base, SkimmedSnapshot) else {}
    for change in changes:
        versions.update(change.versions)
    # The last version stands in for each earlier one, so that objects still come in order of age.
    last = {id: version.decoded() for id, version in versions.items()}
    if isinstance(base, SkimmedSnapshot):
        base = _rebuilt(Snapshot, base, {id: last[id] for id in base.versions})
    return base.after(
        replace(change, objects=tuple(last[id] for id in change.versions)) for change in changes
    )


def _rebuilt(kind: type[S], skimmed: S, objects: object) -> S:
    return kind(**{name: getattr(skimmed, name) for name in kind.__struct_fields__} | {"objects": objects})
