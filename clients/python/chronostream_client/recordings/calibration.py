"""Intrinsics from the files that people keep them in."""

import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from chronostream_client.camera import Intrinsics
from chronostream_client.errors import RecordingError
from chronostream_client.pictures import Pixels
from chronostream_client.recordings.files import File, Files
from chronostream_client.recordings.options import Options
from chronostream_client.recordings.tables import read_table

_FILE = (
    r"((intrinsics?|calib(ration)?)/)?"
    r"((cam(era)?[-_]?)?(k|intrinsics?|matrix|calib(ration)?|params|info)|camera)\.(txt|csv|tsv|json)"
)
_NAMES = ("fx", "fy", "cx", "cy", "width", "height")
_SYNONYMS = {"ppx": "cx", "ppy": "cy", "w": "width", "h": "height", "fl_x": "fx", "fl_y": "fy"}
_MATRICES = ("intrinsic_matrix", "camera_matrix", "intrinsics", "k")
_MAX_OFF_CENTRE = 0.15


@dataclass(frozen=True)
class Lens:
    """Intrinsics that may not say which size of picture they are for."""

    values: tuple[float, ...]
    """fx, fy, cx, cy, and perhaps width and height."""
    source: str
    depth_scale_m: float | None = None

    def fitted(self, *pictures: Pixels) -> Intrinsics:
        """A principal point lies near its picture's middle, which tells the size that was meant."""
        fx, fy, cx, cy, *size = self.values
        if size:
            return Intrinsics(fx, fy, cx, cy, round(size[0]), round(size[1]))
        sizes = [(picture.shape[1], picture.shape[0]) for picture in pictures]
        off_centre, (width, height) = min((math.hypot(cx / w - 0.5, cy / h - 0.5), (w, h)) for w, h in sizes)
        if off_centre > _MAX_OFF_CENTRE:
            raise RecordingError(
                f"{self.source}: the centre ({cx:g}, {cy:g}) does not suit pictures of {width}×{height}. "
                "Give the size that it is for, with --intrinsics fx,fy,cx,cy,width,height"
            )
        return Intrinsics(fx, fy, cx, cy, width, height)


def find_lens(files: Files, options: Options, *names: str) -> Lens | None:
    """The user's word, or else one of the named files, or else a file with one of the usual names."""
    if options.intrinsics:
        return Lens(options.intrinsics, "--intrinsics")
    file = files.find(*names) or files.first(_FILE)
    return read_lens(file) if file else None


def read_lens(file: File) -> Lens:
    named = _from_json(file.json()) if file.suffix == ".json" else _from_text(file)
    values = tuple(named[name] for name in _NAMES if name in named)
    if len(values) not in (4, 6) or not all(0 < value < math.inf for value in values):
        raise RecordingError(
            f"{file.name} holds no usable intrinsics. Give them with --intrinsics fx,fy,cx,cy"
        )
    scale = named.get("depth_scale") or named.get("scale")
    return Lens(values, file.name, (1 / scale if scale > 1 else scale) if scale else None)


def _from_text(file: File) -> dict[str, float]:
    pairs = re.findall(r"(\w+)[ \t]*[=:,; \t][ \t]*([\d.]+(?:e[+-]?\d+)?)(?!,\d)", file.text().lower())
    named = {_SYNONYMS.get(name, name): float(value) for name, value in pairs if value.count(".") <= 1}
    if all(name in named for name in _NAMES[:4]):
        return named
    table = read_table(file)
    header = [_SYNONYMS.get(name, name) for name in table.header]
    numbers = [number for row in table.rows for number in row.numbers()]
    if all(name in header for name in _NAMES[:4]):
        return dict(zip(header, numbers, strict=False))
    if len(numbers) in (4, 6):
        return dict(zip(_NAMES, numbers, strict=False))
    return _from_matrix(numbers)


def _from_json(document: dict[str, Any]) -> dict[str, float]:
    fields = {_SYNONYMS.get(name.lower(), name.lower()): value for name, value in document.items()}
    if isinstance(fields.get("camera"), dict):
        return _from_json(fields["camera"])
    named = {name: float(value) for name, value in fields.items() if isinstance(value, int | float)}
    matrix: list[Any] = next((fields[name] for name in _MATRICES if isinstance(fields.get(name), list)), [])
    try:
        return named | _from_matrix(np.array(matrix, dtype=np.float64).ravel().tolist())
    except (TypeError, ValueError):
        return named


def _from_matrix(numbers: list[float]) -> dict[str, float]:
    if len(numbers) not in (9, 16):
        return {}
    k = Intrinsics.from_matrix(numbers, width=0, height=0)
    return {"fx": k.fx, "fy": k.fy, "cx": k.cx, "cy": k.cy}
