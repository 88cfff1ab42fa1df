"""Getting the compiled kernels ready before the first real frame."""

import functools

import numpy as np

from chronostream_memory.fold.memory import Memory
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.camera import Intrinsics
from chronostream_memory.geometry.footprints import shared_area_m2
from chronostream_memory.geometry.poses import make_pose
from chronostream_memory.graph.inputs import Color, Depth, Detection, Frame


@functools.cache
def warm_up() -> None:
    """Folds a tiny scene that reaches every kernel: seconds on a new installation, then loaded from disk."""
    memory, intrinsics = Memory("tabletop"), Intrinsics(60, 60, 31.5, 23.5, 64, 48)
    looking_down = make_pose((0, 0, 0.5), (1, 0, 0, 0))
    color = Color(np.full((48, 64, 3), 128, np.uint8))
    for step, left in enumerate((20, 20, 20, 24, 24)):
        mask = np.zeros((48, 64), bool)
        mask[18:30, left : left + 12] = True
        mask[2:4, 2:4] = True  # A speck apart, which must be left out.
        depth_m = np.where(mask, 0.45, 0.5).astype(np.float32)
        beside = looking_down @ make_pose((1e-3, 0, 0)) if step == 1 else None
        frame = Frame(step / 2, looking_down, Depth(depth_m, intrinsics, beside), color)
        memory.wants_keyframe(frame)
        memory.apply(frame, [Detection("block", mask=mask)])
    memory.apply(Frame(2.5, looking_down, Depth(np.full((48, 64), 0.3, np.float32), intrinsics)))  # Hidden.
    memory.apply(Frame(9.0, looking_down @ make_pose((0.1, 0, 0)), frame.depth))  # Compared with the map.
    # One object has no neighbour to call for this.
    shared_area_m2(*[Box((0.0, 0.0, 0.0), (1.0, 1.0, 1.0))] * 2)
