"""Whether the hand and its load have room: at many poses, along a straight line, and through a turn."""

import itertools
import math
from dataclasses import dataclass

import cv2
import numpy as np

from chronostream_memory.geometry import cuboids
from chronostream_memory.geometry.arrays import Floats, Ints, Mask, Pose, vec3
from chronostream_memory.geometry.cuboids import CENTER, HALF, Cuboids
from chronostream_memory.language.wording import listed
from chronostream_memory.planning import hands
from chronostream_memory.planning.planner import RefusalCode
from chronostream_memory.planning.refusals import RefusedError
from chronostream_memory.planning.space import Rules, Space
from chronostream_memory.planning.voxel_kernels import NOBODY, UNSEEN, gaps_to
from chronostream_memory.planning.workcell import fewest_blockers

LOAD = hands.WRIST + 1
"""Where there is a load, it follows the hand's outer parts."""
STEP_M = 0.01
TURN_STEP_RAD = math.radians(6)
_EXACT_M = 1e-6
_CORNERS = np.array(list(itertools.product((-1, 1), repeat=3)))
_MOST_WAYS = 48
"""A refusal tells of the best of so many ways."""


@dataclass(frozen=True)
class Room:
    """For each of N ways, and each of its K parts."""

    margins_m: Floats
    culprits: Ints
    blind: Ints
    shaded: Mask
    where: Floats

    @property
    def struck(self) -> Mask:
        return self.margins_m < -_EXACT_M

    @property
    def clear(self) -> Mask:
        return np.asarray(~(self.struck | (self.blind > 0)).any(axis=1))

    def beside(self, other: "Room") -> "Room":
        """With more parts for the same ways."""
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Room(*(np.concatenate(pair, axis=1) for pair in pairs))

    def first_stop(self) -> "Room":
        """Of a sweep: its first piece that is not clear."""
        first = int(self.clear.argmin())
        return Room(*(each[first : first + 1] for each in vars(self).values()))

    def allowing(self, depth_m: float) -> "Room":
        return Room(self.margins_m + depth_m, self.culprits, self.blind, self.shaded, self.where)


@dataclass(frozen=True)
class Sweeper:
    space: Space
    floor_m: float
    """With no surface map, nothing goes below this."""

    def room(self, shapes: Cuboids, rules: Rules, also: Cuboids | None = None) -> Room:
        """Of N×K cuboids. `also` is one more obstacle."""
        met = self.space.meet(shapes, rules)
        # What things stand on is not in their way, to be moved.
        margins_m, culprits = (
            met.margin_m,
            np.where(rules.from_boxes_m[met.culprit] == 0, NOBODY, met.culprit),
        )
        if self.space.grid is None:
            over_m = shapes[..., CENTER, 2] - cuboids.reach_m(shapes)[..., 2] - self.floor_m
            culprits = np.where(over_m < -_EXACT_M, NOBODY, culprits)
            margins_m = np.where(over_m < -_EXACT_M, over_m, margins_m)
        if also is not None:
            margins_m = np.minimum(margins_m, gaps_to(also, shapes))
        return Room(margins_m, culprits, met.blind, met.shaded, met.where)

    def hand_room(self, shapes: Cuboids, rules: Rules, also: Cuboids | None = None) -> Room:
        """Only the fingers may reach behind what they grasp, and only the wrist out of the picture."""
        room = self.room(shapes, rules, also)
        room.blind[:, hands.WRIST] *= room.blind[:, hands.WRIST] == UNSEEN
        for part in (hands.PALM, hands.WRIST):
            room.blind[room.shaded[:, part], part] = UNSEEN
        return room

    def refusal(self, room: Room, code: RefusalCode, doing: str) -> RefusedError:
        """Why none of some ways is clear. `doing` is such as "get at the cup"."""
        space, struck, blind = self.space, room.struck, room.blind > 0
        movable = space.is_movable[room.culprits]
        hits = struck.any(axis=1)
        ways = [
            space.culprits(room.culprits[way][struck[way]].tolist())
            for way in np.flatnonzero(hits & (movable | ~struck).all(axis=1))[:_MOST_WAYS]
        ]
        fewest = fewest_blockers(ways)
        # If those cannot be moved, any other that is alone in a way may do as well.
        blockers = dict.fromkeys([*fewest, *(way[0] for way in ways if len(way) == 1)])
        if len(unseen := np.flatnonzero(~hits & blind.any(axis=1))):
            look_at = vec3(room.where[unseen[0], blind[unseen[0]].argmax()])
            reason = f"to {doing}, the gripper would pass where no camera has seen. Show that place."
            return RefusedError("unseen", reason, blockers, look_at)
        if fewest:
            past = listed(fewest)
        elif (room.culprits[struck] == space.keep_out).any():
            past = "the space that it must keep out of"
        else:
            past = "the surfaces round about"
        return RefusedError(code, f"the gripper cannot {doing} past {past}.", blockers)


def slide(shapes: Cuboids, shift_m: Floats, step_m: float = STEP_M) -> Cuboids:
    """N×K: the pieces of a straight sweep, in order."""
    return cuboids.sliding(
        shapes, shift_m, max(1, math.ceil(float(np.linalg.norm(shift_m)) / step_m - _EXACT_M))
    )


def leading(clear: Mask) -> float:
    """The share of a sweep's pieces that come before the first that is not clear."""
    return 1.0 if clear.all() else int(clear.argmin()) / len(clear)


def rotation_between(start: Pose, end: Pose) -> Floats:
    """The axis of the shortest turn, times its angle."""
    return np.asarray(cv2.Rodrigues(end[:3, :3] @ start[:3, :3].T)[0].ravel())


def turned(pose: Pose, rotation: Floats, shares: Floats) -> Floats:
    """The poses at some shares of a turn on the spot."""
    poses = np.repeat(pose[None], len(shares), axis=0)
    for each, share in zip(poses, shares, strict=True):
        each[:3, :3] = cv2.Rodrigues(rotation * share)[0] @ pose[:3, :3]
    return poses


def swing(own: Cuboids, pose: Pose, rotation: Floats) -> Cuboids:
    """N×K: the sweep of a turn on the spot, of cuboids that are given in the gripper's frame."""
    angle_rad = float(np.linalg.norm(rotation))
    count = max(1, math.ceil(angle_rad / TURN_STEP_RAD))
    step = pose[:3, :3].T @ rotation / count
    # Along each of its own axes, a piece takes in how far its corners move in half a step.
    corners = own[:, None, CENTER] + (_CORNERS * own[:, None, HALF]) @ own[:, cuboids.AXES]
    moves_m = np.abs(np.cross(step / 2, corners) @ own[:, cuboids.AXES].swapaxes(1, 2)).max(axis=1)
    return cuboids.posed(
        turned(pose, rotation, (np.arange(count) + 0.5) / count), cuboids.grown(own, moves_m)
    )
