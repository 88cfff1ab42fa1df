"""How long the command takes to start."""

import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from chronostream_lab.bench.processes import Role
from chronostream_lab.bench.speed.measure import Measure
from chronostream_lab.bench.speed.setup import Setup

TRIES = 3


def run(setup: Setup) -> list[Measure]:
    tries = setup.scaled(TRIES)
    return [*_medians("--help", _help, tries, 0.3), *_medians("serve, to ready", _serve, tries, 3)]


def _help() -> None:
    command = sys.executable, "-c", "from chronostream_cli.main import main; main()", "--help"
    subprocess.run(command, check=True, capture_output=True)


def _serve() -> None:
    with tempfile.TemporaryDirectory() as folder, Role("serve", Path(folder), data=folder):
        pass


def _medians(name: str, start: Callable[[], None], tries: int, target_s: float) -> list[Measure]:
    wall_s, cpu_s = [], []
    for _ in range(tries):
        started, used_s = time.perf_counter(), _children_cpu_s()
        start()
        wall_s.append(time.perf_counter() - started)
        cpu_s.append(_children_cpu_s() - used_s)
    return [
        Measure(name, statistics.median(wall_s), "s", at_most=target_s),
        Measure(f"{name}: CPU", statistics.median(cpu_s), "s"),
    ]


def _children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
