"""A camera that someone wears or holds, and people who walk."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from chronostream_lab.sim.camera import look_along
from chronostream_lab.sim.motion import Motion, cruise
from chronostream_lab.sim.sensor import Sensor, Shot
from chronostream_lab.sim.world import World
from chronostream_memory.geometry.arrays import Floats, Pose

WALK_MPS = 0.9
TURN_RADPS = math.radians(60)
STEP_M, BOB_M = 0.6, 0.015
SWAY_M, SWAY_RAD = 0.004, math.radians(0.5)
"""Nobody holds a camera still. This is true motion, which its reported pose follows."""


def wrap(angle_rad: float) -> float:
    return (angle_rad + math.pi) % math.tau - math.pi


def heading_to(start: ArrayLike, end: ArrayLike) -> float:
    x, y = np.asarray(end)[:2] - np.asarray(start)[:2]
    return math.atan2(y, x)


class Head:
    """Moves a sensor. Take shots through `capture`. With `steady`, the camera is on a tripod."""

    def __init__(self, sensor: Sensor, steady: bool = False) -> None:
        self.sensor = sensor
        self.eye, self.heading_rad, self.pitch_rad = _aim(sensor.world_from_camera)
        self.walked_m = 0.0
        self._sway = 0.0 if steady else 1.0
        rng = np.random.default_rng(sensor.seed)
        self._sway_hz, self._sway_phase = rng.uniform(0.15, 0.7, 6), rng.uniform(0, math.tau, 6)

    def capture(self) -> Shot:
        sway = self._sway * np.sin(math.tau * self._sway_hz * self.sensor.world.t + self._sway_phase)
        eye = self.eye + SWAY_M * sway[:3]
        eye[2] += BOB_M * math.sin(math.tau * self.walked_m / STEP_M)
        heading, pitch, roll = SWAY_RAD * sway[3:] + (self.heading_rad, self.pitch_rad, 0.0)
        self.sensor.world_from_camera = look_along(eye, heading, pitch, roll)
        return self.sensor.capture()

    def track(self, pose_at: Callable[[float], Pose], seconds: float) -> Motion:
        """Follow a path, given as the pose at each share of the way."""
        for share in cruise(seconds):
            self.eye, self.heading_rad, self.pitch_rad = _aim(pose_at(share))
            yield

    def turn(self, angle_rad: float, rate_radps: float = TURN_RADPS) -> Motion:
        """Anticlockwise, by any angle."""
        return self._glide(np.zeros(3), angle_rad, 0.0, 0.4 + abs(angle_rad) / rate_radps)

    def face(self, target: ArrayLike, rate_radps: float = TURN_RADPS) -> Motion:
        yield from self.turn(wrap(heading_to(self.eye, target) - self.heading_rad), rate_radps)

    def walk_to(self, target: ArrayLike) -> Motion:
        """Turn most of the way towards a spot on the floor, and the rest while walking there."""
        step = np.append(np.asarray(target)[:2] - self.eye[:2], 0.0)
        length_m = float(np.linalg.norm(step))
        angle = wrap(math.atan2(step[1], step[0]) - self.heading_rad)
        on_the_way = float(np.clip(angle, -0.5, 0.5))
        if angle != on_the_way:
            yield from self.turn(angle - on_the_way)
        before_m, start = self.walked_m, self.eye
        for _ in self._glide(step, on_the_way, 0.0, 0.5 + length_m / WALK_MPS):
            self.walked_m = before_m + math.dist(start, self.eye)
            yield

    def _glide(self, step: Floats, turn_rad: float, tilt_rad: float, seconds: float) -> Motion:
        eye, heading, pitch = self.eye, self.heading_rad, self.pitch_rad
        for share in cruise(seconds):
            self.eye = eye + share * step
            self.heading_rad, self.pitch_rad = heading + share * turn_rad, pitch + share * tilt_rad
            yield


def stroll(world: World, id: str, target: ArrayLike, speed_mps: float = WALK_MPS) -> Motion:
    """A puppet walks straight to a spot on the floor, turning to face it as it sets off."""
    start = world.now(id)
    step = np.append(np.asarray(target)[:2] - start.position[:2], 0.0)
    length_m = float(np.linalg.norm(step))
    angle = wrap(math.atan2(step[1], step[0]) - start.yaw_rad)
    for share in cruise(0.5 + length_m / speed_mps):
        bob = np.array([0, 0, BOB_M * abs(math.sin(math.pi * share * round(length_m / STEP_M)))])
        turned = min(1.0, share * length_m / min(STEP_M, length_m))
        world.place(id, start.position + share * step + bob, start.yaw_rad + turned * angle)
        yield


def _aim(world_from_camera: Pose) -> tuple[Floats, float, float]:
    x, y, z = world_from_camera[:3, 2]
    return world_from_camera[:3, 3].copy(), math.atan2(y, x), math.asin(z)
