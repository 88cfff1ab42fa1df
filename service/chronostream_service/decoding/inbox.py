"""What an inbox holds: a format version, a kind, and then a client's message as it arrived, or a command."""

from dataclasses import dataclass
from typing import TypeAlias

import msgpack
from pydantic import TypeAdapter

from chronostream_client.wire.inputs import ClientMessage
from chronostream_memory.graph import codec
from chronostream_memory.graph.inputs import ActionOutcome, ActionStart, Dismissal, SubtaskDone, Untimed
from chronostream_service.decoding.forget import Forget


@dataclass(frozen=True, slots=True)
class ClockFault:
    """A camera's frames have begun to be refused for their times, which the session warns of."""

    camera: str
    detail: str


@dataclass(frozen=True, slots=True)
class WindowSet:
    """The session has a new rolling window, which is to apply even if no more inputs come."""


Command: TypeAlias = Untimed | Forget | ClockFault | WindowSet
"""What a gateway adds for a request."""

CLIENT_MESSAGES: TypeAdapter[ClientMessage] = TypeAdapter(ClientMessage)

_FRAME, _NOTE = b"\x01f", b"\x01n"
_COMMANDS: dict[bytes, type[Command]] = {
    b"\x01s": ActionStart,
    b"\x01o": ActionOutcome,
    b"\x01d": SubtaskDone,
    b"\x01x": Dismissal,
    b"\x01e": Forget,
    b"\x01c": ClockFault,
    b"\x01w": WindowSet,
}


def wrap_message(packed: bytes, *, is_frame: bool) -> bytes:
    return (_FRAME if is_frame else _NOTE) + packed


def wrap_command(command: Command) -> bytes:
    return next(tag for tag, kind in _COMMANDS.items() if isinstance(command, kind)) + codec.encode(command)


def holds_frame(data: bytes) -> bool:
    return data.startswith(_FRAME)


def unwrap(data: bytes) -> ClientMessage | Command:
    if data[:2] in (_FRAME, _NOTE):
        return CLIENT_MESSAGES.validate_python(msgpack.unpackb(memoryview(data)[2:]))
    if kind := _COMMANDS.get(data[:2]):
        return codec.decode(data[2:], kind)
    raise codec.FormatError("A waiting input was stored by a later release. Upgrade the mappers.")
