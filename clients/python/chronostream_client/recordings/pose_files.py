"""Text files of poses: matrices or quaternions, with or without times, frame numbers and a header."""

import io
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from chronostream_client.errors import RecordingError
from chronostream_client.poses import Floats, is_rigid, pose_from
from chronostream_client.recordings import clocks
from chronostream_client.recordings.files import File
from chronostream_client.recordings.options import TimeUnit
from chronostream_client.recordings.tables import Row, Table, read_table, to_number
from chronostream_client.trajectory import Trajectory

_POSITION, _QUATERNION = ["x", "y", "z"], ["qx", "qy", "qz", "qw"]
_MATRIX = [f"m{row}{column}" for row in range(4) for column in range(4)]
_HEADINGS = {
    "t": r"(t|time|(time_?)?stamp|time_?stamps?)(_?(s|sec|seconds|ms|us|ns))?",
    "frame": r"frame(_?(id|index|number))?|image(_?(id|name))?|file(_?name)?|name|id|index",
    **{axis: rf"(t|p|pos|position|trans|translation|p_rs_r)?_?{axis}(_m)?" for axis in "xyz"},
    **{f"q{axis}": rf"(q|quat|quaternion|orientation|rotation|rot|q_rs)_?{axis}" for axis in "xyzw"},
}
_EXAMPLE = "--pose-columns 't x y z qx qy qz qw'"


@dataclass(frozen=True)
class PoseRow:
    pose: Floats | None
    """None: lost."""
    t: float | None = None
    frame: int | None = None
    lens: tuple[float, ...] | None = None
    """fx, fy, cx and cy, where each row has its own."""


@dataclass(frozen=True)
class PoseFile:
    file: File
    rows: list[PoseRow]
    unnamed_quaternion_line: int | None = None
    """The first line of a quaternion whose order nothing declares."""
    assumed: dict[str, str] = field(default_factory=dict)
    """Of its times."""

    @property
    def is_timed(self) -> bool:
        return any(row.t is not None for row in self.rows)

    def trajectory(self, pictures_s: Sequence[float]) -> Trajectory:
        """On the clock of pictures that were taken at these times."""
        timed = [(row.t, row.pose) for row in self.rows if row.t is not None]
        trajectory, factor = Trajectory(), clocks.factor_to_meet([t for t, _ in timed], pictures_s)
        for t, pose in timed:
            trajectory.add(t * factor, pose)
        return trajectory


def read_poses(
    file: File, columns: str | None = None, unit: TimeUnit | None = None, *, all_may_be_lost: bool = False
) -> PoseFile:
    if file.suffix == ".npy":
        return PoseFile(file, [PoseRow(pose) for pose in _saved_matrices(file)])
    if file.suffix in (".json", ".yaml", ".yml", ".npz", ".bin", ".pkl"):
        raise RecordingError(
            f"{file.name} is no table of poses. Write them one a line, as `t x y z qx qy qz qw`"
        )
    table = read_table(file)
    if table.width <= 4 and not columns:
        return PoseFile(file, [PoseRow(pose) for pose in _stacked_matrices(table)])
    headings = columns.replace(",", " ").lower().split() if columns else table.header
    names = _named_columns(headings)
    if columns and not names:
        raise RecordingError(f"--pose-columns must name x y z and qx qy qz qw, as in {_EXAMPLE}")
    unnamed = not names
    names = names or _usual_columns(table)
    time_heading = headings[names.index("t")] if "t" in names and not unnamed else ""
    rows = [_pose_row(row, names, last=row is table.rows[-1]) for row in table.rows]
    if all(row.pose is None for row in rows) and (unnamed or not all_may_be_lost):
        raise table.rows[0].error(
            f"this is not a rigid pose, nor is any other. Name the columns with {_EXAMPLE}"
        )
    timeline = clocks.stamped([math.nan if row.t is None else row.t for row in rows], unit, time_heading)
    rows = [
        row if row.t is None else replace(row, t=t) for row, t in zip(rows, timeline.times_s, strict=True)
    ]
    return PoseFile(file, rows, table.rows[0].line if unnamed and "qw" in names else None, timeline.assumed)


def read_pose(file: File) -> Floats | None:
    """A file of one pose. None: lost."""
    if file.suffix == ".npy":
        return _saved_matrices(file)[0]
    return matrix_pose([number for row in read_table(file).rows for number in row.numbers()])


def matrix_pose(numbers: list[float]) -> Floats | None:
    """12 or 16 numbers. The place of 0 0 0 1 tells rows from columns."""
    if len(numbers) not in (12, 16):
        return None
    matrix = np.reshape([*numbers, 0.0, 0.0, 0.0, 1.0][:16], (4, 4))
    # Unity's cameraToWorldMatrix is a reflection: its camera looks along -z in a left-handed world.
    readings = (way * (1, 1, z, 1) for z in (1, -1) for way in (matrix, matrix.T))
    return next((np.ascontiguousarray(pose) for pose in readings if is_rigid(pose)), None)


def quaternion_pose(position: list[float], quaternion_xyzw: list[float]) -> Floats | None:
    pose = pose_from(position, quaternion_xyzw=quaternion_xyzw)
    return pose if is_rigid(pose) else None


def _saved_matrices(file: File) -> list[Floats | None]:
    try:
        saved = np.load(io.BytesIO(file.read()), allow_pickle=False).astype(np.float64)
    except (ValueError, EOFError, AttributeError) as error:
        raise RecordingError(f"{file.name} cannot be read as an array of numbers: {error}") from error
    if saved.shape[-2:] not in ((4, 4), (3, 4)) or not saved.size:
        raise RecordingError(f"{file.name} holds an array of {saved.shape}, and not 4×4 or 3×4 poses")
    return [matrix_pose(numbers) for numbers in saved.reshape(-1, 4 * saved.shape[-2]).tolist()]


def _stacked_matrices(table: Table) -> list[Floats | None]:
    rows = [row for row in table.rows if len(row.cells) == 4]  # Open3D's logs put a line of three between.
    if not rows or len(rows) % 4:
        raise table.rows[-1].error("the 4×4 matrices stop part way. Fix the file, or choose one with --poses")
    numbers = [number for row in rows for number in row.numbers()]
    return [matrix_pose(numbers[start : start + 16]) for start in range(0, len(numbers), 16)]


def _named_columns(headings: list[str]) -> list[str]:
    """Empty unless the headings name a whole pose."""
    names = []
    for heading in headings:
        plain = re.sub(r"[^a-z0-9]+", "_", heading).strip("_")
        names.append(next((name for name, form in _HEADINGS.items() if re.fullmatch(form, plain)), plain))
    return names if {*_POSITION, *_QUATERNION} <= set(names) else []


def _usual_columns(table: Table) -> list[str]:
    rows = [row for row in table.rows if len(row.cells) == table.width][:200]
    pose_width = next((width for width in (16, 12, 7) if 0 <= table.width - width <= 1), None)
    if pose_width is None:
        raise rows[0].error(f"{table.width} values are no known form of pose. Name them with {_EXAMPLE}")
    keys = [] if table.width == pose_width else [_key_column(rows)]
    if pose_width > 7:
        return keys + _MATRIX[:pose_width]
    values = np.array([row.numbers(len(keys)) for row in rows])
    last, first = (
        (np.abs(np.linalg.norm(part, axis=1) - 1) < 0.01).sum() for part in (values[:, 3:], values[:, :4])
    )
    return keys + (_POSITION + _QUATERNION if last >= first else _QUATERNION + _POSITION)


def _key_column(rows: list[Row]) -> str:
    """Small whole numbers, and file names, count frames."""
    counts = all(re.fullmatch(r"\d{1,8}|.*\d\D*\.[a-zA-Z]+", row.cells[0]) for row in rows)
    return "frame" if counts else "t"


def _frame_number(cells: list[str]) -> int | None:
    """Of the cells that name the frame, the last: a file's name follows an id."""
    if cells and (number := to_number(cells[-1])) is not None:
        return round(number) if math.isfinite(number) else None
    digits = re.findall(r"(?<![.\d])\d+", cells[-1]) if cells else []
    return int(digits[-1]) if digits else None


def _pose_row(row: Row, names: list[str], *, last: bool) -> PoseRow:
    used = {name: names.index(name) for name in ("t", *_POSITION, *_QUATERNION, *_MATRIX) if name in names}
    if last and len(row.cells) <= max(used.values()):
        return PoseRow(None)  # A recorder that was stopped leaves half a line.
    if not max(used.values()) < len(row.cells) <= len(names):
        raise row.error(f"{len(row.cells)} values, not {len(names)}. Fix the line, or use {_EXAMPLE}")
    values = {name: row.number(column) for name, column in used.items()}
    if "qw" in values:
        pose = quaternion_pose([values[name] for name in _POSITION], [values[name] for name in _QUATERNION])
    else:
        pose = matrix_pose([values[name] for name in _MATRIX if name in values])
    t = values.get("t")
    if t is not None and not math.isfinite(t):
        pose, t = None, None
    present = names[: len(row.cells)]
    frame = _frame_number([cell for name, cell in zip(names, row.cells, strict=False) if name == "frame"])
    lens = [row.number(names.index(name)) for name in ("fx", "fy", "cx", "cy") if name in present]
    return PoseRow(pose, t, frame, tuple(lens) if len(lens) == 4 else None)
