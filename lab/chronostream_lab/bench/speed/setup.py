"""What every row is given."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from chronostream_lab.bench.speed.deployment import Installation
from chronostream_lab.bench.speed.footage import Footage

DESK = "rgbd_dataset_freiburg1_rpy"
WALK = "hololens-office"
MOST_FRAMES = 200


@dataclass(frozen=True)
class Setup:
    recordings: Path
    cache: Path
    redis_server: str
    release: Installation | None = None
    """Without one, the rows that compare give this installation's figures alone."""
    streams: int = 6
    scale: float = 1.0
    """The share of each row's usual length to run."""

    def scaled(self, count: float, least: int = 1) -> int:
        return max(least, round(count * self.scale))

    @cached_property
    def desk(self) -> Footage:
        """VGA."""
        return Footage.load(self.recordings / DESK, self.scaled(MOST_FRAMES, 2))

    @cached_property
    def masked_desk(self) -> Footage:
        return self.desk.with_masks(self.cache / f"{DESK}.json")

    @cached_property
    def walk(self) -> Footage:
        return Footage.load(self.recordings / WALK, self.scaled(MOST_FRAMES, 2))
