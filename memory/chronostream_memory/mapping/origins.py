"""Origins: each tracker's world frame is in one map. A new one has a map to itself until it is aligned."""

from collections.abc import Sequence

from msgspec.structs import replace

from chronostream_memory.geometry.arrays import Pose
from chronostream_memory.geometry.poses import Transform, invert, make_pose, transform
from chronostream_memory.graph.inputs import MAIN, Correction, Detection, Frame, Input, Robot
from chronostream_memory.graph.model import Merger
from chronostream_memory.graph.origins import moved_ground
from chronostream_memory.mapping import reconciling, relocation
from chronostream_memory.mapping.submaps import Submaps
from chronostream_memory.tracking import visibility
from chronostream_memory.tracking.state.atlas import Break, OriginState, Search, SubmapState
from chronostream_memory.tracking.state.fold_state import FoldState
from chronostream_memory.tracking.state.ledger import CameraState

MAX_ORIGINS = 64
"""Then the one longest unused is dropped. What it saw stays, and it is aligned afresh if it comes back."""
WARN_FOR_S = 60.0
"""An origin that has been silent for longer is warned of only if replies are in its frame."""
FAR_ZERO_M = 1000.0
"""Surfaces are in single precision, which farther out than this loses tenths of a millimetre."""
ALIGNED_VARIANCE_M2 = 0.03**2


def enter(state: FoldState, name: str | None, client_from_upright: Transform) -> None:
    """Makes an input's origin the current one. An input that has none takes the robot's, or a camera's."""
    atlas = state.atlas
    if name is None:
        used = [state.ledger.gripper.origin] if state.ledger.gripper else []
        name = next((each for each in (*used, _first_used(state)) if each in atlas.origins), None)
        name = name or min(atlas.origins, default=MAIN)
    if is_new := name not in atlas.origins:
        atlas.origins[name] = OriginState(name, _vacant_map(state), client_from_upright, client_from_upright)
    state.enter(atlas.origins[name])
    state.origin.used_t = state.t
    atlas.touch("origin", name)
    if is_new:
        _drop_excess(state)
        state.publish_origins()


def center(state: FoldState, input: Input, detections: Sequence[Detection]) -> None:
    """Puts a new map's zero near the first position in it, if the client's is far from that."""
    origin = state.origin
    pose = input.world_from_gripper if isinstance(input, Robot) else None
    pose = input.pose if isinstance(input, Frame) and not input.tracking_lost else pose
    given = next((each.box3d.center for each in detections if each.box3d), None)
    if origin.placed or (position := given if pose is None else pose[:3, 3]) is None:
        return
    origin.placed, in_map = True, transform(state.map_from_client, position)
    if abs(in_map).max() > FAR_ZERO_M:
        state.move_client_frame(origin.client_from_map.matrix @ make_pose(in_map.round()))
        origin.declared_from_map = origin.client_from_map


def seat(state: FoldState, name: str) -> CameraState:
    """A camera, which begins afresh if its last frame was of another origin."""
    camera, origin = state.camera(name), state.origin
    state.ledger.first_camera = state.ledger.first_camera or name
    if (camera.origin, camera.map) != (origin.name, origin.map):
        if camera.frame_t is not None:
            _leave(state, name, camera.map)
        camera = state.cameras[name] = CameraState(
            camera.observer, origin=origin.name, map=origin.map, live_since=state.t
        )
    return camera


def correct(state: FoldState, correction: Correction) -> None:
    origin = state.origin
    state.move_client_frame(correction.new_from_old @ origin.client_from_map.matrix)
    origin.declared_from_map = origin.client_from_map
    for name in [name for name, camera in state.cameras.items() if camera.origin == origin.name]:
        state.camera(name).baseline = None
    if state.drives(origin):
        state.change.voids_actions = True
        for action in state.ledger.actions:
            action.end = correction.t if action.end is None else action.end


def split(state: FoldState, submaps: Submaps, camera: str, since: Break) -> None:
    """The client changed its frame unannounced, at a break. What it has seen since gets a map to itself.

    The name stays with the client. The frame that it had before is kept under the name and a number.
    """
    atlas, origin, begun = state.atlas, state.origin, since.submaps
    former = OriginState(
        f"{origin.name}#{len(atlas.maps)}", origin.map, origin.client_from_map, origin.declared_from_map
    )
    former.placed, former.used_t = True, origin.used_t - WARN_FOR_S
    atlas.origins[former.name] = former
    atlas.touch("origin", former.name)
    into, unmoved = atlas.add_map(), Transform().matrix
    relocation.move_submaps(state, submaps, former.map, dict.fromkeys(begun, unmoved), into)
    for id in begun:
        atlas.submaps[id].links = {other: v for other, v in atlas.submaps[id].links.items() if other in begun}
    moved = {track.id for track in state.everything(into)}
    state.change.revised += tuple(replace(event, map=into) for event in since.events if event.object in moved)
    _leave(state, camera, former.map)
    relocation.move_origin(state, origin, unmoved, into, only=camera)
    origin.tied = {id: at_m for id, at_m in origin.tied.items() if id in begun}
    origin.last_break = origin.doubt = None
    _drop_excess(state)
    state.publish_origins()


def merge(state: FoldState, submaps: Submaps, other: int, other_from_own: Pose) -> None:
    """Makes one map of the current origin's and another. The older keeps its frame."""
    atlas, own = state.atlas, state.origin.map
    into, map, move = (other, own, other_from_own) if other < own else (own, other, invert(other_from_own))
    sides = [(atlas.submaps_of(each), state.everything(each)) for each in (map, into)]
    (moved, arrivals), (kept, _) = sides
    aligned = sorted(name for name, origin in atlas.origins.items() if origin.map == map)
    relocation.move_submaps(state, submaps, map, dict.fromkeys((each.id for each in moved), move), into)
    for track in state.everything(map):
        relocation.move_track(state, track, move, into)
    for name in aligned:
        relocation.move_origin(state, atlas.origins[name], move, into)
    _note_merger(state, Merger(map, into, Transform.of(move)))
    state.origin.search = Search()
    _link_nearest(state, submaps, kept if map == own else moved)
    whose = " and ".join(repr(name) for name in aligned) or "of an earlier visit"
    state.emit("localized", f"The origin {whose} was aligned with the map.")

    reconciling.merge_doubles(state, arrivals)
    for (older, tracks), (newer, _) in (sides, sides[::-1]):
        if newer:
            since, surfaces = min(each.first_t for each in newer), submaps.surfaces(newer)
            unseen = [
                each for each in tracks if each.number in state.tracks and each.presence.present < since
            ]
            reconciling.vacate_seen_through(state, unseen, surfaces)
            submaps.outdate([each for each in older if each.last_t < since], surfaces)


def maps_in_use(state: FoldState) -> list[int]:
    """Oldest first."""
    mapped = {each.submap.map for each in state.atlas.submaps.values()}
    return [map for map in state.atlas.maps if map in mapped or state.has_tracks(map)]


def warn_of_unaligned(state: FoldState) -> None:
    names = []
    if len({origin.map for origin in state.atlas.origins.values()}) > 1 or state.origin.map:
        home, first = min(maps_in_use(state), default=None), _first_used(state)
        names = [
            repr(name)
            for name, origin in sorted(state.atlas.origins.items())
            if home not in (None, origin.map) and (name == first or state.t - origin.used_t < WARN_FOR_S)
        ]
    state.warn(
        "not_localized",
        f"The origin {' and '.join(names)} is not aligned with the map yet, so what it sees is kept apart. "
        "Look round at furniture that the session has seen before."
        if names
        else None,
    )


def _first_used(state: FoldState) -> str | None:
    camera = state.cameras.get(state.ledger.first_camera or "")
    return camera.origin if camera else None


def _vacant_map(state: FoldState) -> int:
    """A new one, unless the only origin so far has placed nothing: it was made for an input that had none."""
    atlas = state.atlas
    if list(atlas.origins) == [MAIN] and not (state.cameras or state.ledger.gripper or state.tracks):
        atlas.touch("origin", MAIN)
        return atlas.origins.pop(MAIN).map
    return atlas.add_map()


def _drop_excess(state: FoldState) -> None:
    origins = state.atlas.origins
    if len(origins) > MAX_ORIGINS:
        _, name = min((each.used_t, name) for name, each in origins.items() if each is not state.origin)
        del origins[name]
        state.atlas.touch("origin", name)


def _leave(state: FoldState, camera: str, map: int) -> None:
    """A camera no longer sees a map's objects, and its client's ids for them have lapsed."""
    for track in state.everything(map):
        if camera in track.visibility.views:
            visibility.report(state, track, camera, state.t, "out_of_view", in_sight=False)
        if camera in track.identity.hints:
            track.hint(camera, None)


def _note_merger(state: FoldState, merger: Merger) -> None:
    maps, move = state.atlas.maps, merger.into_from_map.matrix
    gone, kept = maps[merger.map], maps[merger.into]
    if gone.ground and not kept.ground:
        kept.ground = state.change.ground = moved_ground(gone.ground, move, merger.into)
        kept.ground_weight = gone.ground_weight
    earlier = (each.merger for each in maps.values() if each.merger and each.merger.into == merger.map)
    onward = [
        replace(each, into=merger.into, into_from_map=Transform.of(move @ each.into_from_map.matrix))
        for each in earlier
    ]
    state.change.merged = (*onward, merger)
    for each in state.change.merged:
        maps[each.map].merger = each
        state.atlas.touch("map", each.map)
    state.atlas.touch("map", merger.into)


def _link_nearest(state: FoldState, submaps: Submaps, others: Sequence[SubmapState]) -> None:
    if state.origin.submap is not None and others:
        own, ids = state.atlas.submaps[state.origin.submap], {each.id for each in others}
        nearest = next(
            each for each in submaps.near(state.origin.map, own.center, float("inf")) if each.id in ids
        )
        submaps.link(own.id, nearest.id, ALIGNED_VARIANCE_M2)
