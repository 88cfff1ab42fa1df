"""What perception costs: `geometric` against the clock, and `detector` against plain transformers."""

import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TypeAlias

from chronostream_client.recordings import open_recording
from chronostream_memory.geometry.arrays import Vec3, vec3
from chronostream_memory.geometry.camera import Intrinsics
from chronostream_memory.graph.inputs import Color, Depth, Detection, Frame
from chronostream_service.perception.detector import Detector
from chronostream_service.perception.geometric import GeometricPerceiver
from chronostream_service.perception.labels import everyday_labels
from chronostream_service.perception.pixels import box_overlap
from chronostream_service.perception.settings import PerceptionSettings
from chronostream_service.perception.upright import quarter_turns, turned, turned_back

Clock: TypeAlias = Callable[[], float]
"""`time.perf_counter` on a quiet machine, or `time.process_time`, which a busy one spoils less."""

SURE_SCORE = 0.9
"""Near the threshold, any change to a picture flips a verdict. Only surer detections are judged."""


@dataclass(frozen=True)
class GeometricSpeed:
    frames: int
    median_ms: float
    worst_ms: float


@dataclass(frozen=True)
class DetectorSpeed:
    frames: int
    plain_s: float
    ours_s: float
    speedup: float
    sure_of_plain: int
    also_ours: int
    """Of plain's sure detections, those that we report with the same label and a box IoU above 0.5."""
    sure_of_ours: int
    also_plain: int


def recorded_frames(path: Path, most: int) -> tuple[list[Frame], Vec3]:
    """Frames spread evenly over a recording with colour, depth and poses, and its `up`."""
    frames = []
    with open_recording(path) as recording:
        stride = max(1, (recording.count or most) // most)
        for each in recording.sample(lambda index: index % stride == 0, stride * most):
            rgb, depth_m = each.rgb(), each.depth_m()
            if rgb is not None and depth_m is not None and each.intrinsics and each.pose is not None:
                depth = Depth(depth_m, Intrinsics(**asdict(each.intrinsics.for_picture(depth_m))))
                frames.append(Frame(each.t, each.in_opencv_axes(each.pose), depth, Color(rgb)))
        if not frames or recording.up is None:
            raise ValueError(f"{path} has no frame with colour, depth and a pose")
        return frames, vec3(recording.up)


def tabletop_frames(seeds: Sequence[int] = range(1000, 1010)) -> tuple[list[Frame], Vec3]:
    """Simulated VGA tabletops of six to eight things. It needs the sim extra."""
    from chronostream_lab.bench.perception_scenes import SCENES, Rig, capture

    return [capture(scene, Rig(), seed)[0] for scene in SCENES for seed in seeds], (0, 0, 1)


def measure_geometric(frames: Sequence[Frame], up: Vec3, clock: Clock = time.perf_counter) -> GeometricSpeed:
    perceiver = GeometricPerceiver()
    perceiver.perceive(frames[0], up, ())
    took_ms = [
        1000 * _timed(lambda frame: perceiver.perceive(frame, up, ()), each, clock)[0] for each in frames
    ]
    return GeometricSpeed(len(frames), statistics.median(took_ms), max(took_ms))


def measure_detector(frames: Sequence[Frame], up: Vec3, clock: Clock = time.perf_counter) -> DetectorSpeed:
    """The two take turns frame by frame, so that a change in the machine's load meets both."""
    settings = PerceptionSettings(device="cpu", refiner_model=None)
    detector = Detector(settings)
    runs = (_plain_detector(settings, up), lambda frame: detector.perceive(frame, up, ()))
    for run in runs:
        run(frames[0])
    turns = [[_timed(run, frame, clock) for run in runs] for frame in frames]
    plain_s, ours_s = (statistics.mean(turn[side][0] for turn in turns) for side in (0, 1))
    plain, ours = ([turn[side][1] for turn in turns] for side in (0, 1))
    return DetectorSpeed(
        len(frames), plain_s, ours_s, plain_s / ours_s, *_found(plain, ours), *_found(ours, plain)
    )


def _plain_detector(settings: PerceptionSettings, up: Vec3) -> Callable[[Frame], list[Detection]]:
    """The model card's recipe, on the same upright picture."""
    import torch
    from transformers import AutoImageProcessor, AutoModelForObjectDetection

    processor = AutoImageProcessor.from_pretrained(settings.detector_model)
    model = AutoModelForObjectDetection.from_pretrained(settings.detector_model, dtype=torch.float32).eval()
    names = everyday_labels(model.config.id2label)

    def run(frame: Frame) -> list[Detection]:
        assert frame.color is not None
        rgb = turned(frame.color.rgb, turns := quarter_turns(frame, up))
        with torch.inference_mode():
            outputs = model(**processor(images=rgb, return_tensors="pt"))
        found = processor.post_process_object_detection(
            outputs, settings.detector_threshold, [rgb.shape[:2]]
        )[0]
        rows = zip(*(found[key].tolist() for key in ("labels", "scores", "boxes")), strict=True)
        return [
            turned_back(Detection(names.get(label, ""), score, box=tuple(box)), turns, rgb.shape)
            for label, score, box in rows
        ]

    return run


def _timed(
    run: Callable[[Frame], list[Detection]], frame: Frame, clock: Clock
) -> tuple[float, list[Detection]]:
    started = clock()
    detections = run(frame)
    return clock() - started, detections


def _found(wanted: list[list[Detection]], offered: list[list[Detection]]) -> tuple[int, int]:
    """How many sure detections the first has, and how many of them the second has too."""
    matched = [
        any(
            each.label == other.label and each.box and other.box and box_overlap(each.box, other.box) > 0.5
            for other in others
        )
        for detections, others in zip(wanted, offered, strict=True)
        for each in detections
        if (each.score or 0) >= SURE_SCORE
    ]
    return len(matched), sum(matched)
