"""Intrinsics from the files that people keep them in."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from chronostream_client.camera import Intrinsics
from chronostream_client.errors import InputError, RecordingError
from chronostream_client.pictures import Pixels
from chronostream_client.poses import Floats
from chronostream_client.recordings.files import File, Files, key_of
from chronostream_client.recordings.options import Options
from chronostream_client.recordings.pose_files import matrix_pose
from chronostream_client.recordings.tables import numbers_in, read_table, to_number

ENDINGS = "txt|csv|tsv|json|ya?ml"

_USUAL_FILE = (
    r"((intrinsics?|calib(ration)?)/)?"
    rf"((cam(era)?[-_]?)?(k|intrinsics?|matrix|calib(ration)?|params|info)|camera)\.({ENDINGS})"
)
_LIKELY_FILE = (
    r"(?!.*(pose|traj|extrinsic|imu|lidar))"
    r"((.*/)?((cam(era)?\d?[-_.]?)?k|cam(era)?\d?([-_.]?(matrix|params|parameters|info))?)"
    r"|.*(intrinsic|calib).*)"
    rf"\.({ENDINGS})"
)
_TELLING_KEY = re.compile(r"camera_?matrix|camera\d?\.fx", re.IGNORECASE)
_DISTORTION_FILE = r"(.*/)?(d|dist(ortion)?([-_]?coeff\w*)?)\.(txt|csv|tsv)"
_MOST_FILES = 16
_FOCAL, _SIZE = ("fx", "fy", "cx", "cy"), ("width", "height")
_TERMS, _FISHEYE_TERMS = ("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6"), ("k1", "k2", "k3", "k4")
_SPELLINGS = {
    "fx": "flx",
    "fy": "fly",
    "cx": "ppx",
    "cy": "ppy",
    "width": "w|imagewidth",
    "height": "h|imageheight",
    "size": "resolution|imagesize",
    "matrix": "k|camk|mtx|intrinsics?|(camera|intrinsic)matrix",
    "distortion": "d|coeffs|dist(ortion)?(coeff(icient)?s?)?",
    "model": "(distortion|camera)model|type",
    "fisheye": "isfisheye|fisheyemodel",
    "scale": "(png|integer)?depthscale|depthmapfactor|depthunits?(scalefactor)?",
}
_FISHEYE_MODEL = r"equidistant|fisheye|kannala"
_OTHER_MODEL = r"\b(fov|omni|ds|eucm|mei|equirect\w*|f.?theta|\w*thin_prism\w*|fisheye6\d+)\b"
_NAMED_NUMBER = re.compile(
    r"""([a-z][\w.]*)["']?[ \t]*[=:,; \t][ \t]*["']?([+-]?\.?\d[\d.]*(?:,\d+)?(?:e[+-]?\d+)?)"""
)
_MOST_PIXELS = 1e6
_MAX_OFF_CENTRE = 0.15
_LEAST_FOCAL_SHARE = 0.05
"""Of the width. Anything less is in millimetres, or normalised."""
_FIX = "Give them with --intrinsics fx,fy,cx,cy"


class _OtherModel(RecordingError):
    """No other file can make up for this."""


@dataclass(frozen=True, eq=False)
class Lens:
    """Intrinsics that may not say which size of picture they are for."""

    values: tuple[float, ...]
    """fx, fy, cx, cy, and perhaps width and height."""
    source: str
    depth_scale: float | None = None
    """As the file has it. Tools differ on what it means."""
    distortion: tuple[float, ...] = ()
    fisheye: bool = False
    projection: tuple[float, ...] = ()
    """fx, fy, cx and cy of the rectified pictures, where they have their own."""
    body_from_camera: Floats | None = None

    @property
    def rectified(self) -> "Lens":
        values = (*(self.projection or self.values[:4]), *self.values[4:])
        return replace(self, values=values, distortion=(), fisheye=False)

    def fitted(self, *pictures: Pixels) -> Intrinsics:
        """A principal point lies near its picture's middle, which tells the size that was meant."""
        fx, fy, cx, cy, *size = self.values
        sizes = [(picture.shape[1], picture.shape[0]) for picture in pictures]
        off_centre, (width, height) = min((math.hypot(cx / w - 0.5, cy / h - 0.5), (w, h)) for w, h in sizes)
        if size:
            width, height = math.ceil(size[0]), math.ceil(size[1])
        elif off_centre > _MAX_OFF_CENTRE:
            raise RecordingError(
                f"{self.source}: the centre ({cx:g}, {cy:g}) does not suit pictures of {width}×{height}. "
                "Give the size that it is for, with --intrinsics fx,fy,cx,cy,width,height"
            )
        if (shortest := min(abs(fx), abs(fy))) < _LEAST_FOCAL_SHARE * width:
            raise RecordingError(f"{self.source}: a focal length of {shortest:g} is not in pixels. {_FIX}")
        try:
            return Intrinsics(abs(fx), abs(fy), cx, cy, width, height, self.distortion, self.fisheye)
        except InputError as error:
            raise RecordingError(f"{self.source}: {error}") from error


def told_lens(files: Files, options: Options) -> Lens | None:
    if options.intrinsics:
        return Lens(options.intrinsics, "--intrinsics")
    return (
        read_lens(files.find(options.calibration) or File.at(options.calibration))
        if options.calibration
        else None
    )


def find_lens(files: Files, options: Options, *names: str, beside: bool = False) -> Lens | None:
    """The user's word, or else one of the named files, or else any whose name says that it is a calibration.

    `beside`: one that lies next to the recording's folder serves too.
    """
    if lens := told_lens(files, options):
        return lens
    if file := files.find(*names):
        return read_lens(file)
    usual = [file for _, file in files.matching(_USUAL_FILE)]
    likely = [file for _, file in files.matching(_LIKELY_FILE)]
    likely += [file for _, file in files.matching(r"[^/]*\.ya?ml") if _TELLING_KEY.search(file.text())]
    if beside and not usual and not likely:
        likely = [file for name, file in files.beside() if re.fullmatch(_LIKELY_FILE, key_of(name))]
    lens = _the_one(usual, likely)
    if lens and not lens.distortion and (file := files.first(_DISTORTION_FILE)):
        terms = [number for row in read_table(file).rows for number in row.numbers()]
        return replace(lens, distortion=tuple(terms), source=f"{lens.source} and {file.name}")
    return lens


def _the_one(usual: list[File], likely: list[File]) -> Lens | None:
    """Files that agree add up to one calibration. Where they differ, one with a usual name comes first."""
    lenses: dict[File, Lens] = {}
    problems = []
    for file in list(dict.fromkeys(usual + likely))[:_MOST_FILES]:
        try:
            lenses[file] = read_lens(file)
        except _OtherModel:
            raise
        except RecordingError as problem:
            problems.append(problem)
    if problems and not lenses:
        raise problems[0]
    if not lenses:
        return None
    first, *others = [lenses[file] for file in usual if file in lenses] or lenses.values()
    same = [lens for lens in lenses.values() if np.allclose(lens.values[:4], first.values[:4], rtol=0.005)]
    if rival := next((lens for lens in others if lens not in same), None):
        raise RecordingError(
            f"{first.source} and {rival.source} hold different intrinsics. "
            "Choose the depth pictures' with --calibration FILE"
        )
    fullest = max(same, key=lambda lens: (any(lens.distortion), len(lens.values)))
    return replace(fullest, depth_scale=next((lens.depth_scale for lens in same if lens.depth_scale), None))


def read_lens(file: File) -> Lens:
    if file.suffix == ".pincam":
        numbers = read_table(file).rows[0].numbers()
        return lens_of(dict(zip((*_SIZE, *_FOCAL), numbers, strict=False)), file.name)
    if file.suffix == ".json":
        return lens_of(file.json(), file.name)
    return lens_of(file.yaml() if file.suffix in (".yaml", ".yml") else _from_text(file), file.name)


def lens_of(document: Mapping[str, Any], source: str) -> Lens:
    """From named fields, at the top or in a section such as `camera`."""
    top = _spelt_one_way(document.items())
    sections = [top | _spelt_one_way(part.items()) for part in document.values() if isinstance(part, dict)]
    lenses = [lens for fields in ([top] if _focal(top) else sections) if (lens := _lens(fields, source))]
    if not lenses:
        raise RecordingError(f"{source} holds no usable intrinsics. {_FIX}")
    if len({lens.values for lens in lenses}) > 1:
        raise RecordingError(f"{source} describes {len(lenses)} cameras. Give the depth's with --intrinsics")
    return lenses[0]


def _spelt_one_way(items: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in items:
        plain = re.sub(r"[\W_]", "", str(key).lower().rpartition(".")[2])  # ORB-SLAM writes Camera.fx.
        name = next((name for name, forms in _SPELLINGS.items() if re.fullmatch(forms, plain)), plain)
        if name == "model" and isinstance(value, str):
            value = f"{fields.get(name, '')} {value.lower()}"  # Kalibr names two models.
        fields[name] = value
    return fields


def _focal(fields: Mapping[str, Any]) -> list[float]:
    named = [number for name in _FOCAL for number in numbers_in(fields.get(name))]
    return named if len(named) == 4 else _of_matrix(numbers_in(fields.get("matrix")))


def _of_matrix(numbers: list[float]) -> list[float]:
    if len(numbers) == 12:
        return [numbers[0], numbers[5], numbers[2], numbers[6]]
    if len(numbers) not in (9, 16):
        return numbers if len(numbers) == 4 else []
    k = Intrinsics.from_matrix(numbers, width=0, height=0)
    return [k.fx, k.fy, k.cx, k.cy]


def _are_usable(values: list[float]) -> bool:
    return bool(values) and all(0 < value < _MOST_PIXELS for value in (*map(abs, values[:2]), *values[2:]))


def _lens(fields: Mapping[str, Any], source: str) -> Lens | None:
    focal = _focal(fields)
    size = [number for name in _SIZE for number in numbers_in(fields.get(name))] or numbers_in(
        fields.get("size")
    )
    size = size if len(size) == 2 and any(size) else []
    if not _are_usable([*focal, *size] if focal else []):
        return None
    model = fields["model"] if isinstance(fields.get("model"), str) else ""
    if other := re.search(_OTHER_MODEL, model):
        raise _OtherModel(
            f"{source}: the lens model {other[0]} is not one of OpenCV's. Undistort the pictures first"
        )
    fisheye = bool(re.search(_FISHEYE_MODEL, model)) or fields.get("fisheye") in (True, "1", "true")
    terms = numbers_in(fields.get("distortion")) or [
        (numbers_in(fields[name]) or [math.nan])[0] if name in fields else 0.0
        for name in (_FISHEYE_TERMS if fisheye else _TERMS)
    ]
    if not all(map(math.isfinite, terms)):
        raise RecordingError(f"{source}: a term of the distortion is not a number. Fix or remove it")
    scale = next((number for number in numbers_in(fields.get("scale")) if 0 < number < math.inf), None)
    projection = _of_matrix(numbers_in(fields.get("projectionmatrix") or fields.get("p")))
    return Lens(
        (*focal, *size),
        source,
        scale,
        tuple(terms) if any(terms) else (),
        fisheye,
        tuple(projection) if _are_usable(projection) else (),
        matrix_pose(numbers_in(fields.get("localtransform"))),
    )


def _from_text(file: File) -> dict[str, Any]:
    text = file.text().lower().replace("\u2212", "-")
    named = _spelt_one_way((name, to_number(value)) for name, value in _NAMED_NUMBER.findall(text))
    model = {"model": found[0]} if (found := re.search(_FISHEYE_MODEL, text)) else {}
    if all(name in named for name in _FOCAL):
        return named | model
    table = read_table(file)
    if _focal(headed := _spelt_one_way(zip(table.header, table.rows[0].cells, strict=False))):
        return headed | model
    numbers = [number for row in table.rows for number in row.numbers()]
    if len(numbers) == 6:
        return dict(zip((*_FOCAL, *_SIZE), numbers, strict=True))
    # What follows a 3×3 matrix, or fx fy cx cy, is the distortion.
    is_matrix = len(numbers) >= 9 and numbers[3] == 0 and numbers[8] in (0, 1)
    count = (len(numbers) if len(numbers) in (12, 16) else 9) if is_matrix else 4
    if len(numbers) - count not in (0, 4, 5, 8):
        return {}
    return {"matrix": numbers[:count], "distortion": numbers[count:]} | model
