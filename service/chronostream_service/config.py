"""A session's settings, as they are stored."""

import msgspec

from chronostream_client.wire.sessions import Pace, Perception, Profile
from chronostream_memory.geometry.arrays import Vec3

MAX_EXTRA_PHRASES = 32
SECRET_BYTES = 32


class SessionConfig(msgspec.Struct, frozen=True):
    name: str | None
    up: Vec3
    profile: Profile
    perception: Perception
    pace: Pace
    vocabulary: tuple[str, ...]
    retain_fps: float
    retain_bytes: int
    secret: bytes
    """Signs the session's tickets, so that they die with it."""
    request_digest: str = ""
    """Of the request that created it, to tell a retry from the misuse of an Idempotency-Key."""
    extra_phrases: tuple[str, ...] = ()
    """The latest nouns of its tasks and questions, oldest first."""
    revision: int = 0
    """Rises with every change, so that compare-and-set also covers the time to live."""
    timezone: str = "UTC"
    history_s: float | None = None
    revoked_tickets: dict[str, float] = {}
    """By id, the Unix time by which each has surely expired."""

    @property
    def phrases(self) -> list[str]:
        """What perception is asked to look for."""
        return list(dict.fromkeys((*self.vocabulary, *self.extra_phrases)))
