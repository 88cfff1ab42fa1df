"""Making room for a new track in a full memory."""

from chronostream_memory.tracking import lifecycle
from chronostream_memory.tracking.state.fold_state import FoldState
from chronostream_memory.tracking.state.track import Track

_LONG_GONE_S = 10.0  # Less lets more give way, of what might still have been found again.


def make_room(state: FoldState, wanted: int = 1) -> int:
    """For how many of those there now is room.

    What is long gone gives way, and stays in the history. Nothing does that is believed to be in place.
    """
    free = max(0, state.max_objects - len(state.tracks))
    if wanted <= free:
        return wanted
    spare = [track for track in state.everything() if _is_long_gone(state, track)]
    spare = sorted(spare, key=lambda track: (track.confirmed, track.presence.present))[: wanted - free]
    lifecycle.evict(state, *spare)
    if free + len(spare) < wanted:
        fix = "Raise the limit, or start a new session."
        state.warn("too_many_objects", f"The memory is full at {state.max_objects} objects. {fix}")
    return free + len(spare)


def _is_long_gone(state: FoldState, track: Track) -> bool:
    """It went missing, or was last seen on its way somewhere, or was never confirmed."""
    presence = track.presence
    never_seen_to_stop = len(presence.rests) > 1 and presence.rests[-1].since >= presence.present
    passing = (track.departure is not None or never_seen_to_stop) and not (track.held or presence.inferred)
    unplaced = track.missing or passing or track.candidate
    return unplaced and track.identity.given_name is None and state.t - presence.present > _LONG_GONE_S
