"""A scene under MuJoCo's physics, and the truth about it."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from chronostream_lab.sim import mjcf
from chronostream_lab.sim.motion import TICKS_PER_S, Motion, wait
from chronostream_lab.sim.things import Thing
from chronostream_memory.geometry.arrays import Floats, Pose, vec3
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.poses import yaw_quaternion

SCENERY, ROBOT = -1, -2
"""Owners of a geom or a pixel, beside the indices of `World.objects`. A hand counts as the robot."""

GRAVITY_MPS2 = 9.81
ASLEEP_BELOW = 5e-3
"""In m/s and rad/s. Physics is skipped once everything has been this slow for `ASLEEP_AFTER_TICKS`."""
ASLEEP_AFTER_TICKS = 15


class World:
    """`rigs` add bodies that are not things, such as `Gripper.rig`."""

    def __init__(self, things: Sequence[Thing], *rigs: Callable[[Any], None]) -> None:
        if twice := [id for id, count in Counter(thing.id for thing in things).items() if count > 1]:
            raise ValueError(f"two things have the id {twice[0]!r}: give a twin its own with `called`")
        self.things = {thing.id: thing for thing in things}
        self.objects = [thing for thing in things if thing.is_object]
        spec = mjcf.new_spec()
        for thing in things:
            mjcf.add_thing(spec, thing)
        for rig in rigs:
            rig(spec)
        self.model = spec.compile()
        self.data = mujoco.MjData(self.model)
        owners = {thing.id: SCENERY for thing in things if thing.role == "scenery"}
        owners |= {thing.id: index for index, thing in enumerate(self.objects)}
        self.geom_owners = np.array(
            [owners.get(self.model.body(body).name, ROBOT) for body in self.model.geom_bodyid], np.int16
        )
        self._object_bodies = [self.model.body(thing.id).id for thing in self.objects]
        self._ticks = self._calm_ticks = 0
        mujoco.mj_forward(self.model, self.data)

    @property
    def t(self) -> float:
        return self._ticks / TICKS_PER_S

    def play(self, motion: Motion, fps: float) -> Iterator[float]:
        """Run a motion, pausing whenever a frame is due to yield the time."""
        ticks_per_frame = max(1, round(TICKS_PER_S / fps))
        for _ in motion:
            self._tick()
            if self._ticks % ticks_per_frame == 0:
                mujoco.mj_kinematics(self.model, self.data)
                yield self.t
        mujoco.mj_kinematics(self.model, self.data)

    def run(self, motion: Motion) -> None:
        """Run a motion with nobody watching."""
        for _ in self.play(motion, fps=1):
            pass

    def settle(self, seconds: float = 0.5) -> None:
        self.run(wait(seconds))

    def wake(self) -> None:
        """Whatever sets a force or a target calls this."""
        self._calm_ticks = 0

    def _tick(self) -> None:
        self._ticks += 1
        if self._calm_ticks < ASLEEP_AFTER_TICKS:
            mujoco.mj_step(self.model, self.data, nstep=mjcf.STEPS_PER_TICK)
            calm = np.abs(self.data.qvel).max(initial=0.0) < ASLEEP_BELOW
            self._calm_ticks = self._calm_ticks + 1 if calm else 0

    def pose(self, id: str) -> Pose:
        """World from the thing's frame, whose origin is the middle of its base."""
        body = self.data.body(id)
        pose = np.eye(4)
        pose[:3, :3], pose[:3, 3] = body.xmat.reshape(3, 3), body.xpos
        return pose

    def box(self, id: str) -> Box:
        """The thing's true box, tilted if it is."""
        return self.things[id].bounds.transformed(self.pose(id))

    def centers(self) -> Floats:
        """The centres of the boxes of `objects`."""
        offsets = np.array([thing.bounds.center for thing in self.objects]).reshape(-1, 3, 1)
        rotations = self.data.xmat[self._object_bodies].reshape(-1, 3, 3)
        centers: Floats = self.data.xpos[self._object_bodies] + (rotations @ offsets)[..., 0]
        return centers

    def now(self, id: str) -> Thing:
        """The thing at its present place and heading."""
        pose = self.pose(id)
        return self.things[id].at(*vec3(pose[:3, 3]), math.atan2(pose[1, 0], pose[0, 0]))

    def touching(self, id: str) -> set[str]:
        """The things and rig bodies in contact with this one."""
        body = self.model.body(id).id
        pairs = self.model.geom_bodyid[self.data.contact.geom].tolist()
        return {self.model.body(b if a == body else a).name for a, b in pairs if body in (a, b)}

    def place(self, id: str, position: ArrayLike, yaw_rad: float = 0.0) -> None:
        """Put a loose thing or a puppet somewhere at once."""
        body = self.model.body(id)
        quaternion = mjcf.wxyz(yaw_quaternion(yaw_rad))
        if (mocap := body.mocapid[0]) >= 0:
            self.data.mocap_pos[mocap], self.data.mocap_quat[mocap] = position, quaternion
            return
        joint = self._free_joint(id)
        joint.qpos[:3], joint.qpos[3:], joint.qvel = position, quaternion, 0
        mujoco.mj_kinematics(self.model, self.data)

    def shove(self, id: str, offset_m: ArrayLike) -> None:
        """Knock a loose thing so that it slides about this far in x and y, unless it hits something."""
        offset = np.asarray(offset_m, dtype=np.float64)[:2]
        distance_m = max(float(np.linalg.norm(offset)), 1e-9)
        speed_mps = math.sqrt(2 * mjcf.FRICTION * GRAVITY_MPS2 * distance_m)
        self._free_joint(id).qvel[:2] = offset / distance_m * speed_mps

    def topple(self, id: str, heading_rad: float) -> None:
        """Tip a loose thing past its balance, so that it falls that way."""
        joint, way = self._free_joint(id), np.array([math.cos(heading_rad), math.sin(heading_rad), 0.0])
        turned = np.empty(4)
        mujoco.mju_axisAngle2Quat(turned, np.cross((0, 0, 1), way), math.radians(50))
        mujoco.mju_mulQuat(joint.qpos[3:], turned, joint.qpos[3:].copy())
        joint.qpos[2] += self.things[id].reach_m

    def _free_joint(self, id: str) -> Any:
        if self.things[id].role != "loose":
            raise ValueError(f"{id!r} is {self.things[id].role}: only a loose thing can be moved so")
        self.wake()
        return self.data.joint(int(self.model.body(id).jntadr[0]))
