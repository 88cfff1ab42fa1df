"""The reading under which neighbouring frames agree. In doubt, an error names the flags that decide."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from chronostream_client.errors import RecordingError
from chronostream_client.frames import Frame
from chronostream_client.pictures import Pixels
from chronostream_client.poses import Floats
from chronostream_client.recordings.axes import EVERY, NAMED, describe_axes
from chronostream_client.recordings.depth_kind import KNOWN_SCALES_M
from chronostream_client.recordings.fitting import Motion, Pairs, clearly_beats, far_better
from chronostream_client.recordings.options import Options
from chronostream_client.recordings.reading import POSE_UNITS, Reading
from chronostream_client.recordings.recording import Recording
from chronostream_client.recordings.views import GOOD_AGREEMENT, agreement, moving_pairs, views_of

_SAME_SCALE = 0.06
_SENSORS_ERROR = 0.15
"""Depth and a tracker may differ about lengths by this share, and both still be in metres."""
_OTHER_SCALES = np.array([1.0, 0.7, 1.4])
_SCALES_REFINED = 4
_CLOSE_FIT = 0.3
_PAIRS_FOR_A_UNIT = 6
_NONE_FITS = (
    "no usual way of reading the poses makes the frames' depth line up. Check that each pose is of its own "
    "picture, and of the lens and not the robot; and check --intrinsics. To use them all the same, give "
    f"--axes ({', '.join(NAMED)}). To do without, give --poses odometry"
)


@dataclass(frozen=True, eq=False)
class _Trial:
    reading: Reading
    motion: Motion
    scale: float
    """What the poses' lengths are multiplied by."""
    misfits: Floats
    is_sharp: bool = True
    """Whether the scale is clearly better than those around it."""

    @property
    def scaled(self) -> Reading:
        return replace(self.reading, pose_scale_m=self.reading.pose_scale_m * self.scale)

    @property
    def points(self) -> Pixels:
        points: Pixels = self.motion.points(np.array([self.scale]))[0]
        return points


class Search:
    """Every reading is tried. The likeliest of those that the best does not clearly beat is taken."""

    def __init__(self, recording: Recording, frames: list[Frame], options: Options, told: Reading) -> None:
        self._recording, self._frames, self._options, self._usual = recording, frames, options, told
        self._own_axes: str = frames[0].axes or "opencv"
        self._is_home_made = recording.conventions != "fixed"
        self._must_win = recording.conventions == "unknown" and options.axes is None
        self._any_unit = recording.pose_unit == "any" and options.pose_scale_m is None

    def best(self) -> Reading:
        pairs = Pairs.choose(self._with_depth_read(self._usual))
        if pairs is None:
            return self._usual
        trials = self._trials(pairs)
        for change in self._doubts_of_the_pictures():
            changed, fittest = replace(self._usual, **change), _fittest(trials)
            others = Pairs(self._with_depth_read(changed), pairs.indices)
            if clearly_beats(self._trial(others, fittest.reading, fittest.scale).misfits, fittest.misfits):
                self._usual, pairs = changed, others
                trials = self._trials(pairs)
        return self._decide(pairs, trials)

    def _doubts_of_the_pictures(self) -> Iterator[dict[str, Any]]:
        if self._recording.rectified and self._usual.distortion is None:
            yield {"intrinsics": self._recording.rectified}
        if self._is_home_made and self._options.depth_along is None and self._usual.depth_along == "axis":
            yield {"depth_along": "ray"}

    def _with_depth_read(self, reading: Reading) -> list[Frame]:
        depth_alone = replace(reading, axes=None, inverted=False, pose_scale_m=1.0)
        return [depth_alone(frame) for frame in self._frames]

    def _readings(self, every_axes: Iterable[str]) -> list[Reading]:
        """The likeliest first."""
        usual = self._usual
        if not self._is_home_made:
            return [usual]
        others = [axes for axes in every_axes if axes != (usual.axes or self._own_axes)]
        return [
            replace(usual, w_first=w_first, inverted=inverted, axes=axes)
            for w_first, inverted, axes in product(
                (False, True) if "--pose-columns" in self._recording.assumed else (False,),
                (False, True) if self._options.invert_poses is None else (usual.inverted,),
                [usual.axes] if self._options.axes else [usual.axes, *others],
            )
        ]

    def _trial(self, pairs: Pairs, reading: Reading, scale: float) -> _Trial:
        motion = pairs.motion(partial(reading.pose, own_axes=self._own_axes))
        return _Trial(reading, motion, scale, pairs.misfits(motion, np.array([scale]))[0])

    def _trials(self, pairs: Pairs) -> list[_Trial]:
        """Each reading with the lengths as they are, then the best few with the lengths that suit them."""
        trials = [self._trial(pairs, reading, 1.0) for reading in self._readings(NAMED)]
        if self._options.pose_scale_m and "--depth-scale" not in self._recording.assumed:
            return trials
        fittest = _fittest(trials)
        is_settled = fittest.misfits.mean() < _CLOSE_FIT and not self._any_unit
        rough = {
            trial: pairs.likely_scale(trial.motion)
            for trial in ((trials[0], fittest) if is_settled else trials)
        }
        promising = sorted(rough, key=lambda trial: rough[trial][1])[:_SCALES_REFINED]
        scaled = []
        for trial in filter(promising.__contains__, trials):
            scale = pairs.exact_scale(trial.motion, rough[trial][0])
            misfits, *beside = pairs.misfits(trial.motion, scale * _OTHER_SCALES)
            is_sharp = all(clearly_beats(misfits, other) for other in beside)
            is_other_unit = abs(math.log(scale)) > _SENSORS_ERROR and far_better(misfits, trial.misfits)
            if self._any_unit or (is_other_unit and (is_sharp or self._must_win)):
                scaled.append(_Trial(trial.reading, trial.motion, scale, misfits, is_sharp))
        return scaled if self._any_unit else trials + scaled

    def _decide(self, pairs: Pairs, trials: list[_Trial]) -> Reading:
        fittest, likeliest = _fittest(trials), trials[0]
        contenders = [trial for trial in trials if not clearly_beats(fittest.misfits, trial.misfits)]
        # Noise in the poses lets a wrong reading win narrowly, or by a difference too small to matter.
        shows_a_unit = fittest.scale != 1 and fittest.is_sharp and len(pairs.indices) >= _PAIRS_FOR_A_UNIT
        matters = shows_a_unit or not pairs.alike(fittest.points, likeliest.points)
        if not (matters and far_better(fittest.misfits, likeliest.misfits)):
            contenders.insert(0, likeliest)
        chosen, *others = contenders
        is_usual = chosen.reading == self._usual
        rivals = [
            trial
            for trial in (others if self._must_win or not is_usual else ())
            if (trial.scale == 1 or chosen.scale != 1) and not pairs.alike(trial.points, chosen.points)
        ]
        agrees = self._agrees(chosen.scaled)
        if not (is_usual and chosen.scale == 1 and agrees):
            self._stop_for_rare_axes(pairs, chosen)
        if is_usual and chosen.scale == 1 and not rivals:
            return chosen.reading
        if not agrees:
            if self._must_win or self._any_unit:
                raise RecordingError(_NONE_FITS)
            return self._usual  # The check warns of it.
        if rivals:
            ways = " or ".join(dict.fromkeys(self._flags(trial.reading) for trial in (chosen, *rivals[:2])))
            raise RecordingError(f"the depth fits more than one way of reading the poses. Say which: {ways}")
        if not chosen.is_sharp:
            raise RecordingError(
                "the camera moves too little for the depth to show the poses' unit of length. Give the "
                "metres in it with --pose-scale, and in the depth's with --depth-scale"
            )
        return self._rescaled(chosen.reading, chosen.scale, is_usual)

    def _stop_for_rare_axes(self, pairs: Pairs, chosen: _Trial) -> None:
        """Where the right axes are none of the named, one of those may still fit tolerably."""
        scales = {chosen.scale} if self._any_unit else {chosen.scale, 1.0}
        rare = _fittest(
            [self._trial(pairs, reading, scale) for reading in self._readings(EVERY) for scale in scales]
        )
        if far_better(rare.misfits, chosen.misfits) and self._agrees(rare.scaled):
            raise RecordingError(
                f"the poses fit the depth best with {describe_axes(rare.reading.axes or self._own_axes)}, "
                f"which few tools use. If that is right, give {self._flags(rare.reading)}"
            )

    def _agrees(self, reading: Reading) -> bool:
        views = views_of([reading(frame) for frame in self._frames])
        neighbours = moving_pairs(views) or [(index, index + 1) for index in range(len(views) - 1)]
        return (agreement(views, neighbours) or 0.0) >= GOOD_AGREEMENT

    def _flags(self, reading: Reading) -> str:
        flags = f"--axes {reading.axes or self._own_axes} --{'' if reading.inverted else 'no-'}invert-poses"
        return f"`{flags}`" + (" with qw first in --pose-columns" if reading.w_first else "")

    def _rescaled(self, reading: Reading, scale: float, is_usual: bool) -> Reading:
        """Only the ratio of the two units shows. A unit that is in use tells which of them is the odd one."""
        if scale == 1:
            return reading
        pose_scale_m = reading.pose_scale_m * scale
        if self._any_unit:
            return replace(reading, pose_scale_m=1.0 if abs(scale - 1) < _SAME_SCALE / 2 else pose_scale_m)
        depth_scale_m = (reading.depth_scale_m or self._frames[0].depth_scale_m or 1.0) / scale
        poses_are_open = self._is_home_made and not self._options.pose_scale_m
        depth_is_open = "--depth-scale" in self._recording.assumed
        if poses_are_open and (unit := _known(pose_scale_m, tuple(POSE_UNITS))):
            return replace(reading, pose_scale_m=unit)
        if depth_is_open and (unit := _known(depth_scale_m, KNOWN_SCALES_M)):
            return replace(reading, depth_scale_m=unit)
        problem = (
            f"depth and poses disagree about lengths. Give --pose-scale {pose_scale_m:.4g} if the depth's "
            f"unit is right, or --depth-scale {depth_scale_m:.4g} if the poses' is"
        )
        if poses_are_open and not self._options.depth_scale_m:
            raise RecordingError(problem if is_usual else _NONE_FITS)
        self._recording.warnings.append(problem)
        return reading


def _fittest(trials: list[_Trial]) -> _Trial:
    return min(trials, key=lambda trial: trial.misfits.mean())


def _known(scale_m: float, units_m: tuple[float, ...]) -> float | None:
    return next((unit_m for unit_m in units_m if abs(scale_m / unit_m - 1) < _SAME_SCALE), None)
