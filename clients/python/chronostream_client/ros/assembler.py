"""Pictures, calibration and transforms arrive apart and out of step. This makes frames of them."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from chronostream_client.camera import Intrinsics
from chronostream_client.errors import Skip
from chronostream_client.frames import Frame, Loader
from chronostream_client.lenses import straightened
from chronostream_client.poses import Floats
from chronostream_client.ros.images import Message, color_of, depth_of, stamp_s
from chronostream_client.ros.lenses import intrinsics_of
from chronostream_client.ros.topics import CameraTopics, is_rectified
from chronostream_client.ros.transforms import TransformTree

_WAIT_S = 3.0
_MAX_WAITING = 120
_PAIRED_WITHIN_S = 0.06


@dataclass(frozen=True)
class Picture:
    t: float
    frame: str
    message: Message


class FrameAssembler:
    """Each depth picture makes a frame, or each colour picture where there is no depth.

    With no `world`, poses are relative to the depth camera.
    """

    def __init__(
        self,
        topics: CameraTopics,
        tree: TransformTree,
        world: str | None,
        *,
        depth_scale_m: float | None = None,
        camera: str = "main",
        paired_within_s: float = _PAIRED_WITHIN_S,
    ) -> None:
        self.topics, self.tree, self.world = topics, tree, world
        self.depth_lens: Intrinsics | None = None
        self.color_lens: Intrinsics | None = None
        self._depth_scale_m, self._camera, self._paired_within_s = depth_scale_m, camera, paired_within_s
        self._waiting: deque[Picture] = deque()
        self._colors: deque[Picture] = deque(maxlen=_MAX_WAITING)

    def add(self, topic: str, message: Message, *, t: float | None = None, frame: str | None = None) -> None:
        """`t` and `frame` stand in for the header's own."""
        if topic == self.topics.depth_info:
            self.depth_lens = (
                intrinsics_of(message, rectified=is_rectified(self.topics.depth)) or self.depth_lens
            )
        if topic == self.topics.color_info:
            self.color_lens = (
                intrinsics_of(message, rectified=is_rectified(self.topics.color)) or self.color_lens
            )
        if topic in (self.topics.color, self.topics.depth):
            picture = Picture(stamp_s(message) if t is None else t, frame or message.header.frame_id, message)
            leads = topic == (self.topics.depth or self.topics.color)
            (self._waiting if leads else self._colors).append(picture)

    def ready(self, *, finished: bool = False) -> Iterator[Loader]:
        """Frames that are complete, or have waited long enough for the rest of themselves."""
        while self._waiting and (finished or self._overdue() or self._complete(self._waiting[0])):
            lead = self._waiting.popleft()
            color = self._color_for(lead) if self.topics.depth else lead
            while len(self._colors) > 1 and self._colors[1].t <= lead.t:
                self._colors.popleft()
            yield partial(self._straight_frame, lead, color)

    def _overdue(self) -> bool:
        return len(self._waiting) > _MAX_WAITING or abs(self._waiting[-1].t - self._waiting[0].t) > _WAIT_S

    def _complete(self, lead: Picture) -> bool:
        if not self.topics.depth:
            return self._pose(lead, lead) is not None
        if self.topics.color and not (self._colors and self._colors[-1].t >= lead.t):
            return False
        calibrated = self.depth_lens and (self.color_lens or not self.topics.color_info)
        placed = all(self._pose(part, lead) is not None for part in (lead, self._color_for(lead) or lead))
        return bool(calibrated) and placed

    def _color_for(self, depth: Picture) -> Picture | None:
        nearest = min(self._colors, key=lambda color: abs(color.t - depth.t), default=None)
        return nearest if nearest and abs(nearest.t - depth.t) <= self._paired_within_s else None

    def _pose(self, picture: Picture, lead: Picture) -> Floats | None:
        """A frame that tf does not know is taken to be the depth's own, as registered colour's is."""
        linked = self.tree.lineage(picture.frame)[-1] == self.tree.lineage(lead.frame)[-1]
        return self.tree.lookup(self.world or lead.frame, picture.frame if linked else lead.frame, picture.t)

    def _straight_frame(self, lead: Picture, color: Picture | None) -> Frame:
        return straightened(self._frame(lead, color))

    def _frame(self, lead: Picture, color: Picture | None) -> Frame:
        lead_pose = self._pose(lead, lead)
        pose = self._pose(color, lead) if color else lead_pose
        if lead_pose is None or pose is None:
            raise Skip("lost pose", f"tf has no path from {self.world} to {lead.frame} at {lead.t:.3f}")
        rgb = color_of(color.message) if color else None
        if not self.topics.depth:
            pose = pose if self.world else None
            return Frame(
                lead.t, pose=pose, axes="opencv", color=rgb, intrinsics=self.color_lens, camera=self._camera
            )
        if self.depth_lens is None:
            raise Skip("no calibration", f"no calibrated CameraInfo has come for {self.topics.depth}")
        depth = depth_of(lead.message)
        return Frame(
            lead.t,
            pose=pose,
            axes="opencv",
            color=rgb,
            depth=depth,
            depth_scale_m=self._depth_scale_m or (1.0 if depth.dtype.kind == "f" else 0.001),
            intrinsics=self.depth_lens,
            color_intrinsics=None if self.color_lens == self.depth_lens else self.color_lens,
            depth_pose=None if np.allclose(pose, lead_pose, rtol=0, atol=1e-4) else lead_pose,
            camera=self._camera,
        )
