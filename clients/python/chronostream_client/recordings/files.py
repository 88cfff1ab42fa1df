"""A folder or a zip of one, seen the same way whatever system saved it."""

import json
import os
import re
import shutil
import tempfile
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import IO, Any

import yaml

from chronostream_client.errors import RecordingError
from chronostream_client.text import decode_text

MAX_FILES = 2_000_000
MAX_FILE_BYTES = 1 << 30
"""Of a picture or a table, which is read whole. Videos and bags are of any size."""

_UTF8_NAME_FLAG = 0x800
_STRAY = {"__macosx", "thumbs.db", "desktop.ini", "ehthumbs.db", "@eadir", "$recycle.bin", "icon\r"}
_NOTE = re.compile(r"(readme|licen[cs]e|notes?)[^/]*|[^/]*\.(md|pdf|html|docx?)")
_READ_ERRORS = (OSError, EOFError, zipfile.BadZipFile, zlib.error, RuntimeError, NotImplementedError)


def key_of(name: str) -> str:
    """A path with its case, slashes and accents in one spelling."""
    return PurePosixPath(unicodedata.normalize("NFC", name).replace("\\", "/").lower()).as_posix()


@dataclass(frozen=True)
class File:
    name: str
    """As messages show it."""
    open: Callable[[], IO[bytes]]
    path: Path | None = None
    """None inside a zip."""

    @classmethod
    def at(cls, path: str | Path) -> "File":
        return cls(str(path), lambda: Path(path).open("rb"), Path(path))

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix.lower()

    def read(self) -> bytes:
        try:
            with self.open() as stream:
                data = b"".join(islice(iter(partial(stream.read, 1 << 20), b""), (MAX_FILE_BYTES >> 20) + 1))
        except _READ_ERRORS as error:
            raise RecordingError(f"{self.name} cannot be read: {error}") from error
        if len(data) > MAX_FILE_BYTES:
            raise RecordingError(f"{self.name} is over 1 GiB, too large for a picture or a table")
        return data

    def text(self) -> str:
        return decode_text(self.read())

    def json(self) -> dict[str, Any]:
        try:
            document = json.loads(self.text())
        except json.JSONDecodeError as error:
            raise RecordingError(f"{self.name}, line {error.lineno}: not JSON ({error.msg})") from error
        except (RecursionError, ValueError) as error:
            raise RecordingError(f"{self.name} cannot be read as JSON: {error}") from error
        if not isinstance(document, dict):
            raise RecordingError(f"{self.name} should hold one JSON object")
        return document

    def yaml(self) -> dict[str, Any]:
        """Every value is left as text, and tags such as OpenCV's `!!opencv-matrix` are passed over."""
        text = unicodedata.normalize("NFKC", self.text())
        text = re.sub(r"%YAML[^\r\n]*", "", text, count=1)  # OpenCV's form of this line is not YAML.
        try:
            document = next(filter(None, yaml.load_all(text.expandtabs(2), yaml.BaseLoader)), None)
        except (yaml.YAMLError, RecursionError) as error:
            place = f", line {mark.line + 1}" if (mark := getattr(error, "problem_mark", None)) else ""
            raise RecordingError(
                f"{self.name}{place}: not YAML ({getattr(error, 'problem', None) or error})"
            ) from error
        if not isinstance(document, dict):
            raise RecordingError(f"{self.name} should hold names with their values")
        return document


class Files:
    """Files by their keys, relative to the recording's own folder."""

    def __init__(self, path: Path, resources: ExitStack) -> None:
        self.path = path
        self.resources = resources
        self._files = _unwrapped(dict(islice(self._list(), MAX_FILES + 1)))
        if len(self._files) > MAX_FILES:
            raise RecordingError(f"{path} holds over {MAX_FILES:,} files: name one recording's own folder")

    def __iter__(self) -> Iterator[str]:
        return iter(self._files)

    def find(self, *names: str) -> File | None:
        """The first of these that exists."""
        return next((self._files[key] for key in map(key_of, names) if key in self._files), None)

    def listed(self, name: str) -> File | None:
        """Lists outlive a move of their folder, so a full path counts for its last two parts."""
        return self.find(name, "/".join(key_of(name).split("/")[-2:]))

    def beside(self) -> Iterator[tuple[str, File]]:
        """The files next to this folder, with their names."""
        with suppress(OSError):
            paths = sorted(self.path.absolute().parent.iterdir()) if self.path.is_dir() else []
            yield from ((path.name, File.at(path)) for path in paths if path.is_file())

    def first(self, pattern: str) -> File | None:
        return next((file for _, file in self.matching(pattern)), None)

    def matching(self, pattern: str) -> Iterator[tuple[re.Match[str], File]]:
        compiled = re.compile(pattern)
        return ((match, file) for key, file in self._files.items() if (match := compiled.fullmatch(key)))

    def numbered(self, pattern: str) -> dict[int, File]:
        """By the number in the pattern's first group, so that 9 comes before 10, padded or not."""
        return {int(match[1]): file for match, file in self.matching(pattern)}

    def on_disk(self, file: File) -> Path:
        """For libraries that must have a path. A zip's member is unpacked until the recording closes."""
        name = "unpacked" + file.suffix
        return file.path or self._unpacked({name: file}) / name

    def folder_on_disk(self, *files: File) -> Path:
        """Likewise, for files of one folder that name each other."""
        if files[0].path:
            return files[0].path.parent
        # So that no name is taken for a drive's.
        return self._unpacked({PureWindowsPath(PurePosixPath(file.name).name).name: file for file in files})

    def _unpacked(self, files: dict[str, File]) -> Path:
        folder = Path(self.resources.enter_context(tempfile.TemporaryDirectory(prefix="chronostream-")))
        for name, file in files.items():
            try:
                with file.open() as source, (folder / name).open("wb") as target:
                    shutil.copyfileobj(source, target)
            except _READ_ERRORS as error:
                raise RecordingError(f"{file.name} cannot be unpacked: {error}") from error
        return folder

    def _list(self) -> Iterator[tuple[str, File]]:
        try:
            if self.path.is_dir():
                yield from _folder(self.path)
            elif self.path.suffix.lower() in (".zip", ".r3d"):
                yield from _archive(self.path, self.resources.enter_context(zipfile.ZipFile(self.path)))
            else:
                self.path.open("rb").close()
                yield key_of(self.path.name), File.at(self.path)
        except OSError as error:
            raise RecordingError(f"{error.filename or self.path} cannot be read: {error.strerror}") from error
        except zipfile.BadZipFile as error:
            raise RecordingError(f"{self.path} is not a whole zip file: copy or export it again") from error


def _folder(root: Path) -> Iterator[tuple[str, File]]:
    next(root.iterdir(), None)  # A walk says nothing of a folder that it may not read.
    walked = set()
    for folder, children, names in os.walk(root, followlinks=True):
        real = os.path.realpath(folder)
        children[:] = [] if real in walked else sorted(_without_strays(children))
        walked.add(real)
        for name in sorted(_without_strays(names)):
            path = Path(folder, name)
            yield key_of(str(path.relative_to(root))), File.at(path)


def _archive(path: Path, archive: zipfile.ZipFile) -> Iterator[tuple[str, File]]:
    for member in sorted(archive.infolist(), key=lambda member: member.filename):
        name = _member_name(member)
        parts = name.split("/")
        if len(_without_strays(parts)) == len(parts) and parts[-1]:
            yield key_of(name), File(f"{path}/{name}", partial(archive.open, member))


def _member_name(member: zipfile.ZipInfo) -> str:
    name = member.filename.replace("\\", "/").removeprefix("./")
    # macOS writes UTF-8 names without the flag that says so, and zipfile reads those as cp437.
    return (
        name if member.flag_bits & _UTF8_NAME_FLAG else decode_text(name.encode("cp437"), "backslashreplace")
    )


def _without_strays(names: Iterable[str]) -> list[str]:
    return [name for name in names if not name.startswith((".", "~$")) and name.lower() not in _STRAY]


def _unwrapped(files: dict[str, File]) -> dict[str, File]:
    """Without the folders that merely wrap the recording, as a zip's usually does."""
    while len(tops := {key.partition("/")[:2] for key in files if not _NOTE.fullmatch(key)}) == 1:
        if not tops.pop()[1]:
            break
        files = {key.partition("/")[2]: file for key, file in files.items() if "/" in key}
    return files
