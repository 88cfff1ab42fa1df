"""`sensor_msgs` CameraInfo as intrinsics."""

import numpy as np

from chronostream_client.camera import Intrinsics
from chronostream_client.ros.images import Message


def intrinsics_of(info: Message, *, rectified: bool) -> Intrinsics | None:
    """None for a camera that is not calibrated. `rectified` is of the pictures that go with it."""
    k, p, d = (np.array(getattr(info, name if hasattr(info, name) else name.upper())) for name in "kpd")
    matrix = p.reshape(3, 4)[:, :3] if rectified and p[0] else k.reshape(3, 3)
    if not matrix[0, 0] > 0 or not info.width or not info.height:
        return None
    fisheye = any(word in info.distortion_model.lower() for word in ("equidistant", "fisheye", "kannala"))
    # Binning needs nothing more: it shows in the picture's size, to which intrinsics are rescaled.
    return Intrinsics(
        float(matrix[0, 0]),
        float(matrix[1, 1]),
        float(matrix[0, 2] - info.roi.x_offset),
        float(matrix[1, 2] - info.roi.y_offset),
        int(info.roi.width or info.width),
        int(info.roi.height or info.height),
        () if rectified else tuple(d[: 4 if fisheye else 14]),
        fisheye and not rectified,
    )
