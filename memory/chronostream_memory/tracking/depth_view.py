"""One frame's depth in the map frame, and what it says about remembered points."""

import math
from typing import TypeAlias

import cv2
import msgspec
import numpy as np
from msgspec.structs import replace

from chronostream_memory.geometry import depth_test
from chronostream_memory.geometry.arrays import DepthImage, Floats, Ints, Mask, Points, Pose, Vec3, vec3
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.camera import Intrinsics
from chronostream_memory.geometry.compiled import plain
from chronostream_memory.geometry.lifting import IGNORED_M, kept_surface, lift_grid, reproject
from chronostream_memory.geometry.pictures import Picture
from chronostream_memory.geometry.poses import Transform, invert, transform
from chronostream_memory.geometry.sparse_depth import densified
from chronostream_memory.graph.inputs import Frame
from chronostream_memory.graph.model import Observer
from chronostream_memory.graph.profiles import Profile
from chronostream_memory.tracking.state.ledger import CoarseDepth

SKEW_S = 0.02
"""How far apart in time a pose and its depth may really be. It widens the margins of a moving camera."""
_MAX_SPEED_MPS, _MAX_TURN_RAD_S = 2.0, 3.0

# Shares of a surface that are seen through. Lower ones notice a move sooner, and take noise for one.
TRACE = 0.06  # Less is the sensor's noise.
CLEAR = 0.1  # Less leaves a place in no doubt.
GAP = 0.12  # From here a place may be empty,
_OVER_AGREEING, _OVER_BLANK = 2, 1.2  # if that outweighs what agrees, and what has no reading, by so much.
_CLEARING_RANGE = 1.5  # Objects are tested out to this many times the range.


class DepthTest(msgspec.Struct):
    """One object against one frame: the share of its surface in each class of the depth test."""

    classes: Ints
    measured: Floats
    outside: float
    blank: float
    agrees: float
    flush: float
    nearer: float
    through: float
    sighted: bool = False
    """A detection matched it."""
    shared: bool = False
    """That detection took in a neighbour too."""

    @property
    def shown(self) -> float:
        return self.agrees + self.flush

    @property
    def empty(self) -> bool:
        return self.through >= max(GAP, _OVER_AGREEING * self.agrees, _OVER_BLANK * self.blank)

    def reclassed(self, surface: Floats, points: Mask, kind: int) -> "DepthTest":
        """With some points of its surface put in another class."""
        classes = np.where(points, np.uint8(kind), self.classes)
        weights = np.bincount(classes, surface[:, 3], depth_test.THROUGH + 1)
        return DepthTest(classes, self.measured, *(weights / weights.sum()).tolist())


Tests: TypeAlias = dict[int, DepthTest]
"""This frame's, by track number."""


class DepthView(msgspec.Struct, frozen=True):
    t: float
    camera: str
    depth_m: DepthImage
    intrinsics: Intrinsics
    map_from_camera: Pose
    lens: Floats
    range_m: float
    picture_from_depth: tuple[float, float, float, float]
    """Scale and offset in x, then y, from depth pixels to fractions of the masks' picture."""

    @classmethod
    def of(
        cls,
        frame: Frame,
        map_from_client: Pose,
        profile: Profile,
        picture_from_depth: tuple[float, float, float, float] | None,
    ) -> "DepthView | None":
        """None unless the frame has depth and a pose to trust."""
        depth, pose = frame.depth, frame.pose
        if depth is None or pose is None or frame.tracking_lost:
            return None
        lens = depth_test.make_lens(
            depth.intrinsics, profile.sensor.margin_along_m, profile.sensor.margin_across_m
        )
        depth_m = plain(depth.depth_m, np.float32)
        if depth.world_from_camera is not None and not np.allclose(depth.world_from_camera, pose, atol=1e-5):
            depth_m = reproject(depth_m, invert(pose) @ depth.world_from_camera, lens)
        depth_m, filled_px = densified(depth_m)
        lens[-1] += filled_px / depth.intrinsics.fx  # A filled outline may be that far to the side.
        if frame.color or picture_from_depth is None:
            picture_from_depth = _registration(
                depth.intrinsics, frame.color.intrinsics if frame.color else None
            )
        view = cls(
            frame.t, frame.camera, depth_m, depth.intrinsics, map_from_client @ pose, lens,
            profile.sensor.range_m, picture_from_depth,
        )  # fmt: skip
        return view if frame.ignore is None else view._ignoring(frame.ignore)

    @classmethod
    def recalled(cls, coarse: CoarseDepth, like: "DepthView") -> "DepthView":
        """A coarse depth image, to be tested against with another view's margins."""
        k = coarse.intrinsics
        lens = np.array([k.fx, k.fy, k.cx, k.cy, *like.lens[4:].tolist()])
        pose = coarse.map_from_camera.matrix
        return replace(
            like, t=coarse.t, depth_m=coarse.depth_m, intrinsics=k, map_from_camera=pose, lens=lens
        )

    @property
    def position(self) -> Vec3:
        return vec3(self.map_from_camera[:3, 3].tolist())

    @property
    def picture(self) -> Picture:
        k, (sx, ox, sy, oy) = self.intrinsics, self.picture_from_depth
        focal, center = np.array([k.fx * sx, k.fy * sy]), np.array([k.cx * sx + ox, k.cy * sy + oy])
        return Picture(self.map_from_camera, focal, center)

    def margin_m(self, depth_m: float) -> float:
        return float(self.lens[4] + (self.lens[5] + self.lens[6] * depth_m) * depth_m)

    def seen_from(self, map_from_camera: Pose) -> "DepthView":
        return replace(self, map_from_camera=map_from_camera)

    def smeared_by(self, observer: Observer) -> "DepthView":
        """With margins for how far a camera moving like this goes within the skew."""
        smear_m = SKEW_S * min(math.hypot(*observer.velocity_mps), _MAX_SPEED_MPS)
        smear_rad = SKEW_S * min(math.radians(abs(observer.turn_rate_dps)), _MAX_TURN_RAD_S)
        return replace(
            self, lens=self.lens + np.array([0, 0, 0, 0, smear_m, smear_rad / 2, 0, smear_m, smear_rad])
        )

    def widened(self, factor: float) -> "DepthView":
        return replace(self, lens=np.concatenate([self.lens[:4], self.lens[4:] * factor]))

    def test(self, surface: Floats, box: Box | None = None, slack_m: float = 0.0) -> DepthTest:
        """`box` is the upright box of the object that the surface belongs to."""
        body = (*vec3(box.center), *vec3(box.size), box.yaw_rad) if box else depth_test.NO_BODY
        classes, measured = np.empty(len(surface), np.uint8), np.empty((len(surface), 3), np.float32)
        shares = depth_test.classify(
            surface, body, slack_m, self.depth_m, self.map_from_camera, self.lens, classes, measured
        )
        return DepthTest(classes, measured, *shares)

    def readings_m(self, points: Points) -> Floats:
        """The depth read on the ray to each point: 0 where there is none, and NaN outside the picture."""
        in_camera, (height, width) = transform(invert(self.map_from_camera), points), self.depth_m.shape
        columns, rows = np.rint(self.intrinsics.project(in_camera)).T
        inside = (in_camera[:, 2] > 0) & (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
        readings_m = np.full(len(points), np.nan)
        readings_m[inside] = self.depth_m[rows[inside].astype(np.intp), columns[inside].astype(np.intp)]
        return readings_m

    def pixels_of(self, points: Points, shape: tuple[int, ...]) -> tuple[Ints, Ints]:
        """Their rows and columns in a colour picture or a mask of this shape, or the nearest at its edge."""
        sx, ox, sy, oy = self.picture_from_depth
        pixels = self.intrinsics.project(transform(invert(self.map_from_camera), points)) * (sx, sy) + (
            ox,
            oy,
        )
        columns, rows = (np.clip(np.nan_to_num(pixels), 0, 0.9999) * (shape[1], shape[0])).astype(np.intp).T
        return rows, columns

    def residual(self, surface: Floats) -> float:
        zeros = np.zeros(4)
        return depth_test.residual(surface, zeros, zeros, self.depth_m, self.map_from_camera, self.lens)

    def align(self, surface: Floats, pivot: Vec3, start: Floats, steps: Floats) -> tuple[Floats, float]:
        """The x, y, z and yaw about `pivot` that fit a surface to this depth best, and the residual left."""
        return depth_test.align(
            surface, np.array(pivot), start, steps, self.depth_m, self.map_from_camera, self.lens
        )

    def slots_in_view(self, spheres: Floats) -> list[int]:
        size = np.array([self.intrinsics.width, self.intrinsics.height, _CLEARING_RANGE * self.range_m])
        slots: list[int] = depth_test.spheres_in_view(spheres, self.map_from_camera, self.lens, size).tolist()
        return slots

    def lift(self, rows: Ints, columns: Ints) -> tuple[Floats, Floats]:
        return lift_grid(self.depth_m, rows, columns, self.map_from_camera, self.lens, self.range_m)

    def lift_all(self) -> tuple[Floats, Floats]:
        return self.lift(np.arange(self.intrinsics.height), np.arange(self.intrinsics.width))

    def surface(self) -> Floats:
        """Every reading as a point of weight 1."""
        points, depths = self.lift_all()
        return kept_surface(points, depths > 0)

    def coarse(self, samples: int) -> CoarseDepth:
        k = self.intrinsics
        stride = max(1, round(math.sqrt(k.width * k.height / samples)))
        first = min(stride // 2, k.width - 1, k.height - 1)
        depth_m = self.depth_m[first::stride, first::stride].copy()
        cx, cy = (k.cx - first) / stride, (k.cy - first) / stride
        coarse = Intrinsics(k.fx / stride, k.fy / stride, cx, cy, depth_m.shape[1], depth_m.shape[0])
        return CoarseDepth(self.t, depth_m, coarse, Transform.of(self.map_from_camera))

    def _ignoring(self, ignore: Mask) -> "DepthView":
        height, width = ignore.shape
        sx, ox, sy, oy = self.picture_from_depth
        ignore_from_depth = np.array([[sx * width, 0, ox * width - 0.5], [0, sy * height, oy * height - 0.5]])
        size = (self.intrinsics.width, self.intrinsics.height)
        masked = np.ascontiguousarray(ignore, bool).view(np.uint8)
        if not np.allclose(ignore_from_depth, np.eye(2, 3), atol=1e-3) or (width, height) != size:
            flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
            masked = np.asarray(cv2.warpAffine(masked, ignore_from_depth, size, flags=flags), np.uint8)
        depth_m = self.depth_m.copy()
        # One pixel more, since the arm's edge is where its flying pixels are.
        depth_m[np.asarray(cv2.dilate(masked, np.ones((3, 3), np.uint8))).view(bool)] = IGNORED_M
        return replace(self, depth_m=depth_m)


def _registration(depth: Intrinsics, color: Intrinsics | None) -> tuple[float, float, float, float]:
    color = color or depth
    sx, sy = color.fx / depth.fx, color.fy / depth.fy
    return (
        sx / color.width,
        (color.cx + 0.5 - depth.cx * sx) / color.width,
        sy / color.height,
        (color.cy + 0.5 - depth.cy * sy) / color.height,
    )
