"""Grasps as arrays of poses, and the costs that rank them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from chronostream_memory.geometry.arrays import Floats, Ints, Mask, Points, vec3
from chronostream_memory.planning.bodies import Body
from chronostream_memory.planning.hands import tilts_rad
from chronostream_memory.planning.planner import Grip, Hand
from chronostream_memory.planning.voxel_kernels import ROOMY_M

PALM_GAP_M = 0.006
FINGER_GAP_M = 0.012
"""On each side of a body, for fingers that can be opened part of the way."""
SAME_PLACE_M, OFF_LINE_M = 0.004, 0.01

# The costs of a grasp, which only rank it against others.
TOUCHING_COST, OTHER_DEPTH_COST = 3.0, 0.7
HANDLE_COST, PART_COST = 3.5, 0.5
_ANGLED_COST, _SIDE_COST = 4.0, 4.5
_SAME_SIDES_COST, _SAME_GRASP_COST = 2.5, 20.0
_SAME_WAY, _SAME_SIDES = math.cos(math.radians(20)), math.cos(math.radians(44))


@dataclass(frozen=True)
class Grasps:
    poses: Floats
    """N×4×4: `map_from_gripper`."""
    widths_m: Floats
    costs: Floats

    def __len__(self) -> int:
        return len(self.poses)

    def __getitem__(self, chosen: Mask | Ints) -> "Grasps":
        return Grasps(*(getattr(self, field.name)[chosen] for field in fields(self)))

    def costing(self, more: Floats | float) -> "Grasps":
        return Grasps(self.poses, self.widths_m, self.costs + more)

    def openings_m(self, hand: Hand) -> Floats:
        wanted_m = self.widths_m + 2 * FINGER_GAP_M if hand.sets_width else np.full(len(self), np.inf)
        return np.asarray(np.minimum(wanted_m, hand.max_width_m))


def grasps_at(
    origins: Points,
    approaches: Floats,
    closings: Floats,
    widths_m: Floats | float,
    costs: Floats | float,
) -> Grasps:
    poses = np.tile(np.eye(4), (len(origins), 1, 1))
    poses[:, :3, 1], poses[:, :3, 2], poses[:, :3, 3] = closings, approaches, origins
    poses[:, :3, 0] = np.cross(poses[:, :3, 1], poses[:, :3, 2])
    each = np.zeros(len(origins))
    return Grasps(poses, each + widths_m, each + costs)


def joined(groups: Sequence[Grasps]) -> Grasps:
    none = Grasps(np.zeros((0, 4, 4)), np.zeros(0), np.zeros(0))
    return Grasps(
        *(np.concatenate([getattr(each, f.name) for each in (none, *groups)]) for f in fields(Grasps))
    )


def tilt_costs(poses: Floats) -> Floats:
    """An arm reaches most places from above."""
    return np.asarray(np.interp(tilts_rad(poses), np.radians([0, 45, 90]), [0, _ANGLED_COST, _SIDE_COST]))


def clearance_cost(clearance_m: Floats | float) -> Floats:
    """Of passing close to something: 0 with room to spare."""
    return np.asarray(TOUCHING_COST * (1 - np.minimum(clearance_m, ROOMY_M) / ROOMY_M))


def grip_of(body: Body, pose: Floats) -> Grip:
    return Grip(vec3(pose[:3, 3] - body.box.center), vec3(pose[:3, 2]), vec3(pose[:3, 1]))


def repeat_costs(body: Body, grasps: Grasps, failed: Sequence[Grip]) -> Floats:
    """Any grasp that is like one that failed comes after those that are not."""
    costs = np.zeros(len(grasps))
    for grip in failed:
        same_sides = np.abs(grasps.poses[:, :3, 1] @ grip.closing) > _SAME_SIDES
        same = is_like(body, grasps, grip, SAME_PLACE_M)
        costs += np.where(same, _SAME_GRASP_COST, _SAME_SIDES_COST * same_sides)
    return costs


def is_like(body: Body, grasps: Grasps, grip: Grip, within_m: float) -> Mask:
    poses = grasps.poses
    near = np.linalg.norm(poses[:, :3, 3] - body.box.center - grip.offset_m, axis=1) < within_m
    turned_alike = (poses[:, :3, 2] @ grip.approach > _SAME_WAY) & (
        np.abs(poses[:, :3, 1] @ grip.closing) > _SAME_WAY
    )
    return np.asarray(near & turned_alike)
