"""A thing that stood against a wall. Once it has gone, the wall still agrees with its back."""

import numpy as np

from chronostream_memory.geometry.depth_test import AGREES, THROUGH
from chronostream_memory.geometry.planes import dominant_plane
from chronostream_memory.tracking.depth_view import DepthTest, DepthView
from chronostream_memory.tracking.samples import WELL_OBSERVED
from chronostream_memory.tracking.state.fold_state import FoldState
from chronostream_memory.tracking.state.track import Track

BULK_GONE = 0.25
"""The share of its surface that must have stood clear of the wall, and be seen through."""

_CLEAR_CONTACTS = 3
_MAX_TILT = 0.2  # The sine of a wall's lean.
_SAMPLES, _LEAST_POINTS = 2000, 12


def discounted(state: FoldState, view: DepthView, track: Track, test: DepthTest) -> DepthTest:
    """With what agrees only by lying in a wall taken as seen through, if the rest of the thing has gone."""
    contact_m, surface, box = state.profile.contact_m, track.surface, track.upright
    unconfirmed = view.t - track.presence.present >= state.profile.motion.missing_s
    is_measured = not track.shape.given and track.shape.observed >= WELL_OBSERVED
    if test.empty or test.through < BULK_GONE or not (unconfirmed and is_measured):
        return test
    if (agreeing := test.classes == AGREES).sum() < _LEAST_POINTS:
        return test
    normal, offset_m, _ = dominant_plane(test.measured[agreeing], contact_m / 2)
    gone = (test.classes == THROUGH) & (
        np.abs(surface[:, :3] @ normal - offset_m) > _CLEAR_CONTACTS * contact_m
    )
    if abs(normal[2]) > _MAX_TILT or surface[gone, 3].sum() < BULK_GONE * surface[:, 3].sum():
        return test
    # A chair's own back is an upright plane too, but only a wall goes on past the thing.
    points = DepthView.recalled(view.coarse(_SAMPLES), view).surface()[:, :3]
    beyond_m = np.linalg.norm(points - box.center, axis=1) - box.radius_m
    around = (beyond_m > contact_m) & (beyond_m < box.radius_m) & (points[:, 2] > box.center[2])
    in_wall = np.abs(points[around] @ normal - offset_m) < contact_m / 2
    if in_wall.sum() < max(_LEAST_POINTS, len(in_wall) / 3):
        return test
    only_wall = agreeing & (np.abs(test.measured @ normal - offset_m) < contact_m)
    return test.reclassed(surface, only_wall, THROUGH)
