"""From episodes to the published table."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from chronostream_lab.bench.tasks import eight, everyday
from chronostream_lab.bench.tasks.episode import Result
from chronostream_lab.bench.tasks.settings import SETTINGS


def summarize(results: Sequence[Result]) -> dict[str, dict[str, Any]]:
    """By setting. Every task counts the same in a mean."""
    figures = {}
    for setting in dict.fromkeys(result.setting for result in results):
        own = [result for result in results if result.setting == setting]
        tasks = {
            task: 100 * float(np.mean([result.success for result in own if result.task == task]))
            for task in dict.fromkeys(result.task for result in own)
        }
        calls_s = [seconds for result in own for seconds in result.next_s]
        figures[setting] = {
            "tasks": tasks,
            "mean": float(np.mean(list(tasks.values()))),
            "target": SETTINGS[setting].target_percent
            if tasks.keys() <= eight.TASKS.keys()
            else everyday.TARGET_PERCENT,
            "episodes": len(own),
            "false_done": sum(result.false_done for result in own),
            "disturbed": sum(bool(result.disturbed) for result in own),
            "next_p95_ms": 1000 * float(np.percentile(calls_s, 95)) if calls_s else None,
        }
    return figures
