"""The ways in which tools lay a camera's x, y and z."""

from functools import cache
from itertools import permutations, product

import numpy as np

from chronostream_client.errors import RecordingError
from chronostream_client.poses import Floats

NAMED = {"opencv": "rdf", "opengl": "rub", "ros": "flu", "unity": "ruf", "ned": "frd", "unreal": "fru"}
"""Where x, y and z point: right, left, up, down, forward or back. The commonest come first."""
EVERY = ["".join(ways) for lines in permutations(("rl", "du", "fb")) for ways in product(*lines)]

_IN_OPENCV = {
    "r": (1, 0, 0),
    "l": (-1, 0, 0),
    "d": (0, 1, 0),
    "u": (0, -1, 0),
    "f": (0, 0, 1),
    "b": (0, 0, -1),
}
_WORDS = {"r": "right", "l": "left", "d": "down", "u": "up", "f": "ahead", "b": "behind"}
_OWNERS = {"opencv": "OpenCV's", "opengl": "OpenGL's", "ros": "ROS's body", "ned": "north-east-down body"}


@cache
def from_opencv(axes: str) -> Floats:
    """Takes a point in OpenCV's camera axes to these: a name, or three letters such as "luf"."""
    change = np.eye(4)
    rows = [_IN_OPENCV.get(letter, (0, 0, 0)) for letter in NAMED.get(axes, axes)]
    change[:3, :3] = rows if len(rows) == 3 else 0
    if not np.linalg.det(change):
        raise RecordingError(
            f"--axes {axes} is unknown. Choose from {', '.join(NAMED)}, or say where x, y and z point "
            "in three of the letters r, l, u, d, f and b"
        )
    return change


@cache
def mirror(axes: str) -> Floats:
    """What makes the world right-handed. The axis that it negates is not the tool's own up."""
    if np.linalg.det(from_opencv(axes)) > 0:
        return np.eye(4)
    return np.diag([1.0, -1.0, 1.0, 1.0] if NAMED.get(axes, axes)[2] in "ud" else [1.0, 1.0, -1.0, 1.0])


def of_focal_signs(fx: float, fy: float) -> str:
    """A saved picture is upright, so a negative focal length tells of the axes, as ICL-NUIM's does."""
    letters = ("r" if fx > 0 else "l") + ("d" if fy > 0 else "u") + "f"
    return next((name for name, named in NAMED.items() if named == letters), letters)


def describe_axes(axes: str) -> str:
    owner = _OWNERS.get(axes, f"{axes.title()}'s" if axes in NAMED else "the")
    ways = ", ".join(f"{axis} {_WORDS[way]}" for axis, way in zip("xyz", NAMED.get(axes, axes), strict=True))
    return f"{owner} axes ({ways})"
