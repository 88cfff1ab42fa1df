"""How many cameras and origins one memory takes. Each leaves state that stays for as long as the memory."""

from chronostream_memory.tracking.state.fold_state import FoldState

MAX_CAMERAS = 1000
MAX_MAPS = 10_000
"""Every new origin begins a map, which is still counted once it has been aligned with another."""


class LimitReached(ValueError):
    """The input was not applied, and the memory is as it was."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


def check(state: FoldState, origin: str | None, camera: str | None) -> None:
    if camera is not None and camera not in state.cameras and len(state.cameras) >= MAX_CAMERAS:
        raise LimitReached(
            "too_many_cameras",
            f"A session may have {MAX_CAMERAS} cameras, so the frames of new ones are left out. Keep a "
            "device's `camera` the same from one launch to the next, or start a new session.",
        )
    if origin is not None and origin not in state.atlas.origins and len(state.atlas.maps) >= MAX_MAPS:
        raise LimitReached(
            "too_many_origins",
            f"A session may begin {MAX_MAPS} origins, so the inputs of new ones are left out. Change "
            "`origin` only when a tracker starts afresh, or start a new session.",
        )
