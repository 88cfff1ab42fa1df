"""When each picture was taken: by stamps in a unit that may be unsaid, or by a rate."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from chronostream_client.poses import Floats, turn_deg
from chronostream_client.recordings.options import Options, TimeUnit

PER_SECOND: dict[TimeUnit, float] = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}

_UNIT_NAMES = {"ms": "milliseconds", "us": "microseconds", "ns": "nanoseconds"}
_UNIX_S = (1e9, 2.5e9)
_LONGEST_STEP_S, _LONGEST_UNIX_STEP_S = 15.0, 3600.0
"""The first is just under the 16.7 that a 60 Hz camera's milliseconds step by."""
_SHORTEST_STEP_S = 0.0005
_MOST_FRAMES, _MOST_FRAMES_SKIPPED = 1e8, 1000
_USUAL_RATES = (2, 3, 5, 10, 15, 30)
_WALK_M_PER_S, _TURN_DEG_PER_S = 0.3, 20.0


@dataclass(frozen=True)
class Timeline:
    times_s: list[float]
    assumed: dict[str, str] = field(default_factory=dict)
    """By the flag that says otherwise."""


def stamped(stamps: Sequence[float], unit: TimeUnit | None, heading: str = "") -> Timeline:
    """In the unit that the column's heading or the user names, or else the one that makes them a camera's."""
    unit = next((name for name in PER_SECOND if re.search(rf"(?<![a-z]){name}(?![a-z])", heading)), unit)
    chosen = unit or _likely_unit(stamps)
    assumed = {} if unit or chosen == "s" else {"--time-unit": f"times are in {_UNIT_NAMES[chosen]}"}
    return Timeline([stamp / PER_SECOND[chosen] for stamp in stamps], assumed)


def by_names(numbers: Sequence[float], options: Options) -> Timeline | None:
    """None where the numbers in the files' names count frames."""
    counts = not any(number % 1 or number > _MOST_FRAMES for number in numbers)
    if counts and _step(numbers) < (2 if options.time_unit else _MOST_FRAMES_SKIPPED + 1):
        return None
    timeline = stamped(numbers, options.time_unit)
    return None if 0 < _step(timeline.times_s) < _SHORTEST_STEP_S else timeline


def by_rate(numbers: Sequence[float], poses: Sequence[Floats | None], options: Options) -> Timeline:
    fps, steps = options.fps or _likely_fps([pose for pose in poses if pose is not None]), steps_of(numbers)
    evenly_numbered = steps[-1] < 2 * len(steps) and all(a < b for a, b in pairwise(steps))
    assumed = {} if options.fps else {"--fps": f"{fps:g} frames a second, as no times are given"}
    return Timeline([step / fps for step in (steps if evenly_numbered else range(len(steps)))], assumed)


def steps_of(numbers: Sequence[float]) -> list[int]:
    """Each number's place in the series, counting those that are missing."""
    offsets = [round(number - numbers[0]) for number in numbers]
    step = math.gcd(*offsets) or 1
    return [offset // step for offset in offsets]


def factor_to_meet(times_s: Sequence[float], pictures_s: Sequence[float]) -> float:
    """A tracker may tick too fast for its steps to show its unit. Then the pictures' times do."""
    times, wanted = np.unique(times_s), np.array(pictures_s)
    step_s = _step(times_s)

    def met(factor: float) -> int:
        after = np.searchsorted(times * factor, wanted).clip(0, len(times) - 1)
        return int(np.sum(np.abs(times[after] * factor - wanted) < 0.5))

    factors = [factor for factor in (1.0, 1e-3) if step_s * factor >= _SHORTEST_STEP_S]
    return max(factors, key=met, default=1.0)


def _likely_unit(stamps: Sequence[float]) -> TimeUnit:
    latest, step = max(filter(math.isfinite, stamps), default=0.0), _step(stamps)
    units = [unit for unit, per_second in PER_SECOND.items() if latest / per_second < _UNIX_S[1]] or ["ns"]
    # Unix time may be that of a time-lapse. But Unix microseconds are also two weeks' nanoseconds since boot.
    is_unix = units[0] in ("s", "ms") and latest / PER_SECOND[units[0]] >= _UNIX_S[0]
    longest_s = _LONGEST_UNIX_STEP_S if is_unix else _LONGEST_STEP_S
    if step / PER_SECOND[units[0]] <= longest_s:
        return units[0]
    return next((unit for unit in units if step / PER_SECOND[unit] <= _LONGEST_STEP_S), units[-1])


def _step(stamps: Sequence[float]) -> float:
    steps = np.diff(np.unique([stamp for stamp in stamps if math.isfinite(stamp)]))
    return float(np.median(steps)) if len(steps) else 0.0


def _likely_fps(poses: list[Floats]) -> float:
    """The rate at which this path is an ordinary walk. In doubt, a slow guess is the safer one."""
    intervals_s = [
        max(float(np.linalg.norm(a[:3, 3] - b[:3, 3])) / _WALK_M_PER_S, turn_deg(a, b) / _TURN_DEG_PER_S)
        for a, b in pairwise(poses)
    ]
    interval_s = float(np.median(intervals_s)) if intervals_s else 0.0
    fitting = [fps for fps in _USUAL_RATES if fps * interval_s <= 1]
    return max(fitting) if fitting and interval_s > 0.005 else _USUAL_RATES[0]
