"""Warnings about a wrong depth scale, wrong axes, an inverted pose or a wrong `up`.

Two frames from different places must show the same surfaces. Where they do not, each usual mistake is undone
in turn, and the one that brings them together is named.
"""

import math

import numpy as np
from msgspec.structs import replace

from chronostream_memory.geometry.arrays import DepthImage, Pose
from chronostream_memory.geometry.depth_test import make_lens
from chronostream_memory.geometry.lifting import IGNORED_M
from chronostream_memory.geometry.planes import dominant_plane
from chronostream_memory.geometry.poses import angle_between_deg, invert
from chronostream_memory.tracking.depth_view import DepthView
from chronostream_memory.tracking.state.fold_state import FoldState
from chronostream_memory.tracking.state.ledger import CameraState, CoarseDepth

CLEAN_CHECKS = 6
"""After this many pairs of frames that agree, a camera's conventions are taken to be right."""
MAX_SEARCHES = 16
"""Trying every mistake costs milliseconds, and poses that are merely poor would call for it for ever."""
_EVERY_S = 0.3
_VOTES = 2
_MARGIN = 0.03
"""A share of the depth, so that no scale is judged more kindly than another."""
_SAMPLES = 800
_FLIP = np.diag([1.0, -1.0, -1.0, 1.0])
_SCALES = (0.001, 0.1, 0.2, 0.25, 0.5, 2.0, 4.0, 5.0, 10.0, 1000.0)
_AXES = 'Switch `axes` between "opencv" and "opengl".'
_INVERSE = "Send world-from-camera: invert the pose."
_POSE_MISTAKES = {
    "wrong_axes": f"The camera's y and z axes seem flipped. {_AXES}",
    "inverted_pose": f"The poses seem to be camera-from-world. {_INVERSE}",
}
_LONG_STEP = 3  # In keyframe steps.
_SUSPECT = 0.2  # A residual over this starts a search,
_RESIDUAL_RATIO = 0.6  # and a mistake is named if undoing it leaves this share.
_CLEAN = 0.3  # A pair with less agrees.
_OVERLAP, _CONTRADICTED = 0.15, 0.2  # So does one with this share in common, and less of that at odds.
_FEWEST_READINGS = 50
_TABLE_SHARE = 0.4  # A plane with this share of the picture is judged,
_LEVEL = 0.95  # and passes if its normal is this near to up.
_LEVELLED = 0.98  # Undoing a mistake must bring it this near.
_WALL = 0.1  # A normal that rises less may be a wall's,
_WALL_SHARE = 0.7  # unless it fills this much.


def check(state: FoldState, camera: CameraState, view: DepthView, world_from_camera: Pose) -> None:
    if camera.checks >= CLEAN_CHECKS:
        return
    view = view.seen_from(world_from_camera)
    before, profile = camera.baseline, state.profile
    if before is None:
        camera.baseline = view.coarse(_SAMPLES)
        _check_alone(state, DepthView.recalled(camera.baseline, view))
        return
    step_m = math.dist(before.map_from_camera.position, view.position)
    turn_deg = angle_between_deg(before.map_from_camera.matrix, world_from_camera)
    if step_m < profile.keyframes.step_m / 2 and turn_deg < profile.keyframes.turn_deg / 2:
        if "depth_scale" in state.ledger.notices and not camera.doubts:
            _check_alone(state, DepthView.recalled(view.coarse(_SAMPLES), view))
        return
    now = view.coarse(_SAMPLES)
    # A wrong scale shows only over a long step.
    if step_m > _LONG_STEP * profile.keyframes.step_m or turn_deg > 2 * profile.keyframes.turn_deg:
        camera.baseline = now
    elif view.t - camera.checked_t < _EVERY_S:
        return
    camera.checked_t = view.t
    pair = _Pair(view, before, now)
    given = pair.residual("none", 1.0)
    corrections = [(code, 1.0) for code in _POSE_MISTAKES] + [("depth_scale", scale) for scale in _SCALES]
    least, code, scale = (given, "none", 1.0)
    if given > _SUSPECT and not pair.agrees_where_it_overlaps() and camera.searches < MAX_SEARCHES:
        camera.searches += 1
        least, code, scale = min((pair.residual(code, scale), code, scale) for code, scale in corrections)
    # A large scale shrinks the step to nothing, which fits any two views of a corridor that look the same.
    if code == "depth_scale" and scale > 1 and pair.unit_m >= profile.sensor.usual_depth_m[0]:
        least = least if least < _RESIDUAL_RATIO * pair.residual(code, math.inf) else given
    if least < _RESIDUAL_RATIO * given:
        camera.checks, camera.doubts[code] = 0, camera.doubts.get(code, 0) + 1
        if camera.doubts[code] >= _VOTES and code not in state.ledger.notices:
            by_scale = f"Depth and poses disagree about lengths. Multiply the depth's `scale_m` by {scale:g}."
            state.warn(code, _POSE_MISTAKES.get(code, by_scale))
    elif given < _CLEAN and camera.baseline is now:
        camera.checks += 1
        camera.doubts = {code: votes - 1 for code, votes in camera.doubts.items() if votes > 1}
        if camera.checks >= CLEAN_CHECKS // 2:
            for cleared in (*_POSE_MISTAKES, "depth_scale"):
                state.warn(cleared, None)


def _undone(mistake: str, pose: Pose) -> Pose:
    return pose @ _FLIP if mistake == "wrong_axes" else invert(pose) if mistake == "inverted_pose" else pose


class _Pair:
    """Two coarse depth images, to be laid on each other with a mistake undone.

    Lengths are in units of the first one's usual depth. So a wrong scale only stretches the step between the
    two, and the points are lifted once for every mistake.
    """

    def __init__(self, like: DepthView, before: CoarseDepth, now: CoarseDepth) -> None:
        self._poses = before.map_from_camera.matrix, now.map_from_camera.matrix
        then_m, now_m = (
            np.where(coarse.depth_m == np.float32(IGNORED_M), np.float32(0), coarse.depth_m)
            for coarse in (before, now)
        )
        readings = then_m[then_m > 0]
        self.unit_m = float(np.sort(readings)[len(readings) // 2]) if len(readings) else 1.0
        self._points = self._view(like, before, then_m).surface()
        self._now = self._view(like, now, now_m)

    def residual(self, mistake: str, scale: float) -> float:
        if len(self._points) <= _FEWEST_READINGS:
            return 1.0
        return self._laid_on(mistake, scale).residual(self._points)

    def agrees_where_it_overlaps(self) -> bool:
        """Down a corridor most points leave the picture, and standing still would explain it as well."""
        test = self._laid_on("none", 1.0).test(self._points)
        common = test.shown + test.nearer + test.through
        return common > _OVERLAP and test.nearer + test.through < _CONTRADICTED * common

    def _laid_on(self, mistake: str, scale: float) -> DepthView:
        before_from_now = invert(_undone(mistake, self._poses[0])) @ _undone(mistake, self._poses[1])
        before_from_now[:3, 3] /= self.unit_m * scale
        return self._now.seen_from(before_from_now)

    def _view(self, like: DepthView, coarse: CoarseDepth, depth_m: DepthImage) -> DepthView:
        return replace(
            like,
            depth_m=depth_m / np.float32(self.unit_m),
            intrinsics=coarse.intrinsics,
            map_from_camera=np.eye(4),
            lens=make_lens(coarse.intrinsics, (0, _MARGIN, 0), (0, 0)),
            range_m=math.inf,
        )


def _check_alone(state: FoldState, view: DepthView) -> None:
    """What one frame gives away, for a camera that may never move."""
    profile = state.profile
    readings = view.depth_m[(view.depth_m > 0) & (view.depth_m != np.float32(IGNORED_M))]
    if len(readings) < _FEWEST_READINGS:
        return
    median_m, (low_m, high_m) = float(np.median(readings)), profile.sensor.usual_depth_m
    if not low_m <= median_m <= high_m:
        state.warn(
            "depth_scale",
            f"The median depth is {median_m:.3g} m, where the {profile.name} profile expects {low_m:g} to "
            f"{high_m:g} m. Check the depth's `scale_m` (0.001 for millimetres), and the profile.",
        )
        return
    state.warn("depth_scale", None)
    if profile.mapping.ground == "table":
        _check_table(state, view)


def _check_table(state: FoldState, view: DepthView) -> None:
    """The largest plane before a tabletop camera is level and below it, unless it is a wall."""
    points = view.seen_from(np.eye(4)).surface()[:, :3]
    if len(points) < _FEWEST_READINGS:
        return
    normal, offset_m, members = dominant_plane(points, state.profile.contact_m)
    towards_camera = -normal * np.sign(offset_m)

    def rise(mistake: str) -> float:
        return float((state.map_from_client @ _undone(mistake, view.map_from_camera))[2, :3] @ towards_camera)

    if members.mean() < _TABLE_SHARE or rise("none") > _LEVEL:
        return
    if mistake := next((code for code in _POSE_MISTAKES if rise(code) > _LEVELLED), None):
        if abs(rise("none")) > _WALL or members.mean() > _WALL_SHARE:
            state.warn(mistake, _POSE_MISTAKES[mistake])
    elif abs(rise("none")) > _WALL:
        state.warn(
            "wrong_up",
            f"The table is not level under the camera. Check `up`. Otherwise: {_AXES} Or: {_INVERSE}",
        )
