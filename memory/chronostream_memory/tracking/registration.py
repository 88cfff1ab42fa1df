"""Laying an object's known surface over a new sighting, to find how far it has gone."""

import math
from typing import NamedTuple

import numpy as np

from chronostream_memory.geometry import footprints, surfaces
from chronostream_memory.geometry.arrays import Floats
from chronostream_memory.geometry.poses import make_pose
from chronostream_memory.graph.appearance import size_ratio
from chronostream_memory.tracking import shapes
from chronostream_memory.tracking.depth_view import GAP, DepthTest, DepthView
from chronostream_memory.tracking.samples import WELL_OBSERVED
from chronostream_memory.tracking.sightings import Sighting
from chronostream_memory.tracking.state.fold_state import FoldState
from chronostream_memory.tracking.state.track import Track

_FIT_POINTS = 96

# Shares of a surface, and residuals. Stricter ones give fewer false moves, and lose more true ones.
_PART_HIDDEN = 0.15
_NO_GAP = 0.04
_EXPLAINED_IN_PLACE = 0.75
FIT_NOISE = 0.4  # Of a box's wander: a fit that moves less has not moved.
_WORTH_A_FIT = 0.3  # Likewise: a sighting nearer than this is not fitted.
_ALIKE = 0.8  # Sides or sizes in this ratio are alike.
_MAX_THROUGH = 0.15  # A fit may leave this much seen through.
_GOOD_RESIDUAL = 0.05  # No fit is tried below it.
_RESIDUAL_RATIO = 0.6  # A fit must cut the residual to this share,
_RESIDUAL_GAIN = 0.04  # and by this much,
_EXPLAINED_GAIN = 0.03  # and explain this much more of the sighting.
_WHOLE = 0.92  # A sighting with this share of each side shows it all.
_TURN_STEP_RAD = 0.2
_TURNED_RAD = 0.3  # From here, the sighting's own yaw is tried too.
_EXPLAINED = 0.7  # A fit must take in this much of the sighting.
_STEP_COST = 0.01
_TOPPLED_THROUGH = 0.3  # A thing that has toppled leaves this much of its surface seen through.


def has_stopped(state: FoldState, view: DepthView, track: Track, sighting: Sighting, test: DepthTest) -> bool:
    """Whether the depth shows it just where it last was. A single sighting's box wanders more than that."""
    if test.through > GAP or track.presence.inferred or track.shape.given:
        return False
    if (
        test.nearer > _PART_HIDDEN
        and test.through < _NO_GAP
        and _explained(state, track, sighting, np.zeros(4)) > _EXPLAINED_IN_PLACE
    ):
        return True  # Fitting would drag what is half hidden towards the half that shows.
    still_m = state.profile.motion.still_m
    if math.hypot(*towards(track, sighting)[:3]) >= 2 * still_m or test.shown < 1 / 2:
        return False
    offset = shift(state, view, track, sighting) if is_offset(state, track, sighting) else None
    return offset is None or math.hypot(*offset[:3]) < FIT_NOISE * still_m


def travel_m(track: Track, offset: Floats, test: DepthTest) -> float:
    """How far a offset takes the surface. A round thing fits at any turn, and shows no gap for it."""
    squat = track.box.size[1] > _ALIKE * track.box.size[0]
    period = math.pi / 2 if squat else math.pi
    turn_rad = (
        0.0
        if squat and test.through < _MAX_THROUGH
        else abs((float(offset[3]) + period / 2) % period - period / 2)
    )
    return math.hypot(*offset[:3]) + turn_rad * track.box.radius_m / 2


def is_offset(state: FoldState, track: Track, sighting: Sighting) -> bool:
    return math.hypot(*towards(track, sighting)[:3]) > _WORTH_A_FIT * state.profile.motion.still_m


def shift(state: FoldState, view: DepthView, track: Track, sighting: Sighting) -> Floats | None:
    """The offset that fits the surface to the depth, if that is clearly better than leaving it."""
    if track.box.size[2] < state.profile.contact_m:
        return None  # A flat thing fits anywhere on its support.
    if min(track.shape.observed, sighting.observed) < WELL_OBSERVED:
        return None  # An estimate differs from view to view by more than a slight move.
    before = view.residual(_sample(track.surface))
    fit = _best_fit(state, view, track, sighting) if before > _GOOD_RESIDUAL else None
    if fit is None or fit.residual > min(_RESIDUAL_RATIO * before, before - _RESIDUAL_GAIN):
        return None
    # One face of a tower fits as well a little higher or lower. The mask says where it really is.
    small = math.hypot(*fit.offset[:3]) < state.profile.motion.still_m
    gain = fit.explained - _explained(state, track, sighting, np.zeros(4))
    return fit.offset if gain > (-1 if small else 1) * _EXPLAINED_GAIN else None


def is_whole(state: FoldState, track: Track, sighting: Sighting) -> bool:
    """Whether a sighting shows the whole footprint, and so places the object better than any fit."""
    whole = track.shape.whole_size or track.box.size
    slack_m = state.profile.contact_m / 2 + sighting.pixel_m
    return all(
        seen > _WHOLE * side - slack_m for seen, side in zip(sighting.box.size[:2], whole[:2], strict=True)
    )


def is_toppled(track: Track, sighting: Sighting, test: DepthTest) -> bool:
    """Whether a sighting shows it fallen over or stood up, which no shift and turn about z could fit."""
    measured = min(track.shape.observed, sighting.observed) >= WELL_OBSERVED
    return measured and test.through > _TOPPLED_THROUGH and shapes.has_toppled(track.box, sighting.box)


def fit_to(state: FoldState, view: DepthView, track: Track, sighting: Sighting) -> bool:
    """Lays the known surface over a partial sighting. False where it will not fit."""
    fit = _best_fit(state, view, track, sighting)
    if fit is None:
        return False
    pose = shapes.offset_pose(track.box.center, fit.offset)
    if view.test(surfaces.transformed(track.surface, pose)).through > _MAX_THROUGH:
        return False
    shapes.carry(track, pose)
    return True


def take_in(track: Track, sighting: Sighting) -> bool:
    """Shifts the box just far enough to hold a small part, which is too little to start a new shape from."""
    if size_ratio(sighting.box, track.box) > _ALIKE:
        return False
    local, half = track.box.local(sighting.box.corners()), np.divide(track.box.size, 2)
    excess = np.maximum(local.max(axis=0) - half, 0) + np.minimum(local.min(axis=0) + half, 0)
    shapes.carry(track, make_pose(track.box.axes @ excess))
    return True


class _Fit(NamedTuple):
    offset: Floats
    residual: float
    explained: float


def _best_fit(state: FoldState, view: DepthView, track: Track, sighting: Sighting) -> _Fit | None:
    """The best of a few searches that takes in the sighting, and stays above its support."""
    box, sample, profile = track.upright, _sample(track.surface), state.profile
    step_m = max(profile.contact_m, box.radius_m / 3)
    steps = np.array([step_m, step_m, step_m / 4, _TURN_STEP_RAD])
    starts = [towards(track, sighting)]
    if footprints.beyond_m(box, sighting.box.center) < step_m:
        starts.insert(0, np.zeros(4))
    turn = (sighting.box.yaw_rad - box.yaw_rad + math.pi / 2) % math.pi - math.pi / 2
    if abs(turn) > _TURNED_RAD:
        starts.append(starts[-1] + (0, 0, 0, turn))
    fits = []
    for start in starts:
        offset, residual = view.align(sample, box.center, start, steps)
        if (
            not _sinks(state, track, offset)
            and (explained := _explained(state, track, sighting, offset)) > _EXPLAINED
        ):
            fits.append(_Fit(offset, residual, explained))
    # A tie goes to the least change.
    return min(
        fits,
        key=lambda f: f.residual - f.explained + _STEP_COST * math.hypot(*f.offset[:3]) / step_m,
        default=None,
    )


def _sinks(state: FoldState, track: Track, offset: Floats) -> bool:
    """Depth never contradicts what is buried in the ground or in its own support, so such a fit would win."""
    box, support = track.upright, state.get(track.presence.carrier)
    floor_m, slack_m = state.ground_z_m, state.profile.contact_m
    if (
        support
        and not (support.shape.basin_m or support.departure or track.presence.enclosed)
        and size_ratio(support.box, box) > _ALIKE  # A cover may come down over something smaller.
        and footprints.beyond_m(support.upright, box.shifted(offset[:3]).center) < 0
    ):
        floor_m, slack_m = support.box.top_m, slack_m / 2
    return floor_m is not None and bool(offset[2] <= min(floor_m - box.bottom_m, 0) - slack_m)


def _explained(state: FoldState, track: Track, sighting: Sighting, offset: Floats) -> float:
    """The share of a sighting that lies in the object's box, once that is offset."""
    box = track.upright.transformed(shapes.offset_pose(track.box.center, offset))
    return surfaces.share_within(sighting.surface, box, state.profile.contact_m / 3)


def towards(track: Track, sighting: Sighting) -> Floats:
    """The shift that puts the object's top, the side most surely seen, on the sighting's."""
    (x, y, _), (to_x, to_y, _) = track.box.center, sighting.box.center
    return np.array([to_x - x, to_y - y, sighting.box.top_m - track.box.top_m, 0.0])


def _sample(surface: Floats) -> Floats:
    return np.ascontiguousarray(surface[:: len(surface) // _FIT_POINTS + 1])
