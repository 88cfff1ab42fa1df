"""What a mapper and a perceiver send each other: MessagePack, compressed with zstd.

Pixels travel without loss, so a remote perceiver finds exactly what a local one would.
"""

import math
from collections.abc import Sequence
from typing import Annotated, Any, Literal, TypeVar

import msgspec
import numpy as np
import zstandard
from numpy.typing import DTypeLike, NDArray

from chronostream_memory.geometry.arrays import Mask, RgbImage, Vec3, vec3
from chronostream_memory.geometry.camera import Intrinsics
from chronostream_memory.graph.embeddings import Embedding
from chronostream_memory.graph.inputs import Color, Depth, Detection, Frame, PixelBox

MEDIA_TYPE = "application/vnd.chronostream.perception+msgpack+zstd"
MAX_BYTES = 160 * 2**20
"""Before compression. It holds colour, depth and a mask of 16 megapixels each."""
MAX_PHRASES = 4096
MAX_PICTURES = 16
"""In one request. A CPU embeds them well within the deadline."""

_Side = Annotated[int, msgspec.Meta(ge=1, le=2**15)]
Message = TypeVar("Message", bound=msgspec.Struct)


class WireError(Exception):
    """A message is not what this version sends."""


class _Plane(msgspec.Struct, array_like=True):
    height: _Side
    width: _Side
    data: bytes

    @classmethod
    def of(cls, array: NDArray[Any], dtype: DTypeLike) -> "_Plane":
        return cls(array.shape[0], array.shape[1], array.astype(dtype, copy=False).tobytes())

    @classmethod
    def of_mask(cls, mask: Mask) -> "_Plane":
        return cls(mask.shape[0], mask.shape[1], np.packbits(mask).tobytes())

    def array(self, dtype: DTypeLike, *channels: int) -> NDArray[Any]:
        shape = (self.height, self.width, *channels)
        self._check_length(math.prod(shape) * np.dtype(dtype).itemsize)
        array = np.frombuffer(self.data, dtype).reshape(shape).copy()
        if array.dtype.kind == "f" and not np.isfinite(array).all():
            raise WireError("an array holds NaN or infinity")
        return array

    def mask(self) -> Mask:
        self._check_length(math.ceil(self.height * self.width / 8))
        bits = np.unpackbits(np.frombuffer(self.data, np.uint8), count=self.height * self.width)
        return bits.view(np.bool_).reshape(self.height, self.width)

    def _check_length(self, expected: int) -> None:
        if len(self.data) != expected:
            raise WireError(f"a {self.width}×{self.height} array has {len(self.data)} bytes, not {expected}")


class Ask(msgspec.Struct, kw_only=True):
    version: Literal[1] = 1
    up: Vec3
    phrases: Annotated[list[str], msgspec.Meta(max_length=MAX_PHRASES)]
    pose: _Plane | None = None
    rgb: _Plane | None = None
    color_intrinsics: Intrinsics | None = None
    depth_m: _Plane | None = None
    depth_intrinsics: Intrinsics | None = None
    depth_pose: _Plane | None = None
    ignore: _Plane | None = None

    @classmethod
    def of(cls, frame: Frame, up: Vec3, phrases: Sequence[str]) -> "Ask":
        ask = cls(up=vec3(up), phrases=list(phrases))
        if frame.world_from_camera is not None and not frame.tracking_lost:
            ask.pose = _Plane.of(frame.world_from_camera, "<f8")
        if frame.color:
            ask.rgb, ask.color_intrinsics = _Plane.of(frame.color.rgb, "u1"), frame.color.intrinsics
        if frame.depth:
            ask.depth_m, ask.depth_intrinsics = _Plane.of(frame.depth.depth_m, "<f4"), frame.depth.intrinsics
            if frame.depth.world_from_camera is not None:
                ask.depth_pose = _Plane.of(frame.depth.world_from_camera, "<f8")
        if frame.ignore is not None:
            ask.ignore = _Plane.of_mask(frame.ignore)
        return ask

    def frame(self) -> Frame:
        if not 0 < math.hypot(*self.up) < math.inf:
            raise WireError("`up` is not a direction")
        color = depth = None
        if self.rgb:
            lens = self.color_intrinsics and _checked(self.color_intrinsics, self.rgb)
            color = Color(self.rgb.array("u1", 3), lens)
        if self.depth_m:
            lens = _checked(self.depth_intrinsics, self.depth_m)
            depth = Depth(self.depth_m.array("<f4"), lens, _pose(self.depth_pose))
        return Frame(0.0, _pose(self.pose), depth, color, ignore=self.ignore.mask() if self.ignore else None)


class _Found(msgspec.Struct):
    label: str
    score: float | None
    box: PixelBox | None
    mask: _Plane | None
    region: bool = False
    furnishing: bool = False


class Findings(msgspec.Struct, kw_only=True):
    version: Literal[1] = 1
    found: list[_Found]

    @classmethod
    def of(cls, detections: Sequence[Detection]) -> "Findings":
        return cls(
            found=[
                _Found(
                    each.label,
                    each.score,
                    each.box,
                    None if each.mask is None else _Plane.of_mask(each.mask),
                    each.region,
                    each.furnishing,
                )
                for each in detections
            ]
        )

    def detections(self) -> list[Detection]:
        return [
            Detection(
                each.label,
                each.score,
                box=each.box,
                mask=each.mask.mask() if each.mask else None,
                region=each.region,
                furnishing=each.furnishing,
            )
            for each in self.found
        ]


class Embed(msgspec.Struct, kw_only=True):
    version: Literal[1] = 1
    pictures: Annotated[list[_Plane], msgspec.Meta(max_length=MAX_PICTURES)] = []
    phrases: Annotated[list[str], msgspec.Meta(max_length=MAX_PHRASES)] = []

    @classmethod
    def of_pictures(cls, pictures: Sequence[RgbImage]) -> "Embed":
        return cls(pictures=[_Plane.of(picture, "u1") for picture in pictures])


class Embedded(msgspec.Struct, kw_only=True):
    version: Literal[1] = 1
    embeddings: list[Embedding]
    """The pictures', and then the phrases'."""


def encode(message: msgspec.Struct) -> bytes:
    return zstandard.compress(msgspec.msgpack.encode(message), level=1)


def decode(data: bytes, kind: type[Message]) -> Message:
    try:
        if not 0 <= zstandard.frame_content_size(data) <= MAX_BYTES:
            raise WireError(f"it does not declare a size within {MAX_BYTES} bytes")
        return msgspec.msgpack.decode(zstandard.decompress(data), type=kind)
    except (zstandard.ZstdError, msgspec.DecodeError, RecursionError, UnicodeDecodeError) as error:
        raise WireError(str(error)) from error


def _pose(plane: _Plane | None) -> NDArray[Any] | None:
    if plane and (plane.height, plane.width) != (4, 4):
        raise WireError("a pose is not 4×4")
    return plane.array("<f8") if plane else None


def _checked(lens: Intrinsics | None, plane: _Plane) -> Intrinsics:
    if lens is None or (lens.height, lens.width) != (plane.height, plane.width):
        raise WireError("a picture has no intrinsics of its own size")
    if not (min(lens.fx, lens.fy) > 0 and math.isfinite(lens.fx + lens.fy + lens.cx + lens.cy)):
        raise WireError("intrinsics are not finite, with focal lengths above 0")
    return lens
