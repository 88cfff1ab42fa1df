"""An episode as its devices report it, followed by its truth. It can be kept on disk between runs."""

import hashlib
import inspect
import itertools
import pickle
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Literal

import zstandard

from chronostream_lab.bench.memory.rules import SAMPLES_PER_S
from chronostream_lab.bench.memory.truth import Truth
from chronostream_lab.bench.memory.witness import Witness
from chronostream_lab.sim.episodes import build_episode
from chronostream_lab.sim.episodes.stage import Declared
from chronostream_lab.sim.faults import Faults
from chronostream_lab.sim.sensor import Shot
from chronostream_memory.geometry.arrays import Vec3
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.graph.inputs import Detection, Frame, Robot


@dataclass(frozen=True)
class SavedShot:
    """What a `Shot` reports, without the world that it was taken in."""

    whole: Frame
    detections: list[Detection]

    def frame(self, *, color: bool = True, camera: str = "main") -> Frame:
        return replace(self.whole, color=self.whole.color if color else None, camera=camera)


@dataclass(frozen=True)
class Take:
    """One moment."""

    t: float
    profile: Literal["room", "tabletop"]
    rates: list[int]
    """The frame rates that have a frame now."""
    sample: int | None
    """The sample of the truth that was taken now, if one was."""
    shots: Mapping[str, Shot | SavedShot]
    """By camera."""
    robot: Robot | None
    actions: list[tuple[Declared, Vec3]]
    """Those declared so far, each with the true centre of its object."""


def film(kind: str, seed: int, rates: Sequence[int], faults: Faults) -> Iterator[Take | Truth]:
    episode = build_episode(kind, seed, faults)
    stage, fps = episode.stage, max(*rates, SAMPLES_PER_S)
    world, witness = stage.world, Witness(stage)
    for number, t in enumerate(itertools.chain([0.0], world.play(episode.script(), fps))):
        shots, sample = {"main": stage.head.capture()}, None
        if number % (fps // SAMPLES_PER_S) == 0:
            sample = len(witness.samples)
            witness.record(shots["main"].truth)
        if due := [rate for rate in rates if number % (fps // rate) == 0]:
            if stage.side_camera:
                shots["side"] = stage.side_camera.capture()
            actions = [(replace(action), world.box(action.object).center) for action in stage.actions]
            robot = stage.gripper.report() if stage.gripper else None
            yield Take(t, stage.profile, due, sample, shots, robot, actions)
    yield Truth(witness)


def cached_film(
    folder: Path, kind: str, seed: int, rates: Sequence[int], faults: Faults
) -> Iterator[Take | Truth]:
    """The files are pickles, so the folder must be the user's own."""
    key = hashlib.sha256(repr((sorted(rates), faults, _source_digest())).encode()).hexdigest()[:16]
    path = folder / f"{kind}-{seed}-{key}.zst"
    if path.exists():
        with zstandard.open(path) as file:
            while not isinstance(item := pickle.load(file), Truth):
                yield item
        yield item
        return
    folder.mkdir(parents=True, exist_ok=True)
    with zstandard.open(path.with_suffix(".part"), "wb", zstandard.ZstdCompressor(1)) as file:
        for item in film(kind, seed, rates, faults):
            if isinstance(item, Take):
                shots = {name: SavedShot(shot.frame(), shot.detections) for name, shot in item.shots.items()}
                item = replace(item, shots=shots)
            pickle.dump(item, file, pickle.HIGHEST_PROTOCOL)
            yield item
    path.with_suffix(".part").rename(path)


@cache
def _source_digest() -> bytes:
    """Of the code that makes a film and of the types in it, so that no stale one is played."""
    lab = Path(__file__).parents[2]
    here = [Path(__file__).with_stem(name) for name in ("film", "rules", "story", "truth", "witness")]
    types = [Path(inspect.getfile(each)) for each in (Box, Frame)]
    paths = [*sorted(lab.glob("sim/**/*.py")), *here, *types]
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).digest()
