"""How well a way of reading poses lays each frame's depth on a neighbour's."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from chronostream_client.frames import Frame
from chronostream_client.pictures import Pixels
from chronostream_client.poses import Floats, inverse, turn_deg
from chronostream_client.recordings.views import PosedDepth

_SIZE = (192, 144)
_POINTS = 250
_MOST_PAIRS = 14
_NEIGHBOURS = 6
_TELLING_TURN_DEG, _MOST_TURN_DEG = 6.0, 35.0
_TELLING_CHANGE = 0.4
_TOLERANCE = 0.03
"""A share of the depth, so that no scale is judged more kindly than another."""
_LEAST_OVERLAP = 0.15
_FITS = 0.6
_WORSE, _WORSE_BY = 1.15, 0.01
_FAR_BETTER = 0.75
_MAJORITY, _QUORUM = 3.0, 0.2
_STEPS = np.geomspace(0.004, 1.0, 26)
"""The lengths that a camera's step from one frame of a pair to the other may have, as shares of the depth."""
_FINER = (np.geomspace(0.8, 1.25, 13), np.geomspace(0.97, 1.03, 9))


@dataclass(frozen=True, eq=False)
class Motion:
    """Each pair's first frame's points, in the camera of its second, but for the step between the two."""

    turned: Pixels
    """3 × pairs × points."""
    step: Pixels
    """3 × pairs, in the poses' unit."""

    def points(self, scales: Floats) -> Pixels:
        """Scales × 3 × pairs × points."""
        points: Pixels = self.turned + (scales.astype(np.float32)[:, None, None] * self.step)[..., None]
        return points


class Pairs:
    """Frames that are near in time, and far enough apart for a wrong pose to show."""

    def __init__(self, frames: list[Frame], indices: list[tuple[int, int]]) -> None:
        self.indices = indices
        views = {index: _small(frames[index]) for pair in indices for index in pair}
        self._poses = {index: np.asarray(frames[index].pose) for index in views}
        self._camera_from_depth = {
            index: inverse(frames[index].in_opencv_axes(pose)) @ views[index].pose
            for index, pose in self._poses.items()
        }
        self._points = np.array([_spread(views[first]) for first, _ in indices])
        self._depth_m = np.array([views[second].depth_m for _, second in indices])
        lenses = [views[second].intrinsics for _, second in indices]
        self._lenses = np.array([(k.fx, k.fy, k.cx + 0.5, k.cy + 0.5) for k in lenses], np.float32).T[
            ..., None
        ]
        self._usual_m = float(np.median(self._points[..., 2]))

    @classmethod
    def choose(cls, frames: list[Frame]) -> "Pairs | None":
        """By nothing that depends on the reading: the angle between two poses is the same in each."""
        usable = [
            index for index, frame in enumerate(frames) if frame.pose is not None and frame.depth is not None
        ]
        views = {
            index: view
            for index in usable
            if np.count_nonzero((view := _small(frames[index])).depth_m) > _POINTS
        }
        order = list(views)
        if len(order) < 2:
            return None
        firsts = np.unique(np.linspace(0, len(order) - 2, _MOST_PAIRS).round().astype(int)).tolist()
        indices = [
            (order[place], _partner(views, order[place], order[place + 1 : place + 1 + _NEIGHBOURS]))
            for place in firsts
        ]
        return cls(frames, indices)

    def motion(self, read: Callable[[Floats], Floats]) -> Motion:
        """`read` gives a pose as the file has it in OpenCV's axes."""
        poses = {index: read(pose) for index, pose in self._poses.items()}
        between = np.array([inverse(poses[second]) @ poses[first] for first, second in self.indices])
        before = np.array([self._camera_from_depth[first] for first, _ in self.indices])
        after = np.array([inverse(self._camera_from_depth[second]) for _, second in self.indices])
        step = (after[:, :3, :3] @ between[:, :3, 3:])[..., 0]
        between[:, :3, 3] = 0
        turn = after @ between @ before
        turned = turn[:, :3, :3] @ self._points.transpose(0, 2, 1) + turn[:, :3, 3:]
        return Motion(np.ascontiguousarray(turned.transpose(1, 0, 2), np.float32), step.T.astype(np.float32))

    def misfits(self, motion: Motion, scales: Floats) -> Floats:
        """Scales × pairs. 0: each point is just where the other frame has it. 1: none is, or none shows."""
        x, y, z = motion.points(scales).transpose(1, 0, 2, 3)
        (fx, fy, cx, cy), (width, height) = self._lenses, _SIZE
        ahead = np.maximum(z, 1e-6)
        columns, rows = x / ahead * fx + cx, y / ahead * fy + cy
        in_view = (z > 0) & (columns >= 0) & (columns < width) & (rows >= 0) & (rows < height)
        pixel = np.where(in_view, np.floor(rows) * width + np.floor(columns), 0).astype(np.intp)
        measured_m = self._depth_m.ravel()[pixel + np.arange(len(self.indices))[:, None] * (width * height)]
        seen = in_view & (measured_m > 0)
        errors = np.minimum(np.abs(measured_m - z) / (_TOLERANCE * ahead), 1) * seen
        counts = seen.sum(axis=-1)
        return np.where(counts >= _LEAST_OVERLAP * _POINTS, errors.sum(axis=-1) / np.maximum(counts, 1), 1.0)

    def likely_scale(self, motion: Motion) -> tuple[float, float]:
        """Roughly the metres in the poses' unit that fit best, and the misfit there."""
        step = float(np.quantile(np.linalg.norm(motion.step, axis=0), 0.75))
        scales = _STEPS * self._usual_m / step if step > 1e-9 else np.ones(1)
        misfits = self.misfits(motion, scales).mean(axis=1)
        return float(scales[misfits.argmin()]), float(misfits.min())

    def exact_scale(self, motion: Motion, scale: float) -> float:
        for factors in _FINER:
            scale *= float(factors[self.misfits(motion, scale * factors).mean(axis=1).argmin()])
        return scale

    def alike(self, first: Pixels, second: Pixels) -> bool:
        """Whether two readings put the points in the same places, as many do if the camera only pans."""
        apart = np.median(np.linalg.norm(first - second, axis=0) / self._points[..., 2], axis=1)
        return bool(np.quantile(apart, 0.75) < _TOLERANCE)


def clearly_beats(misfits: Floats, rivals: Floats) -> bool:
    """Of the pairs that tell two readings apart, by far the most must favour this one."""

    def votes(better: Floats, worse: Floats) -> int:
        return int(np.sum((better < _FITS) & (worse > _WORSE * better + _WORSE_BY)))

    won, lost = votes(misfits, rivals), votes(rivals, misfits)
    return won > 0 and won >= max(_MAJORITY * lost, _QUORUM * np.sum(misfits < _FITS))


def far_better(misfits: Floats, rivals: Floats) -> bool:
    """By more than noise in the poses can account for."""
    return clearly_beats(misfits, rivals) and bool(misfits.mean() < _FAR_BETTER * rivals.mean())


def _small(frame: Frame) -> PosedDepth:
    view = PosedDepth.of(frame)
    assert view is not None
    depth_m = cv2.resize(view.depth_m, _SIZE, interpolation=cv2.INTER_NEAREST_EXACT)
    return PosedDepth(view.pose, depth_m, view.intrinsics.for_picture(depth_m))


def _spread(view: PosedDepth) -> Floats:
    rows, columns = np.nonzero(view.depth_m)
    chosen = np.random.default_rng(0).choice(len(rows), _POINTS)
    rays = view.intrinsics.rays(np.column_stack([columns[chosen], rows[chosen]]).astype(np.float64))
    points: Floats = (
        np.column_stack([rays, np.ones(_POINTS)]) * view.depth_m[rows[chosen], columns[chosen], None]
    )
    return points


def _partner(views: dict[int, PosedDepth], first: int, later: list[int]) -> int:
    partner, before_m = later[0], views[first].depth_m[::4, ::4]
    for index in later:
        turn = turn_deg(views[first].pose, views[index].pose)
        if turn > _MOST_TURN_DEG:
            break
        partner, after_m = index, views[index].depth_m[::4, ::4]
        both = (before_m > 0) & (after_m > 0)
        changed = np.sum(both & (np.abs(after_m - before_m) > _TOLERANCE * before_m))
        if turn > _TELLING_TURN_DEG or changed > _TELLING_CHANGE * both.sum():
            break
    return partner
