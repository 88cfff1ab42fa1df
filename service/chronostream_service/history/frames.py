"""Retained frames: each one's picture as it arrived and, for a keyframe, what was made of it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import msgspec
import numpy as np
from msgspec.structs import replace

from chronostream_memory.geometry.arrays import DepthImage, Mask, Pose
from chronostream_memory.geometry.camera import Intrinsics
from chronostream_memory.geometry.poses import Transform
from chronostream_memory.graph import codec
from chronostream_memory.graph.embeddings import Embedding
from chronostream_memory.graph.inputs import Depth, Detection, Frame, PixelBox
from chronostream_memory.graph.model import Keyframe
from chronostream_memory.graph.origins import Perspective
from chronostream_service.history import shelf
from chronostream_service.history.layout import Progress, pack, unpack
from chronostream_service.store.interface import Store
from chronostream_service.store.values import Table, Writes

RETAINED_DEPTH_SIDE_PX = 320


class FrameEntry(msgspec.Struct, frozen=True, array_like=True, gc=False):
    number: int
    t: float
    camera: str
    keyframe: bool
    change: int
    """The place in the history of the change that it made."""
    size_bytes: int


class RetainedDepth(msgspec.Struct, frozen=True, array_like=True):
    """Sampled down to at most `RETAINED_DEPTH_SIDE_PX` a side."""

    millimetres: bytes
    intrinsics: Intrinsics
    map_from_camera: Transform | None = None

    @property
    def depth_m(self) -> DepthImage:
        shape = self.intrinsics.height, self.intrinsics.width
        depth_m: DepthImage = np.frombuffer(self.millimetres, "<u2").reshape(shape) * np.float32(0.001)
        return depth_m


class RetainedDetection(msgspec.Struct, frozen=True, array_like=True):
    """In the picture's pixels."""

    label: str
    score: float | None
    box: PixelBox | None
    mask_shape: tuple[int, ...] = ()
    mask_bits: bytes = b""

    @property
    def mask(self) -> Mask | None:
        if not self.mask_shape:
            return None
        bits = np.unpackbits(np.frombuffer(self.mask_bits, np.uint8), count=math.prod(self.mask_shape))
        return bits.reshape(self.mask_shape).view(np.bool_)


class RetainedKeyframe(msgspec.Struct, frozen=True):
    """What goes with a keyframe's picture. Poses are in the map frame, with OpenCV's axes."""

    summary: Keyframe | None
    """Its glimpses say which object each detection was taken for."""
    map_from_camera: Transform | None
    intrinsics: Intrinsics | None
    """The picture's. None: it is registered to the depth, if there is any."""
    depth: RetainedDepth | None
    detections: tuple[RetainedDetection, ...]

    def seen_from(self, perspective: Perspective) -> "RetainedKeyframe | None":
        """With its poses in a reader's map; None if it was taken in one that is not aligned with that."""
        if (move := perspective.pose_of(self.summary.map if self.summary else 0)) is None:
            return None

        def moved(pose: Transform | None) -> Transform | None:
            return pose and Transform.of(move @ pose.matrix)

        depth = self.depth and replace(self.depth, map_from_camera=moved(self.depth.map_from_camera))
        return replace(self, map_from_camera=moved(self.map_from_camera), depth=depth)


class _Pixels(msgspec.Struct, frozen=True, array_like=True):
    depth: RetainedDepth | None
    detections: tuple[RetainedDetection, ...]


class _StoredKeyframe(msgspec.Struct, frozen=True, array_like=True):
    summary: Keyframe | None
    map_from_camera: Transform | None
    intrinsics: Intrinsics | None
    map_from_depth_camera: Transform | None
    pixels: bytes


def pack_pixels(frame: Frame, detections: Sequence[Detection]) -> bytes:
    """The bulk of a retained keyframe. It needs nothing of the fold, so it can be made ahead of it."""
    depth = _keep_depth(frame.depth) if frame.depth else None
    return pack(_Pixels(depth, tuple(map(_keep_detection, detections))))


def pack_keyframe(frame: Frame, pixels: bytes, keyframe: Keyframe | None, map_from_world: Pose) -> bytes:
    def in_map(pose: Pose | None) -> Transform | None:
        return None if pose is None or frame.tracking_lost else Transform.of(map_from_world @ pose)

    pose = in_map(frame.world_from_camera)
    depth_pose = in_map(frame.depth.world_from_camera) if frame.depth else None
    intrinsics = frame.color.intrinsics if frame.color else None
    return codec.encode(_StoredKeyframe(keyframe, pose, intrinsics, depth_pose or pose, pixels))


def unpack_keyframe(data: bytes) -> RetainedKeyframe:
    stored = codec.decode(data, _StoredKeyframe)
    pixels = unpack(stored.pixels, _Pixels)
    depth = pixels.depth and replace(pixels.depth, map_from_camera=stored.map_from_depth_camera)
    return RetainedKeyframe(
        stored.summary, stored.map_from_camera, stored.intrinsics, depth, pixels.detections
    )


def _keep_depth(depth: Depth) -> RetainedDepth:
    step = math.ceil(max(depth.depth_m.shape) / RETAINED_DEPTH_SIDE_PX)
    millimetres = depth.depth_m[::step, ::step] * 1000 + 0.5
    millimetres[millimetres >= 65535] = 0
    full, (height, width) = depth.intrinsics, millimetres.shape
    intrinsics = Intrinsics(full.fx / step, full.fy / step, full.cx / step, full.cy / step, width, height)
    return RetainedDepth(millimetres.astype("<u2").tobytes(), intrinsics)


def _keep_detection(found: Detection) -> RetainedDetection:
    if found.mask is None:
        return RetainedDetection(found.label, found.score, found.box)
    bits = np.packbits(found.mask).tobytes()
    return RetainedDetection(found.label, found.score, found.box, found.mask.shape, bits)


def picture_key(number: int) -> str:
    return f"picture:{number}"


def keyframe_key(number: int) -> str:
    return f"view:{number}"


def embedding_key(number: int) -> str:
    return f"embedding:{number}"


def frame_keys(number: int) -> tuple[str, ...]:
    """All that `Table.FRAMES` may hold of one frame."""
    return picture_key(number), keyframe_key(number), embedding_key(number)


def is_shelved(key: str, progress: Progress) -> bool:
    """Whether an entry of `Table.FRAMES` is to move to a blob. Embeddings stay, since a search reads all."""
    number = int(key.partition(":")[2])
    return number < progress.frames_numbered and key != embedding_key(number)


def drop_frame(number: int, writes: Writes) -> None:
    writes[Table.FRAME_INDEX, str(number)] = None
    for key in frame_keys(number):
        writes[Table.FRAMES, key] = writes[Table.SHELF, shelf.volume_of(Table.FRAMES, key)] = None


def read_frame_index(store: Store, session: str, numbers: Iterable[int] | None = None) -> list[FrameEntry]:
    """By number; by default, all that are retained."""
    found: Iterable[bytes | None] = (
        store.items(session, Table.FRAME_INDEX).values()
        if numbers is None
        else store.get(session, Table.FRAME_INDEX, [str(number) for number in numbers])
    )
    return sorted((codec.decode(data, FrameEntry) for data in found if data), key=lambda entry: entry.number)


@dataclass(frozen=True)
class Frames:
    """Its methods block. Each gives None for a frame that has been thinned."""

    store: Store
    session: str

    def pictures(self, numbers: Sequence[int]) -> list[bytes | None]:
        """JPEG or PNG, as they arrived."""
        return shelf.get(self.store, self.session, Table.FRAMES, [picture_key(number) for number in numbers])

    def embeddings(self, numbers: Sequence[int]) -> list[Embedding | None]:
        """None too for a frame that was not embedded."""
        stored = self.store.get(self.session, Table.FRAMES, [embedding_key(number) for number in numbers])
        return [codec.decode(data, Embedding) if data else None for data in stored]

    def keyframe(self, number: int) -> RetainedKeyframe | None:
        """None too for a frame that was no keyframe."""
        (data,) = shelf.get(self.store, self.session, Table.FRAMES, [keyframe_key(number)])
        return unpack_keyframe(data) if data else None
