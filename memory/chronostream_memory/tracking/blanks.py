"""What a depth test means where readings are lacking: now, or when the shape was estimated."""

import math

import numpy as np

from chronostream_memory.geometry import footprints
from chronostream_memory.geometry.arrays import Vec3
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.depth_test import BLANK, NEARER, OUTSIDE, THROUGH
from chronostream_memory.geometry.surfaces import is_estimated
from chronostream_memory.tracking.depth_view import CLEAR, DepthTest, DepthView
from chronostream_memory.tracking.samples import WELL_OBSERVED
from chronostream_memory.tracking.state.fold_state import FoldState
from chronostream_memory.tracking.state.track import Track

# How far the camera may have gone, as a share of its range to the thing,
_SAME_RAYS = 0.1  # for an estimate to lie on the rays that it was made for,
_SAME_VIEW = 0.35  # and for depth that was measured to be measurable again.
_HALO = 1.5  # The size of the space round a thing that must be blank too, against its own.
_ESTIMATE_REACH = 1.5  # In its radii: how far an estimated thing may really reach.
_ALL_THROUGH = 0.9
_HALO_UNREAD = 0.7
_IN_RANGE = 0.6  # A reading of its support at this share of its depth shows that the sensor works there.


def reweighed(state: FoldState, view: DepthView, track: Track, test: DepthTest) -> DepthTest:
    surface, presence = track.surface, track.presence
    if track.shape.observed < WELL_OBSERVED:
        return _of_an_estimate(view, track, test, state.profile.contact_m)
    unconfirmed = view.t - presence.present >= state.profile.motion.missing_s
    if not unconfirmed or test.empty or test.shown + test.nearer >= CLEAR or test.blank <= test.outside:
        return test
    # It was measured, and now nothing is. Either the rays run on out of range, or the sensor cannot tell.
    gone = (
        not track.shape.given
        and _is_near(view, track.visibility.seen_from, track.box, _SAME_VIEW)
        and _is_open(view, track.upright, state.profile.contact_m)
    )
    unread = view.readings_m(surface[:, :3]) == 0
    return test.reclassed(surface, unread, THROUGH if gone else OUTSIDE)


def _of_an_estimate(view: DepthView, track: Track, test: DepthTest, contact_m: float) -> DepthTest:
    """An estimate is refuted only by readings that the thing could not give, whatever its true shape."""
    box, surface = track.upright, track.surface
    missed = is_estimated(surface) & ((test.classes == THROUGH) | (test.classes == NEARER))
    if not missed.any():
        return test
    if _is_near(view, track.shape.estimated_from, box, _SAME_RAYS):
        beside = np.linalg.norm(test.measured - box.center, axis=1) < _ESTIMATE_REACH * box.radius_m
        missed &= beside & (test.measured[:, 2] > box.bottom_m + contact_m)
    else:
        missed &= test.classes == THROUGH
        if test.through > _ALL_THROUGH and not (view.readings_m(_halo(box).corners()) == 0).any():
            return test
    return test.reclassed(surface, missed, BLANK)


def _halo(box: Box) -> Box:
    """The upper half of the space round a box."""
    wider = box.resized(_HALO * box.size[0], _HALO * box.size[1])
    return footprints.spanning(wider, box.center[2], box.center[2] + _HALO * box.size[2] / 2)


def _is_near(view: DepthView, position: Vec3 | None, box: Box, share: float) -> bool:
    return position is not None and math.dist(view.position, position) <= share * math.dist(
        position, box.center
    )


def _is_open(view: DepthView, box: Box, contact_m: float) -> bool:
    """Whether the blank is the void behind it.

    A dark thing would leave readings round it, and a dark occluder would hide its support as well.
    """
    below = footprints.spanning(box, box.bottom_m - 2 * contact_m, box.bottom_m - contact_m).corners()
    in_range = view.readings_m(below) >= _IN_RANGE * math.dist(view.position, box.center)
    return bool(
        np.mean(view.readings_m(_halo(box).corners()) == 0) >= _HALO_UNREAD and np.mean(in_range) >= 1 / 2
    )
