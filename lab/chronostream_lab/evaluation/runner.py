"""Streams each clip once into a session of its own, and puts its questions on the way."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from typing import Any

from chronostream_client import (
    ApiError,
    ChronostreamError,
    Frame,
    RecordingError,
    Session,
    Unauthorized,
    Unavailable,
)
from chronostream_client.wire.questions import Answer
from chronostream_lab.evaluation.benchmark import Benchmark, Protocol
from chronostream_lab.evaluation.errors import EvaluationError
from chronostream_lab.evaluation.exam import Clip, Dialogue, Option, Question
from chronostream_lab.evaluation.playback import Mark, Steps, play
from chronostream_lab.evaluation.records import Record, Records

MAX_FAILURES_IN_A_ROW = 10

_RETRY_PAUSES_S = (1.0, 4.0)
_RETAIN = {"fps": 1000, "max_bytes": 2 * 2**30}
"""Every frame that is sent."""
_SESSION_TTL_S = 86400
"""A run that is killed cannot delete its sessions."""


def unfinished(clips: Sequence[Clip], records: Records) -> list[Clip]:
    """With only the questions that are left. A dialogue starts again, since its turns build on each other."""
    return [
        clip if isinstance(clip.media, Dialogue) else replace(clip, questions=left)
        for clip in clips
        if (left := tuple(question for question in clip.questions if not records.is_done(question)))
    ]


@dataclass
class Runner:
    url: str | None
    benchmark: Benchmark
    protocol: Protocol
    records: Records
    on_record: Callable[[Record], None]

    def __post_init__(self) -> None:
        self._stopping = threading.Event()
        self._failures_in_a_row = 0

    def run(self, clips: Sequence[Clip], workers: int) -> None:
        with ThreadPoolExecutor(workers) as pool:
            try:
                for job in as_completed([pool.submit(self._take, clip) for clip in clips]):
                    job.result()
            finally:
                self._stopping.set()

    def _take(self, clip: Clip) -> None:
        if self._stopping.is_set():
            return
        unasked = {question.id: question for question in clip.questions}
        try:
            steps, up = play(clip, self.protocol)
            session = Session.create(
                self.url,
                name=f"{self.benchmark.title}: {clip.name}"[:200],
                up=up,
                perception=self.protocol.perception,
                pace="every_frame",
                retain=_RETAIN,
                ttl_s=_SESSION_TTL_S,
            )
            try:
                self._follow(steps, session, clip, unasked)
            finally:
                with suppress(ChronostreamError):
                    session.delete()
                session.close(flush=False)
        except RecordingError as error:
            for question in unasked.values():
                self._keep(clip, question, score=self.benchmark.failure_score, error=str(error))

    def _follow(self, steps: Steps, session: Session, clip: Clip, unasked: dict[str, Question]) -> None:
        with closing(steps):
            for step in steps:
                if self._stopping.is_set():
                    return
                if isinstance(step, Frame):
                    session.send(step)
                elif isinstance(step, Mark):
                    session.mark(step.name)
                else:
                    self._put(session, clip, step)
                    del unasked[step.id]

    def _put(self, session: Session, clip: Clip, question: Question) -> None:
        warnings = tuple(warning.message for warning in session.settle(check=False).warnings)
        if session.stats.rejections:
            raise RecordingError(f"the server rejected a frame: {session.stats.rejections[0].detail}")
        try:
            answer = self._answer(session, clip, question)
        except Unauthorized:
            raise
        except ApiError as error:
            self._keep(clip, question, score=self.benchmark.failure_score, error=str(error))
            self._failures_in_a_row += 1
            if self._failures_in_a_row >= MAX_FAILURES_IN_A_ROW:
                raise EvaluationError(
                    f"{MAX_FAILURES_IN_A_ROW} questions in a row have failed: {error}"
                ) from error
            return
        self._failures_in_a_row = 0
        reply = self.benchmark.reply(question, answer)
        # Abstaining is wrong, and never a way out of the denominator.
        score = 0.0 if reply is None else self.benchmark.mark(question, reply)
        told = answer.model_dump(include={"status", "engine", "model", "choice", "text", "raw"})
        self._keep(
            clip,
            question,
            reply=reply,
            score=score,
            frames=len(answer.evidence.frames),
            warnings=warnings,
            **told,
        )

    def _answer(self, session: Session, clip: Clip, question: Question) -> Answer:
        protocol = self.protocol
        details: dict[str, Any] = {
            "options": [_as_sent(option) for option in question.options] or None,
            "frames": {"policy": protocol.frames, "max": protocol.max_frames},
            "context": protocol.context,
            "force": True,
        }
        if isinstance(clip.media, Dialogue):
            details |= {"conversation": "dialogue", "system": clip.media.system}
        answer = _patiently(lambda: session.ask(question.text, engine=protocol.engine, **details))
        if answer.status == "ambiguous" and protocol.engine == "auto":
            # The service would have its user choose, and a benchmark cannot. There may be no model to do so.
            with suppress(Unavailable):
                return session.ask(question.text, engine="model", **details)
        return answer

    def _keep(self, clip: Clip, question: Question, **outcome: Any) -> None:
        record = Record(
            question.id, clip.name, question.type, question.text, question.truth, question.t, **outcome
        )
        self.records.add(record)
        self.on_record(record)


def _as_sent(option: Option) -> str | dict[str, Any]:
    text = f"{option.label}. {option.text}".strip()
    return {"text": text, "image": option.image} if option.image else text


def _patiently(ask: Callable[[], Answer]) -> Answer:
    for pause_s in _RETRY_PAUSES_S:
        with suppress(Unavailable):
            return ask()
        time.sleep(pause_s)
    return ask()
