"""Conversations: stored as they were laid out, and replayed so that each prompt extends the one before."""

import bisect
import hashlib
import math
from collections.abc import Iterator, Sequence

import msgspec
from msgspec.structs import replace

from chronostream_memory.graph import codec
from chronostream_service.reasoning.budget import Load, Scales
from chronostream_service.reasoning.layout import Turn
from chronostream_service.reasoning.pictures import Picture
from chronostream_service.store.documents import Documents

MAX_EXCHANGES = 512
MAX_BYTES = 4 * 2**20
"""Past either limit, the older half of a conversation is forgotten."""


class Exchange(msgspec.Struct, frozen=True):
    t: float
    """The moment that was asked about."""
    until_s: float
    """The same, as frames are timed."""
    turn: Turn[Picture]


class Conversation:
    """Its methods block."""

    def __init__(self, documents: Documents, name: str) -> None:
        self._documents = documents
        self._key = f"conversation:{hashlib.sha256(name.encode(errors='replace')).hexdigest()}"

    def until(self, t: float) -> list[Exchange]:
        """The exchanges at or before `t`, in the order of their moments."""
        return [exchange for exchange in _decoded(self._documents.get(self._key)) if exchange.t <= t]

    def delete(self) -> None:
        while not self._documents.swap(self._key, self._documents.get(self._key), None):
            pass

    def add(self, exchange: Exchange) -> None:
        # A swap fails only because another went through, so all writers finish.
        while True:
            stored = self._documents.get(self._key)
            exchanges = _decoded(stored)
            if len(exchanges) >= MAX_EXCHANGES or len(stored or b"") > MAX_BYTES:
                exchanges = exchanges[(len(exchanges) + 1) // 2 :]
            bisect.insort(exchanges, exchange, key=lambda each: each.t)
            if self._documents.swap(self._key, stored, codec.encode(exchanges)):
                return


def replay(exchanges: Sequence[Exchange], scales: Scales, room: Load) -> list[Turn[Picture]]:
    """The earlier turns. It makes room just where those turns did, and so arrives at the same prefix."""
    kept: list[Turn[Picture]] = []
    taken, shown_s = Load(), -math.inf
    for exchange in exchanges:
        # A question about an earlier moment may have been put in before this one since.
        turn = replace(exchange.turn, shots=tuple(s for s in exchange.turn.shots if s.seconds > shown_s))
        shown_s, load = exchange.until_s, scales.of_turn(turn)
        if not (taken + load).fits(room):
            kept = making_room(kept, load, scales, room)
            taken = _total(kept, scales)
        kept.append(turn)
        taken += load
    return kept


def making_room(turns: list[Turn[Picture]], coming: Load, scales: Scales, room: Load) -> list[Turn[Picture]]:
    """One changed token voids the cache after it, so this trims seldom, and to half of the room."""
    left = room - coming
    if _total(turns, scales).fits(left):
        return turns
    for lighter in _ever_lighter(turns):
        load = _total(lighter, scales)
        if load.fits(left) and load.fits(room.share(0.5)):
            return lighter
    return []


def _ever_lighter(turns: list[Turn[Picture]]) -> Iterator[list[Turn[Picture]]]:
    """What the graph can say again goes first, then every second frame, and last the oldest exchanges."""
    turns = [replace(turn, memory=(), rounds=()) for turn in turns]
    yield turns
    while shots := [shot for turn in turns for shot in turn.shots]:
        spared = set(shots[::-2]) if len(shots) > 1 else set()
        turns = [replace(turn, shots=tuple(shot for shot in turn.shots if shot in spared)) for turn in turns]
        yield turns
    while turns := turns[(len(turns) + 1) // 2 :]:
        yield turns


def _total(turns: Sequence[Turn[Picture]], scales: Scales) -> Load:
    return sum(map(scales.of_turn, turns), Load())


def _decoded(stored: bytes | None) -> list[Exchange]:
    return [] if stored is None else codec.decode(stored, list[Exchange])
