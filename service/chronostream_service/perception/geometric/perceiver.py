"""From a frame to masks: the stages in order, and what is too slight to be a thing."""

from collections.abc import Sequence

import numpy as np

from chronostream_memory.geometry.arrays import DepthImage, Floats, Ints, Mask, Vec3
from chronostream_memory.geometry.camera import Intrinsics
from chronostream_memory.geometry.compiled import kernel
from chronostream_memory.geometry.poses import make_pose
from chronostream_memory.graph.inputs import Color, Depth, Detection, Frame, PixelBox
from chronostream_service.perception.geometric.groups import find_groups
from chronostream_service.perception.geometric.patches import find_patches
from chronostream_service.perception.geometric.pieces import Piece
from chronostream_service.perception.geometric.placing import placed
from chronostream_service.perception.geometric.reunion import reunited
from chronostream_service.perception.geometric.shapes import LABELS, label_of
from chronostream_service.perception.geometric.splitting import split, unstacked
from chronostream_service.perception.geometric.supports import FLAT_M, classify, find_supports
from chronostream_service.perception.geometric.view import View, view_of
from chronostream_service.perception.pixels import box_of, resized_mask

_SMALLEST_M = 0.014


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
        groups = find_groups(view, supports, find_patches(view, supports, kinds, rise_m), kinds, rise_m)
        pieces = [part for piece in placed(groups, view, supports) for part in split(piece)]
        things = (thing for whole in reunited(pieces, view) for thing in unstacked(whole))
        return [_detection(thing, view) for thing in things if _is_substantial(thing)]


def warm_up() -> None:
    """Compiles the loops, or loads them from disk, so that no first frame waits for that."""
    depth_m = np.ones((48, 64), np.float32)
    # A long, low slab and a step of its colour beside it, so that every test of shape has work to do.
    depth_m[12:24, 22:42], depth_m[24:32, 22:42] = 0.96, 0.977
    lens, looking_down = Intrinsics(200, 200, 31.5, 23.5, 64, 48), np.diag((1.0, -1.0, -1.0, 1.0))
    color = Color(np.zeros((48, 64, 3), np.uint8), lens)
    depth = Depth(depth_m, lens, looking_down @ make_pose((0.001, 0, 0)))
    GeometricPerceiver().perceive(Frame(0.0, looking_down, depth, color), (0, 0, 1), ())


def _up_in_camera(frame: Frame, up: Vec3) -> Floats | None:
    if frame.world_from_camera is None or frame.tracking_lost:
        return None
    return np.asarray(np.asarray(up) @ frame.world_from_camera[:3, :3] / np.linalg.norm(up))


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
    mask = np.zeros(view.depth_m.shape, bool)
    box = _paint(piece.pixels, view.depth_m, view.unread, mask)
    if mask.shape != view.mask_shape:
        mask = resized_mask(mask, view.mask_shape)
        box = box_of(mask)
    return Detection(label_of(piece), box=box, mask=mask)


@kernel
def _paint(pixels: Ints, depth_m: DepthImage, unread: Mask, mask: Mask) -> PixelBox:
    """Sets the pixels that had no wrong reading, and returns their box."""
    top, left, bottom, right = float(mask.shape[0]), float(mask.shape[1]), 0.0, 0.0
    for index in range(len(pixels)):
        row, column = pixels[index, 0], pixels[index, 1]
        if depth_m[row, column] > 0 or unread[row, column]:
            mask[row, column] = True
            top, left = min(top, float(row)), min(left, float(column))
            bottom, right = max(bottom, row + 1.0), max(right, column + 1.0)
    return min(left, right), min(top, bottom), right, bottom
