"""What can be seen from a standpoint, real or imagined."""

import math
from collections.abc import Sequence

import numpy as np

from chronostream_memory.geometry import cuboids
from chronostream_memory.geometry.arrays import Mask, Points, Vec3
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.graph.model import Object
from chronostream_memory.language.bearings import apart_deg
from chronostream_memory.language.names import is_a, structure_of
from chronostream_memory.language.resolution.surroundings import Surroundings
from chronostream_memory.mapping.surface_map import OCCUPIED, SurfaceMap
from chronostream_memory.preemption import yielding

VIEW_DEG = 120.0
"""The width of an imagined view, where no camera has told its own: what a person takes in."""
CLEARANCE_M = 0.25
"""What is this near to the eye, or to the thing, screens nothing: it may be the wall that it hangs on."""

_OPENINGS = ("door", "doorway", "doorframe", "window")
_CORNER_SHARE = 0.7
_STEP_M, _MAX_STEPS = 0.1, 400


def in_view(around: Surroundings, things: Sequence[Object]) -> list[bool]:
    """From an imagined standpoint no picture tells, so the way is searched for walls and surfaces."""
    me, found = around.me, [_is_faced(around, thing) for thing in yielding(things)]
    if not (me.imagined and any(found)) or me.beside:  # "By the sofa" leaves open just where the eye is.
        return found
    screens = Screens(around)
    return [
        is_faced and not screens.hide(thing.box, me.position)
        for thing, is_faced in yielding(zip(things, found, strict=True))
    ]


def _is_faced(around: Surroundings, thing: Object) -> bool:
    me = around.me
    lens = me.observer.intrinsics if me.observer else None
    seen_now = thing.state == "visible" or (thing.state == "held" and thing.last_seen >= around.t)
    if not me.imagined and (len(around.now.observers) < 2 or not seen_now):
        return seen_now
    half_deg = math.degrees(math.atan2(lens.width / 2, lens.fx)) if lens else VIEW_DEG / 2
    if not (me.imagined and lens):
        half_deg += math.degrees(math.atan2(thing.box.radius_m, math.dist(thing.box.center, me.position)))
    shut_away = thing.state == "missing" or thing.inferred or thing is me.beside
    return not shut_away and apart_deg(me.bearing_deg(thing.box.center), 0) <= half_deg


class Screens:
    """The walls, and whatever else depth has shown."""

    def __init__(self, around: Surroundings) -> None:
        things = around.now.objects.values()
        ways_through = {
            label for label in {each.label for each in things} if any(is_a(label, kind) for kind in _OPENINGS)
        }
        self._walls = [each.box for each in things if structure_of(each) == "wall"]
        self._openings = [each.box for each in things if each.label in ways_through]
        self._surfaces = SurfaceMap.of(around.past).undeclared()

    def hide(self, box: Box, eye: Vec3) -> bool:
        """Whether something stands on the line to its middle, and on those to each of its corners."""
        if not (self._walls or self._surfaces):
            return False
        targets = np.vstack([box.center, box.center + _CORNER_SHARE * (box.corners() - box.center)])
        reach_m = math.dist(eye, box.center) + box.radius_m
        step_m = max(self._surfaces.voxel_m if self._surfaces else _STEP_M, reach_m / _MAX_STEPS)
        rays = eye + np.linspace(0, 1, 2 + int(2 * reach_m / step_m))[:, None, None] * (targets - eye)
        points = rays.reshape(-1, 3)
        from_ends_m = np.linalg.norm([points - eye, box.nearest_to(points) - points], axis=2).min(axis=0)
        # The box of a wall takes in its doors and windows, and that of a crooked one takes in air.
        walls = [wall for wall in self._walls if min(map(wall.distance_m, (eye, box.center))) > 0]
        solid = _within(walls, points, step_m) & ~_within(self._openings, points, 2 * CLEARANCE_M)
        solid |= self._surfaces.states(points) == OCCUPIED
        return bool((solid & (from_ends_m > CLEARANCE_M)).reshape(rays.shape[:2]).any(axis=0).all())


def _within(boxes: Sequence[Box], points: Points, least_side_m: float) -> Mask:
    shapes = cuboids.of_boxes(boxes)
    shapes[:, cuboids.HALF] = np.maximum(shapes[:, cuboids.HALF], least_side_m / 2)
    return cuboids.contain(shapes, points)
