"""A parallel gripper on a gantry. It holds by contact and friction alone.

Its frame is the API's: the origin between the fingertips, +z the approach, the fingers closing along y.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation, Slerp

from chronostream_lab.sim import mjcf
from chronostream_lab.sim.motion import Motion, progress, wait
from chronostream_lab.sim.tabletop import TABLE_Z_M
from chronostream_lab.sim.things import Part
from chronostream_lab.sim.world import World
from chronostream_memory.geometry.arrays import Pose
from chronostream_memory.geometry.poses import transform
from chronostream_memory.graph.inputs import Robot

MAX_WIDTH_M = 0.085
FINGER_SIZE = (0.018, 0.006, 0.055)
"""Breadth, thickness and length. A finger ends at the frame's origin."""
PALM_SIZE = (0.036, 0.1, 0.03)
WRIST_SIZE = (0.04, 0.04, 0.3)
SPEED_MPS, TURN_RATE_RADPS = 0.3, 2.5
"""Means over a move between two waypoints."""
FINGER_TRAVEL_S = 0.35
FINGER_FRICTION = 1.2
SQUEEZE_M = 0.012
"""Closing fingers aim this far past the middle, which gives a grip of about 15 N."""

_FEELS_EVERY = 5
"""Ticks."""
_FINGERS = ("left finger", "right finger")
_SLIDES = ("x", "y", "z")


class Waypoint(NamedTuple):
    """As in an action: the gripper moves here, and then its fingers take this state."""

    position: Sequence[float]
    quaternion_xyzw: Sequence[float]
    gripper: str


HOME = Waypoint((0.25, 0.0, TABLE_Z_M + 0.4), (1.0, 0.0, 0.0, 0.0), "open")
"""Pointing down, above the front camera's view."""


class Gripper:
    """Use as `world = World(things, Gripper.rig)`, then `Gripper(world)`."""

    def __init__(self, world: World) -> None:
        self.world = world
        self.closed = False
        self.touched: set[str] = set()
        """The truth: every thing that it has been in contact with as it moved."""
        self._target = HOME
        for joint, value in zip((*_SLIDES, *_FINGERS), (*HOME.position, *[MAX_WIDTH_M / 2] * 2), strict=True):
            world.data.joint(joint).qpos = world.data.actuator(joint).ctrl = value
        self._wrist = world.model.joint("wrist").qposadr[0] + np.arange(4)
        world.data.qpos[self._wrist] = world.model.qpos_spring[self._wrist] = np.roll(HOME.quaternion_xyzw, 1)
        mujoco.mj_forward(world.model, world.data)

    @staticmethod
    def rig(spec: Any) -> None:
        palm = spec.worldbody.add_body(name="palm", gravcomp=1)
        for joint, axis in zip(_SLIDES, np.eye(3), strict=True):
            _add_servo(spec, palm, joint, mujoco.mjtJoint.mjJNT_SLIDE, axis, 20_000, 250, limit=60)
        # A spring whose rest is the target. Three hinges would lock just where it points to the side.
        palm.add_joint(
            name="wrist", type=mujoco.mjtJoint.mjJNT_BALL, stiffness=400, damping=9.6, armature=0.05
        )
        length = FINGER_SIZE[2]
        mjcf.add_part(palm, Part("box", PALM_SIZE, (0, 0, -length - PALM_SIZE[2] / 2)), "white", 0.4)
        wrist_z = -length - PALM_SIZE[2] - WRIST_SIZE[2] / 2
        mjcf.add_part(palm, Part("cylinder", WRIST_SIZE, (0, 0, wrist_z)), "gray", 0.1)
        for name, side in zip(_FINGERS, (1, -1), strict=True):
            finger = palm.add_body(name=name, gravcomp=1)
            _add_servo(spec, finger, name, mujoco.mjtJoint.mjJNT_SLIDE, (0, side, 0), 500, 15, limit=40)
            pad = Part("box", FINGER_SIZE, (0, side * FINGER_SIZE[1] / 2, -length / 2))
            geom = mjcf.add_part(finger, pad, "black", 0.05)
            geom.name, geom.priority, geom.friction[0] = name, 1, FINGER_FRICTION
            geom.solimp[:2] = 0.99, 0.999
            geom.condim = 4  # A pad resists twist. A round thing has one contact with it, and would spin.

    @property
    def pose(self) -> Pose:
        return self.world.pose("palm")

    @property
    def width_m(self) -> float:
        return max(0.0, sum(float(self.world.data.joint(finger).qpos[0]) for finger in _FINGERS))

    @property
    def held(self) -> str | None:
        """The truth: the thing that both fingers press on."""
        left, right = (self.world.touching(finger) for finger in _FINGERS)
        return min((thing.id for thing in self.world.objects if thing.id in left & right), default=None)

    def report(self) -> Robot:
        """A `robot` message. Like a real gripper, it knows that it holds something only by its width."""
        heights = np.arange(
            FINGER_SIZE[2] + PALM_SIZE[2], FINGER_SIZE[2] + PALM_SIZE[2] + WRIST_SIZE[2], 0.04
        )
        wrist = transform(self.pose, np.outer(heights + 0.02, (0, 0, -1)))
        spheres = tuple((x, y, z, 0.032) for x, y, z in wrist.tolist())
        return Robot(self.world.t, self.pose, self.width_m, self.closed and self.width_m > 0.004, spheres)

    def follow(self, waypoints: Iterable[Waypoint], slip_after_s: float | None = None) -> Motion:
        """With `slip_after_s`, the fingers lose their friction that long after they close."""
        slip_t = math.inf
        for waypoint in waypoints:
            for _ in self._move_to(waypoint):
                self._set_friction(0.001 if self.world.t >= slip_t else FINGER_FRICTION)
                yield
            if (waypoint.gripper == "closed") != self.closed:
                yield from self._work_fingers(close=not self.closed)
                slip_t = self.world.t + slip_after_s if self.closed and slip_after_s is not None else math.inf

    def home(self) -> Motion:
        """Straight up, and then out of the view."""
        return self.follow([over(self._target), HOME])

    def _move_to(self, waypoint: Waypoint) -> Motion:
        start, self._target = self._target, waypoint
        step = np.subtract(waypoint.position, start.position)
        ends = Rotation.from_quat([start.quaternion_xyzw, waypoint.quaternion_xyzw])
        turn_rad = (ends[0].inv() * ends[1]).magnitude()
        seconds = max(float(np.linalg.norm(step)) / SPEED_MPS, turn_rad / TURN_RATE_RADPS)
        if seconds < 1e-4:
            return
        shares = np.clip(list(progress(seconds + 0.15)), 0, 1)
        turns = Slerp((0, 1), ends)(shares).as_quat(scalar_first=True)
        for tick, (share, turn) in enumerate(zip(shares, turns, strict=True)):
            self.world.data.ctrl[: len(_SLIDES)] = start.position + share * step
            self.world.model.qpos_spring[self._wrist] = turn
            self.world.wake()
            yield
            if tick % _FEELS_EVERY == 0:
                self.touched.update(*map(self.world.touching, ("palm", *_FINGERS)))
        yield from wait(0.05)

    def _work_fingers(self, close: bool) -> Motion:
        start = self.width_m / 2
        end = -SQUEEZE_M if close else MAX_WIDTH_M / 2
        self.closed = False
        for share in progress(FINGER_TRAVEL_S):
            self.world.data.ctrl[len(_SLIDES) :] = start + share * (end - start)
            self.world.wake()
            yield
        yield from wait(0.1)
        self.closed = close

    def _set_friction(self, friction: float) -> None:
        for finger in _FINGERS:
            self.world.model.geom(finger).friction[0] = friction


def over(waypoint: Waypoint) -> Waypoint:
    """As high as home, which is above everything."""
    x, y, z = waypoint.position
    return waypoint._replace(position=(x, y, max(z, HOME.position[2])))


def _add_servo(
    spec: Any, body: Any, name: str, kind: Any, axis: Any, stiffness: float, damping: float, limit: float
) -> None:
    # Damping in the joint is integrated implicitly, and so stays stable when the motor is at its limit.
    body.add_joint(name=name, type=kind, axis=axis, armature=0.05, damping=damping / 5)
    servo = spec.add_actuator(name=name, target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
    servo.set_to_position(kp=stiffness, kv=damping)
    servo.forcerange, servo.forcelimited = (-limit, limit), True
