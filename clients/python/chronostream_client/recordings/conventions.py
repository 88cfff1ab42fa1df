"""Where a folder does not say how to read its poses and depth, the reading under which they agree."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from chronostream_client.frames import Frame
from chronostream_client.poses import Axes, inverse, pose_from, quaternion_of
from chronostream_client.recordings.options import Options
from chronostream_client.recordings.recording import Recording
from chronostream_client.recordings.shots import describe_scale
from chronostream_client.recordings.views import agreement, moving_pairs, views_of

GOOD_AGREEMENT = 0.7

_CLEARLY_BETTER = 0.15
_KNOWN_SCALES_M = (0.001, 1 / 5000, 1 / 6553.5, 0.0001, 0.00025, 0.01, 1.0)
_MAX_PAIRS = 10


@dataclass(frozen=True)
class Reading:
    """Departures from what a reader gave. None leaves a thing as it is."""

    axes: Axes | None = None
    inverted: bool = False
    w_first: bool = False
    depth_scale_m: float | None = None

    def __call__(self, frame: Frame) -> Frame:
        pose = frame.pose
        if pose is not None and self.w_first:
            pose = pose_from(pose[:3, 3], quaternion_xyzw=np.roll(quaternion_of(pose), -1))
        if pose is not None and self.inverted:
            pose = inverse(pose)
        scale_m = self.depth_scale_m or frame.depth_scale_m
        return replace(frame, pose=pose, axes=self.axes or frame.axes, depth_scale_m=scale_m)


def settle(recording: Recording, frames: list[Frame], options: Options, *, guessed_poses: bool) -> Reading:
    """The usual reading stands unless it disagrees with itself and another is clearly better."""
    usual = Reading(options.axes, bool(options.invert_poses), False, options.depth_scale_m)
    open_axes = guessed_poses and options.axes is None
    open_direction = guessed_poses and options.invert_poses is None
    possible_axes: tuple[Axes | None, ...] = (None, "opengl") if open_axes else (usual.axes,)
    choices = (
        possible_axes,
        (False, True) if open_direction else (usual.inverted,),
        (False, True) if "--pose-columns" in recording.assumed else (False,),
        (None, *_KNOWN_SCALES_M) if "--depth-scale" in recording.assumed else (usual.depth_scale_m,),
    )
    best = _best([Reading(*choice) for choice in product(*choices)], frames)
    if open_axes:
        axes = (
            "OpenGL's camera axes (y up, z behind)" if best.axes else "OpenCV's camera axes (y down, z ahead)"
        )
        recording.assumed["--axes"] = f"poses have {axes}"
    if open_direction:
        direction = "camera-from-world" if best.inverted else "world-from-camera"
        recording.assumed["--no-invert-poses" if best.inverted else "--invert-poses"] = (
            f"poses are {direction}"
        )
    if best.w_first:
        recording.assumed["--pose-columns"] = recording.assumed["--pose-columns"].replace(
            "x y z w", "w x y z"
        )
    if best.depth_scale_m and not options.depth_scale_m:
        recording.assumed["--depth-scale"] = describe_scale(best.depth_scale_m)
    return best


def _best(readings: list[Reading], frames: list[Frame]) -> Reading:
    usual = readings[0]
    frames = [frame for frame in frames if frame.pose is not None and frame.depth is not None]
    pairs = moving_pairs(views_of(frames))
    pairs = pairs[:: len(pairs) // _MAX_PAIRS + 1]
    paired = [_thinned(frames[index]) for pair in pairs for index in pair]

    def score(reading: Reading) -> float:
        views = views_of([reading(frame) for frame in paired])
        return agreement(views, [(index, index + 1) for index in range(0, len(views), 2)]) or 0.0

    usual_score = score(usual)
    if not pairs or usual_score > 0.85:
        return usual
    best = max(readings, key=score)
    return best if score(best) >= max(usual_score + _CLEARLY_BETTER, GOOD_AGREEMENT) else usual


def _thinned(frame: Frame) -> Frame:
    """Up to 64 readings are tried, and about 200 columns are enough to tell them apart."""
    if frame.depth is None or frame.intrinsics is None:
        return frame
    stride = max(1, frame.depth.shape[1] // 200)
    k, depth = frame.intrinsics.for_picture(frame.depth), frame.depth[::stride, ::stride]
    lens = {name: getattr(k, name) / stride for name in ("fx", "fy", "cx", "cy")}
    intrinsics = replace(k, **lens, width=depth.shape[1], height=depth.shape[0])
    return replace(frame, depth=depth, intrinsics=intrinsics, confidence=None)
