"""Running a benchmark's seeded episodes."""

import multiprocessing
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")

MAX_SEEDS = 100_000


def parse_seeds(text: str) -> list[int]:
    """From the likes of "7" and "0-9,20", ends included."""
    seeds: list[int] = []
    for piece in text.split(","):
        found = re.fullmatch(r"\s*(\d{1,9})(?:\s*-\s*(\d{1,9}))?\s*", piece)
        span = range(int(found[1]), int(found[2] or found[1]) + 1) if found else range(0)
        if not 0 < len(span) <= MAX_SEEDS:
            raise ValueError(f"{piece!r} is not a seed or a range of up to {MAX_SEEDS}: write 7, or 0-9")
        seeds += span
    return list(dict.fromkeys(seeds))


def in_workers(function: Callable[..., T], jobs: Sequence[tuple[Any, ...]], workers: int) -> Iterator[T]:
    """The result for each tuple of arguments, in order. One worker is this process itself."""
    if workers == 1:
        yield from (function(*job) for job in jobs)
        return
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"))
    try:
        yield from pool.map(function, *zip(*jobs, strict=True))
    finally:
        pool.shutdown(cancel_futures=True)
