"""What the colour picture says about points in the map."""

from collections.abc import Iterable

import numpy as np
from msgspec.structs import replace

from chronostream_memory.geometry import surfaces
from chronostream_memory.geometry.arrays import Points, RgbImage, Vec3
from chronostream_memory.geometry.depth_test import AGREES, FLUSH
from chronostream_memory.graph.appearance import OTHER_COLOR, Bands, color_gap
from chronostream_memory.tracking.depth_view import CLEAR, DepthTest, DepthView
from chronostream_memory.tracking.sightings import Sighting, color_of
from chronostream_memory.tracking.state.fold_state import FoldState
from chronostream_memory.tracking.state.track import Track

_FLUSH = 0.5  # A thing with this much flush with its support, and next to nothing else, is flat.
_COLOR_SHARE = 0.3  # Its colour is checked if this much is on show,
_SHADOW = 60  # and the channels sum to more than this.
_BANDED = 10  # In contact distances: a lower thing has too few pixels for two colours.
_RING = 3.2 * np.array([(np.cos(a), np.sin(a)) for a in np.linspace(0, 2 * np.pi, 16, endpoint=False)])
"""Points just outside a patch, in its standard deviations."""
_GOES_ON, _SAME_COLOR = 0.7, 0.1  # The share of them on its plane, and their `color_gap` from it.
_FEATURELESS = 0.15  # What is left of its score. Less takes longer over white paper on a white table.
_NARROW_M = 0.02  # As a standard deviation. Cutlery mirrors the table, and is found by its outline alone.
_UPPER, _LOWER = (0.55, 0.85), (0.1, 0.45)  # Shares of its height: a person's top and trousers.


def check_flat(state: FoldState, view: DepthView, rgb: RgbImage, track: Track, test: DepthTest) -> None:
    """Depth cannot tell whether a flat thing is still there, but its colour can."""
    flat = test.flush > _FLUSH and test.agrees < CLEAR
    if not track.appearance.rgb or not (flat or track.presence.supplanted):
        return
    shown = test.measured[(test.classes == AGREES) | (test.classes == FLUSH)]
    if len(shown) >= _COLOR_SHARE * len(test.classes):
        seen = color_at(view, rgb, shown)
        gap = color_gap(seen, track.appearance.rgb) / state.profile.identity.color_tolerance
        track.supplant(sum(seen) > _SHADOW and gap > OTHER_COLOR)


def add_bands(state: FoldState, view: DepthView, rgb: RgbImage, sightings: Iterable[Sighting]) -> None:
    for sighting in sightings:
        box = sighting.box
        if box.size[2] < _BANDED * state.profile.contact_m:
            continue
        points = sighting.surface[:, :3]
        share = (points[:, 2] - box.bottom_m) / box.size[2]
        upper, lower = (points[(share > low) & (share < high)] for low, high in (_UPPER, _LOWER))
        if len(upper) and len(lower):
            bands = Bands(box.size[2], color_at(view, rgb, upper), color_at(view, rgb, lower))
            sighting.appearance = replace(sighting.appearance, bands=bands)


def discount_featureless(
    state: FoldState, view: DepthView, rgb: RgbImage, sightings: Iterable[Sighting]
) -> None:
    """A flat patch whose plane and colour both go on around it is a detector's mistake, as a rule."""
    for sighting in sightings:
        points = sighting.surface[:, :3]
        spread = points - (middle := points.mean(axis=0))
        variances, axes = np.linalg.eigh(spread.T @ spread / len(points))
        if variances[0] > (state.profile.contact_m / 2) ** 2 or sighting.appearance.rgb is None:
            continue
        if sighting.region and variances[1] < _NARROW_M**2:
            continue
        ring = middle + _RING @ (axes[:, 1:] * np.sqrt(np.abs(variances[1:]))).T
        test = view.test(surfaces.as_surface(ring))
        if test.shown > _GOES_ON * (1 - test.outside - test.nearer) and test.shown > 1 / 4:
            around = color_at(view, rgb, ring[(test.classes == AGREES) | (test.classes == FLUSH)])
            if color_gap(around, sighting.appearance.rgb) < _SAME_COLOR:
                sighting.votes = {label: _FEATURELESS * vote for label, vote in sighting.votes.items()}


def color_at(view: DepthView, rgb: RgbImage, points: Points) -> Vec3:
    return color_of(rgb[view.pixels_of(points, rgb.shape)])
