"""`sensor_msgs` Image and CompressedImage as arrays. ROS 1's, ROS 2's and a bag's messages all serve."""

import struct
from typing import Any, TypeAlias

import cv2
import numpy as np

from chronostream_client import pictures
from chronostream_client.errors import InputError
from chronostream_client.pictures import Pixels
from chronostream_client.ros.rvl import decode_rvl

Message: TypeAlias = Any

DEPTH_ENCODINGS = {"16uc1": "u2", "mono16": "u2", "32fc1": "f4", "64fc1": "f8"}
_COLOR_ENCODINGS = {
    "rgb8": (3, None),
    "rgba8": (4, cv2.COLOR_RGBA2RGB),
    "bgr8": (3, cv2.COLOR_BGR2RGB),
    "8uc3": (3, cv2.COLOR_BGR2RGB),
    "bgra8": (4, cv2.COLOR_BGRA2RGB),
    "mono8": (1, cv2.COLOR_GRAY2RGB),
    "8uc1": (1, cv2.COLOR_GRAY2RGB),
    **dict.fromkeys(("yuv422", "uyvy"), (2, cv2.COLOR_YUV2RGB_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), (2, cv2.COLOR_YUV2RGB_YUY2)),
    "bayer_rggb8": (1, cv2.COLOR_BayerRGGB2RGB),
    "bayer_bggr8": (1, cv2.COLOR_BayerBGGR2RGB),
    "bayer_gbrg8": (1, cv2.COLOR_BayerGBRG2RGB),
    "bayer_grbg8": (1, cv2.COLOR_BayerGRBG2RGB),
}
_DEPTH_HEADER = struct.Struct("<iff")
_RVL_SIZE = struct.Struct("<II")


def stamp_s(message: Message) -> float:
    return float(message.header.stamp.sec + message.header.stamp.nanosec * 1e-9)


def encoding_of(message: Message) -> str:
    """For a compressed picture, that of its original where the format tells it."""
    return str(message.encoding if hasattr(message, "encoding") else message.format.split(";")[0]).lower()


def color_of(message: Message) -> Pixels | bytes:
    if not hasattr(message, "encoding"):
        data = bytes(message.data)
        return data if pictures.is_whole(data) else pictures.decode_rgb(data)
    if encoding_of(message) not in _COLOR_ENCODINGS:
        raise InputError(f"colour of the encoding {message.encoding!r} cannot be read: publish rgb8")
    channels, conversion = _COLOR_ENCODINGS[encoding_of(message)]
    pixels = _raw(message, np.dtype(np.uint8), channels)
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)


def depth_of(message: Message) -> Pixels:
    """uint16 in the camera's units, which are millimetres by custom, or float32 in metres."""
    if not hasattr(message, "encoding"):
        return _compressed_depth(message.format.lower(), bytes(message.data))
    if encoding_of(message) not in DEPTH_ENCODINGS:
        raise InputError(f"depth of the encoding {message.encoding!r} cannot be read: publish 16UC1 or 32FC1")
    dtype = np.dtype((">" if message.is_bigendian else "<") + DEPTH_ENCODINGS[encoding_of(message)])
    return _raw(message, dtype, 1)[..., 0].astype(np.uint16 if dtype.kind == "u" else np.float32)


def _raw(message: Message, dtype: "np.dtype[Any]", channels: int) -> Pixels:
    data, row_bytes = np.frombuffer(message.data, np.uint8), message.width * channels * dtype.itemsize
    if not 0 < row_bytes <= message.step or not 0 < message.height * message.step <= len(data):
        raise InputError(f"{len(data)} bytes are too few for a {message.width}×{message.height} image")
    rows = data[: message.height * message.step].reshape(message.height, message.step)[:, :row_bytes]
    return np.ascontiguousarray(rows).view(dtype).reshape(message.height, message.width, channels)


def _compressed_depth(format: str, data: bytes) -> Pixels:
    if "compresseddepth" not in format:
        return pictures.decode(data)
    if len(data) < _DEPTH_HEADER.size + _RVL_SIZE.size:
        raise InputError("the compressed depth is cut short")
    _, inverse_scale, inverse_offset = _DEPTH_HEADER.unpack_from(data)
    payload = data[_DEPTH_HEADER.size :]
    if "rvl" in format:
        values = decode_rvl(payload[_RVL_SIZE.size :], *_RVL_SIZE.unpack_from(payload))
    else:
        values = pictures.decode(payload)
    if not format.startswith("32fc1"):
        return values
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(
            values > 0, inverse_scale / (values.astype(np.float32) - inverse_offset), np.float32(0)
        )
