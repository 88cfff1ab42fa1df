"""Voxels joined into boxes, for a motion planner."""

import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from chronostream_client.cuboids import cuboids
from chronostream_client.wire.tasks import Obstacles

VOXEL_M = 0.02
some_cells = st.sets(st.tuples(*[st.integers(-3, 2)] * 3), max_size=150)


def obstacles(cells):
    return Obstacles.model_construct(
        voxel_m=VOXEL_M, centers=[(np.add(each, 0.5) * VOXEL_M) for each in cells]
    )


def cells_in(boxes):
    corners = (
        np.rint((center + np.outer((-0.5, 0.5), size)) / VOXEL_M).astype(int) for center, size in boxes
    )
    return sorted(cell for low, high in corners for cell in itertools.product(*map(range, low, high)))


@given(some_cells)
def test_the_boxes_fill_each_voxel_once_and_nothing_else(cells):
    assert cells_in(cuboids(obstacles(cells))) == sorted(cells)


@given(some_cells)
def test_fewer_boxes_only_ever_cover_more(cells):
    boxes = cuboids(obstacles(cells), most=8)

    assert len(boxes) <= 8 and set(cells_in(boxes)) >= cells


def test_a_slab_is_one_box():
    (slab,) = cuboids(obstacles(itertools.product(range(-20, 20), range(30), (-2, -1))))

    assert np.allclose(slab, [(0, 0.3, -0.02), (0.8, 0.6, 0.04)])
