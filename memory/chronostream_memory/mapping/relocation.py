"""Moving submaps, with all that belongs to them. It is the map that was wrong, so no object has `moved`."""

from collections.abc import Mapping

import numpy as np
from msgspec.structs import replace

from chronostream_memory.geometry.arrays import Pose, vec3
from chronostream_memory.geometry.poses import Transform, invert, transform
from chronostream_memory.graph.origins import moved_observer
from chronostream_memory.mapping.submaps import Submaps
from chronostream_memory.tracking.state.atlas import OriginState
from chronostream_memory.tracking.state.fold_state import FoldState
from chronostream_memory.tracking.state.track import Track


def move_submaps(
    state: FoldState, submaps: Submaps, map: int, moves: Mapping[int, Pose], into: int
) -> list[Track]:
    """Moves some of a map's submaps, and their objects, which it gives. `into` may be the same map."""
    for id, move in moves.items():
        own = state.atlas.submaps[id]
        pose = Transform.of(move @ own.submap.map_from_submap.matrix)
        submaps.revise(own, replace(own.submap, map=into, map_from_submap=pose))
    moved = []
    for track in state.everything(map):
        departure = track.departure
        if (submap := track.presence.submap) is not None and submap in moves:
            move_track(state, track, moves[submap], into)
            moved.append(track)
        if into == map and departure and departure.origin and departure.submap not in (None, submap):
            origin = departure.origin.transformed(moves.get(departure.submap, np.eye(4)))
            track.revise_departure(origin=origin)
    return moved


def move_track(state: FoldState, track: Track, move: Pose, into: int) -> None:
    track.relocate(move)
    state.transfer(track, into)
    del state.were[track.number]  # Or what rides on it would be moved again.


def move_origin(
    state: FoldState, origin: OriginState, move: Pose, into: int, only: str | None = None
) -> None:
    """With its cameras (or `only` one), its gripper, and the actions under way there."""
    ledger, was_in = state.ledger, origin.map
    origin.client_from_map, origin.declared_from_map = (
        Transform.of(each.matrix @ invert(move))
        for each in (origin.client_from_map, origin.declared_from_map)
    )
    origin.map = into
    state.atlas.touch("origin", origin.name)
    state.publish_origins()
    for name, camera in sorted(state.cameras.items()):
        if (camera.origin, camera.map) == (origin.name, was_in) and only in (None, name):
            _move_camera(state, name, move, into)
    gripper = ledger.gripper
    if gripper and gripper.origin == origin.name:
        pose = Transform.of(move @ gripper.map_from_gripper.matrix)
        ledger.gripper = state.change.gripper = replace(gripper, map_from_gripper=pose, map=into)
        ledger.arm = [(*vec3(transform(move, sphere[:3])), sphere[3]) for sphere in ledger.arm]
    if state.drives(origin):
        state.change.voids_actions = True
        for action in ledger.actions:
            action.origin, action.release = (
                box and box.transformed(move) for box in (action.origin, action.release)
            )
            action.path = [vec3(transform(move, point)) for point in action.path]


def _move_camera(state: FoldState, name: str, move: Pose, into: int) -> None:
    camera = state.camera(name)
    was_in, camera.map = camera.map, into
    if camera.observer is None or camera.observer.map != was_in:
        return
    camera.observer = moved_observer(camera.observer, move, into)
    state.change.relocated += (camera.observer,)
    camera.path_anchor, camera.posed_at = camera.observer.position[:2], None
    camera.mapped_from, camera.colored_from = (
        pose and Transform.of(move @ pose.matrix) for pose in (camera.mapped_from, camera.colored_from)
    )
    if camera.recent:
        camera.recent.map_from_camera = Transform.of(move @ camera.recent.map_from_camera.matrix)
    if last := state.keyframes.get(name):
        state.keep_keyframe(
            name, replace(last, map_from_camera=Transform.of(move @ last.map_from_camera.matrix))
        )
