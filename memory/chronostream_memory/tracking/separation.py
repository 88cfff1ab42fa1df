"""Whether neighbours are one thing or two, by how they have been detected.

Two labelled detections with open air between them are two things for good. Where they touch, one may be half
of a mask that was split, and a class-agnostic region may be any part of a thing, so the views vote.
"""

import math

import numpy as np

from chronostream_memory.geometry import surfaces
from chronostream_memory.tracking.depth_view import DepthView
from chronostream_memory.tracking.sightings import Sighting
from chronostream_memory.tracking.state.track import SAME_LABEL, Track

ONE_THING = -2  # At so many votes, regions of different colours are parts of one thing.
FOR_GOOD = 1000
_REGIONS_VOTE = 2  # For two regions, against 1 for both in one: from afar, regions run together.
_MAX_VOTES = 12  # More keeps a split mask's halves for longer, and touching twins safer.
_REPEATED = 0.9  # With this much of one touching the other, two detections are of the same surface.
_TOUCH = 2.0  # In voxels. Within one frame there is no error of pose to allow for.


def are_kin(first: Track, second: Track) -> bool:
    regions = first.identity.region and second.identity.region
    return regions or max(first.share_of(second.label), second.share_of(first.label)) > SAME_LABEL


def votes_apart(first: Track, second: Track) -> int:
    """Positive for two things, negative for one."""
    counts = first.identity.apart.get(second.id, 0), second.identity.apart.get(first.id, 0)
    return max(counts, key=abs)


def vote_apart(first: Track, second: Track, for_good: bool = False) -> None:
    votes = votes_apart(first, second)
    if votes < FOR_GOOD:
        votes += _REGIONS_VOTE if first.identity.region or second.identity.region else 1
        _count(first, second, FOR_GOOD if for_good else min(_MAX_VOTES, votes))


def note_both_seen(view: DepthView, first: tuple[Sighting, Track], second: tuple[Sighting, Track]) -> None:
    (one, track), (other, neighbour) = first, second
    if votes_apart(track, neighbour) < FOR_GOOD and touch(one, other) < _REPEATED:
        vote_apart(track, neighbour, for_good=are_two(view, one, other))


def vote_together(first: Track, second: Track) -> None:
    if (votes := votes_apart(first, second)) < FOR_GOOD:
        _count(first, second, max(-_MAX_VOTES, votes - 1))


def touch(first: Sighting, second: Sighting) -> float:
    """The larger share of either that touches the other."""
    reach_m = _TOUCH * max(first.voxel_m, second.voxel_m)
    return max(surfaces.touching(first.surface, second.surface, reach_m)[:2])


def are_two(view: DepthView, first: Sighting, second: Sighting) -> bool:
    """Whether both are labelled, and the camera sees through between them."""
    if first.region or second.region or touch(first, second):
        return False
    ends = _nearest_pair(first, second)
    between = surfaces.as_surface(np.linspace(*ends, 5)[1:-1])
    measured = view.test(between).measured
    beyond_m = np.linalg.norm(measured - view.position, axis=1) - math.dist(between[1, :3], view.position)
    return bool(measured.any(axis=1).all() and beyond_m.max() > max(first.voxel_m, second.voxel_m) * _TOUCH)


def _nearest_pair(first: Sighting, second: Sighting) -> tuple[np.ndarray, np.ndarray]:
    """Near the top of the lower one, where the ground behind is farthest."""
    level_m = min(first.box.top_m, second.box.top_m)
    start = np.array([*second.box.center[:2], level_m])
    for _ in range(2):
        end = first.surface[np.linalg.norm(first.surface[:, :3] - start, axis=1).argmin(), :3]
        start = second.surface[np.linalg.norm(second.surface[:, :3] - end, axis=1).argmin(), :3]
    return start, end


def _count(first: Track, second: Track, votes: int) -> None:
    first.count_apart(second, votes)
    second.count_apart(first, votes)
