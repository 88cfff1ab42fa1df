import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import binary_erosion

from chronostream_lab.bench.real import stills
from chronostream_lab.bench.real.masks import perceive_masks
from chronostream_memory.geometry.camera import Intrinsics
from chronostream_memory.geometry.colors import color_name
from chronostream_memory.geometry.poses import make_pose
from chronostream_memory.graph.inputs import Color, Depth, Frame
from chronostream_service.perception.geometric import GeometricPerceiver
from tests.support import needs
from tests.support.tabletop_pictures import (
    BLUE,
    GREEN,
    RED,
    UP,
    VGA,
    YELLOW,
    Slab,
    looking_from,
    matches,
    picture,
    tray,
)

TABLE, WHITE, BLACK = (170, 150, 120), (220, 220, 220), (15, 15, 15)
TOWER = [
    Slab(name, color, (-0.1, 0, 0.04 * level))
    for level, (name, color) in enumerate([("red", RED), ("green", GREEN), ("blue", BLUE)])
]
BOX = Slab("orange", (240, 130, 20), (0.1, 0.03, 0), (0.09, 0.08, 0.07))
TOWER_AND_BOX = [("blue", "block"), ("green", "block"), ("orange", "box"), ("red", "block")]


def perceive(frame, up=UP):
    return GeometricPerceiver().perceive(frame, up, ())


@pytest.fixture(scope="module")
def scene():
    return picture([*TOWER, BOX])


@pytest.mark.parametrize("table", [(240, 240, 240), (25, 25, 25), GREEN, (150, 90, 50)])
def test_a_tower_and_a_box_are_found_and_named_on_any_table(table):
    frame, names = picture([*TOWER, BOX], table=table)
    detections = perceive(frame)
    assert matches(detections, names) == TOWER_AND_BOX
    assert {color_name(frame.color.rgb[each.mask]) for each in detections} == {
        "red",
        "green",
        "blue",
        "orange",
    }
    assert all(each.score is None for each in detections)


@pytest.mark.parametrize(
    ("eye", "noise_m"), [((0.6, -0.5, 0.25), 0.001), ((0.1, -0.3, 0.5), 0.003), ((0, -0.5, 0.5), 0)]
)
def test_low_steep_noisy_and_perfect_cameras(eye, noise_m):
    frame, names = picture([*TOWER, BOX], eye, noise_m=noise_m)
    assert matches(perceive(frame), names) == TOWER_AND_BOX


def test_blocks_are_told_from_pads_and_trays_of_their_own_colour():
    slabs = [
        Slab("pad", RED, (-0.12, 0, 0), (0.1, 0.1, 0.002)),
        Slab("on", RED, (-0.12, 0, 0.002)),
        *tray("tray", YELLOW, 0.1, 0),
        Slab("in", YELLOW, (0.1, 0, 0.003)),
    ]
    frame, names = picture(slabs)
    assert matches(perceive(frame), names) == [
        ("in", "block"),
        ("on", "block"),
        ("pad", "pad"),
        ("tray", "tray"),
    ]


def test_a_gray_pad_on_a_gray_table_is_a_thing_and_a_shadow_is_not():
    slabs = [Slab("pad", (70, 70, 70), (-0.15, 0.1, 0), (0.1, 0.1, 0.002)), BOX]
    frame, names = picture(slabs, table=(150, 150, 150))
    assert matches(perceive(frame), names) == [("orange", "box"), ("pad", "pad")]


def test_touching_cubes_of_one_colour_are_several_and_a_bar_is_one():
    slabs = [
        Slab("lower", RED, (-0.15, 0, 0)),
        Slab("upper", RED, (-0.15, 0, 0.04)),
        Slab("left", BLUE, (0, 0.05, 0), yaw=0),
        Slab("right", BLUE, (0.04, 0.068, 0), yaw=0),
        Slab("bar", GREEN, (0.12, -0.08, 0), (0.16, 0.04, 0.04)),
    ]
    frame, names = picture(slabs)
    assert matches(perceive(frame), names) == sorted((slab.name, "block") for slab in slabs)


def test_a_carton_is_no_tower_of_cubes():
    frame, names = picture([Slab("carton", RED, (0, 0, 0), (0.05, 0.05, 0.11))])
    assert [name for name, _ in matches(perceive(frame), names)] == ["carton"]


def test_a_small_carton_with_print_on_it_is_no_tower_of_cubes():
    frame, names = picture([Slab("carton", RED, (0, 0, 0), (0.04, 0.04, 0.08))])
    rows, columns = np.indices(names.shape)
    rgb = frame.color.rgb.copy()
    rgb[..., 1:] += ((names == "carton") * ((rows + columns) % 3) * 0.11 * rgb[..., 0]).astype(np.uint8)[
        ..., None
    ]
    assert found(replace(frame, color=Color(rgb)), names) == ["carton"]


def test_a_printed_label_is_part_of_its_box():
    slabs = [replace(BOX, yaw=0), Slab("orange", BLUE, (0.1, -0.01, 0.02), (0.04, 0.0004, 0.03), 0)]
    frame, names = picture(slabs)
    assert matches(perceive(frame), names) == [("orange", "box")]


def test_the_robot_is_no_thing_and_the_bar_that_it_cuts_in_two_is_one():
    slabs = [
        Slab("bar", GREEN, (0, 0.05, 0), (0.18, 0.04, 0.04), 0),
        Slab("arm", RED, (0, -0.03, 0), (0.03, 0.03, 0.25)),
    ]
    frame, names = picture(slabs)
    assert matches(perceive(replace(frame, ignore=(names == "arm")[::2, ::2])), names) == [("bar", "block")]


@pytest.mark.parametrize("eye", [(0, -0.6, 0.4), (0.4, -0.45, 0.4)])
def test_a_tray_that_a_post_cuts_in_two_is_one(eye):
    post = Slab("post", RED, (eye[0] * 0.25, eye[1] * 0.25, 0), (0.03, 0.03, 0.2), 0)
    frame, names = picture([*tray("tray", YELLOW, 0, 0), post], eye)
    assert matches(perceive(replace(frame, ignore=names == "post")), names) == [("tray", "tray")]


def test_things_of_one_height_are_not_taken_for_a_shelf():
    slabs = [
        replace(BOX, name=f"box {x} {y}", base=(x, y, 0)) for x in (-0.17, 0, 0.17) for y in (-0.1, 0.15)
    ]
    frame, names = picture(slabs)
    assert matches(perceive(frame), names) == sorted((slab.name, "box") for slab in slabs)


def test_a_table_seen_from_across_the_room_is_one_thing_with_its_legs():
    legs = [Slab("table", TABLE, (x, -0.3, -0.7), (0.05, 0.05, 0.67), 0) for x in (-0.45, 0.45)]
    top = Slab("table", TABLE, (0, 0, -0.03), (1.001, 0.701, 0.0301), 0)
    frame, names = picture([BOX, top, *legs], eye=(0.3, -1.5, 0.6))
    detections = perceive(frame)
    assert matches(detections, names) == [("orange", "box"), ("table", "object")]
    assert (sum(each.mask for each in detections) > 0)[names == "table"].mean() > 0.9


def found(frame, names):
    return [name for name, _ in matches(perceive(frame), names)]


def printed(frame, where, seed=0):
    """Covered in blotches of any colour, 6 pixels across."""
    rows, columns = np.indices(where.shape) // 6
    blotches = np.random.default_rng(seed).integers(0, 256, (rows.max() + 1, columns.max() + 1, 3), np.uint8)
    return replace(frame, color=Color(np.where(where[..., None], blotches[rows, columns], frame.color.rgb)))


def without_depth(frame, where):
    return replace(frame, depth=replace(frame.depth, depth_m=frame.depth.depth_m * ~where))


@pytest.mark.parametrize("seed", range(3))
def test_printed_boxes_that_are_stacked_or_touch_are_one_thing_each(seed):
    slabs = [
        Slab("lying", WHITE, (-0.1, 0, 0), (0.24, 0.17, 0.05), 0.2),
        Slab("on it", WHITE, (-0.1, 0.02, 0.05), (0.1, 0.05, 0.14), 0.6),
        Slab("beside it", WHITE, (0.08, 0.05, 0), (0.1, 0.08, 0.2), 0.2),
    ]
    frame, names = picture(slabs, eye=(0.05, -0.65, 0.55))
    assert found(printed(frame, names != "", seed), names) == ["beside it", "lying", "on it"]


def test_a_printed_box_that_another_hides_the_middle_of_is_one():
    slabs = [
        Slab("behind", WHITE, (0, 0.1, 0), (0.3, 0.06, 0.08), 0),
        Slab("in front", WHITE, (0, -0.02, 0), (0.07, 0.05, 0.25), 0),
    ]
    frame, names = picture(slabs, eye=(0, -0.7, 0.5))
    assert found(printed(frame, names != ""), names) == ["behind", "in front"]


def test_things_with_no_height_or_no_depth_are_found_and_marked_as_weak():
    slabs = [
        Slab("pen", BLUE, (-0.15, -0.05, 0), (0.14, 0.01, 0.001), 0.7),
        Slab("stapler", BLACK, (0.12, 0, 0), (0.13, 0.04, 0.04)),
    ]
    frame, names = picture(slabs, lens=VGA)
    detections = perceive(without_depth(frame, names == "stapler"))
    assert matches(detections, names) == [("pen", "object"), ("stapler", "object")]
    assert [each.score for each in detections] == [0.5, 0.5]


@pytest.mark.parametrize(
    ("name", "kinds"),
    [
        ("mix_1_7", ["soda can"]),
        ("mix_1_17", ["peach"]),
        ("office_5_2", ["laptop", "monitor", "keyboard"]),
    ],
)
def test_real_things_whose_depth_is_torn_are_one_region_each(name, kinds):
    """Gloss on a can, a fruit that is too near, and dark screens on their feet."""
    loaders = stills.hots(needs.shared("tables/hots"), tuning=True)
    still = next(load for load in loaders if load.args[1] == name)()
    masks = perceive_masks(GeometricPerceiver(), still)
    for thing in (thing for thing in still.things if thing.kind in kinds):
        assert sum(thing.outline[mask].mean() > 0.5 for mask in masks) == 1, thing.kind


def test_a_glass_is_found_by_its_edges_though_it_has_the_tables_colour_and_no_depth():
    frame, _ = picture([BOX], lens=VGA)
    _, names = picture([BOX, Slab("glass", WHITE, (-0.1, 0, 0), (0.07, 0.07, 0.11))], lens=VGA)
    glass = names == "glass"
    walls = glass & ~binary_erosion(glass, iterations=5)
    rgb = np.where(walls[..., None], 0.7 * frame.color.rgb, frame.color.rgb).astype(np.uint8)
    assert found(without_depth(replace(frame, color=Color(rgb)), glass), names) == ["glass", "orange"]


def test_what_lies_beyond_a_range_filter_is_no_thing():
    frame, _ = picture([BOX], eye=(0, -1.1, 0.7))
    far = frame.depth.depth_m > 1.7
    assert not any(each.mask[far].mean() > 0.02 for each in perceive(without_depth(frame, far)))


def test_glare_is_no_thing_even_where_it_blinds_the_depth():
    frame, names = picture([BOX])
    rows, columns = np.indices(names.shape)
    glare = np.exp(-((rows - 150) ** 2 + (columns - 90) ** 2) / 35**2)
    rgb = frame.color.rgb + glare[..., None] * (255 - frame.color.rgb)
    frame = without_depth(replace(frame, color=Color(rgb.astype(np.uint8))), glare > 0.9)
    assert found(frame, names) == ["orange"]


def test_a_cable_is_no_thing_and_does_not_join_two():
    slabs = [
        Slab("left", BLACK, (-0.25, 0, 0), (0.1, 0.06, 0.03), 0),
        Slab("right", BLACK, (0.25, 0, 0), (0.1, 0.06, 0.03), 0),
        Slab("", BLACK, (0, 0, 0), (0.45, 0.005, 0.002), 0),
    ]
    assert found(*picture(slabs)) == ["left", "right"]


def test_a_knot_in_a_cable_is_no_thing():
    slabs = [
        Slab("pen", BLUE, (0, -0.12, 0), (0.14, 0.012, 0.001), 0),
        Slab("", BLACK, (0, 0.05, 0), (0.9, 0.005, 0.002), 0),
        Slab("", BLACK, (0, 0.05, 0), (0.025, 0.025, 0.002), 0.8),
    ]
    assert found(*picture(slabs)) == ["pen"]


def test_a_room_has_its_door_poster_and_chair_and_no_wall_or_floor():
    frame_parts = [(x, y) for x in (-1.5, -1.1) for y in (0.3, 0.7)]
    slabs = [
        Slab("", WHITE, (0, 1.5, -0.7), (8, 0.1, 3), 0),
        Slab("door", BLACK, (1.1, 1.45, -0.7), (0.9, 0.002, 1.6), 0),
        Slab("poster", WHITE, (-0.3, 1.45, 0.2), (0.6, 0.002, 0.7), 0),
        Slab("chair", RED, (-1.3, 0.5, -0.28), (0.45, 0.45, 0.04), 0),
        Slab("chair", RED, (-1.3, 0.71, -0.24), (0.45, 0.03, 0.45), 0),
        *(Slab("chair", RED, (x, y, -0.7), (0.04, 0.04, 0.42), 0) for x, y in frame_parts),
        Slab("table", TABLE, (0, 0, -0.03), (1.001, 0.701, 0.0301), 0),
    ]
    frame, names = picture(slabs, eye=(-0.2, -3, 0.8), noise_m=0.004)
    frame = without_depth(printed(frame, names == "poster"), names == "door")
    assert found(frame, names) == ["chair", "door", "poster", "table"]


def test_a_shelfs_compartment_has_its_things_and_no_sides():
    slabs = [
        Slab("", TABLE, (0, 0.2, 0), (1.0, 0.01, 0.6), 0),
        Slab("", TABLE, (0, 0.05, 0.26), (1.0, 0.3, 0.01), 0),
        *(Slab("", TABLE, (x, 0.05, 0), (0.005, 0.3, 0.26), 0) for x in (-0.2, 0.2)),
        Slab("book", BLUE, (-0.1, 0.05, 0), (0.03, 0.14, 0.19), 0.3),
        replace(BOX, base=(0.07, 0.05, 0)),
    ]
    pose = make_pose((0, 0, 0.12)) @ looking_from((0, -0.5, 0.08))
    assert found(*picture(slabs, pose=pose)) == ["book", "orange"]


@pytest.mark.parametrize(
    "change", [{"color": None}, {"world_from_camera": None}], ids=["no colour", "no pose"]
)
def test_colour_and_pose_are_optional(scene, change):
    frame, names = scene
    assert matches(perceive(replace(frame, **change)), names) == TOWER_AND_BOX


def test_any_up_and_a_pose_that_leans(scene):
    frame, names = scene
    y_up_and_leaning = make_pose((3, 1, 2), (-0.69, 0, 0, 0.72)) @ frame.world_from_camera
    assert (
        matches(perceive(replace(frame, world_from_camera=y_up_and_leaning), (0, 2, 0)), names)
        == TOWER_AND_BOX
    )


def test_masks_are_in_the_pixels_of_a_colour_camera_with_its_own_lens_and_pose(scene):
    pose = scene[0].world_from_camera @ make_pose((0.025, 0, 0))
    lens = Intrinsics(620, 620, 300, 190, 640, 360)
    color, names = picture([*TOWER, BOX], lens=lens, pose=pose)
    depth = replace(scene[0].depth, world_from_camera=scene[0].world_from_camera)
    assert matches(perceive(Frame(0.0, pose, depth, Color(color.color.rgb, lens))), names) == TOWER_AND_BOX


def test_larger_colour_with_no_intrinsics_is_registered_to_the_depth(scene):
    color, names = picture([*TOWER, BOX], lens=VGA)
    assert matches(perceive(replace(scene[0], color=color.color)), names) == TOWER_AND_BOX


def test_masks_are_no_larger_than_a_colour_picture_that_is_smaller_than_the_depth(scene):
    frame = replace(picture([*TOWER, BOX], lens=VGA)[0], color=scene[0].color)
    assert [name for name, _ in matches(perceive(frame), scene[1])] == ["blue", "green", "orange", "red"]


def overlaps_with_truth(detections, names):
    truths = [names == name for name in ("red", "green", "blue", "orange")]
    return [max((truth & d.mask).sum() / (truth | d.mask).sum() for d in detections) for truth in truths]


def test_colour_gives_outlines_the_detail_that_coarse_depth_lacks(scene):
    color, names = picture([*TOWER, BOX], lens=VGA)
    detections = perceive(replace(scene[0], color=color.color))
    assert np.mean(overlaps_with_truth(detections, names)) > 0.92
    for each in detections:
        rows, columns = each.mask.nonzero()
        assert each.box == (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)


def test_noisy_depth_gives_sharp_outlines_that_keep_off_the_robot():
    frame, names = picture([*TOWER, BOX], lens=VGA, noise_m=0.005)
    assert min(overlaps_with_truth(perceive(frame), names)) > 0.93
    # On an odd column, which a halved view leaves out.
    wire = np.zeros(names.shape, bool)
    wire[:, int(np.nonzero(names == "orange")[1].mean()) | 1] = True
    detections = perceive(replace(frame, ignore=wire))
    assert matches(detections, names) == TOWER_AND_BOX
    assert not any((each.mask & wire).any() for each in detections)


def test_an_empty_table_no_readings_and_no_depth_give_nothing(scene):
    frame = scene[0]
    assert perceive(picture([])[0]) == []
    assert perceive(replace(frame, depth=replace(frame.depth, depth_m=frame.depth.depth_m * 0))) == []
    assert perceive(replace(frame, depth=None)) == []


@pytest.mark.filterwarnings("error::RuntimeWarning")
@given(
    st.integers(1, 70),
    st.integers(1, 70),
    st.sampled_from([1, 4, 9]),
    st.sampled_from([0, 0.03, 0.9, 50]),
    st.integers(0, 99),
)
def test_any_picture_gives_masks_that_are_not_empty_and_do_not_overlap(height, width, tile, relief_m, seed):
    rng = np.random.default_rng(seed)
    rows, columns = np.indices((height, width)) // tile
    tiles = (rng.random((70, 70, 4)) * (rng.random((70, 70, 1)) < 0.3))[rows, columns]
    depth_m = np.maximum(0, 1 - relief_m * tiles[..., 0]).astype(np.float32)
    depth = Depth(depth_m, Intrinsics(200, 200, width / 2, height / 2, width, height))
    frame = Frame(0.0, np.diag((1.0, -1, -1, 1)), depth, Color((tiles[..., 1:] * 255).astype(np.uint8)))
    masks = [each.mask for each in perceive(frame)]
    assert all(mask.any() and mask.shape == (height, width) for mask in masks)
    assert np.max(sum(masks)) <= 1


def test_warming_up_compiles_every_loop_that_a_frame_needs():
    """In a process of its own, since other tests have run the loops in this one."""
    script = """
import pickle, sys
from numba.extending import is_jitted
from chronostream_service.perception import geometric

modules = [module for name, module in sys.modules.items() if name.startswith(geometric.__name__)]
jitted = {each for module in modules for each in vars(module).values() if is_jitted(each)}
loops = {each for each in jitted if each.targetoptions.get("nogil")}
geometric.warm_up()
warmed = {loop: list(loop.signatures) for loop in loops}
assert not [loop.__name__ for loop in loops if len(loop.signatures) != 1]
geometric.GeometricPerceiver().perceive(pickle.load(sys.stdin.buffer), (0, 0, 1), ())
assert warmed == {loop: loop.signatures for loop in loops}
"""
    noisy = picture([*TOWER, BOX], lens=VGA, noise_m=0.005)[0]
    subprocess.run([sys.executable, "-c", script], input=pickle.dumps(noisy), check=True)


@pytest.mark.parametrize("rig", ["VGA", "320×240", "chequered table, JPEG", "3× depth noise"])
def test_the_simulators_faulty_camera(rig):
    needs.module("mujoco")
    from chronostream_lab.bench.perception_accuracy import score_geometric
    from chronostream_lab.bench.perception_scenes import RIGS

    tally = score_geometric(RIGS[rig], range(4))
    assert min(tally.figures()[name] for name in ("recall", "precision", "named_right")) > 0.95, tally.faults
