"""A small ray caster for boxes on a table. It shares no code with the simulator, and casts shadows."""

import math
from dataclasses import dataclass

import numpy as np

from chronostream_memory.geometry.camera import Intrinsics
from chronostream_memory.graph.inputs import Color, Depth, Frame

UP = (0.0, 0.0, 1.0)
VGA = Intrinsics(560, 560, 319.5, 239.5, 640, 480)
SMALL = VGA.resized(320, 240)
RED, GREEN, BLUE, YELLOW = (220, 30, 30), (30, 180, 50), (30, 60, 220), (230, 220, 30)
LAMP = np.array([0.5, -0.4, 0.77])


@dataclass(frozen=True)
class Slab:
    """`base` is the middle of its underside. Slabs with one name are one thing."""

    name: str
    color: tuple
    base: tuple
    size: tuple = (0.04, 0.04, 0.04)
    yaw: float = 0.4

    def hit(self, origins, rays):
        """How far along each ray it lies (infinity for a miss), and how squarely that face meets the lamp."""
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        axes = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
        start = (origins - np.add(self.base, (0, 0, self.size[2] / 2))) @ axes
        way = rays @ axes + 1e-12
        half = np.sign(way) * self.size / 2
        enters, leaves = (-half - start) / way, ((half - start) / way).T
        entry, face = np.maximum.reduce(list(enters.T)), enters.argmax(axis=-1)
        hits = (entry < np.minimum.reduce(list(leaves))) & (entry > 1e-5)
        lit = (-np.sign(way) * (LAMP @ axes))[np.arange(len(way)), face]
        return np.where(hits, entry, np.inf), lit


def tray(name, color, x, y, side=0.14):
    walls = [
        Slab(
            name,
            color,
            (x + dx * side / 2, y + dy * side / 2, 0),
            (0.006 + abs(dy) * side, 0.006 + abs(dx) * side, 0.02),
            0,
        )
        for dx, dy in ((1, 0), (-1, 0), (0, 1), (0, -1))
    ]
    return [Slab(name, color, (x, y, 0), (side, side, 0.003), 0), *walls]


def looking_from(eye):
    ahead = -np.array(eye) / np.linalg.norm(eye)
    right = np.cross(ahead, UP) / np.linalg.norm(np.cross(ahead, UP))
    pose = np.eye(4)
    pose[:3] = np.column_stack([right, np.cross(ahead, right), ahead, eye])
    return pose


def picture(slabs, eye=(0.0, -0.5, 0.45), lens=SMALL, table=(170, 150, 120), noise_m=0.001, pose=None):
    """A frame, and each pixel's true name ("" for the table and the floor)."""
    pose = looking_from(eye) if pose is None else pose
    scenery = [
        Slab("", table, (0, 0, -0.03), (1.0, 0.7, 0.03), 0),
        Slab("", (90, 90, 100), (0, 0, -0.8), (9, 9, 0.1), 0),
    ]
    everything = [*scenery, *slabs]
    rows, columns = np.indices((lens.height, lens.width)).reshape(2, -1)
    rays = lens.unproject(columns, rows, np.ones(len(rows))) @ pose[:3, :3].T
    depths, lits = map(np.array, zip(*(slab.hit(pose[:3, 3], rays) for slab in everything), strict=True))
    nearest, depth_m = depths.argmin(axis=0), np.nan_to_num(depths.min(axis=0), posinf=0)
    light = np.maximum(0, lits[nearest, np.arange(len(rays))])
    for slab in slabs:
        light[
            np.isfinite(slab.hit(pose[:3, 3] + rays * depth_m[:, None], np.tile(LAMP, (len(rays), 1)))[0])
        ] = 0
    rgb = np.array([slab.color for slab in everything])[nearest] * (0.45 + 0.6 * light)[:, None]
    rng = np.random.default_rng(0)
    depth_m = (depth_m + rng.normal(0, noise_m, len(rays))) * (depth_m > 0) * (rng.random(len(rays)) > 0.01)
    shape = (lens.height, lens.width)
    depth = Depth(depth_m.reshape(shape).astype(np.float32), lens)
    names = np.array([slab.name for slab in everything])[nearest].reshape(shape)
    return Frame(0.0, pose, depth, Color(rgb.reshape(*shape, 3).astype(np.uint8))), names


def matches(detections, names):
    """Sorted pairs of a true name and the label of a mask that has an IoU above 0.6 with it, or else "?"."""
    pairs = []
    for each in detections:
        seen, counts = np.unique(names[each.mask], return_counts=True)
        truth = names == seen[counts.argmax()]
        overlap = (truth & each.mask).sum() / (truth | each.mask).sum()
        pairs.append((str(seen[counts.argmax()]) if overlap > 0.6 else "?", each.label))
    return sorted(pairs)
