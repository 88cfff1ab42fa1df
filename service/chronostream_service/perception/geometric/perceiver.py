"""From a frame to masks: the stages in order, and what is too slight or too large to be a thing."""

from collections.abc import Sequence

import cv2
import numpy as np

from chronostream_memory.geometry.arrays import Floats, Ints, Points, Vec3
from chronostream_memory.geometry.camera import Intrinsics
from chronostream_memory.geometry.poses import make_pose, transform
from chronostream_memory.graph.inputs import Color, Depth, Detection, Frame
from chronostream_service.perception.geometric.groups import LARGEST_M, Group, find_groups
from chronostream_service.perception.geometric.patches import find_patches
from chronostream_service.perception.geometric.pieces import Piece
from chronostream_service.perception.geometric.reunion import reunited
from chronostream_service.perception.geometric.shapes import LABELS, label_of
from chronostream_service.perception.geometric.splitting import split, unstacked
from chronostream_service.perception.geometric.supports import FLAT_M, Support, classify, find_supports
from chronostream_service.perception.geometric.view import View, view_of
from chronostream_service.perception.pixels import box_of, resized_mask

_LEAST_PIXELS = 14
_SMALLEST_M = 0.014
_HIGHEST_BOTTOM_M = 0.6


class GeometricPerceiver:
    def labels(self, phrases: Sequence[str]) -> frozenset[str]:
        return LABELS

    def perceive(self, frame: Frame, up: Vec3, phrases: Sequence[str]) -> list[Detection]:
        if frame.depth is None:
            return []
        view = view_of(frame, frame.depth)
        supports = find_supports(view, _up_in_camera(frame, up))
        if not supports:
            return []
        kinds, rise_m = classify(view, supports)
        pieces = []
        for group in find_groups(view, supports, find_patches(view, supports, kinds, rise_m), kinds, rise_m):
            if piece := _piece_of(group, view, supports):
                pieces += split(piece)
        things = (thing for whole in reunited(pieces, view) for thing in unstacked(whole))
        return [_detection(thing, view) for thing in things if _is_substantial(thing)]


def warm_up() -> None:
    """Compiles the pixel loops, or loads them from disk, so that no first frame waits for that."""
    depth_m = np.ones((48, 64), np.float32)
    depth_m[20:28, 28:36] = 0.96
    lens, looking_down = Intrinsics(200, 200, 31.5, 23.5, 64, 48), np.diag((1.0, -1.0, -1.0, 1.0))
    color = Color(np.zeros((48, 64, 3), np.uint8), lens)
    depth = Depth(depth_m, lens, looking_down @ make_pose((0.001, 0, 0)))
    GeometricPerceiver().perceive(Frame(0.0, looking_down, depth, color), (0, 0, 1), ())


def _up_in_camera(frame: Frame, up: Vec3) -> Floats | None:
    if frame.world_from_camera is None or frame.tracking_lost:
        return None
    return np.asarray(np.asarray(up) @ frame.world_from_camera[:3, :3] / np.linalg.norm(up))


def _piece_of(group: Group, view: View, supports: list[Support]) -> Piece | None:
    """None for what is part of the room: walls, a table's legs and edges, things over no support."""
    read = group.depth_m > 0
    if read.sum() < _LEAST_PIXELS or (group.like_support and _is_fringe(group)):
        return None
    rows, columns, depth_m = group.rows[read], group.columns[read], group.depth_m[read]
    points_camera = view.intrinsics.unproject(columns.astype(np.float32), rows.astype(np.float32), depth_m)
    center = points_camera[:: 1 + len(rows) // 64].mean(axis=0)
    overhead = False
    for support in supports:
        local = transform(support.plane_from_camera, center)
        noise_m = float(support.noise * center[2])
        if local[2] < -0.001 - noise_m:
            overhead |= support.spans(local, margin_m=0.1)
        elif support.spans(local):
            points: Points = transform(support.plane_from_camera.astype(np.float32), points_camera)
            pixels = np.column_stack([rows, columns])
            piece = Piece(
                pixels, points, support, group.color, float(center[2]) / view.intrinsics.fx, noise_m
            )
            return None if _is_structure(piece, overhead, _is_cut_off(rows, columns, view)) else piece
    return None


def _is_fringe(group: Group) -> bool:
    rows, columns = group.rows - group.rows.min() + 1, group.columns - group.columns.min() + 1
    mask = np.zeros((rows.max() + 2, columns.max() + 2), np.uint8)
    mask[rows, columns] = 1
    return bool(cv2.erode(mask, np.ones((4, 4), np.uint8)).sum() < 0.1 * len(rows))


def _is_cut_off(rows: Ints, columns: Ints, view: View) -> bool:
    lens = view.intrinsics
    return bool(min(rows[0], columns.min(), lens.height - 1 - rows[-1], lens.width - 1 - columns.max()) <= 2)


def _is_structure(piece: Piece, under_a_support: bool, cut_off: bool) -> bool:
    longest_m = max(piece.footprint.length_m, piece.top_m - piece.bottom_m)
    if longest_m > LARGEST_M or piece.bottom_m > _HIGHEST_BOTTOM_M:
        return True
    if under_a_support:
        return piece.top_m > 0.15
    return cut_off and longest_m > 0.4


def _is_substantial(piece: Piece) -> bool:
    if len(piece.pixels) * piece.pixel_m**2 < _SMALLEST_M**2 * 0.7:
        return False
    height_m = piece.top_m - piece.bottom_m
    if piece.top_m < FLAT_M + piece.tolerance_m:
        outline, area_m2 = piece.footprint, len(piece.pixels) * piece.pixel_m * piece.row_gap_m
        wide = outline.width_m > 1.5 * _SMALLEST_M + 3 * piece.noise_m
        return wide and area_m2 > max(4 * _SMALLEST_M**2, 0.2 * outline.length_m * outline.width_m)
    # Less than this across is the blurred seam between two colours.
    least_m = max(0.7 * _SMALLEST_M, 3.5 * piece.pixel_m)
    if piece.has_lid and piece.top.width_m > least_m:
        return True
    return min(piece.footprint.length_m, height_m) > least_m


def _detection(piece: Piece, view: View) -> Detection:
    pixels = piece.pixels[:, 0] * view.intrinsics.width + piece.pixels[:, 1]
    sound = (view.depth_m.take(pixels) > 0) | view.unread.take(pixels)
    mask = np.zeros(view.depth_m.shape, bool)
    mask.reshape(-1)[pixels[sound]] = True
    mask = resized_mask(mask, view.mask_shape)
    return Detection(label_of(piece), box=box_of(mask), mask=mask)
