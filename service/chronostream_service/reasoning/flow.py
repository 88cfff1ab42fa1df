"""Evidence of motion in colour-only video, from optical flow between the latest frames."""

import itertools
import math

import cv2
import numpy as np
from cv2.typing import MatLike

from chronostream_memory.geometry.arrays import Floats
from chronostream_service.reasoning.facts import region
from chronostream_service.reasoning.pictures import decoded
from chronostream_service.reasoning.policies import choose
from chronostream_service.reasoning.prefix import CausalPrefix

FRAMES = 5
MAX_GAP_S = 2.0
WIDTH_PX = 320
LEAST_SHIFT = 0.01
"""Of the picture's width. The same fraction serves for growth."""
LEAST_ROLL_DEG = 1.0

_LEAST_POINTS = 12
_LEAST_STRAYS = 5
_AGREE_PX = 1.5


def flow_lines(session: CausalPrefix) -> list[str]:
    """A line for each step between the latest frames of the latest camera, oldest first."""
    frames = [frame for frame in session.frames if frame.camera == session.frames[-1].camera]
    frames = [frames[index] for index in choose("recent", [frame.t for frame in frames], FRAMES)]
    grays = {number: _small_gray(bgr) for number, bgr in decoded(session, [f.number for f in frames])}
    lines = []
    for before, after in itertools.pairwise(frame for frame in frames if frame.number in grays):
        if after.t - before.t <= MAX_GAP_S and (
            said := describe_flow(grays[before.number], grays[after.number])
        ):
            span = f"{session.seconds(before.t):.2f} to {session.seconds(after.t):.2f} s"
            lines.append(f"\nOptical flow, {span}: {said}.")
    return lines


def describe_flow(before: MatLike, after: MatLike) -> str | None:
    """How the view as a whole moved, and what moved against it. None where too little can be followed."""
    starts, ends = _followed(before, after)
    if len(starts) < _LEAST_POINTS:
        return None
    height, width = before.shape
    middle = np.array([width, height]) / 2
    # Least median of squares needs no threshold, and holds while most points are on the background.
    fit, _ = cv2.estimateAffinePartial2D(starts - middle, ends - middle, method=cv2.LMEDS)
    if fit is None:
        return None
    strays = ends - middle - ((starts - middle) @ fit[:, :2].T + fit[:, 2])
    errors_px = np.linalg.norm(strays, axis=1)
    apart = errors_px > max(LEAST_SHIFT * width, 4 * float(np.median(errors_px)))
    said = _of_view(np.asarray(fit), width)
    if apart.sum() >= _LEAST_STRAYS and (way := _shift(np.median(strays[apart], axis=0) / width)):
        x, y = np.median(ends[apart], axis=0) / (width, height)
        said += f"; something in the {region((x, y, x, y))} moved {way} against the rest"
    return said


def _followed(before: MatLike, after: MatLike) -> tuple[Floats, Floats]:
    """Corners that are tracked there and back to where they began."""
    corners = cv2.goodFeaturesToTrack(before, 400, 0.01, 6) if before.shape == after.shape else None
    if corners is None:
        return np.empty((0, 2)), np.empty((0, 2))
    there, found, _ = cv2.calcOpticalFlowPyrLK(before, after, corners, corners.copy(), maxLevel=4)
    back, returned, _ = cv2.calcOpticalFlowPyrLK(after, before, there, there.copy(), maxLevel=4)
    starts, ends, again = (
        np.reshape(points, (-1, 2)).astype(np.float64) for points in (corners, there, back)
    )
    good = (
        (found.ravel() == 1) & (returned.ravel() == 1) & (np.linalg.norm(again - starts, axis=1) < _AGREE_PX)
    )
    return starts[good], ends[good]


def _of_view(fit: Floats, width: int) -> str:
    growth = math.hypot(fit[0, 0], fit[1, 0]) - 1
    roll_deg = math.degrees(math.atan2(fit[1, 0], fit[0, 0]))
    said = []
    if way := _shift(-fit[:, 2] / width):
        said.append(f"turned or moved {way}")
    if abs(growth) >= LEAST_SHIFT:
        said.append(f"went {'forward' if growth > 0 else 'back'} (the view {growth:+.0%} in size)")
    if abs(roll_deg) >= LEAST_ROLL_DEG:
        said.append(f"rolled {abs(roll_deg):.0f}° {'anticlockwise' if roll_deg > 0 else 'clockwise'}")
    return f"the camera {', '.join(said) or 'held still'}"


def _shift(fractions: Floats) -> str:
    ways = zip(fractions.tolist(), (("left", "right"), ("up", "down")), strict=True)
    said = [f"{words[amount > 0]} {abs(amount):.0%}" for amount, words in ways if abs(amount) >= LEAST_SHIFT]
    return f"{' and '.join(said)} of the picture's width" if said else ""


def _small_gray(bgr: MatLike) -> MatLike:
    height = min(max(32, round(bgr.shape[0] * WIDTH_PX / bgr.shape[1])), 4 * WIDTH_PX)
    return cv2.resize(cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY), (WIDTH_PX, height), interpolation=cv2.INTER_AREA)
