"""Immutable files, in a folder or an S3-compatible store."""

import os
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Protocol, TypeAlias

from obstore.exceptions import BaseError
from obstore.store import S3Store

from chronostream_service.store.values import StoreError

CONNECT_TIMEOUT = timedelta(seconds=3)
TIMEOUT = timedelta(seconds=30)
RETRIES = 2

Span: TypeAlias = tuple[int, int]
"""Of bytes: the first, and the one after the last."""


class Blobs(Protocol):
    """Its methods block, are safe from any thread, and raise StoreError. Folders do not nest."""

    def put(self, folder: str, name: str, data: bytes) -> None:
        """Whole or not at all, and on disk when it returns."""

    def read(self, folder: str, name: str, spans: Sequence[Span]) -> list[bytes] | None:
        """None where there is no such blob."""

    def names(self, folder: str) -> list[str]:
        """What an interrupted `put` has left is among them, with a suffix to its name."""

    def delete(self, folder: str, names: Sequence[str]) -> None: ...


def open_blobs(place: str) -> Blobs:
    if "://" in place and not place.startswith("s3://"):
        raise StoreError("CHRONOSTREAM_BLOBS is neither a folder nor s3://BUCKET/PREFIX.")
    with _as_store_errors():
        return _Bucket(place) if place.startswith("s3://") else _Disk(Path(place).expanduser())


class _Bucket(Blobs):
    def __init__(self, url: str) -> None:
        """The endpoint, region and credentials come from the usual `AWS_*` variables."""
        self._bucket = S3Store.from_url(
            url,
            client_options={"allow_http": True, "connect_timeout": CONNECT_TIMEOUT, "timeout": TIMEOUT},
            retry_config={"max_retries": RETRIES, "retry_timeout": CONNECT_TIMEOUT},
        )

    def put(self, folder: str, name: str, data: bytes) -> None:
        with _as_store_errors():
            self._bucket.put(f"{folder}/{name}", data, use_multipart=False)

    def read(self, folder: str, name: str, spans: Sequence[Span]) -> list[bytes] | None:
        starts, ends = zip(*spans, strict=True)
        with _as_store_errors(), suppress(FileNotFoundError):
            return list(map(bytes, self._bucket.get_ranges(f"{folder}/{name}", starts=starts, ends=ends)))
        return None

    def names(self, folder: str) -> list[str]:
        with _as_store_errors():
            batches = self._bucket.list(folder, chunk_size=1000)
            return [found["path"].removeprefix(f"{folder}/") for batch in batches for found in batch]

    def delete(self, folder: str, names: Sequence[str]) -> None:
        if names:
            with _as_store_errors():
                self._bucket.delete([f"{folder}/{name}" for name in names])


class _Disk(Blobs):
    """obstore's own neither syncs what it writes nor lists what a crash has left half written."""

    def __init__(self, root: Path) -> None:
        self._root = root
        root.mkdir(mode=0o700, parents=True, exist_ok=True)

    def put(self, folder: str, name: str, data: bytes) -> None:
        with _as_store_errors():
            (place := self._root / folder).mkdir(exist_ok=True)
            with (draft := place / f"{name}.{secrets.token_hex(4)}").open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(place / name)
            _sync_folder(place)

    def read(self, folder: str, name: str, spans: Sequence[Span]) -> list[bytes] | None:
        with (
            _as_store_errors(),
            suppress(FileNotFoundError),
            (self._root / folder / name).open("rb", 0) as file,
        ):
            return [file.read(end - file.seek(start)) for start, end in spans]
        return None

    def names(self, folder: str) -> list[str]:
        with _as_store_errors():
            self._root.stat()  # A volume that is away must not pass for an empty one.
            return [path.name for path in (self._root / folder).glob("*")]

    def delete(self, folder: str, names: Sequence[str]) -> None:
        with _as_store_errors():
            for name in names:
                (self._root / folder / name).unlink(missing_ok=True)
        with suppress(OSError):  # Unless it is empty.
            (self._root / folder).rmdir()


def _sync_folder(folder: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def _as_store_errors() -> Iterator[None]:
    try:
        yield
    except (BaseError, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise StoreError(
            f"The blob store cannot be used ({cause}). Check that it is running, and CHRONOSTREAM_BLOBS."
        ) from None
