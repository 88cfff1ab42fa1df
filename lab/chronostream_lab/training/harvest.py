"""Turns a session into episodes: its retained frames, with questions that its memory answers."""

import itertools
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from chronostream_client.session import Session
from chronostream_client.wire.graph import RetainedFrame
from chronostream_lab.training.episode import KINDS, Episode, Family, Frame, Kind, Turn
from chronostream_lab.training.questions import Prefix, Question, draw
from chronostream_service.reasoning.policies import choose

_ROW_KINDS: dict[Family, Kind] = {"categorical": "categorical", "numeric": "metric"}


@dataclass(frozen=True)
class Plan:
    span_s: float
    """A longer session is cut into equal stretches, each with an origin of its own."""
    turns: int
    turn_frames: int
    rows: int
    """Single-turn questions of each family, for each stretch."""
    row_frames: int
    seed: int


def harvest(session: Session, folder: Path, plan: Plan) -> Iterator[Episode]:
    """The pictures go under `folder`. A session with no pictures, or no poses and objects, gives none."""
    info, observer = session.info(), session.graph().observer
    frames = [frame for frame in session.frames() if observer is None or frame.camera == observer.camera]
    if not frames:
        return
    frames.sort(key=lambda frame: frame.t)
    scene, start, duration_s = info.name or info.id, frames[0].t, frames[-1].t - frames[0].t
    count = int(duration_s // plan.span_s) + 1

    def place(frame: RetainedFrame) -> int:
        return min(int((frame.t - start) / (duration_s or 1) * count), count - 1)

    for number, members in itertools.groupby(frames, place):
        rng = random.Random(f"{plan.seed} {scene} {number}")
        stretch = _Stretch(session, scene, list(members), plan, rng, folder)
        yield from stretch.trajectory()
        yield from stretch.rows()


class _Stretch:
    def __init__(
        self,
        session: Session,
        scene: str,
        frames: Sequence[RetainedFrame],
        plan: Plan,
        rng: random.Random,
        folder: Path,
    ) -> None:
        self._session, self._scene, self._plan, self._rng, self._folder = session, scene, plan, rng, folder
        self._frames = _evenly(frames, plan.turns * plan.turn_frames)
        self._origin = frames[0].t
        self._graphs = {frame.number: session.graph(at=frame.t) for frame in self._frames}

    def trajectory(self) -> Iterator[Episode]:
        """The kinds take turns. Where there is nothing to ask, the frames wait for the next turn."""
        frames, step, first_kind = self._frames, self._plan.turn_frames, self._rng.randrange(len(KINDS))
        turns: list[Turn] = []
        ends: list[float] = []
        used = 0
        for start in range(0, len(frames), step):
            shown = frames[: start + step]
            kinds = [KINDS[(first_kind + len(turns) + later) % len(KINDS)] for later in range(len(KINDS))]
            if question := draw(self._prefix(shown, [*ends, shown[-1].t]), kinds):
                turns.append(self._turn(shown[used:], question))
                ends.append(shown[-1].t)
                used = len(shown)
        if turns:
            yield Episode(1, self._scene, "trajectory", tuple(turns))

    def rows(self) -> Iterator[Episode]:
        asked: set[tuple[int, str]] = set()
        for (family, kind), _ in itertools.product(_ROW_KINDS.items(), range(self._plan.rows)):
            end = self._rng.randint(min(2, len(self._frames)), len(self._frames))
            shown = _evenly(self._frames[:end], self._plan.row_frames)
            question = draw(self._prefix(shown, []), [kind])
            if question and (end, question.text) not in asked:
                asked.add((end, question.text))
                yield Episode(1, self._scene, family, (self._turn(shown, question),))

    def _prefix(self, shown: Sequence[RetainedFrame], turn_ends: Sequence[float]) -> Prefix:
        graphs = [(frame.t, self._graphs[frame.number]) for frame in shown]
        return Prefix(self._session, self._origin, graphs, turn_ends, self._rng)

    def _turn(self, new: Sequence[RetainedFrame], question: Question) -> Turn:
        frames = tuple(Frame(round(frame.t - self._origin, 2), self._saved(frame)) for frame in new)
        return Turn(frames[-1].t, question.text, frames, question.options, question.answer)

    def _saved(self, frame: RetainedFrame) -> str:
        relative = f"frames/{self._session.id}/{frame.number}.jpg"
        path = self._folder / relative
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(self._session.frame_jpeg(frame.number))
        return relative


def _evenly(frames: Sequence[RetainedFrame], count: int) -> list[RetainedFrame]:
    return [frames[index] for index in choose("uniform", [frame.t for frame in frames], count)]
