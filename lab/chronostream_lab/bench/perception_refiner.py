"""What SAM 2.1 adds to a box: both go through the fold, and are judged against the true mask's result."""

import math
import statistics
import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from chronostream_lab.sim import Sensor, Shot, World, pinhole
from chronostream_lab.sim.rooms import build_home
from chronostream_memory import Memory
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.graph.inputs import Detection
from chronostream_service.perception.pixels import box_of
from chronostream_service.perception.refiner import Refiner

MODEL = "facebook/sam2.1-hiera-tiny"
_LEAST_PIXELS = 400


def measure_refiner(seeds: Sequence[int]) -> dict[str, dict[str, float]]:
    """One VGA view of a simulated room for each seed, with true boxes."""
    refiner, cpu_s = Refiner(MODEL, "auto"), []
    errors: dict[str, list[tuple[float, float]]] = {"box and depth": [], "SAM 2.1": []}
    for shot in map(_fullest_view, seeds):
        truths = _true_detections(shot)
        boxes = [replace(each, mask=None) for each in truths]
        started = time.process_time()
        refined = refiner.with_masks(shot.rgb, boxes)
        cpu_s.append(time.process_time() - started)
        for truth, *rivals in zip(truths, boxes, refined, strict=True):
            if wanted := _folded(shot, truth):
                for found, rival in zip(errors.values(), rivals, strict=True):
                    found.append(_errors_m(_folded(shot, rival), wanted))
    rows = {name: _summary(found) for name, found in errors.items()}
    rows["SAM 2.1"]["cpu_s_a_frame"] = statistics.median(cpu_s)
    return rows


def _fullest_view(seed: int) -> Shot:
    home = build_home(np.random.default_rng(seed))
    world, lens = World(home.things), pinhole(640, 480, 75.0)
    poses = (home.standing(home.rooms[0].center, eighth * math.tau / 8) for eighth in range(8))
    shots = (Sensor(world, pose, seed=seed, intrinsics=lens).capture() for pose in poses)
    return max(shots, key=lambda shot: int((shot.truth.pixel_counts > _LEAST_PIXELS).sum()))


def _true_detections(shot: Shot) -> list[Detection]:
    things = zip(shot.truth.world.objects, shot.truth.pixel_counts, strict=True)
    masks = [(thing.label, shot.truth.mask(thing.id)) for thing, count in things if count > _LEAST_PIXELS]
    return [Detection(label, box=box_of(mask), mask=mask) for label, mask in masks]


def _folded(shot: Shot, detection: Detection) -> Box | None:
    objects = Memory("room").apply(shot.frame(), [detection]).objects
    return objects[0].box if objects else None


def _errors_m(found: Box | None, wanted: Box) -> tuple[float, float]:
    if found is None:
        return math.inf, math.inf
    return math.dist(found.center, wanted.center), abs(max(found.size) - max(wanted.size))


def _summary(errors_m: list[tuple[float, float]]) -> dict[str, float]:
    return {
        "things": len(errors_m),
        "median_center_error_m": statistics.median(center for center, _ in errors_m),
        "median_length_error_m": statistics.median(length for _, length in errors_m),
        "both_within_10_cm": statistics.mean(max(each) < 0.1 for each in errors_m),
    }
