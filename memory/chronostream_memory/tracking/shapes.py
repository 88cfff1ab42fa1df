"""An object's box: fitted to its fused surface, then completed where the camera cannot see."""

import math
from bisect import bisect_right

import numpy as np
from msgspec.structs import replace

from chronostream_memory.geometry import completion, footprints, surfaces
from chronostream_memory.geometry.arrays import Floats, Mask, Pose, Vec3
from chronostream_memory.geometry.box_fitting import basin_depth_m, fit_box, fit_tilted
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.depth_test import AGREES, FLUSH, NEARER, THROUGH
from chronostream_memory.geometry.poses import invert, make_pose, transform, yaw_quaternion
from chronostream_memory.graph import kinds
from chronostream_memory.graph.appearance import size_ratio
from chronostream_memory.tracking.depth_view import DepthTest, DepthView
from chronostream_memory.tracking.samples import WELL_OBSERVED
from chronostream_memory.tracking.sightings import FEWEST_POINTS, Sighting
from chronostream_memory.tracking.state.fold_state import FoldState
from chronostream_memory.tracking.state.track import Track

_LONGEST_LEGS_M = 1.1
_VOTES_FROM = (4, 14, 24)  # At each of these counts of sightings, a point needs one vote more.
_AGREED_SHARE = 0.3  # If fewer points have them, all points count.
_MIN_BASIN = 0.3  # Of its height: a shallower dip holds nothing.
_DEPTH_OVER_HEIGHT = 1.5  # A block seen face on is taken to be no deeper than this.
_DEEP_ENOUGH = 0.85  # With this share of that depth seen, nothing is added.
_UNDER_TOP_M = 0.004  # The added top is tested this far down. Any lower, and the thing's own front hides it.
_TOP_HIDDEN = 0.8  # The share of the added top that must be hidden.
_SNAP = 1.5  # A thing this many contact distances over a support reaches down to it.
_SHELF = 3  # A level seen round a thing, this many contact distances over its known support, bears it.
_OPEN_BELOW = 0.2  # With more of the space below seen through, it hovers.
_WHOLE = 0.7  # A sighting of this share of the object's size shows it whole.
_STRAYS = 0.05  # So small a share of estimates is left over from a hole that has since been measured.
_TOPPLED = 1.4  # Its height and its footprint both change by this factor, in opposite ways.
_SHORTEST_TILTED_M, _SHORTEST_TILTED = (
    0.12,
    6,
)  # In metres, and contact distances. Noise tilts smaller things.
_TILT_NOISE = 0.3  # Of the contact distance: the scatter of points about a face.
_FRONT_DEPTH = 0.3  # The front of a round body is at least this deep, for its size. A clock's is not.
_WIDEST_ROUND_M = 1.0  # Anything wider that bulges is a heap or a hedge, and no ball or can.
_BALL_HEIGHT = 1.25  # A dome no higher than this over its support, for its length, rests on it.
_LEAST_GROWTH = 0.05  # Of its width: a back that would add less has been seen.
_BACK_PROBES = (0.3, 0.6)  # Where an added back is tested, as shares of its depth.
_SUPPORTED = 0.25  # The share of the smaller footprint that a support must have.


def restart(state: FoldState, view: DepthView, track: Track, sighting: Sighting) -> None:
    """Forgets the old surface, which belongs to another place."""
    shape = replace(track.shape, voxel_m=sighting.voxel_m, rest_sightings=1, observed=sighting.observed)
    if track.departure and has_toppled(track.box, sighting.box):
        shape = replace(shape, whole_size=None, basin_m=0.0)
    track.reshape(replace(shape, estimated_from=view.position))
    _refit(state, view, track, sighting.surface, sighting.support_m)


def refine(
    state: FoldState,
    view: DepthView,
    track: Track,
    sighting: Sighting,
    test: DepthTest | None,
    again: Mask | None,
) -> None:
    """Fuses a sighting in. Points on show that it leaves out (`again` marks the rest) lose weight."""
    old = track.surface
    if test and again is not None and len(test.classes) == len(old) == len(again):
        shown = (test.classes == AGREES) | (test.classes == FLUSH)
        if state.profile.shapes.fine_depth:  # A cover coming down agrees too, but not so closely.
            shown &= np.abs(test.measured - old[:, :3]).max(axis=1) < state.profile.contact_m / 2
        doubted = (test.classes == THROUGH) | (shown & ~again)
        old = old.copy()
        old[:, 3] -= doubted
        old = old.compress(old[:, 3] > 0, axis=0)
    shape, new, ratio = track.shape, sighting.surface, size_ratio(sighting.box, track.box)
    if surfaces.is_estimated(old).any():
        # An estimate stands only where this view has no reading either, or has something in front.
        own = view.test(old)
        gainsaid = (view.readings_m(old[:, :3]) > 0) & (own.classes != NEARER)
        old = old.compress(~(surfaces.is_estimated(old) & gainsaid), axis=0)
        if sighting.observed >= WELL_OBSERVED and surfaces.is_estimated(old).sum() < _STRAYS * len(old):
            old = _measured(old)
        ratio = size_ratio(sighting.box, fit_box(old)) if len(old) else 1.0
    # Estimates from several views would smear into a larger thing, so only the last whole one is kept.
    if ratio < _WHOLE:
        new = _measured(new)
    elif ratio < 1 / _WHOLE and shape.observed >= WELL_OBSERVED:
        new, shape = _measured(new), replace(shape, observed=max(shape.observed, sighting.observed))
    else:
        old, shape = _measured(old), replace(shape, observed=sighting.observed, estimated_from=view.position)
    fused, voxel_m = surfaces.fuse(old, new, shape.voxel_m)
    if len(fused) < FEWEST_POINTS:
        fused, voxel_m = sighting.surface, sighting.voxel_m
    track.reshape(replace(shape, voxel_m=voxel_m, rest_sightings=shape.rest_sightings + 1))
    _refit(state, view, track, fused, sighting.support_m)


def absorb(state: FoldState, view: DepthView, track: Track, other: Track) -> None:
    observed = max(track, other, key=lambda each: each.box.radius_m).shape.observed
    fused, voxel_m = surfaces.fuse(
        track.surface, other.surface, max(track.shape.voxel_m, other.shape.voxel_m)
    )
    track.reshape(replace(track.shape, voxel_m=voxel_m, whole_size=None, observed=observed))
    _refit(state, view, track, fused)


def cut(state: FoldState, view: DepthView, track: Track, own: Mask) -> None:
    """Keeps only these points of its surface. The rest proved to be another thing's."""
    track.reshape(replace(track.shape, whole_size=None))
    _refit(state, view, track, track.surface[own])


def carry(track: Track, new_from_old: Pose) -> None:
    track.place(track.box.transformed(new_from_old), surfaces.transformed(track.surface, new_from_old))


def offset_pose(pivot: Vec3, offset: Floats) -> Pose:
    """A shift by x, y and z, after a yaw about `pivot`."""
    pose = make_pose((0, 0, 0), yaw_quaternion(float(offset[3])))
    pose[:3, 3] = offset[:3] + pivot - pose[:3, :3] @ pivot
    return pose


def has_toppled(before: Box, after: Box) -> bool:
    """Whether a thing has fallen over or been stood up. A part that is hidden never widens what shows."""
    low, tall = sorted(map(footprints.levelled, (before, after)), key=lambda box: box.height_m)
    spread = footprints.area_m2(low) > _TOPPLED * footprints.area_m2(tall)
    oblong = all(max(box.size) > _TOPPLED * min(box.size) for box in (before, after))
    same_thing = _WHOLE < max(before.size) / (max(after.size) or math.inf) < 1 / _WHOLE
    return spread and oblong and same_thing and tall.height_m > _TOPPLED * low.height_m


def _measured(surface: Floats) -> Floats:
    return surface.compress(~surfaces.is_estimated(surface), axis=0)


def _refit(
    state: FoldState, view: DepthView, track: Track, surface: Floats, seen_under_m: float | None = None
) -> None:
    # The more sightings there are, the more of them a point needs, or it is as likely a stray.
    votes = bisect_right(_VOTES_FROM, track.shape.rest_sightings)
    agreed = surface.compress((surface[:, 3] >= votes + 1) | surfaces.is_estimated(surface), axis=0)
    agreed = agreed if len(agreed) >= max(FEWEST_POINTS, _AGREED_SHARE * len(surface)) else surface
    seen = fit_box(agreed)
    box = _tilted(state, track, agreed, seen) or _completed(state, view, track, agreed, seen, seen_under_m)
    if track.departure is None or track.shape.rest_sightings > 1:  # It may have been turned over.
        may_hold = box.is_level and not (
            kinds.is_furniture(track.published_label) or kinds.is_solid(track.published_label)
        )
        basin_m = _basin_m(state, view, track, agreed, box) if may_hold else 0.0
        track.reshape(replace(track.shape, basin_m=basin_m))
    if track.departure is None:
        track.refit_rest(box)
    track.place(box, surface)


def _tilted(state: FoldState, track: Track, surface: Floats, seen: Box) -> Box | None:
    contact_m = state.profile.contact_m
    small = 2 * seen.radius_m < max(_SHORTEST_TILTED_M, _SHORTEST_TILTED * contact_m)
    if small or track.shape.observed < WELL_OBSERVED or kinds.is_furniture(track.published_label):
        return None
    return fit_tilted(surface, seen, _TILT_NOISE * contact_m)


def _completed(
    state: FoldState, view: DepthView, track: Track, surface: Floats, seen: Box, seen_under_m: float | None
) -> Box:
    """With its unseen underside and back."""
    deepened = _deepened(view, track, seen) if state.profile.shapes.fine_depth else seen
    waist, least_m = completion.waist(surface[:, :3], seen), _FRONT_DEPTH * min(seen.length_m, seen.height_m)
    solid = (
        deepened is seen and seen.length_m < _WIDEST_ROUND_M and not kinds.is_furniture(track.published_label)
    )
    solid = solid and len(waist) > 0 and bool(np.ptp(waist[:, 1]) >= least_m)
    domed = solid and completion.is_domed(surface[:, :3], view.position)
    bottom_m = _bottom_m(state, view, track, deepened, seen_under_m, domed)
    box = footprints.spanning(deepened, bottom_m, seen.top_m)
    return _rounded(view, waist, box, domed) if solid else box


def _rounded(view: DepthView, waist: Floats, box: Box, domed: bool) -> Box:
    """A curved front has a back like it: a can or an apple is as deep as it is wide, or as it is high."""
    length_m, width_m, height_m = box.size
    grown_m = min(length_m, height_m, 2 * width_m) - width_m
    toward = math.copysign(1.0, box.local(view.position)[1])
    if grown_m < _LEAST_GROWTH * width_m or not (domed or completion.bulges(waist * (1, toward))):
        return box
    away = -toward * box.axes[:, 1]
    whole = box.shifted(away * grown_m / 2).resized(length_m, width_m + grown_m)
    # Where its back would be highest, the camera must not see past it.
    z_m = box.center[2] if domed else box.top_m
    back = np.outer(width_m / 2 + np.array(_BACK_PROBES) * grown_m, away) + np.array([*box.center[:2], z_m])
    depths_m = transform(invert(view.map_from_camera), back)[:, 2]
    return box if (view.readings_m(back) > depths_m + height_m / 2).all() else whole


def _basin_m(state: FoldState, view: DepthView, track: Track, surface: Floats, box: Box) -> float:
    basin_m = basin_depth_m(surface, box)
    if basin_m < max(state.profile.contact_m, _MIN_BASIN * box.size[2]):
        return 0.0
    if track.shape.basin_m:
        return basin_m
    # A lid that a hand or a load hides has no points either. An opening is one that the camera sees into.
    mouth = footprints.spanning(box, box.top_m, box.top_m)
    test = view.test(surfaces.as_surface(0.4 * mouth.corners() + 0.6 * np.array(mouth.center)))
    deeper = (
        (test.measured[:, 2] < box.top_m - basin_m / 4) & (test.classes != NEARER) & test.measured.any(axis=1)
    )
    return basin_m if deeper.any() else 0.0


def _deepened(view: DepthView, track: Track, seen: Box) -> Box:
    """Under another block, a block shows only a face. It runs on behind that, as far as its top is hidden."""
    length_m, width_m, height_m = seen.size
    whole_m = (
        track.shape.whole_size[1] if track.shape.whole_size else min(length_m, _DEPTH_OVER_HEIGHT * height_m)
    )
    if width_m > _DEEP_ENOUGH * whole_m:
        return seen
    away = seen.axes[:, 1] * math.copysign(1.0, -seen.local(view.position)[1])
    along = np.outer(np.linspace(-0.3, 0.3, 3) * length_m, seen.axes[:, 0])
    under_top_m = min(height_m / 10, _UNDER_TOP_M)
    for grown_m in (whole_m - width_m, (whole_m - width_m) / 2):
        behind = np.outer(width_m / 2 + np.array([0.4, 0.8]) * grown_m, away)
        top = (along[:, None] + behind).reshape(-1, 3) + seen.center + (0, 0, height_m / 2 - under_top_m)
        test = view.test(surfaces.as_surface(top))
        read = np.abs(test.measured - view.position).max(axis=1) > 1e-4
        if np.count_nonzero(test.classes == NEARER) > _TOP_HIDDEN * max(int(read.sum()), 3):
            return replace(seen.shifted(away * grown_m / 2), size=(length_m, width_m + grown_m, height_m))
    return seen


def _bottom_m(
    state: FoldState, view: DepthView, track: Track, seen: Box, seen_under_m: float | None, domed: bool
) -> float:
    """Where the object ends below: a camera sees little of that, and from above nothing."""
    contact_m, ground_m = state.profile.contact_m, state.ground_z_m
    bottom_m = seen.bottom_m
    if track.shape.whole_size:
        lowest_m = seen.top_m - track.shape.whole_size[2]
        bottom_m = min(bottom_m, lowest_m if ground_m is None else max(lowest_m, ground_m))
    if state.profile.shapes.furniture and ground_m is not None and kinds.is_furniture(track.published_label):
        return min(ground_m, bottom_m) if bottom_m - ground_m < _LONGEST_LEGS_M else bottom_m
    support_m = _support_m(state, track, seen, bottom_m, seen_under_m)
    if seen_under_m is not None and not state.profile.shapes.fine_depth:  # A table that has no name.
        support_m = seen_under_m if support_m is None else max(support_m, seen_under_m)
    elif seen_under_m is not None and support_m is not None and seen_under_m > support_m + _SHELF * contact_m:
        support_m = seen_under_m
    if support_m is None:
        return bottom_m
    gap_m = bottom_m - support_m
    # A ball's underside curves out of sight.
    if gap_m < _SNAP * contact_m or (domed and seen.top_m - support_m < _BALL_HEIGHT * seen.length_m):
        return min(support_m, seen.top_m - 1e-3)
    if track.shape.whole_size or not state.profile.shapes.fine_depth:
        return bottom_m
    below = footprints.spanning(seen, support_m + 0.4 * gap_m, bottom_m - 0.2 * gap_m)
    probes = surfaces.as_surface((below.corners() + below.center) / 2)
    return bottom_m if view.test(probes).through > _OPEN_BELOW else support_m


def _support_m(
    state: FoldState, track: Track, seen: Box, bottom_m: float, seen_under_m: float | None
) -> float | None:
    """The highest known surface under the footprint."""
    highest_m = min(bottom_m + state.profile.contact_m, (bottom_m + seen.top_m) / 2)
    ground_m = state.ground_z_m
    heights = [] if ground_m is None or ground_m > bottom_m + 2 * state.profile.contact_m else [ground_m]
    for other, shared_m2 in state.over_or_under(
        seen, seen.center, seen.radius_m + math.hypot(*seen.size[:2])
    ):
        is_elsewhere = other.gone or other.held or other.presence.carrier == track.id
        if other is track or is_elsewhere or other.identity.furnishing:
            continue
        under = other.upright
        within = (
            other.shape.basin_m
            and footprints.beyond_m(under, seen.center) < 0
            and seen.size[0] < under.size[0]
        )
        top_m = under.top_m - (other.shape.basin_m if within else 0.0)
        # The box round a bin's walls has no top: beside what stands well within it, a lower level is seen.
        is_sunken = seen_under_m is not None and seen_under_m < top_m - _SHELF * state.profile.contact_m
        if is_sunken and footprints.spans(under, seen.center, seen.length_m):
            continue
        if top_m <= highest_m and shared_m2 > _SUPPORTED * min(
            footprints.area_m2(seen), footprints.area_m2(under)
        ):
            heights.append(top_m)
    return max(heights, default=None)


def interior(box: Box) -> Floats:
    """A stand-in surface for a box that a client gave: a lattice through it."""
    ticks = np.linspace(-0.4, 0.4, 4)
    lattice = np.stack(np.meshgrid(ticks, ticks, ticks), axis=-1).reshape(-1, 3)
    return surfaces.as_surface((lattice * box.size) @ box.axes.T + box.center)
