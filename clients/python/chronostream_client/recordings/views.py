"""Frames reduced to their geometry, and how well two of them agree."""

from dataclasses import dataclass

import numpy as np

from chronostream_client.camera import Intrinsics
from chronostream_client.frames import Frame
from chronostream_client.lenses import Straightener
from chronostream_client.pictures import Pixels
from chronostream_client.poses import Floats, inverse, moved, turn_deg
from chronostream_client.recordings.recording import Recording

GOOD_AGREEMENT = 0.7

_GRID_COLUMNS = 48
_PLACES = 12
_GAPS = (0, 1, 4, 12)
_LEAST_POINTS = 50


@dataclass(frozen=True, eq=False)
class PosedDepth:
    pose: Floats
    """Of the depth camera, in OpenCV's axes."""
    depth_m: Pixels
    intrinsics: Intrinsics

    @classmethod
    def of(cls, frame: Frame) -> "PosedDepth | None":
        depth_m = frame.depth_m()
        pose = frame.pose if frame.depth_pose is None else frame.depth_pose
        if depth_m is None or pose is None or frame.intrinsics is None:
            return None
        lens = frame.intrinsics.for_picture(depth_m)
        return cls(frame.in_opencv_axes(pose), Straightener(lens).readings(depth_m), lens.pinhole)

    def grid(self, columns: int = _GRID_COLUMNS) -> Floats:
        """A coarse picture of camera-frame points."""
        return self.intrinsics.points(self.depth_m, max(1, self.intrinsics.width // columns))


def sample_frames(recording: Recording, within: int) -> list[Frame]:
    """A few neighbouring frames at each of several places along the recording."""
    searched = min(recording.count or 1, within)
    starts = np.linspace(0, max(searched - 1 - _GAPS[-1], searched // 2), _PLACES).astype(int)
    wanted = {start + gap for start in starts.tolist() for gap in _GAPS}
    return recording.sample(wanted.__contains__, min(searched, max(wanted) + 1))


def views_of(frames: list[Frame]) -> list[PosedDepth]:
    return [view for frame in frames if (view := PosedDepth.of(frame))]


def moving_pairs(views: list[PosedDepth]) -> list[tuple[int, int]]:
    """Views far enough apart for a wrong pose to show, and near enough to see the same things."""
    pairs = []
    for first, view in enumerate(views):
        for second in range(first + 1, min(first + len(_GAPS), len(views))):
            turn = turn_deg(view.pose, views[second].pose)
            shift_m = np.linalg.norm(view.pose[:3, 3] - views[second].pose[:3, 3])
            if (turn > 3 or shift_m > 0.05) and turn < 35:
                pairs.append((first, second))
                break
    return pairs


def agreement(views: list[PosedDepth], pairs: list[tuple[int, int]]) -> float | None:
    """The share of one view's points that lie where the next measured them: the median over pairs."""
    shares = []
    for first, second in ((views[a], views[b]) for a, b in pairs):
        points = first.grid().reshape(-1, 3)
        points = moved(inverse(second.pose) @ first.pose, points[points[:, 2] > 0])
        measured_m = second.intrinsics.look_up(second.depth_m, points)
        error_m = np.abs(measured_m - points[:, 2])[measured_m > 0]
        if len(error_m) >= _LEAST_POINTS:
            shares.append(np.mean(error_m < 0.03 * measured_m[measured_m > 0]))
    return float(np.median(shares)) if shares and 2 * len(shares) >= len(pairs) else None


def median_depth_m(views: list[PosedDepth]) -> float | None:
    readings = np.concatenate([view.grid()[..., 2].ravel() for view in views] or [np.zeros(0)])
    return float(np.median(readings[readings > 0])) if readings.any() else None
