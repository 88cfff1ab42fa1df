"""The tf tree, with a short memory."""

import numpy as np

from chronostream_client.poses import Floats, inverse, is_rigid, pose_from
from chronostream_client.ros.images import Message, stamp_s
from chronostream_client.trajectory import Trajectory

_MEMORY_S = 30.0
_MAX_GAP_S = 2.5
"""A localiser may publish map-from-odom only every second or two."""
_WORLDS = ("map", "world", "odom")


def frame_name(name: str) -> str:
    """ROS 1 often has a slash in front."""
    return name.lstrip("/")


def pose_of(position: Message, rotation: Message) -> Floats:
    quaternion = (rotation.x, rotation.y, rotation.z, rotation.w)
    return pose_from((position.x, position.y, position.z), quaternion_xyzw=quaternion)


class TransformTree:
    def __init__(self) -> None:
        self._links: dict[str, tuple[str, Floats | Trajectory]] = {}

    def add_tf(self, message: Message, *, static: bool) -> None:
        for link in message.transforms:
            pose = pose_of(link.transform.translation, link.transform.rotation)
            self.add(link.header.frame_id, link.child_frame_id, pose, None if static else stamp_s(link))

    def add_odometry(self, message: Message) -> None:
        pose = pose_of(message.pose.pose.position, message.pose.pose.orientation)
        self.add(message.header.frame_id, message.child_frame_id, pose, stamp_s(message))

    def add(self, parent: str, child: str, parent_from_child: Floats, t: float | None = None) -> None:
        """Without `t`, the link is static."""
        parent, child = frame_name(parent), frame_name(child)
        if t is None:
            self._links[child] = parent, parent_from_child
            return
        old_parent, trajectory = self._links.get(child, (None, None))
        if old_parent != parent or not isinstance(trajectory, Trajectory):
            trajectory = Trajectory(_MAX_GAP_S)
            self._links[child] = parent, trajectory
        trajectory.add(t, parent_from_child if is_rigid(parent_from_child) else None)
        trajectory.forget_before(t - _MEMORY_S)

    def lineage(self, frame: str) -> list[str]:
        """The frame, its parent, and so on to the root."""
        frames = [frame_name(frame)]
        while frames[-1] in self._links and self._links[frames[-1]][0] not in frames:
            frames.append(self._links[frames[-1]][0])
        return frames

    def likely_world(self, camera: str) -> str | None:
        """None where the tree holds no more than the camera's own parts."""
        frames = self.lineage(camera)
        named = next((name for name in _WORLDS if name in frames[1:]), None)
        moves = any(isinstance(self._links[frame][1], Trajectory) for frame in frames[:-1])
        own_parts = len(frames) == 1 or frames[-1].removesuffix("_link") in frames[0]
        return named or (frames[-1] if (moves and len(frames) == 2) or not own_parts else None)

    def lookup(self, target: str, source: str, t: float) -> Floats | None:
        """Target-from-source at that moment, or None if it is not known."""
        targets, sources = self.lineage(target), self.lineage(source)
        shared = next((frame for frame in sources if frame in targets), None)
        if shared is None:
            return None
        shared_from_target = self._chain(targets[: targets.index(shared)], t)
        shared_from_source = self._chain(sources[: sources.index(shared)], t)
        if shared_from_target is None or shared_from_source is None:
            return None
        return inverse(shared_from_target) @ shared_from_source

    def _chain(self, frames: list[str], t: float) -> Floats | None:
        pose = np.eye(4)
        for frame in frames:
            link = self._links[frame][1]
            step = link.at(t) if isinstance(link, Trajectory) else link
            if step is None:
                return None
            pose = step @ pose
        return pose
