"""What the server says on a stream. A client ignores types that it does not know."""

from enum import IntEnum
from typing import Annotated, Literal, TypeAlias

from pydantic import Field

from chronostream_client.wire.base import Reply
from chronostream_client.wire.graph import Event

PROTOCOL = 1


class Close(IntEnum):
    REFUSED = 1008
    """The address was wrong: do not try it again."""
    TOO_BIG = 1009
    """Do not resend that message."""
    RECONNECT = 1012
    TRY_LATER = 1013
    CREDENTIALS = 4401
    SESSION_GONE = 4404


class Hello(Reply):
    type: Literal["hello"] = "hello"
    protocol: int = PROTOCOL
    window: int
    """How many messages may be unanswered."""
    max_message_bytes: int
    last_seq: int | None
    """The last that this run stored."""
    last_t: float | None
    """The session's clock: the latest `t` that any writer has streamed."""


class Ack(Reply):
    """Stored, and will be applied exactly once."""

    type: Literal["ack"] = "ack"
    seq: int
    duplicate: bool = Field(False, exclude_if=lambda duplicate: not duplicate)
    """It had been stored before, and is not applied again."""


class Rejected(Reply):
    """Refused for good. `seq` is null where the message was too broken to show one."""

    type: Literal["rejected"] = "rejected"
    seq: int | None
    code: str
    detail: str


class Events(Reply):
    type: Literal["events"] = "events"
    events: list[Event]


class StreamWarning(Reply):
    type: Literal["warning"] = "warning"
    code: str
    message: str


class Heartbeat(Reply):
    type: Literal["heartbeat"] = "heartbeat"


ServerMessage: TypeAlias = Annotated[
    Hello | Ack | Rejected | Events | StreamWarning | Heartbeat, Field(discriminator="type")
]
