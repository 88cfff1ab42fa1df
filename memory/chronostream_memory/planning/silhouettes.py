"""Reads a goal image that has no depth, by synthesis.

The memory knows each object's size and colour, and where the camera is. So each is tried on the table, on the
others and in the containers, and the arrangement that is drawn most like the picture is kept.
"""

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import cv2
import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from chronostream_memory.geometry import footprints
from chronostream_memory.geometry.arrays import Floats, RgbImage
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.footprints import as_rows, bearing_rad, clearances_m, halves_m, radius_m
from chronostream_memory.geometry.poses import Transform, invert, transform
from chronostream_memory.graph.model import Object
from chronostream_memory.language.wording import listed
from chronostream_memory.planning.bodies import Body
from chronostream_memory.planning.goals import Picture, UnboundError
from chronostream_memory.planning.workcell import Workcell

WIDTH_PX = 320
MAX_OBJECTS = 24
TINT_GAP = 0.2
"""How far a pixel's tint may be from an object's and still be its."""
SAME_TINT = 0.12
DARKEST = 25
ROUNDS = 3
LEVEL_M = 0.02
MOST_UNEXPLAINED = 0.3
"""As a share of an object's own silhouette."""
_DISTINCT_TINT = 1.25 * TINT_GAP
_SLACK, _CAMOUFLAGED_SLACK = 0.04, 0.15
"""Shares of a silhouette, within which two places explain the picture equally well."""
_EDGE_ROOM, _LONGEST_SPAN, _DEEPEST_OVERLAP = 0.65, 1.2, 0.25
"""As shares of the object's own size."""
_PIER_LEVEL_M = 0.008
_POLISH_STEPS_M, _POLISH_ROUNDS = (0.008, 0.003), 6
_CANDIDATES = 3
_SPREAD = np.array(list(itertools.product(np.linspace(-1, 1, 5), repeat=2)))
_FIX = "Send the goal image with depth, or give `relations`."

Classes = NDArray[np.uint8]
Layout = Mapping[Body, Box]


def tint(rgb: NDArray[np.generic]) -> Floats:
    """Colour without its brightness, so that shading does not change it."""
    values = rgb.astype(np.float32)
    tints: Floats = values / np.maximum(values.max(axis=-1, keepdims=True), 1)
    return tints


def arrangement_in(picture: Picture, cell: Workcell) -> dict[str, Object]:
    """The objects that the picture shows, each with the box that it has there."""
    bodies = [body for body in cell.bodies.values() if not body.furniture]
    if not 0 < len(bodies) <= MAX_OBJECTS:
        raise UnboundError(f"A goal image without depth needs a scene of 1 to {MAX_OBJECTS} objects. {_FIX}")
    image = _GoalImage.of(picture, cell, bodies)
    layout = _Fit(image, cell).best()
    return {body.id: replace(body.thing, box=box, relations=()) for body, box in layout.items()}


@dataclass(frozen=True)
class _GoalImage:
    classes: Classes
    """For each pixel, the number of the colour that it has; 0 for none of the objects'."""
    class_of: dict[Body, int]
    camera_from_map: Floats
    lens: Floats
    """3×3."""

    @classmethod
    def of(cls, picture: Picture, cell: Workcell, bodies: list[Body]) -> "_GoalImage":
        observer = cell.now.observer
        given = picture.world_from_camera
        pose = (
            Transform.of(invert(cell.client_from_map) @ given.matrix)
            if given
            else observer and observer.map_from_camera
        )
        intrinsics = picture.intrinsics or (observer and observer.intrinsics)
        if not pose or not intrinsics:
            raise UnboundError(
                "The goal image has no pose or no intrinsics, and the session has no camera to lend them."
            )
        height, width = picture.rgb.shape[:2]
        size = (min(width, WIDTH_PX), round(height * min(width, WIDTH_PX) / width))
        k = intrinsics.resized(*size)
        classes, class_of = _classify(
            np.asarray(cv2.resize(picture.rgb, size, interpolation=cv2.INTER_NEAREST_EXACT), np.uint8),
            bodies,
            cell,
        )
        return cls(
            classes, class_of, invert(pose.matrix), np.array([[k.fx, 0, k.cx], [0, k.fy, k.cy], [0, 0, 1]])
        )

    @property
    def eye(self) -> Floats:
        return invert(self.camera_from_map)[:3, 3]

    def outline(self, box: Box) -> NDArray[np.int32]:
        """In sixteenths of a pixel."""
        rays = transform(self.camera_from_map, box.corners()) @ self.lens.T
        pixels = np.clip(rays[:, :2] / np.maximum(rays[:, 2:], 1e-3), -1e4, 1e4)
        # A filled polygon takes in every pixel that its edge touches, so it is drawn half a pixel small.
        pixels += 0.5 * np.sign(pixels.mean(axis=0) - pixels)
        return np.asarray(cv2.convexHull((pixels * 16).astype(np.int32)), np.int32)

    def at_height(self, pixel: Floats, z_m: float) -> Floats | None:
        """Where the ray through a pixel meets a level plane."""
        ray = self.camera_from_map[:3, :3].T @ np.linalg.solve(self.lens, (*pixel, 1.0))
        reach = (z_m - self.eye[2]) / (ray[2] or 1e-9)
        return (self.eye + reach * ray)[:2] if reach > 0 else None


def _classify(rgb: RgbImage, bodies: list[Body], cell: Workcell) -> tuple[Classes, dict[Body, int]]:
    pixels = tint(rgb)
    background = np.median(pixels[::4, ::4].reshape(-1, 3), axis=0)
    tints: list[Floats] = []
    class_of = {}
    for body in bodies:
        own = tint(np.array(body.thing.rgb)) if body.thing.rgb else background
        if min(np.linalg.norm(own - background), np.linalg.norm(own - 1)) < _DISTINCT_TINT:
            if cell.liftable(body):
                raise UnboundError(
                    f"Colour alone cannot tell {body} from the background of the goal image. {_FIX}"
                )
            class_of[body] = 0
            continue
        number = next(
            (n for n, other in enumerate(tints) if np.linalg.norm(own - other) < SAME_TINT), len(tints)
        )
        tints[number:] = tints[number:] or [own]
        class_of[body] = number + 1
    distances = np.stack([np.linalg.norm(pixels - each, axis=2) for each in (background, *tints)])
    classes = np.where(
        (distances.min(axis=0) < TINT_GAP) & (rgb.max(axis=2) > DARKEST), distances.argmin(axis=0), 0
    )
    return np.asarray(cv2.medianBlur(classes.astype(np.uint8), 3), np.uint8), class_of


def _stood(box: Box, xy: Floats, yaw_rad: float, bottom_m: float) -> Box:
    return Box.upright((*xy, bottom_m + box.height_m / 2), box.size, yaw_rad)


class _Fit:
    def __init__(self, image: _GoalImage, cell: Workcell) -> None:
        self._image, self._cell = image, cell
        self._outlines: dict[Box, NDArray[np.int32]] = {}
        self._eye = image.eye
        self._loose = [b for b in image.class_of if cell.liftable(b)]
        self._layout = {body: body.box for body in image.class_of if body not in self._loose}

    def best(self) -> Layout:
        for body in list(self._layout):
            self._settle(body)
        # Lowest in the picture is nearest or lowest in the scene, so supports come before their loads.
        for _ in range(ROUNDS):
            before = dict(self._layout)
            for body in sorted(self._loose, key=self._lowest_row, reverse=True):
                self._settle(body)
            if self._layout == before:
                break
        self._check_explained()
        return self._layout

    def _lowest_row(self, body: Body) -> float:
        return max((float(blob[1]) for blob in self._blobs(body)), default=-1.0)

    def _settle(self, body: Body) -> None:
        """Moves one object to where it best explains the picture, with the others staying put."""
        if not self._image.class_of[body]:
            return
        present = self._layout.pop(body, None)
        ranked = sorted(
            ((self._residual(body, box), box, free) for box, free in self._places(body, present)),
            key=lambda entry: entry[0],
        )
        tried = [
            self._polished(body, box) if free else (residual, box)
            for residual, box, free in ranked[:_CANDIDATES]
        ]
        absent = self._residual(body, None)
        # In a tray of its own colour it barely shows: that it shows nowhere else is the evidence.
        classes = self._image.class_of
        camouflaged = any(other.basin_m and classes[other] == classes[body] for other in self._layout)
        slack = (_CAMOUFLAGED_SLACK if camouflaged else _SLACK) * self._area(body.box)
        if not tried or (best := min(tried, key=lambda entry: entry[0]))[0] > absent + slack:
            return
        # Where the picture cannot tell two places apart, a place on or in something is the likelier.
        held = next((box for residual, box, free in ranked if not free and residual <= best[0] + slack), None)
        if held or best[0] < absent - slack:
            self._layout[body] = held or best[1]

    def _places(self, body: Body, present: Box | None) -> Iterator[tuple[Box, bool]]:
        """Each with whether it is free to slide, as it is on the table and on a wide support."""
        box, table_m = body.box, self._cell.plane_under(body).z_m
        if present:
            yield present, True
        if abs(self._cell.foot_m(body) - table_m) < 1e-6:
            yield box, True
        supports = [(other, at) for other, at in self._layout.items() if body in self._loose]
        floors = {table_m} | {at.top_m - other.basin_m for other, at in supports}
        for blob, floor_m in itertools.product(self._blobs(body), floors):
            xy = self._image.at_height(blob, floor_m + box.height_m / 2)
            held = xy is not None and any(
                at.top_m - o.basin_m == floor_m and footprints.spans(at, xy) for o, at in supports
            )
            if xy is not None and (floor_m == table_m or held):
                turns = np.arange(0, math.pi, math.pi / 8) if box.elongated else [box.yaw_rad]
                yield from ((_stood(box, xy, yaw, floor_m), True) for yaw in turns)
        for other, at in supports:
            reach = np.maximum(0.0, halves_m(at) - box.length_m * _EDGE_ROOM)
            for local in np.unique(_SPREAD * reach, axis=0):
                yield _stood(box, footprints.to_map(at, local), at.yaw_rad, at.top_m - other.basin_m), False
        for (_, a), (_, b) in itertools.combinations(supports, 2):
            if (
                box.elongated
                and abs(a.top_m - b.top_m) < _PIER_LEVEL_M
                and math.dist(a.xy, b.xy) < box.length_m * _LONGEST_SPAN
            ):
                yaw = box.yaw_rad + bearing_rad(a, b) - box.long_yaw_rad
                yield _stood(box, (a.xy + b.xy) / 2, yaw, max(a.top_m, b.top_m)), False

    def _polished(self, body: Body, box: Box) -> tuple[float, Box]:
        best = self._residual(body, box), box
        for step_m in _POLISH_STEPS_M:
            for _ in range(_POLISH_ROUNDS):
                at, turn = best[1], step_m / radius_m(box)
                nearby = [at.shifted(s * step_m * axis) for axis in np.eye(3)[:2] for s in (-1, 1)]
                nearby += [Box.upright(at.center, at.size, at.yaw_rad + s * turn) for s in (-1, 1)]
                better = min(
                    ((self._residual(body, each), each) for each in nearby), key=lambda entry: entry[0]
                )
                if better[0] >= best[0]:
                    break
                best = better
        return best

    def _residual(self, body: Body, box: Box | None) -> float:
        """Pixels of the wrong colour; infinite for a place that another object fills."""
        if box is None:
            return float(np.count_nonzero(self._draw(self._layout) != self._image.classes))
        solids = as_rows(at for other, at in self._layout.items() if not other.basin_m and not body.basin_m)
        if (clearances_m(as_rows([box]), solids) < -_DEEPEST_OVERLAP * box.width_m).any():
            return math.inf
        return float(np.count_nonzero(self._draw({**self._layout, body: box}) != self._image.classes))

    def _draw(self, layout: Layout) -> Classes:
        """From low to high and then from far to near; a container's near walls go over what is in it."""
        canvas = np.zeros_like(self._image.classes)
        solids, lowest_m = [], min((box.bottom_m for box in layout.values()), default=0.0)
        for body, box in layout.items():
            floor = footprints.spanning(box, box.bottom_m, box.top_m - body.basin_m)
            parts = [floor, *Body(body.thing, box, body.basin_m).parts()] if body.basin_m else [box]
            for part in parts:
                underlay = body.flat or (body.basin_m > 0 and part is floor)
                level = -1 if underlay else round((part.bottom_m - lowest_m) / LEVEL_M)
                solids.append((level, -math.dist(part.center, self._eye), part, self._image.class_of[body]))
        for _, _, part, number in sorted(solids, key=lambda solid: solid[:2]):
            if part not in self._outlines:
                self._outlines[part] = self._image.outline(part)
            cv2.fillConvexPoly(canvas, self._outlines[part], number, shift=4)
        return canvas

    def _area(self, box: Box) -> float:
        return float(cv2.contourArea(self._image.outline(box))) / 256

    def _blobs(self, body: Body) -> list[Floats]:
        """The middles of the largest patches of its colour that nothing else accounts for."""
        number = self._image.class_of[body]
        others = {other: at for other, at in self._layout.items() if other is not body}
        spare = ((self._image.classes == number) & (self._draw(others) != number)).astype(np.uint8)
        _, _, stats, middles = cv2.connectedComponentsWithStats(cv2.erode(spare, np.ones((3, 3), np.uint8)))
        areas = stats[1:, cv2.CC_STAT_AREA]
        return [
            np.asarray(middles[1 + index], np.float64)
            for index in np.argsort(-areas)[:_CANDIDATES]
            if areas[index] >= 4
        ]

    def _check_explained(self) -> None:
        drawn, classes = self._draw(self._layout), self._image.classes
        wrong = cv2.erode((drawn != classes).astype(np.uint8), np.ones((3, 3), np.uint8)) > 0
        doubtful = [
            body
            for body in self._loose
            if np.count_nonzero(
                wrong & ((classes == self._image.class_of[body]) | (drawn == self._image.class_of[body]))
            )
            > MOST_UNEXPLAINED * self._area(self._layout.get(body, body.box))
        ]
        if doubtful:
            raise UnboundError(
                f"Colour alone does not show where the goal image has {listed(doubtful)}. {_FIX}"
            )
