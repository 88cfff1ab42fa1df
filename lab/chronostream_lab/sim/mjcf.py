"""Things as MuJoCo bodies."""

from typing import Any

import mujoco
import numpy as np

from chronostream_lab.sim.motion import TICKS_PER_S
from chronostream_lab.sim.things import COLORS, Part, Thing
from chronostream_memory.geometry.arrays import QuaternionXYZW
from chronostream_memory.geometry.poses import yaw_quaternion

STEPS_PER_TICK = 2
FRICTION = 0.5
CONTACT_TIME_S = 0.008
"""MuJoCo's default of 0.02 s lets a tower of light blocks sink by millimetres."""


def new_spec() -> Any:
    spec = mujoco.MjSpec()
    spec.option.timestep = 1 / (TICKS_PER_S * STEPS_PER_TICK)
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    # Stiff elliptic friction, or whatever is gripped creeps out of the fingers.
    spec.option.cone = mujoco.mjtCone.mjCONE_ELLIPTIC
    spec.option.impratio = 10
    return spec


def wxyz(quaternion_xyzw: QuaternionXYZW) -> list[float]:
    x, y, z, w = quaternion_xyzw
    return [w, x, y, z]


def add_thing(spec: Any, thing: Thing) -> None:
    scripted = thing.role in ("puppet", "hand")
    body = spec.worldbody.add_body(
        name=thing.id, pos=thing.position, quat=wxyz(yaw_quaternion(thing.yaw_rad)), mocap=scripted
    )
    if thing.role == "loose":
        body.add_freejoint()
    volumes = np.array([np.prod(part.size) for part in thing.parts])
    for part, share in zip(thing.parts, volumes / volumes.sum(), strict=True):
        geom = add_part(body, part, thing.color, thing.mass_kg * share)
        if scripted:
            geom.contype = geom.conaffinity = 0


def add_part(body: Any, part: Part, color: str, mass_kg: float) -> Any:
    x, y, z = np.divide(part.size, 2)
    half_sizes = {"box": (x, y, z), "sphere": (x, 0, 0), "cylinder": (x, z, 0), "capsule": (x, z - x, 0)}
    return body.add_geom(
        type=getattr(mujoco.mjtGeom, f"mjGEOM_{part.shape.upper()}"),
        size=half_sizes[part.shape],
        pos=part.center,
        quat=wxyz(part.quaternion_xyzw),
        rgba=[*np.divide(COLORS[part.color or color], 255), 1],
        mass=mass_kg,
        # A ball needs rolling friction to come to rest.
        condim=6 if part.shape == "sphere" else 3,
        friction=[FRICTION, 0.005, 0.002],
        solref=[CONTACT_TIME_S, 1],
    )
