"""Poses over time."""

from bisect import bisect_left, insort

from chronostream_client.poses import Floats, between

_SAME_MOMENT_S = 0.001
_NEAR_S = 0.02


class Trajectory:
    def __init__(self, max_gap_s: float = 0.5) -> None:
        self._max_gap_s = max_gap_s
        self._times: list[float] = []
        self._poses: dict[float, Floats | None] = {}

    @property
    def latest_t(self) -> float | None:
        return self._times[-1] if self._times else None

    def add(self, t: float, pose: Floats | None) -> None:
        """None records that tracking was lost, so that nothing is interpolated across that moment."""
        if t not in self._poses:
            insort(self._times, t)
        self._poses[t] = pose

    def forget_before(self, t: float) -> None:
        stale = max(bisect_left(self._times, t) - 1, 0)
        for old in self._times[:stale]:
            del self._poses[old]
        del self._times[:stale]

    def at(self, t: float) -> Floats | None:
        """None where the poses around `t` are lost, or too far apart to tell."""
        index = bisect_left(self._times, t)
        around = self._times[max(index - 1, 0) : index + 1]
        if not around:
            return None
        nearest = min(around, key=lambda time: abs(time - t))
        if abs(nearest - t) > _SAME_MOMENT_S and len(around) == 2:
            before, after = (self._poses[time] for time in around)
            gap_s = around[1] - around[0]
            if before is not None and after is not None and gap_s <= self._max_gap_s:
                return between(before, after, (t - around[0]) / gap_s)
        return self._poses[nearest] if abs(nearest - t) <= _NEAR_S else None


def nearest_time(times: list[float], t: float, within_s: float) -> int | None:
    """An index into sorted `times`."""
    after = bisect_left(times, t)
    around = [index for index in (after - 1, after) if 0 <= index < len(times)]
    best = min(around, key=lambda index: abs(times[index] - t), default=None)
    return best if best is not None and abs(times[best] - t) <= within_s else None
