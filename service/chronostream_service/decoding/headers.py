"""What a JPEG or PNG says of itself, read and restated without decoding a pixel."""

import struct
import zlib
from dataclasses import dataclass
from typing import Literal

MAX_JPEG_SEGMENTS = 1000

_PNG_START = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
_PNG_END = b"IEND\xaeB`\x82"
_JPEG_FRAME_MARKERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_JPEG_SCAN_MARKER = 0xDA


@dataclass(frozen=True)
class PictureHeader:
    format: Literal["jpeg", "png"]
    width: int
    height: int
    is_gray16: bool = False

    @property
    def size(self) -> tuple[int, int]:
        return self.width, self.height


def read_header(data: bytes) -> PictureHeader:
    """Raises ValueError, saying why, for anything but a whole JPEG or PNG."""
    if not data.startswith((_PNG_START, b"\xff\xd8\xff")):
        raise ValueError("it is not a JPEG or a PNG")
    try:
        header = _png_header(data) if data.startswith(_PNG_START) else _jpeg_header(data)
    except struct.error:
        header = None
    if header is None or 0 in header.size:
        raise ValueError("the picture is cut short or damaged")
    return header


def eight_pixels_as_one(data: bytes) -> tuple[bytes, int] | None:
    """A plain black-and-white PNG as a grey one whose pixels are its bytes, and its true width.

    PNG filters whole bytes at either depth, so only the header differs. None for any other picture.
    """
    if len(data) < len(_PNG_START) + 8:
        return None
    width, height = struct.unpack_from(">II", data, len(_PNG_START))
    start = _gray_png_start(width, height, bits=1)
    # Chunks before the pixels may change their meaning, as one for transparency does.
    if not (data.startswith(start) and data.startswith(b"IDAT", len(start) + 4)):
        return None
    return _gray_png_start((width + 7) // 8, height, bits=8) + data[len(start) :], width


def _gray_png_start(width: int, height: int, bits: int) -> bytes:
    fields = struct.pack(">IIB4x", width, height, bits)
    return _PNG_START + fields + struct.pack(">I", zlib.crc32(b"IHDR" + fields))


def _png_header(data: bytes) -> PictureHeader | None:
    width, height, bits, color_type = struct.unpack_from(">IIBB", data, len(_PNG_START))
    whole = data.rfind(_PNG_END) > 0
    return PictureHeader("png", width, height, (bits, color_type) == (16, 0)) if whole else None


def _jpeg_header(data: bytes) -> PictureHeader | None:
    header, offset = None, 2
    for _ in range(MAX_JPEG_SEGMENTS):
        lead, marker, length = struct.unpack_from(">BBH", data, offset)
        if lead != 0xFF:
            return None
        if marker == _JPEG_SCAN_MARKER:
            # Phones append data of their own, so the end marker need not be the last thing.
            return header if data.rfind(b"\xff\xd9", offset) > 0 else None
        if marker in _JPEG_FRAME_MARKERS and header is None:
            height, width = struct.unpack_from(">HH", data, offset + 5)
            header = PictureHeader("jpeg", width, height)
        offset += 1 if marker == 0xFF else 2 + length
    return None
