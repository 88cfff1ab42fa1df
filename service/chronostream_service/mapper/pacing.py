"""What a `live` session leaves out in order to catch up. An `every_frame` session leaves out nothing."""

from chronostream_client.wire.inputs import Frame

THIN_AFTER_S = 0.02
"""An input that has waited this long, with more behind it, may have its depth left out."""
DEPTH_EVERY_S = (0.09, 0.45)
"""Of capture time, from a little behind to far behind. The memory meets its targets from 30 fps down to 2."""
SKIP_PERCEPTION_AFTER_S = 1.0
BURST_SPEED = 2.0
"""Frames that come this many times faster than they were captured are a burst, which will pass."""
BURST_OVER_S = 0.3


class DepthThinner:
    def __init__(self) -> None:
        self._examined_t: dict[str, float] = {}

    def thinned(self, message: Frame, late_s: float) -> Frame | None:
        """The frame less its depth, or None where it is to be taken whole."""
        if message.depth is None:
            return None
        since_s = message.t - self._examined_t.get(message.camera, -float("inf"))
        every_s = min(max(DEPTH_EVERY_S[0], 3 * (late_s - THIN_AFTER_S)), DEPTH_EVERY_S[1])
        needed = message.keyframe or message.detections is not None or not 0 <= since_s < every_s
        if needed or late_s <= THIN_AFTER_S:
            self._examined_t[message.camera] = message.t
            return None
        pose = message.pose or message.depth.pose
        return message.model_copy(update={"depth": None, "ignore": None, "pose": pose})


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
