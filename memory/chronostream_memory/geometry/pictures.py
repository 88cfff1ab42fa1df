"""Boxes in a posed picture. A box is left, top, right and bottom, as fractions of the picture."""

from typing import NamedTuple

import numpy as np

from chronostream_memory.geometry.arrays import Floats, Mask, Points, Pose

OUTWARDS = np.array([-1.0, -1.0, 1.0, 1.0])
"""For each side of a box."""
_EDGE = 0.015
_NEAREST_M = 0.1


class Picture(NamedTuple):
    map_from_camera: Pose
    focal: Floats
    """Across and down, as fractions too."""
    center: Floats

    @property
    def eye(self) -> Floats:
        return self.map_from_camera[:3, 3]

    @property
    def lowest_side(self) -> int:
        """The side of a box that faces the floor, however the camera is held."""
        right, down = -self.map_from_camera[2, :2]
        return int(np.argmax([-right, -down, right, down]))

    def rays(self, places: Floats) -> Floats:
        """In the map, each as long as takes it to a depth of 1."""
        in_camera = np.column_stack([(places - self.center) / self.focal, np.ones(len(places))])
        return np.asarray(in_camera @ self.map_from_camera[:3, :3].T)

    def depths_m(self, points: Points) -> Floats:
        return np.asarray((points - self.eye) @ self.map_from_camera[:3, 2])

    def outline(self, points: Points) -> Floats:
        """The box round some points, or round each of several sets. It may reach beyond the picture."""
        in_camera = (points - self.eye) @ self.map_from_camera[:3, :3]
        places = in_camera[..., :2] / np.maximum(in_camera[..., 2:], _NEAREST_M) * self.focal + self.center
        return np.concatenate([places.min(axis=-2), places.max(axis=-2)], axis=-1)


def cut_sides(box: Floats) -> Mask:
    """Those that are the picture's own edge."""
    return np.concatenate([box[:2] < _EDGE, box[2:] > 1 - _EDGE])


def side_middles(box: Floats) -> Floats:
    x, y = (box[:2] + box[2:]) / 2
    return np.array([(box[0], y), (x, box[1]), (box[2], y), (x, box[3])])


def grown(box: Floats, share: float) -> Floats:
    return np.asarray(box + share * OUTWARDS * np.tile(box[2:] - box[:2], 2))


def area(box: Floats) -> float:
    return float(np.maximum(box[2:] - box[:2], 0).prod())


def iou(first: Floats, second: Floats) -> float:
    shared = area(np.concatenate([np.maximum(first[:2], second[:2]), np.minimum(first[2:], second[2:])]))
    return shared / max(area(first) + area(second) - shared, 1e-12)
