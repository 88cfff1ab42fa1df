"""The surface map: what it holds, what it forgets, and what it costs to keep."""

from dataclasses import replace

import numpy as np
import pytest
from msgspec.structs import replace as replaced

from chronostream_memory import Memory
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.poses import Transform, make_pose, transform, yaw_quaternion
from chronostream_memory.graph.inputs import Detection, Frame
from chronostream_memory.mapping import tile_cache
from chronostream_memory.mapping.surface_map import FREE, OCCUPIED, UNKNOWN, SurfaceMap
from tests.support.studio import Studio, looking

FACE, BEFORE, BEHIND = (-0.31, 0.02, 0.42), (-1.0, 0.02, 0.62), (0.5, 0.02, 0.12)


def with_a_crate():
    studio = Studio("room", fps=2)
    studio.put("red crate", 0, 0, z=-0.01, size=(0.62, 0.8, 0.82))
    studio.play(1)
    return studio


def states(studio, points, t=np.inf):
    return SurfaceMap.of(studio.history.at(t)).states(points).tolist()


def test_it_knows_surfaces_the_space_before_them_and_nothing_behind():
    studio = with_a_crate()
    assert states(studio, [FACE, BEFORE, BEHIND]) == [OCCUPIED, FREE, UNKNOWN]
    surfaces = SurfaceMap.of(studio.history.at())
    assert [surfaces.seen_share(np.subtract(at, 0.1), np.add(at, 0.1)) for at in (BEFORE, BEHIND)] == [1, 0]


def test_what_is_seen_through_is_forgotten_and_the_past_still_has_it():
    studio = with_a_crate()
    del studio.things["red crate"]
    studio.play(3)
    assert states(studio, [FACE, BEHIND]) == [FREE, FREE]
    assert states(studio, [FACE, BEHIND], t=0.5) == [OCCUPIED, UNKNOWN]
    assert not len(SurfaceMap.of(studio.history.at()).occupied((-0.5, -0.5, 0.1), (0.5, 0.5, 1)))


def test_a_declared_pane_is_occupied_however_thin():
    studio, pane = with_a_crate(), Box.upright((-1, 0, 1), (0.002, 2, 2), 0.3)
    studio.send(Frame(studio.t), [Detection("glass wall", box3d=pane)])
    surfaces = SurfaceMap.of(studio.history.at())
    grid = surfaces.grid((-2, -0.8, 0.5), (-0.5, 0.8, 1.5))
    assert (grid.states == OCCUPIED).any(axis=0).all()
    assert surfaces.states([pane.center]) == OCCUPIED


@pytest.mark.parametrize("scale", [1, 2])
def test_a_grid_agrees_with_the_points_of_a_submap_that_has_been_moved(scale):
    past, move = with_a_crate().history.at(), make_pose((3.01, -2.02, 0.33), yaw_quaternion(0.7))
    moved = {0: replaced(past.now.submaps[0], map_from_submap=Transform.of(move))}
    surfaces = SurfaceMap.of(past, replaced(past.now, submaps=moved))
    grid = surfaces.grid(*surfaces.bounds, scale=scale)
    assert grid.at(transform(move, [FACE, BEFORE, BEHIND])).tolist() == [OCCUPIED, FREE, UNKNOWN]
    solid = SurfaceMap.of(past).occupied((-2, -2, -1), (2, 2, 2))
    assert (grid.at(transform(move, solid)) == OCCUPIED).all()


def test_a_still_scene_stores_no_more_once_its_noise_has_been_seen():
    studio, rng = with_a_crate(), np.random.default_rng(0)
    frame, _ = studio.shoot()
    written = []
    for step in range(60):
        depth_m = frame.depth.depth_m * rng.normal(1, 0.002, frame.depth.depth_m.shape).astype(np.float32)
        noisy = replace(frame, t=2 + 2 * step, depth=replace(frame.depth, depth_m=depth_m))
        written.append(sum(len(data) for _, data in studio.memory.apply(noisy).voxels))
    assert sum(written[30:]) < 0.1 * sum(map(len, studio.now.voxels.values()))


def test_far_tiles_are_left_in_the_store_and_fetched_on_the_way_back(monkeypatch):
    monkeypatch.setattr(tile_cache, "CACHED_TILES", 60)
    store, fetched = {}, []

    def fetch(keys):
        fetched.extend(keys)
        return [store[key] for key in keys]

    studio, lean = Studio("room"), Memory(fetch=fetch)
    for t, x in enumerate([0, 2, 4, 6, 8, 10, 8, 6, 4, 2]):
        frame = replace(studio.shoot(looking((x, 0, 1.5), (x + 2, 0, 0)))[0], t=2.0 * t)
        assert lean.apply(frame) == studio.memory.apply(frame)
        store |= lean.take_records()
    assert fetched and not lean._tiles._held
