"""World boxes that a client gives: objects at once, with no pixels needed."""

import math
from collections.abc import Sequence

from msgspec.structs import replace

from chronostream_memory.geometry import footprints
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.graph.appearance import size_ratio
from chronostream_memory.graph.inputs import Detection, Frame
from chronostream_memory.graph.profiles import WATCHED_GAP_S
from chronostream_memory.preemption import yielding
from chronostream_memory.tracking import capacity, hints, late, lifecycle, motion, shapes
from chronostream_memory.tracking.assignment import assign_among
from chronostream_memory.tracking.likely_pairs import likely_pairs
from chronostream_memory.tracking.sightings import token_of_box
from chronostream_memory.tracking.state.fold_state import FoldState
from chronostream_memory.tracking.state.ledger import CameraState
from chronostream_memory.tracking.state.track import Track

# Wider gates follow a box through more change, and take more neighbours for each other.
_SAME_SIZE = 0.1  # For a box that turns up elsewhere.
_STILL_MPS = 0.02
_STILL_DPS = 1
_JUMP_COST = 3.0  # Of leaving a rest on an id's word alone. Any match in place costs less.
_DISOWNED_COST = 4.0  # Of staying in place when its own id is elsewhere, so that two can trade places.
_REACH = 0.25  # Of its radius: how far a box at rest may shift.
_OVERLAPS = 0.2  # The share of the larger box that two must have in common.
_MIN_RATIO = 0.7
_MAX_RATIO = 1.4
_ROUNDS = 4  # In a heap, a box may find its likest tracks all taken, and looks again among the rest.


def admit(state: FoldState, frame: Frame, detections: Sequence[Detection]) -> dict[int, Track]:
    """The track of each detection that has a `box3d`, by its index."""
    given = yielding(enumerate(detections))
    boxes = {index: each.box3d.transformed(state.map_from_client) for index, each in given if each.box3d}
    stale = late.superseded(state, [(detections[index].label, box) for index, box in boxes.items()])
    boxes = dict(pair for place, pair in enumerate(boxes.items()) if place not in stale)
    if not boxes:
        return {}
    owners = _in_place(state, frame, detections, boxes)
    owners |= _moved(
        state, frame, detections, {i: box for i, box in boxes.items() if i not in owners}, owners
    )
    for index, track in yielding(sorted(owners.items())):  # These go first, lest one of them gives way.
        _update(state, frame, track, detections[index], boxes[index])
    new = [index for index in boxes if index not in owners]
    for index in yielding(new[: capacity.make_room(state, len(new))]):
        owners[index] = state.add(boxes[index], frame.t)
        _update(state, frame, owners[index], detections[index], boxes[index])
    return owners


def _in_place(
    state: FoldState, frame: Frame, detections: Sequence[Detection], boxes: dict[int, Box]
) -> dict[int, Track]:
    """The boxes that are where a track is, or could have got to, or that have its id."""
    hinted = {
        index: track
        for index in boxes
        if (hint := detections[index].track) is not None and (track := state.hinted(frame.camera, hint))
        if track.presence.map == state.origin.map
    }
    claimed = set(hinted.values())
    moving = [track for track in state.active() + state.missing() if track.departure]
    nearby = state.near_any([(*box.center, box.radius_m) for box in boxes.values()])
    tracks = sorted({*claimed, *moving, *nearby}, key=lambda track: track.number)

    def cost(index: int, track: Track) -> float | None:
        return _cost(state, frame, detections[index], boxes[index], track, track in claimed)

    owners: dict[int, Track] = {}
    left = list(boxes)
    for _ in range(_ROUNDS):
        places = {track: place for place, track in enumerate(tracks)}
        pairs = {(row, places[hinted[i]]) for row, i in enumerate(left) if hinted.get(i) in places}
        pairs.update(likely_pairs([(detections[index].label, boxes[index]) for index in left], tracks))
        if not (matched := dict(assign_among(sorted(pairs), left, tracks, cost))):
            break
        owners |= matched
        taken = set(matched.values())
        left, tracks = [i for i in left if i not in matched], [t for t in tracks if t not in taken]
    return owners


def _moved(
    state: FoldState,
    frame: Frame,
    detections: Sequence[Detection],
    new: dict[int, Box],
    owners: dict[int, Track],
) -> dict[int, Track]:
    """New boxes that are old objects elsewhere, for a client with no depth and no track ids.

    Silence alone is no evidence. But an action names its object, and a client that lists all the rest again
    and swaps one box for its like has said that it moved.
    """
    if not new or frame.depth:
        return {}
    camera, matched = state.cameras[frame.camera], {track.number for track in owners.values()}
    dropped = [
        t
        for t in state.active()
        if t.shape.given and t.presence.sighted == camera.keyframe_t and t.number not in matched
    ]
    listing = bool(matched) and len(dropped) == len(new) and _is_still(camera)
    acted_on = {action.object for action in state.ledger.actions if not action.explained}

    def cost(index: int, track: Track) -> float | None:
        detection, box = detections[index], new[index]
        alike = detection.label in track.identity.votes and abs(size_ratio(box, track.box) - 1) < _SAME_SIZE
        return math.dist(box.center, track.box.center) if alike and detection.track is None else None

    dropped = [track for track in dropped if listing or track.id in acted_on]
    pairs = likely_pairs([(detections[index].label, box) for index, box in new.items()], dropped)
    return dict(assign_among(pairs, list(new), dropped, cost))


def _is_still(camera: CameraState) -> bool:
    """A camera that moves loses things off the edge of its picture as others come in."""
    observer = camera.observer
    return observer is None or (
        math.hypot(*observer.velocity_mps) < _STILL_MPS and abs(observer.turn_rate_dps) < _STILL_DPS
    )


def _cost(
    state: FoldState, frame: Frame, detection: Detection, box: Box, track: Track, claimed: bool
) -> float | None:
    """`claimed`: some detection of this frame has the track's id."""
    hinted = hints.is_hinted(track, frame.camera, detection.track, frame.t)
    distance_m, ratio = math.dist(box.center, track.box.center), size_ratio(box, track.box)
    first, second = footprints.levelled(box), track.upright
    shared = 0.0
    if distance_m < first.radius_m + second.radius_m:
        shared = footprints.shared_volume_m3(first, second) / max(first.volume_m3, second.volume_m3, 1e-12)
    known_label, same_size = detection.label in track.identity.votes, _MIN_RATIO < ratio < _MAX_RATIO
    unseen_s = frame.t - track.presence.sighted
    moving = (
        track.departure is not None and not track.missing and (track.held or unseen_s <= 2 * WATCHED_GAP_S)
    )
    reach_m = _REACH * box.radius_m
    if moving:
        reach_m = box.radius_m + state.profile.identity.max_speed_mps * min(unseen_s, WATCHED_GAP_S)
    if not (shared > _OVERLAPS or (known_label and same_size and distance_m <= reach_m)):
        grown = shared > 0 or distance_m < box.radius_m  # As more of it is scanned.
        return _JUMP_COST if hinted and known_label and (same_size or grown) else None
    if not (known_label or hinted):
        return None
    # Like things do not trade places between two frames, but ids do; and a restart deals counters out anew.
    lasting_id = unseen_s > WATCHED_GAP_S and not hints.is_counter(track.identity.hints.get(frame.camera, ""))
    disowned = claimed and not hinted and (moving or lasting_id)
    cost = distance_m / (box.radius_m + 1e-3) + abs(math.log(ratio))
    return cost + _DISOWNED_COST * disowned - hints.BONUS * hinted


def _update(state: FoldState, frame: Frame, track: Track, detection: Detection, box: Box) -> None:
    rest = track.presence.rests[-1].box if track.presence.rests else box
    # A box that grows as more of the thing is scanned shifts its centre, and has not moved.
    growth_m = math.dist(box.size, rest.size) / 2
    shifted = math.dist(box.center, rest.center) > motion.SLIGHT * state.profile.motion.min_move_m + growth_m
    if track.confirmed and track.shape.given and shifted:
        motion.depart(state, track, frame.t)
    if track.missing and track.departure:
        track.revise_departure(noticed=frame.t)
    track.find()
    track.describe({detection.label: 1.0}, track.appearance, afresh=True)
    track.sight(frame.t, token_of_box(frame.t, box, frame.number), 0.0)
    hints.give(state, track, frame.camera, detection.track)
    track.reshape(replace(track.shape, box=box, given=True, voxel_m=max(box.size) / 4), shapes.interior(box))
    if track.departure:
        motion.add_fix(state, track, frame.t)
    elif track.candidate:
        lifecycle.confirm(state, track)
    elif growth_m > 1e-6:
        track.refit_rest(box)
