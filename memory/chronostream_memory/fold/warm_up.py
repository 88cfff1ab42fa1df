"""Getting the compiled kernels ready before the first real frame."""

import functools

import numpy as np

from chronostream_memory.fold.memory import Memory
from chronostream_memory.geometry.box_fitting import basin_depth_m, fit_box
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.camera import Intrinsics
from chronostream_memory.geometry.depth_test import make_lens, residual
from chronostream_memory.geometry.footprints import shared_area_m2
from chronostream_memory.geometry.poses import make_pose
from chronostream_memory.geometry.surfaces import as_surface, touching
from chronostream_memory.graph.inputs import Color, Depth, Detection, Frame
from chronostream_memory.mapping.fusion import Scan, fuse
from chronostream_memory.mapping.tiles import BLANK, Tiles

_LENS = Intrinsics(60, 60, 31.5, 23.5, 64, 48)
_LOOKING_DOWN = make_pose((0, 0, 0.5), (1, 0, 0, 0))
_CUBE = Box((0.0, 0.0, 0.0), (1.0, 1.0, 1.0))


@functools.cache
def warm_up() -> None:
    """Folds a tiny scene that reaches every kernel: seconds on a new installation, then loaded from disk."""
    memory = Memory("tabletop")
    for step, left in enumerate((20, 20, 20, 24, 24)):
        depth = _show_a_block(memory, step / 2, left, offset_m=1e-3 * (step == 1))
    memory.apply(Frame(2.5, _LOOKING_DOWN, Depth(np.full((48, 64), 0.3, np.float32), _LENS)))  # Hidden.
    memory.apply(Frame(9.0, _LOOKING_DOWN @ make_pose((0.1, 0, 0)), depth))  # Compared with the map.
    shared_area_m2(_CUBE, _CUBE)  # One object has no neighbour to call for this.


def warm_up_first_frame() -> None:
    _show_a_block(Memory("tabletop"), 0.0, 20)


def _show_a_block(memory: Memory, t: float, left: int, offset_m: float = 0.0) -> Depth:
    """`offset_m` is that of the depth camera from the colour's."""
    mask = np.zeros((48, 64), bool)
    mask[18:30, left : left + 12] = True
    mask[2:4, 2:4] = True  # A speck apart, which must be left out.
    own_pose = _LOOKING_DOWN @ make_pose((offset_m, 0, 0))
    depth = Depth(np.where(mask, 0.45, 0.5).astype(np.float32), _LENS, own_pose)
    frame = Frame(t, _LOOKING_DOWN, depth, Color(np.full((48, 64, 3), 128, np.uint8)))
    memory.wants_keyframe(frame)
    memory.apply(frame, [Detection("block", mask=mask)])
    return depth


def warm_up_from_the_end() -> None:
    """As `warm_up`, but what a frame reaches last comes first, to meet another process half way."""
    surface = as_surface(_CUBE.corners())
    fit_box(surface)
    readings_m, summary = np.ones((4, 4), np.float32), np.ones((1, 1, 2), np.float32)
    scan = Scan(np.eye(4), readings_m, summary, np.ones(7), surface[:, :3], None)
    # One tile alone would be contiguous, which is another type to numba.
    fuse(scan, Tiles.of(np.eye(2, 3, dtype=np.int64), [BLANK] * 2), np.eye(4), 0.1)
    residual(surface, np.zeros(4), np.zeros(4), readings_m, np.eye(4), make_lens(_LENS, (0, 0, 0), (0, 0)))
    touching(surface, surface, 0.1)
    basin_depth_m(surface, _CUBE)
    shared_area_m2(_CUBE, _CUBE)
    warm_up()
