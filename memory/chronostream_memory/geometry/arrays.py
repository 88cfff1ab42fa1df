"""Names for the array shapes that the package passes around."""

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Vec2: TypeAlias = tuple[float, float]
Vec3: TypeAlias = tuple[float, float, float]
QuaternionXYZW: TypeAlias = tuple[float, float, float, float]

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]
Points: TypeAlias = Floats
"""N×3, in metres."""
Pose: TypeAlias = Floats
"""A rigid 4×4 transform, named `a_from_b`."""
DepthImage: TypeAlias = NDArray[np.float32]
"""H×W metres along the optical axis; 0 where there is no reading."""
RgbImage: TypeAlias = NDArray[np.uint8]
"""H×W×3."""


def vec3(values: Iterable[Any]) -> Vec3:
    """Plain floats, as stored and compared values must be."""
    x, y, z = values
    return float(x), float(y), float(z)
