"""From the pixels of a view to masks of the whole picture, whose colours say where a coarse outline runs."""

from collections.abc import Sequence

import numpy as np

from chronostream_memory.geometry.arrays import DepthImage, Floats, Ints, Mask, RgbImage
from chronostream_memory.geometry.compiled import kernel, plain, subroutine
from chronostream_memory.graph.inputs import Frame, PixelBox
from chronostream_service.perception.geometric.view import View
from chronostream_service.perception.pixels import resized_mask

_LEVELS_A_PIXEL = 24.0
"""A step of one pixel in the view counts for as much as this difference in colour, summed over channels."""


def painted(things: Sequence[Ints], view: View, frame: Frame) -> list[tuple[Mask, PixelBox]]:
    """Each thing is given as N×2 pixels of the view, and shares none with another."""
    lens, picture = view.intrinsics, view.picture
    shape = picture.height, picture.width
    owners = np.zeros((lens.height + 1, lens.width + 1), np.int16)
    for number, pixels in enumerate(things, 1):
        _own(pixels, number, view.depth_m, view.unread, owners)
    fine, coarse = (
        (plain(frame.color.rgb, np.uint8), view.rgb)
        if frame.color and view.rgb is not None
        else (np.zeros((*shape, 3), np.uint8), np.zeros((lens.height, lens.width, 3), np.uint8))
    )
    ignored = np.zeros(shape, bool) if frame.ignore is None else resized_mask(frame.ignore, shape)
    rows = _places(picture.height, picture.cy, lens.fy / picture.fy, lens.cy, lens.height)
    columns = _places(picture.width, picture.cx, lens.fx / picture.fx, lens.cx, lens.width)
    masks, boxes = np.zeros((len(things), *shape), bool), np.zeros((len(things), 4))
    boxes[:, :2] = picture.width, picture.height
    _paint(owners, plain(coarse, np.uint8), fine, plain(ignored, np.bool_), *rows, *columns, masks, boxes)
    return [
        (mask, (min(left, right), min(top, bottom), right, bottom))
        for mask, (left, top, right, bottom) in zip(masks, boxes.tolist(), strict=True)
    ]


def _places(
    count: int, center: float, scale: float, view_center: float, view_count: int
) -> tuple[Floats, Ints]:
    """Where the picture's rows (or columns) lie in the view, and the first at or past each of the view's."""
    places = np.clip((np.arange(count) - center) * scale + view_center, 0, view_count - 1).round(6)
    return places, places.searchsorted(np.arange(view_count + 1))


@kernel
def _own(pixels: Ints, number: int, depth_m: DepthImage, unread: Mask, owners: Ints) -> None:
    """All but those that had a wrong reading."""
    for index in range(len(pixels)):
        row, column = np.uint32(pixels[index, 0]), np.uint32(pixels[index, 1])
        owners[row, column] = number * ((depth_m[row, column] > 0) | unread[row, column])


@kernel
def _paint(
    owners: Ints,
    coarse: RgbImage,
    fine: RgbImage,
    ignored: Mask,
    ys: Floats,
    first_rows: Ints,
    xs: Floats,
    first_columns: Ints,
    masks: Mask,
    boxes: Floats,
) -> None:
    """Goes through the squares between four pixels of the view. Few have an outline crossing them."""
    for i in range(len(first_rows) - 1):
        upper, lower = owners[i], owners[i + 1]
        for j in range(len(first_columns) - 1):
            corner = upper[j]
            alike = (upper[j + 1] == corner) & (lower[j] == corner) & (lower[j + 1] == corner)
            if alike and corner == 0:
                continue
            for row in range(first_rows[i], first_rows[i + 1]):
                for column in range(first_columns[j], first_columns[j + 1]):
                    owner = corner
                    if not alike:
                        owner = owners[_likest(coarse, i, j, ys[row], xs[column], fine[row, column])]
                    if owner and not ignored[row, column]:
                        masks[owner - 1, row, column], box = True, boxes[owner - 1]
                        box[0], box[1] = min(box[0], column), min(box[1], row)
                        box[2], box[3] = max(box[2], column + 1), max(box[3], row + 1)


@subroutine
def _likest(coarse: RgbImage, top: int, left: int, y: float, x: float, rgb: Ints) -> tuple[int, int]:
    """The corner of a square that is nearest to a point within it, in place and in colour."""
    best, least = (top, left), np.inf
    for row in range(top, top + 1 + (y > top)):
        for column in range(left, left + 1 + (x > left)):
            gap = _LEVELS_A_PIXEL * (abs(y - row) + abs(x - column))
            for channel in range(3):
                gap += abs(np.int32(coarse[row, column, channel]) - np.int32(rgb[channel]))
            if gap < least:
                best, least = (row, column), gap
    return best
