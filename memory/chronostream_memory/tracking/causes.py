"""Why something changed, judged by capture time against the actions that the client reported."""

import math
from itertools import pairwise

import numpy as np
from msgspec.structs import replace

from chronostream_memory.geometry.arrays import Vec3
from chronostream_memory.graph.inputs import ActionOutcome, ActionStart, SubtaskDone
from chronostream_memory.graph.model import Cause, Event, EventType
from chronostream_memory.tracking.state.fold_state import FoldState
from chronostream_memory.tracking.state.ledger import Action, Unexplained
from chronostream_memory.tracking.state.parts import Departure
from chronostream_memory.tracking.state.track import Track

AFTERMATH_S = 2.0
"""A change first seen this soon after an outcome still belongs to the action."""
LONGEST_OPEN_S = 120.0
"""An action with no outcome by now was abandoned, as by a crash. A late outcome still sets that right."""
MAX_ACTIONS = 32
MAX_UNEXPLAINED = 32
_REACH = 8
"""An arm knocks things this many contact distances from its load's path."""
_HIDING_LEAD_S = 0.5  # An action that ended this long before a thing was hidden may have hidden it.
_CARRIED_SLIP = 0.4  # Of its move: a carried thing ends this near to where its carrier would put it.


def start_action(state: FoldState, start: ActionStart) -> None:
    action, track = _action(state, start.action), state.find(start.object) if start.object else None
    action.start, action.description = start.t, start.description
    if track:
        action.object = track.id
        action.origin = track.departure.origin if track.departure else track.box
    if start.release:
        action.release = start.release.transformed(state.map_from_client)
    text = f"Action {action.id} started" + (f": {start.description}" if start.description else ".")
    state.emit("action_started", text, track, Cause("action", action.id), t=start.t)
    _explain_again(state)


def finish_action(state: FoldState, outcome: ActionOutcome) -> None:
    action = _action(state, outcome.action)
    action.end = state.ledger.look_after = outcome.t
    verb = "was aborted" if outcome.status == "aborted" else outcome.status
    text = f"Action {action.id} {verb}" + (f": {outcome.reason}" if outcome.reason else ".")
    state.emit("action_finished", text, state.get(action.object), Cause("action", action.id), t=outcome.t)
    _explain_again(state)


def finish_subtask(state: FoldState, done: SubtaskDone) -> None:
    track = state.find(done.object) if done.object else None
    state.emit(
        "subtask_done",
        done.description,
        track,
        Cause("action", done.action) if done.action else None,
        t=done.t,
    )


def record(state: FoldState, kind: EventType, what: str, track: Track, departure: Departure) -> None:
    """Emits a `moved` or a `missing` with its cause."""
    origin = departure.origin.center if departure.origin else track.box.center
    since, until = departure.left, max(departure.noticed, departure.left)
    if kind == "moved" and (departure.watched or track.presence.inferred):
        until = max(until, departure.still_since)
    cause = _by_action(state, track.id, origin, since, until)
    if (
        (cause is None or cause.kind != "action")
        and kind == "moved"
        and _was_carried(state, track, departure)
    ):
        carrying = _by_action(state, departure.carrier or "", origin, since, until)
        cause = Cause("carried", carrying.action if carrying else None, departure.carrier)
    cause = cause or Cause("external" if departure.watched else "unobserved")
    event = state.emit(
        kind, f"{what}{phrase(state, cause)}.", track, cause, origin if kind == "moved" else None
    )
    _mark_explained(state, event)
    if cause.kind != "carried":
        state.ledger.unexplained = [*state.ledger.unexplained, Unexplained(event, since, until)][
            -MAX_UNEXPLAINED:
        ]


def of_hiding(state: FoldState, hider: Track | None, since: float, camera_moved: bool) -> Cause:
    """Why something came to be hidden, or shown again, around `since`."""
    stirred = hider is not None and (
        hider.departure is not None or _last_arrival(hider) >= since - AFTERMATH_S
    )
    if camera_moved and not stirred:
        return Cause("viewpoint", object=hider.id if hider else None)
    action = next(
        (a for a in reversed(state.ledger.actions) if _during(a, since - _HIDING_LEAD_S, state.t)), None
    )
    if action and (hider is None or action.object in (None, hider.id)):
        return Cause("action", action.id, hider.id if hider else None)
    return Cause("external", object=hider.id if hider else None)


def phrase(state: FoldState, cause: Cause) -> str:
    other = state.get(cause.object)
    if cause.kind == "carried":
        return f", carried along with {other.called()}" if other else ", carried along"
    return {
        "action": f", by action {cause.action}",
        "collision": f", knocked during action {cause.action}",
        "external": ", by something other than an action",
        "unobserved": " while it was not watched",
        "viewpoint": ", as the camera moved",
    }[cause.kind]


def _last_arrival(track: Track) -> float:
    return (
        track.presence.rests[-1].since
        if len(track.presence.rests) > 1
        else track.identity.first_seen
        if track.presence.rests
        else -math.inf
    )


def _was_carried(state: FoldState, track: Track, departure: Departure) -> bool:
    carrier = state.get(departure.carrier)
    if carrier is None or departure.carrier_at is None or departure.origin is None:
        return False
    if track.presence.inferred or departure.rode:
        return True
    own = np.subtract(track.box.center, departure.origin.center)
    its = np.subtract(carrier.box.center, departure.carrier_at)
    if math.hypot(*its) < state.profile.motion.min_move_m / 2:
        return False
    return track.presence.carrier == carrier.id or math.dist(own, its) < _CARRIED_SLIP * math.hypot(*own)


def _during(action: Action, since: float, until: float) -> bool:
    if action.start is None or until < action.start:
        return False
    if action.end is None:
        return since <= action.start + LONGEST_OPEN_S
    return since <= action.end + (0.0 if action.explained else AFTERMATH_S)


def _by_action(state: FoldState, object_id: str, place: Vec3, since: float, until: float) -> Cause | None:
    actions = [action for action in reversed(state.ledger.actions) if _during(action, since, until)]
    for action in actions:
        if action.object == object_id:
            return Cause("action", action.id)
    for action in actions:
        if action.object is None:
            return Cause("action", action.id)
        if _passed_near(state, action, state.get(object_id), place):
            return Cause("collision", action.id, action.object)
    return None


def _passed_near(state: FoldState, action: Action, track: Track | None, place: Vec3) -> bool:
    load = state.get(action.object)
    boxes = [box for box in (action.origin, load.box if load else None, action.release) if box]
    reach_m = _REACH * state.profile.contact_m + (track.box.radius_m if track else 0.0)
    reach_m += max((box.radius_m for box in boxes), default=0.0) / 2
    for path in ([box.center for box in boxes], action.path):
        for start, end in pairwise([*path[:1], *path]):
            if distance_to_segment_m(place, start, end) < reach_m:
                return True
    return False


def distance_to_segment_m(point: Vec3, start: Vec3, end: Vec3) -> float:
    """Seen from above."""
    dx, dy, px, py = end[0] - start[0], end[1] - start[1], point[0] - start[0], point[1] - start[1]
    along = min(1.0, max(0.0, (px * dx + py * dy) / max(dx * dx + dy * dy, 1e-12)))
    return math.hypot(px - along * dx, py - along * dy)


def _action(state: FoldState, action_id: str) -> Action:
    actions = state.ledger.actions
    if known := next((action for action in actions if action.id == action_id), None):
        return known
    actions.append(Action(action_id))
    del actions[:-MAX_ACTIONS]
    return actions[-1]


def _mark_explained(state: FoldState, event: Event) -> None:
    for action in state.ledger.actions:
        if event.cause and event.cause.kind == "action" and event.cause.action == action.id:
            action.explained = True


def _explain_again(state: FoldState) -> None:
    """Judges recent changes anew: a start or an outcome may arrive after the frames that it bears on."""
    for change in state.ledger.unexplained:
        event = change.event
        assert event.cause and event.object and event.position
        if event.cause.action and not _disproved(state, event.cause.action, change):
            continue
        cause = _by_action(state, event.object, event.origin or event.position, change.since, change.until)
        if cause is None and event.cause.action:
            cause = Cause("external")
        if cause and cause != event.cause:
            what = event.text.removesuffix(f"{phrase(state, event.cause)}.")
            change.event = replace(event, cause=cause, text=f"{what}{phrase(state, cause)}.")
            state.change.revised += (change.event,)
            _mark_explained(state, change.event)


def _disproved(state: FoldState, action_id: str, change: Unexplained) -> bool:
    """Whether an action that seemed open at the time turns out to have ended well before."""
    action = next((action for action in state.ledger.actions if action.id == action_id), None)
    return action is not None and action.end is not None and change.since > action.end + AFTERMATH_S
