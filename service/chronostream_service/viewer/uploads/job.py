"""What a gateway and its reader say to each other, as lines of JSON."""

from typing import Self

from pydantic import BaseModel

from chronostream_service.settings import GIB, MIB, Settings

SUFFIXES = (".zip", ".r3d", ".bag", ".db3", ".mcap", ".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi")
UNPACKED_RATIO = 3
MAX_FILES = 100_000


class Limits(BaseModel):
    suffixes: tuple[str, ...] = SUFFIXES
    size_bytes: int
    unpacked_bytes: int
    files: int = MAX_FILES
    time_s: float

    @classmethod
    def of(cls, settings: Settings) -> Self:
        size_bytes = settings.max_upload_bytes
        return cls(
            size_bytes=size_bytes, unpacked_bytes=UNPACKED_RATIO * size_bytes, time_s=settings.max_upload_s
        )


class Job(BaseModel):
    file: str
    """In the reader's working folder. The gateway chose this name."""
    name: str
    """The user's name for it, which is only ever shown."""
    url: str
    key: str | None
    limits: Limits


class Report(BaseModel):
    """Each replaces the one before. The last is `done`, or has an `error`."""

    session: str | None = None
    sent: int = 0
    count: int | None = None
    notes: list[str] = []
    """What was assumed, and what was left out."""
    done: bool = False
    error: str | None = None


def in_words(size_bytes: int) -> str:
    return f"{size_bytes / GIB:.3g} GiB" if size_bytes >= GIB else f"{size_bytes / MIB:.4g} MiB"
