"""A benchmark's files as they were downloaded: rows of annotations, and the media that those name."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any, TypeVar

import msgspec

from chronostream_client.recordings.extras import require
from chronostream_client.recordings.files import File, Files, key_of
from chronostream_client.recordings.formats.video import VIDEO_FILE
from chronostream_lab.evaluation.errors import EvaluationError
from chronostream_lab.evaluation.exam import Clip, Missing, Question, Video

Row = TypeVar("Row", bound=msgspec.Struct)

ANY_TABLE = (r".*\.parquet", r".*\.jsonl", r".*\.json")


@dataclass(frozen=True)
class Dataset:
    path: Path
    """A file of annotations, or the benchmark's folder."""
    videos: Path | None = None
    """Where the media are, if not beside the annotations."""
    scans: Path | None = None
    fields: Mapping[str, str] = field(default_factory=dict)
    """The column to read for a field, where it has another name."""

    def rows(self, shape: type[Row], *patterns: str, several: bool = False) -> list[Row]:
        """In a folder, the first pattern that any file's name fits picks the annotations."""
        if unknown := set(self.fields) - set(shape.__struct_fields__):
            raise EvaluationError(
                f"--field: {min(unknown)} is not one of {', '.join(shape.__struct_fields__)}"
            )
        files = self._annotations(patterns, several) if self.path.is_dir() else [File.at(self.path)]
        rows = [self._converted(entry, shape, place) for file in files for place, entry in _entries(file)]
        if not rows:
            raise EvaluationError(f"{self.path} holds no questions")
        return rows

    def clips(self, questions: Iterable[tuple[str, Question]]) -> list[Clip]:
        """One for each video that the questions name."""
        by_video = defaultdict(list)
        for name, question in questions:
            by_video[name].append(question)
        return [
            Clip(name, Video(path) if (path := self.find(name)) else Missing(name), tuple(asked))
            for name, asked in by_video.items()
        ]

    def find(self, name: str) -> Path | None:
        """The file whose path ends so, in any case. A video may have been saved in another format."""
        wanted = "/" + _identity(name).lstrip("/")
        fitting = [
            path for key, path in self._by_name.get(wanted.rpartition("/")[2], ()) if key.endswith(wanted)
        ]
        return min(
            fitting, key=lambda path: (len(path.parts), path.suffix != Path(name).suffix), default=None
        )

    @cached_property
    def media_root(self) -> Path:
        if self.videos and not self.videos.is_dir():
            raise EvaluationError(f"--videos: {self.videos} is not a folder. If it is an archive, unpack it")
        folder = (self.path if self.path.is_dir() else self.path.parent).absolute()
        # UCS-Bench keeps its annotations in a folder beside the videos.
        return self.videos or (folder.parent if folder.name.lower() == "qas" else folder)

    @cached_property
    def _by_name(self) -> dict[str, list[tuple[str, Path]]]:
        found = defaultdict(list)
        for _, file in Files(self.media_root, ExitStack()).matching(".*"):
            path = Path(file.name)
            key = _identity(str(path.absolute()))
            found[key.rpartition("/")[2]].append((key, path))
        return found

    def _annotations(self, patterns: Sequence[str], several: bool) -> list[File]:
        files = Files(self.path, ExitStack())
        for pattern in patterns:
            found = [file for _, file in files.matching(f"(.*/)?({pattern})")]
            if len(found) > 1 and not several:
                raise EvaluationError(
                    f"{found[0].name} and {found[1].name} may each hold the questions: name one"
                )
            if found:
                return found
        raise EvaluationError(f"{self.path} holds no annotations of this benchmark: name their file")

    def _converted(self, entry: Any, shape: type[Row], place: str) -> Row:
        if not isinstance(entry, dict):
            raise EvaluationError(f"{place} is not an object with fields")
        columns = (
            f"Its columns are {', '.join(entry)}: to read one under another name, give --field NAME=COLUMN"
        )
        if absent := set(self.fields.values()) - set(entry):
            raise EvaluationError(f"{place} has no {min(absent)}. {columns}")
        renamed = entry | {name: entry[column] for name, column in self.fields.items()}
        try:
            given = {name: value for name, value in renamed.items() if value is not None}
            return msgspec.convert(given, shape, strict=False)
        except msgspec.ValidationError as error:
            raise EvaluationError(f"{place}: {error}. {columns}") from error


def _identity(name: str) -> str:
    key = key_of(name)
    return str(PurePosixPath(key).with_suffix(".mp4")) if re.fullmatch(VIDEO_FILE, key) else key


def _entries(file: File) -> Iterator[tuple[str, Any]]:
    """Of Parquet, of one JSON list, or of JSON Lines. Each comes with its place, for errors."""
    if file.suffix == ".parquet":
        entries = _parquet(file)
    elif (text := file.text()).lstrip().startswith("["):
        entries = _json(text, file.name, 0)
    else:
        for skipped, line in enumerate(text.split("\n")):
            if line.strip():
                yield f"{file.name}, line {skipped + 1}", _json(line, file.name, skipped)
        return
    yield from ((f"{file.name}, row {number}", entry) for number, entry in enumerate(entries, 1))


def _json(text: str, name: str, skipped_lines: int) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        line = skipped_lines + error.lineno
        raise EvaluationError(f"{name}, line {line}: not a JSON list or JSON Lines ({error.msg})") from error


def _parquet(file: File) -> Any:
    try:
        return require("pyarrow.parquet", "eval").read_table(file.name).to_pylist()
    except (OSError, ValueError) as error:
        raise EvaluationError(f"{file.name} is not a whole Parquet file: download it again") from error
