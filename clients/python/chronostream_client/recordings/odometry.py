"""RGB-D odometry, for a camera that moves and reports no poses. It drifts: it closes no loops."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import cv2
import numpy as np

from chronostream_client.errors import InputError, Skip
from chronostream_client.frames import Frame, Loader
from chronostream_client.pictures import Pixels
from chronostream_client.poses import Floats, inverse, turn_deg
from chronostream_client.recordings.extras import require
from chronostream_client.recordings.placing import at_origin, placed
from chronostream_client.recordings.recording import Recording
from chronostream_client.recordings.registration import PosedRgbd
from chronostream_client.recordings.views import PosedDepth, agreement

_WIDTH = 320
_MAX_RANGE_M = 6.0
_KEYFRAME_SHIFT_M, _KEYFRAME_TURN_DEG = 0.1, 8.0
_KEYFRAMES_KEPT = 30
_KEYFRAMES_TRIED = 3
_LEAST_AGREEMENT = 0.6
_LEAST_MATCHES = 12


@dataclass(frozen=True, eq=False)
class _Sight:
    view: PosedDepth
    """Its pose is unknown, and left at the origin, until it is tracked."""
    image: Any
    corners: Floats
    descriptors: Pixels | None


class Odometry:
    """Features give a first guess, which lets Open3D's dense alignment follow fast turns."""

    def __init__(self) -> None:
        self._open3d = require("open3d", "geometry")
        self._orb = cv2.ORB.create(800, fastThreshold=7, edgeThreshold=15, patchSize=21)
        self._keyframes: deque[_Sight] = deque(maxlen=_KEYFRAMES_KEPT)
        self._latest: Floats = np.eye(4)

    def track(self, frame: Frame) -> Floats | None:
        """World-from-colour-camera, where the world is the first depth camera. None: lost for now."""
        colored = PosedRgbd.of(at_origin(frame), _WIDTH)
        if colored is None or np.count_nonzero(colored.view.depth_m) < 0.05 * colored.view.depth_m.size:
            return None
        sight = self._sight(colored)
        pose = self._locate(sight) if self._keyframes else np.eye(4)
        if pose is None:
            return None
        self._latest = pose
        if all(_distance(keyframe.view.pose, pose) > 1 for keyframe in self._keyframes):
            self._keyframes.append(replace(sight, view=replace(sight.view, pose=pose)))
        return pose @ inverse(colored.view.pose)

    def _locate(self, sight: _Sight) -> Floats | None:
        nearest = sorted(self._keyframes, key=lambda keyframe: _distance(keyframe.view.pose, self._latest))
        guess = next(
            (pose for keyframe in nearest if (pose := _by_features(keyframe, sight)) is not None), None
        )
        for start in (pose for pose in (guess, self._latest) if pose is not None):
            nearest.sort(key=lambda keyframe: _distance(keyframe.view.pose, start))
            for keyframe in nearest[:_KEYFRAMES_TRIED]:
                pose = self._refine(keyframe, sight, start)
                views = [replace(sight.view, pose=pose), keyframe.view]
                if (agreement(views, [(0, 1)]) or 0) >= _LEAST_AGREEMENT:
                    return pose
        return None

    def _refine(self, keyframe: _Sight, sight: _Sight, start: Floats) -> Floats:
        odometry, tensor = self._open3d.t.pipelines.odometry, self._open3d.core.Tensor
        has_color = sight.descriptors is not None and keyframe.descriptors is not None
        try:
            result = odometry.rgbd_odometry_multi_scale(
                sight.image,
                keyframe.image,
                tensor(sight.view.intrinsics.matrix),
                tensor(inverse(keyframe.view.pose) @ start),
                depth_scale=1.0,
                depth_max=_MAX_RANGE_M,
                criteria_list=[odometry.OdometryConvergenceCriteria(steps) for steps in (10, 6, 4)],
                method=odometry.Method.Hybrid if has_color else odometry.Method.PointToPlane,
            )
        except RuntimeError:  # The two have too little in common.
            return start
        pose: Floats = keyframe.view.pose @ result.transformation.numpy()
        return pose if np.isfinite(pose).all() else start

    def _sight(self, colored: PosedRgbd) -> _Sight:
        view, geometry = replace(colored.view, pose=np.eye(4)), self._open3d.t.geometry
        rgb = np.zeros((*view.depth_m.shape, 3), np.uint8) if colored.rgb is None else colored.rgb
        found, descriptors = self._orb.detectAndCompute(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), None)
        image = geometry.RGBDImage(geometry.Image(rgb), geometry.Image(view.depth_m))
        return _Sight(view, image, np.array([corner.pt for corner in found]).reshape(-1, 2), descriptors)


def _distance(first: Floats, second: Floats) -> float:
    """In units of the spacing of keyframes."""
    shift_m = float(np.linalg.norm(first[:3, 3] - second[:3, 3]))
    return max(shift_m / _KEYFRAME_SHIFT_M, turn_deg(first, second) / _KEYFRAME_TURN_DEG)


def _by_features(keyframe: _Sight, sight: _Sight) -> Floats | None:
    if keyframe.descriptors is None or sight.descriptors is None:
        return None
    matches = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(keyframe.descriptors, sight.descriptors)
    columns, rows = keyframe.corners[[match.queryIdx for match in matches]].round().astype(int).T
    points = keyframe.view.intrinsics.points(keyframe.view.depth_m)[rows, columns]
    measured = points[:, 2] > 0
    if measured.sum() < _LEAST_MATCHES:
        return None
    pixels = sight.corners[[match.trainIdx for match in matches]][measured]
    solved, turn, shift, inliers = cv2.solvePnPRansac(
        points[measured], pixels, sight.view.intrinsics.matrix, None, iterationsCount=500, reprojectionError=3
    )
    if not solved or len(inliers) < _LEAST_MATCHES:
        return None
    camera_from_keyframe = np.eye(4)
    camera_from_keyframe[:3] = np.hstack([cv2.Rodrigues(turn)[0], shift])
    return keyframe.view.pose @ inverse(camera_from_keyframe)


def follow_odometry(recording: Recording) -> None:
    """Each frame is tracked once, however many passes are made over the recording."""
    odometry, loaders = Odometry(), recording.loaders
    poses: list[Floats | None] = []

    def place(pose: Floats | None, load: Loader) -> Frame:
        frame = load()
        if pose is None:
            raise Skip("lost pose")
        return placed(pose, frame)

    def live(load: Loader) -> Frame:
        frame = load()
        return place(odometry.track(frame), lambda: frame)

    def tracked() -> Iterator[Loader]:
        if recording.count is None:  # A camera gives new frames at each pass.
            yield from (partial(live, load) for load in loaders())
            return
        for index, load in enumerate(loaders()):
            if index == len(poses):
                try:
                    poses.append(odometry.track(load()))
                except (Skip, InputError):
                    poses.append(None)
            yield partial(place, poses[index], load)

    recording.loaders = tracked
