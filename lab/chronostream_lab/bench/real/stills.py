"""Single pictures of tables, with an outline for each thing: HOTS and OSD."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeAlias

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from chronostream_client import Frame, Intrinsics
from chronostream_client.pictures import Pixels
from chronostream_client.poses import Floats
from chronostream_client.wire.graph import ObjectDetail, Point
from chronostream_lab.bench.real.truth import DataError, Thing, accepted_names

MIN_IOU = 0.5
OUTLINE_MARGIN_PX = 4
"""The outlines are loose by about this much, which is half a pen's width."""
HEIGHT_MARGIN_M = 0.05
TALLEST_M = 0.5
"""Taken for a thing that is mostly without depth."""
SMALLEST_TABLE_M = 0.5
LAST_TUNING_GROUP = 5

_HOTS_CAMERA = Intrinsics(570.342, 570.342, 319.5, 239.5, 640, 480)
_HOTS_RIG = np.s_[270:385, :40]
"""A black part of the rig juts into the pictures here. It is real, and has no outline."""
_WIRED = {"keyboard", "laptop", "monitor", "mouse"}
_OSD_CAMERA = Intrinsics(525.0, 525.0, 319.5, 239.5, 640, 480)
_OSD_FIRST_THING = 2
_PLANE_TRIALS, _PLANE_TOLERANCE_M = 100, 0.005


def picture_box(candidate: ObjectDetail, shape: Sequence[int]) -> Floats | None:
    """Where the service last saw it, in pixels."""
    boxes = [token.box for token in candidate.tokens if token.box]
    return np.multiply(boxes[-1], [shape[1], shape[0]] * 2) if boxes else None


@dataclass(frozen=True, eq=False, kw_only=True)
class OutlinedThing(Thing):
    outline: Pixels
    top_m: float
    """Over the table."""
    pixel_from_world: Floats

    @cached_property
    def _hull(self) -> Pixels:
        return cv2.convexHull(cv2.findNonZero(self.outline.view(np.uint8)))

    def overlap(self, candidate: ObjectDetail) -> float:
        seen = picture_box(candidate, self.outline.shape)
        if seen is None or not self.holds(candidate.box.center):
            return 0.0
        x, y, width, height = cv2.boundingRect(self._hull)
        boxes = np.array([seen, [x, y, x + width, y + height]]) + OUTLINE_MARGIN_PX * np.array([-1, -1, 1, 1])
        shared = np.maximum(boxes[:, 2:].min(axis=0) - boxes[:, :2].max(axis=0), 0).prod()
        iou = float(shared / ((boxes[:, 2:] - boxes[:, :2]).prod(axis=1).sum() - shared))
        return iou if iou >= MIN_IOU else 0.0

    def holds(self, position: Point) -> bool:
        x, y, depth = self.pixel_from_world @ [*position, 1.0]
        if depth <= 0 or not -HEIGHT_MARGIN_M <= position[2] <= self.top_m + HEIGHT_MARGIN_M:
            return False
        return cv2.pointPolygonTest(self._hull, (x / depth, y / depth), True) >= -2 * OUTLINE_MARGIN_PX


@dataclass(frozen=True)
class Still:
    """In a world whose table is z = 0."""

    name: str
    frame: Frame
    things: Sequence[OutlinedThing]
    absent: Sequence[str]
    labelled: Pixels
    """The pixels for which the labels speak."""

    def is_unlisted(self, candidate: ObjectDetail) -> bool:
        if sorted(candidate.box.size)[1] > SMALLEST_TABLE_M and candidate.box.center[2] < HEIGHT_MARGIN_M:
            return candidate.label in accepted_names("table") | accepted_names("desk")
        if candidate.label in accepted_names("cable") and any(t.kind in _WIRED for t in self.things):
            return True
        seen = picture_box(candidate, self.labelled.shape)
        if seen is None:
            return False
        x0, y0, x1, y1 = seen.clip(0).astype(int)
        window = self.labelled[y0 : y1 + 1, x0 : x1 + 1]
        return bool(2 * np.count_nonzero(window) < window.size)


Loader: TypeAlias = Callable[[], Still]


def hots(folder: Path, tuning: bool) -> list[Loader]:
    """Its frames are named KIND_GROUP_N. The later groups are set aside."""
    try:
        index = json.loads((folder / "frames.json").read_bytes())
        kinds = sorted({each["category"] for entry in index.values() for each in entry["instances"]})
        names = [name for name in index if (int(name.split("_")[1]) <= LAST_TUNING_GROUP) == tuning]
    except (OSError, ValueError, LookupError, AttributeError, TypeError) as error:
        raise DataError(f"{folder} has no frames.json of HOTS that can be read ({error!r})") from error
    return [partial(_hots_still, folder, name, index[name], kinds) for name in names]


def osd(folder: Path, tuning: bool) -> list[Loader]:
    pattern = "learn*.jpg" if tuning else "test*.jpg"
    if not (paths := sorted(folder.glob(f"color/{pattern}"))):
        raise DataError(f"{folder} has no color/{pattern} of OSD")
    return [partial(_osd_still, folder, path.stem) for path in paths]


def _hots_still(folder: Path, name: str, entry: dict[str, Any], all_kinds: list[str]) -> Still:
    frame, instances = _read(folder, name, _HOTS_CAMERA)
    frame = replace(frame, pose=np.array(entry["world_from_camera"]))
    kinds = dict(enumerate((each["category"] for each in entry["instances"]), start=1))
    here = frozenset().union(*map(accepted_names, kinds.values()))
    absent = [kind for kind in all_kinds if not accepted_names(kind) & here]
    labelled = np.ones(instances.shape, bool)
    labelled[_HOTS_RIG] = False
    return Still(name, frame, _things(frame, instances, kinds), absent, labelled)


def _osd_still(folder: Path, name: str) -> Still:
    frame, instances = _read(folder, name, _OSD_CAMERA)
    frame = replace(frame, pose=_table_from_camera(_points(frame)))
    kinds = dict.fromkeys(range(_OSD_FIRST_THING, int(instances.max()) + 1), "thing")
    return Still(name, frame, _things(frame, instances, kinds), (), instances > 0)


def _read(folder: Path, name: str, camera: Intrinsics) -> tuple[Frame, Pixels]:
    pictures = []
    for path in (f"color/{name}.jpg", f"depth/{name}.png", f"instances/{name}.png"):
        picture = cv2.imread(str(folder / path), cv2.IMREAD_UNCHANGED) if (folder / path).is_file() else None
        if picture is None or picture.shape[:2] != (camera.height, camera.width):
            raise DataError(f"{folder / path} is absent, or is no {camera.width}×{camera.height} picture")
        pictures.append(picture)
    _, depth, instances = pictures
    jpeg = (folder / f"color/{name}.jpg").read_bytes()
    return Frame(
        0.0, axes="opencv", color=jpeg, depth=depth, depth_scale_m=0.001, intrinsics=camera
    ), instances


def _points(frame: Frame) -> Floats:
    depth_m = frame.depth_m()
    assert frame.intrinsics is not None and depth_m is not None
    return frame.intrinsics.points(depth_m)


def _things(frame: Frame, instances: Pixels, kinds: dict[int, str]) -> list[OutlinedThing]:
    assert frame.intrinsics is not None and frame.pose is not None
    points = _points(frame)
    pixel_from_world = frame.intrinsics.matrix @ np.linalg.inv(frame.pose)[:3]
    things = []
    for number, kind in kinds.items():
        if (outline := instances == number).any():
            measured = points[outline & (points[..., 2] > 0)]
            is_measured = 2 * len(measured) > np.count_nonzero(outline)
            top_m = (
                float((measured @ frame.pose[2, :3]).max() + frame.pose[2, 3]) if is_measured else TALLEST_M
            )
            things.append(
                OutlinedThing(kind=kind, outline=outline, top_m=top_m, pixel_from_world=pixel_from_world)
            )
    return things


def _table_from_camera(points: Floats) -> Floats:
    """By RANSAC on the depth alone, since a pose fitted to the labelled table would pass truth on."""
    sample = points[points[..., 2] > 0][::50]
    corners = np.random.default_rng(0).choice(sample, (_PLANE_TRIALS, 3))
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    offsets = np.abs(sample @ normals.T - (corners[:, 0] * normals).sum(axis=1))
    near = offsets < _PLANE_TOLERANCE_M * np.linalg.norm(normals, axis=1)
    table = sample[near[:, near.sum(axis=0).argmax()]]
    center = table.mean(axis=0)
    up = np.linalg.svd(table - center, full_matrices=False).Vh[2]
    up *= -np.sign(up @ center)
    pose = np.eye(4)
    pose[:3, :3] = Rotation.align_vectors([0, 0, 1], up)[0].as_matrix()
    pose[2, 3] = -up @ center
    return pose
