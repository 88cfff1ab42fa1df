"""Things that pictures with no depth show: when, from where, and given poses about where."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from chronostream_memory.geometry.arrays import Floats
from chronostream_memory.graph.inputs import PixelBox
from chronostream_service.history.frames import RetainedKeyframe
from chronostream_service.search.crops import cut_sides
from chronostream_service.search.matches import Match
from chronostream_service.search.triangulation import MAX_BEARINGS, Bearing, triangulate

TILES: list[PixelBox] = [(x, y, x + 0.6, y + 0.6) for y in (0.0, 0.4) for x in (0.0, 0.4)]
"""An embedding says what a picture shows, and not where. These overlapping parts of it tell that."""

_AGREEMENT = 0.25  # The share of its doubt that a match loses where several views agree on its place.
_MAX_CUT_SIDES = 1  # The centre of a box that the picture's edge cuts twice says little.


def best_part(scores: Floats) -> PixelBox:
    """A tile, moved to where the scores of `TILES` put the thing."""
    weights = (scores / max(float(scores.max()), 1e-12)) ** 2 + 1e-12
    x0, y0, x1, y1 = np.average(TILES, axis=0, weights=weights).tolist()
    return x0, y0, x1, y1


def located(matches: Sequence[Match], keyframe_of: Callable[[int], RetainedKeyframe | None]) -> list[Match]:
    """Those that triangulate to one point become one match, which is the first of them."""
    posed = list(_bearings(matches, keyframe_of))
    placed, merged = {}, set()
    for estimate in triangulate([bearing for _, bearing in posed]):
        first, *rest = (posed[place][0] for place in estimate.bearings)
        score = max(matches[place].score for place in (first, *rest))
        score += _AGREEMENT * (1 - score)
        last_t = max(matches[place].t for place in (first, *rest))
        placed[first] = replace(
            matches[first], score=score, last_t=last_t, position=estimate.position, error_m=estimate.error_m
        )
        merged.update(rest)
    return [placed.get(place, match) for place, match in enumerate(matches) if place not in merged]


def _bearings(
    matches: Sequence[Match], keyframe_of: Callable[[int], RetainedKeyframe | None]
) -> Iterator[tuple[int, Bearing]]:
    for place, match in enumerate(matches[:MAX_BEARINGS]):
        if (window := match.window) is None or cut_sides(window.box) > _MAX_CUT_SIDES:
            continue
        keyframe = keyframe_of(window.frame)
        if keyframe and keyframe.depth is None and keyframe.map_from_camera and keyframe.intrinsics:
            pose = keyframe.map_from_camera.matrix
            yield place, Bearing.of(window.frame, pose, keyframe.intrinsics, window.box)
