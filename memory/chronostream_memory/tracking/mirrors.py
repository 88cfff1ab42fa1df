"""Mirrors. Depth goes through one, and shows a second room with a twin of each thing.

A mirror is found where a thing has such a twin behind an opening that has wall at both sides and below it.
It becomes an object, and from then on depth ends at its glass. A client may also give one as a `box3d`.
"""

import math
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from chronostream_memory.geometry import surfaces
from chronostream_memory.geometry.arrays import Floats, Points
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.graph.appearance import recognition_gap, size_ratio
from chronostream_memory.preemption import yielding
from chronostream_memory.tracking import capacity, lifecycle, shapes
from chronostream_memory.tracking.depth_view import DepthView
from chronostream_memory.tracking.sightings import FEWEST_POINTS, Sighting
from chronostream_memory.tracking.state.fold_state import FoldState
from chronostream_memory.tracking.state.track import Track

LABEL = "mirror"
# Looser gates find more mirrors, and take a hatch with like things at both sides for one.
_SAMPLES = 3000
_NEAR_PLANE_M, _ON_PLANE_M = 0.15, 0.04  # From the twins' bisector, and then from the wall fitted there.
_WALL_SHARE, _WALL_HEIGHT_M = 0.12, 0.8  # The wall fills so much of the picture, and is at least so high.
_SHEET = 0.8  # Of the points near its plane, this share is on it. Other things only cross it.
_WIDEST_M = 2.5
_LEAST_SIDE_M = 0.3  # Of a mirror, and between twins.
_REFLECTED = 0.8  # The share of the twin that must land in the thing's box.
_MAX_TWINS = 12  # For each sighting. A crowd of like things gives no mirror away.
_SAME_SIZE = 1.5
_THICKNESS_M = 0.02


def covered(state: FoldState, view: DepthView) -> DepthView:
    """The view with each known mirror as a solid pane."""
    for mirror in _in_view(state, view):
        k, box, depth_m = view.intrinsics, mirror.box, view.depth_m
        thin = int(np.argmin(box.size))
        columns, rows = np.meshgrid(
            np.arange(k.width, dtype=np.float32), np.arange(k.height, dtype=np.float32)
        )
        rays = k.unproject(columns, rows, np.ones_like(rows)) @ (view.map_from_camera[:3, :3].T @ box.axes)
        eye = box.local(view.position)
        with np.errstate(divide="ignore", invalid="ignore"):
            pane_m = -eye[thin] / rays[..., thin]
            on_it = (np.abs(eye + rays * pane_m[..., None]) <= np.divide(box.size, 2) + 1e-3).all(axis=2)
        through = on_it & (pane_m > 0) & ((depth_m > pane_m) | (depth_m == 0))
        view = replace(view, depth_m=np.where(through, pane_m, depth_m).astype(np.float32))
    return view


def without_reflections(state: FoldState, view: DepthView, sightings: list[Sighting]) -> list[Sighting]:
    """In a covered view, they lie flat on the pane."""
    panes = [mirror.box for mirror in _in_view(state, view)] if sightings else []
    return [
        s
        for s in sightings
        if all(surfaces.share_within(s.surface, p, _ON_PLANE_M) < _REFLECTED for p in panes)
    ]


def discover(state: FoldState, view: DepthView, sightings: Sequence[Sighting]) -> bool:
    """Adds a mirror if this keyframe gives one away."""
    if not state.profile.shapes.furniture:
        return False
    things: list[Sighting | Track] = [
        *sightings,
        *(t for t in state.active() if t.confirmed and not t.departure),
    ]
    points: Points | None = None
    tops_m = np.array([thing.box.top_m for thing in things])
    ranges_m = np.array([math.dist(thing.box.center, view.position) for thing in things])
    labels = np.array([thing.label for thing in things], object)
    for place, twin in yielding(enumerate(sightings)):
        level = abs(tops_m - tops_m[place]) < state.profile.contact_m
        nearer = np.flatnonzero(level & (ranges_m + _LEAST_SIDE_M < ranges_m[place]))
        for thing in (things[each] for each in nearer[labels[nearer] == twin.label][:_MAX_TWINS]):
            if not _look_alike(state, twin, thing):
                continue
            if points is None:
                points = DepthView.recalled(view.coarse(_SAMPLES), view).surface()[:, :3]
            if pane := _pane_between(state, view, points, twin, thing):
                return _add(state, view, pane)
    return False


def _in_view(state: FoldState, view: DepthView) -> list[Track]:
    given = (track for track in state.where(view.slots_in_view) if track.shape.given and track.confirmed)
    return [track for track in given if track.label.lower().rpartition(" ")[2] == LABEL and not track.gone]


def _look_alike(state: FoldState, twin: Sighting, thing: Sighting | Track) -> bool:
    same_size = 1 / _SAME_SIZE < size_ratio(twin.box, thing.box) < _SAME_SIZE
    return same_size and recognition_gap(state.profile, twin, thing) < 1


def _pane_between(
    state: FoldState, view: DepthView, points: Points, twin: Sighting, thing: Sighting | Track
) -> Box | None:
    floor_m = thing.box.bottom_m if state.ground_z_m is None else state.ground_z_m
    raised = points[points[:, 2] > floor_m + 2 * state.profile.contact_m]
    middle = np.add(twin.box.center, thing.box.center)[:2] / 2
    normal = np.subtract(twin.box.center, thing.box.center)[:2]
    normal /= np.linalg.norm(normal)
    for within_m in (_NEAR_PLANE_M, _NEAR_PLANE_M, _ON_PLANE_M):
        wall = raised[np.abs((raised[:, :2] - middle) @ normal) < within_m]
        if len(wall) < _WALL_SHARE * _SAMPLES or np.ptp(wall[:, 2]) < _WALL_HEIGHT_M:
            return None
        middle, fitted = wall[:, :2].mean(axis=0), np.linalg.eigh(np.cov(wall[:, :2].T))[1][:, 0]
        normal = fitted * math.copysign(1.0, fitted @ normal)
    if len(wall) < _SHEET * np.count_nonzero(np.abs((raised[:, :2] - middle) @ normal) < _NEAR_PLANE_M):
        return None
    reflected = twin.surface.copy()
    reflected[:, :2] -= 2 * np.outer((reflected[:, :2] - middle) @ normal, normal)
    if surfaces.share_within(reflected, thing.box, 2 * state.profile.contact_m) < _REFLECTED:
        return None
    return _opening(view, wall, middle, normal, np.array(twin.token.center))


def _opening(view: DepthView, wall: Points, middle: Floats, normal: Floats, behind: Floats) -> Box | None:
    """The gap in the wall through which a point is seen. None for a doorway, which has no wall below it."""
    eye, along = np.array(view.position), np.array([-normal[1], normal[0]])
    crossing = eye + (behind - eye) * ((middle - eye[:2]) @ normal) / ((behind - eye)[:2] @ normal)
    across, up = (wall[:, :2] - crossing[:2]) @ along, wall[:, 2] - crossing[2]
    level = across[np.abs(up) < _NEAR_PLANE_M]
    if not (level < 0).any() or not (level > 0).any():
        return None
    left, right = level[level < 0].max(), level[level > 0].min()
    between = up[np.abs(across - (left + right) / 2) < (right - left) / 4]
    if not _LEAST_SIDE_M < right - left < _WIDEST_M or np.count_nonzero(between < 0) < FEWEST_POINTS:
        return None
    if np.ptp(across[(across > left) & (across < right) & (up < 0)]) < (right - left) / 2:
        return None  # The wall below must run across, but for what stands before it.
    low, high = between[between < 0].max(), between[between > 0].min(initial=up.max())
    center = (*(crossing[:2] + along * (left + right) / 2), crossing[2] + (low + high) / 2)
    size = (float(right - left), _THICKNESS_M, float(high - low))
    return Box.upright(center, size, math.atan2(along[1], along[0]))


def _add(state: FoldState, view: DepthView, pane: Box) -> bool:
    if not capacity.make_room(state):
        return False
    side = math.copysign(1.0, pane.local(view.position)[1])
    for track in state.where(view.slots_in_view):
        seen_from = track.visibility.seen_from
        if seen_from and pane.local(seen_from)[1] * side > 0 and _is_seen_through(pane, view, track.box):
            lifecycle.evict(state, track)
    mirror = state.add(pane, view.t)
    mirror.describe({LABEL: 1.0}, mirror.appearance)
    mirror.reshape(replace(mirror.shape, given=True, voxel_m=max(pane.size) / 4), shapes.interior(pane))
    lifecycle.confirm(state, mirror)
    return True


def _is_seen_through(pane: Box, view: DepthView, box: Box) -> bool:
    eye, point = pane.local(view.position), pane.local(box.center)
    if eye[1] * point[1] >= 0 or abs(point[1]) < _NEAR_PLANE_M:
        return False
    return bool(
        abs((eye + (point - eye) * eye[1] / (eye[1] - point[1]))[0]) < pane.size[0] / 2 + box.radius_m
    )
