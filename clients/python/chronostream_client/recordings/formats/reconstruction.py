"""What COLMAP's and nerfstudio's models share: named pictures, perhaps with no depth or metres."""

from dataclasses import dataclass
from pathlib import PurePosixPath

from chronostream_client.errors import RecordingError
from chronostream_client.poses import Axes, Floats
from chronostream_client.recordings import clocks
from chronostream_client.recordings.calibration import Lens
from chronostream_client.recordings.files import File, Files, key_of
from chronostream_client.recordings.options import Options
from chronostream_client.recordings.picture_files import DEPTH_ENDINGS
from chronostream_client.recordings.recording import Recording
from chronostream_client.recordings.series import depth_series, natural_order, number_in
from chronostream_client.recordings.shots import Rig, Shot, recording_of


@dataclass(frozen=True, eq=False)
class View:
    name: str
    color: File | None
    pose: Floats | None
    lens: Lens | None
    depth: File | None = None


def recording_of_views(
    format: str,
    files: Files,
    model: File,
    views: list[View],
    options: Options,
    *,
    axes: Axes,
    in_metres: bool,
) -> Recording:
    if not any(view.color for view in views):
        example = f", such as {views[0].name}" if views else ""
        raise RecordingError(f"{files.path} has none of the pictures that {model.name} lists{example}")
    views = sorted(views, key=lambda view: natural_order(view.name))
    numbers = [number_in(view.name) or 0.0 for view in views]
    timeline = None if options.fps else clocks.by_names(numbers, options)
    timeline = timeline or clocks.by_rate(numbers, [view.pose for view in views], options)
    depths = [view.depth for view in views]
    depths = depths if any(depths) else _depths_of(files, views)
    wants_own = options.poses is None or files.find(options.poses) is model or options.poses == model.name
    # With no depth to measure them by, lengths in a unit of their own would come back as metres.
    has_metres = in_metres or any(depths) or options.pose_scale_m is not None
    shots = [
        Shot(t, view.color, depth, view.pose, lens=view.lens)
        for t, view, depth in zip(timeline.times_s, views, depths, strict=True)
    ]
    rig = Rig(None, posed=wants_own and has_metres, axes=axes)
    recording = recording_of(format, files, sorted(shots, key=lambda shot: shot.t), rig, options)
    recording.assumed |= timeline.assumed
    recording.pose_unit = "metres" if in_metres else "any"
    if rig.posed:
        recording.found.append(f"poses from {model.name}")
    elif wants_own:
        recording.warnings.append(
            f"the poses in {model.name} are not used: with no depth their unit is unknown. "
            "Give --pose-scale METRES"
        )
    return recording


def _depths_of(files: Files, views: list[View]) -> list[File | None]:
    """Those with the pictures' names, or else with their numbers."""
    by_stem = {match[1]: file for match, file in files.matching(rf"depths?/([^/]*)\.({DEPTH_ENDINGS})")}
    named = [by_stem.get(PurePosixPath(key_of(view.name)).stem) for view in views]
    if any(named):
        return named
    numbered = depth_series(files)
    return [None if (number := number_in(view.name)) is None else numbered.get(number) for view in views]
