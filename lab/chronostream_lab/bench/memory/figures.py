"""The published figures, from the counts of many episodes."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from chronostream_lab.bench.memory.play import Result
from chronostream_lab.bench.memory.score import EVENT_TYPES


def summarize(results: Sequence[Result]) -> dict[str, Any]:
    """A row for each tracker and frame rate, and the memory's figures by event type and by episode kind."""
    keys = sorted(results[0].scores, key=lambda key: (key[0] != "memory", key))
    memory = [key for key in keys if key[0] == "memory"]
    overall = _total(results, memory)
    return {
        "episodes": len(results),
        "rows": [
            {"tracker": tracker, "fps": fps, **_figures(_total(results, [(tracker, fps)]))}
            for tracker, fps in keys
        ],
        "events": [
            {"type": type, "required": overall[f"{type}/required"], **_events(overall, [type])}
            for type in EVENT_TYPES
        ],
        "kinds": [
            {"kind": kind, **_figures(_total([result for result in results if result.kind == kind], memory))}
            for kind in dict.fromkeys(result.kind for result in results)
        ],
        "spare": [{"fps": fps, **_spare(_total(results, [(tracker, fps)]))} for tracker, fps in memory],
        "cost": [{"fps": fps, **_cost(_total(results, [(tracker, fps)]))} for tracker, fps in memory],
    }


def _total(results: Iterable[Result], keys: Sequence[tuple[str, int]]) -> Counter[str]:
    return sum((result.scores[key].counts for result in results for key in keys), Counter())


def _figures(counts: Counter[str]) -> dict[str, float | None]:
    return {
        "idf1": _ratio(2 * counts["identity/right"], counts["identity/true"] + counts["identity/claimed"]),
        "duplicates_and_phantoms": _ratio(counts["objects/spare"], counts["objects/true"]),
        **_events(counts, EVENT_TYPES),
        "hidden_located": _ratio(counts["hidden/located"], counts["hidden/trials"]),
        "false_in_still": counts["still/false"],
    }


def _events(counts: Counter[str], types: Sequence[str]) -> dict[str, float | None]:
    def share(part: str, whole: str) -> float | None:
        return _ratio(*(sum(counts[f"{type}/{name}"] for type in types) for name in (part, whole)))

    return {
        "precision": share("right", "said"),
        "recall": share("found", "required"),
        "right_cause": share("right cause", "caused"),
    }


def _spare(counts: Counter[str]) -> dict[str, int]:
    return {
        "objects": counts["objects/true"],
        "duplicates": counts["objects/duplicate"],
        "phantoms": counts["objects/phantom"],
    }


def _cost(counts: Counter[str]) -> dict[str, float | None]:
    return {
        "keyframe_share": _ratio(counts["cost/keyframes"], counts["cost/frames"]),
        "cpu_ms_per_frame": _ratio(counts["cost/cpu us"] / 1000, counts["cost/frames"]),
    }


def _ratio(part: float, whole: float) -> float | None:
    return round(part / whole, 4) if whole else None
