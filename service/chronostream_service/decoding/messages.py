"""Parsing and checking a client's message. No picture is decoded: sizes are judged from headers."""

import json
import math
from collections.abc import Sized
from typing import Any

import msgpack
import msgspec
import numpy as np
import zstandard
from pydantic import ValidationError

from chronostream_client.wire.inputs import (
    MAX_SEQ,
    ClientMessage,
    Color,
    Correction,
    Depth,
    Frame,
    FrameFields,
)
from chronostream_memory.geometry.arrays import Vec3
from chronostream_memory.preemption import yield_point, yielding
from chronostream_service.decoding import inbox
from chronostream_service.decoding.headers import PictureHeader, read_header
from chronostream_service.decoding.inputs import decode_pose
from chronostream_service.problems import ProblemError, describe_faults
from chronostream_service.settings import Settings

ASPECT_TOLERANCE = 0.02
MAX_CORRECTION_TILT_DEG = 5.0
MAX_SIDE_PX = 32_000
"""OpenCV cannot straighten a longer picture."""
MAX_MAP_FIELDS = 64
MAX_DETECTIONS = 5000
MAX_MASK_PIXELS = 2**29
"""All of a frame's masks together, decoded."""
MAX_VALUES = 250_000
"""Numbers, texts, lists and maps in one message or body."""

_POSE_FIELDS = {"pose", "gripper", "new_from_old"}


class Envelope(msgspec.Struct):
    """What can be told of a message that is refused."""

    seq: int | None = None
    type: str | None = None

    @classmethod
    def of(cls, data: bytes, *, is_json: bool = False) -> "Envelope":
        try:
            envelope = (msgspec.json.decode if is_json else msgspec.msgpack.decode)(data, type=cls)
        except (msgspec.DecodeError, ValueError, RecursionError):
            return cls()
        return envelope if abs(envelope.seq or 0) <= MAX_SEQ else cls(None, envelope.type)


def is_packed(content_type: str) -> bool:
    return "msgpack" in content_type.partition(";")[0].lower()


def parse_packed(packed: bytes, settings: Settings) -> ClientMessage:
    """Raises ProblemError for whatever is wrong with it."""
    return _validated(_unpack(packed), settings)


def parse_json(text: bytes, settings: Settings) -> ClientMessage:
    try:
        fields = json.loads(text)
    except (ValueError, RecursionError):
        detail = "The body is not valid JSON. For MessagePack, send Content-Type: application/msgpack."
        raise ProblemError(400, "invalid_message", detail) from None
    return _validated(fields, settings)


def _unpack(packed: bytes) -> object:
    """A byte of MessagePack can stand for a hundred of Python, so the values are counted as they are made."""
    values_left = MAX_VALUES

    def counted(container: Sized) -> Sized:
        nonlocal values_left
        yield_point()
        values_left -= len(container) + 1
        if values_left < 0:
            raise ValueError("it exceeds the limit on values")
        return container

    try:
        return msgpack.unpackb(
            packed,
            list_hook=counted,
            object_hook=counted,
            max_array_len=2 * MAX_DETECTIONS,
            max_map_len=MAX_MAP_FIELDS,
        )
    except (ValueError, msgpack.UnpackException) as error:
        if "exceeds" in str(error) and Envelope.of(packed).type:
            detail = (
                f"The message has too many values. Send at most {MAX_DETECTIONS} detections, and "
                "pictures and depth as binary, not as lists."
            )
            raise ProblemError(413, "too_large", detail) from None
        detail = "The message is not one MessagePack map with text keys. Send one map a message, as binary."
        raise ProblemError(400, "invalid_message", detail) from None


def _validated(fields: Any, settings: Settings) -> ClientMessage:
    if not isinstance(fields, dict) or not isinstance(fields.get("type"), str):
        detail = "type: give a map whose type is frame, mark, robot, label or correction."
        raise ProblemError(422, "invalid_message", detail)
    try:
        message = inbox.validated(fields)
    except ValidationError as error:
        errors = error.errors(include_input=False)
        faults, place = [{**fault, "loc": fault["loc"][1:]} for fault in errors], errors[0]["loc"]
        code = "bad_pose" if _POSE_FIELDS.intersection(place) else "invalid_message"
        raise ProblemError(422, code, describe_faults(faults)) from None
    if isinstance(message, Frame):
        check_frame(message, settings)
    return message


def check_frame(frame: FrameFields, settings: Settings) -> None:
    """For a streamed frame or a goal image, before anything of it is decoded."""
    depth_size = _check_depth(frame.depth, settings) if frame.depth else None
    view_size = _check_color(frame.color, settings) if frame.color else depth_size
    if frame.ignore is not None:
        check_picture(frame.ignore, "ignore", settings, png_only=True)
    detections = frame.detections or ()
    if len(detections) > MAX_DETECTIONS:
        detail = f"detections: a frame may have {MAX_DETECTIONS}. Send them over several frames."
        raise ProblemError(413, "too_large", detail)
    masks = sum(found.mask is not None for found in detections)
    if view_size and masks * math.prod(view_size) > MAX_MASK_PIXELS:
        detail = f"detections: the masks exceed {MAX_MASK_PIXELS} pixels in all. Send some as boxes."
        raise ProblemError(413, "too_large", detail)
    for number, found in yielding(enumerate(detections)):
        if view_size is None and (found.mask is not None or not found.box3d):
            detail = f"detections.{number}: a box or mask needs color or depth. Send either."
            raise ProblemError(422, "invalid_message", detail)
        if view_size and found.mask is not None:
            _check_overlay(found.mask, f"detections.{number}.mask", view_size, settings)


def check_correction(correction: Correction, up: Vec3) -> None:
    cosine = np.dot(decode_pose(correction.new_from_old)[:3, :3] @ up, up) / np.dot(up, up)
    if (tilt_deg := math.degrees(math.acos(np.clip(cosine, -1, 1)))) > MAX_CORRECTION_TILT_DEG:
        detail = (
            f"new_from_old: it tilts up by {tilt_deg:.0f}°. A correction may only shift, and turn about up."
        )
        raise ProblemError(422, "bad_pose", detail)


def check_picture(
    data: bytes, field: str, settings: Settings, *, png_only: bool = False, code: str = "bad_image"
) -> PictureHeader:
    try:
        header = read_header(data)
    except ValueError as error:
        wanted = "PNG" if png_only else "JPEG or PNG"
        raise ProblemError(422, code, f"{field}: {error}. Send a whole {wanted} file.") from None
    if png_only and header.format != "png":
        raise ProblemError(422, code, f"{field}: a JPEG would blur it. Send a PNG.")
    _check_pixels(header.size, field, settings)
    return header


def _check_pixels(size: tuple[int, int], field: str, settings: Settings) -> None:
    if math.prod(size) > settings.max_pixels:
        detail = f"{field}: {_text(size)} is more than {settings.max_pixels} pixels. Scale it down."
        raise ProblemError(413, "too_large", detail)
    if max(size) > MAX_SIDE_PX:
        detail = f"{field}: {_text(size)} has a side of over {MAX_SIDE_PX} pixels. Scale it down."
        raise ProblemError(413, "too_large", detail)


def _check_overlay(data: bytes, field: str, size: tuple[int, int], settings: Settings) -> None:
    if (found := check_picture(data, field, settings, png_only=True).size) != size:
        detail = f"{field}: it is {_text(found)}, over a picture of {_text(size)}. Make them the same size."
        raise ProblemError(422, "bad_image", detail)


def _check_color(color: Color, settings: Settings) -> tuple[int, int]:
    width, height = size = check_picture(color.data, "color.data", settings).size
    if declared := color.intrinsics:
        # Scaling a small picture rounds its sides, by up to a pixel.
        slack_px = max(1.0, ASPECT_TOLERANCE * width)
        if abs(height * declared.width / declared.height - width) > slack_px:
            detail = (
                f"color.intrinsics: they are for {_text((declared.width, declared.height))}, which is not "
                f"the shape of this {_text(size)} picture. Give those of the picture as cropped and turned."
            )
            raise ProblemError(422, "bad_image", detail)
    return size


def _check_depth(depth: Depth, settings: Settings) -> tuple[int, int]:
    size = depth.intrinsics.width, depth.intrinsics.height
    _check_pixels(size, "depth.intrinsics", settings)
    if fault := _png_fault(depth, size, settings) if depth.encoding == "png16" else _raw_fault(depth, size):
        raise ProblemError(422, "bad_depth", f"depth.data: {fault}.")
    if depth.confidence is not None:
        _check_overlay(depth.confidence, "depth.confidence", size, settings)
    return size


def _png_fault(depth: Depth, size: tuple[int, int], settings: Settings) -> str | None:
    header = check_picture(depth.data, "depth.data", settings, png_only=True, code="bad_depth")
    if not header.is_gray16:
        return "this PNG is not one channel of 16 bits. Save the raw depth, not a picture of it"
    if header.size != size:
        return f"it is {_text(header.size)}, and its intrinsics are for {_text(size)}. Give the depth's own"
    return None


def _raw_fault(depth: Depth, size: tuple[int, int]) -> str | None:
    expected, length = math.prod(size) * (2 if depth.encoding.startswith("u16") else 4), len(depth.data)
    if depth.encoding.endswith("+zstd"):
        try:
            length = zstandard.frame_content_size(depth.data)
        except zstandard.ZstdError:
            return "it is not a Zstandard frame. Compress it, or leave +zstd out of the encoding"
    if length in (expected, -1):  # A Zstandard frame need not declare its size.
        return None
    return (
        f"it holds {length} bytes, and {_text(size)} of {depth.encoding} takes {expected}. "
        "Check the encoding and the intrinsics' size, and remove any row padding"
    )


def _text(size: tuple[int, int]) -> str:
    return f"{size[0]}×{size[1]}"
