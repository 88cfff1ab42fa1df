"""Wire messages into the memory's inputs. This is pixel work: keep it off the event loop.

It trusts the sizes that `messages.check_frame` has checked.
"""

import dataclasses
import math
from typing import TypeAlias

import cv2
import numpy as np
import zstandard
from cv2.typing import MatLike
from numpy.typing import NDArray

from chronostream_client import camera, pictures
from chronostream_client.lenses import Straightener
from chronostream_client.wire import base
from chronostream_client.wire import inputs as wire
from chronostream_memory.geometry.arrays import DepthImage, Mask, Pose
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.camera import Intrinsics
from chronostream_memory.geometry.poses import Transform, make_pose
from chronostream_memory.graph.inputs import Color, Correction, Depth, Detection, Frame, Label, Mark, Robot
from chronostream_memory.preemption import yield_point, yielding
from chronostream_service import metrics
from chronostream_service.decoding.headers import eight_pixels_as_one, read_header
from chronostream_service.problems import ProblemError

Decoded: TypeAlias = tuple[Frame, list[Detection] | None]

NO_READING = 65535
MAX_DEPTH_M = 1e5
KEPT_MASK_PIXELS = 2**25
"""Of a frame's masks together. More are scaled down as they are decoded: the fold reads only samples."""

_OPENGL_TO_OPENCV = np.array([1.0, -1.0, -1.0, 1.0])


class DecodeError(ProblemError):
    def __init__(self, field: str, cause: str) -> None:
        code = "bad_depth" if field == "depth.data" else "bad_image"
        super().__init__(
            422, code, f"{field}: {cause}. Check how it was encoded, and that it was sent whole."
        )


def decode_needed(message: wire.Frame) -> Decoded:
    """What the fold is sure to use. A frame that brings detections is a keyframe, and so needs its colour."""
    with metrics.STAGES.labels("decode").time():
        if message.detections is None:
            return decode_frame(message), None
        return decode_whole(message)


def decode_whole(fields: wire.FrameFields) -> Decoded:
    """Everything in a frame or a goal image."""
    return with_color(decode_frame(fields), fields), decode_detections(fields)


def decode_frame(fields: wire.FrameFields) -> Frame:
    """What every frame needs. The colour, which only a keyframe does, is left to `with_color`."""
    depth = fields.depth
    pose = _camera_pose(fields.pose or (depth.pose if depth else None), fields.axes)
    own_pose = _camera_pose(depth.pose, fields.axes) if depth and fields.pose else None
    frame = Frame(
        t=0.0,
        world_from_camera=pose,
        depth=Depth(_straight_depth_m(depth), _intrinsics(depth.intrinsics), own_pose) if depth else None,
        ignore=_mask(fields.ignore, "ignore", _view_straightener(fields)),
    )
    if isinstance(fields, wire.Frame):
        lost = fields.tracking == "lost"
        frame = dataclasses.replace(
            frame,
            t=fields.t,
            camera=fields.camera,
            origin=fields.origin,
            keyframe=fields.keyframe,
            tracking_lost=lost,
        )
    # `ignore` lies over the colour camera's view, which only the colour can describe.
    return with_color(frame, fields) if fields.ignore and fields.color and fields.color.intrinsics else frame


def with_color(frame: Frame, fields: wire.FrameFields) -> Frame:
    if fields.color is None or frame.color:
        return frame
    rgb = decode_picture(fields.color.data, "color.data", cv2.IMREAD_COLOR_RGB)
    if straightener := _view_straightener(fields):
        rgb = straightener.color(rgb)
    declared = fields.color.intrinsics
    intrinsics = _intrinsics(declared).resized(rgb.shape[1], rgb.shape[0]) if declared else None
    return dataclasses.replace(frame, color=Color(rgb, intrinsics))


def straight_picture(fields: wire.FrameFields) -> bytes:
    """The colour's file, or a JPEG in its place where its pixels are not those that the memory uses."""
    assert fields.color is not None
    if (straightener := _view_straightener(fields)) is None:
        return fields.color.data
    rgb = decode_picture(fields.color.data, "color.data", cv2.IMREAD_COLOR_RGB)
    return pictures.jpeg(straightener.color(rgb))


def decode_detections(fields: wire.FrameFields) -> list[Detection] | None:
    if fields.detections is None:
        return None
    straightener, scale = _view_straightener(fields), _mask_scale(fields)
    return [
        Detection(
            label=found.label,
            score=found.score,
            track=None if found.track is None else str(found.track),
            box=straightener.box(found.box, *_view_size(fields)) if straightener and found.box else found.box,
            mask=_scaled(_mask(found.mask, f"detections.{number}.mask", straightener), scale),
            box3d=decode_box(found.box3d) if found.box3d else None,
        )
        for number, found in yielding(enumerate(fields.detections))
    ]


def decoded_bytes(fields: wire.FrameFields) -> int:
    """About how much a frame takes while it is folded, by its headers."""
    depth = fields.depth.intrinsics.width * fields.depth.intrinsics.height if fields.depth else 0
    color = math.prod(read_header(fields.color.data).size) if fields.color else 0
    return 6 * depth + 3 * color + min(_mask_pixels(fields), KEPT_MASK_PIXELS)


def _mask_pixels(fields: wire.FrameFields) -> int:
    masks = sum(found.mask is not None for found in fields.detections or ())
    return masks and masks * math.prod(_view_size(fields))


def _mask_scale(fields: wire.FrameFields) -> float:
    return math.sqrt(KEPT_MASK_PIXELS / max(_mask_pixels(fields), KEPT_MASK_PIXELS))


def _scaled(mask: Mask | None, scale: float) -> Mask | None:
    if mask is None or scale == 1:
        return mask
    size = [max(1, int(side * scale)) for side in mask.shape[::-1]]
    return np.asarray(cv2.resize(mask.view(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT), np.bool_)


def decode_note(
    message: wire.Mark | wire.Robot | wire.Label | wire.Correction,
) -> Mark | Robot | Label | Correction:
    """Any message but a frame."""
    match message:
        case wire.Mark():
            return Mark(message.t, message.name)
        case wire.Robot():
            spheres = tuple(message.spheres or ())
            return Robot(
                message.t,
                decode_pose(message.gripper),
                message.width_m,
                message.holding,
                spheres,
                message.origin,
            )
        case wire.Label():
            return Label(message.t, message.object, message.name, message.label)
        case wire.Correction():
            return Correction(message.t, decode_pose(message.new_from_old), message.origin)


def decode_pose(pose: base.Pose) -> Pose:
    """Exactly rigid, where the wire allows a little error."""
    if pose.matrix:
        return Transform.of(np.array(pose.matrix)).matrix
    return make_pose(np.array(pose.position), np.array(pose.quaternion_xyzw))


def decode_box(box: base.Box) -> Box:
    x, y, z, w = np.divide(box.quaternion_xyzw, np.linalg.norm(box.quaternion_xyzw)).tolist()
    return Box(box.center, box.size, (x, y, z, w))


def decode_picture(data: bytes, field: str, flags: int) -> NDArray[np.uint8]:
    """A picture's EXIF orientation is ignored, since poses and intrinsics describe its pixels as stored."""
    try:
        pixels = cv2.imdecode(np.frombuffer(data, np.uint8), flags | cv2.IMREAD_IGNORE_ORIENTATION)
    except cv2.error:
        pixels = None
    if pixels is None:
        raise DecodeError(field, "the picture cannot be decoded")
    return pixels  # type: ignore[return-value]


def decode_as_shown(data: bytes, field: str) -> MatLike:
    """In BGR, as a viewer shows it: turned by its EXIF, and on white where it is transparent."""
    flags = cv2.IMREAD_UNCHANGED if read_header(data).format == "png" else cv2.IMREAD_COLOR
    if (pixels := cv2.imdecode(np.frombuffer(data, np.uint8), flags)) is None:
        raise DecodeError(field, "the picture is damaged")
    pixels = cv2.convertScaleAbs(pixels, alpha=255 / 65535) if pixels.dtype == np.uint16 else pixels
    if pixels.ndim == 2:
        return cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR)
    if pixels.shape[2] == 3:
        return pixels
    opacity = cv2.cvtColor(pixels[..., 3], cv2.COLOR_GRAY2BGR)
    return cv2.bitwise_not(cv2.multiply(cv2.bitwise_not(pixels[..., :3]), opacity, scale=1 / 255))


def _camera_pose(pose: base.Pose | None, axes: wire.Axes | None) -> Pose | None:
    if pose is None:
        return None
    return decode_pose(pose) * _OPENGL_TO_OPENCV if axes == "opengl" else decode_pose(pose)


def _lens(given: wire.Intrinsics) -> camera.Intrinsics:
    distortion = tuple(given.distortion or ())
    return camera.Intrinsics(
        given.fx, given.fy, given.cx, given.cy, given.width, given.height, distortion, given.fisheye
    )


def _intrinsics(given: wire.Intrinsics) -> Intrinsics:
    """Of the straightened picture."""
    k = _lens(given).pinhole
    return Intrinsics(k.fx, k.fy, k.cx, k.cy, k.width, k.height)


def _view_straightener(fields: wire.FrameFields) -> Straightener | None:
    """For the colour, and the masks and boxes that lie over it. None where they need none."""
    given = (fields.color and fields.color.intrinsics) or (fields.depth and fields.depth.intrinsics)
    return Straightener(lens) if given and not (lens := _lens(given)).is_pinhole else None


def _view_size(fields: wire.FrameFields) -> tuple[int, int]:
    if fields.color:
        return read_header(fields.color.data).size
    assert fields.depth is not None
    return fields.depth.intrinsics.width, fields.depth.intrinsics.height


def _straight_depth_m(depth: wire.Depth) -> DepthImage:
    lens = _lens(depth.intrinsics)
    depth_m = Straightener(lens).readings(_depth_m(depth))
    return lens.pinhole.along_axis(depth_m) if depth.along == "ray" else depth_m


def _mask(data: bytes | None, field: str, straightener: Straightener | None = None) -> Mask | None:
    if data is None:
        return None
    mask = _mask_as_sent(data, field)
    return straightener.readings(mask) if straightener else mask


def _mask_as_sent(data: bytes, field: str) -> Mask:
    if narrowed := eight_pixels_as_one(data):  # libpng spreads bits into bytes many times slower than numpy.
        png, width = narrowed
        bits = decode_picture(png, field, cv2.IMREAD_UNCHANGED)
        return np.unpackbits(bits, axis=1, count=width).view(np.bool_)
    mask: Mask = decode_picture(data, field, cv2.IMREAD_UNCHANGED) != 0
    if mask.ndim == 2:
        return mask
    # A canvas draws a mask either on a transparent ground, or in colour on opaque black.
    transparent = mask.shape[2] == 4 and not mask[..., 3].all()
    return np.ascontiguousarray(mask[..., 3] if transparent else mask[..., :3].any(axis=2))


def _depth_m(depth: wire.Depth) -> DepthImage:
    raw = _raw_depth(depth)
    yield_point()
    with np.errstate(all="ignore"):
        depth_m: DepthImage = np.multiply(raw, depth.scale_m, dtype=np.float32)
    if raw.dtype.kind == "f":
        np.putmask(depth_m, (raw == NO_READING) | ~((depth_m > 0) & (depth_m < MAX_DEPTH_M)), 0)
    elif raw.max() == NO_READING:
        np.putmask(depth_m, raw == NO_READING, 0)
    if (trusted := _mask(depth.confidence, "depth.confidence")) is not None:
        np.putmask(depth_m, ~trusted, 0)
    return depth_m


def _raw_depth(depth: wire.Depth) -> NDArray[np.number]:
    if depth.encoding == "png16":
        return decode_picture(depth.data, "depth.data", cv2.IMREAD_ANYDEPTH)
    shape = depth.intrinsics.height, depth.intrinsics.width
    dtype, data = np.dtype("<u2" if depth.encoding.startswith("u16") else "<f4"), depth.data
    expected_bytes = shape[0] * shape[1] * dtype.itemsize
    if depth.encoding.endswith("+zstd"):
        try:
            data = zstandard.decompress(data, max_output_size=expected_bytes)
        except zstandard.ZstdError:
            data = b""
    if len(data) != expected_bytes:
        raise DecodeError("depth.data", f"it does not unpack to {expected_bytes} bytes")
    return np.frombuffer(data, dtype).reshape(shape)
