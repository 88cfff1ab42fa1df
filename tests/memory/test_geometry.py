import math

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from chronostream_memory.geometry import box_fitting, contact, footprints, poses, surfaces
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.camera import Intrinsics
from chronostream_memory.geometry.gaps import floor_gap_m

generators = st.integers(0, 10_000).map(np.random.default_rng)


def random_box(rng):
    return Box.upright(rng.uniform(-0.3, 0.3, 3), rng.uniform(0.2, 1, 3), rng.uniform(-4, 4))


@given(generators)
def test_rotations_agree_with_scipy_and_invert(rng):
    rotation = Rotation.random(rng=rng)
    pose = poses.make_pose(rng.normal(size=3), rotation.as_quat())
    assert pose[:3, :3] == pytest.approx(rotation.as_matrix())
    assert poses.Transform.of(pose).matrix == pytest.approx(pose)
    assert poses.invert(pose) @ pose == pytest.approx(np.eye(4))
    assert poses.angle_between_deg(pose, np.eye(4)) == pytest.approx(math.degrees(rotation.magnitude()))


@given(st.sampled_from([(0, 0, 1), (0, 0, -1), (0, 1, 0), (0, -2, 0), (0.3, -0.9, 0.1)]))
def test_any_up_becomes_z(up):
    assert poses.transform(poses.upright_from_world(up), up) == pytest.approx((0, 0, np.linalg.norm(up)))


@given(generators)
def test_a_resized_lens_sees_the_same_rays(rng):
    lens, point = Intrinsics(500, 510, 322, 236, 640, 480), rng.uniform((-1, -1, 1), (1, 1, 4))
    assert lens.unproject(*lens.project(point), point[2]) == pytest.approx(point)
    assert lens.resized(160, 120).project(point) + 0.5 == pytest.approx((lens.project(point) + 0.5) / 4)


@given(generators)
def test_shared_volume_agrees_with_counting_points(rng):
    first, second = random_box(rng), random_box(rng)
    points = (rng.uniform(-0.5, 0.5, (20_000, 3)) * first.size) @ first.axes.T + first.center
    inside = (np.abs(second.local(points)) < np.divide(second.size, 2)).all(axis=1).mean()
    assert footprints.shared_volume_m3(first, second) / first.volume_m3 == pytest.approx(inside, abs=0.02)


@given(generators)
def test_footprints_are_apart_just_when_they_share_no_area(rng):
    first, second = random_box(rng), random_box(rng).shifted((rng.uniform(0, 1), 0, 0))
    gap_m = footprints.level_gaps_m(footprints.as_rows([first]), footprints.as_rows([second])).item()
    assume(abs(gap_m) > 1e-3)
    assert (gap_m > 0) == (footprints.shared_area_m2(first, second) == 0)
    assert gap_m <= floor_gap_m(first, second) + 1e-6


@given(generators)
def test_a_levelled_box_just_holds_the_tilted_one(rng):
    box = Box((1.0, 2.0, 3.0), tuple(rng.uniform(0.1, 1, 3)), tuple(Rotation.random(rng=rng).as_quat()))
    upright = footprints.levelled(box)
    assert 2 * np.abs(upright.local(box.corners())).max(axis=0) == pytest.approx(upright.size)
    assert footprints.from_row(footprints.as_rows([upright])[0]).corners() == pytest.approx(upright.corners())


@given(generators)
def test_only_a_distinct_side_can_lean(rng):
    roll = tuple(Rotation.from_euler("x", rng.uniform(20, 70), degrees=True).as_quat())
    ball, lying_can, plank = (Box((0, 0, 0), size, roll) for size in ((1, 1, 1), (3, 1, 1), (1, 3, 0.2)))
    assert (ball.leans, lying_can.leans, plank.leans) == (False, False, True)


@given(generators)
def test_contact_is_the_same_wherever_the_pair_stands(rng):
    moved = poses.make_pose(rng.normal(size=3), poses.yaw_quaternion(rng.uniform(-4, 4)))
    outer = Box((0, 0, 0.05), (0.1, 0.1, 0.1)).transformed(moved)

    def tests(x, bottom_m, height_m):
        box = Box((x, 0, bottom_m + height_m / 2), (0.04, 0.04, height_m)).transformed(moved)
        return [f.__name__ for f in (contact.is_on, contact.is_covered) if f(box, outer, 0.008)], box

    assert tests(0, 0.103, 0.04)[0] == ["is_on"]
    assert tests(0, 0, 0.04)[0] == ["is_covered"]
    assert tests(0, 0.13, 0.04)[0] == tests(0.05, 0, 0.04)[0] == []
    found, sticking_out = tests(0, 0, 0.15)
    assert not found and contact.is_inside(sticking_out, outer, 0.008)


@given(generators)
def test_a_box_is_recovered_from_two_of_its_sides(rng):
    box = random_box(rng)
    local = rng.uniform(-0.5, 0.5, (380, 3))
    local[:190, 0], local[190:, 1] = 0.5, 0.5
    fitted = box_fitting.fit_box(surfaces.as_surface((local * box.size) @ box.axes.T + box.center))
    assert fitted.center == pytest.approx(box.center, abs=0.04)
    assert sorted(fitted.size) == pytest.approx(sorted(box.size), abs=0.08)


@given(generators)
def test_fusing_stays_bounded_and_near_every_point(rng):
    points = rng.normal(size=(int(rng.integers(1, 3000)), 3)) * rng.uniform(0.001, 2)
    surface, voxel_m = surfaces.thin(surfaces.as_surface(points), 0.003)
    for _ in range(10):
        surface, voxel_m = surfaces.fuse(surface, surfaces.as_surface(points), voxel_m)
    assert len(surface) <= surfaces.MAX_POINTS
    assert surface[:, 3].max() <= surfaces.MAX_WEIGHT
    assert surfaces.touching(surfaces.as_surface(points), surface, 1.8 * voxel_m)[0] == 1
