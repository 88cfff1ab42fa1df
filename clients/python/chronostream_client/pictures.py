"""Pictures between arrays and bytes."""

from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from chronostream_client.errors import InputError

Pixels: TypeAlias = NDArray[Any]

_JPEG_QUALITY = 92


def decode(data: bytes, flags: int = cv2.IMREAD_UNCHANGED) -> Pixels:
    """Pixels as the sensor laid them out, unless `flags` let an orientation tag apply."""
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), flags) if data else None
    if pixels is None:
        raise InputError("the picture cannot be decoded: it is cut short, or not a JPEG or PNG")
    return pixels


def decode_rgb(data: bytes) -> Pixels:
    return decode(data, cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION)


def jpeg(rgb: Pixels) -> bytes:
    """RGB, RGBA or grey pixels. Colour keeps its full resolution, since objects are told apart by it."""
    pixels = rgb if rgb.ndim == 2 else cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    sampling = (cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444)
    return cv2.imencode(".jpg", pixels, (cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY, *sampling))[1].tobytes()


def mask_png(mask: Pixels) -> bytes:
    """Anything but 0 counts as set."""
    pixels = (mask != 0).astype(np.uint8) * 255
    if pixels.ndim == 3:
        pixels = pixels.max(axis=2)
    return cv2.imencode(".png", pixels, (cv2.IMWRITE_PNG_BILEVEL, 1))[1].tobytes()


def is_whole(data: bytes) -> bool:
    """Whether these bytes start and end as a JPEG or a PNG does."""
    if data.startswith(b"\xff\xd8"):
        return data.rstrip(b"\0").endswith(b"\xff\xd9")
    return data.startswith(b"\x89PNG") and data.endswith(b"IEND\xaeB`\x82")
