"""One way of reading a recording's poses, depth and lens."""

from dataclasses import dataclass, replace

import numpy as np

from chronostream_client.camera import Intrinsics
from chronostream_client.frames import DepthAlong, Frame
from chronostream_client.poses import Floats, inverse, pose_from, quaternion_of
from chronostream_client.recordings.axes import from_opencv, mirror
from chronostream_client.recordings.options import Options
from chronostream_client.recordings.placing import placed
from chronostream_client.recordings.recording import Recording

POSE_UNITS = {0.001: "millimetres", 0.01: "centimetres"}


@dataclass(frozen=True)
class Reading:
    """Departures from what a reader gave. None leaves a thing as it is."""

    axes: str | None = None
    inverted: bool = False
    w_first: bool = False
    pose_scale_m: float = 1.0
    depth_scale_m: float | None = None
    depth_along: DepthAlong = "axis"
    intrinsics: Intrinsics | None = None
    distortion: tuple[float, ...] | None = None
    fisheye: bool = False

    def __call__(self, frame: Frame) -> Frame:
        if frame.pose is not None and (self.axes or self.inverted or self.w_first or self.pose_scale_m != 1):
            frame = placed(self.pose(frame.pose, frame.axes or "opencv"), frame)
        intrinsics = self.intrinsics or frame.intrinsics
        if intrinsics and self.distortion is not None:
            intrinsics = replace(intrinsics, distortion=self.distortion, fisheye=self.fisheye)
        scale_m = self.depth_scale_m or frame.depth_scale_m
        return replace(frame, intrinsics=intrinsics, depth_scale_m=scale_m, depth_along=self.depth_along)

    def pose(self, written: Floats, own_axes: str) -> Floats:
        """World-from-camera, in OpenCV's axes and a right-handed world of metres."""
        if self.w_first:
            written = pose_from(written[:3, 3], quaternion_xyzw=np.roll(quaternion_of(written), -1))
        axes = self.axes or own_axes
        pose = mirror(axes) @ (inverse(written) if self.inverted else written) @ from_opencv(axes)
        pose[:3, 3] *= self.pose_scale_m
        return pose


def told_reading(recording: Recording, options: Options, own_axes: str | None) -> Reading:
    """What the format and the flags say."""
    axes = options.axes or recording.usual_axes
    return Reading(
        axes=None if axes == own_axes else axes,
        inverted=bool(options.invert_poses),
        pose_scale_m=options.pose_scale_m or 1.0,
        depth_scale_m=options.depth_scale_m,
        depth_along=options.depth_along or "axis",
        intrinsics=recording.rectified if options.distortion == () and not options.fisheye else None,
        distortion=options.distortion or (() if options.fisheye else options.distortion),
        fisheye=options.fisheye,
    )
