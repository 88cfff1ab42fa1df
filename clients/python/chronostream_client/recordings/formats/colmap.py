"""COLMAP's sparse model as text, with depth pictures beside its images."""

import re

from chronostream_client.errors import RecordingError
from chronostream_client.poses import inverse
from chronostream_client.recordings.calibration import Lens, find_lens, lens_of, told_lens
from chronostream_client.recordings.files import File, Files
from chronostream_client.recordings.formats.reconstruction import View, recording_of_views
from chronostream_client.recordings.options import Options
from chronostream_client.recordings.picture_files import COLOR_ENDINGS
from chronostream_client.recordings.pose_files import quaternion_pose
from chronostream_client.recordings.recording import Recording
from chronostream_client.recordings.tables import Row, numbers_in, rows_matching

_MODEL = r"((?:[^/]+/){0,3})images\.txt"
_IMAGE_LINE = re.compile(r"\W*\d.{15,600}?[^\W\de_]", re.IGNORECASE)
"""It ends in a name, and the line of 2D points that follows it has only numbers."""
_CAMERA_LINE = re.compile(r"\W*\d+\W+[a-z_]+\W+\d", re.IGNORECASE)
_PARAMETERS = {
    "simple_pinhole": "f cx cy",
    "pinhole": "fx fy cx cy",
    "simple_radial": "f cx cy k1",
    "radial": "f cx cy k1 k2",
    "opencv": "fx fy cx cy k1 k2 p1 p2",
    "full_opencv": "fx fy cx cy k1 k2 p1 p2 k3 k4 k5 k6",
    "opencv_fisheye": "fx fy cx cy k1 k2 k3 k4",
    "simple_radial_fisheye": "f cx cy k1",
    "radial_fisheye": "f cx cy k1 k2",
}
_IMAGE_COLUMNS = 10


def recognises(files: Files) -> bool:
    firsts = (next(rows_matching(file, _IMAGE_LINE), None) for _, file in files.matching(_MODEL))
    return any(row and len(row.cells) >= _IMAGE_COLUMNS and numbers_in(row.cells[:9]) for row in firsts)


def read(files: Files, options: Options) -> Recording:
    models = {file: match[1] for match, file in files.matching(_MODEL)}
    chosen = files.find(options.poses) if options.poses else None
    if chosen not in models and len(models) != 1:
        names = " and ".join(file.name for file in models) or "no images.txt"
        raise RecordingError(f"{files.path} holds {names}. Choose one COLMAP model with --poses FILE")
    model = chosen if chosen and chosen in models else next(iter(models))
    cameras, told = files.find(f"{models[model]}cameras.txt"), told_lens(files, options)
    lenses = _lenses(cameras) if cameras and not told else {}
    shared = None if lenses else find_lens(files, options)
    # The names are relative to a folder that the model does not name. The shortest path is not a thumbnail's.
    by_name: dict[str, File] = {}
    pictures = files.matching(rf"(?!.*(depth|mask|conf|normal)[^/]*/)[^/]+/(.+\.({COLOR_ENDINGS}))")
    for match, file in sorted(pictures, key=lambda found: -len(found[0][0])):
        by_name[match[2]] = file

    def view(row: Row) -> View:
        if len(row.cells) < _IMAGE_COLUMNS:
            raise row.error("an id, qw qx qy qz, tx ty tz, a camera's id and a name are needed")
        qw, qx, qy, qz, *shift, camera = (row.number(column) for column in range(1, 9))
        camera_from_world, name = quaternion_pose(shift, [qx, qy, qz, qw]), " ".join(row.cells[9:])
        color = by_name.get(name.replace("\\", "/").lower()) or files.listed(name)
        return View(
            name,
            color,
            None if camera_from_world is None else inverse(camera_from_world),
            shared or lenses.get(camera),
        )

    views = [view(row) for row in rows_matching(model, _IMAGE_LINE)]
    return recording_of_views("colmap", files, model, views, options, axes="opencv", in_metres=False)


def _lenses(file: File) -> dict[float, Lens]:
    lenses = {}
    for row in rows_matching(file, _CAMERA_LINE):
        model = "".join(row.cells[1:2]).lower()
        if model not in _PARAMETERS:
            raise row.error(
                f"the model {model!r} is not one of OpenCV's. Run `colmap image_undistorter` first"
            )
        names = ["width", "height", *_PARAMETERS[model].split()]
        if len(row.cells) != 2 + len(names):
            raise row.error(f"{row.cells[1]} takes {', '.join(names)}")
        fields = dict(zip(names, row.numbers(2), strict=True))
        focal = dict.fromkeys(("fx", "fy"), fields["f"]) if "f" in fields else {}
        centre = {name: fields[name] - 0.5 for name in ("cx", "cy")}  # COLMAP counts from a pixel's corner.
        lenses[row.number(0)] = lens_of(fields | focal | centre | {"model": model}, file.name)
    return lenses
