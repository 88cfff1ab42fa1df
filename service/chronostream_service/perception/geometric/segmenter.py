"""From a frame to regions: the stages in order, and what is too slight or too doubtful to be a thing."""

from typing import NamedTuple

import numpy as np

from chronostream_memory.geometry.arrays import Floats, Ints, Mask, Vec3
from chronostream_memory.geometry.poses import upright_from_world
from chronostream_memory.graph.inputs import Frame
from chronostream_memory.preemption import yield_point, yielding
from chronostream_service.perception.geometric.blocks import split
from chronostream_service.perception.geometric.colors import DARK, PLAIN
from chronostream_service.perception.geometric.foreground import Cue, foreground_of, painted_by_relief
from chronostream_service.perception.geometric.graph import Graph
from chronostream_service.perception.geometric.images import dilated
from chronostream_service.perception.geometric.joining import joined
from chronostream_service.perception.geometric.merging import merged
from chronostream_service.perception.geometric.patches import LEAST_PX, patches_of
from chronostream_service.perception.geometric.pieces import Cloud, Piece
from chronostream_service.perception.geometric.relief import relief_of
from chronostream_service.perception.geometric.shapes import label_of
from chronostream_service.perception.geometric.surfaces import Kind, find_surfaces
from chronostream_service.perception.geometric.view import masks_of, view_of

_LEAST_SIDE_PX, _MOST_PARTS = 8, 128
_LEAST_PX, _LEAST_DOUBTFUL_PX = 24, 100
_SMALLEST_M, _SMALLEST_TABLE_M, _LARGEST_FLAT_M = 0.02, 0.3, 0.7
_WORKBENCH_SHARE = 0.4
"""A table whose top fills more of the picture is the ground of a tabletop scene."""
_OWN_BODY_M = 0.25
"""What reaches into the picture this near is the robot's own finger or the wearer's hand."""

# Shares of a node's outline.
_OUTLINED = 0.4  # It has an edge along so much,
_CUT_OFF = 0.15  # runs off the picture along so much,
_RESTS_ON_TOP = 0.1  # or touches a table's top along so much.
# Shares of its pixels that lie within some surface's extent: surely placed; a backdrop; a margin.
_FRAMED, _HARDLY_FRAMED, _UNFRAMED = 0.6, 0.4, 0.3
# A backdrop is in front at few of its steps, for each at which it is behind and for its outline's length.
_BACKDROP_FRONT, _BACKDROP_SLACK, _STRIP_FRONT = 0.3, 0.03, 0.1
_STRIP_PX, _LEAST_STRIP_M2 = 8, 0.002
_WEAK_PX, _LEAST_IN_WALL_PX = 600, 300

_SHELF_EDGE_SPAN = 0.6  # Of the picture's width.
_TWIG_PX, _CABLE_PX = 10, 6
_CABLE_FILL, _SCRAP_FILL = 0.35, 0.6  # Of a convex hull.
_KNOT_SHARE = 0.14  # Of its pixels, beside a cable.
_SOME_FLUSH, _MOSTLY_HOLE = 0.3, 0.7


class Region(NamedTuple):
    mask: Mask
    shape: str
    cue: Cue
    """What most speaks for it."""


def segment(frame: Frame, up: Vec3) -> list[Region]:
    """The masks do not overlap. There are none without depth."""
    if frame.depth is None or min((view := view_of(frame, frame.depth)).even.shape) < _LEAST_SIDE_PX:
        return []
    pose = None if frame.tracking_lost else frame.world_from_camera
    relief = relief_of(view.depth_m, view.intrinsics)
    yield_point()
    posed_up = None if pose is None else up @ pose[:3, :3] / np.linalg.norm(up)
    surfaces, up_camera = find_surfaces(view, relief, posed_up)
    if frame.color is None:
        view = painted_by_relief(view, relief, surfaces)
    yield_point()
    foreground = foreground_of(view, relief, surfaces)
    yield_point()
    patches, graph = patches_of(view, relief, foreground)
    camera_from_level = upright_from_world(up_camera)[:3, :3].T.astype(np.float32)
    points = relief.points().reshape(3, -1).T @ camera_from_level
    normals = relief.normals.reshape(3, -1).T @ camera_from_level
    levels = [np.flatnonzero(each.pixels)[::16] for each in surfaces if each.kind is not Kind.WALL]
    depth_m = relief.depth_m.ravel() * ((graph.nodes.pixels >= LEAST_PX)[patches] | (patches == 0))
    levels_m = [float(np.median(points[pixels, 2])) for pixels in levels]
    cloud = Cloud(view, points, normals, depth_m, relief.noise_m.ravel(), foreground.cues.ravel(), levels_m)
    yield_point()
    wholes = joined(*_parts(patches, merged(graph), cloud))
    things = [thing for whole in yielding(wholes) for thing in split(whole) if _is_a_thing(thing)]
    by_cable = dilated(foreground.cables, 2).ravel()
    things = [thing for thing in things if not _is_a_knot(thing, by_cable)]
    pairs = zip(things, masks_of([thing.pixels for thing in things], view, frame), strict=True)
    return [Region(mask, label_of(thing), _cue(thing)) for thing, mask in pairs if mask.any()]


def _parts(patches: Ints, graph: Graph, cloud: Cloud) -> tuple[list[Piece], Floats]:
    """The nodes that stand out, the largest first, and their contacts."""
    sizes, sums, kept = graph.nodes.pixels, graph.borders, np.flatnonzero(_stands_out(graph))
    kept = kept[np.argsort(-sizes[kept], kind="stable")][:_MOST_PARTS]
    places = np.full(len(sizes), len(kept), np.uint8)
    places[kept] = np.arange(len(kept))
    contacts = np.zeros((len(kept) + 1, len(kept) + 1, 4))
    columns = sums.length, sums.length - sums.step, sums.measured - sums.cut, sums.color_edge
    contacts[places[graph.first], places[graph.second]] = np.column_stack(columns)
    order = places[graph.owners][patches].argsort(kind="stable")
    pixels = np.split(order, np.cumsum(sizes[kept]).astype(int))
    return [Piece(each, cloud) for each in pixels[:-1]], (contacts + contacts.swapaxes(0, 1))[:-1, :-1]


def _stands_out(graph: Graph) -> Mask:
    """It has an outline, and is in front of something, on a surface, or set in a wall."""
    nodes, perimeter = graph.nodes, graph.perimeter
    is_outlined = graph.around(graph.borders.edge) > _OUTLINED * np.maximum(
        perimeter - nodes.by_frame_edge, 1
    )
    is_flat, is_sparse = 2 * nodes.low > nodes.measured, 2 * nodes.measured < nodes.pixels
    framed, is_cut_off = (
        nodes.framed / np.maximum(nodes.pixels, 1),
        nodes.by_frame_edge > _CUT_OFF * perimeter,
    )
    sums, is_top = graph.borders, nodes.top[graph.first] + nodes.top[graph.second] > 0
    is_on_top = graph.around((sums.length - sums.step) * is_top) > _RESTS_ON_TOP * perimeter
    is_behind = nodes.in_front < _BACKDROP_FRONT * nodes.behind + _BACKDROP_SLACK * perimeter
    is_backdrop = is_cut_off & is_behind & ~(is_flat | (framed > _FRAMED) | is_on_top)
    is_strip = ~is_flat & (graph.thickness_px < _STRIP_PX) & (graph.area_m2 > _LEAST_STRIP_M2)
    is_backdrop |= is_strip & (nodes.in_front < _STRIP_FRONT * nodes.behind)
    is_backdrop |= is_cut_off & is_sparse & (nodes.in_front <= nodes.behind) & (framed < _HARDLY_FRAMED)
    # Colour alone cannot be trusted at the edge of the picture, or of a surface.
    is_weak = (2 * nodes.solid < nodes.pixels) & (nodes.pixels < _WEAK_PX)
    is_margin = is_weak & (is_cut_off | (is_flat & (framed < _UNFRAMED)))
    is_placed = np.where(graph.is_hole, framed > _FRAMED, ~is_backdrop) & ~is_margin
    is_in_wall = is_sparse & (nodes.by_wall > perimeter / 2) & (nodes.by_frame_edge < perimeter / 3)
    is_in_wall &= nodes.pixels > _LEAST_IN_WALL_PX
    return (nodes.pixels >= _LEAST_PX / 2) & ((is_outlined & (is_placed | is_in_wall)) | (nodes.top > 0))


def _is_a_thing(piece: Piece) -> bool:
    count, flush = len(piece.pixels), piece.shares[Cue.FLUSH]
    if not piece.is_measured or count < _LEAST_PX:
        return count > _LEAST_DOUBTFUL_PX
    if piece.is_table:
        is_workbench = count * piece.shares[Cue.TOP] >= _WORKBENCH_SHARE * len(piece.cloud.cues)
        return piece.size_m > _SMALLEST_TABLE_M and not is_workbench
    if piece.is_cut_off:
        lens, is_plain = piece.cloud.view.intrinsics, piece.tint_spread < PLAIN
        is_sunlight = flush > 0.5 and is_plain and not piece.is_low and piece.color[2] > np.log(DARK)
        is_shelf_edge = np.ptp(piece.places[:, 1]) > _SHELF_EDGE_SPAN * lens.width > 3 * piece.thickness_px
        if is_sunlight or is_shelf_edge or piece.pixel_m * lens.fx < _OWN_BODY_M:
            return False
    is_pattern = piece.size_m > _LARGEST_FLAT_M if piece.is_low else piece.thickness_m < 2 * _SMALLEST_M
    filled = piece.cloud.solidity(piece.pixels) if piece.thickness_px < _TWIG_PX else 1
    is_cable = piece.is_low and piece.thickness_px < _CABLE_PX and filled < _CABLE_FILL
    is_adrift = not (piece.is_standing or piece.is_painted or flush > _SOME_FLUSH)
    if (
        (flush > 0.5 and is_pattern)
        or is_cable
        or (is_adrift and (count < _LEAST_DOUBTFUL_PX or filled < _SCRAP_FILL))
    ):
        return False
    return piece.size_m > _SMALLEST_M and count * piece.pixel_m**2 > _SMALLEST_M**2 / 2


def _is_a_knot(piece: Piece, by_cable: Mask) -> bool:
    """Where a cable loops or crosses itself, it is as thick as a pen."""
    is_flat = piece.is_measured and piece.is_low and piece.shares[Cue.FLUSH] > 0.5
    return bool(is_flat and by_cable[piece.pixels].mean() > _KNOT_SHARE)


def _cue(piece: Piece) -> Cue:
    if piece.is_table or piece.shares[Cue.HOLE] > _MOSTLY_HOLE:
        return Cue.TOP if piece.is_table else Cue.HOLE
    return Cue.SOLID if 2 * piece.shares[Cue.SOLID] > piece.shares[Cue.FLUSH] else Cue.FLUSH
