"""Which objects a question or a goal is about, and which frames show them."""

import itertools
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from chronostream_memory.graph.history import Past
from chronostream_memory.graph.model import Glimpse, Keyframe, Object
from chronostream_memory.graph.snapshot import Snapshot
from chronostream_memory.language.grammar.phrases import nouns_in
from chronostream_memory.language.grammar.session_names import Names
from chronostream_memory.language.names import labels_named, named

T = TypeVar("T")

MAX_ASKED = 24


@dataclass(frozen=True)
class Focus:
    asked: list[Object]
    """Those named. Each name's nearest match comes before any name's second."""
    ranked: list[Object]
    """Every object: those named, what they touch, what is in view, and then the nearest."""
    labels: list[str]
    """The detections' labels that are named, which is all that a session with no depth has."""


def focus_on(now: Snapshot, text: str, ids: Iterable[str] = ()) -> Focus:
    here = now.observer.position if now.observer else (0.0, 0.0, 0.0)
    nearest = sorted(now.objects.values(), key=lambda thing: math.dist(thing.box.center, here))
    phrases = nouns_in(text, Names.of(now))
    labels = sorted({label for phrase in phrases for label in labels_named(phrase, now.labels)})
    by_id = [[now.objects[word]] for word in (*ids, *re.findall(r"[\w-]+", text)) if word in now.objects]
    by_phrase = [named(now, phrase) or named(now, phrase.split()[-1]) for phrase in phrases]
    for matches in by_phrase:
        matches.sort(key=lambda thing: math.dist(thing.box.center, here))
    asked = _distinct(in_turns([*by_id, *by_phrase]))[:MAX_ASKED]
    in_view = (thing for thing in nearest if thing.state in ("visible", "held"))
    return Focus(asked, _distinct([*asked, *_touching(now, asked), *in_view, *nearest]), labels)


def frames_showing(past: Past, focus: Focus) -> list[int]:
    """Frame numbers, best first: each thing's clearest sighting, then its latest, then its first."""
    owners = {name: thing.id for thing in focus.asked for name in (thing.id, *thing.aliases)}
    seen: dict[str, list[tuple[Keyframe, Glimpse]]] = {name: [] for name in owners.values() or focus.labels}
    for keyframe in past.keyframes() if seen else ():
        for glimpse in keyframe.glimpses:
            name = owners.get(glimpse.object or "") if owners else glimpse.label
            if name in seen:
                seen[name].append((keyframe, glimpse))
    picks = [(max(each, key=lambda pair: area(pair[1])), each[-1], each[0]) for each in seen.values() if each]
    return [keyframe.number for keyframe, _ in in_turns(picks) if keyframe.number is not None]


def area(glimpse: Glimpse) -> float:
    x0, y0, x1, y1 = glimpse.box
    return (x1 - x0) * (y1 - y0)


def in_turns(groups: Iterable[Sequence[T]]) -> list[T]:
    return [item for row in itertools.zip_longest(*groups) for item in row if item is not None]


def _touching(now: Snapshot, asked: Sequence[Object]) -> list[Object]:
    ids = {thing.id for thing in asked}
    pairs = [(r.subject, r.object) for r in now.relations if r.subject in ids or r.object in ids]
    others = [*(thing.hidden_by for thing in asked), *itertools.chain.from_iterable(pairs)]
    return [now.objects[other] for other in others if other and other in now.objects]


def _distinct(things: Iterable[Object]) -> list[Object]:
    return list({thing.id: thing for thing in things}.values())
