"""Shapes from loose masks and incomplete depth."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.camera import Intrinsics
from chronostream_memory.geometry.poses import make_pose, transform
from chronostream_memory.geometry.sparse_depth import densified
from chronostream_memory.graph.inputs import Color, Depth, Detection, Frame
from tests.support.solids import GROUND, LENS, Sitting, Solid, shoot, standing
from tests.support.studio import looking

OVER_THE_TABLE = looking((-0.42, 0.03, 0.4))
ACROSS_THE_ROOM = looking((-2.4, -0.5, 1.4), (0, 0, 0.4))
WALL = standing(None, 1.55, 0, (0.1, 12, 2.6))
ROWS, COLUMNS = np.indices((LENS.height, LENS.width))


def sides(thing):
    return thing.box.length_m, thing.box.width_m, thing.box.height_m


def unread_on_things(share_read=0.0):
    """As on something black: no depth in any mask, but for a patch near its top."""

    def read(depth_m, detections):
        kept = np.ones(depth_m.shape, bool)
        for detection in detections:
            rows, columns = np.nonzero(detection.mask)
            order = np.argsort(np.hypot(rows - np.quantile(rows, 0.3), columns - columns.mean()))
            lost = order[round(share_read * len(order)) :]
            kept[rows[lost], columns[lost]] = False
        return kept

    return read


def around(count, radius_m=2.4, height_m=1.4):
    angles = np.linspace(2.6, 3.7, count)
    return [looking((radius_m * math.cos(a), radius_m * math.sin(a), height_m), (0, 0, 0.4)) for a in angles]


@pytest.mark.parametrize("spill_px", [1, 2, 4])
def test_masks_that_spill_leave_furniture_its_size(spill_px):
    wanted = {"bin": (0.35, 0.35, 0.5), "table": (1.0, 0.7, 0.75), "chair": (0.5, 0.5, 0.9)}
    places = {"bin": (-0.4, -0.9), "table": (0.5, 0), "chair": (0, 0.95)}
    room, sitting = (
        [GROUND, WALL, *(standing(k, *places[k], size) for k, size in wanted.items())],
        Sitting("room"),
    )
    for pose in around(6):
        sitting.show(room, pose, spill_px=spill_px)
    for label, size in wanted.items():
        assert sides(sitting.the(label)) == pytest.approx(size, abs=0.06), label


@pytest.mark.parametrize("spill_px", [0, 2])
def test_a_fork_that_depth_can_hardly_see_keeps_its_length(spill_px):
    fork = standing("fork", 0, 0, (0.18, 0.012, 0.002), yaw_rad=0.7)
    lemon = standing("lemon", 0.05, -0.15, (0.06, 0.06, 0.06), form="ball")
    sitting = Sitting("tabletop").show([GROUND, fork, lemon], OVER_THE_TABLE, spill_px=spill_px, noise=0.004)
    assert sitting.the("fork").box.length_m == pytest.approx(0.185, abs=0.02)
    assert sides(sitting.the("lemon")) == pytest.approx((0.06, 0.06, 0.06), abs=0.01)


def test_a_thin_handle_survives_beside_a_raised_head():
    head, handle = (
        standing("brush", 0, 0.07, (0.04, 0.04, 0.03)),
        standing("handle", 0, -0.02, (0.012, 0.14, 0.001)),
    )
    sitting = Sitting("tabletop")
    sitting.show([GROUND, head, handle], OVER_THE_TABLE, spill_px=2, joined=True)
    assert sitting.the("brush").box.length_m == pytest.approx(0.18, abs=0.015)


@pytest.mark.parametrize(("form", "size"), [("ball", (0.07, 0.07, 0.07)), ("can", (0.066, 0.066, 0.3))])
def test_a_round_thing_is_as_deep_as_it_is_wide_though_its_back_is_hidden(form, size):
    low = looking((-0.6, 0, 0.2), (0, 0, 0.1))
    thing = Sitting("tabletop").show([GROUND, standing("it", 0, 0, size, form=form)], low).the("it")
    assert sides(thing) == pytest.approx(size, abs=0.009)
    assert thing.box.center[:2] == pytest.approx((0, 0), abs=0.006)


@pytest.mark.parametrize("size", [(0.03, 0.15, 0.2), (0.05, 0.09, 0.16)])
def test_a_flat_sided_thing_is_given_no_back_that_it_lacks(size):
    thing = Sitting("tabletop").show([GROUND, standing("carton", 0, 0, size, yaw_rad=0.5)], OVER_THE_TABLE)
    assert sides(thing.the("carton")) == pytest.approx((size[1], size[0], size[2]), abs=0.008)


@pytest.mark.parametrize("share_read", [0.0, 0.08, 0.5])
def test_an_apple_with_little_depth_is_completed_and_says_so(share_read):
    table = [GROUND, standing("apple", 0, 0, (0.075, 0.075, 0.075), form="ball")]
    apple = Sitting("tabletop").show(table, OVER_THE_TABLE, spoil=unread_on_things(share_read)).the("apple")
    assert sides(apple) == pytest.approx((0.075, 0.075, 0.075), abs=0.012)
    assert apple.box.center == pytest.approx((0, 0, 0.0375), abs=0.01)
    assert apple.observed == pytest.approx(share_read, abs=0.04)


def test_a_dish_whose_far_half_has_no_depth_runs_back_and_not_up():
    table = [GROUND, standing("dish", 0, 0, (0.16, 0.16, 0.04), form="can")]
    sitting = Sitting("tabletop")
    sitting.show(table, OVER_THE_TABLE, spoil=lambda _, found: ~(found[0].mask & (ROWS < 82)))
    assert sitting.the("dish").observed < 0.7
    assert sides(sitting.the("dish")) == pytest.approx((0.16, 0.16, 0.04), abs=0.012)


def test_measured_depth_replaces_an_estimate():
    table, sitting = [GROUND, standing("box", 0, 0, (0.1, 0.05, 0.04))], Sitting("tabletop")
    assert sitting.show(table, OVER_THE_TABLE, 3, spoil=unread_on_things()).the("box").observed == 0
    box = sitting.show(table, OVER_THE_TABLE, 3).the("box")
    assert box.observed == 1
    assert sides(box) == pytest.approx((0.1, 0.05, 0.04), abs=0.006)
    assert not sitting.events()


def test_a_black_screen_lies_in_its_wall_and_a_black_bin_stands_before_it():
    screen, bin_ = (
        standing("screen", 1.49, 0.6, (0.02, 0.9, 0.5), 0.8),
        standing("bin", 0.4, -0.4, (0.4, 0.4, 0.7)),
    )
    sitting = Sitting("room")
    for pose in around(8):
        sitting.show([GROUND, WALL, screen, bin_], pose, spoil=unread_on_things())
    assert sitting.the("screen").box.center == pytest.approx((1.5, 0.6, 1.05), abs=0.06)
    assert sides(sitting.the("screen")) == pytest.approx((0.9, 0.02, 0.5), abs=0.08)
    assert sitting.the("bin").box.center == pytest.approx((0.4, -0.4, 0.35), abs=0.12)
    assert sides(sitting.the("bin")) == pytest.approx((0.45, 0.45, 0.7), abs=0.16)
    assert not sitting.events()


SPARSE = {
    "one row in three": lambda *_: ROWS % 3 == 0,
    "half the pixels": lambda *_: np.random.default_rng(0).random(ROWS.shape) < 0.5,
    "curved scan lines": lambda *_: ((ROWS + (COLUMNS - 120) ** 2 // 900) % 6 == 0) & (COLUMNS % 2 == 0),
}


@pytest.mark.parametrize("pattern", SPARSE)
def test_sparse_depth_measures_a_thing_and_sees_it_go(pattern):
    room, sitting = [GROUND, WALL, standing("bin", 0, 0, (0.35, 0.35, 0.5))], Sitting("room")
    bin_ = sitting.show(room, ACROSS_THE_ROOM, 6, spoil=SPARSE[pattern]).the("bin")
    assert sides(bin_) == pytest.approx((0.35, 0.35, 0.5), abs=0.09)
    assert (bin_.state, bin_.observed) == ("visible", pytest.approx(1, abs=0.05))
    assert not sitting.events()
    assert sitting.show(room[:2], ACROSS_THE_ROOM, 8, spoil=SPARSE[pattern]).the("bin").state == "missing"


@settings(max_examples=15)
@given(st.integers(2, 16), st.integers(1, 8), st.integers(0, 15))
def test_filling_scan_lines_leaves_large_holes_and_dense_depth_alone(spacing, step, offset):
    dense = np.where(ROWS < 60, 0, 2 + COLUMNS / 1000).astype(np.float32)
    assert densified(dense)[0] is dense
    filled, _ = densified(dense * (((ROWS + offset) % spacing == 0) & (COLUMNS % step == 0)))
    assert filled[76:-16, :-8] == pytest.approx(dense[76:-16, :-8], abs=0.011)
    assert not filled[:45].any()


@pytest.mark.parametrize("left", ["nothing", "all"])
def test_a_chair_that_stood_against_a_wall_is_not_kept_by_the_wall(left):
    back, seat = (0.03, 0.45, 0.55), (0.45, 0.45, 0.06)
    chair = [standing("chair", 1.48, 0, back, 0.4), standing("chair", 1.26, 0, seat, 0.4)]
    pose = looking((-0.6, -0.3, 1.5), (1.3, 0, 0.5))
    sitting = Sitting("room").show([GROUND, WALL, *chair], pose, 6, joined=True)
    undetected = [Solid(None, part.box) for part in chair if left == "all"]
    state = sitting.show([GROUND, WALL, *undetected], pose, 16).the("chair").state
    assert state == {"nothing": "missing", "all": "visible"}[left]


PEDESTAL = [GROUND, standing(None, 0, 0, (0.5, 0.8, 1.1))]
LEVEL_WITH_IT = looking((-1.5, 0, 1.1), (0, 0, 1.1))


def test_a_thing_with_nothing_in_range_behind_it_is_seen_to_go():
    sitting = Sitting("room").show([*PEDESTAL, standing("box", 0, 0, (0.3, 0.3, 0.3), 1.1)], LEVEL_WITH_IT, 4)
    assert sitting.show(PEDESTAL, LEVEL_WITH_IT, 12).the("box").state == "missing"


@pytest.mark.parametrize("unread", [np.s_[:, 60:180], np.s_[38:92, 92:148]], ids=["occluder", "itself"])
def test_a_thing_that_the_sensor_loses_is_neither_visible_nor_missing(unread):
    room = [*PEDESTAL, WALL, standing("box", 0, 0, (0.3, 0.3, 0.3), 1.1)]
    sitting, read = Sitting("room").show(room, LEVEL_WITH_IT, 4), np.ones(ROWS.shape, bool)
    read[unread], room[-1].label = False, None
    assert sitting.show(room, LEVEL_WITH_IT, 16, spoil=lambda *_: read).the("box").state == "out_of_view"
    assert not sitting.events()


@pytest.mark.parametrize("origin", [(466123.4, 5572094.15, 35.0), (-334000.3, 6252000.2, -35.0)])
def test_a_world_in_utm_coordinates_loses_nothing(origin):
    mugs = [standing("mug", 0, -0.07, (0.09, 0.09, 0.12)), standing("jar", 0.03, 0.08, (0.06, 0.06, 0.1))]
    sitting = Sitting("tabletop").show(
        [GROUND, *mugs], OVER_THE_TABLE, 3, told=make_pose(origin) @ OVER_THE_TABLE
    )
    for mug in mugs:
        thing = sitting.the(mug.label)
        in_world = transform(sitting.now.client_from_map.matrix, thing.box.center)
        assert in_world - origin == pytest.approx(mug.box.center, abs=0.004)
        assert sides(thing) == pytest.approx(mug.box.size, abs=0.006)


@pytest.mark.parametrize("focal_px", [220.0, 190.0])
def test_driving_down_a_corridor_casts_no_doubt_on_the_depths_scale(focal_px, monkeypatch):
    monkeypatch.setattr("tests.support.solids.LENS", Intrinsics(focal_px, focal_px, 119.5, 89.5, 240, 180))
    walls = [standing(None, 5, y, (14, 0.1, 2.6)) for y in (-1.55, 1.55)]
    things = [standing(None, 12, 0, (0.1, 3, 2.6)), standing("bin", 2, -0.8, (0.35, 0.35, 0.5))]
    sitting = Sitting("room")
    for x in np.arange(-0.5, 3, 0.218):
        pose = looking((x, 0, 1.2), (x + 2.5, 0, 0))
        assert not sitting.show(
            [GROUND, *walls, *things], pose, spoil=lambda depth_m, _: depth_m < 8
        ).now.notices
        sitting.t += 0.15


@pytest.mark.parametrize(
    ("profile", "scale", "pose"), [("tabletop", 1, OVER_THE_TABLE), ("room", 5, ACROSS_THE_ROOM)]
)
@pytest.mark.parametrize("lean_deg", [25, 60])
def test_a_leaning_plank_has_a_box_on_its_own_axes(profile, scale, pose, lean_deg):
    turn = Rotation.from_euler("yz", [-lean_deg, 30], degrees=True)
    size = np.array([0.24, 0.05, 0.01]) * scale
    plank = Box((0, 0, size[0] / 2 * math.sin(math.radians(lean_deg))), tuple(size), tuple(turn.as_quat()))
    thing = Sitting(profile).show([GROUND, Solid("plank", plank)], pose, 3).the("plank")
    assert sorted(thing.box.size) == pytest.approx(sorted(size), abs=0.011 * scale)
    assert abs(thing.box.axes[:, np.argmax(thing.box.size)] @ plank.axes[:, 0]) > math.cos(math.radians(3))
    assert thing.posture == "tilted"


@pytest.mark.parametrize(
    ("profile", "scale", "pose"), [("tabletop", 1, OVER_THE_TABLE), ("room", 2.5, ACROSS_THE_ROOM)]
)
def test_a_toppling_is_one_move_and_so_is_standing_it_up(profile, scale, pose):
    width_m, height_m = 0.05 * scale, 0.16 * scale
    upright = [GROUND, standing("bottle", 0, 0, (width_m, width_m, height_m))]
    lying = [GROUND, standing("bottle", 0, 0.3 * height_m, (width_m, height_m, width_m))]
    sitting = Sitting(profile).show(upright, pose, 5)
    first = sitting.the("bottle")
    fallen = sitting.show(lying, pose, 10).the("bottle")
    assert (first.posture, fallen.posture, fallen.id) == ("upright", "lying", first.id)
    assert sides(fallen) == pytest.approx((height_m, width_m, width_m), abs=0.012 * scale)
    again = sitting.show(upright, pose, 10).the("bottle")
    assert sides(again) == pytest.approx((width_m, width_m, height_m), abs=0.012 * scale)
    down, up = sitting.events()
    assert "fell over" in down.text
    assert "stood up" in up.text


def fold_odd_masks(seed):
    """Specks, lines and whole pictures as masks, over depth with every kind of hole, from any direction."""
    rng = np.random.default_rng(seed)
    sitting = Sitting(str(rng.choice(["room", "tabletop"])))
    eye = (rng.choice([0, -0.4, -2]), 0, rng.choice([0.02, 0.5, 1.5]))
    pose = looking(eye, (0, 0, rng.choice([0, 0, 1.6])))
    depth_m, rgb, _ = shoot(
        [GROUND, WALL, standing("it", 0, 0, (0.1, 0.1, 0.1))], pose, noise=rng.choice([0, 0.01])
    )

    def patch():
        (row, column), (tall, wide) = rng.integers((180, 240)), rng.choice([0.6, 2, 8, 40, 300], 2)
        return (
            np.hypot((ROWS - row) / tall, (COLUMNS - column + rng.choice([0, 1]) * (ROWS - row)) / wide) < 1
        )

    masks = [patch() for _ in range(4)]
    for t in range(3):
        read = ~(masks[0] | patch() | (masks[1] & (rng.random(ROWS.shape) < 0.95)))
        read &= rng.random(ROWS.shape) < rng.choice([1, 1, 1, 0.02, 1e-4])
        frame = Frame(t, pose, Depth(depth_m * read, LENS), Color(rgb))
        sitting.history.append(sitting.memory.apply(frame, [Detection("thing", mask=mask) for mask in masks]))
    return sitting.now.objects.values()


@settings(max_examples=25)
@given(st.integers(0, 10_000))
def test_any_mask_over_any_depth_gives_a_finite_box_within_range(seed):
    for thing in fold_odd_masks(seed):
        assert np.linalg.norm(thing.box.center) + thing.box.radius_m < 25
        assert 0 <= thing.observed <= 1
