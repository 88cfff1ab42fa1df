"""Moves planned from rendered depth, and checked against the solids that were rendered."""

import itertools
import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation, Slerp

from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.poses import invert, transform
from chronostream_memory.planning.binding import admit
from chronostream_memory.planning.goals import Instruction, Relations, Wanted
from chronostream_memory.planning.loop import take_turn
from chronostream_memory.planning.obstacles import obstacles
from chronostream_memory.planning.planner import Hand
from chronostream_memory.planning.task import Task
from chronostream_memory.planning.workcell import Workcell
from tests.support.blocks_world import Table
from tests.support.solids import GROUND, LENS, Sitting, Solid, standing
from tests.support.studio import looking

ABOVE, LEVEL = looking((-0.5, 0, 0.55), (0, 0, 0.05)), looking((-0.45, 0, 0.32), (0, 0, 0.14))
BLOCK = standing("block", 0, -0.15, (0.04, 0.04, 0.04))
POST = standing(None, 0, 0, (0.05, 0.05, 0.2), form="can")
# The open fingers, and the palm and wrist behind them.
HAND = np.array(
    [
        (x, side * y, z)
        for x in (-0.01, 0.01)
        for side in (-1, 1)
        for y in (0.04, 0.05)
        for z in (0.005, -0.02)
    ]
    + list(itertools.product((-0.02, 0, 0.02), np.linspace(-0.05, 0.05, 5), np.linspace(-0.045, -0.29, 12)))
)


def vessel(label, radius_m, height_m, handle=False):
    """A ring of staves on a floor. Its handle points along +y."""
    staves = [
        standing(
            label,
            radius_m * math.cos(a),
            radius_m * math.sin(a),
            (0.005, radius_m * 0.42, height_m),
            yaw_rad=a,
        )
        for a in np.arange(16) * math.pi / 8
    ]
    grip = [standing(label, 0, radius_m + 0.018, (0.012, 0.036, 0.05), z=0.02)] * handle
    return [*staves, *grip, standing(label, 0, 0, (2 * radius_m, 2 * radius_m, 0.005), form="can")]


class Scene:
    def __init__(self, solids, pose=ABOVE, **shown):
        self.solids, self.pose, self.sitting = solids, pose, Sitting("tabletop")
        self.sitting.show([GROUND, *solids], pose, frames=4, **shown)

    def plan(self, goal, **hand):
        goal = Instruction(goal) if isinstance(goal, str) else Relations((goal,))
        task = Task("task", (goal,), Hand(**hand), "search", 3, 30.0)
        self.task = admit(task, self.sitting.history.at(), model_at_hand=False)
        return self.next()

    def next(self):
        self.task = take_turn(self.task, self.sitting.history.at(), lambda: 0.0, patient=False).task
        return self.task.open.move if self.task.open else self.task.verdict

    def gap_m(self, move, label):
        """The least distance of the hand and the load from the other solids. It must miss the table too."""
        loads = [solid for solid in self.solids if solid.label == label]
        held = transform(invert(move.grasp.pose), np.vstack([_skin(solid) for solid in loads]))
        least_m, taken = math.inf, False
        for start, end in itertools.pairwise(move.waypoints):
            taken |= start.closed
            turns = Slerp((0, 1), Rotation.from_quat([start.quaternion_xyzw, end.quaternion_xyzw]))
            for share in np.linspace(0, 1, 25):
                points = turns(share).apply(np.vstack([HAND, held]) if start.closed else HAND)
                points += np.add(start.position, share * np.subtract(end.position, start.position))
                assert points[:, 2].min() > -0.004, "it hits the table"
                assert taken or all(_outside_m(each, points) > 0 for each in loads), (
                    "it hits what it is to grasp"
                )
                least_m = min(
                    [least_m, *(_outside_m(each, points) for each in self.solids if each.label != label)]
                )
        return least_m


def _skin(solid):
    corners = np.array(list(itertools.product((-0.5, 0, 0.5), repeat=3)))
    corners[:, :2] *= 0.7 if solid.form == "can" else 1
    return solid.box.center + (corners * solid.box.size) @ solid.box.axes.T


def _outside_m(solid, points):
    beyond = np.abs(solid.box.local(points)) - np.divide(solid.box.size, 2)
    if solid.form == "can":
        beyond[:, :2] = (
            np.linalg.norm(solid.box.local(points)[:, :2], axis=1, keepdims=True) - solid.box.size[0] / 2
        )
    return beyond.max(axis=1).min()


def turn_of(move):
    return (move.release.pose @ invert(move.grasp.pose))[:3, :3]


def at(*position):
    return Wanted("at", "block", position=position)


@pytest.fixture(scope="module")
def posted():
    return Scene([BLOCK, POST])


@pytest.mark.parametrize("clearance_m", [0.002, 0.05])
def test_the_sweep_keeps_its_clearance_from_a_thing_with_no_name(posted, clearance_m):
    assert posted.gap_m(posted.plan(at(0, 0.15, 0.02), clearance_m=clearance_m), "block") >= clearance_m


def test_the_sweep_stays_out_of_what_it_must_keep_out_of():
    scene, wall = Scene([BLOCK]), standing(None, 0, 0, (0.2, 0.02, 0.12))
    scene.solids = [BLOCK, wall]
    assert scene.gap_m(scene.plan(at(0, 0.15, 0.02)), "block") < 0
    assert scene.gap_m(scene.plan(at(0, 0.15, 0.02), keep_out=(wall.box,)), "block") > 0


@pytest.mark.parametrize(
    "place", [(0.1, 0, 0.02), (-0.1, 0.9, 0.02)], ids=["in a shadow", "out of the picture"]
)
def test_a_place_that_was_not_seen_is_asked_for(posted, place):
    verdict = posted.plan(at(*place))
    assert verdict.status == "observe" and math.dist(verdict.look_at, place) < 0.05


def test_an_action_goes_stale_when_a_thing_with_no_name_comes_into_its_way():
    scene = Scene([BLOCK])
    first = scene.plan(at(0, 0.15, 0.02))
    scene.sitting.show([GROUND, BLOCK], ABOVE, frames=4)
    assert scene.next() is first
    scene.solids = [BLOCK, POST]
    scene.sitting.show([GROUND, BLOCK, POST], ABOVE, frames=4)
    assert scene.gap_m(first, "block") < 0 < scene.gap_m(scene.next(), "block")


def test_a_shelf_is_entered_and_left_from_the_side():
    boards = [standing(None, 0.1, 0, (0.2, 0.4, 0.01), z=z) for z in (0.08, 0.25)]
    walls = [standing(None, 0.1, y, (0.2, 0.01, 0.26)) for y in (-0.2, 0.2)]
    shelf = [*boards, *walls, standing(None, 0.2, 0, (0.01, 0.4, 0.26))]
    can = standing("can", 0.07, 0.05, (0.05, 0.05, 0.09), z=0.09, form="can")
    scene = Scene([can, *shelf], LEVEL)
    for goal in (Wanted("held", "can"), Wanted("at", "can", position=(0.07, -0.08, 0.135))):
        move = scene.plan(goal)
        assert scene.gap_m(move, "can") > -0.002 and move.grasp.pose[0, 2] > 0.6
        assert move.waypoints[0].position[0] < 0.03
    assert scene.plan(Wanted("held", "can"), approaches=("top",)).status != "action"


def test_a_thing_is_not_moved_until_what_it_stands_on_has_been_seen():
    aloft = Scene([standing("block", 0, 0, (0.04, 0.04, 0.04), z=0.15)]).plan(at(0, 0.15, 0.02))
    assert aloft.status == "observe" and "its foot" in aloft.reason
    on_post = Scene([standing("block", 0, 0, (0.04, 0.04, 0.04), z=0.2), POST])
    assert on_post.gap_m(on_post.plan(at(0, 0.15, 0.02)), "block") > -0.002


def test_a_glint_with_no_depth_is_no_obstacle_but_a_black_post_is():
    def plan(hole):
        read = np.ones((LENS.height, LENS.width), dtype=bool)
        read[hole] = False
        return Scene([BLOCK], spoil=lambda *_: read).plan(Wanted("held", "block"), approaches=("top",))

    assert plan(np.s_[70:76, 169:175]).waypoints
    assert plan(np.s_[30:82, 160:185]).status == "observe"


def test_a_round_thing_is_held_only_across_its_middle():
    scene = Scene([standing("can", 0, 0, (0.06, 0.06, 0.12), form="can")])
    move, tried = scene.plan(Wanted("held", "can")), 0
    while scene.task.open and (tried := tried + 1) < 8:
        assert math.hypot(*move.grasp.position[:2]) < 0.02
        scene.task = scene.task.beyond_reach()
        move = scene.next()
    assert tried > 3


@pytest.mark.parametrize("label", ["can", "cylinder"])
def test_fingers_that_come_from_the_side_reach_the_middle_of_a_round_thing(label):
    scene = Scene([standing(label, 0, 0, (0.05, 0.05, 0.12), form="can")], LEVEL)
    move, short_m = scene.plan(Wanted("held", label), approaches=("side",)), []
    while scene.task.open and len(short_m) < 12:
        short_m.append(-np.dot(move.grasp.position[:2], move.grasp.pose[:2, 2]))
        scene.task = scene.task.beyond_reach()
        move = scene.next()
    assert len(short_m) > 3 and max(short_m) < 0.009 and short_m[0] < -0.004


def test_a_wide_tin_is_not_pinched_by_its_edge():
    tin = standing("tin", 0, 0, (0.16, 0.16, 0.09), form="can")
    assert "too wide" in Scene([tin]).plan(Wanted("held", "tin")).reason


@pytest.mark.parametrize("x_m", [0.03, 0.08], ids=["at its edge", "in its middle"])
def test_what_is_taken_from_a_low_board_is_neither_dropped_nor_pressed_into_the_table(x_m):
    can = standing("can", x_m, 0, (0.05, 0.05, 0.08), z=0.05, form="can")
    move = Scene([can, standing(None, 0.08, 0, (0.16, 0.3, 0.05))]).plan(
        Wanted("at", "can", position=(-0.1, 0, 0.04))
    )
    assert move.grasp.position[2] - move.release.position[2] == pytest.approx(0.048, abs=0.007)


def test_a_thing_whose_box_overlaps_a_low_one_still_reaches_down_to_the_table():
    scene = Scene([standing("mouse", 0, 0, (0.05, 0.12, 0.04)), standing("mat", 0, 0.08, (0.1, 0.1, 0.01))])
    cell = Workcell.of(scene.sitting.history.at(), Hand())
    mouse = cell.bodies[scene.sitting.the("mouse").id]
    assert cell.supports(mouse) and cell.extent(mouse).bottom_m == pytest.approx(0, abs=0.002)


def test_a_bowl_is_held_by_its_rim():
    scene = Scene(vessel("bowl", 0.075, 0.06), joined=True)
    move = scene.plan("set the bowl aside")
    scene.gap_m(move, "bowl")
    assert math.hypot(*move.grasp.position[:2]) == pytest.approx(0.075, abs=0.015)


def test_half_of_a_bowl_is_not_taken_for_a_thing_to_carry():
    staves = vessel("bowl", 0.06, 0.07)[:16]
    far = [Solid(None, each.box) for each in staves if each.box.center[0] > -0.01]
    near = [each for each in staves if each.box.center[0] <= -0.01]
    assert "only one side" in Scene(near + far, joined=True).plan("set the bowl aside").reason.lower()


def test_a_mug_is_turned_until_its_handle_points_the_way_asked():
    scene = Scene(vessel("mug", 0.045, 0.09, handle=True), joined=True)
    move = scene.plan(Wanted("facing", "mug", part="handle", direction=(-1, 0, 0)))
    scene.gap_m(move, "mug")
    assert turn_of(move) @ (0, 1, 0) == pytest.approx((-1, 0, 0), abs=0.3)
    assert scene.plan(Wanted("facing", "mug", part="handle", direction=(0, 1, 0))).status == "done"
    assert "cannot be told" in scene.plan(Wanted("facing", "mug", part="logo", direction=(1, 0, 0))).reason


def test_a_cup_is_turned_upside_down():
    scene = Scene(vessel("cup", 0.03, 0.1), joined=True)
    move = scene.plan(Wanted("upside_down", "cup"))
    scene.gap_m(move, "cup")
    assert turn_of(move)[2, 2] == pytest.approx(-1)


@pytest.mark.parametrize("way", [1, -1])
def test_a_bottle_is_stood_on_its_foot_and_not_on_its_neck(way):
    lying = tuple(Rotation.from_euler("x", 90, degrees=True).as_quat())
    body = Solid("bottle", Box((0, 0, 0.028), (0.056, 0.056, 0.13), lying), "can")
    neck = Solid("bottle", Box((0, way * 0.09, 0.028), (0.024, 0.024, 0.06), lying), "can")
    scene = Scene([body, neck], joined=True)
    move = scene.plan(Wanted("upright", "bottle"))
    scene.gap_m(move, "bottle")
    assert turn_of(move) @ (0, way, 0) == pytest.approx((0, 0, 1), abs=0.1)


def test_each_grasp_that_is_out_of_reach_is_followed_by_another_until_none_is_left():
    table = Table().add("red block").add("green pad", 0.2).begin("put the block on the pad")
    approaches = []
    while (action := table.next()) is table.task.open:
        approaches.append(action.move.grasp.pose[:3, 1:3])
        table.task = table.task.beyond_reach()
    assert len(approaches) > 3 and "could not reach" in action.reason and not table.task.attempts
    assert all(np.abs(a - b).max() > 0.3 for a, b in itertools.combinations(approaches, 2))


def test_a_book_is_held_by_its_spine_or_by_an_edge_that_stands_out():
    goal = Relations((Wanted("held", "book"),))
    assert "edge that stood out" in Table().add("red book", size=(0.2, 0.15, 0.03)).begin(goal).next().reason
    stands = Table().add("red book", size=(0.15, 0.03, 0.2)).begin(goal).next()
    juts = Table().add("gray box", 0.04, size=(0.2, 0.2, 0.1)).add("red book", z=0.1, size=(0.22, 0.15, 0.03))
    move = juts.begin(goal).next().move
    assert stands.move.width_m == move.width_m == pytest.approx(0.03) and move.grasp.position[0] < -0.06


def test_a_hand_over_ends_closed_at_the_pose_that_was_asked():
    level = tuple(Rotation.from_euler("y", 90, degrees=True).as_quat())
    wanted = Wanted("held", "carton", position=(0.2, 0.2, 0.3), quaternion_xyzw=level)
    move = Table().add("red carton", size=(0.05, 0.05, 0.15)).begin(Relations((wanted,))).next().move
    assert move.waypoints[-1].closed and move.end.center == pytest.approx((0.2, 0.2, 0.3))
    assert abs(np.dot(move.waypoints[-1].quaternion_xyzw, level)) == pytest.approx(1)
    assert turn_of(move)[2, 2] == pytest.approx(1)


def test_obstacles_hold_what_has_no_name_and_leave_out_what_is_asked(posted):
    past, region = posted.sitting.history.at(), (np.array([-0.2, -0.3, 0.025]), np.array([0.2, 0.3, 1]))
    _, centers = obstacles(past, 0.02, region, [posted.sitting.the("block").id])
    assert np.abs(centers[:, :2]).max() < 0.05 and centers[:, 2].max() == pytest.approx(0.2, abs=0.015)
    assert obstacles(past, 0.02, region, [])[1][:, 1].min() < -0.15
