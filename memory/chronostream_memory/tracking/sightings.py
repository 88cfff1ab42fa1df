"""From a keyframe's detections to sightings: points, a box, a colour and an STF token each."""

import math
from collections.abc import Sequence

import msgspec
import numpy as np

from chronostream_memory.geometry import masks
from chronostream_memory.geometry.arrays import Floats, Mask, RgbImage, Vec3, vec3
from chronostream_memory.geometry.box_fitting import fit_box
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.colors import lit_color
from chronostream_memory.geometry.compiled import plain
from chronostream_memory.geometry.lifting import kept_surface
from chronostream_memory.geometry.surfaces import (
    ESTIMATE_WEIGHT,
    MAX_POINTS,
    as_surface,
    statistics,
    thin,
    touching,
)
from chronostream_memory.graph import kinds
from chronostream_memory.graph.appearance import Appearance
from chronostream_memory.graph.inputs import Detection, Frame, PixelBox
from chronostream_memory.graph.model import GRID_CELLS, NAMELESS, Token
from chronostream_memory.graph.profiles import CELL_COVER
from chronostream_memory.preemption import yield_point
from chronostream_memory.tracking import samples
from chronostream_memory.tracking.depth_view import DepthTest, DepthView
from chronostream_memory.tracking.samples import Grid, Samples
from chronostream_memory.tracking.state.fold_state import FoldState
from chronostream_memory.tracking.state.spatial_index import SpatialIndex

FEWEST_POINTS = 6
_COLOR_SAMPLES = 64
VOXEL_REACH = 1.1  # Two surfaces' points this many voxels apart are the same point.
_VOXEL_PIXELS = 0.8  # Voxels of so many samples thin a flat sighting to about a surface's limit.
_EDGE = 0.01  # Of the picture.
_VOXELS_ACROSS = 16  # A small thing gets finer voxels than the profile's, or they would shrink it.
_STANDS_ALONE = 0.3  # The share of an outline that has depth.
_LEAST_VOTE = 0.01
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
    region: bool
    """No class says that it is one whole thing. A shape word does only if it was fitted to fine depth."""

    surface: Floats
    voxel_m: float
    pixel_m: float
    box: Box
    appearance: Appearance
    token: Token
    observed: float
    """The share of its outline that has depth. With too little, `surface` holds estimates for the rest."""
    support_m: float | None
    """The height of a level surface seen round its foot."""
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


def token_of_box(t: float, box: Box, frame: int | None) -> Token:
    """The statistics of points spread evenly through the box."""
    corners = box.corners()
    std = vec3((((box.axes * box.size) ** 2).sum(axis=1) / 12) ** 0.5)
    return Token(t, box.center, box.center, std, vec3(corners.min(axis=0)), vec3(corners.max(axis=0)), frame)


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
    boxes = {
        i: box
        for i, box in enumerate(outlines)
        if box and not (detections[i].box3d or detections[i].furnishing)
    }
    sightings: list[Sighting] = []
    taken: list[tuple[Sighting, Samples]] = []
    contact_m, lifted = state.profile.contact_m, SpatialIndex()
    # A box holds other things too. Table tops and small things take their pixels first.
    for index in sorted(boxes, key=lambda i: (not kinds.is_table(detections[i].label), _area(boxes[i]))):
        yield_point()
        detection, box = detections[index], boxes[index]
        if detection.mask is None:
            others = [found for other, found in taken if _takes_from(other, detection, box)]
            found = samples.within_box(view, box, detection.label, others, contact_m, state.ground_z_m)
        else:
            found = samples.within_mask(view, box, detection.mask, contact_m)
        if sighting := _sighting(state, view, frame, index, detection, box, found):
            around = (sightings[place] for place in sorted(lifted.near(sighting.box.center, 0.0)))
            if twin := next((other for other in around if _is_repeated(state, other, sighting)), None):
                twin.detections.append(index)
                twin.votes = sighting.votes | twin.votes
                twin.label = max(twin.votes, key=twin.votes.__getitem__)
            else:
                lifted.put(len(sightings), sighting.box)
                sightings.append(sighting)
                taken.append((sighting, found))
    return sorted(sightings, key=lambda sighting: sighting.box.top_m)


def _sighting(
    state: FoldState,
    view: DepthView,
    frame: Frame,
    index: int,
    detection: Detection,
    box: PixelBox,
    found: Samples,
) -> Sighting | None:
    grid = found.grid
    region = detection.label == NAMELESS or (detection.region and not state.profile.shapes.fine_depth)
    # The holes in a room's region are as likely another dark thing's, where enough of it stands without them.
    loose = region and not state.profile.shapes.fine_depth and found.observed > _STANDS_ALONE
    estimated = as_surface(found.estimated[:0] if loose else found.estimated, ESTIMATE_WEIGHT)
    points = np.concatenate([kept_surface(grid.points, found.kept), estimated])
    if len(points) < FEWEST_POINTS:
        return None
    if state.ledger.arm:
        arm = np.array(state.ledger.arm, np.float32)
        clear = (((points[:, None, :3] - arm[:, :3]) ** 2).sum(axis=2) > arm[:, 3] ** 2).all(axis=1)
        if clear.mean() < 0.5 or clear.sum() < FEWEST_POINTS:
            return None
        points = points[clear]
    median, mean, spread, low, high = statistics(points)
    token = Token(
        frame.t,
        median,
        mean,
        spread,
        low,
        high,
        frame.number,
        _cells(detection.mask, box, grid, found.kept),
        box,
    )
    pixel_m = grid.spacing_rad * math.dist(token.center, view.position)
    finest_m = min(state.profile.shapes.voxel_m, math.dist(low, high) / _VOXELS_ACROSS)
    surface, voxel_m = thin(
        points, max(finest_m, _VOXEL_PIXELS * math.sqrt(len(points) / MAX_POINTS) * pixel_m)
    )
    return Sighting(
        detections=[index],
        votes={detection.label: 1.0 if detection.score is None else max(detection.score, _LEAST_VOTE)},
        label=detection.label,
        hint=detection.track,
        certain=detection.score is None,
        region=region,
        surface=surface,
        voxel_m=voxel_m,
        pixel_m=pixel_m,
        box=fit_box(surface),
        appearance=Appearance(_color(frame.color.rgb, found) if frame.color else None),
        token=token,
        observed=found.observed,
        support_m=found.support_m,
    )


def _color(rgb: RgbImage, found: Samples) -> Vec3:
    # A box's holes may be anything's, and a mask's are filled.
    own = found.outline if len(found.estimated) else found.kept
    return color_of(masks.sampled(rgb, found.grid.ys, found.grid.xs)[own])


def _area(box: PixelBox) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


def _takes_from(other: Sighting, detection: Detection, box: PixelBox) -> bool:
    assert other.token.box
    if kinds.is_table(detection.label) or detection.label in other.votes:
        return False
    return kinds.is_table(other.label) or _area(other.token.box) < _SMALL_BOX * _area(box)


def _is_repeated(state: FoldState, first: Sighting, second: Sighting) -> bool:
    """Whether two detections are of the same points, as when a detector hedges between labels."""
    if math.dist(first.box.center, second.box.center) > _REPEAT_REACH * min(
        first.box.radius_m, second.box.radius_m
    ):
        return False
    radius_m = VOXEL_REACH * max(first.voxel_m, second.voxel_m)
    return min(touching(first.surface, second.surface, radius_m)[:2]) > _REPEAT_SHARE


def _cells(mask: Mask | None, box: PixelBox, grid: Grid, kept: Mask) -> bytes:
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
