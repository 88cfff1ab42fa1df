"""Where a furnishing's detection puts it, alone and together with what a track already knows."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from chronostream_memory.geometry import panels, pictures, standing
from chronostream_memory.geometry.arrays import Floats, Ints, Points, RgbImage, Vec3, vec3
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.planes import flat_cells
from chronostream_memory.tracking import shapes
from chronostream_memory.tracking.depth_view import DepthView
from chronostream_memory.tracking.state.track import Track
from chronostream_memory.vocabulary import NOUNS
from chronostream_memory.vocabulary.furnishings import DEPTHS_M, GLAZED, MOUNTS, ON_THE_FLOOR, Mount

_SAMPLES_A_SIDE = 28
_RIMS = {"wall": 0.04, "worktop": 0.2}  # Of a box's size: the border whose readings count towards its plane.
_COLOR_RIM, _MOSTLY_UNREAD = 0.15, 0.5
_LOWEST_WORKTOP_M = 0.4
_SIZE_SLACK = 1.3
_MOST_CUT_SIDES = 2  # With more, a picture says too little of the range of what stands on the floor.
_BELOW_FEET, _FLOOR_M, _FLOOR_SHARE = 0.1, 0.12, 0.6  # Feet show where so much of the band below is floor.
_HIDDEN = 0.9  # What would be so far behind the depth is a picture of a thing, or its reflection.

# Wider gates give fewer duplicates, and join more neighbours.
_MOST_SURPRISE, _MOST_FIRST_SURPRISE = 12.0, 6.0
_MOST_FIRST_ERROR_M = 0.5
_LEAST_IOU, _LEAST_PANEL_IOU = 0.1, 0.3
_COST_OF_IOU = 10.0
_CUT_WORTH = 0.5  # For each side.


class Fit(NamedTuple):
    box: Box
    spread: tuple[float, ...] = ()
    cost: float = 0.0
    """On the scale of a squared Mahalanobis distance."""


@dataclass(frozen=True, eq=False)
class Standing:
    seen: standing.Seen
    first: Fit | None
    """None where it is too vague to start a track."""

    def fit(self, track: Track, score: float) -> Fit | None:
        outline = self.seen.picture.outline(track.box.corners()).clip(0, 1)
        if pictures.iou(outline, self.seen.box) < _LEAST_IOU:
            return None
        known = standing.Estimate.of(track.box, track.shape.spread)
        now = standing.updated(known, self.seen)
        # Anything is less of a surprise to a vague track.
        vagueness = np.linalg.slogdet(known.covariance)[1] - np.linalg.slogdet(now.covariance)[1]
        fit = Fit(now.box(self.seen.floor_m), now.spread, now.surprise + vagueness)
        return fit if now.surprise < _MOST_SURPRISE else None


@dataclass(frozen=True, eq=False)
class Flat:
    picture: pictures.Picture
    box: Floats
    panel: panels.Panel

    @property
    def first(self) -> Fit:
        return Fit(self.panel.box)

    def fit(self, track: Track, score: float) -> Fit | None:
        if not panels.are_coplanar(front := front_of(track), self.panel.box):
            return None
        iou = pictures.iou(self.picture.outline(front.corners()).clip(0, 1), self.box)
        if iou < _LEAST_PANEL_IOU:
            return None
        rate = score / (track.identity.evidence + score) * _CUT_WORTH ** int(self.panel.cut.sum() > 1)
        return Fit(body_of(track, panels.blended(front, self.panel, rate)), cost=_COST_OF_IOU * (1 - iou))


def place(view: DepthView, label: str, box: Floats, floor_m: float) -> Standing | Flat | None:
    mount = MOUNTS[label]
    if mount == "floor":
        return _standing(view, label, box, floor_m)
    points, depths = _sampled(view, pictures.grown(box, _RIMS[mount]))
    if mount == "wall":
        panel = panels.upright(view.picture, box, points[depths > 0], is_glazed=label in GLAZED)
    else:
        panel = panels.level(view.picture, box, points[depths > 0])
    if panel is None or math.dist(panel.box.center, view.position) > view.range_m:
        return None
    (least_m, most_m), length_m = NOUNS[label].length_m, max(panel.box.size)
    fits = length_m < most_m * _SIZE_SLACK and (length_m > least_m / _SIZE_SLACK or panel.cut.any())
    is_low = mount == "worktop" and panel.box.center[2] < floor_m + _LOWEST_WORKTOP_M
    return Flat(view.picture, box, panel) if fits and not is_low else None


def mount_of(track: Track) -> Mount:
    return MOUNTS[track.label]


def front_of(track: Track) -> Box:
    return panels.deepened(track.box, 0.0, is_level=mount_of(track) == "worktop")


def body_of(track: Track, front: Box) -> Box:
    """With the depth that its label implies."""
    depth_m = DEPTHS_M.get(track.published_label, 0.0)
    return panels.deepened(front, depth_m, is_level=mount_of(track) == "worktop")


def look_of(
    view: DepthView, rgb: RgbImage, box: Floats, body: Box, *, is_standing: bool
) -> tuple[Vec3 | None, float]:
    """Its colour, and the share that has depth, of what is unread in its box or lies in its body."""
    rows, columns = _grid(view, pictures.grown(box, -_COLOR_RIM))
    points, depths = view.lift(rows, columns)
    within = (np.abs(body.local(points)) < np.divide(body.size, 2) + panels.THICKNESS_M).all(axis=-1)
    if body.height_m > panels.THICKNESS_M:  # Not the floor, or the table that it is pushed under.
        within &= ~flat_cells(points, depths)
    holes = ndimage.binary_opening(view.depth_m[np.ix_(rows, columns)] == 0)  # Specks may be anything's.
    own = holes | (within & (depths > 0))
    if not own.any():
        return None, 0.0
    sx, ox, sy, oy = view.picture_from_depth
    ys, xs = (rows * sy + oy) * rgb.shape[0], (columns * sx + ox) * rgb.shape[1]
    pixels = rgb.take(ys.astype(int), axis=0, mode="clip").take(xs.astype(int), axis=1, mode="clip")
    colors, observed = pixels[own], float((depths[own] > 0).mean())
    if observed < _MOSTLY_UNREAD and is_standing:
        # What is dark returns no depth. Nor does its sheen, its chrome, or the floor just past its edges.
        colors = colors[colors.max(axis=1).argsort(kind="stable")[: 1 + len(colors) // 2]]
    return vec3(np.median(colors, axis=0)), observed


def _standing(view: DepthView, label: str, box: Floats, floor_m: float) -> Standing | None:
    cut, lowest = pictures.cut_sides(box), view.picture.lowest_side
    band = box.copy()
    band[lowest], band[lowest - 2] = pictures.grown(box, _BELOW_FEET)[lowest], box[lowest]
    points, depths = _sampled(view, band)
    cut[lowest] |= (
        not (points[depths > 0][:, 2] < floor_m + _FLOOR_M).sum() > _FLOOR_SHARE * (depths > 0).sum()
    )
    if cut.sum() > _MOST_CUT_SIDES:
        return None
    seen = standing.Seen(view.picture, box, cut, floor_m)
    alone = standing.placed(seen, *ON_THE_FLOOR[label])
    body = alone.box(floor_m)
    is_clear = alone.surprise < _MOST_FIRST_SURPRISE and alone.error_m < _MOST_FIRST_ERROR_M
    is_clear = is_clear and math.dist(body.center, view.position) < view.range_m
    is_clear = is_clear and view.test(shapes.interior(body), body).nearer < _HIDDEN
    return Standing(seen, Fit(body, alone.spread) if is_clear else None)


def _sampled(view: DepthView, box: Floats) -> tuple[Points, Floats]:
    return view.lift(*_grid(view, box))


def _grid(view: DepthView, box: Floats) -> tuple[Ints, Ints]:
    """Rows and columns of the depth."""
    sx, ox, sy, oy = view.picture_from_depth
    columns, rows = ((np.linspace(box[:2], box[2:], _SAMPLES_A_SIDE) - (ox, oy)) / (sx, sy)).T.astype(int)
    height, width = view.depth_m.shape
    return np.unique(rows.clip(0, height - 1)), np.unique(columns.clip(0, width - 1))
