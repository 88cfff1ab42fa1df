"""From a frame to masks: the stages in order, and what is too slight to be a thing."""

from collections.abc import Sequence

import numpy as np

from chronostream_memory.geometry.arrays import Floats, Vec3
from chronostream_memory.geometry.camera import Intrinsics
from chronostream_memory.geometry.poses import make_pose
from chronostream_memory.graph.inputs import Color, Depth, Detection, Frame
from chronostream_service.perception.geometric.fits import corner_error_m, round_fit
from chronostream_service.perception.geometric.gaps import gap_is_hidden
from chronostream_service.perception.geometric.groups import find_groups
from chronostream_service.perception.geometric.painting import painted
from chronostream_service.perception.geometric.patches import find_patches
from chronostream_service.perception.geometric.pieces import Piece
from chronostream_service.perception.geometric.placing import placed
from chronostream_service.perception.geometric.reunion import reunited
from chronostream_service.perception.geometric.shapes import LABELS, label_of
from chronostream_service.perception.geometric.splitting import split, unstacked
from chronostream_service.perception.geometric.supports import FLAT_M, Support, classify, find_supports
from chronostream_service.perception.geometric.view import View, view_of

_SMALLEST_M = 0.014
_LEAST_TO_HALVE = 640 * 480


class GeometricPerceiver:
    def labels(self, phrases: Sequence[str]) -> frozenset[str]:
        return LABELS

    def perceive(self, frame: Frame, up: Vec3, phrases: Sequence[str]) -> list[Detection]:
        if frame.depth is None:
            return []
        view, things = _things(view_of(frame, frame.depth), _up_in_camera(frame, up))
        outlines = painted([thing.pixels for thing in things], view, frame) if things else []
        return [
            Detection(label_of(thing), box=box, mask=mask)
            for thing, (mask, box) in zip(things, outlines, strict=True)
        ]


def warm_up() -> None:
    """Compiles the loops, or loads them from disk, so that no first frame waits for that."""
    depth_m = np.ones((48, 64), np.float32)
    # A long, low slab and a step of its colour beside it, so that every test of shape has work to do.
    depth_m[12:24, 22:42], depth_m[24:32, 22:42] = 0.96, 0.977
    lens, looking_down = Intrinsics(200, 200, 31.5, 23.5, 64, 48), np.diag((1.0, -1.0, -1.0, 1.0))
    color = Color(np.zeros((48, 64, 3), np.uint8), lens)
    depth = Depth(depth_m, lens, looking_down @ make_pose((0.001, 0, 0)))
    frame = Frame(0.0, looking_down, depth, color)
    GeometricPerceiver().perceive(frame, (0, 0, 1), ())
    # Seen from above and with nothing in front, the slab does not reach these.
    view, (slab, *_) = _things(view_of(frame, depth), _up_in_camera(frame, (0, 0, 1)))
    gap_is_hidden(slab, slab, view)
    round_fit(slab.points, 3)
    corner_error_m(slab.points, slab.support.eye)


def _things(view: View, up_camera: Floats | None) -> tuple[View, list[Piece]]:
    """With the view that their pixels are in."""
    supports = find_supports(view, up_camera)
    if not supports:
        return view, []
    view = view.halved() if _is_finer_than_sure(view, supports[0]) else view
    kinds, rise_m = classify(view, supports)
    groups = find_groups(view, supports, find_patches(view, supports, kinds, rise_m), kinds, rise_m)
    pieces = [part for piece in placed(groups, view, supports) for part in split(piece)]
    things = (thing for whole in reunited(pieces, view) for thing in unstacked(whole))
    return view, [thing for thing in things if _is_substantial(thing)]


def _up_in_camera(frame: Frame, up: Vec3) -> Floats | None:
    if frame.world_from_camera is None or frame.tracking_lost:
        return None
    return np.asarray(np.asarray(up) @ frame.world_from_camera[:3, :3] / np.linalg.norm(up))


def _is_finer_than_sure(view: View, support: Support) -> bool:
    """Where heights are less sure than a pixel is wide, half as many pixels each way show the same shapes.

    Colour gives the outlines back their detail.
    """
    noise_px = support.noise * view.intrinsics.fx
    return view.rgb is not None and view.depth_m.size >= _LEAST_TO_HALVE and noise_px > 1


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
