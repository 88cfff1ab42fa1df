"""A client's track ids. Each belongs to one camera, and may change or be dealt out again, so it is a hint."""

from chronostream_memory.tracking.state.fold_state import FoldState
from chronostream_memory.tracking.state.track import Track

BONUS = 1.0  # What an id takes off a match's cost. More follows honest ids through a shuffle, and false ones.
_COUNTER_LIFE_S = 10.0  # A counter starts again with its tracker, so after this long unseen it says nothing.


def is_hinted(track: Track, camera: str, hint: str | None, t: float) -> bool:
    lapsed = hint is not None and is_counter(hint) and t - track.presence.sighted > _COUNTER_LIFE_S
    return hint is not None and track.identity.hints.get(camera) == hint and not lapsed


def is_counter(hint: str) -> bool:
    return hint.isdigit()


def give(state: FoldState, track: Track, camera: str, hint: str | None) -> None:
    """The id now stands for this track, and no longer for any other."""
    if hint is None or track.identity.hints.get(camera) == hint:
        return
    if former := state.hinted(camera, hint):
        former.hint(camera, None)
    track.hint(camera, hint, heir_to=former)
