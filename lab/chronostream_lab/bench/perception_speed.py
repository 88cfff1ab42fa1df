"""What a keyframe costs each perceiver."""

import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from chronostream_client.lenses import straightened
from chronostream_client.recordings import open_recording
from chronostream_client.wire.sessions import Perception
from chronostream_memory.geometry.arrays import Vec3, vec3
from chronostream_memory.geometry.camera import Intrinsics
from chronostream_memory.graph.inputs import Color, Depth, Frame
from chronostream_service.perception.registry import Perceivers
from chronostream_service.perception.settings import PerceptionSettings

Clock: TypeAlias = Callable[[], float]
"""`time.perf_counter` on a quiet machine, or `time.process_time`, which a busy one spoils less."""


@dataclass(frozen=True)
class Speed:
    frames: int
    median_ms: float
    worst_ms: float


def recorded_frames(path: Path, most: int) -> tuple[list[Frame], Vec3]:
    """Frames spread evenly over a recording with colour, depth and poses, and its `up`."""
    frames = []
    with open_recording(path) as recording:
        stride = max(1, (recording.count or most) // most)
        for each in map(straightened, recording.sample(lambda index: index % stride == 0, stride * most)):
            rgb, depth_m = each.rgb(), each.depth_m()
            if rgb is not None and depth_m is not None and each.intrinsics and each.pose is not None:
                k = each.intrinsics.for_picture(depth_m)
                depth = Depth(depth_m, Intrinsics(k.fx, k.fy, k.cx, k.cy, k.width, k.height))
                frames.append(Frame(each.t, each.in_opencv_axes(each.pose), depth, Color(rgb)))
        if not frames or recording.up is None:
            raise ValueError(f"{path} has no frame with colour, depth and a pose")
        return frames, vec3(recording.up)


def tabletop_frames(seeds: Sequence[int] = range(1000, 1010)) -> tuple[list[Frame], Vec3]:
    """Simulated VGA tabletops of six to eight things. It needs the sim extra."""
    from chronostream_lab.bench.perception_scenes import SCENES, Rig, capture

    return [capture(scene, Rig(), seed)[0] for scene in SCENES for seed in seeds], (0, 0, 1)


def measure(name: Perception, frames: Sequence[Frame], up: Vec3, clock: Clock = time.perf_counter) -> Speed:
    """On the CPU, after one frame of warm-up."""
    perceiver = Perceivers(PerceptionSettings(device="cpu", perceiver_url=None, refiner_model=None)).get(name)
    assert perceiver is not None
    took_ms = []
    for frame in (frames[0], *frames):
        started = clock()
        perceiver.perceive(frame, up, ())
        took_ms.append(1000 * (clock() - started))
    return Speed(len(frames), statistics.median(took_ms[1:]), max(took_ms[1:]))
