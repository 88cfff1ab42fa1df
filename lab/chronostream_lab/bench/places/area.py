"""What a frame costs at the end of an aisle, and at the end of one ten times as long."""

import gc
import multiprocessing
import pickle
import tempfile
import time
import tracemalloc
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np

from chronostream_lab.bench.figure import Figure
from chronostream_lab.bench.places import halls
from chronostream_lab.bench.places.visits import Track
from chronostream_lab.sim.camera import look_along
from chronostream_lab.sim.rooms import EYE_HEIGHT_M, GAZE_RAD
from chronostream_memory import Memory, warm_up
from chronostream_memory.graph.inputs import Detection, Frame
from chronostream_memory.mapping.tile_cache import TILE_RECORD

SHORT_M, TIMES = 40.0, 10
STEP_M, FRAME_S = 0.4, 0.4
MEASURED_FRAMES, REPEATS = 50, 3

_Keyframes: TypeAlias = Sequence[tuple[Frame, Sequence[Detection]]]


def run(seeds: Sequence[int], track: Track) -> list[Figure]:
    """Each is measured on a fold that is resumed from its records, over the same last 20 m of furniture."""
    warm_up()
    world, steps = (
        halls.aisle(np.random.default_rng(seeds[0]), TIMES * SHORT_M),
        round(TIMES * SHORT_M / STEP_M),
    )
    first_steps, stores = (steps - round(SHORT_M / STEP_M), 0), (_Store(), _Store())
    memories, last = [store.resume() for store in stores], []
    for step in track(range(steps)):
        pose = look_along((step * STEP_M, 0.0, EYE_HEIGHT_M), 0.0, GAZE_RAD)
        shot = halls.shoot(world, pose, step * FRAME_S, seeds[0])
        if step >= steps - MEASURED_FRAMES:
            last.append((shot.frame(), shot.detections))
            continue
        for first, store, memory in zip(first_steps, stores, memories, strict=True):
            if step >= first:
                memory.apply(shot.frame(), shot.detections)
                store.commit(memory)

    runs = [[_time_ms(store, last) for store in stores] for _ in range(REPEATS)]
    short_ms, long_ms = np.min(runs, axis=0).tolist()
    short_mb, long_mb = (_heap_mb(store, last) for store in stores)
    short_rss_mb, long_rss_mb = (_resident_mb(store, last) for store in stores)
    return [
        Figure("a frame, in the short aisle (ms)", short_ms, len(last)),
        Figure("a frame, in the long one (% of that)", 100 * long_ms / short_ms, len(last), below=130),
        Figure("the fold's heap, in the short aisle (MB)", short_mb, 1),
        Figure("the fold's heap, in the long one (% of that)", 100 * long_mb / short_mb, 1),
        Figure("its process, in the short aisle (MB)", short_rss_mb, 1),
        Figure("its process, in the long one (% of that)", 100 * long_rss_mb / short_rss_mb, 1, below=130),
    ]


class _Store:
    def __init__(self, records: Mapping[str, bytes] | None = None) -> None:
        self.records = dict(records or {})

    def resume(self) -> Memory:
        near = {key: data for key, data in self.records.items() if not key.startswith(TILE_RECORD)}
        return Memory(records=near, fetch=lambda keys: [self.records[key] for key in keys])

    def commit(self, memory: Memory) -> None:
        for key, data in memory.take_records().items():
            if data is None:
                self.records.pop(key, None)
            else:
                self.records[key] = data


def _play(store: _Store, memory: Memory, keyframes: _Keyframes) -> None:
    for frame, detections in keyframes:
        memory.apply(frame, detections)
        store.commit(memory)


def _time_ms(saved: _Store, keyframes: _Keyframes) -> float:
    memory, start_s = (store := _Store(saved.records)).resume(), time.process_time()
    _play(store, memory, keyframes)
    return 1000 * (time.process_time() - start_s) / len(keyframes)


def _heap_mb(saved: _Store, keyframes: _Keyframes) -> float:
    """What is freed when the fold is dropped."""
    store = _Store(saved.records)
    tracemalloc.start()
    _play(store, memory := store.resume(), keyframes)
    gc.collect()
    held, _ = tracemalloc.get_traced_memory()
    del memory
    gc.collect()
    left, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return (held - left) / 1e6


def _resident_mb(saved: _Store, keyframes: _Keyframes) -> float:
    """The peak of a new process that folds these frames. As with a mapper, the tiles are outside it."""
    with tempfile.TemporaryDirectory() as name, multiprocessing.get_context("spawn").Pool(1) as pool:
        folder, near = Path(name), {}
        for key, data in saved.records.items():
            if key.startswith(TILE_RECORD):
                _file(folder, key).write_bytes(data)
            else:
                near[key] = data
        for number, keyframe in enumerate(keyframes):
            (folder / f"{number:03}.frame").write_bytes(pickle.dumps(keyframe))
        return pool.apply(_fold_from_files, (folder, near))


def _fold_from_files(folder: Path, near: Mapping[str, bytes]) -> float:
    memory = Memory(records=near, fetch=lambda keys: [_file(folder, key).read_bytes() for key in keys])
    for path in sorted(folder.glob("*.frame")):
        memory.apply(*pickle.loads(path.read_bytes()))
        for key, data in memory.take_records().items():
            _file(folder, key).write_bytes(data or b"")
    # `getrusage` would report the parent's peak, which a child inherits.
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) / 1e3


def _file(folder: Path, key: str) -> Path:
    return folder / key.encode().hex()
