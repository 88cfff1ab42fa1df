"""Robots and rooms as they are: arms in the picture, handles, cameras that disagree, and mirrors."""

from dataclasses import replace

import numpy as np
import pytest

from chronostream_memory.geometry.poses import make_pose
from chronostream_memory.graph.inputs import Robot
from tests.support.studio import Studio, looking

DOWN = (1, 0, 0, 0)


def names(studio):
    return sorted(thing.name for thing in studio.now.objects.values())


@pytest.mark.parametrize("reports_first", [True, False])
def test_an_unmasked_arm_is_no_object(reports_first):
    studio = Studio()
    studio.pose = looking((-0.6, 0.05, 0.55), (0, 0, 0.1))
    studio.put("red block", 0, 0)
    for step, y in enumerate([0.15] * 3 + list(np.linspace(0.15, 0, 6)) + [0] * 8):
        studio.put("white object hand", 0, y, 0.11, size=(0.05, 0.09, 0.07))
        studio.put("blue object wrist", 0, y, 0.18, size=(0.06, 0.06, 0.08))
        studio.put("white object forearm", 0.13, y, 0.22, size=(0.2, 0.05, 0.05))
        if step > 2 or reports_first:
            studio.send(Robot(studio.t, make_pose((0, y, 0.07), DOWN), 0.08, False))
        studio.play(0.1, keyframe=True)
    assert names(studio) == ["red block"]
    assert not studio.changes()


def test_a_shelf_whose_roof_runs_off_the_picture_does_not_take_its_contents_for_an_arm():
    studio = Studio()
    studio.pose = looking((-0.5, 0, 0.25), (0, 0, 0.1))
    studio.put("white object roof", 0, 0, 0.22, size=(0.14, 0.7, 0.012))
    studio.put("white object back", 0.07, 0, size=(0.012, 0.3, 0.22))
    studio.put("blue object board", 0, 0, size=(0.128, 0.3, 0.05))
    studio.put("red can", -0.04, 0, 0.05, size=(0.05, 0.05, 0.16))
    studio.send(Robot(studio.t, make_pose((-0.2, 0, 0.8), DOWN), 0.08, False))
    studio.play()
    assert "red can" in names(studio)


@pytest.mark.parametrize("size", [(0.2, 0.25, 0.15), (0.45, 0.5, 0.2)])
def test_a_cabinet_whose_handle_is_gripped_stays_where_it_is(size):
    studio = Studio()
    studio.pose = looking((-0.7, 0.1, 0.8), (0.2, 0, 0.1))
    studio.put("white cabinet", size[0] / 2, 0, size=size)
    studio.play()
    before = studio.the("white cabinet").box.center
    for x in [*np.linspace(-0.005, -0.12, 8), *[-0.12] * 10]:
        studio.send(Robot(studio.t, make_pose((x, 0, 0.1), DOWN), 0.015, True))
        studio.play(0.1)
    cabinet = studio.the("white cabinet")
    assert (cabinet.state, studio.now.gripper.holding) == ("visible", None)
    assert cabinet.box.center == pytest.approx(before, abs=0.01)
    assert not studio.changes()


@pytest.mark.parametrize("error_m", [(0, 0, 0), (0.01, 0, 0), (-0.009, 0.008, 0.009), (0, 0, -0.015)])
def test_a_second_camera_with_a_calibration_error_doubles_nothing_and_is_named(error_m):
    studio = Studio(fps=5)
    for key, y in (("red block", -0.08), ("green block", 0), ("blue block", 0.08)):
        studio.put(key, y / 2, y, size=(0.03, 0.03, 0.03))
    main, side = studio.pose, looking((0.35, -0.3, 0.45))
    for step in range(20):
        if step == 10:
            studio.put("red block", 0.08, -0.08)
        studio.pose = main
        studio.play(0.2)
        studio.pose, studio.t = side, studio.t - 0.2
        wrong = make_pose(error_m) @ side
        studio.play(0.2, camera="side", edit=lambda frame: replace(frame, world_from_camera=wrong))  # noqa: B023
    assert names(studio) == ["blue block", "green block", "red block"]
    assert [change[:2] for change in studio.changes()] == [("moved", "red block")]
    assert studio.the("green block").box.size == pytest.approx((0.03,) * 3, abs=0.005)
    assert list(studio.warnings()) == (["camera_misaligned"] if any(error_m) else [])


def test_a_camera_that_detects_nothing_is_no_reference_for_another():
    studio = Studio(fps=5)
    for key, y in (("red block", -0.08), ("green block", 0), ("blue block", 0.08)):
        studio.put(key, y / 2, y, size=(0.03, 0.03, 0.03))
    main, side = studio.pose, looking((0.35, -0.3, 0.45))
    for _ in range(6):
        studio.pose = main
        studio.play(0.2, detect=lambda _: [])
        studio.pose, studio.t = side, studio.t - 0.2
        studio.play(0.2, camera="side", keyframe=True)
    assert len(names(studio)) == 3
    assert studio.memory._state.cameras["side"].calibration_fits == 0


@pytest.mark.parametrize(("sill_m", "seen"), [(0.2, ["chair", "mirror"]), (0, ["chair", "chair"])])
def test_a_mirror_doubles_nothing_and_a_doorway_hides_nothing(sill_m, seen):
    studio = Studio("room", fps=5)
    for side in (-1, 1):
        studio.put(f"blue chair {side}", 1.2 * side, 0.3, size=(0.5, 0.5, 0.9))
        studio.put(f"white wall {side}", 0, 1.9 * side, size=(0.02, 2.2, 2.6))
    studio.put("white wall above", 0, 0, 2, size=(0.02, 1.6, 0.6))
    studio.put("white wall far", 4.5, 0, size=(0.02, 8, 2.6))
    if sill_m:
        studio.put("white wall below", 0, 0, size=(0.02, 1.6, sill_m))
    for y in np.linspace(-0.9, 0.2, 12):
        studio.pose = looking((-3.2, y, 1.5), (-0.5, 0, 0.7))
        studio.play(0.3, detect=lambda found: [each for each in found if each.label == "chair"])
    assert sorted(thing.label for thing in studio.now.objects.values()) == seen
    assert not studio.changes()


def test_a_tall_thing_in_the_gripper_when_the_robot_first_reports_is_not_its_arm():
    studio = Studio()
    studio.put("green bottle", 0, 0, size=(0.05, 0.05, 0.2))
    studio.play()
    studio.send(Robot(studio.t, make_pose((0, 0, 0.12), DOWN), 0.05, True))
    assert studio.the("green bottle").state == "held"
