"""Colour, depth and confidence from their files. One that is damaged costs its frame alone."""

import io
from collections.abc import Iterator
from contextlib import contextmanager

import cv2
import numpy as np

from chronostream_client import pictures
from chronostream_client.errors import RecordingError, Skip
from chronostream_client.pictures import Pixels
from chronostream_client.recordings.extras import require
from chronostream_client.recordings.files import File

COLOR_ENDINGS = "jpe?g|png|bmp|tiff?|webp|ppm"
DEPTH_ENDINGS = "png|tiff?|pgm|npy|exr"

_MAX_SENT_BYTES = 2 << 20
_MAX_PHOTO_SIDE = 1920
_LEAST_CONFIDENCE = 1
_PNG_COLOR_TYPE, _WITH_PALETTE = 25, b"\3"


def read_color(file: File) -> Pixels | bytes:
    """A JPEG or PNG of ordinary size stays as it is, which loses nothing and costs nothing."""
    with reading(file) as data:
        return data if pictures.is_whole(data) and len(data) <= _MAX_SENT_BYTES else pictures.decode_rgb(data)


def read_rgb(file: File) -> Pixels:
    with reading(file) as data:
        return pictures.decode_rgb(data)


def read_photo(file: File) -> Pixels:
    """A picture with no geometry, which may therefore be turned as its tag says, and shrunk."""
    with reading(file) as data:
        return shrunk(pictures.decode(data, cv2.IMREAD_COLOR_RGB))


def shrunk(picture: Pixels, max_side: int = _MAX_PHOTO_SIDE) -> Pixels:
    scale = max_side / max(picture.shape)
    return (
        picture if scale >= 1 else cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    )


def read_depth(file: File) -> Pixels:
    with reading(file) as data:
        depth = np.squeeze(_read_array(file, data))
    if depth.ndim == 3 and (depth[..., 0] == depth[..., 1]).all():
        depth = depth[..., 0]
    if depth.ndim != 2 or depth.dtype.itemsize == 1:
        raise Skip("unusable depth", f"{file.name} is a picture of depth, not 16-bit or floating-point depth")
    return depth if depth.dtype.name == "uint16" else depth.astype(np.float32)


def read_confidence(file: File) -> Pixels:
    with reading(file) as data:
        levels = _read_array(file, data)
    return (levels if levels.ndim == 2 else levels[..., 0]) >= _LEAST_CONFIDENCE


def read_ids(file: File) -> Pixels:
    """As int32. With a palette, an id is the place in it. In other colour pictures, it is the colour."""
    with reading(file) as data:
        ids = np.squeeze(_read_array(file, data)).astype(np.int32)
    if ids.ndim == 2:
        return ids
    if ids.ndim != 3 or ids.shape[2] not in (3, 4):
        raise Skip("unusable mask", f"{file.name} is not one picture of ids")
    colors: Pixels = ids[..., 2] << 16 | ids[..., 1] << 8 | ids[..., 0]
    if data[_PNG_COLOR_TYPE : _PNG_COLOR_TYPE + 1] != _WITH_PALETTE or (start := data.find(b"PLTE")) < 0:
        return ids[..., 0] if (ids[..., 0] * 0x010101 == colors).all() else colors
    palette = data[start + 4 : start + 4 + int.from_bytes(data[start - 4 : start], "big")]
    entries = [int.from_bytes(palette[n : n + 3], "big") for n in range(0, len(palette), 3)]
    present, places = np.unique(colors, return_inverse=True)
    return np.array([entries.index(color) for color in present.tolist()], np.int32)[places].reshape(
        colors.shape
    )


def _read_array(file: File, data: bytes) -> Pixels:
    if file.suffix == ".npy":
        return np.asarray(np.load(io.BytesIO(data), allow_pickle=False))
    if file.suffix == ".exr":
        with require("OpenEXR", "recordings").File(io.BytesIO(data), separate_channels=True) as exr:
            channels = exr.channels()
            name = next((name for name in ("Z", "R", "Y") if name in channels), next(iter(channels)))
            return np.array(channels[name].pixels)
    return pictures.decode(data)


@contextmanager
def reading(file: File, *errors: type[Exception]) -> Iterator[bytes]:
    try:
        data = file.read()
    except RecordingError as error:
        raise Skip("damaged picture", str(error)) from error
    damage: tuple[type[Exception], ...] = (ValueError, EOFError, RuntimeError, cv2.error, *errors)
    try:
        yield data
    except damage as error:
        raise Skip("damaged picture", f"{file.name}: {error}") from error
