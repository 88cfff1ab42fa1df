"""The map as a picture: seen from above, with the rooms, the objects and each camera's path."""

import itertools
import math
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import ArrayLike

from chronostream_memory.geometry.arrays import Floats, Ints
from chronostream_memory.graph.history import Past
from chronostream_memory.graph.model import Object, Observer
from chronostream_memory.mapping.building import building
from chronostream_memory.mapping.floor_plan import FloorPlan
from chronostream_memory.mapping.storeys import Storeys, is_tabletop

SIDE_PX = 1024
MAX_LABELS = 150

# Blue, green, red.
_BLANK, _OBSTACLE, _WALL = (255, 255, 255), (188, 184, 180), (72, 64, 58)
_FLOORS = (
    (238, 238, 238),
    (246, 238, 226),
    (226, 242, 232),
    (224, 238, 250),
    (244, 230, 240),
    (220, 246, 246),
)
_STAIRS = (150, 205, 240)
_INK, _PATH = (48, 40, 36), (40, 100, 230)
_STATES = {"visible": (70, 150, 30), "held": (170, 60, 150), "occluded": (20, 150, 210)}
_REMEMBERED = (190, 110, 40)
_MARGIN_PX, _LEAST_SIDE_PX = 48, 320
_FONT, _FONT_SCALE, _LINE_PX = cv2.FONT_HERSHEY_SIMPLEX, 0.42, 13
_LABEL_CHARS = 28


class NoSuchFloor(LookupError):
    pass


def map_png(past: Past, floor: int | None = None) -> bytes:
    """Of one floor; by default the observer's. Raises `NoSuchFloor`.

    The map's +x runs to the right and its +y up the page. With z up, those are the client's axes.
    """
    now, built = past.now, building(past)
    storeys = built.storeys if built else Storeys(())
    if floor is None:
        floor = storeys.floor_at(now.observer.position[2]) if now.observer else 0
    elif floor >= (count := max(len(storeys.heights_m), 1)):
        raise NoSuchFloor(f"There is no floor {floor}. Give one from 0 to {count - 1}.")
    plan = built.plans[floor] if built else None

    def is_here(position: Sequence[float]) -> bool:
        return storeys.floor_at(position[2]) == floor

    things = [each for each in now.objects.values() if each.state != "missing" and is_here(each.box.center)]
    trails = [[step.position for step in (*past.trail(name), last)] for name, last in now.observers.items()]
    paths = [
        np.array(list(run)) for trail in trails for here, run in itertools.groupby(trail, is_here) if here
    ]
    corners = [thing.box.corners() for thing in things]
    mapped = plan.raster.centers(np.argwhere(plan.mapped)) if plan else np.empty((0, 2))
    page = _Page(np.vstack([mapped, *(points[:, :2] for points in (*paths, *corners))]))
    if plan:
        page.floor(plan, with_rooms=not is_tabletop(past))
    for thing, points in zip(things, corners, strict=True):
        page.line(cv2.convexHull(page.pixels(points)), _color(thing), closed=True)
    for path in paths:
        page.line(page.pixels(path), _PATH)
    for trail, observer in zip(trails, now.observers.values(), strict=True):
        if is_here(trail[0]):
            page.start(trail[0])
        if is_here(observer.position):
            page.camera(observer)
    for thing in sorted(things, key=lambda thing: -thing.box.volume_m3)[:MAX_LABELS]:
        page.label(thing.name, thing.box.center, _color(thing))
    page.scale_bar()
    return cv2.imencode(".png", page.image)[1].tobytes()


def _color(thing: Object) -> tuple[int, int, int]:
    return _STATES.get(thing.state, _REMEMBERED)


class _Page:
    def __init__(self, points: Floats) -> None:
        low, high = (points.min(axis=0), points.max(axis=0)) if len(points) else (-np.ones(2), np.ones(2))
        self.px_per_m = (SIDE_PX - 2 * _MARGIN_PX) / max(*(high - low), 0.5)
        size = np.maximum(np.rint((high - low) * self.px_per_m) + 2 * _MARGIN_PX, _LEAST_SIDE_PX).astype(int)
        self._middle_m, self._middle_px = (low + high) / 2, size / 2
        self.image = np.full((size[1], size[0], 3), _BLANK, np.uint8)
        self._written = np.zeros(self.image.shape[:2], bool)

    def _exact(self, points: ArrayLike) -> Floats:
        offsets = np.asarray(points)[..., :2] - self._middle_m
        pixels: Floats = offsets * (self.px_per_m, -self.px_per_m) + self._middle_px
        return pixels

    def pixels(self, points: ArrayLike) -> Ints:
        return np.rint(self._exact(points)).astype(np.int32)

    def floor(self, plan: FloorPlan, *, with_rooms: bool) -> None:
        cells = np.full((*plan.mapped.shape, 3), _BLANK, np.uint8)
        tints = np.where(plan.rooms > 0, (plan.rooms - 1) % (len(_FLOORS) - 1) + 1, 0) if with_rooms else 0
        cells[plan.indoors] = np.broadcast_to(np.array(_FLOORS)[tints], cells.shape)[plan.indoors]
        cells[plan.stairs] = _STAIRS
        cells[plan.blocked], cells[plan.walls] = _OBSTACLE, _WALL
        step_px, (left, top) = plan.cell_m * self.px_per_m, self._exact(plan.raster.centers((0, 0)))
        page_from_cells = np.array([[0, step_px, left], [-step_px, 0, top]])
        size = self.image.shape[1], self.image.shape[0]
        cv2.warpAffine(cells, page_from_cells, size, self.image, cv2.INTER_NEAREST, cv2.BORDER_TRANSPARENT)

    def line(self, pixels: ArrayLike, color: Sequence[int], *, closed: bool = False) -> None:
        cv2.polylines(self.image, [np.asarray(pixels, np.int32)], closed, color, 2, cv2.LINE_AA)

    def start(self, position: Sequence[float]) -> None:
        cv2.circle(self.image, self.pixels(position).tolist(), 6, _PATH, 2, cv2.LINE_AA)

    def camera(self, observer: Observer) -> None:
        angles = np.radians(observer.heading_deg + np.array([0, 140, 180, -140]))
        arrow = np.stack([np.cos(angles), -np.sin(angles)], axis=1) * [[15], [12], [4], [12]]
        cv2.fillPoly(
            self.image, [(arrow + self.pixels(observer.position)).astype(np.int32)], _PATH, cv2.LINE_AA
        )

    def label(self, text: str, at: ArrayLike, color: Sequence[int]) -> None:
        """On the nearest line that is still free, or not at all."""
        text = "".join(letter if letter.isprintable() else " " for letter in text[:_LABEL_CHARS])
        (width, _), _ = cv2.getTextSize(text, _FONT, _FONT_SCALE, 1)
        column, row = self.pixels(at).tolist()
        left = max(0, min(column - width // 2, self.image.shape[1] - width))
        for lines in (0, 1, -1, 2, -2):
            top = max(0, row + lines * _LINE_PX - _LINE_PX // 2)
            window = slice(top, top + _LINE_PX), slice(left, left + width)
            if not self._written[window].any():
                self._written[window] = True
                self.image[window] = self.image[window] // 4 + 191
                cv2.putText(
                    self.image, text, (left, top + _LINE_PX - 3), _FONT, _FONT_SCALE, color, 1, cv2.LINE_AA
                )
                return

    def scale_bar(self) -> None:
        length_m = 10.0 ** math.floor(math.log10(SIDE_PX / 4 / self.px_per_m))
        row, end = self.image.shape[0] - 16, 16 + round(length_m * self.px_per_m)
        self.line([(16, row), (end, row)], _INK)
        cv2.putText(
            self.image, f"{length_m:g} m", (end + 8, row + 4), _FONT, _FONT_SCALE, _INK, 1, cv2.LINE_AA
        )
