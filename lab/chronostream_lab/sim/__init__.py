"""Seeded scenes under MuJoCo's physics, seen through a faulty camera. It needs no OpenGL."""

from chronostream_lab.sim.camera import look_at, pinhole
from chronostream_lab.sim.faults import HARSH, PERFECT, REALISTIC, Faults
from chronostream_lab.sim.gripper import Gripper, Waypoint
from chronostream_lab.sim.motion import Motion, together, wait
from chronostream_lab.sim.sensor import Sensor, Shot
from chronostream_lab.sim.things import Thing
from chronostream_lab.sim.world import World

__all__ = [
    "HARSH",
    "PERFECT",
    "REALISTIC",
    "Faults",
    "Gripper",
    "Motion",
    "Sensor",
    "Shot",
    "Thing",
    "Waypoint",
    "World",
    "look_at",
    "pinhole",
    "together",
    "wait",
]
