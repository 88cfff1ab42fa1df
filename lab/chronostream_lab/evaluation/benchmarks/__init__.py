"""Each benchmark's layout and rule, quirks included, so that scores compare with published ones."""

from collections import Counter
from dataclasses import replace

from chronostream_lab.evaluation.benchmark import Benchmark
from chronostream_lab.evaluation.benchmarks import ost, ovo_s, ucs, vistr, vsi
from chronostream_lab.evaluation.dataset import Dataset
from chronostream_lab.evaluation.errors import EvaluationError
from chronostream_lab.evaluation.exam import Clip, Missing, Question

BENCHMARKS = {
    "ovo-s": ovo_s.BENCHMARK,
    "ost": ost.BENCHMARK,
    "ucs": ucs.BENCHMARK,
    "vistr": vistr.BENCHMARK,
    "vsi": vsi.BENCHMARK,
}


def load_clips(benchmark: Benchmark, dataset: Dataset) -> list[Clip]:
    """Rows that share an id are all asked, as the official scripts do, and so are numbered apart."""
    seen: Counter[str] = Counter()

    def apart(question: Question) -> Question:
        seen[question.id] += 1
        return (
            question if seen[question.id] == 1 else replace(question, id=f"{question.id}#{seen[question.id]}")
        )

    clips = [replace(clip, questions=tuple(map(apart, clip.questions))) for clip in benchmark.load(dataset)]
    missing = [clip.media.name for clip in clips if isinstance(clip.media, Missing)]
    if len(missing) == len(clips):
        raise EvaluationError(
            f"{dataset.media_root} holds none of the media, such as {missing[0]}. "
            "Unpack them there, or name their folder with --videos"
            if missing
            else f"{dataset.path} holds no question that is scored"
        )
    return clips
