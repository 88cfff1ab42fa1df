"""What a benchmark must say about itself, and how a run may depart from it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from chronostream_client.wire.questions import Answer
from chronostream_client.wire.sessions import Perception
from chronostream_lab.evaluation.dataset import Dataset
from chronostream_lab.evaluation.exam import Clip, Question
from chronostream_lab.evaluation.scoring import Marked, Scores

Policy: TypeAlias = Literal["adaptive", "uniform", "recent", "log_decay", "all"]
Context: TypeAlias = Literal["both", "frames", "graph"]
Engine: TypeAlias = Literal["auto", "geometry", "model"]


@dataclass(frozen=True, kw_only=True)
class Protocol:
    frames: Policy
    max_frames: int | None
    """None leaves it to the policy."""
    context: Context
    engine: Engine
    perception: Perception
    fps: float | None
    """None is as many as fill `max_frames`, and at least four a second."""
    depth: bool
    """Whether the service is given depth and poses, which no benchmark's own protocol does."""


@dataclass(frozen=True, kw_only=True)
class Benchmark:
    title: str
    load: Callable[[Dataset], list[Clip]]
    reply: Callable[[Question, Answer], str | None]
    """An answer, in the form that the official scorer wants."""
    mark: Callable[[Question, str], float | None]
    """None leaves the question out."""
    summarise: Callable[[Sequence[Marked]], Scores]
    failure_score: float | None
    """For a question that could not be put."""
    published: Mapping[str, Mapping[str, float]]
    """Others' scores in per cent, by the figure that they compare with."""
    max_frames: int
    frames: Policy = "uniform"
    fps: float | None = None
    caveat: str | None = None

    def protocol(
        self,
        frames: Policy | None = None,
        max_frames: int | None = None,
        context: Context = "both",
        engine: Engine | None = None,
        perception: Perception | None = None,
        fps: float | None = None,
        depth: bool = False,
    ) -> Protocol:
        """The benchmark's own frames, unless told. With frames alone, the memory plays no part at all."""
        frames = frames or self.frames
        has_own_budget = frames == "adaptive"
        return Protocol(
            frames=frames,
            max_frames=self.max_frames if max_frames is None and not has_own_budget else max_frames,
            context=context,
            engine=engine or ("model" if context == "frames" else "auto"),
            perception=perception or ("none" if context == "frames" else "auto"),
            fps=fps or self.fps,
            depth=depth,
        )
