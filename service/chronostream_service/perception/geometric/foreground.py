"""What each pixel is: bare surface, or part of a thing, and on what evidence."""

from dataclasses import dataclass, replace
from enum import IntEnum

import cv2
import numpy as np
from numpy.typing import NDArray

from chronostream_memory.geometry.arrays import Floats, Mask
from chronostream_service.perception.geometric import images
from chronostream_service.perception.geometric.colors import DARK, colors_of
from chronostream_service.perception.geometric.contrast import Contrast, contrast_of
from chronostream_service.perception.geometric.images import Blobs, closed, dilated, eroded, nearest, opened
from chronostream_service.perception.geometric.relief import Relief
from chronostream_service.perception.geometric.surfaces import Kind, Surface
from chronostream_service.perception.geometric.view import View

LOW_M = 0.02
"""Depth says little about the shape of what is no taller than this."""
FINE_PIXEL_M = 0.006
"""A coarser pixel shows no blade, and no wall of a glass."""
_STANDING_HEIGHT_M = 1.1
"""Ground that lies this far below the camera is a floor."""
_THINNEST_PAD_M, _TABLE_EDGE_M = 0.001, 0.05
_LEAST_PAD_PX, _MOST_PADS = 60, 8
_LONGEST_THIN_M = 0.35
_CABLED_M = 0.2
"""A thing this large may have a cable."""
_WIDEST_BLADE_PX = 8
_BEYOND_EDGE_SHARE, _BEYOND_SHARE = 0.35, 0.15
_GLASS_OUTLINE, _GLASS_DETAIL = 0.85, 0.1
"""Shares of a hole's rim and of its area. The blind strip beside a solid has an edge along half its rim."""


class Cue(IntEnum):
    NONE = 0
    SOLID = 1
    """Its depth lies in no surface."""
    FLUSH = 2
    """It lies in a surface, and has another colour."""
    HOLE = 3
    """It has no depth, and does not look like the surface beside it."""
    TOP = 4
    """The bare top of some furniture."""


@dataclass(frozen=True)
class Foreground:
    cues: NDArray[np.uint8]
    low: Mask
    """Within `LOW_M` of the nearest surface."""
    by_wall: Mask
    framed: Mask
    """Within the extent of a surface, which says where a thing with no depth is."""
    cables: Mask
    """They are no things, and are in no cue."""


def foreground_of(view: View, relief: Relief, surfaces: list[Surface]) -> Foreground:
    measured = relief.depth_m > 0

    def union(masks: list[Mask]) -> Mask:
        return np.asarray(np.logical_or.reduce([np.zeros_like(measured), *masks]))

    flat, holes = union([each.pixels for each in surfaces]), ~measured
    walls = union([each.pixels for each in surfaces if each.kind is Kind.WALL])
    framed = union([each.extent for each in surfaces])
    solid, distinct = measured & ~flat, ~flat
    low = tops = cables = union([])
    if surfaces:
        owners = sum(index * each.pixels.view(np.int8) for index, each in enumerate(surfaces))
        owners = np.take(owners, sources := nearest(flat))
        contrast = contrast_of(view, surfaces, owners)
        rise_m, tolerance_m = np.zeros((2, *flat.shape), np.float32)
        for index, surface in enumerate(surfaces):
            np.copyto(rise_m, surface.rise_m, where=owners == index)
            np.copyto(tolerance_m, surface.plane.tolerance_m(relief.noise_m), where=owners == index)
        low = measured & (np.abs(rise_m) < LOW_M)
        bare = contrast.plain & measured & (np.abs(rise_m) < 2 * tolerance_m)
        solid &= ~bare
        # Depth spills past an outline, and colour does not.
        solid &= ~(contrast.plain & dilated(bare, 2) & dilated(opened(contrast.distinct & solid, 1), 3))
        is_fine = relief.depth_m.take(sources) < FINE_PIXEL_M * view.intrinsics.fx
        glass = _glass(contrast, holes & framed, is_fine & ~view.gradual)
        distinct = contrast.distinct | _pads(contrast, flat, rise_m) | glass
        distinct |= _steel(contrast.shaded & flat & is_fine, distinct & flat, ~flat)
        # A shadow would have returned depth.
        distinct |= opened(contrast.shaded & holes, 2)
        # A picture's lighter parts pass for wall, and a thin thing's for table.
        distinct |= walls & closed(opened(closed(distinct & walls, 2), 2), 5)
        distinct |= flat & closed(distinct & ~solid, 1)
        far = [each for each in surfaces if each.plane.offset_m > _STANDING_HEIGHT_M]
        floors = union([each.pixels for each in far if each.kind is Kind.GROUND])
        distinct &= ~_flooring(distinct & floors, ~flat & (solid | distinct))
        cables = _cables(solid | distinct, flat | low | (holes & dilated(flat, 2)), view)
        solid, distinct = solid & ~cables, distinct & ~cables
        by_table = np.array([each.kind is Kind.TABLE for each in surfaces]).take(owners)
        # Its edge is its own, or that would string together the chairs that stand round it.
        edges = by_table & solid & (rise_m < 0) & (rise_m > -_TABLE_EDGE_M) & dilated(flat, 6)
        solid, tops = solid & ~edges, (by_table & (flat | bare)) | edges
    holes &= (
        (distinct | closed(solid | distinct, 1)) & ~view.ignored & ~_out_of_range(~measured, framed, view)
    )
    cues = np.zeros(flat.shape, np.uint8)
    for cue, pixels in ((Cue.TOP, tops), (Cue.HOLE, holes), (Cue.FLUSH, flat & distinct), (Cue.SOLID, solid)):
        np.copyto(cues, np.uint8(cue), where=pixels)
    # A border of background spares every later stage a test of bounds.
    cues[[0, -1]] = cues[:, [0, -1]] = Cue.NONE
    return Foreground(cues, low, dilated(walls, 3), framed, cables)


def painted_by_relief(view: View, relief: Relief, surfaces: list[Surface]) -> View:
    """Stands in for a missing picture: red wherever the averaged depth stands proud of the surfaces."""
    proud = relief.depth_m > 0
    for each in surfaces:
        least_m = np.maximum(_THINNEST_PAD_M, 0.6 * each.plane.roughness * relief.noise_m)
        is_near = each.kind is not Kind.WALL and each.plane.offset_m < _STANDING_HEIGHT_M
        proud &= ~each.pixels | (is_near & (images.masked_mean(each.rise_m, each.pixels, 5) > least_m))
    rgb = np.where(opened(closed(proud, 1), 1)[..., None], np.array([128, 0, 0], np.uint8), view.rgb)
    return replace(view, rgb=rgb, colors=colors_of(rgb), gradual=np.zeros_like(proud))


def _pads(contrast: Contrast, flat: Mask, rise_m: Floats) -> Mask:
    """A pad has thickness, and a shadow or a stain none. A median shows it, far below one pixel's noise."""
    blobs = Blobs(opened(contrast.shaded & flat, 1))
    is_pad = np.zeros(len(blobs.sizes), bool)
    for blob in [each for each in np.argsort(-blobs.sizes)[:_MOST_PADS] if blobs.sizes[each] > _LEAST_PAD_PX]:
        window = blobs.window(blob, margin_px=5)
        own = blobs.numbers[window] == blob
        around = (flat & contrast.plain)[window] & dilated(own, 5)
        inner_m, outer_m = rise_m[window][own], rise_m[window][around]
        if len(outer_m) >= 20:
            is_pad[blob] = np.median(inner_m) - np.median(outer_m) > max(_THINNEST_PAD_M, 1.5 * inner_m.std())
    return blobs.mask(is_pad)


def _steel(shaded: Mask, flush: Mask, rest: Mask) -> Mask:
    """A blade mirrors the table, and is only darker. No shadow is so narrow with nothing there to cast it."""
    blobs = Blobs(shaded & ~dilated(opened(shaded | flush, _WIDEST_BLADE_PX // 2), 1))
    return blobs.mask((blobs.sum(dilated(flush, 1)) > 0) & (blobs.sum(dilated(opened(rest, 2), 3)) == 0))


def _glass(contrast: Contrast, holes: Mask, edges: Mask) -> Mask:
    """Glass has the colour of what is behind it, but also edges and highlights. Glare has neither."""
    blobs = Blobs(opened(holes, 2))
    rims = (blobs.numbers > 0) & ~eroded(blobs.numbers > 0, 1)
    is_outlined = blobs.sum(rims & dilated(edges, 1)) > _GLASS_OUTLINE * blobs.sum(rims)
    return blobs.mask(is_outlined | (blobs.sum(contrast.fine) > _GLASS_DETAIL * blobs.sizes))


def _out_of_range(holes: Mask, framed: Mask, view: View) -> Mask:
    """What lies beyond a camera's range is one hole round the scene. Black things may stand before it."""
    blobs, edge = Blobs(opened(holes, 2)), np.ones_like(holes)
    edge[1:-1, 1:-1] = False
    is_beyond = blobs.sum(edge) > _BEYOND_EDGE_SHARE * edge.sum()
    is_beyond &= blobs.sum(~framed) > _BEYOND_SHARE * holes.size
    return np.asarray(dilated(blobs.mask(is_beyond), 2) & ~opened(view.colors[2] < np.log(DARK), 2))


def _flooring(flush: Mask, things: Mask) -> Mask:
    """What runs from a floor into furniture, or out of view, is a shadow or another kind of floor."""
    if not flush.any():
        return flush
    blobs, beside = Blobs(flush), dilated(opened(things, 1), 2)
    beside[:3] = beside[-3:] = beside[:, :3] = beside[:, -3:] = True
    return blobs.mask(blobs.sum(beside) > 0)


def _cables(things: Mask, lying: Mask, view: View) -> Mask:
    """Thin lines that are long, or that curl away from something large: they would string things together."""
    bodies = Blobs(opened(things, 2))
    lines = Blobs(things & lying & ~dilated(bodies.numbers > 0, 1))
    pixel_m = view.depth_m / view.intrinsics.fx

    def length_m(blobs: Blobs) -> Floats:
        mean_m = blobs.sum(pixel_m) / np.maximum(blobs.sum(pixel_m > 0), 1)
        return np.asarray(np.hypot(*np.ptp(blobs.bounds, axis=0)) * mean_m)

    attached = lines.sum(dilated(bodies.mask(length_m(bodies) > _CABLED_M), 2)) > 0
    is_cable = length_m(lines) > _LONGEST_THIN_M
    for line in np.flatnonzero(attached & ~is_cable & (lines.sizes > 12)).tolist():
        pixels = cv2.findNonZero((lines.numbers[lines.window(line)] == line).view(np.uint8))
        width_px, length_px = sorted(cv2.minAreaRect(pixels)[1])
        is_cable[line] = width_px > 5 or len(pixels) < 2 * length_px
    return lines.mask(is_cable)
