"""A clip in time order. Each question comes before any frame that is later than it."""

import math
from collections import deque
from collections.abc import Generator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, TypeAlias

import cv2

from chronostream_client import Frame, RecordingError
from chronostream_client.errors import Skip
from chronostream_client.poses import Vec3
from chronostream_client.recordings.files import File
from chronostream_client.recordings.formats.video import capturing, grab_times, grabbed_rgb
from chronostream_client.recordings.picture_files import read_photo, shrunk
from chronostream_client.recordings.recording import Z_UP
from chronostream_lab.evaluation.benchmark import Protocol
from chronostream_lab.evaluation.exam import Clip, Dialogue, Missing, Question, turn_ends
from chronostream_lab.evaluation.scans import located
from chronostream_service.reasoning.policies import DEFAULT_FRAMES, RECENT_FPS

MAX_SIDE = 768
"""A wide picture of this size still has more pixels than the model is shown."""

_SLACK_S = 1e-4


class Mark(NamedTuple):
    name: str


Steps: TypeAlias = Generator[Frame | Mark | Question, None, None]


def play(clip: Clip, protocol: Protocol) -> tuple[Steps, Vec3]:
    """The steps, and which way is up. Either raises `RecordingError` where the media cannot be read."""
    if isinstance(clip.media, Missing):
        raise RecordingError(f"{clip.media.name} was not found")
    if isinstance(clip.media, Dialogue):
        frames, up = _pictures(clip.media)
        return _turns(clip.media, frames, clip.questions), up
    return _video(clip.media.path, clip.questions, protocol), Z_UP


def _video(path: Path, questions: Sequence[Question], protocol: Protocol) -> Steps:
    """It stops at the last question. Frames between those wanted are never turned into pixels."""
    waiting = deque(sorted(questions, key=_due_s))
    with capturing(path) as capture:
        frame_s = 1 / (capture.get(cv2.CAP_PROP_FPS) or 30)
        last_s = max(capture.get(cv2.CAP_PROP_FRAME_COUNT) - 1, 0) * frame_s or math.inf
        wanted_s, t, started = 0.0, 0.0, False
        for t in grab_times(capture):
            while started and waiting and _due_s(waiting[0]) + _SLACK_S < t:
                yield waiting.popleft()
            if not waiting:
                return
            asked_s = min(_due_s(waiting[0]), last_s)
            is_last_before_question = t - _SLACK_S <= asked_s < t + frame_s - _SLACK_S
            if t + _SLACK_S >= wanted_s or is_last_before_question:
                with suppress(Skip):
                    yield Frame(t, color=shrunk(grabbed_rgb(capture), MAX_SIDE))
                    started = True
                period_s = _period_s(asked_s, protocol)
                wanted_s = ((t + _SLACK_S) // period_s + 1) * period_s
    if not started or (t < 0.9 * last_s - 1 < math.inf and _due_s(waiting[-1]) > t + 1):
        raise RecordingError(f"{path} breaks off at {t:.0f} s: download it again, or convert it to H.264")
    yield from waiting


def _due_s(question: Question) -> float:
    return math.inf if question.t is None else question.t


def _period_s(asked_s: float, protocol: Protocol) -> float:
    if protocol.fps:
        return 1 / protocol.fps
    # Twice the budget leaves the service enough frames to pick evenly spaced ones.
    filling_s = asked_s / (2 * (protocol.max_frames or DEFAULT_FRAMES["uniform"]))
    return max(min(1 / RECENT_FPS, filling_s), 1e-3)


def _pictures(dialogue: Dialogue) -> tuple[list[Frame], Vec3]:
    pictures = [shrunk(read_photo(File.at(path)), MAX_SIDE) for turn in dialogue.turns for path in turn]
    scanned, up = located(pictures, dialogue.scan) if dialogue.scan else ([None] * len(pictures), None)
    frames = [
        replace(frame or Frame(0, color=picture), t=float(t), keyframe=True)
        for t, (picture, frame) in enumerate(zip(pictures, scanned, strict=True))
    ]
    return frames, up or Z_UP


def _turns(dialogue: Dialogue, frames: Sequence[Frame], questions: Sequence[Question]) -> Steps:
    start = 0
    for number, end_s in enumerate(turn_ends(map(len, dialogue.turns)), 1):
        yield from frames[start : int(end_s) + 1]
        yield Mark(f"turn {number}")
        yield from (question for question in questions if question.t == end_s)
        start = int(end_s) + 1
