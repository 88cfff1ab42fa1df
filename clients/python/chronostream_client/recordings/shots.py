"""Recordings that keep each frame in files of its own."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from chronostream_client.camera import Intrinsics
from chronostream_client.errors import RecordingError, Skip
from chronostream_client.frames import Frame, Loader
from chronostream_client.pictures import Pixels
from chronostream_client.poses import Floats
from chronostream_client.recordings.calibration import Lens
from chronostream_client.recordings.files import File, Files
from chronostream_client.recordings.options import Options
from chronostream_client.recordings.picture_files import read_color, read_confidence, read_depth, read_rgb
from chronostream_client.recordings.pose_files import PoseFile, read_pose, read_poses
from chronostream_client.recordings.recording import Recording

_FULL_SHARE = 0.75
"""With fewer pictures than this a camera was slower than its depth, and none of them is missing."""


@dataclass(frozen=True, eq=False)
class Shot:
    t: float
    color: File | None
    depth: File | None
    pose: Floats | File | None = None
    confidence: File | None = None


@dataclass(frozen=True)
class Rig:
    """What all the frames share."""

    lens: Lens | None
    usual_scale_m: float = 0.001
    """Of whole-number depth."""
    color_lens: Lens | None = None
    posed: bool = True


def find_pose_file(files: Files, options: Options, pattern: str) -> PoseFile | None:
    """The file that the user chose, or else the only one that fits the pattern."""
    if options.poses in ("fixed", "odometry"):
        return None
    if options.poses:
        return read_poses(files.find(options.poses) or File.at(options.poses), options.pose_columns)
    candidates = [file for _, file in files.matching(pattern)]
    if len(candidates) > 1:
        names = " and ".join(file.name for file in candidates)
        raise RecordingError(f"{names} may each hold the poses. Choose one with --poses FILE")
    return read_poses(candidates[0], options.pose_columns) if candidates else None


def recording_of(format: str, shots: list[Shot], rig: Rig, options: Options) -> Recording:
    """Poses are taken to have OpenCV's axes."""
    recording = Recording(format, lambda: iter(()), len(shots), rig.posed)
    depth = _first(read_depth, [shot.depth for shot in shots])
    colors = [shot.color for shot in shots if shot.color]
    rgb = _first(read_rgb, [*colors]) if colors else depth
    if rig.lens is None:
        raise RecordingError(
            "depth needs intrinsics, and there is no K.txt or intrinsics.json beside it. "
            "Give them with --intrinsics fx,fy,cx,cy"
        )
    intrinsics = rig.lens.fitted(depth, rgb)
    if not intrinsics.has_shape_of(depth):
        raise RecordingError(
            f"{rig.lens.source} is for {intrinsics.width}×{intrinsics.height}, but the depth is "
            f"{depth.shape[1]}×{depth.shape[0]}. Give its own with --intrinsics fx,fy,cx,cy"
        )
    recording.found.append(f"intrinsics from {rig.lens.source}")
    scale_m = options.depth_scale_m or rig.lens.depth_scale_m
    if not scale_m:
        scale_m = 1.0 if depth.dtype.kind == "f" else rig.usual_scale_m
        recording.assumed["--depth-scale"] = describe_scale(scale_m)
    color_intrinsics = rig.color_lens.fitted(rgb) if rig.color_lens and colors else None
    load = _ShotLoader(
        intrinsics, color_intrinsics, scale_m, rig.posed, len(colors) >= _FULL_SHARE * len(shots)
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


def _loaders(load: "_ShotLoader", shots: list[Shot]) -> Iterator[Loader]:
    return (partial(load, shot) for shot in shots)


def _first(read: Callable[[File], Pixels], files: list[File | None]) -> Pixels:
    problem = None
    for file in filter(None, files):
        try:
            return read(file)
        except Skip as skip:
            problem = problem or skip
    raise RecordingError(f"none of the pictures can be read: {problem or 'their files are missing'}")


@dataclass(frozen=True)
class _ShotLoader:
    intrinsics: Intrinsics
    color_intrinsics: Intrinsics | None
    scale_m: float
    posed: bool
    needs_color: bool

    def __call__(self, shot: Shot) -> Frame:
        if shot.depth is None or (shot.color is None and self.needs_color):
            raise Skip("missing depth" if shot.depth is None else "missing colour")
        pose = _read_pose(shot.pose) if self.posed else None
        return Frame(
            shot.t,
            pose=pose,
            axes="opencv",
            color=read_color(shot.color) if shot.color else None,
            depth=read_depth(shot.depth),
            depth_scale_m=self.scale_m,
            intrinsics=self.intrinsics,
            color_intrinsics=self.color_intrinsics,
            confidence=read_confidence(shot.confidence) if shot.confidence else None,
        )


def _read_pose(source: Floats | File | None) -> Floats:
    try:
        pose = read_pose(source) if isinstance(source, File) else source
    except RecordingError as error:
        raise Skip("lost pose", str(error)) from error
    if pose is None:
        raise Skip("lost pose")
    return pose
