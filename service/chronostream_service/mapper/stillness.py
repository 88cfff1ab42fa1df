"""Which of a `live` session's cameras keep showing the same picture, and so need no routine keyframes.

The fold asks for a keyframe when the depth changes, and otherwise every second or two, for what only colour
shows. Here the colour is asked instead of the perceiver.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from chronostream_memory.geometry.arrays import RgbImage
from chronostream_memory.graph.inputs import Frame

KEYFRAMES = 12
"""Of one picture, before it is left alone. From one viewpoint, a region needs ten sightings to be listed."""
LOOK_EVERY_S = 0.5
KEYFRAME_EVERY_S = 30.0
"""For a change too slight for both the depth and the thumbnail."""

_THUMBNAIL = (80, 60)
_CHANGED = 12  # In 255ths, of any one cell. A sensor's noise averages out to one or two.


@dataclass
class _Scene:
    thumbnail: NDArray[np.float32]
    """Of the first keyframe that showed it, so that a slow change adds up."""
    keyframes: int = 0
    keyframe_t: float = -math.inf
    looked_t: float = -math.inf

    def is_shown_by(self, rgb: RgbImage) -> bool:
        """Whatever the exposure, within a little."""
        gaps = _thumbnail(rgb) - self.thumbnail
        exposure = np.clip(gaps.mean(), -_CHANGED, _CHANGED)
        return bool(np.abs(gaps - exposure).max() < _CHANGED)


class Stillness:
    def __init__(self) -> None:
        self._scenes: dict[str, _Scene] = {}

    def is_still(self, camera: str, t: float) -> bool:
        scene = self._scenes.get(camera)
        return bool(scene and scene.keyframes >= KEYFRAMES and 0 <= t - scene.keyframe_t < KEYFRAME_EVERY_S)

    def is_due_a_look(self, camera: str, t: float) -> bool:
        return self.is_still(camera, t) and t - self._scenes[camera].looked_t >= LOOK_EVERY_S

    def look(self, frame: Frame) -> None:
        scene = self._scenes[frame.camera]
        scene.looked_t = frame.t
        if not (frame.color and frame.depth and scene.is_shown_by(frame.color.rgb)):
            del self._scenes[frame.camera]

    def note_keyframe(self, frame: Frame) -> None:
        scene = self._scenes.pop(frame.camera, None)
        if frame.color and frame.depth:
            if not (scene and scene.is_shown_by(frame.color.rgb)):
                scene = _Scene(_thumbnail(frame.color.rgb))
            scene.keyframes += 1
            scene.keyframe_t = scene.looked_t = frame.t
            self._scenes[frame.camera] = scene

    def clear(self) -> None:
        """For when the same pictures may have something new to say, as of a new phrase."""
        self._scenes.clear()


def _thumbnail(rgb: RgbImage) -> NDArray[np.float32]:
    return np.asarray(cv2.resize(rgb, _THUMBNAIL, interpolation=cv2.INTER_AREA), np.float32)
