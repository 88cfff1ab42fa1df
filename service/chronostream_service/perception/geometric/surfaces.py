"""Which planes are the room itself: floors, tables, shelves, walls and ceilings."""

import math
from dataclasses import dataclass
from enum import Enum

import cv2
import numpy as np

from chronostream_memory.geometry.arrays import Floats, Mask
from chronostream_service.perception.geometric import planes
from chronostream_service.perception.geometric.colors import PLAIN, saturation
from chronostream_service.perception.geometric.images import Blobs, dilated, nearest, opened, resized
from chronostream_service.perception.geometric.planes import LEAST_SHARE, Plane, Samples, along
from chronostream_service.perception.geometric.relief import Relief
from chronostream_service.perception.geometric.view import View

_STRIDE_PX = 3
_LEVEL, _UPRIGHT = math.cos(math.radians(12)), math.sin(math.radians(10))
_LEAST_TABLE_M2, _LEAST_TABLE_M = 0.12, 0.06
"""A level face that is smaller, or lower over another surface, is the top of an object."""
_LEAST_WALL_M, _TALLEST_COMPARTMENT_M, _TALLEST_FURNITURE_M = 0.12, 0.5, 1.5
_DARKEST_WALL = 0.6
"""In log brightness, below the lighter part of the picture. What is darker is a door or a cupboard."""


class Kind(Enum):
    GROUND = "the lowest level surface in view: a floor, or a table that fills the picture"
    TABLE = "a level surface above the ground, which is the top of some furniture"
    WALL = "a wall, a ceiling, or the side of a shelf's compartment"


@dataclass(frozen=True)
class Surface:
    kind: Kind
    plane: Plane
    pixels: Mask
    """Those that lie in it, with whatever is flush with it."""
    rise_m: Floats
    """Each pixel's distance in front of it, allowing for warp."""
    extent: Mask
    """The part of the picture that it spans, holes and things in front included."""


def find_surfaces(view: View, relief: Relief, up: Floats | None) -> tuple[list[Surface], Floats]:
    """With the way up in the camera's frame, which a level surface gives better than a pose does."""
    points, taken = relief.points(), relief.depth_m == 0
    every = np.s_[..., _STRIDE_PX // 2 :: _STRIDE_PX, _STRIDE_PX // 2 :: _STRIDE_PX]
    samples = Samples(*(each[every].copy() for each in (points, relief.normals, relief.noise_m)))
    found = list(planes.find_planes(samples))
    if up is None:
        # To a camera that looks down at a table, a wall's normal points down the picture.
        up = next((plane.normal for plane, _ in found if plane.normal[1] < 0.2), np.array([0.0, -1.0, 0.0]))
    surfaces: list[Surface] = []
    for plane, members in found:
        lean, kind = plane.normal @ up, Kind.WALL
        if lean > _LEVEL:
            levels = [each.rise_m[every][members] for each in surfaces if each.kind is not Kind.WALL]
            if any(abs(np.median(rise_m)) < _LEAST_TABLE_M for rise_m in levels):
                continue
            kind, members = _level_parts(plane, members, samples, view.intrinsics.fx)
        elif abs(lean) < _UPRIGHT:
            members = _wall_parts(plane, members, samples, view.colors[every], up)
        if members.mean() < LEAST_SHARE or (kind is Kind.WALL and lean > -_LEVEL and abs(lean) > _UPRIGHT):
            continue
        if kind is not Kind.WALL and all(each.kind is Kind.WALL for each in surfaces):
            up = plane.normal
        plane, members, warp_m = planes.followed(plane, members, samples)
        hull = cv2.convexHull(cv2.findNonZero(members.view(np.uint8))) * _STRIDE_PX + _STRIDE_PX // 2
        extent = np.asarray(cv2.fillConvexPoly(np.zeros(taken.shape, np.uint8), hull, 1), bool)
        rise_m = plane.rise_m(points) - resized(warp_m, taken.shape, cv2.INTER_LINEAR)
        pixels = (np.abs(rise_m) < plane.tolerance_m(relief.noise_m)) & ~taken
        # Not the line in which its plane cuts through something else.
        pixels &= dilated(opened(pixels & plane.faces(relief.normals), 1), 3)
        if kind is Kind.TABLE:
            pixels &= dilated(extent, 2 * _STRIDE_PX)
        elif kind is Kind.WALL:
            pixels &= resized(dilated(members, 3).view(np.uint8), taken.shape, cv2.INTER_NEAREST) > 0
        if pixels.any():
            taken = taken | pixels
            surfaces.append(Surface(kind, plane, pixels, rise_m, extent))
    return surfaces, up


def _level_parts(plane: Plane, members: Mask, samples: Samples, focal_px: float) -> tuple[Kind, Mask]:
    below = plane.rise_m(samples.points) < -1.5 * plane.tolerance_m(samples.noise_m)
    if below.sum() < 0.1 * members.sum():
        return Kind.GROUND, members
    # A ray lands on more of a surface the farther and the flatter it is.
    areas_m2 = members * samples.points[2] ** 3 / plane.offset_m * (_STRIDE_PX / focal_px) ** 2
    parts = Blobs(dilated(members, 1))
    is_broad = (parts.sum(areas_m2) > _LEAST_TABLE_M2) | (parts.sum(members) > 0.3 * members.size)
    return Kind.TABLE, members & parts.mask(is_broad)


def _wall_parts(plane: Plane, members: Mask, samples: Samples, colors: Floats, up: Floats) -> Mask:
    """An object's face has open air behind its top and sides. A wall runs into things, or out of view."""
    heights_m, darkest = along(up, samples.points), np.percentile(colors[2], 70) - _DARKEST_WALL
    rise_m = plane.rise_m(samples.points)
    behind = (rise_m < -0.015 - 4 * samples.noise_m).take(nearest(samples.points[2] > 0))
    is_top = (along(up, samples.normals) > _LEVEL**4) & (rise_m < 0)
    upwards = np.column_stack([np.eye(2), 6 * up[:2] / max(math.hypot(*up[:2]), 1e-6)])

    def is_wall(face: Mask) -> bool:
        color, spread = np.median(colors[:, face], axis=1), colors[:, face].std(axis=1)
        height_m = np.ptp(np.percentile(heights_m[face], (2, 98)))
        if color[2] < darkest or not _LEAST_WALL_M < height_m < _TALLEST_FURNITURE_M:
            return bool(color[2] >= darkest and height_m > _LEAST_WALL_M)
        near = dilated(face, 1)
        over = (cv2.warpAffine(face.view(np.uint8), upwards, face.shape[::-1]) > 0) & ~near
        ring = dilated(face, 3) & ~near
        open_share = (behind & ring).sum() / max(ring.sum(), 1)
        if (is_top & over).sum() > 0.25 * over.sum() + 2:
            return False
        if (behind & over).sum() > 0.4 * over.sum() + 2:
            return bool(open_share < 0.15)
        if height_m > _TALLEST_COMPARTMENT_M:
            return bool(open_share < 0.3)
        # The side of a compartment has an open front edge, but it is plain and reaches the board above.
        is_plain = saturation(color) < 0.6 and saturation(spread) < PLAIN and spread[2] < 0.25
        return bool(open_share < (0.45 if is_plain else 0.08))

    parts = Blobs(dilated(members, 1))
    is_chosen = parts.sum(members) > 0.25 * LEAST_SHARE * members.size
    for part in np.flatnonzero(is_chosen):
        is_chosen[part] = is_wall(members & (parts.numbers == part))
    return members & parts.mask(is_chosen)
