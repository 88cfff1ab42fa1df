"""Scores `geometric` against the simulator's true masks."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from chronostream_lab.bench.perception_scenes import SCENES, Rig, capture
from chronostream_lab.sim import Shot
from chronostream_memory.graph.inputs import Detection
from chronostream_service.perception.geometric import GeometricPerceiver

_LEAST_SHARE = 40 / (320 * 240)
"""A thing that fills less of the picture is too hidden to count, either as missed or as false."""


@dataclass
class Tally:
    """A thing is found if one mask has an IoU above 0.5 with it. Any other mask is false."""

    things: int = 0
    named_right: int = 0
    overlaps: list[float] = field(default_factory=list)
    false: int = 0
    faults: list[str] = field(default_factory=list)

    def add(self, detections: Sequence[Detection], shot: Shot) -> None:
        things, counts = shot.truth.world.objects, shot.truth.pixel_counts
        counted = counts >= _LEAST_SHARE * shot.truth.owners.size
        missed = set(np.flatnonzero(counted).tolist())
        self.things += len(missed)
        for detection in detections:
            owners = shot.truth.owners[detection.mask]
            shared = np.bincount(owners[owners >= 0], minlength=len(things))
            overlaps = shared / (len(owners) + counts - shared)
            best = int(overlaps.argmax())
            if overlaps[best] > 0.5 and best in missed:
                missed.remove(best)
                self.overlaps.append(float(overlaps[best]))
                self.named_right += detection.label == things[best].label
                if detection.label != things[best].label:
                    self.faults.append(f"{things[best].id} named {detection.label}")
            elif counted[best] or not shared.any():
                self.false += 1
                self.faults.append(
                    f"false {detection.label} on {things[best].id if shared.any() else 'scenery'}"
                )
        self.faults += [f"missed {things[index].id}" for index in sorted(missed)]

    def figures(self) -> dict[str, float]:
        found = len(self.overlaps)
        return {
            "things": self.things,
            "recall": found / max(1, self.things),
            "precision": found / max(1, found + self.false),
            "named_right": self.named_right / max(1, found),
            "mean_iou": sum(self.overlaps) / max(1, found),
        }


def score_geometric(rig: Rig, seeds: Iterable[int], scenes: Iterable[str] = SCENES) -> Tally:
    perceiver, tally = GeometricPerceiver(), Tally()
    for scene, seed in itertools.product(scenes, seeds):
        frame, shot = capture(scene, rig, seed)
        tally.add(perceiver.perceive(frame, (0, 0, 1), ()), shot)
    return tally
