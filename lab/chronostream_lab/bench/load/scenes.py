"""Messages of any size, as the protocol has them, less their `seq` and `t`."""

import math
from typing import Any, TypeAlias

import cv2
import numpy as np
import zstandard
from numpy.typing import NDArray

Message: TypeAlias = dict[str, Any]

AISLE_M = 4.0
_FACING_X = {"position": [-3.0, 0.0, 1.5], "quaternion_xyzw": [-0.5, 0.5, -0.5, 0.5]}
_LOOKING_DOWN = {"position": [0.0, 0.0, 2.0], "quaternion_xyzw": [1, 0, 0, 0]}


def warehouse(objects: int, shift_m: float = 0.0) -> Message:
    """Bays of ten things: a pallet, six boxes on it in two layers, one beside it, one astray, and a cone.

    More objects make a larger hall and no denser one. The first bay's cone is the only forklift.
    """
    bays, found = objects // 10, []
    for bay in range(bays):
        x, y = (AISLE_M * each + shift_m for each in divmod(bay, math.ceil(math.sqrt(bays))))
        found.append(_box("pallet", (x, y, 0.07), (1.2, 0.8, 0.14)))
        places = [(dx, 0.0, z) for z in (0.29, 0.59) for dx in (-0.4, 0.0, 0.4)]
        for dx, dy, z in (*places, (0.0, 0.8, 0.15), (2.0, 2.0, 0.15)):
            found.append(_box("box", (x + dx, y + dy, z), (0.3, 0.3, 0.3)))
        found.append(_box("cone" if bay else "forklift", (x + 1.5, y, 0.25), (0.25, 0.25, 0.5)))
    return {"type": "frame", "pose": _FACING_X, "axes": "opencv", "detections": found}


def nest(objects: int) -> Message:
    """Each box is inside every later one."""
    sides_m = (0.1 * 1.1 ** (n * 50 / objects) for n in range(objects))
    return {"type": "frame", "detections": [_box("box", (0.0, 0.0, 6.0), (side,) * 3) for side in sides_m]}


def heap(objects: int) -> Message:
    """One box, so many times."""
    return {"type": "frame", "detections": [_box("box", (0.0, 0.0, 0.15), (0.3, 0.3, 0.3))] * objects}


def masked(side_px: int, masks: int) -> Message:
    """Square depth, looking down on so many blocks, each with its mask."""
    across = math.ceil(math.sqrt(masks))
    cell_px, depth_mm, found = side_px // across, np.full((side_px, side_px), 2000, "<u2"), []
    for number in range(masks):
        top, left = (cell_px * each + cell_px // 4 for each in divmod(number, across))
        mask = np.zeros((side_px, side_px), np.uint8)
        window = np.s_[top : top + cell_px // 2, left : left + cell_px // 2]
        mask[window], depth_mm[window] = 255, 1900
        png = cv2.imencode(".png", mask, [cv2.IMWRITE_PNG_BILEVEL, 1])[1].tobytes()
        found.append({"label": "block", "mask": png})
    return _looking_down(depth_mm) | {"detections": found}


def fly_over(frames: int) -> list[Message]:
    """Along two rows of blocks, a metre apart, which the server is left to find."""
    view = masked(256, 4) | {"detections": None}
    return [view | {"pose": _LOOKING_DOWN | {"position": [1.0 * n, 0.0, 2.0]}} for n in range(frames)]


def bare_floor() -> Message:
    """VGA depth with a sensor's noise, from a camera far from the warehouse."""
    depth_mm = np.random.default_rng(0).normal(2000, 2, (480, 640)).astype("<u2")
    return _looking_down(depth_mm) | {"pose": _LOOKING_DOWN | {"position": [-20.0, -20.0, 2.0]}}


def _looking_down(depth_mm: NDArray[np.uint16]) -> Message:
    height, width = depth_mm.shape
    lens = {"fx": width, "fy": width, "cx": (width - 1) / 2, "cy": (height - 1) / 2}
    depth = {
        "data": zstandard.compress(depth_mm.tobytes()),
        "encoding": "u16+zstd",
        "scale_m": 0.001,
        "intrinsics": lens | {"width": width, "height": height},
    }
    return {"type": "frame", "pose": _LOOKING_DOWN, "axes": "opencv", "depth": depth}


def _box(label: str, center: tuple[float, ...], size: tuple[float, ...]) -> dict[str, Any]:
    return {"label": label, "box3d": {"center": center, "size": size}}
