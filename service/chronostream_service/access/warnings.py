"""A session's warnings, with those that only a gateway can give."""

from chronostream_memory.graph.model import Notice
from chronostream_service.history.layout import Progress
from chronostream_service.settings import MIB, Settings
from chronostream_service.store.values import Head

NEARLY_FULL = 0.75

REMEDIES = (
    "Set the session's history_s, so that old history is dropped, or start a new session. The server's "
    "operator can set CHRONOSTREAM_BLOBS, or raise CHRONOSTREAM_MAX_SESSION_BYTES."
)


def standing_warnings(head: Head, settings: Settings) -> list[Notice]:
    return [*Progress.of(head.progress).warnings, *_room_warnings(head, settings)]


def window_warnings(progress: Progress) -> list[Notice]:
    """For an answer, which may count events or look for a first time."""
    if progress.kept_from is None:
        return []
    return [Notice("history_dropped", f"Events before t={progress.kept_from} have left the rolling window.")]


def _room_warnings(head: Head, settings: Settings) -> list[Notice]:
    limit = f"its limit of {settings.max_session_bytes / MIB:.4g} MiB"
    if head.stored_bytes >= settings.max_session_bytes:
        effect = "It refuses all frames, so what it says of the present is out of date."
        return [Notice("session_full", f"The session has reached {limit}. {effect} {REMEDIES}")]
    if (share := head.stored_bytes / settings.max_session_bytes) >= NEARLY_FULL:
        effect = "Once full, it will refuse all frames."
        return [
            Notice("session_nearly_full", f"The session has used {share:.0%} of {limit}. {effect} {REMEDIES}")
        ]
    return []
