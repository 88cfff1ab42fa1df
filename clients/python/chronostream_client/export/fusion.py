"""A recording's depth fused into one coloured surface, by Open3D's TSDF volume."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from chronostream_client.errors import RecordingError
from chronostream_client.frames import Frame
from chronostream_client.poses import inverse
from chronostream_client.recordings.extras import require
from chronostream_client.recordings.registration import PosedRgbd

MESH_ENDINGS = (".ply", ".obj", ".glb", ".off")
CLOUD_ENDINGS = (".ply", ".pcd", ".xyzrgb")

_MAX_WIDTH = 640
_TRUNCATION_VOXELS = 4.0
_LEAST_WEIGHT = 0.5
_GREY = 160
_WHITE = 255.01
"""Rounding must not carry a mean colour past 1, or Open3D complains."""


class Surface:
    """In the recording's own world frame."""

    def __init__(self, voxel_m: float, max_range_m: float) -> None:
        self._open3d = require("open3d", "geometry")
        self._voxel_m = voxel_m
        self._volume = self._empty_volume()
        self._max_range_m = max_range_m
        self._has_color = False

    def fuse(self, frames: Iterable[Frame]) -> None:
        for frame in frames:
            if self._has_color and frame.color is None:
                continue  # It would wash the colours out.
            colored = PosedRgbd.of(frame, _MAX_WIDTH)
            if colored is None:
                continue
            if colored.rgb is not None and not self._has_color:
                self._volume = self._empty_volume()
                self._has_color = True
            self._integrate(colored)

    def write_mesh(self, path: Path) -> int:
        """Returns the number of triangles."""
        mesh = self._fused().extract_triangle_mesh(_LEAST_WEIGHT).to_legacy()
        if not self._open3d.io.write_triangle_mesh(str(path), mesh):
            raise RecordingError(f"Open3D could not write {path.name}")
        return len(mesh.triangles)

    def write_cloud(self, path: Path) -> int:
        """Returns the number of points."""
        cloud = self._fused().extract_point_cloud(_LEAST_WEIGHT).to_legacy()
        if not self._open3d.io.write_point_cloud(str(path), cloud):
            raise RecordingError(f"Open3D could not write {path.name}")
        return len(cloud.points)

    def _fused(self) -> Any:
        if not self._volume.hashmap().size():
            raise RecordingError("there is no surface: the recording needs depth within --max-range")
        return self._volume

    def _empty_volume(self) -> Any:
        """It grows as needed."""
        kinds = (self._open3d.core.float32,) * 3
        return self._open3d.t.geometry.VoxelBlockGrid(
            ("tsdf", "weight", "color"), kinds, (1, 1, 3), self._voxel_m, block_resolution=8, block_count=1000
        )

    def _integrate(self, colored: PosedRgbd) -> None:
        view, image, tensor = colored.view, self._open3d.t.geometry.Image, self._open3d.core.Tensor
        rgb = np.full((*view.depth_m.shape, 3), _GREY) if colored.rgb is None else colored.rgb
        depth, color = image(view.depth_m), image((rgb / _WHITE).astype(np.float32))
        camera = tensor(view.intrinsics.matrix), tensor(inverse(view.pose))
        limits = 1.0, self._max_range_m, _TRUNCATION_VOXELS
        try:
            blocks = self._volume.compute_unique_block_coordinates(depth, *camera, *limits)
        except RuntimeError:  # Nothing is within range.
            return
        self._volume.integrate(blocks, depth, color, *camera, *limits)
