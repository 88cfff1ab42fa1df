"""What depth pictures tell of themselves, with no poses: their unit, roughly, and what they measure."""

from dataclasses import replace

import numpy as np

from chronostream_client.frames import Frame
from chronostream_client.pictures import Pixels
from chronostream_client.recordings.placing import at_origin
from chronostream_client.recordings.recording import Recording
from chronostream_client.recordings.shots import describe_scale
from chronostream_client.recordings.views import median_depth_m, views_of

KNOWN_SCALES_M = (0.001, 1 / 5000, 1 / 6553.5, 0.0001, 0.00025, 0.01, 1.0)

_CREDIBLE_DEPTH_M = (0.05, 100.0)
_FRAMES = 8
_COLUMNS, _SPAN = 60, 12
"""Three points that are a fifth of the picture's width apart are tested for lying on a line."""
_STRAIGHT = 0.005
_CLEARLY_MORE, _LEAST_SHARE = 2.0, 0.05


def with_credible_scale(recording: Recording, frames: list[Frame]) -> float | None:
    """Another unit, where the assumed one puts the scene beyond belief, as millimetres kept in floats do."""
    assumed_m, median_m = frames[0].depth_scale_m, median_depth_m(views_of(_some(frames)))
    if "--depth-scale" not in recording.assumed or not assumed_m or not median_m:
        return None
    low_m, high_m = _CREDIBLE_DEPTH_M
    scale_m = next(
        (m for m in (assumed_m, *KNOWN_SCALES_M) if low_m < median_m * m / assumed_m < high_m), assumed_m
    )
    recording.assumed["--depth-scale"] = describe_scale(scale_m)
    return scale_m


def is_along_ray(frames: list[Frame]) -> bool:
    """Read the wrong way, walls, floors and tables come out curved."""
    frames = _some(frames)
    axis, ray = (
        np.mean(
            [
                _flat_share(view.grid(_COLUMNS)[..., 2])
                for view in views_of([replace(frame, depth_along=along) for frame in frames])
            ]
        )
        for along in ("axis", "ray")
    )
    return bool(ray > max(_CLEARLY_MORE * axis, _LEAST_SHARE))


def _some(frames: list[Frame]) -> list[Frame]:
    return [at_origin(frame) for frame in frames[:: len(frames) // _FRAMES + 1]]


def _flat_share(depth_m: Pixels) -> float:
    """On a plane, one over the depth changes evenly across the picture."""
    nearness = np.divide(1, depth_m, out=np.full(depth_m.shape, np.nan), where=depth_m > 0)
    bends = np.concatenate(
        [
            ((lines[: -2 * _SPAN] + lines[2 * _SPAN :]) / lines[_SPAN:-_SPAN] - 2).ravel()
            for lines in (nearness, nearness.T)
        ]
    )
    return float(np.sum(np.abs(bends) < _STRAIGHT) / max(np.isfinite(bends).sum(), 1))
