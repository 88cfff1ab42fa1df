"""An animated picture of a run, with the memory drawn over it."""

import itertools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from chronostream_client.session import Session
from chronostream_client.wire.graph import Graph, Object
from chronostream_lab.sim.camera import render
from chronostream_lab.sim.sensor import Shot
from chronostream_memory.geometry.arrays import Floats, Pose
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.camera import Intrinsics
from chronostream_memory.geometry.poses import invert, transform

WIDTH, HEIGHT, CAPTION_HEIGHT = 640, 400, 30
ZOOM = 1.25
SPEED_UP = 2
INK, SEEN, UNSEEN = (24, 26, 32), (255, 255, 255), (255, 214, 10)
DASHES = 3

_EDGES = [(a, b) for a, b in itertools.combinations(range(8), 2) if (a ^ b).bit_count() == 1]


@dataclass(frozen=True)
class _Still:
    t: float
    camera: Intrinsics
    world_from_camera: Pose
    picture: Image.Image
    caption: str


class Film:
    """`shoot` while streaming, `develop` at the end of each session, and then `save`."""

    def __init__(self) -> None:
        self.caption = ""
        self._stills: list[_Still] = []
        self._frames: list[tuple[Image.Image, float]] = []
        self._font, self._caption_font = ImageFont.load_default(12), ImageFont.load_default(16)

    def shoot(self, shot: Shot) -> None:
        """The same moment from the same place, but larger and without the sensor's faults."""
        focal = ZOOM * shot.intrinsics.fx * WIDTH / shot.intrinsics.width
        camera = Intrinsics(focal, focal, WIDTH / 2, HEIGHT / 2, WIDTH, HEIGHT)
        view = render(shot.truth.world, camera, shot.truth.world_from_camera)
        self._stills.append(
            _Still(shot.t, camera, view.world_from_camera, Image.fromarray(view.rgb), self.caption)
        )

    def develop(self, session: Session) -> None:
        """Draws on each still what the memory believed at that moment."""
        session.settle()
        for still, following in itertools.pairwise(self._stills):
            picture = self._drawn_over(still, session.graph(at=still.t))
            self._frames.append((picture.quantize(128, Image.Quantize.FASTOCTREE), following.t - still.t))
        self._stills = []

    def save(self, path: Path) -> None:
        first, *rest = (picture for picture, _ in self._frames)
        durations_ms = [round(1000 * seconds / SPEED_UP) for _, seconds in self._frames]
        first.save(path, "GIF", save_all=True, append_images=rest, duration=durations_ms, loop=0)

    def _drawn_over(self, still: _Still, graph: Graph) -> Image.Image:
        draw = ImageDraw.Draw(still.picture)
        # What cannot be seen is drawn last, over whatever hides it.
        present = sorted((thing for thing in graph.objects if thing.state != "missing"), key=_is_unseen)
        for thing in present:
            corners = Box(thing.box.center, thing.box.size, thing.box.quaternion_xyzw).corners()
            pixels = still.camera.project(transform(invert(still.world_from_camera), corners))
            self._outline(draw, thing, pixels)
        draw.rectangle((0, HEIGHT - CAPTION_HEIGHT, WIDTH, HEIGHT), INK)
        draw.text((10, HEIGHT - CAPTION_HEIGHT / 2), still.caption, SEEN, self._caption_font, anchor="lm")
        return still.picture

    def _outline(self, draw: ImageDraw.ImageDraw, thing: Object, corners: Floats) -> None:
        """Solid and named beside it if seen; dashed and named below it if not."""
        unseen = _is_unseen(thing)
        color = UNSEEN if unseen else SEEN
        for a, b in _EDGES:
            stops = np.linspace(corners[a], corners[b], 2 * DASHES if unseen else 2)
            for dash in stops.reshape(-1, 4).tolist():
                draw.line(dash, color, 2 if unseen else 1)
        (left, top), (right, bottom) = corners.min(axis=0), corners.max(axis=0)
        words = f"{thing.name}: {'inferred' if thing.inferred else 'hidden'}" if unseen else thing.name
        place, anchor = (
            (((left + right) / 2, bottom + 18), "mt") if unseen else ((right + 4, (top + bottom) / 2), "lm")
        )
        x0, y0, x1, y1 = draw.textbbox(place, words, self._font, anchor)
        draw.rectangle((x0 - 3, y0 - 2, x1 + 2, y1 + 1), INK)
        draw.text(place, words, color, self._font, anchor)


def _is_unseen(thing: Object) -> bool:
    return thing.state == "occluded" or thing.inferred
