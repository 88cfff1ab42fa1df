"""Values to bytes and back. The first byte of everything stored is its format version."""

import functools
from typing import Any, TypeVar

import msgspec
import numpy as np

FORMAT_VERSION = 2
"""Format 1 reads as it is, but for the records that `tracking/state/format_1.py` migrates."""

T = TypeVar("T")


class FormatError(ValueError):
    """Stored bytes that this release cannot read."""


def encode(value: object) -> bytes:
    return bytes([FORMAT_VERSION]) + _ENCODER.encode(value)


def decode(data: bytes, kind: type[T]) -> T:
    if not (data and 1 <= data[0] <= FORMAT_VERSION):
        raise FormatError(
            f"The stored memory has format {data[0] if data else 'none'}, and this release reads up to "
            f"{FORMAT_VERSION}. Upgrade Chronostream to the release that wrote it."
        )
    return decode_part(memoryview(data)[1:], kind)


def decode_part(data: msgspec.Raw | memoryview, kind: type[T]) -> T:
    """What `decode` was asked to leave raw."""
    try:
        value: T = _decoder(kind).decode(data)  # type: ignore[arg-type]
    except msgspec.DecodeError as error:
        raise FormatError(f"The stored memory is damaged ({error}). Restore it from a backup.") from error
    return value


def _pack(value: object) -> object:
    if isinstance(value, np.ndarray):
        return value.dtype.str, value.shape, value.tobytes()
    if isinstance(value, np.generic):
        return value.item()
    raise NotImplementedError(type(value))


def _unpack(_kind: type, packed: Any) -> object:
    dtype, shape, data = packed
    return np.frombuffer(data, dtype).reshape(shape).copy()


@functools.cache
def _decoder(kind: type) -> "msgspec.msgpack.Decoder[Any]":
    return msgspec.msgpack.Decoder(kind, dec_hook=_unpack)


_ENCODER = msgspec.msgpack.Encoder(enc_hook=_pack)
