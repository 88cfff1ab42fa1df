"""A real recording, encoded beforehand: bare, or with a detector's boxes made into masks."""

import dataclasses
import itertools
import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from chronostream_client import Detection, Frame
from chronostream_client.encoding import Fields, frame_message
from chronostream_client.recordings import open_recording
from chronostream_client.wire import inputs as wire
from chronostream_memory.geometry.arrays import DepthImage, Mask, Vec3, vec3
from chronostream_memory.graph.inputs import PixelBox
from chronostream_service.decoding.inputs import decode_whole
from chronostream_service.perception.detector import Detector
from chronostream_service.perception.settings import PerceptionSettings

_DETECTOR_SIDE_PX = 480


@dataclass(frozen=True)
class Footage:
    frames: list[Frame]
    up: Vec3

    @classmethod
    def load(cls, path: Path, most: int) -> "Footage":
        with open_recording(path) as recording:
            whole = (frame for frame in recording if frame.color is not None and frame.depth is not None)
            frames = list(itertools.islice(whole, most))
            if len(frames) < 2 or recording.up is None:
                raise ValueError(f"{path} is not a recording with colour, depth and poses")
            return cls(frames, vec3(recording.up))

    @cached_property
    def messages(self) -> list[Fields]:
        """As the Python client sends them."""
        return [frame_message(frame) for frame in self.frames]

    @property
    def period_s(self) -> float:
        return (self.frames[-1].t - self.frames[0].t) / (len(self.frames) - 1)

    @property
    def lap(self) -> int:
        return 2 * len(self.frames)

    def shot(self, number: int, t: float, *, masks: bool = True) -> Fields:
        """It plays forwards and then backwards, without end, so that the camera never jumps."""
        place = number % self.lap
        fields = self.messages[min(place, self.lap - 1 - place)] | {"t": t}
        return fields if masks else fields | {"detections": None}

    def play(self, count: int) -> Iterator[Fields]:
        return (self.shot(number, number * self.period_s) for number in range(count))

    def with_masks(self, cache: Path) -> "Footage":
        """The detector runs on whichever frames the file `cache` does not yet hold."""
        boxes = _boxes(self.frames, self.up, cache)
        return Footage([_with_masks(*pair) for pair in zip(self.frames, boxes, strict=False)], self.up)


def packed(fields: Fields, seq: int) -> bytes:
    return msgspec.msgpack.encode({"seq": seq, **fields})


def on_the_wire(fields: Fields) -> wire.Frame:
    return wire.Frame.model_validate({"seq": 0, **fields})


def _boxes(frames: list[Frame], up: Vec3, file: Path) -> list[list[dict[str, Any]]]:
    boxes: list[list[dict[str, Any]]] = json.loads(file.read_text()) if file.exists() else []
    if len(boxes) < len(frames):
        detector = Detector(PerceptionSettings(refiner_model=None, detector_short_side_px=_DETECTOR_SIDE_PX))
        for frame in frames[len(boxes) :]:
            found = detector.perceive(decode_whole(on_the_wire(frame_message(frame)))[0], up, ())
            boxes.append([{"label": each.label, "score": each.score, "box": each.box} for each in found])
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(boxes))
    return boxes


def _with_masks(frame: Frame, boxes: list[dict[str, Any]]) -> Frame:
    depth_m = frame.depth_m()
    assert depth_m is not None
    detections = [
        Detection(found["label"], score=found["score"], mask=_mask(found["box"], depth_m)) for found in boxes
    ]
    return dataclasses.replace(frame, detections=detections)


def _mask(box: PixelBox, depth_m: DepthImage) -> Mask:
    """The box's pixels within a fifth of its median depth: a thing's outline, without a second model."""
    x0, y0, x1, y1 = (max(0, round(edge)) for edge in box)
    mask, inside = np.zeros(depth_m.shape, bool), depth_m[y0:y1, x0:x1]
    if inside.any():
        median_m = np.median(inside[inside > 0])
        mask[y0:y1, x0:x1] = np.abs(inside - median_m) < median_m / 5
    return mask
