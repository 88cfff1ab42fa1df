"""Settling what a recording leaves unsaid of its poses and depth, and telling what was assumed."""

from dataclasses import replace

import numpy as np

from chronostream_client.frames import Frame
from chronostream_client.recordings.axes import describe_axes, mirror
from chronostream_client.recordings.depth_kind import is_along_ray, with_credible_scale
from chronostream_client.recordings.options import Options
from chronostream_client.recordings.reading import POSE_UNITS, Reading, told_reading
from chronostream_client.recordings.reading_search import Search
from chronostream_client.recordings.recording import Recording
from chronostream_client.recordings.shots import describe_scale


def settle(recording: Recording, frames: list[Frame], options: Options) -> Reading:
    """Raises `RecordingError` where the depth cannot decide what nobody has said."""
    reading = told_reading(recording, options, frames[0].axes)
    reading = replace(reading, depth_scale_m=reading.depth_scale_m or with_credible_scale(recording, frames))
    is_home_made = recording.conventions != "fixed"
    if is_home_made and options.depth_along is None and is_along_ray([reading(frame) for frame in frames]):
        reading = replace(reading, depth_along="ray")
    if recording.posed and (is_home_made or "--depth-scale" in recording.assumed):
        reading = Search(recording, frames, options, reading).best()
    if reading.depth_along == "ray" and options.depth_along is None:
        recording.assumed["--depth-along"] = "depth is along each ray, and not along the optical axis"
    if recording.rectified and options.distortion is None and not options.fisheye:
        state = "have been rid of" if reading.intrinsics else "still have"
        recording.assumed["--distortion"] = (
            f"the pictures {state} the distortion that the calibration declares"
        )
    if recording.posed:
        _note(recording, reading, options, frames[0].axes or "opencv")
    return reading


def _note(recording: Recording, reading: Reading, options: Options, own_axes: str) -> None:
    unknown, axes = recording.conventions == "unknown", reading.axes or own_axes
    if options.axes is None and (unknown or axes != (recording.usual_axes or own_axes)):
        recording.assumed["--axes"] = f"poses have {describe_axes(axes)}"
    if negated := [name for name, sign in zip("xyz", np.diag(mirror(axes)), strict=False) if sign < 0]:
        recording.found.append(f"a left-handed world, so {negated[0]} is negated in every position")
    if options.invert_poses is None and reading.inverted:
        recording.assumed["--no-invert-poses"] = "poses are camera-from-world"
    elif options.invert_poses is None and unknown:
        recording.assumed["--invert-poses"] = "poses are world-from-camera"
    if reading.w_first:
        recording.assumed["--pose-columns"] = recording.assumed["--pose-columns"].replace(
            "x y z w", "w x y z"
        )
    if options.pose_scale_m is None and (reading.pose_scale_m != 1 or recording.pose_unit == "any"):
        unit = POSE_UNITS.get(reading.pose_scale_m, f"units of {reading.pose_scale_m:.4g} m")
        recording.assumed["--pose-scale"] = f"poses are in {unit}, judging by the depth"
    if "--depth-scale" in recording.assumed and reading.depth_scale_m:
        recording.assumed["--depth-scale"] = describe_scale(reading.depth_scale_m)
