"""Tells a bare surface from what is flush with it or returns no depth, by colour."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from chronostream_memory.geometry.arrays import Floats, Ints, Mask
from chronostream_service.perception.geometric.colors import DARK, colors_of, saturation
from chronostream_service.perception.geometric.images import Blobs, dilated, eroded, nearest, opened, resized
from chronostream_service.perception.geometric.surfaces import Kind, Surface
from chronostream_service.perception.geometric.view import View

_CELL_PX = 4
_SAME_TINT, _SAME_BRIGHTNESS = 0.07, 0.15
_COMMON_SHARE = 0.2
"""A colour that covers this much of a surface is the surface's own."""
_OTHER_TINT = 0.11
_COLOR_BLEED = 20.0
"""The levels by which JPEG may shift a dark pixel's colour."""
_SHADOW_TINT = 0.3
"""How far a shadow, lit by its surroundings, may shift the tint for each unit of log brightness lost."""
_DEEPEST_SHADOW = 0.9
_OTHER_BRIGHTNESS = 0.2


@dataclass(frozen=True)
class Contrast:
    """Of each pixel against the nearest surface."""

    distinct: Mask
    """No shadow or glare would explain its colour."""
    shaded: Mask
    """Darker or lighter alone."""
    fine: Mask
    """Darker or lighter than the pixels just round it."""

    @cached_property
    def plain(self) -> Mask:
        return ~(self.distinct | self.shaded)


def contrast_of(view: View, surfaces: list[Surface], owners: Ints) -> Contrast:
    """`owners` is the index of the surface nearest to each pixel."""
    every = np.s_[..., _CELL_PX // 2 :: _CELL_PX, _CELL_PX // 2 :: _CELL_PX]
    median_rgb = cv2.medianBlur(view.rgb, 5)
    cells = colors_of(np.ascontiguousarray(median_rgb[_CELL_PX // 2 :: _CELL_PX, _CELL_PX // 2 :: _CELL_PX]))
    bare = np.zeros(cells.shape[1:], bool)
    for surface in surfaces:
        bare |= _bare_cells(cells, surface.pixels[every], surface.kind)
    if not bare.any():
        return Contrast(*np.zeros((3, *owners.shape), bool))
    expected = cells.reshape(3, -1)[:, nearest(bare)]
    x, y, light = (_beyond(seen, each) for seen, each in zip(view.colors, expected, strict=True))
    tint = np.sqrt(x * x + y * y)
    grain = np.zeros((2, len(surfaces)), np.float32)
    for index, surface in enumerate(surfaces):
        if (own := bare & surface.pixels[every]).any():
            grain[:, index] = np.percentile([tint[every][own], np.abs(light[every][own])], 90, axis=1)
    # JPEG smears a tint well past its outline, which lies where the change is half done.
    tint *= 2.5 * tint > dilated(tint, 2)
    tint -= 2 * grain[0].take(owners)
    shaded = np.abs(light) > _OTHER_BRIGHTNESS + 2 * grain[1].take(owners)
    least_tint = np.maximum(_OTHER_TINT, _COLOR_BLEED * np.exp(-view.colors[2]))
    distinct = (tint > least_tint + _SHADOW_TINT * np.maximum(-light, 0)) | (light < -_DEEPEST_SHADOW)
    smoothed = cv2.medianBlur(np.maximum.reduce(cv2.split(median_rgb)), 5)
    fine = np.abs(view.colors[2] - np.log(smoothed + np.float32(DARK / 4))) > _OTHER_BRIGHTNESS
    distinct |= shaded & (fine | (light > 0))
    distinct |= (view.depth_m == 0) & (view.colors[2] < np.median(cells[2][bare]) - 2 * _DEEPEST_SHADOW)
    # Glare and soft shadows fade into the surface, and things have outlines.
    flat = np.logical_or.reduce([surface.pixels for surface in surfaces])
    gradual = Blobs(opened(flat & view.gradual, 1))
    faded = dilated(gradual.mask(gradual.sum(~distinct & ~shaded) > 0.3 * gradual.sizes), 1) & flat & ~fine
    return Contrast(distinct & ~faded, shaded & ~distinct & ~faded, fine)


def _bare_cells(cells: Floats, within: Mask, kind: Kind) -> Mask:
    """Those of a surface's commonest colours, and those that its lighting leads to by small steps."""
    colors = cells[:, within]
    bare = np.zeros(within.shape, bool)
    if not colors.size:
        return bare
    voters = colors[:, :: 1 + colors.shape[1] // 32]
    agree = _alike(colors[:, :, None], voters[:, None, :], 1.5).mean(axis=1)
    # A floor may be of several materials. What differs on a wall is a door, a window or a picture.
    bare[within] = agree >= min(2 * _COMMON_SHARE if kind is Kind.WALL else _COMMON_SHARE, 0.7 * agree.max())
    for _ in range(2):
        bare |= within & _alike(cells, cells.reshape(3, -1)[:, nearest(bare)], 1.0)
    return bare


def _alike(first: Floats, second: Floats, slack: float) -> Mask:
    gap = (first - second) / slack
    return np.asarray((saturation(gap) < _SAME_TINT) & (np.abs(gap[2]) < _SAME_BRIGHTNESS))


def _beyond(seen: Floats, expected: Floats) -> Floats:
    """How far each pixel lies outside the range of the cells round it."""
    low, high = (resized(each(expected, 1), seen.shape, cv2.INTER_LINEAR) for each in (eroded, dilated))
    return np.asarray(seen - np.minimum(np.maximum(seen, low), high))
