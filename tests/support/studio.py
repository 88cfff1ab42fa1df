"""A second, much simpler world than the simulator: boxes that jump where they are put, seen by exact rays."""

from dataclasses import replace

import numpy as np

from chronostream_memory import History, Memory
from chronostream_memory.geometry.camera import Intrinsics
from chronostream_memory.graph.inputs import Color, Depth, Detection, Frame

LENS = Intrinsics(200.0, 200.0, 99.5, 74.5, 200, 150)
COLORS = {
    "red": (200, 30, 30),
    "green": (30, 170, 50),
    "blue": (30, 60, 200),
    "yellow": (225, 205, 40),
    "white": (235, 235, 235),
    "brown": (120, 95, 70),
}


def looking(eye, at=(0, 0, 0)):
    ahead = np.subtract(at, eye) / np.linalg.norm(np.subtract(at, eye))
    right = np.cross(ahead, (0, 0, 1) if abs(ahead[2]) < 0.999 else (1, 0, 0))
    right /= np.linalg.norm(right)
    pose = np.eye(4)
    pose[:3] = np.column_stack([right, np.cross(ahead, right), ahead, eye])
    return pose


def render(solids, pose, lens=LENS):
    """Depth, and the index of the solid at each pixel: -1 for the ground at z = 0."""
    columns, rows = np.meshgrid(np.arange(lens.width), np.arange(lens.height))
    rays = lens.unproject(columns, rows, np.ones(rows.shape)) @ pose[:3, :3].T
    inverse = 1 / np.where(rays == 0, 1e-12, rays).transpose(2, 0, 1).astype(np.float32)
    depth_m = np.where(rays[..., 2] < 0, -pose[2, 3] * inverse[2], np.inf)
    owner = np.full(depth_m.shape, -1)
    for index, (center, size) in enumerate(solids):
        ends = [
            np.float32(np.add(center, side * np.array(size)) - pose[:3, 3])[:, None, None] * inverse
            for side in (-0.5, 0.5)
        ]
        enters, leaves = np.minimum(*ends).max(axis=0), np.maximum(*ends).min(axis=0)
        hit = (enters <= leaves) & (enters > 0) & (enters < depth_m)
        depth_m[hit], owner[hit] = enters[hit], index
    return np.where(depth_m < 20, depth_m, 0).astype(np.float32), owner


class Studio:
    def __init__(self, profile="tabletop", fps=10):
        self.memory, self.history = Memory(profile), History()
        self.profile, self.fps, self.t = profile, fps, 0.0
        self.pose = (
            looking((-0.45, 0.05, 0.45)) if profile == "tabletop" else looking((-3, 0.2, 1.5), (0, 0, 0.4))
        )
        self.things, self.inputs = {}, []

    def put(self, key, x, y, z=0.0, size=None, hollow=False):
        """`key` is a colour and a label, and then anything that tells twins apart. `z` is its bottom."""
        _, old_size, old_hollow = self.things.get(key, (None, (0.04, 0.04, 0.04), False))
        size = size or old_size
        self.things[key] = (np.array([x, y, z + size[2] / 2]), size, hollow or old_hollow)

    def slide(self, offsets, seconds=1.0, **options):
        steps = round(seconds * self.fps)
        for _ in range(steps):
            for key, offset in offsets.items():
                self.things[key][0][:] += np.divide(offset, steps)
            self.play(1 / self.fps, **options)

    def masks(self):
        return self._render(self.pose, LENS)[2]

    def _render(self, pose, lens):
        parts = [(key, solid) for key, thing in self.things.items() for solid in _solids(*thing)]
        depth_m, owner = render([solid for _, solid in parts], pose, lens)
        keys = np.array([*(key for key, _ in parts), "brown ground"])
        rgb = np.array([COLORS[key.split()[0]] for key in keys], np.uint8)[owner]
        return depth_m, rgb, {key: (keys == key)[owner] for key in self.things}

    def shoot(self, pose=None, lens=LENS):
        pose = self.pose if pose is None else pose
        depth_m, rgb, masks = self._render(pose, lens)
        detections = [
            Detection(key.split()[1], 0.9, mask=mask) for key, mask in masks.items() if mask.sum() > 12
        ]
        return Frame(self.t, pose, Depth(depth_m, lens), Color(rgb)), detections

    def play(self, seconds=1.0, edit=None, detect=None, **fields):
        frame, detections = self.shoot()
        for _ in range(round(seconds * self.fps)):
            sent = replace(frame, t=self.t, **fields)
            sent = edit(sent) if edit else sent
            found = detect(detections) if detect else detections
            self.send(sent, found if self.memory.wants_keyframe(sent) else None)
            self.t = round(self.t + 1 / self.fps, 6)

    def send(self, input, detections=None):
        self.inputs.append((input, detections))
        self.history.append(self.memory.apply(input, detections))

    @property
    def now(self):
        return self.history.at().now

    def the(self, name):
        (found,) = [thing for thing in self.now.objects.values() if thing.name == name]
        return found

    def events(self, *types):
        return [event for event in self.history.at().events() if event.type in types]

    def changes(self):
        """Each `moved` and `missing`, as its type, its object's name and its cause."""
        now = self.now
        return [(e.type, now.get(e.object).name, e.cause.kind) for e in self.events("moved", "missing")]

    def relations(self):
        now = self.now
        return {(now.get(r.subject).name, r.type, now.get(r.object).name) for r in now.relations}

    def warnings(self):
        return {notice.code: notice.message for notice in self.now.notices}


def _solids(center, size, hollow):
    if not hollow:
        return [(center, size)]
    wall = 0.004
    sides = [(0, -1), (0, 1), (1, -1), (1, 1), (2, -1)]
    return [
        (
            center + np.eye(3)[axis] * sign * (size[axis] - wall) / 2,
            np.where(np.arange(3) == axis, wall, size),
        )
        for axis, sign in sides
    ]
