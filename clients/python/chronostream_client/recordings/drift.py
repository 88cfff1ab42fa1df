"""How far odometry strays from a recording's own poses."""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from chronostream_client.errors import RecordingError
from chronostream_client.poses import Floats, inverse, turn_deg
from chronostream_client.recordings import Options, open_recording


@dataclass(frozen=True)
class Drift:
    frames: int
    tracked: int
    path_m: float
    turn_deg: float
    """Both of the true path, summed from frame to frame."""
    ate_rmse_m: float
    """The absolute trajectory error of Sturm et al. (2012): positions, after the best rigid alignment."""
    position_rmse_m: float
    rotation_rmse_deg: float
    """Both with only the first pose aligned, which is the error that a session's memory meets."""


def measure_drift(path: str | Path, max_frames: int | None = None) -> Drift:
    """The odometry's pass is opened without the recording's poses."""
    with open_recording(path, Options(max_frames=max_frames)) as recording:
        if not recording.posed:
            raise RecordingError(f"{path} has no poses of its own to compare with")
        truth = {frame.t: frame.in_opencv_axes(frame.pose) for frame in recording if frame.pose is not None}
    with open_recording(path, Options(poses="odometry", max_frames=max_frames)) as recording:
        tracked = {frame.t: frame.pose for frame in recording if frame.pose is not None and frame.t in truth}
    if len(tracked) < 3:
        raise RecordingError(f"only {len(tracked)} frames could be tracked and compared")
    true, found = np.array([truth[t] for t in tracked]), np.array(list(tracked.values()))
    anchored = true[0] @ inverse(found[0]) @ found
    steps = list(pairwise(truth.values()))
    return Drift(
        frames=len(truth),
        tracked=len(tracked),
        path_m=sum(float(np.linalg.norm(a[:3, 3] - b[:3, 3])) for a, b in steps),
        turn_deg=sum(turn_deg(a, b) for a, b in steps),
        ate_rmse_m=_rms(_aligned_errors(found[:, :3, 3], true[:, :3, 3])),
        position_rmse_m=_rms(np.linalg.norm(anchored[:, :3, 3] - true[:, :3, 3], axis=1)),
        rotation_rmse_deg=_rms(np.array(list(map(turn_deg, anchored, true)))),
    )


def _aligned_errors(found: Floats, true: Floats) -> Floats:
    """By Kabsch's method."""
    found, true = found - found.mean(axis=0), true - true.mean(axis=0)
    left, _, right = np.linalg.svd(found.T @ true)
    rotation = left @ np.diag([1, 1, np.linalg.det(left @ right)]) @ right
    errors: Floats = np.linalg.norm(found @ rotation - true, axis=1)
    return errors


def _rms(values: Floats) -> float:
    return float(np.sqrt(np.mean(values**2)))
