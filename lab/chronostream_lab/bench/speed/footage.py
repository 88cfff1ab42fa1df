"""A real recording as keyframes: its pictures, with a detector's boxes made into masks."""

import dataclasses
import json
from collections.abc import Iterator
from dataclasses import dataclass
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


@dataclass(frozen=True)
class Footage:
    keyframes: list[Fields]
    """Encoded as the Python client sends them."""
    period_s: float
    up: Vec3

    @property
    def lap(self) -> int:
        return 2 * len(self.keyframes)

    def shot(self, number: int, t: float, *, masks: bool = True) -> Fields:
        """It plays forwards and then backwards, without end, so that the camera never jumps."""
        place = number % self.lap
        fields = self.keyframes[min(place, self.lap - 1 - place)] | {"t": t}
        return fields if masks else fields | {"detections": None}

    def play(self, start: int, count: int) -> Iterator[Fields]:
        return (self.shot(number, number * self.period_s) for number in range(start, start + count))


def packed(fields: Fields, seq: int) -> bytes:
    return msgspec.msgpack.encode({"seq": seq, **fields})


def on_the_wire(fields: Fields) -> wire.Frame:
    return wire.Frame.model_validate({"seq": 0, **fields})


def load_footage(path: Path, cache: Path, most: int | None = None) -> Footage:
    """The detector runs on whichever frames `cache` does not yet hold."""
    with open_recording(path) as recording:
        frames = [frame for frame in recording if frame.color is not None and frame.depth is not None][:most]
        if len(frames) < 2 or recording.up is None:
            raise ValueError(f"{path} is not a recording with colour, depth and poses")
        up = vec3(recording.up)
    boxes = _boxes(frames, up, cache / f"{path.name}.json")
    keyframes = [
        frame_message(_with_masks(frame, found)) for frame, found in zip(frames, boxes, strict=False)
    ]
    return Footage(keyframes, (frames[-1].t - frames[0].t) / (len(frames) - 1), up)


def _boxes(frames: list[Frame], up: Vec3, file: Path) -> list[list[dict[str, Any]]]:
    boxes: list[list[dict[str, Any]]] = json.loads(file.read_text()) if file.exists() else []
    if len(boxes) < len(frames):
        detector = Detector(PerceptionSettings(refiner_model=None))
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
