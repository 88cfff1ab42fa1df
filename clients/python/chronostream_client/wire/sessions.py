"""Sessions and their tickets."""

import functools
import math
import zoneinfo
from typing import Annotated, Literal, TypeAlias

from pydantic import AfterValidator, ConfigDict, Field, SkipValidation, field_validator

from chronostream_client.wire.base import Name, Number, Reply, Request, Vec3

Profile: TypeAlias = Literal["room", "tabletop"]
Perception: TypeAlias = Literal["auto", "client", "open", "geometric", "detector", "sam3", "none"]
Pace: TypeAlias = Literal["live", "every_frame"]
Scope: TypeAlias = Literal["read", "stream", "act"]
Vocabulary: TypeAlias = Annotated[list[Name], Field(max_length=2000)]
Lifetime: TypeAlias = Annotated[Number, Field(gt=0, le=1e9)]


_zones = functools.cache(zoneinfo.available_timezones)


def known_zone(name: str) -> str:
    if name not in _zones():
        raise ValueError("it is no IANA time zone; give one such as Europe/Zurich, or UTC")
    return name


Timezone: TypeAlias = Annotated[str, Field(max_length=64), AfterValidator(known_zone)]


class Retain(Request):
    """Which colour frames are kept: every keyframe, and others at `fps`, thinned with age to fit."""

    fps: Number = Field(2.0, ge=0, le=1000)
    max_bytes: int = Field(256 * 2**20, ge=0, le=2**50)


class NewSession(Request):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"name": "kitchen", "up": [0, 1, 0], "vocabulary": ["mug", "keys"]}]}
    )

    name: Annotated[str, Field(max_length=200)] | None = None
    up: Vec3 = (0.0, 0.0, 1.0)
    """World up, as a vector."""
    profile: Profile = "room"
    perception: Perception = "auto"
    """`auto` is the best that this server has for the profile."""
    pace: Pace = "live"
    """`live` skips perception to keep up; `every_frame` gives the same memory on every run."""
    vocabulary: Vocabulary = Field(default_factory=list)
    """Phrases to look for."""
    timezone: Timezone = "UTC"
    """An IANA name. It gives "yesterday" and "at 17:30" their meaning, where `t` is Unix time."""
    retain: Retain = Retain()
    history_s: Lifetime | None = None
    """A rolling window: history, events and pictures older than this are dropped. Null keeps all."""
    ttl_s: Lifetime | None = None
    """Idle time before deletion; null is never."""

    @field_validator("up")
    @classmethod
    def _points_somewhere(cls, up: Vec3) -> Vec3:
        if math.hypot(*up) < 1e-6:
            raise ValueError("it has no direction; give a vector such as [0, 0, 1]")
        return up


class SessionPatch(Request):
    """A field left out stays as it is. A null `name`, `history_s` or `ttl_s` clears it."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"vocabulary": ["mug"], "ttl_s": 86400}]})
    cleared_by_null = frozenset({"name", "history_s", "ttl_s"})

    name: Annotated[str, Field(max_length=200)] | None = None
    vocabulary: Vocabulary = Field(default_factory=list)
    timezone: Timezone = "UTC"
    history_s: Lifetime | None = None
    ttl_s: Lifetime | None = None


class SessionWarning(Reply):
    code: str
    message: str


class FrameCounts(Reply):
    stored: int
    applied: int
    rejected: int
    failed: int
    """Acknowledged, and then found unusable."""
    retained: int


class SessionInfo(Reply):
    id: str
    name: str | None
    up: tuple[float, float, float]
    profile: Profile
    perception: SkipValidation[Perception]
    """What is in use: `auto` is resolved when the session is created."""
    pace: Pace
    vocabulary: list[str]
    timezone: str = "UTC"
    retain: Retain
    history_s: float | None = None
    ttl_s: float | None
    created_at: float
    """Unix time."""
    started: float | None
    """The earliest `t` that can be read: the first input's, until `history_s` drops that."""
    as_of: float | None
    pending: int
    warnings: list[SessionWarning]
    frames: FrameCounts
    stored_bytes: int


class SessionPage(Reply):
    sessions: list[SessionInfo]
    """Newest first."""
    cursor: str | None
    """The next call's `after`."""
    more: bool


MAX_TICKET_S = 7 * 86400


class NewTicket(Request):
    model_config = ConfigDict(json_schema_extra={"examples": [{"scopes": ["read"], "ttl_s": 600}]})

    scopes: list[Scope] = Field(["read"], min_length=1, max_length=16)
    ttl_s: Number = Field(3600.0, gt=0, le=MAX_TICKET_S)


class Ticket(Reply):
    ticket: str
    """For this session alone: send it as a Bearer token, or as `?ticket=`."""
    id: str
    """To revoke it by. It is no secret."""
    scopes: list[Scope]
    expires_at: float
    """Unix time."""
