"""From a keyframe's detections to sightings: points, a box, a colour and an STF token each."""

import math
from collections.abc import Sequence

import msgspec
import numpy as np

from chronostream_memory.geometry import foreground, masks
from chronostream_memory.geometry.arrays import Floats, Ints, Mask, RgbImage, Vec3
from chronostream_memory.geometry.box_fitting import fit_box
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.colors import lit_color
from chronostream_memory.geometry.compiled import plain
from chronostream_memory.geometry.lifting import kept_pixels, kept_surface
from chronostream_memory.geometry.surfaces import MAX_POINTS, statistics, thin, touching
from chronostream_memory.graph.appearance import Appearance
from chronostream_memory.graph.inputs import Detection, Frame, PixelBox
from chronostream_memory.graph.model import GRID_CELLS, Token
from chronostream_memory.graph.profiles import CELL_COVER
from chronostream_memory.tracking.depth_view import DepthTest, DepthView
from chronostream_memory.tracking.state.fold_state import FoldState

SAMPLES = 1500
"""Grid points to a detection, however large it is."""
FEWEST_POINTS = 6
_COLOR_SAMPLES = 64
_LARGEST_FLAT_M = 0.45
_SURFACES = frozenset({"table", "desk", "counter", "countertop", "worktop", "workbench"})
FIT_TOLERANCE = 0.6  # Of the contact distance: how far a point may lie outside a fitted box.
VOXEL_REACH = 1.1  # Two surfaces' points this many voxels apart are the same point.
_BAND = 0.15  # Of a box's size: the border in which its background is sampled.
_VOXEL_PIXELS = 0.8  # Voxels of so many samples thin a flat sighting to about a surface's limit.
_EDGE = 0.01  # Of the picture.
_LEAST_VOTE = 0.01
_STEP_NOISE = 0.005  # A step in depth parts two things: this share of the depth,
_MASK_SLOPE = 3  # and this many sample spacings under a mask,
_TOP_SLOPE = 4  # on a table top,
_BOX_SLOPE = 2.5  # or in another box.
_STANDING_HEIGHT_M = 1.0  # A camera this high looks at a floor, not a table.
_FLOOR_BAND = 2.4  # Contact distances within which a point is floor,
_TABLE_BAND = 0.6  # table,
_TOP_BAND = 0.7  # or a detected table's top.
_STANDING_SHARE = 0.12  # With less of a box standing out, its thing lies flat.
_MIN_SHOWN = 0.4  # The share of a box's width that must have depth.
_SMALL_BOX = 0.35  # A box of this share of another's area takes its pixels from it.
_REPEAT_REACH = 0.6  # Of the smaller radius: two detections of one thing lie this close,
_REPEAT_SHARE = 0.7  # and share this much.


class Sighting(msgspec.Struct):
    detections: list[int]
    """Its places in the keyframe's list of detections."""
    votes: dict[str, float]
    label: str
    """The one with the most votes."""
    hint: str | None
    certain: bool
    surface: Floats
    voxel_m: float
    pixel_m: float
    box: Box
    appearance: Appearance
    token: Token
    before: DepthTest | None = None
    """Its place in the last keyframe, once that has been looked at."""


def outline(detection: Detection, frame: Frame) -> PixelBox | None:
    """A detection's box as fractions of the picture; None where it has no pixels."""
    if detection.mask is not None:
        height, width = detection.mask.shape
        left, top, right, bottom = masks.bounds(plain(detection.mask, np.bool_))
        return (left / width, top / height, right / width, bottom / height) if top < bottom else None
    picture = frame.color.rgb if frame.color else frame.depth.depth_m if frame.depth else None
    if detection.box is None or picture is None:
        return None
    height, width = picture.shape[:2]
    x0, y0, x1, y1 = (
        min(1.0, max(0.0, v / s)) for v, s in zip(detection.box, (width, height) * 2, strict=True)
    )
    return (x0, y0, x1, y1) if x1 > x0 and y1 > y0 else None


def is_cut_off(sighting: Sighting) -> bool:
    """Whether it runs off the picture."""
    box = sighting.token.box
    return box is not None and not _EDGE < min(box) <= max(box) < 1 - _EDGE


def color_of(pixels: RgbImage) -> Vec3:
    return lit_color(pixels[:: len(pixels) // _COLOR_SAMPLES + 1])


def lift(
    state: FoldState,
    view: DepthView,
    frame: Frame,
    detections: Sequence[Detection],
    outlines: Sequence[PixelBox | None],
) -> list[Sighting]:
    """Lowest first, so that a support is known before what stands on it."""
    boxes = {i: box for i, box in enumerate(outlines) if box and not detections[i].box3d}
    sightings: list[Sighting] = []
    taken: list[tuple[Sighting, _Grid, Mask]] = []
    # A box holds other things too. Table tops and small things take their pixels first.
    for index in sorted(boxes, key=lambda i: (not _is_a_surface(detections[i]), _area(boxes[i]))):
        detection, box = detections[index], boxes[index]
        grid = _Grid(view, box, band=_BAND if detection.mask is None else 0.0)
        if detection.mask is None:
            others = [(g, kept) for other, g, kept in taken if _takes_from(other, detection, box)]
            kept = _within_box(state, view, grid, detection, box, others)
        else:
            kept = _within_mask(state, view, grid, detection.mask)
        if sighting := _sighting(state, view, frame, index, detection, box, grid, kept):
            if twin := next((other for other in sightings if _is_repeated(state, other, sighting)), None):
                twin.detections.append(index)
                twin.votes = sighting.votes | twin.votes
                twin.label = max(twin.votes, key=twin.votes.__getitem__)
            else:
                sightings.append(sighting)
                taken.append((sighting, grid, kept))
    return sorted(sightings, key=lambda sighting: sighting.box.top_m)


class _Grid:
    """Depth samples over a part of the picture, with where each lies in that picture, as a fraction."""

    def __init__(self, view: DepthView, box: PixelBox, band: float) -> None:
        sx, ox, sy, oy = view.picture_from_depth
        x0, y0, x1, y1 = box
        dx, dy = band * (x1 - x0), band * (y1 - y0)
        left, right = (x0 - dx - ox) / sx, (x1 + dx - ox) / sx
        top, bottom = (y0 - dy - oy) / sy, (y1 + dy - oy) / sy
        self.stride = max(1, round(math.sqrt((right - left) * (bottom - top) / SAMPLES)))
        columns = self._along(left, right, view.intrinsics.width)
        rows = self._along(top, bottom, view.intrinsics.height)
        self.xs, self.ys = columns * sx + ox, rows * sy + oy
        self.step = (self.stride * sx, self.stride * sy)
        self.points, self.depths = view.lift(rows, columns)

    def color(self, rgb: RgbImage, kept: Mask, count: int) -> Vec3:
        """Only the pixels that `color_of` would pick are fetched."""
        return lit_color(
            kept_pixels(plain(rgb, np.uint8), self.ys, self.xs, kept, count // _COLOR_SAMPLES + 1)
        )

    def under(self, other: "_Grid", kept: Mask) -> Mask:
        """Which of these samples fall on the kept samples of another grid."""
        rows = np.rint((self.ys - other.ys[0]) / other.step[1]).astype(np.intp) + 1
        columns = np.rint((self.xs - other.xs[0]) / other.step[0]).astype(np.intp) + 1
        framed = np.zeros((kept.shape[0] + 2, kept.shape[1] + 2), bool)
        framed[1:-1, 1:-1] = kept
        picked: Mask = framed.take(rows, axis=0, mode="clip").take(columns, axis=1, mode="clip")
        return picked

    def _along(self, low: float, high: float, size: int) -> Ints:
        low = max(0, math.ceil(low))
        return np.arange(
            low + min(self.stride // 2, max(0, int(high - low) // 2)), min(size, math.ceil(high)), self.stride
        )


def _sighting(
    state: FoldState,
    view: DepthView,
    frame: Frame,
    index: int,
    detection: Detection,
    box: PixelBox,
    grid: _Grid,
    kept: Mask,
) -> Sighting | None:
    points = kept_surface(grid.points, kept)
    if (count := len(points)) < FEWEST_POINTS:
        return None
    if state.ledger.arm:
        arm = np.array(state.ledger.arm, np.float32)
        clear = (((points[:, None, :3] - arm[:, :3]) ** 2).sum(axis=2) > arm[:, 3] ** 2).all(axis=1)
        if clear.mean() < 0.5 or clear.sum() < FEWEST_POINTS:
            return None
        points = points[clear]
    median, mean, spread, low, high = statistics(points)
    token = Token(
        frame.t, median, mean, spread, low, high, frame.number, _cells(detection.mask, box, grid, kept), box
    )
    pixel_m = grid.stride * math.dist(token.center, view.position) / view.intrinsics.fx
    surface, voxel_m = thin(
        points,
        max(state.profile.shapes.voxel_m, _VOXEL_PIXELS * math.sqrt(len(points) / MAX_POINTS) * pixel_m),
    )
    return Sighting(
        detections=[index],
        votes={detection.label: 1.0 if detection.score is None else max(detection.score, _LEAST_VOTE)},
        label=detection.label,
        hint=detection.track,
        certain=detection.score is None,
        surface=surface,
        voxel_m=voxel_m,
        pixel_m=pixel_m,
        box=fit_box(surface, state.profile.contact_m * FIT_TOLERANCE),
        appearance=Appearance(grid.color(frame.color.rgb, kept, count) if frame.color else None),
        token=token,
    )


def _within_mask(state: FoldState, view: DepthView, grid: _Grid, mask: Mask) -> Mask:
    angle = grid.stride / view.intrinsics.fx
    masked = masks.sampled(plain(mask, np.bool_), grid.ys, grid.xs, grid.depths)
    gap = (state.profile.contact_m, _STEP_NOISE + _MASK_SLOPE * angle)
    return foreground.within_mask(grid.depths, masked, gap, angle * math.hypot(*masked.shape))


def _within_box(
    state: FoldState,
    view: DepthView,
    grid: _Grid,
    detection: Detection,
    box: PixelBox,
    others: list[tuple[_Grid, Mask]],
) -> Mask:
    x0, y0, x1, y1 = box
    contact_m, ground_m, valid = state.profile.contact_m, state.ground_z_m, grid.depths > 0
    inside = np.outer((grid.ys >= y0) & (grid.ys <= y1), (grid.xs >= x0) & (grid.xs <= x1))
    boxed, around, free = inside & valid, ~inside & valid, valid.copy()
    if not boxed.any():
        return boxed
    for other, kept in others:
        free &= ~grid.under(other, kept)
    standing = free
    # A floor is never quite level in a map of a whole room, where a table top is.
    if ground_m is not None and view.position[2] - ground_m > _STANDING_HEIGHT_M:
        standing = free & (np.abs(grid.points[..., 2] - ground_m) > _FLOOR_BAND * contact_m)
    elif ground_m is not None and not _is_a_surface(detection):
        standing = free & (np.abs(grid.points[..., 2] - ground_m) > _TABLE_BAND * contact_m)
    if _is_a_surface(detection):
        standing = foreground.top_within_box(
            grid.points, grid.depths, standing & boxed, _TOP_BAND * contact_m
        )
    else:
        standing = foreground.without_supports(grid.points, grid.depths, standing, around, contact_m / 2)
    across_m = math.sqrt(boxed.sum()) * grid.stride * float(grid.depths[boxed].mean()) / view.intrinsics.fx
    if (standing & boxed).sum() < _STANDING_SHARE * boxed.sum() and across_m < _LARGEST_FLAT_M:
        standing = foreground.middle_of(boxed)  # It lies flat on its support, as paper does.
    gap = (
        contact_m / 4,
        _STEP_NOISE
        + (_TOP_SLOPE if _is_a_surface(detection) else _BOX_SLOPE) * grid.stride / view.intrinsics.fx,
    )
    kept = foreground.within_box(grid.depths, standing, boxed, around, gap)
    # Depth misses black and shiny things. What it shows in their boxes is a scrap of something else.
    shown = min(kept.any(axis=0).sum() / inside.any(axis=0).sum(), 4 * kept.sum() / inside.sum())
    return kept if shown > _MIN_SHOWN else np.zeros_like(kept)


def _is_a_surface(detection: Detection) -> bool:
    return detection.label.lower().rpartition(" ")[2] in _SURFACES


def _area(box: PixelBox) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


def _takes_from(other: Sighting, detection: Detection, box: PixelBox) -> bool:
    assert other.token.box
    if _is_a_surface(detection) or detection.label in other.votes:
        return False
    return other.label.lower().rpartition(" ")[2] in _SURFACES or _area(other.token.box) < _SMALL_BOX * _area(
        box
    )


def _is_repeated(state: FoldState, first: Sighting, second: Sighting) -> bool:
    """Whether two detections are of the same points, as when a detector hedges between labels."""
    if math.dist(first.box.center, second.box.center) > _REPEAT_REACH * min(
        first.box.radius_m, second.box.radius_m
    ):
        return False
    radius_m = VOXEL_REACH * max(first.voxel_m, second.voxel_m)
    return min(touching(first.surface, second.surface, radius_m)[:2]) > _REPEAT_SHARE


def _cells(mask: Mask | None, box: PixelBox, grid: _Grid, kept: Mask) -> bytes:
    if mask is None:
        window = (0, 0, kept.shape[1], kept.shape[0])
        placement = (grid.xs[0] - grid.step[0] / 2, grid.ys[0] - grid.step[1] / 2, *grid.step)
    else:
        kept, (height, width) = plain(mask, np.bool_), mask.shape
        window = (
            round(box[0] * width),
            round(box[1] * height),
            round(box[2] * width),
            round(box[3] * height),
        )
        placement = (box[0], box[1], 1 / width, 1 / height)
    return np.packbits(masks.covered_cells(kept, window, placement, GRID_CELLS, CELL_COVER)).tobytes()
