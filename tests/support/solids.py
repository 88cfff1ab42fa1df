"""Single pictures of turned boxes, balls and cans, with the faults of real masks and depth."""

from dataclasses import dataclass

import cv2
import numpy as np

from chronostream_memory import History, Memory
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.camera import Intrinsics
from chronostream_memory.graph.inputs import Color, Depth, Detection, Frame

LENS = Intrinsics(220.0, 220.0, 119.5, 89.5, 240, 180)
RANGE_M = 8.0


@dataclass
class Solid:
    """A box, or the ball or the can within it. With no label it is scenery."""

    label: str | None
    box: Box
    form: str = "box"

    def depths_m(self, eye, rays):
        half = np.divide(self.box.size, 2)
        start, rays = self.box.local(eye) / half, rays @ self.box.axes / half
        with np.errstate(all="ignore"):
            ends = (-1 - start) / rays, (1 - start) / rays
            enters, leaves = np.minimum(*ends).max(axis=2), np.maximum(*ends).min(axis=2)
            if self.form != "box":
                n = 3 if self.form == "ball" else 2
                a, b = (rays[..., :n] ** 2).sum(axis=2), rays[..., :n] @ start[:n]
                root = np.sqrt(b * b - a * (start[:n] @ start[:n] - 1))
                enters, leaves = np.maximum(enters, (-b - root) / a), np.minimum(leaves, (root - b) / a)
            return np.where((enters > 0) & (enters <= leaves), enters, np.inf)


def standing(label, x, y, size, z=0.0, form="box", yaw_rad=0.0):
    return Solid(label, Box.upright((x, y, z + size[2] / 2), size, yaw_rad), form)


GROUND = standing(None, 0, 0, (40, 40, 0.1), -0.1)


def shoot(solids, pose, spill_px=0, noise=0.001, seed=0):
    """Depth, colour, and a detection for each solid in sight. The noise is a share of the squared depth."""
    columns, rows = np.meshgrid(np.arange(LENS.width), np.arange(LENS.height))
    rays = LENS.unproject(columns, rows, np.ones(rows.shape)) @ pose[:3, :3].T
    depths_m = np.array([solid.depths_m(pose[:3, 3], rays) for solid in solids])
    depth_m = np.where(depths_m.min(axis=0) < RANGE_M, depths_m.min(axis=0), 0)
    owner = np.where(depth_m > 0, depths_m.argmin(axis=0), -1)
    depth_m += np.random.default_rng(seed).normal(0, noise, depth_m.shape) * depth_m**2
    brush = np.ones((2 * spill_px + 1,) * 2, np.uint8)
    detections = [
        Detection(solid.label, mask=cv2.dilate(np.uint8(owner == index), brush) > 0)
        for index, solid in enumerate(solids)
        if solid.label and (owner == index).sum() > 20
    ]
    rgb = np.array([(200, 40, 40) if solid.label else (150, 150, 150) for solid in solids] + [(0, 0, 0)])
    return np.float32(depth_m), np.uint8(rgb[owner]), detections


class Sitting:
    """A memory, and the keyframes that it is shown."""

    def __init__(self, profile):
        self.memory, self.history, self.t = Memory(profile), History(), 0.0

    def show(self, solids, pose, frames=1, spoil=None, told=None, joined=False, **faults):
        """`spoil` takes the depth and the detections, and gives the pixels that keep their reading."""
        depth_m, rgb, detections = shoot(solids, pose, seed=round(10 * self.t), **faults)
        if joined:
            detections = [Detection(detections[0].label, mask=np.any([d.mask for d in detections], axis=0))]
        for _ in range(frames):
            read = spoil(depth_m, detections) if spoil else True
            frame = Frame(self.t, pose if told is None else told, Depth(depth_m * read, LENS), Color(rgb))
            self.history.append(self.memory.apply(frame, detections))
            self.t += 0.25
        return self

    @property
    def now(self):
        return self.history.at().now

    def the(self, label):
        (found,) = [thing for thing in self.now.objects.values() if thing.label == label]
        return found

    def events(self):
        return [event for event in self.history.at().events() if event.type in ("moved", "missing")]
