"""A room as people speak of it: its walls, corners and middle, and the side to see a thing from."""

import functools
import itertools
import math
from collections.abc import Sequence

import cv2
import numpy as np

from chronostream_memory.geometry import footprints
from chronostream_memory.geometry.arrays import Floats, Vec2, Vec3
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.gaps import floor_gap_m
from chronostream_memory.graph.snapshot import Snapshot
from chronostream_memory.language.errors import unknown
from chronostream_memory.language.names import structure_of

WALL_HEIGHT_M = 2.5
"""Of a wall that is known only as an edge of the floor."""
MEETING_M = 0.3
"""Walls this close meet in a corner."""
BACKED_M = 0.9
"""A thing this close to a wall is seen with that wall behind it."""
OFF_CENTER_M = 0.3
"""Any nearer to the middle of the room, and a thing has no side that faces it."""
_SQUARE_COS = 0.5
_IN_WALL_M = 0.2


class Layout:
    def __init__(self, now: Snapshot) -> None:
        self._now = now
        self._built = [(kind, thing.box) for thing in now.objects.values() if (kind := structure_of(thing))]

    @functools.cached_property
    def outline(self) -> Box:
        """The rectangle round the floor and the walls, at the floor's height."""
        ground, boxes = self._now.ground, [box for _, box in self._built]
        points = [*(ground.outline if ground else ()), *(xy for box in boxes for xy in box.corners()[:, :2])]
        if len(points) < 3:
            raise unknown("I haven't seen the floor or the walls, so I don't know the shape of the room.")
        origin = np.mean(points, axis=0)
        center, (x_m, y_m), angle_deg = cv2.minAreaRect((np.array(points) - origin).astype(np.float32))
        z_m = ground.z_m if ground else min(box.bottom_m for box in boxes)
        return Box.upright((*(origin + center), z_m), (x_m, y_m, 0.0), math.radians(angle_deg))

    @functools.cached_property
    def walls(self) -> list[Box]:
        """Those that are objects, or else the sides of the outline."""
        if seen := [box for kind, box in self._built if kind == "wall"]:
            return seen
        room = self.outline
        (x_m, y_m, _), z_m = room.size, room.center[2] + WALL_HEIGHT_M / 2
        sides: list[tuple[Vec2, Vec2]] = [((side * x_m / 2, 0), (0, y_m)) for side in (-1, 1)]
        sides += [((0, side * y_m / 2), (x_m, 0)) for side in (-1, 1)]
        return [
            Box.upright((*footprints.to_map(room, at), z_m), (*size, WALL_HEIGHT_M), room.yaw_rad)
            for at, size in sides
        ]

    @functools.cached_property
    def corners(self) -> list[Vec3]:
        """Where two walls meet with the room between them, and not round them as round a pillar."""
        found = []
        for first, second in itertools.combinations(self.walls, 2):
            along = np.column_stack([footprints.heading(wall.long_yaw_rad) for wall in (first, second)])
            if abs(along[:, 0] @ along[:, 1]) < _SQUARE_COS and floor_gap_m(first, second) <= MEETING_M:
                xy = first.xy + along[:, 0] * np.linalg.solve(along, second.xy - first.xy)[0]
                if (first.xy + second.xy - 2 * xy) @ (self.outline.xy - xy) > 0:
                    found.append((float(xy[0]), float(xy[1]), self.outline.center[2]))
        return found

    def heading_to_face(self, boxes: Sequence[Box]) -> float:
        """How a person in the room would stand to look at these: square on to their row, or to their wall."""
        center = np.mean([box.xy for box in boxes], axis=0)
        outward = center - self.outline.xy
        across = _across_row(boxes)
        for gap_m, wall in sorted(
            ((_gap_m(boxes, wall), wall) for wall in self.walls), key=lambda pair: pair[0]
        ):
            normal = footprints.heading(wall.long_yaw_rad + math.pi / 2)
            if gap_m <= BACKED_M and (across is None or abs(normal @ across) > math.sqrt(0.5)):
                behind_m = normal @ (wall.xy - center)
                return _heading_deg(
                    normal * np.sign(behind_m if abs(behind_m) > _IN_WALL_M else normal @ outward)
                )
        way = outward if across is None else across * (across @ outward)
        if np.linalg.norm(way) < OFF_CENTER_M:
            raise unknown(
                "That depends on which side you look from. Say what you face, or give an `observer`."
            )
        return _heading_deg(way)


def _across_row(boxes: Sequence[Box]) -> Floats | None:
    """At right angles to a row of things, or to one long thing. None where they have no such side."""
    if len(boxes) == 1:
        is_long = boxes[0].length_m > 2 * boxes[0].width_m
        return footprints.heading(boxes[0].long_yaw_rad + math.pi / 2) if is_long else None
    centers = np.array([box.xy for box in boxes])
    _, spreads, axes = np.linalg.svd(centers - centers.mean(axis=0))
    return axes[1] if spreads[0] > max(2 * spreads[1], min(box.width_m for box in boxes) / 2) else None


def _gap_m(boxes: Sequence[Box], wall: Box) -> float:
    return float(np.mean([floor_gap_m(box, wall) for box in boxes]))


def _heading_deg(way: Floats) -> float:
    return math.degrees(math.atan2(way[1], way[0]))
