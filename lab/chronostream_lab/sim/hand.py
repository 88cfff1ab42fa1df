"""A person's hand, which moves things about on a table.

It stands for the outside world, not for a robot under test, so it is fixed to whatever it carries.
"""

import math
from collections.abc import Callable
from typing import Any

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from chronostream_lab.sim import mjcf
from chronostream_lab.sim.motion import Motion, progress, wait
from chronostream_lab.sim.tabletop import TABLE_Z_M
from chronostream_lab.sim.things import Part, Thing
from chronostream_lab.sim.world import World
from chronostream_memory.geometry.arrays import Floats
from chronostream_memory.geometry.poses import invert, quaternion_xyzw

SPEED_MPS = 0.35
"""The mean with a load. An empty hand goes twice as fast."""
HOVER_M = 0.001
"""A thing that is slid is lifted this much, which spares the solver a fight with the table's friction."""


def hand(side: str) -> Thing:
    """The `left` or the `right` one, waiting above the camera's view. Its origin is at the fingertips."""
    lean = (0.0, math.sin(math.pi / 10), 0.0, math.cos(math.pi / 10))
    parts = (
        *(Part("capsule", (0.016, 0.016, 0.06), (0.004, y, 0.022)) for y in (-0.014, 0.014)),
        Part("sphere", (0.06, 0.06, 0.06), (0.012, 0.0, 0.065)),
        Part("capsule", (0.05, 0.05, 0.36), (0.118, 0.0, 0.21), lean),
    )
    y = 0.15 if side == "left" else -0.15
    return Thing(f"{side} hand", "hand", "skin", parts, "hand").at(0.3, y, TABLE_Z_M + 0.42)


class Hand:
    """Use as `world = World([*things, hand("right")], Hand.rig("right"))`, then `Hand(world, "right")`."""

    def __init__(self, world: World, side: str) -> None:
        self.world = world
        self.id = f"{side} hand"
        self.held: str | None = None
        self._position: Floats = np.array(world.things[self.id].position)
        self._yaw_rad = 0.0

    @staticmethod
    def rig(side: str) -> Callable[[Any], None]:
        def add_grips(spec: Any) -> None:
            for body in spec.worldbody.bodies:
                if body.joints and body.joints[0].type == mujoco.mjtJoint.mjJNT_FREE:
                    grip = spec.add_equality(name=f"{side} hand on {body.name}", active=False)
                    grip.type, grip.objtype = mujoco.mjtEq.mjEQ_WELD, mujoco.mjtObj.mjOBJ_BODY
                    grip.name1, grip.name2 = f"{side} hand", body.name

        return add_grips

    def move(
        self, id: str, to: ArrayLike, lift_m: float = 0.0, bow_m: float = 0.0, turn_rad: float = 0.0
    ) -> Motion:
        """Reach for a thing, `carry` it and let go."""
        yield from self.grasp(id)
        yield from self.carry(to, lift_m, bow_m, turn_rad)
        yield from self.release()

    def grasp(self, id: str) -> Motion:
        box = self.world.box(id)
        yield from self._reach((*box.center[:2], box.top_m))
        hand_from_thing = invert(self.world.pose(self.id)) @ self.world.pose(id)
        grip = self.world.model.equality(f"{self.id} on {id}")
        anchor, torque_scale = (0, 0, 0), 1
        turn = mjcf.wxyz(quaternion_xyzw(hand_from_thing))
        grip.data[:11] = [*anchor, *hand_from_thing[:3, 3], *turn, torque_scale]
        self.world.data.eq_active[grip.id] = True
        self.held = id

    def carry(
        self,
        to: ArrayLike,
        lift_m: float = 0.0,
        bow_m: float = 0.0,
        turn_rad: float = 0.0,
        seconds: float = 0.0,
    ) -> Motion:
        """Take the load's base to `to`: lifted over `lift_m` on the way, and bowed `bow_m` to the left."""
        if self.held is None:
            raise ValueError(f"the {self.id} holds nothing: grasp a thing first")
        step = np.subtract(to, self.world.pose(self.held)[:3, 3]) + np.array([0, 0, HOVER_M])
        left = np.array([-step[1], step[0], 0.0]) / max(math.hypot(step[0], step[1]), 1e-9)
        start, start_yaw = self._position, self._yaw_rad
        length_m = float(np.linalg.norm(step)) + lift_m + abs(bow_m)
        for share in progress(seconds or 0.6 + length_m / SPEED_MPS):
            # With a lift, it rises clear before it travels, and arrives before it sinks.
            across = _smooth((share - 0.12) / 0.76) if lift_m else share
            risen = _smooth(min(share, 1 - share) / 0.2)
            here = start + across * step + left * bow_m * math.sin(math.pi * across)
            here[2] += risen * (lift_m + max(step[2], 0.0) - across * step[2]) if lift_m else 0.0
            self._set(here, start_yaw + across * turn_rad)
            self.world.wake()
            yield
        yield from wait(0.1)

    def release(self) -> Motion:
        self.world.data.eq_active[self.world.model.equality(f"{self.id} on {self.held}").id] = False
        self.world.wake()
        self.held = None
        yield from wait(0.05)

    def withdraw(self) -> Motion:
        yield from self._reach(self.world.things[self.id].position)

    def _reach(self, position: ArrayLike) -> Motion:
        start, step, start_yaw = self._position, np.subtract(position, self._position), self._yaw_rad
        for share in progress(0.25 + float(np.linalg.norm(step)) / (2 * SPEED_MPS)):
            arch = np.array([0, 0, 0.06 * math.sin(math.pi * share)])
            self._set(start + share * step + arch, (1 - share) * start_yaw)
            yield
        mujoco.mj_kinematics(self.world.model, self.world.data)

    def _set(self, position: Floats, yaw_rad: float) -> None:
        self._position, self._yaw_rad = position, yaw_rad
        self.world.place(self.id, position, yaw_rad)


def _smooth(share: float) -> float:
    share = min(max(share, 0.0), 1.0)
    return share * share * (3 - 2 * share)
