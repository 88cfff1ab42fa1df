"""A recording: frames that are read one at a time, and an account of how they were understood."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Literal, TypeAlias

from typing_extensions import Self

from chronostream_client.camera import Intrinsics
from chronostream_client.errors import InputError, RecordingError, Skip
from chronostream_client.frames import Frame, Loader
from chronostream_client.poses import Vec3

Y_UP: Vec3 = (0.0, 1.0, 0.0)
Z_UP: Vec3 = (0.0, 0.0, 1.0)
TABLETOP_WITHIN_M = 1.5

Conventions: TypeAlias = Literal["fixed", "usual", "unknown"]
"""A device's are fixed. A layout that people also write has usual ones. A plain folder has none."""

_CAMERA_RETRIES = 30

log = logging.getLogger(__name__)


@dataclass(eq=False)
class Recording:
    """Iterate over it for its frames, as often as you like. Close it, or use it in a `with`."""

    format: str
    loaders: Callable[[], Iterator[Loader]]
    count: int | None
    """How many frames it holds, usable or not. None for a camera."""
    posed: bool = True
    up: Vec3 | None = None
    """A reader sets it only where the format guarantees it."""
    found: list[str] = field(default_factory=list)
    assumed: dict[str, str] = field(default_factory=dict)
    """By the flag that says otherwise."""
    warnings: list[str] = field(default_factory=list)
    depth_m: float | None = None
    """The median reading."""
    agreement: float | None = None
    """The share of a frame's points that a nearby frame confirms. None where the camera hardly moves."""
    skipped: Counter[str] = field(default_factory=Counter)
    """By reason, in the latest pass."""
    conventions: Conventions = "fixed"
    usual_axes: str | None = None
    """Where the frames' own `axes` cannot say them."""
    pose_unit: Literal["metres", "any"] = "metres"
    rectified: Intrinsics | None = None
    """Where the calibration declares distortion: the intrinsics, should the pictures be rid of it already."""
    unread_poses: str | None = None
    """A file or a topic that seems to hold poses, and that the reader could make nothing of."""
    resources: ExitStack = field(default_factory=ExitStack, repr=False)

    @property
    def is_near(self) -> bool:
        """Whether the scene is so near as to be a tabletop."""
        return self.depth_m is not None and self.depth_m < TABLETOP_WITHIN_M

    def __iter__(self) -> Iterator[Frame]:
        self.skipped.clear()
        for load in self.loaders():
            try:
                yield _checked(load)
            except Skip as skip:
                log.info("skipped a frame: %s", skip)
                self.skipped[skip.reason] += 1

    def adapt(self, change: Callable[[Frame], Frame]) -> None:
        """Passes every frame through `change` from now on."""
        loaders = self.loaders
        self.loaders = lambda: (partial(_changed, change, load) for load in loaders())

    def sample(self, wanted: Callable[[int], bool], stop: int) -> list[Frame]:
        """The first usable frame, and those wanted before `stop`, by their places."""
        frames: list[Frame] = []
        problem = None
        for index, load in enumerate(islice(self.loaders(), self.count or stop + _CAMERA_RETRIES)):
            if frames and index >= stop:
                break
            try:
                if wanted(index) or not frames:
                    frames.append(_checked(load))
            except Skip as skip:
                problem = problem or skip
        if not frames:
            raise RecordingError(
                f"no frame of this {self.format} recording can be used: {problem or 'empty'}"
            )
        return frames

    def close(self) -> None:
        self.resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _changed(change: Callable[[Frame], Frame], load: Loader) -> Frame:
    return change(load())


def _checked(load: Loader) -> Frame:
    try:
        return load()
    except InputError as error:
        raise Skip("unusable picture", str(error)) from error
