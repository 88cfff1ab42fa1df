"""nerfstudio's and Instant NGP's `transforms.json`."""

from typing import Any

from chronostream_client.errors import RecordingError
from chronostream_client.recordings.calibration import lens_of, told_lens
from chronostream_client.recordings.files import File, Files
from chronostream_client.recordings.formats.reconstruction import View, recording_of_views
from chronostream_client.recordings.options import Options
from chronostream_client.recordings.pose_files import matrix_pose
from chronostream_client.recordings.recording import Recording
from chronostream_client.recordings.tables import numbers_in


def recognises(files: Files) -> bool:
    file = files.find("transforms.json")
    return file is not None and "transform_matrix" in file.text()


def read(files: Files, options: Options) -> Recording:
    file = files.find("transforms.json")
    if file is None:
        raise RecordingError(f"{files.path} has no transforms.json")
    document, told = file.json(), told_lens(files, options)
    frames = document.pop("frames", None)
    if not isinstance(frames, list) or not all(
        isinstance(frame, dict) and "file_path" in frame for frame in frames
    ):
        raise RecordingError(f"{file.name} needs `frames`, a list in which each has a `file_path`")
    views = [
        View(
            str(frame["file_path"]),
            _picture(files, frame["file_path"]),
            matrix_pose(numbers_in(frame.get("transform_matrix"))),
            told or lens_of(document | frame, file.name),
            _picture(files, frame.get("depth_file_path") or frame.get("depth_path")),
        )
        for frame in frames
    ]
    from_colmap = "applied_transform" in document or any("colmap_im_id" in frame for frame in frames)
    return recording_of_views(
        "nerfstudio", files, file, views, options, axes="opengl", in_metres=not from_colmap
    )


def _picture(files: Files, path: Any) -> File | None:
    """The first NeRF data sets leave the ending out."""
    return files.listed(f"{path}") or files.find(f"{path}.png", f"{path}.jpg") if path else None
