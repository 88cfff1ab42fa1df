"""How a history lies in the store's tables.

Each input leaves one change in `Table.TAIL`. Every `PAGE` changes are sealed into `Table.PAGES`, with an
index entry, now and then a checkpoint, and ledgers: their events, keyframes and trails, to be read alone.
Each version of a tile of the surface map is an entry of its own there, and changes hold its number.
Nothing in `Table.PAGES` is ever rewritten: forgetting writes a new generation of it, under other keys.
With a rolling window, a history begins at a checkpoint, and not at page 0.
"""

from collections.abc import Iterable
from typing import NamedTuple, TypeVar

import msgspec
import zstandard

from chronostream_memory.graph import codec
from chronostream_memory.graph.history import extends_trail
from chronostream_memory.graph.model import Notice, Observer
from chronostream_memory.graph.snapshot import Change

PAGE = 64
"""A read of the past unpacks a whole page, so pages are small."""
VOLUME = 256
"""The pages whose index entries are read together, and whose entries share blobs."""
TRAIL_ENDS = "trail_ends"
"""In `Table.TAIL`: the last sealed point of each camera's trail."""

T = TypeVar("T")


class Progress(msgspec.Struct, omit_defaults=True):
    """What the mapper has done so far. It is rewritten by every commit."""

    changes: int = 0
    clock: float | None = None
    sure_clock: float | None = None
    """While the clock rests on one input that leapt: the one before."""
    rewinds: tuple[tuple[int, float], ...] = ()
    """The changes that set the clock back from a stray time, by their place, with the new clock."""
    jumped_camera: str | None = None
    started: float | None = None
    last_event: int = 0
    checkpoint: int = 0
    """The page at whose start the latest checkpoint stands. Page 0 starts from nothing."""
    bytes_until_checkpoint: int = 0
    tiles: int = 0
    """How many versions of tiles have been stored."""
    frames_applied: int = 0
    frames_failed: int = 0
    frames_retained: int = 0
    frames_numbered: int = 0
    thinnings: int = 0
    frames_due: dict[str, float] = {}
    """When each camera's next picture is to be retained."""
    fold_warnings: tuple[Notice, ...] = msgspec.field(default=(), name="notices")
    mapper_warnings: dict[str, str] = msgspec.field(default={}, name="troubles")
    """By code."""
    writer: str = ""
    """New each time a mapper loads the session. With the next two, it shows a cache whether a crash of the
    store has undone changes that the cache holds."""
    previous_writer: str = ""
    taken_over_at: int = 0
    generation: int = 0
    """How often something has been forgotten."""
    first_page: int = 0
    """The rolling window has passed those before it. A checkpoint stands at its start."""
    kept_from: float | None = None
    """The clock at that checkpoint."""
    views_kept: int = 0
    """Frames that are applied, and still to be perceived."""
    view_attempts: int = 0
    """How often work has begun on the oldest of those."""

    @classmethod
    def of(cls, data: bytes) -> "Progress":
        return codec.decode(data, cls) if data else cls()

    @property
    def lasting_clock(self) -> float | None:
        """One that will not be set back."""
        return self.clock if self.sure_clock is None else self.sure_clock

    def has_passed(self, t: float | None) -> bool:
        """Whether a read of that moment is final."""
        return t is not None and self.lasting_clock is not None and self.lasting_clock > t

    @property
    def catching_up(self) -> int:
        """The kept views that are worth waiting for."""
        return 0 if "perception_unavailable" in self.mapper_warnings else self.views_kept

    @property
    def warnings(self) -> list[Notice]:
        return [
            *self.fold_warnings,
            *(Notice(code, message) for code, message in self.mapper_warnings.items()),
        ]


class PageEntry(msgspec.Struct, frozen=True, array_like=True):
    clock: float | None
    """After the page's last change."""
    checkpoint: int
    """The latest at or before the page's start."""


def page_key(progress: Progress, kind: str, page: int) -> str:
    return f"{progress.generation}/{kind}:{page}" if progress.generation else f"{kind}:{page}"


class PageKey(NamedTuple):
    generation: int
    kind: str
    number: int
    """Of the page, or of the tile's version."""

    @classmethod
    def of(cls, key: str) -> "PageKey":
        generation, _, rest = key.partition("/") if key[0].isdigit() else ("0", "", key)
        kind, _, number = rest.rpartition(":")
        return cls(int(generation), kind, int(number))

    @property
    def ends_a_volume(self) -> bool:
        """These index entries stay in the store, since a read finds its volume by them."""
        return self.kind == "index" and self.number % VOLUME == VOLUME - 1


def is_within(key: str, progress: Progress) -> bool:
    """Whether an entry of `Table.PAGES` is of the history as it was then."""
    generation, kind, number = PageKey.of(key)
    first = 0 if kind == "tile" else progress.first_page
    last = {"checkpoint": progress.checkpoint, "tile": progress.tiles - 1}.get(
        kind, progress.changes // PAGE - 1
    )
    return generation == progress.generation and first <= number <= last


def trail_kind(camera: str) -> str:
    return f"trail:{camera}"


def pack(value: object) -> bytes:
    return zstandard.compress(codec.encode(value), level=1)


def unpack(data: bytes, kind: type[T]) -> T:
    try:
        return codec.decode(zstandard.decompress(data), kind)
    except zstandard.ZstdError as error:
        raise codec.FormatError(
            f"The stored memory is damaged ({error}). Restore it from a backup."
        ) from error


def trail_points(last: Observer | None, camera: str, changes: Iterable[Change]) -> list[Observer]:
    """What these changes add to a trail that ends at `last`."""
    points = []
    for change in changes:
        if change.observer and change.observer.camera == camera and extends_trail(last, change.observer):
            points.append(last := change.observer)
    return points
