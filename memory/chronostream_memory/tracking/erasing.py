"""Forgetting, in the fold's own state."""

import dataclasses

import numpy as np
from msgspec.structs import replace

from chronostream_memory.graph.erasure import Erasure
from chronostream_memory.tracking.state.fold_state import FoldState
from chronostream_memory.tracking.state.ledger import Action
from chronostream_memory.tracking.state.track import Track


def erase(state: FoldState, erasure: Erasure) -> None:
    erased = [track for track in state.of_all_maps() if _is_erased(track, erasure)]
    for track in erased:
        state.remove(track)
    gone = erasure.ids | {track.id for track in erased}
    for track in state.of_all_maps():
        if (left := _remainder(track, erasure, gone)) is not track:
            state.tracks[track.number] = left
            state.on_change(left)
    _erase_from_ledger(state, erasure, gone)
    for name, origin in state.atlas.origins.items():
        if since := origin.last_break:
            since.events = [event for event in since.events if erasure.event(event) == event]
            state.atlas.touch("origin", name)
    # These coarse depth pictures may show what is erased. The next frames replace them.
    for name in list(state.cameras):
        camera = state.camera(name)
        camera.recent = camera.baseline = None
        if coarse := state.keyframes.get(name):
            state.keep_keyframe(name, replace(coarse, depth_m=np.zeros_like(coarse.depth_m)))


def _is_erased(track: Track, erasure: Erasure) -> bool:
    if not track.confirmed and track.label in erasure.labels:
        return True
    if track.dismissed:  # It must go on taking up its evidence, unless it is itself forgotten.
        return track.id in erasure.ids or erasure.covers(
            track.identity.first_seen, track.box.center, track.presence.map
        )
    return erasure.object(track.published()) is None


def _remainder(track: Track, erasure: Erasure, gone: frozenset[str]) -> Track:
    """The track itself, where nothing of it goes."""
    if (left := erasure.object(track.published(), gone)) is None:
        return track
    identity, presence, visibility = parts = track.identity, track.presence, track.visibility
    lost = erasure.labels - {track.label}
    identity = replace(
        identity,
        first_seen=left.first_seen,
        tokens=left.tokens,
        aliases=left.aliases,
        votes={label: weight for label, weight in identity.votes.items() if label not in lost},
        apart={id: count for id, count in identity.apart.items() if id not in gone},
    )
    if known := identity.recognition:
        logits = {label: logit for label, logit in known.logits.items() if label not in lost}
        labels = tuple(scored for scored in known.labels if scored[0] not in lost)
        identity = replace(identity, recognition=replace(known, logits=logits, labels=labels))
    presence = replace(presence, rests=left.rests, relations=left.relations)
    if presence.carrier in gone:
        presence = replace(presence, carrier=None, enclosed=False)
    if presence.departure and presence.departure.carrier in gone:
        presence = replace(presence, departure=replace(presence.departure, carrier=None, carrier_at=None))
    hidden_by = None if visibility.hidden_by in gone else visibility.hidden_by
    visibility = replace(visibility, spans=left.spans, hidden_by=hidden_by)
    if (identity, presence, visibility) == parts:
        return track
    return dataclasses.replace(track, identity=identity, presence=presence, visibility=visibility)


def _erase_from_ledger(state: FoldState, erasure: Erasure, gone: frozenset[str]) -> None:
    ledger = state.ledger
    ledger.labels = [label for label in ledger.labels if label not in erasure.labels]
    ledger.actions = [_action_left(action, erasure, gone) for action in ledger.actions]
    if ledger.leap:
        ledger.leap.events = ()
    ledger.unexplained = [
        change
        for change in ledger.unexplained
        if change.event.object not in gone and erasure.event(change.event) == change.event
    ]
    if ledger.gripper and ledger.gripper.holding in gone:
        ledger.gripper = state.change.gripper = replace(ledger.gripper, holding=None)
    for code, message in list(ledger.notices.items()):
        state.warn(code, erasure.text(message))


def _action_left(action: Action, erasure: Erasure, gone: frozenset[str]) -> Action:
    """An action that is under way must still be able to end."""
    places = [None, *action.path, *(box.center for box in (action.origin, action.release) if box)]
    covered = action.start is not None and any(erasure.covers(action.start, place) for place in places)
    if covered or action.object in gone:
        return Action(action.id, action.start, action.end, explained=action.explained)
    return replace(action, description=erasure.text(action.description))
