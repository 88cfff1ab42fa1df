"""Which subjects are worth judging against which anchors, so that many of each do not cost their product."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import TypeAlias

import numpy as np

from chronostream_memory.geometry.arrays import Floats, Mask
from chronostream_memory.language.names import color_of
from chronostream_memory.language.references import Condition
from chronostream_memory.language.resolution import degrees
from chronostream_memory.language.resolution.spot import Spot
from chronostream_memory.language.resolution.surroundings import Surroundings
from chronostream_memory.preemption import yielding

FEW = 24
"""Against so few anchors, every pair is judged."""
NEAREST = 4
"""Among more, a matter of degree that has no reach is judged against so many of the nearest."""
_FADED = 2.0
"""In lengths of "near". Beyond it, a local test fits by less than anything that is ever meant."""
_GOLDEN = (math.sqrt(5) - 1) / 2

_LOCAL = frozenset(
    {"near", "touching", "in_reach", "with", "middle", "end"}
    | {"on", "supports", "inside", "contains", "covers", "under", "above", "below"}
)
"""They hold only of two things that are near as seen from above."""

Visit: TypeAlias = tuple[Spot, list[int]]
"""An anchor, and the places of the subjects to judge against it."""
_Filter: TypeAlias = Callable[[Spot], Mask]


def strictly(
    around: Surroundings, subjects: Sequence[Spot], rule: Condition, anchors: Sequence[Spot], undecided: Mask
) -> Iterator[Visit]:
    """Every pair of which the rule may hold. The caller clears `undecided` as it goes."""
    may_hold: _Filter = lambda _: undecided  # noqa: E731
    if len(anchors) > FEW:
        anchors = _scattered(_few_of_each_class(around, rule, anchors))
        may_hold = _filter(subjects, rule, 1.0) or may_hold
    for anchor in yielding(anchors):
        yield anchor, np.flatnonzero(undecided & may_hold(anchor)).tolist()


def by_degree(subjects: Sequence[Spot], rule: Condition, anchors: Sequence[Spot]) -> Iterator[Visit]:
    """The pairs that may give a subject its best fits."""
    if len(anchors) <= FEW:
        return ((anchor, list(range(len(subjects)))) for anchor in yielding(anchors))
    if may_fit := _filter(subjects, rule, _FADED):
        return ((anchor, np.flatnonzero(may_fit(anchor)).tolist()) for anchor in yielding(anchors))
    places: defaultdict[int, list[int]] = defaultdict(list)
    for place, found in enumerate(nearest(subjects, anchors, NEAREST + (rule.count or 0))):
        for each in found:
            places[each].append(place)
    return ((anchors[each], own) for each, own in yielding(places.items()))


def nearest(subjects: Sequence[Spot], others: Sequence[Spot], count: int = NEAREST) -> list[Sequence[int]]:
    """For each subject, the places of the nearest others, which may include itself. Of a few, all."""
    if len(others) <= max(FEW, count + 1) or not subjects:
        return [range(len(others))] * len(subjects)
    from scipy.spatial import KDTree  # It takes a third of a second to import.

    found: list[Sequence[int]] = KDTree(_centers(others)).query(_centers(subjects), count + 1)[1].tolist()
    return found


def _centers(spots: Sequence[Spot]) -> Floats:
    return np.array([spot.box.center for spot in spots]).reshape(-1, 3)


def _filter(subjects: Sequence[Spot], rule: Condition, scales: float) -> _Filter | None:
    """A scan of the subjects takes microseconds, where judging one pair takes tens."""
    if rule.test == "hides":
        places = {each.thing.id: place for place, each in enumerate(subjects) if each.thing}
        every = np.arange(len(subjects))
        return lambda anchor: every == places.get((anchor.thing and anchor.thing.hidden_by) or "", -1)
    if rule.test in ("approaching", "receding"):
        moving = np.array([_may_move(each) for each in subjects], bool)
        return lambda anchor: moving | _may_move(anchor)
    if rule.test not in _LOCAL:
        return None

    def reach_m(spot: Spot) -> float:
        """Half of the limit on a gap, or its own "near", since of two the larger's counts."""
        if spot.thing is None:
            return math.inf
        limit_m = degrees.REACH_M if rule.within_m is None and rule.test == "in_reach" else rule.within_m
        return spot.box.radius_m + max((limit_m or 0.0) / 2, scales * degrees.near_limit_m(spot, spot))

    (xs, ys, _), reaches_m = _centers(subjects).T.copy(), np.array([reach_m(each) for each in subjects])

    def within_reach(anchor: Spot) -> Mask:
        x, y, _ = anchor.box.center
        near: Mask = (xs - x) ** 2 + (ys - y) ** 2 <= (reaches_m + reach_m(anchor)) ** 2
        return near

    return within_reach


def _may_move(spot: Spot) -> bool:
    return spot.thing is None or spot.thing.velocity_mps is not None


def _few_of_each_class(around: Surroundings, rule: Condition, anchors: Sequence[Spot]) -> Sequence[Spot]:
    """Anchors in one room are all alike to "in the same room". One may be the subject, and one too many."""
    classes: dict[str, Callable[[Spot], Hashable]] = {
        "same_room": lambda anchor: (room := around.rooms.of(anchor)) and room.number,
        "same_floor": around.rooms.floor_of,
        "same_color": lambda anchor: anchor.thing and color_of(anchor.thing),
    }
    if rule.test not in classes:
        return anchors
    met: Counter[Hashable] = Counter()
    kept = []
    for anchor in yielding(anchors):
        met[key := (classes[rule.test](anchor), around.rooms.floor_of(anchor))] += 1
        if met[key] <= (rule.count or 0) + 2:
            kept.append(anchor)
    return kept


def _scattered(anchors: Sequence[Spot]) -> list[Spot]:
    """A direction holds of most subjects for one of the first few anchors, unless those stand together."""
    return [anchors[place] for place in np.argsort(np.arange(len(anchors)) * _GOLDEN % 1).tolist()]
