"""What an inbox holds: a format version, a kind, and then a client's message as it arrived, or a command."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeAlias

import msgpack
from pydantic import TypeAdapter, ValidationError

from chronostream_client.wire.inputs import ClientMessage, Detection
from chronostream_memory.graph import codec
from chronostream_memory.graph.inputs import ActionOutcome, ActionStart, Dismissal, SubtaskDone, Untimed
from chronostream_memory.preemption import yielding
from chronostream_service.decoding.forget import Forget


@dataclass(frozen=True, slots=True)
class ClockFault:
    """A camera's frames have begun to be refused for their times, which the session warns of."""

    camera: str
    detail: str


@dataclass(frozen=True, slots=True)
class Reminder:
    """The session needs a mapper with no new inputs: for a new rolling window, or an import's kept views."""


Command: TypeAlias = Untimed | Forget | ClockFault | Reminder
"""What a gateway adds for a request."""

CLIENT_MESSAGES: TypeAdapter[ClientMessage] = TypeAdapter(ClientMessage)

_DETECTIONS_AT_ONCE = 32
_FRAME, _NOTE = b"\x01f", b"\x01n"
_COMMANDS: dict[bytes, type[Command]] = {
    b"\x01s": ActionStart,
    b"\x01o": ActionOutcome,
    b"\x01d": SubtaskDone,
    b"\x01x": Dismissal,
    b"\x01e": Forget,
    b"\x01c": ClockFault,
    b"\x01w": Reminder,
}


def validated(fields: Any) -> ClientMessage:
    """Raises pydantic's ValidationError. Many detections are checked one by one, with yield points."""
    if isinstance(found := fields.get("detections"), list) and len(found) > _DETECTIONS_AT_ONCE:
        with suppress(ValidationError):  # It comes again below, with the detection's place.
            fields = fields | {"detections": [Detection.model_validate(each) for each in yielding(found)]}
    return CLIENT_MESSAGES.validate_python(fields)


def wrap_message(packed: bytes, *, is_frame: bool) -> bytes:
    return (_FRAME if is_frame else _NOTE) + packed


def wrap_command(command: Command) -> bytes:
    return next(tag for tag, kind in _COMMANDS.items() if isinstance(command, kind)) + codec.encode(command)


def holds_frame(data: bytes) -> bool:
    return data.startswith(_FRAME)


def unwrap(data: bytes) -> ClientMessage | Command:
    if data[:2] in (_FRAME, _NOTE):
        return validated(msgpack.unpackb(memoryview(data)[2:]))
    if kind := _COMMANDS.get(data[:2]):
        return codec.decode(data[2:], kind)
    raise codec.FormatError("A waiting input was stored by a later release. Upgrade the mappers.")
