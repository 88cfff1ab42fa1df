import math

import numpy as np
import pytest

from chronostream_lab.sim import Gripper, Sensor, Waypoint, World, tabletop
from chronostream_lab.sim.hand import Hand, hand
from chronostream_lab.sim.tabletop import TABLE_Z_M


def pick_and_place(gripper, grasp, yaw_rad, release, **options):
    turned, straight = (math.cos(yaw_rad / 2), math.sin(yaw_rad / 2), 0, 0), (1, 0, 0, 0)
    waypoints = [
        Waypoint((*grasp[:2], 0.95), turned, "open"),
        Waypoint(grasp, turned, "closed"),
        Waypoint((*grasp[:2], 0.95), turned, "closed"),
        Waypoint((*release[:2], 0.95), straight, "closed"),
        Waypoint(release, straight, "open"),
    ]
    return gripper.follow(waypoints, **options)


def robot_with(*things):
    world = World([*tabletop.table(), *things], Gripper.rig)
    return world, Gripper(world)


@pytest.mark.parametrize(
    "thing", [tabletop.cube("red"), tabletop.long_block("red"), tabletop.cover_box("red")]
)
def test_the_gripper_carries_things_by_friction_alone(thing):
    world, gripper = robot_with(thing.at(0.1, -0.1, TABLE_Z_M, 0.7))
    sensor, z = Sensor(world, tabletop.front_camera()), TABLE_Z_M + thing.size[2] / 2
    aloft = [
        (gripper.held, gripper.report(), sensor.capture())
        for _ in world.play(pick_and_place(gripper, (0.1, -0.1, z), 0.7, (-0.05, 0.15, z)), fps=5)
        if world.box(thing.id).bottom_m > TABLE_Z_M + 0.02
    ]
    held, report, shot = aloft[0]
    assert world.model.neq == 0
    assert (held, report.holding) == (thing.id, True)
    assert report.width_m == pytest.approx(thing.size[1], abs=0.001)
    assert shot.ignore.sum() > 200
    assert not (shot.ignore & shot.truth.mask(thing.id)).any()
    assert world.box(thing.id).center == pytest.approx((-0.05, 0.15, z), abs=0.002)
    assert world.box(thing.id).yaw_rad == pytest.approx(0, abs=0.02)


def test_a_slipping_grasp_drops_its_load_and_says_so():
    world, gripper = robot_with(tabletop.cube("red").at(0, 0, TABLE_Z_M))
    motion = pick_and_place(gripper, (0, 0, 0.77), 0, (0, 0.2, 0.77), slip_after_s=0.3)
    in_transit = [
        gripper.report() for _ in world.play(motion, fps=5) if gripper.closed and gripper.pose[1, 3] > 0.1
    ]
    assert {report.holding for report in in_transit} == {False}
    assert world.box("red block").center == pytest.approx((0, 0, 0.77), abs=0.02)


def test_the_gripper_goes_home_out_of_view():
    world, gripper = robot_with()
    world.run(gripper.follow([Waypoint((0, 0, 0.8), (1, 0, 0, 0), "open")]))
    world.run(gripper.home())
    assert Sensor(world, tabletop.front_camera()).capture().ignore is None


def test_a_tower_of_five_stands():
    base, *above = (tabletop.cube(color) for color in ("red", "green", "blue", "yellow", "purple"))
    world = World([*tabletop.table(), *tabletop.tower(base.at(0, 0, TABLE_Z_M), *above)])
    world.settle(3)
    assert world.box("purple block").center == pytest.approx((0, 0, TABLE_Z_M + 0.18), abs=0.001)
    assert world.touching("blue block") == {"green block", "yellow block"}


def test_a_shove_slides_about_as_far_as_asked():
    world = World([*tabletop.table(), tabletop.cube("red").at(0, 0, TABLE_Z_M)])
    world.settle()
    world.shove("red block", (0.06, -0.08))
    world.settle()
    assert world.box("red block").center[:2] == pytest.approx((0.06, -0.08), abs=0.015)


def test_a_sliding_cup_pushes_the_block_under_it_along():
    things = [
        tabletop.cube("red").at(0, 0, TABLE_Z_M),
        tabletop.cup("blue").at(0, 0, TABLE_Z_M),
        hand("right"),
    ]
    world = World([*tabletop.table(), *things], Hand.rig("right"))
    world.run(Hand(world, "right").move("blue cup", (0, 0.2, TABLE_Z_M), bow_m=0.05))
    assert world.box("red block").center == pytest.approx((0, 0.2, 0.77), abs=0.02)
    assert not Sensor(world, tabletop.front_camera()).capture().truth.mask("red block").any()


def test_a_scene_that_cannot_be_built_says_why():
    with pytest.raises(ValueError, match="two things have the id 'red block'"):
        World([tabletop.cube("red"), tabletop.cube("red")])
    with pytest.raises(ValueError, match="do not fit"):
        tabletop.scatter(np.random.default_rng(0), [tabletop.cube("red"), tabletop.cube("blue")], gap_m=1)
