import itertools
from dataclasses import replace

import mujoco
import numpy as np
import pytest

from chronostream_lab.sim import HARSH, PERFECT, REALISTIC, Sensor, World, look_at, pinhole, tabletop, wait
from chronostream_lab.sim.camera import pixel_rays, render
from chronostream_lab.sim.things import Part, Thing, slab
from chronostream_memory.geometry.poses import angle_between_deg, transform


def jumble(rng):
    """Solids of every shape, turned at random, all round the origin: some reach behind the camera."""
    parts = []
    for shape in ("box", "sphere", "cylinder", "capsule") * 6:
        width, depth, length = rng.uniform(0.1, 0.5, 3)
        size = (width, depth if shape == "box" else width, width if shape == "sphere" else width + length)
        direction, turn = rng.normal(size=3), rng.normal(size=4)
        center = direction / np.linalg.norm(direction) * rng.uniform(0.7, 1.5)
        parts.append(Part(shape, size, tuple(center), tuple(turn / np.linalg.norm(turn))))
    floor = slab((6, 6, 0.1), z=-1.2)
    return World([Thing("jumble", "jumble", "red", (*parts, floor), "fixed")])


@pytest.mark.parametrize("seed", range(6))
def test_the_ray_caster_agrees_with_mujocos(seed):
    rng = np.random.default_rng(seed)
    world, camera = jumble(rng), pinhole(80, 60, 110)
    pose = look_at(rng.uniform(-0.05, 0.05, 3), rng.normal(size=3))
    view = render(world, camera, pose)

    xs, ys = np.meshgrid(*pixel_rays(camera))
    rays = np.stack([xs, ys, np.ones_like(xs)], axis=-1).reshape(-1, 3) @ pose[:3, :3].T
    lengths = np.linalg.norm(rays, axis=1)
    geoms, distances = np.zeros(len(rays), np.int32), np.zeros(len(rays))
    directions = (rays / lengths[:, None]).ravel()
    mujoco.mj_multiRay(
        world.model,
        world.data,
        pose[:3, 3].copy(),
        directions,
        None,
        True,
        -1,
        geoms,
        distances,
        None,
        len(rays),
        100,
    )

    assert len(set(geoms)) > 3
    assert np.array_equal(view.geoms.ravel(), geoms)
    assert np.allclose(view.depth_m.ravel(), np.maximum(distances, 0) / lengths, rtol=1e-5)


def wall_at(distance_m, faults=REALISTIC):
    world = World(
        [Thing("wall", "wall", "white", (slab((0.1, 30, 30), x=distance_m + 0.05, z=-15),), "scenery")]
    )
    return Sensor(world, look_at((0, 0, 0), (1, 0, 0)), faults)


@pytest.mark.parametrize(("distance_m", "sigma_m"), [(0.7, 0.0014), (2.0, 0.0061), (4.0, 0.0258)])
def test_depth_noise_grows_with_range_and_leaves_holes(distance_m, sigma_m):
    depth_m = wall_at(distance_m).capture().depth_m
    assert depth_m[depth_m > 0].std() == pytest.approx(sigma_m, rel=0.1)
    assert depth_m[depth_m > 0].mean() == pytest.approx(distance_m, abs=0.001)
    assert np.mean(depth_m == 0) == pytest.approx(0.02, abs=0.01)


def test_nothing_is_read_beyond_the_range():
    assert not wall_at(9.0).capture().depth_m.any()


def three_things(faults):
    things = [tabletop.cube("red"), tabletop.can("blue"), tabletop.screen("green")]
    placed = [thing.at(0, y, tabletop.TABLE_Z_M) for thing, y in zip(things, (-0.2, -0.1, 0.1), strict=True)]
    return Sensor(World([*tabletop.table(), *placed]), tabletop.front_camera(), faults)


def test_pixels_fly_at_edges_and_nowhere_else():
    shot = three_things(REALISTIC).capture()
    truth = shot.truth.depth_m
    flying = (shot.depth_m > 0) & (np.abs(shot.depth_m - truth) > 0.02) & (truth < 1)
    steps = np.maximum.reduce([np.abs(truth - np.roll(truth, by, axis)) for by in (-1, 1) for axis in (0, 1)])
    assert flying.sum() > 30
    assert steps[flying].min() > 0.02


def test_a_perfect_sensor_reports_the_truth():
    shot = three_things(PERFECT).capture()
    assert np.abs(shot.depth_m - shot.truth.depth_m).max() <= 0.00051
    assert np.array_equal(shot.world_from_camera, tabletop.front_camera())
    (block,) = (found for found in shot.detections if found.label == "block")
    assert np.array_equal(block.mask, shot.truth.mask("red block"))
    assert shot.rgb[block.mask].mean(axis=0).argmax() == 0


def test_detections_and_poses_fail_as_often_as_documented():
    sensor = three_things(REALISTIC)
    missed = split = mislabelled = false = 0
    turns_deg = []
    for _ in sensor.world.play(wait(20), fps=30):
        shot = sensor.capture()
        turns_deg.append(angle_between_deg(shot.world_from_camera, sensor.world_from_camera))
        can, anything = shot.truth.mask("blue can"), shot.truth.owners >= 0
        found = [found for found in shot.detections if can[found.mask].mean() > 0.7]
        missed, split = missed + (not found), split + (len(found) == 2)
        mislabelled += any(each.label != "can" for each in found)
        false += sum(anything[each.mask].mean() < 0.5 for each in shot.detections)
    assert np.divide([missed, split, mislabelled, false], 600) == pytest.approx(
        [0.1, 0.045, 0.045, 0.1], rel=0.4
    )
    assert np.sqrt(np.mean(np.square(turns_deg))) == pytest.approx(0.1 * np.sqrt(3), rel=0.1)


def test_a_shot_is_the_same_at_any_frame_rate():
    def at_one_second(fps):
        sensor = three_things(REALISTIC)
        return [(shot := sensor.capture(), shot.depth_m)[0] for _ in sensor.world.play(wait(1), fps)][-2:]

    (before, slow), (_, fast) = at_one_second(2), at_one_second(30)
    assert np.array_equal(slow.depth_m, fast.depth_m)
    assert not np.array_equal(slow.depth_m, before.depth_m)


def cans_over_time(faults, seconds):
    """For each frame, the detections that are mostly the can, and its true mask."""
    sensor = three_things(faults)
    for _ in sensor.world.play(wait(seconds), fps=5):
        shot = sensor.capture()
        can = shot.truth.mask("blue can")
        yield [found for found in shot.detections if can[found.mask].mean() > 0.5], can


def test_a_repeated_miss_is_no_more_frequent_but_lasts():
    faults = replace(PERFECT, missed=0.3, repeated=1.0)
    missed = np.array([not found for found, _ in cans_over_time(faults, 200)])
    assert missed.mean() == pytest.approx(0.3, abs=0.1)
    assert missed[1:][missed[:-1]].mean() > 0.75


def test_a_repeated_false_detection_returns_to_the_same_spots():
    sensor = three_things(replace(PERFECT, false_per_frame=1.0, repeated=1.0))
    shots = [sensor.capture() for _ in sensor.world.play(wait(10), fps=2)]
    false = [
        each.box for shot in shots for each in shot.detections if (shot.truth.owners[each.mask] < 0).any()
    ]
    assert len(false) > 2 * len(set(false)) > 0


def test_a_spilt_mask_covers_its_thing_and_more():
    for (found,), can in cans_over_time(replace(PERFECT, spill=1.0), 2):
        assert found.mask[can].all()
        assert 0 < (found.mask & ~can).sum() < 0.25 * can.sum()


def test_track_ids_hold_for_a_while_and_then_change():
    ids = [found.track for (found,), _ in cans_over_time(replace(PERFECT, track_life_s=3.0), 30)]
    assert 5 <= len(list(itertools.groupby(ids))) <= 20


def test_black_things_return_little_depth():
    things = [
        tabletop.screen(color).at(0, y, tabletop.TABLE_Z_M) for color, y in (("black", 0.1), ("blue", -0.1))
    ]
    shot = Sensor(World([*tabletop.table(), *things]), tabletop.front_camera(), HARSH).capture()
    black, blue = (np.mean(shot.depth_m[shot.truth.mask(thing.id)] > 0) for thing in things)
    assert black < 0.3 < 0.9 < blue


def test_two_cameras_disagree_by_about_a_centimetre():
    def can_error_m(seed):
        sensor = three_things(replace(HARSH, jitter_m=0.0, jitter_deg=0.0, flying_pixels=0.0))
        sensor.seed = seed
        shot = sensor.capture()
        rows, columns = np.nonzero(shot.truth.mask("blue can") & (shot.depth_m > 0))
        reported, true = (
            transform(
                view.world_from_camera, shot.intrinsics.unproject(columns, rows, view.depth_m[rows, columns])
            )
            for view in (shot, shot.truth)
        )
        return (reported - true).mean(axis=0)

    errors = [can_error_m(seed) for seed in range(6)]
    assert 0.006 < np.mean([np.linalg.norm(a - b) for a, b in itertools.combinations(errors, 2)]) < 0.015
