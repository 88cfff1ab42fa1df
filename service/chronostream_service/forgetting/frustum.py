"""Whether a picture shows a box of the map. Where it cannot be told, these err towards yes."""

import itertools

import numpy as np

from chronostream_memory.geometry.arrays import Points
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.poses import invert, transform
from chronostream_memory.graph.erasure import Extent
from chronostream_memory.graph.inputs import PixelBox
from chronostream_memory.graph.model import Observer
from chronostream_service.history.frames import RetainedDepth

_WHOLE_PICTURE = (0.0, 0.0, 1.0, 1.0)
_SAMPLES = np.array(list(itertools.product(np.linspace(-0.45, 0.45, 7), repeat=3)))
_MIN_READINGS = 4
"""Fewer inside a box are noise."""


def faces(extent: Extent, t: float, observer: Observer | None, window: PixelBox = _WHOLE_PICTURE) -> bool:
    """With no pose, a picture faces no region."""
    if extent.regions is None or not extent.during(t):
        return extent.during(t)
    return (
        observer is not None
        and observer.map in extent.regions
        and may_show(observer, extent.regions[observer.map], window)
    )


def may_show(observer: Observer, box: Box, window: PixelBox = _WHOLE_PICTURE) -> bool:
    """Whether the box reaches into that part of the picture, were nothing in between."""
    x, y, z = transform(invert(observer.map_from_camera.matrix), box.corners()).T
    sides = [z]
    if lens := observer.intrinsics:
        across = (x * lens.fx + z * (lens.cx + 0.5)) / lens.width
        down = (y * lens.fy + z * (lens.cy + 0.5)) / lens.height
        sides += [across - window[0] * z, down - window[1] * z, window[2] * z - across, window[3] * z - down]
    return all((side > 0).any() for side in sides)


def has_surface_in(depth: RetainedDepth, box: Box) -> bool:
    assert depth.map_from_camera is not None
    rows, columns = np.nonzero(depth_m := depth.depth_m)
    points = depth.intrinsics.unproject(columns, rows, depth_m[rows, columns])
    local = box.local(transform(depth.map_from_camera.matrix, points))
    return int(np.count_nonzero((2 * np.abs(local) <= box.size).all(axis=1))) >= _MIN_READINGS


def sees_into(depth: RetainedDepth, box: Box) -> bool:
    """Whether some of the box is in the picture, with nothing measured in front of it."""
    assert depth.map_from_camera is not None
    samples: Points = (_SAMPLES * box.size) @ box.axes.T + box.center
    points, lens = transform(invert(depth.map_from_camera.matrix), samples), depth.intrinsics
    pixels = np.rint(lens.project(points))
    framed = (points[:, 2] > 0) & ((pixels >= 0) & (pixels < (lens.width, lens.height))).all(axis=1)
    columns, rows = pixels[framed].astype(np.intp).T
    read_m = depth.depth_m[rows, columns]
    return bool(((read_m == 0) | (read_m > points[framed, 2])).any()) or has_surface_in(depth, box)
