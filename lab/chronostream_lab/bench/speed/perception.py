"""The two perceivers that run on a CPU."""

from chronostream_lab.bench import perception_speed as speed
from chronostream_lab.bench.speed.measure import Measure
from chronostream_lab.bench.speed.setup import DESK, WALK, Setup

FRAMES = 12


def geometric(setup: Setup) -> list[Measure]:
    views = {
        "simulated tabletops": speed.tabletop_frames(range(1000, 1000 + setup.scaled(10))),
        "a real, cluttered desk": speed.recorded_frames(setup.recordings / DESK, setup.scaled(FRAMES)),
    }
    return [
        Measure(f"{name}: median", speed.measure("geometric", *view, setup.clock).median_ms, "ms", at_most=30)
        for name, view in views.items()
    ]


def detector(setup: Setup) -> list[Measure]:
    frames, up = speed.recorded_frames(setup.recordings / WALK, setup.scaled(FRAMES))
    return [Measure("median", speed.measure("detector", frames, up, setup.clock).median_ms, "ms")]
