"""What a `live` session leaves out, to catch up or as needless. `every_frame` leaves out nothing."""

import math
from typing import Literal, TypeAlias

from chronostream_client.wire import base
from chronostream_client.wire.inputs import Frame
from chronostream_memory.geometry.arrays import Pose
from chronostream_memory.geometry.poses import angle_between_deg
from chronostream_memory.graph.profiles import Profile
from chronostream_service.decoding.inputs import decode_pose

Scene: TypeAlias = Literal["eventful", "calm", "still"]
"""Something is moving; nothing is; or the picture has long been the same."""

THIN_AFTER_S = 0.02
"""An input that has waited this long, with more behind it, may have its depth left out."""
DEPTH_EVERY_S = (0.09, 0.45)
"""Of capture time, from a little behind to far behind. The memory meets its targets from 30 fps down to 2."""
SKIP_PERCEPTION_AFTER_S = 1.0
BURST_SPEED = 2.0
"""Frames that come this many times faster than they were captured are a burst, which will pass."""
BURST_OVER_S = 0.3

_LEAP_DEG = 2.0


class DepthThinner:
    def __init__(self, profile: Profile) -> None:
        self._leap_m, gap_s = profile.mapping.jump_m / 2, profile.keyframes.min_gap_s
        # A move is followed on keyframes. The depth between them only says when it began.
        self._every_s: dict[Scene, float] = {"eventful": gap_s / 3, "calm": DEPTH_EVERY_S[0], "still": gap_s}
        self._examined_t: dict[str, float] = {}
        self._last: dict[str, tuple[str, Pose]] = {}
        """By camera, its last frame's origin and pose."""

    def thinned(self, message: Frame, late_s: float, scene: Scene) -> Frame | None:
        """The frame less its depth, or None where it is to be taken whole."""
        if message.depth is None:
            return None
        pose = message.pose or message.depth.pose
        every_s = self._every_s[scene] if self._goes_smoothly(message, pose) else 0.0
        if late_s > THIN_AFTER_S:
            every_s = max(every_s, min(max(DEPTH_EVERY_S[0], 3 * (late_s - THIN_AFTER_S)), DEPTH_EVERY_S[1]))
        since_s = message.t - self._examined_t.get(message.camera, -float("inf"))
        if message.keyframe or message.detections is not None or not 0 <= since_s < every_s:
            self._examined_t[message.camera] = message.t
            return None
        return message.model_copy(update={"depth": None, "ignore": None, "pose": pose})

    def _goes_smoothly(self, message: Frame, pose: base.Pose | None) -> bool:
        """A pose that may have jumped needs its own frame's depth to be checked."""
        origin, before = self._last.pop(message.camera, (None, None))
        if pose is None or message.tracking == "lost":
            return False
        self._last[message.camera] = message.origin, (now := decode_pose(pose))
        if before is None or origin != message.origin:
            return False
        return (
            math.dist(before[:3, 3], now[:3, 3]) < self._leap_m and angle_between_deg(before, now) < _LEAP_DEG
        )


class BurstDetector:
    def __init__(self) -> None:
        self._since: dict[str, tuple[float, float, bool]] = {}
        """By camera: a time of capture, the time at which that frame was received, and the verdict then."""

    def is_burst(self, message: Frame, received_s: float) -> bool:
        t, then_s, verdict = self._since.setdefault(message.camera, (message.t, received_s, False))
        if abs(message.t - t) >= BURST_OVER_S:
            verdict = message.t - t > BURST_SPEED * (received_s - then_s)
            self._since[message.camera] = message.t, received_s, verdict
        return verdict
