"""Streaming the flat: poses, depth for the map, boxes for the things in view, and marks."""

import math
from dataclasses import replace

import msgspec
import numpy as np

from chronostream_client import Box3D, Detection, Frame, Intrinsics, Session
from chronostream_lab.bench.questions.wordings import flat
from chronostream_lab.sim.camera import look_along, pinhole, render
from chronostream_lab.sim.things import Part, Thing, slab, square_walls
from chronostream_lab.sim.world import World

_LENS = pinhole(240, 180, flat.FIELD_OF_VIEW_DEG)


def stream(session: Session) -> dict[str, str]:
    """Plays the whole script, and returns the id that the server gave each of `flat.ITEMS`."""
    world = _world(0.0)
    for s in flat.FRAME_TIMES_S:
        if s == flat.TIDIED_S or s > flat.SET_OFF_S:
            world = _world(s)
        session.send(_frame(world, s))
        for name in (name for name, at_s in flat.MARKS_S.items() if at_s == s):
            session.mark(name, t=flat.ORIGIN_T + s)
    session.settle()
    objects = session.graph().objects
    return {
        key: min(objects, key=lambda o: (o.label != item.label, math.dist(o.box.center, flat.center(key)))).id
        for key, item in flat.ITEMS.items()
    }


def _frame(world: World, s: float) -> Frame:
    pose = look_along(flat.eye(s), math.radians(flat.heading_deg(s)), math.radians(flat.PITCH_DEG))
    return Frame(
        flat.ORIGIN_T + s,
        pose=np.asarray(pose, np.float64),
        axes="opencv",
        depth=render(world, _LENS, pose).depth_m,
        depth_scale_m=1.0,
        intrinsics=Intrinsics(**msgspec.structs.asdict(_LENS)),
        detections=[
            Detection(
                flat.ITEMS[key].label, track=key, box3d=Box3D(flat.center(key, s), flat.ITEMS[key].size)
            )
            for key in flat.detected(s)
        ],
    )


def _world(s: float) -> World:
    things = [_shell()]
    for key in flat.present(s):
        x, y, z = flat.center(key, s)
        thing = Thing(key, flat.ITEMS[key].label, "gray", _parts(key), "fixed")
        things.append(thing.at(x, y, z - flat.ITEMS[key].size[2] / 2))
    return World(things)


def _parts(key: str) -> tuple[Part, ...]:
    length, width, height = size = flat.ITEMS[key].size
    if key == "basket":
        return (slab((length, width, 0.02)), *square_walls(size, 0.02))
    if key == "table":
        corners = [(x * (length / 2 - 0.03), y * (width / 2 - 0.03)) for x in (-1, 1) for y in (-1, 1)]
        legs = [slab((0.06, 0.06, height), x, y) for x, y in corners]
        return (slab((length, width, 0.05), z=height - 0.05), *legs)
    return (slab(size),)


def _shell() -> Thing:
    x, y = flat.LENGTH_M / 2, flat.WIDTH_M / 2
    outside = (flat.LENGTH_M + 2 * flat.WALL_M, flat.WIDTH_M + 2 * flat.WALL_M)
    walls = [
        replace(wall, center=(wall.center[0] + x, wall.center[1] + y, wall.center[2]))
        for wall in square_walls((*outside, flat.CEILING_M), flat.WALL_M)
    ]
    partition = [
        slab(
            (flat.WALL_M, end - start, flat.CEILING_M),
            flat.PARTITION_X_M + flat.WALL_M / 2,
            (start + end) / 2,
        )
        for start, end in ((0, flat.DOORWAY_Y_M[0]), (flat.DOORWAY_Y_M[1], flat.WIDTH_M))
    ]
    floor = slab((*outside, 0.1), x, y, -0.1)
    return Thing("shell", "shell", "plaster", (floor, *walls, *partition), "scenery")
