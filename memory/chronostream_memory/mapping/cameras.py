"""Each camera's track through the map, and the ground under it."""

import math

import cv2
import numpy as np
from msgspec.structs import replace

from chronostream_memory.geometry.arrays import Pose, vec3
from chronostream_memory.geometry.planes import Level, flat_cells, levels
from chronostream_memory.geometry.poses import Transform, angle_between_deg
from chronostream_memory.graph.inputs import Frame
from chronostream_memory.graph.model import Ground, Observer
from chronostream_memory.graph.profiles import Profile
from chronostream_memory.tracking.depth_view import DepthView
from chronostream_memory.tracking.state.fold_state import FoldState
from chronostream_memory.tracking.state.ledger import CameraState

_SMOOTHING_S = 0.25
_GROUND_SAMPLES = 1200
_TABLE_HEIGHT_M = 0.3  # A level this far below the floor shows that to have been a table.
_VERTICAL = 0.99
_LEVEL_BAND = 0.6  # Contact distances within which points are one level.
_LEVEL_ONE_IN = 40  # A level holds one in so many samples.
_LARGE_LEVEL = 0.3  # Of the largest level: a smaller one is no table.
_GROUND_VIEWS = 10.0  # The ground's height is the mean of so many views.


def observer_at(state: FoldState, camera: CameraState, frame: Frame, map_from_camera: Pose) -> Observer:
    """The camera's state once it has moved to this pose."""
    before, position = camera.observer, vec3(map_from_camera[:3, 3])
    heading_deg = _heading_deg(map_from_camera)
    intrinsics = frame.depth.intrinsics if frame.depth else frame.color.intrinsics if frame.color else None
    pose = Transform.of(map_from_camera)
    origin, profile = state.origin, state.profile
    fresh = Observer(
        frame.camera, frame.t, pose, heading_deg, intrinsics=intrinsics, origin=origin.name, map=origin.map
    )
    if before is None:
        return fresh
    if (before.origin, before.map) != (origin.name, origin.map):  # Its last pose says nothing of its motion.
        return replace(fresh, path_m=before.path_m)
    turn_deg = (heading_deg - before.heading_deg + 180) % 360 - 180
    velocity, turn_rate, elapsed_s = before.velocity_mps, before.turn_rate_dps, frame.t - before.t
    if elapsed_s > 0:
        rate = min(1.0, elapsed_s / _SMOOTHING_S)
        steps = zip(velocity, position, before.position, strict=True)
        velocity = vec3(old + rate * ((a - b) / elapsed_s - old) for old, a, b in steps)
        turn_rate += rate * (turn_deg / elapsed_s - turn_rate)
    # Jitter would add up to metres while standing still, so the path grows in strides.
    stride_m = math.dist(position[:2], camera.path_anchor or before.position[:2])
    path_m = before.path_m + (stride_m if stride_m >= profile.motion.still_m else 0.0)
    heading_deg = before.heading_deg + turn_deg
    return replace(
        fresh,
        heading_deg=heading_deg,
        path_m=path_m,
        velocity_mps=velocity,
        turn_rate_dps=turn_rate,
        intrinsics=intrinsics or before.intrinsics,
    )


def move(state: FoldState, camera: CameraState, observer: Observer) -> None:
    before = camera.observer
    if before and observer.t < before.t:
        state.change.past_observer = observer
        return
    if before is None or camera.path_anchor is None or observer.path_m > before.path_m:
        camera.path_anchor = observer.position[:2]
        state.ledger.odometer_m += observer.path_m - (before.path_m if before else 0.0)
    camera.observer = state.change.observer = observer


def reseat(state: FoldState, camera: CameraState, view: DepthView) -> None:
    """Puts the camera where a corrected pose has it, which is no travel."""
    pose = Transform.of(view.map_from_camera)
    if camera.observer and camera.recent:
        camera.observer = state.change.observer = replace(camera.observer, map_from_camera=pose)
        camera.recent.map_from_camera, camera.path_anchor = pose, pose.position[:2]


def has_moved(before: Transform, map_from_camera: Pose, profile: Profile) -> bool:
    """Whether the viewpoint is a new one."""
    return (
        math.dist(before.position, map_from_camera[:3, 3]) >= profile.keyframes.step_m
        or angle_between_deg(before.matrix, map_from_camera) >= profile.keyframes.turn_deg
    )


def sweep_is_due(camera: CameraState, view: DepthView, profile: Profile, has_color: bool) -> bool:
    """At a new viewpoint, and at an old one now and then."""
    since = camera.colored_from if has_color else camera.mapped_from
    return (
        since is None
        or camera.mapped_from is None
        or view.t - camera.mapped_t >= profile.keyframes.max_gap_s
        or has_moved(since, view.map_from_camera, profile)
    )


def find_ground(state: FoldState, view: DepthView) -> None:
    if level := _ground_in(state, view):
        _take_ground(state, level)


def _heading_deg(map_from_camera: Pose) -> float:
    ahead = map_from_camera[:3, 2]
    if abs(ahead[2]) > _VERTICAL:  # Looking straight down or up, the top of the picture shows the way.
        ahead = map_from_camera[:3, 1] * ahead[2]
    return math.degrees(math.atan2(ahead[1], ahead[0]))


def _ground_in(state: FoldState, view: DepthView) -> Level | None:
    points, depths = DepthView.recalled(view.coarse(_GROUND_SAMPLES), view).lift_all()
    flat = points[flat_cells(points, depths) & (points[..., 2] < view.position[2])]
    found = levels(flat, _LEVEL_BAND * state.profile.contact_m, _GROUND_SAMPLES // _LEVEL_ONE_IN)
    if not found:
        return None
    if state.profile.mapping.ground == "floor":
        return min(found, key=lambda level: level.z_m)
    # The floor beside a table may fill more of the picture than the table does.
    return max(
        (level for level in found if len(level.points) >= _LARGE_LEVEL * len(found[0].points)),
        key=lambda level: level.z_m,
    )


def _take_ground(state: FoldState, level: Level) -> None:
    own, weight = state.atlas.maps[state.origin.map], float(len(level.points))
    state.atlas.touch("map", state.origin.map)
    floor = state.profile.mapping.ground == "floor"
    ground, corners, z_m = own.ground, level.points[:, :2], level.z_m
    if ground and abs(z_m - ground.z_m) <= 2 * state.profile.contact_m:
        z_m = ground.z_m + (z_m - ground.z_m) * weight / (weight + own.ground_weight)
        corners = np.concatenate([corners, np.array(ground.outline, np.float32)])
        weight = min(weight + own.ground_weight, _GROUND_VIEWS * _GROUND_SAMPLES)
    elif ground and not (floor and z_m < ground.z_m - _TABLE_HEIGHT_M):
        # Another level takes over only by outweighing this one, but in a room a floor beats a table at once.
        if not floor or z_m < ground.z_m:
            own.ground_weight -= weight
        if own.ground_weight > 0:
            return
    hull = cv2.approxPolyDP(
        cv2.convexHull(np.ascontiguousarray(corners, np.float32)), state.profile.contact_m, True
    )
    own.ground = state.change.ground = Ground(
        z_m, tuple((x, y) for x, y in hull.reshape(-1, 2).tolist()), state.origin.map
    )
    own.ground_weight = weight
