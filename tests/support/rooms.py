"""A small ray-cast room, seen through any lens. Nothing here uses the product's code."""

import cv2
import numpy as np

from tests.support.recording_writers import Capture

WIDTH, HEIGHT = 160, 120
K = np.array([[110, 0, 76.0], [0, 110, 63.0], [0, 0, 1]])
THINGS = {
    "chair": ((-0.9, 0.3, 0.45), (0.5, 0.5, 0.9)),
    "table": ((0.3, 0.2, 0.375), (1.0, 0.7, 0.75)),
    "bin": ((1.4, -0.2, 0.25), (0.35, 0.35, 0.5)),
}
"""Centres and sizes."""
SHELL = [((0, 0, -0.05), (6, 6, 0.1))] + [
    ((x, y, 1.3), (0.1, 6, 2.6) if x else (6, 0.1, 2.6)) for x, y in ((-3, 0), (3, 0), (0, -3), (0, 3))
]
COLORS = np.array([(200, 40, 40), (40, 160, 60), (40, 60, 200)] + [(150, 150, 140)] * 20, np.uint8)


def rays(k=K, distortion=None, fisheye=False):
    pixels = np.dstack(np.meshgrid(np.arange(WIDTH), np.arange(HEIGHT))).astype(float)
    points = (pixels - k[:2, 2]) / np.diag(k)[:2]
    if distortion is not None:
        undistort = cv2.fisheye.undistortPoints if fisheye else cv2.undistortPoints
        points = undistort(points.reshape(-1, 1, 2), np.eye(3), np.array(distortion, float))
    return np.dstack([points.reshape(HEIGHT, WIDTH, 2), np.ones((HEIGHT, WIDTH))])


def looking(eye, at):
    ahead = np.subtract(at, eye) / np.linalg.norm(np.subtract(at, eye))
    right = np.cross(ahead, (0, 0, 1)) / np.hypot(*ahead[:2])
    return np.vstack([np.column_stack([right, np.cross(ahead, right), ahead, eye]), (0, 0, 0, 1)])


def arc(count):
    angles = np.linspace(-2.1, -1.0, count)
    return [looking((2.4 * np.cos(a), 2.4 * np.sin(a), 1.4), (0, 0, 0.4)) for a in angles]


def cast(pose, camera_rays, more=()):
    """Depth along the axis, and the number of the box that each pixel shows."""
    inverse = 1 / (np.moveaxis(camera_rays @ pose[:3, :3].T, -1, 0) + 1e-9)
    depth_m, owner = np.full((HEIGHT, WIDTH), np.inf), np.full((HEIGHT, WIDTH), -1)
    for number, (center, size) in enumerate([*THINGS.values(), *SHELL, *more]):
        low, high = (
            (center + side * np.divide(size, 2) - pose[:3, 3])[:, None, None] * inverse for side in (-1, 1)
        )
        near = np.minimum(low, high).max(axis=0)
        hit = (near > 0) & (near < np.maximum(low, high).min(axis=0)) & (near < depth_m)
        depth_m[hit], owner[hit] = near[hit], number
    return np.where(owner < 0, 0, depth_m).astype(np.float32), owner


def captures(poses, camera_rays=None):
    views = [cast(pose, rays() if camera_rays is None else camera_rays) for pose in poses]
    return [
        Capture(n / 2, pose, COLORS[owner], depth_m, K)
        for n, (pose, (depth_m, owner)) in enumerate(zip(poses, views, strict=True))
    ]
