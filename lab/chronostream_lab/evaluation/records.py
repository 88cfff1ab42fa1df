"""Each question's record, kept as JSON Lines as soon as it is answered, so that a run can be resumed."""

import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from chronostream_lab.evaluation.errors import EvaluationError
from chronostream_lab.evaluation.exam import Question

FORMAT = 1


class Record(msgspec.Struct, frozen=True, omit_defaults=True):
    id: str
    clip: str
    type: str
    question: str
    truth: str
    t: float | None = None
    reply: str | None = None
    """What the benchmark's scorer is given. None where the service abstained or failed."""
    score: float | None = None
    """From 0 to 1. None where the benchmark leaves the question out."""
    error: str | None = None
    status: str | None = None
    engine: str | None = None
    model: str | None = None
    choice: int | None = None
    text: str | None = None
    raw: str | None = None
    frames: int | None = None
    """How many the answer rests on."""
    warnings: tuple[str, ...] = ()

    def is_of(self, question: Question) -> bool:
        return (self.question, self.truth, self.t) == (question.text, question.truth, question.t)


class Records:
    """The first line holds the run's settings. Of two lines for one question, the later counts."""

    def __init__(self, path: Path, settings: Mapping[str, Any]) -> None:
        self.path = path
        self._latest: dict[str, Record] = {}
        self._lock = threading.Lock()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            stored = path.read_bytes() if path.exists() else b""
        except OSError as error:
            raise self._unusable(error) from error
        heading = {"format": FORMAT, **settings}
        if stored.strip():
            self._resume(stored, heading)
        else:
            self._append(msgspec.json.encode(heading))

    def of(self, question: Question) -> Record | None:
        record = self._latest.get(question.id)
        return record if record and record.is_of(question) else None

    def is_done(self, question: Question) -> bool:
        record = self.of(question)
        return record is not None and record.error is None

    def add(self, record: Record) -> None:
        with self._lock:
            self._append(msgspec.json.encode(record))
            self._latest[record.id] = record

    def _resume(self, stored: bytes, heading: Mapping[str, Any]) -> None:
        first, *lines = stored.strip().splitlines()
        earlier: dict[str, Any] = {}
        with suppress(msgspec.DecodeError):
            earlier = msgspec.json.decode(first, type=dict[str, Any])
        if earlier.get("format") != FORMAT:
            raise EvaluationError(
                f"--records: {self.path} is not a file of this version's records. Name a new one"
            )
        for name, value in heading.items():
            if earlier.get(name) != value:
                raise EvaluationError(
                    f"--records: {self.path} is of a run whose {name} was {earlier.get(name)}, not {value}. "
                    "Give the same flags, or name a new file"
                )
        for line in lines:
            with suppress(msgspec.DecodeError):  # A killed run may leave half a line.
                record = msgspec.json.decode(line, type=Record)
                self._latest[record.id] = record
        if not stored.endswith(b"\n"):
            self._append(b"")

    def _append(self, line: bytes) -> None:
        try:
            with self.path.open("ab") as file:
                file.write(line + b"\n")
        except OSError as error:
            raise self._unusable(error) from error

    def _unusable(self, error: OSError) -> EvaluationError:
        return EvaluationError(
            f"{self.path} cannot be written: {error.strerror}. Name another with --records"
        )
