"""Arrays into the fields of wire messages. Their values are the server's to judge."""

from copy import deepcopy
from dataclasses import asdict
from typing import Any, TypeAlias

import numpy as np
import zstandard
from numpy.typing import ArrayLike

from chronostream_client import pictures
from chronostream_client.camera import Intrinsics
from chronostream_client.errors import InputError
from chronostream_client.frames import Detection, Frame
from chronostream_client.pictures import Pixels

Fields: TypeAlias = dict[str, Any]


def given(**fields: Any) -> Fields:
    return {name: value for name, value in fields.items() if value is not None}


def plain(value: object) -> Any:
    """For a serialiser's `default`: numpy's arrays and scalars as Python's own."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise InputError(f"a {type(value).__name__} cannot be sent: give numbers, strings, lists or arrays")


def numbers(values: ArrayLike | None) -> Any:
    return None if values is None else np.asarray(values, dtype=np.float64).tolist()


def pose_fields(pose: ArrayLike | None) -> Fields | None:
    return None if pose is None else {"matrix": numbers(pose)}


def detached(frame: Frame) -> Frame:
    """A copy that stays as it is when a camera's driver reuses its buffers."""
    return deepcopy(frame)


def frame_message(frame: Frame) -> Fields:
    flags = {"camera": frame.camera, "keyframe": bool(frame.keyframe), "tracking": frame.tracking}
    flags |= {"origin": frame.origin} if frame.origin != "main" else {}
    return {"type": "frame", "t": float(frame.t), **flags, **frame_fields(frame)}


def frame_fields(frame: Frame) -> Fields:
    """What a streamed frame and a goal image share."""
    return given(
        pose=pose_fields(frame.pose),
        axes=frame.axes,
        color=_color(frame),
        depth=None if frame.depth is None else _depth(frame, frame.depth),
        detections=None if frame.detections is None else [_detection(found) for found in frame.detections],
        ignore=_mask(frame.ignore),
    )


def _color(frame: Frame) -> Fields | None:
    if frame.color is None:
        return None
    data = frame.color if isinstance(frame.color, bytes) else pictures.jpeg(frame.color)
    intrinsics = frame.color_intrinsics or (frame.intrinsics if frame.depth is None else None)
    return given(data=data, intrinsics=_intrinsics(intrinsics))


def _depth(frame: Frame, depth: Pixels) -> Fields:
    encoding, dtype = ("f32+zstd", "<f4") if depth.dtype.kind == "f" else ("u16+zstd", "<u2")
    return given(
        data=zstandard.compress(depth.astype(dtype, copy=False).tobytes(), level=1),
        encoding=encoding,
        scale_m=frame.depth_scale_m,
        along=None if frame.depth_along == "axis" else frame.depth_along,
        intrinsics=_intrinsics(frame.intrinsics and frame.intrinsics.for_picture(depth)),
        pose=pose_fields(frame.depth_pose),
        confidence=_mask(frame.confidence),
    )


def _detection(detection: Detection) -> Fields:
    box3d = detection.box3d and {name: numbers(value) for name, value in asdict(detection.box3d).items()}
    return given(
        label=detection.label,
        score=detection.score,
        track=detection.track,
        box=numbers(detection.box),
        mask=_mask(detection.mask),
        box3d=box3d,
    )


def _intrinsics(intrinsics: Intrinsics | None) -> Fields | None:
    if intrinsics is None:
        return None
    lens = {"distortion": intrinsics.distortion or None, "fisheye": bool(intrinsics.fisheye) or None}
    return given(**asdict(intrinsics) | lens)


def _mask(mask: Pixels | None) -> bytes | None:
    return None if mask is None else pictures.mask_png(mask)
