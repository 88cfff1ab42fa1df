"""Positions from bearings alone."""

import math

import numpy as np
import pytest

from chronostream_memory.geometry.camera import Intrinsics
from chronostream_memory.geometry.poses import invert, transform
from chronostream_service.search.triangulation import Bearing, triangulate
from tests.support.studio import looking

LENS = Intrinsics(400, 400, 319.5, 239.5, 640, 480)


def bearings(rng, things, eyes, radius_m=0.2):
    """Of the things that each eye has in its picture, with a few pixels of noise."""
    for frame, eye in enumerate(eyes):
        pose = looking(eye, np.mean(things, axis=0))
        for point in transform(invert(pose), np.array(things, float)):
            center, half = LENS.project(point) + rng.normal(0, 4, 2), radius_m * LENS.fx / point[2]
            box = np.concatenate([center - half, center + half]) / (640, 480, 640, 480)
            if point[2] > 0 and box.min() > 0 and box.max() < 1:
                yield Bearing.of(frame, pose, LENS, tuple(box))


@pytest.mark.parametrize("seed", range(10))
def test_like_things_are_each_placed_once_and_within_their_stated_error(seed):
    rng = np.random.default_rng(seed)
    things = [(x + rng.uniform(-0.2, 0.2), rng.uniform(-0.5, 0.5), 0.5) for x in (-1.2, 0, 1.2)]
    eyes = [(4 * math.sin(angle), -4 * math.cos(angle), 1.5) for angle in np.linspace(-0.7, 0.7, 12)]

    estimates = list(triangulate(list(bearings(rng, things, eyes))))

    assert len(estimates) == 3
    for thing in things:
        nearest = min(estimates, key=lambda estimate: math.dist(estimate.position, thing))
        assert math.dist(nearest.position, thing) < nearest.error_m < 0.5


def test_a_camera_that_barely_moves_places_nothing():
    eyes = [(0.02 * step, -4, 1.5) for step in range(20)]
    assert list(triangulate(list(bearings(np.random.default_rng(0), [(0, 0, 0.5)], eyes)))) == []
