"""The pictures of a prompt. Each is a small recipe, which a conversation can store and draw again alike."""

import math
import threading
from collections.abc import Iterable, Sequence
from typing import TypeAlias

import cv2
import msgspec
import numpy as np
from cachetools import LRUCache
from cv2.typing import MatLike

from chronostream_memory.graph.inputs import PixelBox
from chronostream_memory.graph.model import GRID_CELLS
from chronostream_service.reasoning.layout import Message
from chronostream_service.reasoning.prefix import CausalPrefix

TOKEN_SIDE_PX = 32
CROP_SIDE_PX = 256
MAP_FRAMES_WORTH = 4
"""At a frame's size, the map's labels cannot be read."""
"""Qwen3-VL enlarges anything smaller to this."""
JPEG_QUALITY = 85
CACHE_BYTES = 64 * 2**20

_Rectangle: TypeAlias = tuple[int, int, int, int]

_BLANK = 127
_READ_AT_ONCE = 16
_TAG_COLORS_BGR = ((0, 220, 255), (255, 200, 0), (120, 255, 120), (255, 150, 255))


class WholeFrame(msgspec.Struct, frozen=True, tag="view"):
    """A whole frame, with any ids drawn on their boxes. Boxes are fractions of its size."""

    frame: int
    tags: tuple[tuple[str, PixelBox], ...] = ()


class Crop(msgspec.Struct, frozen=True, tag="crop"):
    """An STF token's visual half: the grid's cells that its mask covers, or its box if it fills none."""

    frame: int
    box: PixelBox
    cells: bytes = b""


class Inline(msgspec.Struct, frozen=True, tag="inline"):
    """A picture that is no frame: a map, an option or a goal."""

    jpeg: bytes
    pixels: int


Picture: TypeAlias = WholeFrame | Crop | Inline


class Painter:
    """Draws recipes, and keeps the latest results. It blocks, and is safe from any thread."""

    def __init__(self, frame_pixels: int) -> None:
        self.frame_pixels = frame_pixels
        self._drawn: LRUCache[tuple[str, Picture], bytes] = LRUCache(CACHE_BYTES, getsizeof=len)
        self._lock = threading.Lock()

    def evict(self, session: str) -> None:
        with self._lock:
            for key in [key for key in self._drawn if key[0] == session]:
                del self._drawn[key]

    def inline(self, bgr: MatLike, frames_worth: int = 1) -> Inline:
        small = fitted(bgr, frames_worth * self.frame_pixels)
        return Inline(_jpeg(small), small.shape[0] * small.shape[1])

    def paint(self, session: CausalPrefix, messages: Sequence[Message[Picture]]) -> list[Message[bytes]]:
        """A picture whose frame is gone becomes a note that says so."""
        pictures = {part for message in messages for part in message.parts if not isinstance(part, str)}
        drawn = self._draw_all(session, pictures)
        return [
            Message(
                message.role,
                tuple(p if isinstance(p, str) else drawn.get(p, "(no picture)") for p in message.parts),
                message.calls,
            )
            for message in messages
        ]

    def _draw_all(self, session: CausalPrefix, pictures: Iterable[Picture]) -> dict[Picture, bytes]:
        drawn: dict[Picture, bytes] = {}
        wanted: dict[int, list[WholeFrame | Crop]] = {}
        with self._lock:
            for picture in pictures:
                if isinstance(picture, Inline):
                    drawn[picture] = picture.jpeg
                elif jpeg := self._drawn.get((session.id, picture)):
                    drawn[picture] = jpeg
                else:
                    wanted.setdefault(picture.frame, []).append(picture)
        for number, bgr in decoded(session, list(wanted)):
            for recipe in wanted[number]:
                pixels = (
                    _crop(bgr, recipe) if isinstance(recipe, Crop) else _view(bgr, recipe, self.frame_pixels)
                )
                drawn[recipe] = _jpeg(pixels)
                with self._lock:
                    self._drawn[session.id, recipe] = drawn[recipe]
        return drawn


def decoded(session: CausalPrefix, numbers: Sequence[int]) -> Iterable[tuple[int, MatLike]]:
    """Those of these frames that are still kept, in BGR, a few in memory at a time."""
    for start in range(0, len(numbers), _READ_AT_ONCE):
        batch = numbers[start : start + _READ_AT_ONCE]
        for number, data in zip(batch, session.read_frames(batch), strict=True):
            flags = cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION
            bgr = cv2.imdecode(np.frombuffer(data, np.uint8), flags) if data else None
            if bgr is not None:
                yield number, bgr


def largest_pixels(frame_pixels: int) -> int:
    """No picture in a prompt has more."""
    return max(MAP_FRAMES_WORTH * frame_pixels, CROP_SIDE_PX**2)


def fitted(bgr: MatLike, most_pixels: int) -> MatLike:
    """Shrunk to whole tokens here, since vLLM resizes by request only where it trusts every caller."""
    height, width = bgr.shape[:2]
    if height * width <= most_pixels and min(height, width) >= TOKEN_SIDE_PX:
        return bgr
    scale = min(1.0, math.sqrt(most_pixels / (height * width))) / TOKEN_SIDE_PX
    short = max(1, int(min(height, width) * scale))
    long = round(short * max(height, width) / min(height, width))
    long = max(1, min(long, most_pixels // TOKEN_SIDE_PX**2 // short))
    columns, rows = (long, short) if width >= height else (short, long)
    return cv2.resize(bgr, (columns * TOKEN_SIDE_PX, rows * TOKEN_SIDE_PX), interpolation=cv2.INTER_AREA)


def _view(bgr: MatLike, view: WholeFrame, most_pixels: int) -> MatLike:
    canvas = fitted(bgr, most_pixels).copy()
    font, size = cv2.FONT_HERSHEY_SIMPLEX, 0.45
    boxes = [in_pixels(box, canvas) for _, box in view.tags]
    taken = list(boxes)
    for index, ((text, _), box) in enumerate(zip(view.tags, boxes, strict=True)):
        color = _TAG_COLORS_BGR[index % len(_TAG_COLORS_BGR)]
        (width, height), _ = cv2.getTextSize(text, font, size, 1)
        taken.append(tag := _clearest_place(box, width, height + 4, taken, canvas))
        cv2.rectangle(canvas, box[:2], box[2:], color, 1)
        cv2.rectangle(canvas, tag[:2], tag[2:], color, cv2.FILLED)
        cv2.putText(canvas, text, (tag[0], tag[3] - 3), font, size, (0, 0, 0), 1, cv2.LINE_AA)
    return canvas


def _clearest_place(
    box: _Rectangle, width: int, height: int, taken: Sequence[_Rectangle], canvas: MatLike
) -> _Rectangle:
    """Against a side of its box. Above a tower's lower block, a tag would seem to name the upper one."""
    x0, y0, x1, y1 = box
    places = []
    for x, y in (
        (x0, y0 - height),
        (x1, (y0 + y1 - height) // 2),
        (x0 - width, (y0 + y1 - height) // 2),
        (x0, y1),
    ):
        left, top = max(0, min(x, canvas.shape[1] - width)), max(0, min(y, canvas.shape[0] - height))
        places.append((left, top, left + width, top + height))
    return min(places, key=lambda place: sum(_shared_px(place, other) for other in taken))


def _shared_px(a: _Rectangle, b: _Rectangle) -> int:
    return max(0, min(a[2], b[2]) - max(a[0], b[0])) * max(0, min(a[3], b[3]) - max(a[1], b[1]))


def _crop(bgr: MatLike, crop: Crop) -> MatLike:
    x0, y0, x1, y1 = in_pixels(crop.box, bgr)
    patch = bgr[y0:y1, x0:x1].copy()
    if any(crop.cells):
        cells = np.unpackbits(np.frombuffer(crop.cells, np.uint8)).reshape(GRID_CELLS, GRID_CELLS)
        rows = np.arange(y0, y1) * GRID_CELLS // bgr.shape[0]
        columns = np.arange(x0, x1) * GRID_CELLS // bgr.shape[1]
        patch[cells[np.ix_(rows, columns)] == 0] = _BLANK
    scale = CROP_SIDE_PX / max(patch.shape[:2])
    height, width = (max(1, round(side * scale)) for side in patch.shape[:2])
    top, left = (CROP_SIDE_PX - height) // 2, (CROP_SIDE_PX - width) // 2
    square = np.full((CROP_SIDE_PX, CROP_SIDE_PX, 3), _BLANK, np.uint8)
    smoothing = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    square[top : top + height, left : left + width] = cv2.resize(
        patch, (width, height), interpolation=smoothing
    )
    return square


def in_pixels(box: PixelBox, picture: MatLike) -> _Rectangle:
    """Inside the picture, and never empty."""
    height, width = picture.shape[:2]
    x0, y0 = min(max(0, int(box[0] * width)), width - 1), min(max(0, int(box[1] * height)), height - 1)
    x1, y1 = min(width, math.ceil(box[2] * width)), min(height, math.ceil(box[3] * height))
    return x0, y0, max(x1, x0 + 1), max(y1, y0 + 1)


def _jpeg(bgr: MatLike) -> bytes:
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()
