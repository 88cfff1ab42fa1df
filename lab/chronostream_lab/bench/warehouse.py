"""A parked robot's view of a rack: boxes that jitter, of which one moves now and then."""

import dataclasses
import random
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from chronostream_client import Box3D, Detection, Frame, pictures
from chronostream_memory.geometry.poses import make_pose

JITTER_M = 0.001
SIZE_M = 0.3
PITCH_M = 0.6
MOVE_M = 1.0
LABELS = ("box", "crate", "bucket", "basket", "suitcase")
PICTURES = 8
"""They take turns, since encoding one costs more than the rest of a frame."""


@dataclass(frozen=True)
class Rack:
    boxes: int
    period_s: float
    frames_per_move: tuple[int, int] | None
    """The least and the most between one move and the next. None: nothing moves."""
    frames_per_picture: int | None = None
    picture_px: tuple[int, int] = 480, 640

    def frames(self, seed: int, start_t: float = 0.0) -> Iterator[Frame]:
        """Without end, and the same for the same seed."""
        rng, noise = random.Random(seed), np.random.default_rng(seed)
        places = np.array([(PITCH_M * number, 2.0, SIZE_M / 2) for number in range(self.boxes)])
        jpegs = [self._picture(noise) for _ in range(PICTURES)]
        next_move, number = self._frames_until_a_move(rng), 0
        while True:
            if number == next_move:
                moved = places[rng.randrange(self.boxes)]
                moved[1] = 2.0 + MOVE_M * (moved[1] == 2.0)
                next_move += self._frames_until_a_move(rng)
            centers, sizes = (each + noise.normal(0, JITTER_M, places.shape) for each in (places, SIZE_M))
            found = [
                Detection(LABELS[place % len(LABELS)], track=f"tag-{place}", box3d=Box3D(center, size))
                for place, (center, size) in enumerate(zip(centers, sizes, strict=True))
            ]
            pose = make_pose(noise.normal((0.0, 0.0, 1.0), JITTER_M)).astype(np.float64)
            frame = Frame(start_t + number * self.period_s, pose=pose, axes="opencv", detections=found)
            if self.frames_per_picture and number % self.frames_per_picture == 0:
                frame = dataclasses.replace(frame, color=rng.choice(jpegs))
            yield frame
            number += 1

    def _frames_until_a_move(self, rng: random.Random) -> int:
        return rng.randint(*self.frames_per_move) if self.frames_per_move else -1

    def _picture(self, noise: np.random.Generator) -> bytes:
        height, width = self.picture_px
        patches = noise.integers(0, 256, (height // 8, width // 8, 3), np.uint8)
        return pictures.jpeg(patches.repeat(8, axis=0).repeat(8, axis=1))
