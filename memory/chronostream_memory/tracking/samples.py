"""Which depth samples of a detection are the object's own, and what its outline adds to them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from chronostream_memory.geometry import completion, foreground, masks, spill
from chronostream_memory.geometry.arrays import Ints, Mask, Points
from chronostream_memory.geometry.compiled import plain
from chronostream_memory.graph import kinds
from chronostream_memory.graph.inputs import PixelBox
from chronostream_memory.tracking.depth_view import DepthView

SAMPLES = 1500
"""Grid points to a detection, however large it is."""
WELL_OBSERVED = 0.75  # With depth on this share of its outline, a shape needs no estimate.
_BOX_BAND = 0.15  # Of a box's size: the border in which its background is sampled.
_MASK_BAND = 2 * spill.RIM + 1  # The same round a mask, in samples.
_LARGEST_FLAT_M = 0.45
_STEP_NOISE = 0.005  # A step in depth parts two things: this share of the depth,
_MASK_SLOPE = 3  # and this many sample spacings under a mask,
_TOP_SLOPE = 4  # on a table top,
_BOX_SLOPE = 2.5  # or in another box.
_STEP_SHARE = 0.2  # Of a small thing's size, where that is less than the contact distance.
_STANDING_HEIGHT_M = 1.0  # A camera this high looks at a floor, not a table.
_FLOOR_BAND = 2.4  # Contact distances within which a point is floor,
_TABLE_BAND = 0.6  # table,
_TOP_BAND = 0.7  # or a detected table's top.
_STANDING_SHARE = 0.12  # With less of a box standing out, its thing lies flat.
_DARK_SHARE = 0.3  # With more of a seat's box unread, what shows in it may be another thing's,
_DARK_SPILL = 0.25  # and is, if it runs on outside by this much.
_LOWEST_SEAT_M = 0.3  # What shows of a seat reaches this high, or is a leg or the floor.
_MIN_SHOWN = 0.4  # The share of a box's width that must have depth,
_MIN_FILLED = 0.1  # and of its area.


class Grid:
    """Depth samples over a part of the picture, with where each lies in that picture, as a fraction."""

    def __init__(self, view: DepthView, box: PixelBox, masked: bool) -> None:
        sx, ox, sy, oy = view.picture_from_depth
        left, right, top, bottom = (
            (box[0] - ox) / sx,
            (box[2] - ox) / sx,
            (box[1] - oy) / sy,
            (box[3] - oy) / sy,
        )
        wide, tall, spread = right - left, bottom - top, 1 if masked else 1 + 2 * _BOX_BAND
        self.stride = max(1, round(spread * math.sqrt(wide * tall / SAMPLES)))
        dx, dy = (_MASK_BAND * self.stride,) * 2 if masked else (_BOX_BAND * wide, _BOX_BAND * tall)
        self._view = view
        self._columns = self._along(left - dx, right + dx, view.intrinsics.width)
        self._rows = self._along(top - dy, bottom + dy, view.intrinsics.height)
        self.xs, self.ys = self._columns * sx + ox, self._rows * sy + oy
        self.step = (self.stride * sx, self.stride * sy)
        self.spacing_rad = self.stride / view.intrinsics.fx
        self.points, self.depths = view.lift(self._rows, self._columns)
        self.unread: Mask = view.depth_m[self._rows][:, self._columns] <= 0

    def rays(self) -> completion.Rays:
        columns, rows = np.meshgrid(self._columns, self._rows)
        pose = self._view.map_from_camera
        directions = self._view.intrinsics.unproject(columns, rows, np.ones(rows.shape)) @ pose[:3, :3].T
        return completion.Rays(pose[:3, 3], directions / np.linalg.norm(directions, axis=2, keepdims=True))

    def under(self, other: "Grid", kept: Mask) -> Mask:
        """Which of these samples fall on the kept samples of another grid."""
        rows = np.rint((self.ys - other.ys[0]) / other.step[1]).astype(np.intp) + 1
        columns = np.rint((self.xs - other.xs[0]) / other.step[0]).astype(np.intp) + 1
        framed = np.zeros((kept.shape[0] + 2, kept.shape[1] + 2), bool)
        framed[1:-1, 1:-1] = kept
        picked: Mask = framed.take(rows, axis=0, mode="clip").take(columns, axis=1, mode="clip")
        return picked

    def _along(self, low: float, high: float, size: int) -> Ints:
        low = max(0, math.ceil(low))
        first = low + min(self.stride // 2, max(0, int(high - low) // 2))
        return np.arange(first, min(size, math.ceil(high)), self.stride)


class Samples(NamedTuple):
    grid: Grid
    kept: Mask
    """Measured, and the object's own."""
    outline: Mask
    """Those, and the object's samples with no reading."""
    estimated: Points = np.empty((0, 3))
    support_m: float | None = None
    """The highest level surface that is seen to run on beside it, and not above it."""

    @property
    def observed(self) -> float:
        return int(self.kept.sum()) / max(int(self.outline.sum()), 1)


def within_mask(view: DepthView, box: PixelBox, mask: Mask, contact_m: float) -> Samples:
    grid = Grid(view, box, masked=True)
    points, depths = grid.points, grid.depths
    masked = masks.sampled(plain(mask, np.bool_), grid.ys, grid.xs)
    if not masked.any():
        return Samples(grid, masked, masked)
    across_m = math.sqrt(masked.sum()) * grid.spacing_rad * float(depths[masked].max())
    step_m = min(contact_m, _STEP_SHARE * across_m)
    holes, gap = masked & grid.unread, (step_m, _STEP_NOISE + _MASK_SLOPE * grid.spacing_rad)
    supports = spill.supports_around(points, depths, masked, contact_m)
    kept = spill.without_spill(points, depths, masked, holes, supports, gap, grid.spacing_rad)
    lowest_m = float(points[kept][:, 2].min(initial=np.inf))
    support_m = max((each.z_m for each in supports if each.z_m <= lowest_m + each.noise_m), default=None)
    samples = Samples(grid, kept, kept | holes, support_m=support_m)
    if not holes.any() or samples.observed >= WELL_OBSERVED:
        return samples
    around = ~samples.outline & (depths > 0)
    estimated = completion.fill_holes(grid.rays(), points, kept, holes, around, supports, contact_m)
    return samples._replace(estimated=estimated)


def within_box(
    view: DepthView,
    box: PixelBox,
    label: str,
    taken: Sequence[Samples],
    contact_m: float,
    ground_m: float | None,
) -> Samples:
    """`taken` are those of other detections, which are not this one's."""
    grid, (x0, y0, x1, y1), is_table = Grid(view, box, masked=False), box, kinds.is_table(label)
    is_seat = kinds.is_seat(label)
    in_a_room = ground_m is not None and view.position[2] - ground_m > _STANDING_HEIGHT_M
    points, depths, valid = grid.points, grid.depths, grid.depths > 0
    inside = np.outer((grid.ys >= y0) & (grid.ys <= y1), (grid.xs >= x0) & (grid.xs <= x1))
    boxed, around, standing = inside & valid, ~inside & valid, valid.copy()
    if not boxed.any():
        return Samples(grid, boxed, boxed)
    for other in taken:
        standing &= ~grid.under(other.grid, other.kept)
    # A floor is never quite level in a map of a whole room, where a table top is.
    if ground_m is not None and in_a_room:
        standing &= np.abs(points[..., 2] - ground_m) > _FLOOR_BAND * contact_m
    elif ground_m is not None and not is_table:
        standing &= np.abs(points[..., 2] - ground_m) > _TABLE_BAND * contact_m
    if is_table:
        standing = foreground.top_within_box(points, depths, standing & boxed, _TOP_BAND * contact_m)
    else:
        standing = foreground.without_supports(points, depths, standing, around, contact_m / 2)
    across_m = math.sqrt(boxed.sum()) * grid.spacing_rad * float(depths[boxed].mean())
    bare = (standing & boxed).sum() < _STANDING_SHARE * boxed.sum()
    if bare and across_m < _LARGEST_FLAT_M and not kinds.is_furniture(label):
        standing = foreground.middle_of(boxed)  # It lies flat on its support, as paper does.
    gap = (contact_m / 4, _STEP_NOISE + (_TOP_SLOPE if is_table else _BOX_SLOPE) * grid.spacing_rad)
    # Depth misses black and shiny things. What it shows in their boxes is a scrap of something else.
    holes = inside & grid.unread
    dark = is_seat and holes.sum() > _DARK_SHARE * inside.sum()
    kept = foreground.within_box(depths, standing, boxed, around, gap, _DARK_SPILL if dark else 1e9)
    shown = kept.any(axis=0).sum() / inside.any(axis=0).sum()
    kept &= shown > _MIN_SHOWN and kept.sum() > _MIN_FILLED * inside.sum()
    if ground_m is not None and in_a_room and is_seat:
        kept &= points[kept][:, 2].max(initial=ground_m) > ground_m + _LOWEST_SEAT_M
    return Samples(grid, kept, kept | holes)
