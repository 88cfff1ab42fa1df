"""Placing what stands on the floor from its boxes in pictures alone, by an extended Kalman filter.

One picture gives a thing's bearing well, and its range roughly: by its usual size, and by its feet where they
show. Pictures from other sides then triangulate it.
"""

import math
from typing import NamedTuple

import numpy as np

from chronostream_memory.geometry import pictures
from chronostream_memory.geometry.arrays import Floats, Mask
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.pictures import OUTWARDS, Picture

_SIDE_NOISE_M = 0.08  # How far a detector's box strays from a thing's outline.
_SIZE_SPREAD = (0.1, 0.07)  # Of the usual height and width.
_UNKNOWN_M = 3.0
_DRIFT_M = 0.02  # Of the pose, from one picture to the next. It keeps the filter from growing too sure.
_RANGES_M = np.geomspace(0.5, 6.0, 30)
_STEP_M, _ROUNDS = 0.01, 3

# Three rings: it is as wide up to a seat's height, and narrower at the top, where a back is off to one side.
_CIRCLE = 0.56 * np.array([(math.cos(a), math.sin(a)) for a in np.linspace(0, math.tau, 12, endpoint=False)])
_BODY = np.array([(*(share * xy), z) for z, share in ((0, 1), (0.55, 1), (1, 0.6)) for xy in _CIRCLE])


class Seen(NamedTuple):
    picture: Picture
    box: Floats
    cut: Mask
    """The sides beyond which the thing may go on, out of the picture or behind something."""
    floor_m: float


class Estimate(NamedTuple):
    state: Floats
    """Its x, y, height and width."""
    covariance: Floats
    surprise: float = 0.0
    """The last picture's squared Mahalanobis distance."""

    @classmethod
    def of(cls, box: Box, spread: tuple[float, ...]) -> "Estimate":
        """`spread` is along the box's own axes, so it holds wherever its map has been moved since."""
        turn = np.eye(4)
        turn[:2, :2] = box.axes[:2, :2]
        state = np.array([*box.center[:2], box.size[2], box.size[0]])
        return cls(state, turn @ np.reshape(spread, (4, 4)) @ turn.T)

    @property
    def spread(self) -> tuple[float, ...]:
        return tuple(self.covariance.ravel().tolist())

    @property
    def error_m(self) -> float:
        """Of its place, the way in which that is least sure."""
        return math.sqrt(np.linalg.eigvalsh(self.covariance[:2, :2])[1])

    def box(self, floor_m: float) -> Box:
        x, y, height_m, width_m = self.state
        return Box.upright((x, y, floor_m + height_m / 2), (width_m, width_m, height_m))


def placed(seen: Seen, width_m: float, height_m: float) -> Estimate:
    """From one picture, given its usual size."""
    towards = seen.picture.rays(pictures.side_middles(seen.box)).mean(axis=0)[:2]
    places = seen.picture.eye[:2] + np.outer(_RANGES_M, towards / max(math.hypot(*towards), 1e-9))
    states = np.column_stack([places, np.tile((height_m, width_m), (len(places), 1))])
    misses = seen.box - _outlines(seen, states)
    start = states[((misses * _tells(seen, misses)) ** 2).sum(axis=1).argmin()]
    spreads_m = _UNKNOWN_M, _UNKNOWN_M, *np.multiply(_SIZE_SPREAD, (height_m, width_m))
    return _corrected(Estimate(start, np.diag(spreads_m) ** 2), seen, _ROUNDS)


def updated(known: Estimate, seen: Seen) -> Estimate:
    drift = np.diag([_DRIFT_M, _DRIFT_M, 0, 0]) ** 2
    return _corrected(Estimate(known.state, known.covariance + drift), seen, 1)


def _corrected(prior: Estimate, seen: Seen, rounds: int) -> Estimate:
    state = prior.state
    for _ in range(rounds):
        outline, *nudged = _outlines(seen, np.vstack([state, state + _STEP_M * np.eye(4)]))
        tells = _tells(seen, seen.box - outline)
        slopes = ((np.array(nudged) - outline).T / _STEP_M)[tells]
        misses = (seen.box - outline)[tells] + slopes @ (state - prior.state)
        range_m = math.hypot(math.dist(state[:2], seen.picture.eye[:2]), 1.0)
        noise = np.tile(seen.picture.focal, 2)[tells] * _SIDE_NOISE_M / range_m
        precision = np.linalg.inv(slopes @ prior.covariance @ slopes.T + np.diag(noise**2))
        gain = prior.covariance @ slopes.T @ precision
        state = prior.state + gain @ misses
    return Estimate(
        state, prior.covariance - gain @ slopes @ prior.covariance, float(misses @ precision @ misses)
    )


def _tells(seen: Seen, misses: Floats) -> Mask:
    """A side that is cut says only that the thing reaches at least so far."""
    return np.asarray(~seen.cut | (misses * OUTWARDS > 0))


def _outlines(seen: Seen, states: Floats) -> Floats:
    feet = np.column_stack([states[:, :2], np.full(len(states), seen.floor_m)])
    return seen.picture.outline(feet[:, None] + _BODY * states[:, None, [3, 3, 2]])
