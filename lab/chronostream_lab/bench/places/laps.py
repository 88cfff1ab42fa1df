"""A lap that drifts, and a second after the tracker has closed its loop, saying so or not. Nothing moves."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from chronostream_lab.bench.figure import Figure
from chronostream_lab.bench.places import halls
from chronostream_lab.bench.places.visits import Track, Visited, captures_of, none_of, share
from chronostream_lab.sim.rooms import placed_box
from chronostream_memory.geometry.arrays import Pose
from chronostream_memory.geometry.poses import invert, make_pose, transform, yaw_quaternion
from chronostream_memory.graph.inputs import Correction

DRIFT_M, DRIFT_DEG = 0.6, 5.0
LAP_FRAMES, FRAME_S = 60, 1 / 3


def run(seeds: Sequence[int], track: Track) -> list[Figure]:
    once, moves, errors_cm = [], [], []
    for seed in track(seeds):
        rng = np.random.default_rng(seed)
        world, start = halls.ring(rng), rng.random()
        bearing, sense = rng.uniform(0, math.tau), rng.choice([-1, 1])
        poses = (halls.on_the_lap(start + step / LAP_FRAMES) for step in range(2 * LAP_FRAMES))
        shots = (halls.shoot(world, pose, step * FRAME_S, seed) for step, pose in enumerate(poses))
        memory = Visited()
        for step, (frame, perceive) in enumerate(captures_of(shots)):
            assert frame.pose is not None
            if step == LAP_FRAMES and seed % 2 == 0:
                memory.apply(Correction(frame.t, invert(_drift(1.0, bearing, sense))))
            drift = _drift(step / LAP_FRAMES if step < LAP_FRAMES else 0.0, bearing, sense)
            memory.see(replace(frame, world_from_camera=drift @ frame.pose), perceive)
        now, truth = memory.past().now, [placed_box(thing).center for thing in world.objects]
        centers = [transform(now.client_from_map.matrix, thing.box.center) for thing in now.objects.values()]
        gaps_m = np.linalg.norm(np.reshape(centers, (-1, 1, 3)) - truth, axis=2)
        once.append(Counter(gaps_m.argmin(axis=1).tolist()) == Counter(range(len(truth))))
        errors_cm += (100 * gaps_m.min(axis=1)).tolist()
        moves.append(len(memory.events("moved", "missing")))
    return [
        share("laps with every object once", once, at_least=100),
        none_of("moved or missing", moves),
        Figure("median error of an object's place (cm)", float(np.median(errors_cm)), len(errors_cm)),
    ]


def _drift(share: float, bearing_rad: float, sense: float) -> Pose:
    shift_m = DRIFT_M * share * np.array([math.cos(bearing_rad), math.sin(bearing_rad), 0.0])
    return make_pose(shift_m, yaw_quaternion(sense * share * math.radians(DRIFT_DEG)))
