"""Finds a dialogue's pictures in the RGB-D recording that they were taken from."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from chronostream_client import Frame, RecordingError
from chronostream_client.pictures import Pixels
from chronostream_client.poses import Vec3
from chronostream_client.recordings import open_recording

_THUMBNAIL = (32, 24)
_MAX_DIFFERENCE = 4.0
"""In mean levels of 255. Resizing a picture and saving it again changes its thumbnail by less."""


def located(pictures: Sequence[Pixels], scan: Path) -> tuple[list[Frame | None], Vec3 | None]:
    """Each picture's frame, and the scan's up. It goes by their looks, so that their names do not matter.

    None is for a picture whose frame the scan lacks, as where its pose was lost.
    """
    wanted = np.stack([_thumbnail(picture) for picture in pictures])
    least = np.full(len(pictures), _MAX_DIFFERENCE)
    found: list[Frame | None] = [None] * len(pictures)
    with open_recording(scan) as recording:
        for frame in recording:
            if frame.depth is None or (rgb := frame.rgb()) is None:
                continue
            differences = np.abs(wanted - _thumbnail(rgb)).mean(axis=(1, 2, 3))
            for index in np.flatnonzero(differences < least):
                found[index], least[index] = frame, differences[index]
    if 2 * found.count(None) > len(found):
        raise RecordingError(
            f"{scan} lacks {found.count(None)} of the {len(found)} pictures: export all its frames"
        )
    return found, recording.up


def _thumbnail(rgb: Pixels) -> Pixels:
    return cv2.resize(rgb, _THUMBNAIL, interpolation=cv2.INTER_AREA).astype(np.float32)
