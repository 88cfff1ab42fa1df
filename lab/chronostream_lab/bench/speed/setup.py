"""What every row is given."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from chronostream_lab.bench.perception_speed import Clock
from chronostream_lab.bench.speed.footage import Footage, load_footage

DESK = "rgbd_dataset_freiburg1_rpy"
WALK = "hololens-office"


@dataclass(frozen=True)
class Setup:
    recordings: Path
    cache: Path
    redis_server: str
    clock: Clock
    """For the rows that run in this process. The others report both wall time and CPU time."""
    streams: int = 6
    scale: float = 1.0
    """The share of each row's usual length to run."""
    nice: int = 0
    """For the live row's mappers."""

    def scaled(self, count: float, least: int = 1) -> int:
        return max(least, round(count * self.scale))

    @cached_property
    def desk(self) -> Footage:
        """VGA."""
        return load_footage(self.recordings / DESK, self.cache, self.scaled(200, 2))

    @cached_property
    def walk(self) -> Footage:
        return load_footage(self.recordings / WALK, self.cache, self.scaled(200, 2))
