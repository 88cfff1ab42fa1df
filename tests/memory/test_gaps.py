import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import lsq_linear
from scipy.spatial.transform import Rotation

from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.gaps import floor_gap_m, gap_m, gaps_m

seeds = st.integers(0, 2**32 - 1)


def random_box(rng):
    size = rng.uniform(0, 2, 3) * (rng.random(3) > 0.1)
    quaternion = Rotation.random(rng=rng).as_quat() if rng.random() < 0.7 else (0, 0, 0, 1)
    return Box(tuple(rng.uniform(-1.5, 1.5, 3)), tuple(size), tuple(quaternion))


def by_optimiser(first, second, axes=3):
    spans = np.hstack([first.axes * first.size, -second.axes * second.size])[:axes]
    offset = np.subtract(second.center, first.center)[:axes]
    return np.linalg.norm(lsq_linear(spans, offset, (-0.5, 0.5), method="bvls", tol=1e-14).fun)


@given(seeds)
def test_gaps_agree_with_a_least_squares_solver(seed):
    rng = np.random.default_rng(seed)
    other, *boxes = (random_box(rng) for _ in range(9))
    assert gaps_m(boxes, other) == pytest.approx([by_optimiser(box, other) for box in boxes], abs=1e-7)
    assert floor_gap_m(boxes[0], other) == pytest.approx(by_optimiser(boxes[0], other, 2), abs=1e-5)


def test_crossed_bars_are_nearest_between_edges_and_not_at_any_corner():
    roll = (math.sin(math.pi / 8), 0, 0, math.cos(math.pi / 8))
    pitch = (0, math.sin(math.pi / 8), 0, math.cos(math.pi / 8))
    low, high = Box((0, 0, 0), (9, 1, 1), roll), Box((0, 0, 2), (1, 9, 1), pitch)
    assert gap_m(low, high) == pytest.approx(2 - math.sqrt(2))


def test_a_box_within_another_is_at_no_distance():
    assert gap_m(Box((0, 0, 0), (4, 4, 4)), Box((0.5, 0, 0), (1, 1, 1))) == 0


@given(seeds)
def test_boxes_beyond_the_limit_get_a_lower_bound(seed):
    rng = np.random.default_rng(seed)
    other, *boxes = (random_box(rng).shifted(rng.uniform(-3, 3, 3)) for _ in range(9))
    exact, quick = gaps_m(boxes, other), gaps_m(boxes, other, exact_to_m=1.0)
    assert np.minimum(quick, 1.0) == pytest.approx(np.minimum(exact, 1.0))
    assert (quick <= exact + 1e-9).all()
