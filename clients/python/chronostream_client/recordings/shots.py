"""Recordings that keep each frame in files of its own."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import PurePath

from chronostream_client.camera import Intrinsics
from chronostream_client.errors import RecordingError, Skip
from chronostream_client.frames import Frame, Loader
from chronostream_client.pictures import Pixels
from chronostream_client.poses import Axes, Floats
from chronostream_client.recordings.axes import of_focal_signs
from chronostream_client.recordings.calibration import Lens, read_lens
from chronostream_client.recordings.files import File, Files
from chronostream_client.recordings.masks import Masks, find_masks
from chronostream_client.recordings.options import Options
from chronostream_client.recordings.picture_files import read_color, read_confidence, read_depth, read_rgb
from chronostream_client.recordings.pose_files import PoseFile, read_pose, read_poses
from chronostream_client.recordings.recording import Conventions, Recording

_FULL_SHARE = 0.75
"""With fewer pictures than this a camera was slower than its depth, and none of them is missing."""
_MAY_HOLD_POSES = (
    r".*(pose|traj|odom|ground_?truth|transforms|extrinsics?[/.]|cam2world|c2w|w2c|(?<![a-z])(gt|images|cameras)\.).*"
    r"(?<=[.])(txt|csv|tsv|log|json|jsonl|ya?ml|xml|npy|npz|pkl|mat|bin|g2o|tum|kitti|traj|freiburg)"
)
_STRAIGHT_ALREADY = re.compile(r"(?<![a-z])rect(ified)?(?![a-z])|undist", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Shot:
    t: float
    color: File | None
    depth: File | None
    pose: Floats | File | None = None
    confidence: File | None = None
    lens: Lens | File | None = None
    """Where each frame has its own."""


@dataclass(frozen=True)
class Rig:
    """What all the frames share."""

    lens: Lens | None
    """None leaves it to each shot."""
    usual_scale_m: float = 0.001
    """Of whole-number depth."""
    color_lens: Lens | None = None
    posed: bool = True
    axes: Axes = "opencv"
    conventions: Conventions = "usual"


def find_pose_file(files: Files, options: Options, *patterns: str) -> PoseFile | None:
    """The file that the user chose, or else the only one that fits the first pattern that any does."""
    if options.poses in ("fixed", "odometry"):
        return None
    if options.poses:
        candidates = [files.find(options.poses) or File.at(options.poses)]
    else:
        found = ([file for _, file in files.matching(pattern)] for pattern in patterns)
        candidates = next(filter(None, found), [])
    if len(candidates) > 1:
        names = " and ".join(file.name for file in candidates[:4])
        raise RecordingError(f"{names} may each hold the poses. Choose one with --poses FILE")
    return read_poses(candidates[0], options.pose_columns, options.time_unit) if candidates else None


def find_unread_poses(files: Files) -> str | None:
    return next((file.name for _, file in files.matching(_MAY_HOLD_POSES)), None)


def recording_of(format: str, files: Files, shots: list[Shot], rig: Rig, options: Options) -> Recording:
    recording = Recording(format, lambda: iter(()), len(shots), rig.posed, conventions=rig.conventions)
    colors, depths = (
        [shot.color for shot in shots if shot.color],
        [shot.depth for shot in shots if shot.depth],
    )
    depth = _first(read_depth, depths) if depths else None
    rgb = _first(read_rgb, colors) if colors or depth is None else depth
    pictures = (rgb,) if depth is None else (depth, rgb)
    lens = rig.lens or _first_lens(shots)
    straight = any(
        _STRAIGHT_ALREADY.search("/".join(PurePath(file.name).parts[-2:])) for file in depths[:1] + colors[:1]
    )
    # RTAB-Map keeps its pictures rectified, and it alone writes the camera's place on the robot.
    straight = straight or lens.body_from_camera is not None
    intrinsics = _fitted(lens, pictures, straight)
    recording.found.append(f"intrinsics from {lens.source}")
    recording.usual_axes = of_focal_signs(*lens.values[:2]) if min(lens.values[:2]) < 0 else rig.axes
    if not intrinsics.is_pinhole:
        recording.rectified = lens.rectified.fitted(*pictures)
    if not rig.posed:
        recording.unread_poses = find_unread_poses(files)
    masks = find_masks(files, options, recording.warnings, unasked=format == "folder")
    if masks:
        recording.found.append(masks.account)
    load = _ShotLoader(
        rig,
        pictures,
        intrinsics if rig.lens else None,
        rig.color_lens.fitted(rgb) if rig.color_lens and colors else None,
        None if depth is None else _scale_m(recording, lens, depth, rig, options),
        straight,
        len(colors) >= _FULL_SHARE * len(shots),
        masks,
    )
    recording.loaders = partial(_loaders, load, shots)
    return recording


def describe_scale(scale_m: float) -> str:
    unit = {1.0: "metres", 0.001: "millimetres"}.get(scale_m, f"units of 1/{1 / scale_m:g} m")
    return f"depth is in {unit}"


def note_poses(recording: Recording, poses: PoseFile) -> None:
    recording.found.append(f"poses from {poses.file.name}")
    if poses.unnamed_quaternion_line:
        where = f"{poses.file.name}, line {poses.unnamed_quaternion_line}"
        recording.assumed["--pose-columns"] = f"{where}: quaternions are in the order x y z w"


def note_published(recording: Recording, lens: Lens) -> None:
    """For intrinsics that no file of the recording's gave."""
    recording.found.remove(f"intrinsics from {lens.source}")
    recording.assumed["--intrinsics"] = (
        f"the camera is {lens.source}, with a focal length of {lens.values[0]:g} pixels"
    )


def _scale_m(recording: Recording, lens: Lens, depth: Pixels, rig: Rig, options: Options) -> float:
    if options.depth_scale_m:
        return options.depth_scale_m
    is_float, declared = depth.dtype.kind == "f", lens.depth_scale
    if declared is None or (is_float and declared == 1):
        scale_m = 1.0 if is_float else rig.usual_scale_m
    elif declared >= 50:  # Units in a metre, as Open3D has it.
        scale_m = 1 / declared
    else:  # Metres in a unit, as RealSense has it, or millimetres, as BOP does.
        scale_m = declared if declared < 0.05 else declared / 1000
    if rig.conventions != "fixed":
        recording.assumed["--depth-scale"] = describe_scale(scale_m)
    return scale_m


def _fitted(lens: Lens, pictures: tuple[Pixels, ...], straight: bool) -> Intrinsics:
    intrinsics = (lens.rectified if straight else lens).fitted(*pictures)
    if not intrinsics.has_shape_of(pictures[0]):
        raise RecordingError(
            f"{lens.source} is for {intrinsics.width}×{intrinsics.height}, but the "
            f"{'depth' if len(pictures) > 1 else 'colour'} is {pictures[0].shape[1]}×{pictures[0].shape[0]}. "
            "Give its own with --intrinsics fx,fy,cx,cy"
        )
    return intrinsics


def _first_lens(shots: list[Shot]) -> Lens:
    lens = next((shot.lens for shot in shots if shot.lens), None)
    if lens is None:
        raise RecordingError(
            "depth needs intrinsics, and there is no K.txt, intrinsics.json or camera.yaml beside it. "
            "Give them with --intrinsics fx,fy,cx,cy or --calibration FILE"
        )
    return read_lens(lens) if isinstance(lens, File) else lens


def _loaders(load: "_ShotLoader", shots: list[Shot]) -> Iterator[Loader]:
    return (partial(load, shot) for shot in shots)


def _first(read: Callable[[File], Pixels], files: list[File]) -> Pixels:
    problem = None
    for file in files:
        try:
            return read(file)
        except Skip as skip:
            problem = problem or skip
    raise RecordingError(f"none of the pictures can be read: {problem or 'their files are missing'}")


@dataclass(frozen=True, eq=False)
class _ShotLoader:
    rig: Rig
    pictures: tuple[Pixels, ...]
    """The first depth, if there is any, and the first colour."""
    intrinsics: Intrinsics | None
    color_intrinsics: Intrinsics | None
    scale_m: float | None
    """None where the recording has no depth."""
    straight: bool
    needs_color: bool
    masks: Masks | None

    def __call__(self, shot: Shot) -> Frame:
        if shot.depth is None and self.scale_m:
            raise Skip("missing depth")
        if shot.color is None and (self.needs_color or not self.scale_m):
            raise Skip("missing colour")
        frame = Frame(
            shot.t,
            pose=_read_pose(shot.pose) if self.rig.posed else None,
            axes=self.rig.axes,
            color=read_color(shot.color) if shot.color else None,
            depth=read_depth(shot.depth) if shot.depth else None,
            depth_scale_m=self.scale_m,
            intrinsics=self.intrinsics or self._own_intrinsics(shot.lens),
            color_intrinsics=self.color_intrinsics,
            confidence=read_confidence(shot.confidence) if shot.confidence else None,
        )
        if self.masks is None or (file := shot.depth or shot.color) is None:
            return frame
        height, width = self.pictures[-1 if shot.color else 0].shape[:2]
        return replace(frame, detections=self.masks.detections(file, width, height))

    def _own_intrinsics(self, lens: Lens | File | None) -> Intrinsics:
        if lens is None:
            raise Skip("no calibration")
        try:
            return _fitted(read_lens(lens) if isinstance(lens, File) else lens, self.pictures, self.straight)
        except RecordingError as error:
            raise Skip("no calibration", str(error)) from error


def _read_pose(source: Floats | File | None) -> Floats:
    try:
        pose = read_pose(source) if isinstance(source, File) else source
    except RecordingError as error:
        raise Skip("lost pose", str(error)) from error
    if pose is None:
        raise Skip("lost pose")
    return pose
