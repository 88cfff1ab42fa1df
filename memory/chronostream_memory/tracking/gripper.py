"""What the robot reports: where its arm is, and what it holds."""

import math

import numpy as np

from chronostream_memory.geometry.arrays import Pose, vec3
from chronostream_memory.geometry.poses import Transform, invert, make_pose, transform
from chronostream_memory.graph.inputs import Robot
from chronostream_memory.graph.model import Gripper
from chronostream_memory.tracking import arm, lifecycle, motion, shapes
from chronostream_memory.tracking.state.fold_state import FoldState
from chronostream_memory.tracking.state.track import Track

MAX_PATH = 256
_PATH_STEP_M = 0.02
_FURNITURE_M = (
    0.4  # A thing with two sides this long is gripped by a handle, and only cameras say if it moves.
)


def apply(state: FoldState, robot: Robot) -> None:
    ledger, pose = state.ledger, state.map_from_client @ robot.world_from_gripper
    position = vec3(pose[:3, 3])
    ledger.arm = [
        (*vec3(transform(state.map_from_client, sphere[:3])), float(sphere[3])) for sphere in robot.spheres
    ]
    for action in ledger.actions:
        moved_on = not action.path or math.dist(action.path[-1], position) > _PATH_STEP_M
        if action.end is None and moved_on and len(action.path) < MAX_PATH:
            action.path.append(position)

    if ledger.gripper is None:
        for track in arm.tracks_of(state, pose):
            lifecycle.evict(state, track)
    load = next((track for track in state.active() if track.held), None)
    grasped = _grasped(state, robot, pose, load)
    if load and load is not grasped:
        _release(load, robot.t)
    if grasped:
        _hold(state, grasped, pose, robot.t)
    ledger.gripper = state.change.gripper = Gripper(
        robot.t,
        Transform.of(pose),
        robot.width_m,
        grasped.id if grasped else None,
        state.origin.name,
        state.origin.map,
    )


def _grasped(state: FoldState, robot: Robot, pose: Pose, load: Track | None) -> Track | None:
    if robot.holding is False:
        return None
    if isinstance(robot.holding, str) and (named := state.find(robot.holding)):
        return named
    contact_m = state.profile.contact_m
    if load:
        before = state.ledger.gripper
        return (
            load
            if robot.holding or (before and abs(robot.width_m - before.width_m) < contact_m / 2)
            else None
        )
    position = pose[:3, 3]
    meant = {action.object for action in state.ledger.actions if action.end is None}
    between = []
    for track in state.near(vec3(position), 2 * contact_m):
        gap_m = math.dist(track.box.nearest_to(position), position)
        across_m = float(np.abs(pose[:3, 1] @ track.box.axes) @ track.box.size)
        # With no word from the client, fingers as far apart as the object is wide have closed on it.
        pinched = gap_m == 0 and abs(across_m - robot.width_m) < contact_m / 2
        gripped = pinched or (robot.holding and gap_m <= 2 * contact_m)
        free = track.confirmed and not (track.missing or track.presence.enclosed or track.presence.anchored)
        if gripped and free and sorted(track.box.size)[1] < _FURNITURE_M:
            between.append((gap_m + abs(across_m - robot.width_m) - contact_m * (track.id in meant), track))
    return min(between, key=lambda pair: pair[0])[1] if between else None


def _hold(state: FoldState, track: Track, map_from_gripper: Pose, t: float) -> None:
    departure = motion.depart(state, track, t)
    if (gripper_from_box := track.presence.gripper_from_box) is None:
        center = np.array(track.box.center)
        if math.dist(center, map_from_gripper[:3, 3]) > track.box.radius_m + 2 * state.profile.contact_m:
            shapes.carry(track, make_pose(map_from_gripper[:3, 3] - center))
        gripper_from_box = Transform.of(invert(map_from_gripper) @ _pose_of(track))
        track.grip(gripper_from_box)
        track.revise_departure(watched=True, left=max(departure.left, t), noticed=t)
        track.find()
        track.show("held")
    wanted = map_from_gripper @ gripper_from_box.matrix
    # The box stays upright, so only the gripper's turn about the vertical is passed on.
    turn_rad = math.atan2(wanted[1, 0], wanted[0, 0]) - track.box.yaw_rad
    offset = np.array([*(wanted[:3, 3] - track.box.center), turn_rad])
    shapes.carry(track, shapes.offset_pose(track.box.center, offset))
    motion.add_fix(state, track, t)


def _release(track: Track, t: float) -> None:
    track.release(t)
    states = set(track.visibility.views.values())
    track.show("visible" if "visible" in states else "occluded" if states else "out_of_view")


def _pose_of(track: Track) -> Pose:
    return make_pose(track.box.center, track.box.quaternion_xyzw)
