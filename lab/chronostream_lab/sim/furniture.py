"""What stands in rooms. Each piece faces +x, and its size varies with the seed."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from chronostream_lab.sim.things import Part, Role, Thing, post, round_walls, slab, square_walls

Parts: TypeAlias = tuple[Part, ...]
Rng: TypeAlias = np.random.Generator

PAINTS = ("red", "green", "blue", "yellow", "purple", "orange", "white", "black", "brown")
BASKET_FLOOR_M = 0.02


def make(label: str, rng: Rng, role: Role = "fixed") -> Thing:
    """A piece with the label for its id."""
    color = "green" if label == "plant" else str(rng.choice(PAINTS))
    return Thing(label, label, color, _BUILDERS[label](rng), role, mass_kg=1.0)


def _on_legs(depth: float, length: float, height: float, top: float = 0.04) -> Parts:
    corners = [(x * (depth / 2 - 0.04), y * (length / 2 - 0.04)) for x in (-1, 1) for y in (-1, 1)]
    legs = (slab((0.05, 0.05, height - top), x, y) for x, y in corners)
    return slab((depth, length, top), z=height - top), *legs


def _couch(rng: Rng) -> Parts:
    length = rng.uniform(1.6, 2.1)
    arms = (slab((0.85, 0.16, 0.6), y=side * (length / 2 - 0.08)) for side in (-1, 1))
    return slab((0.83, length - 0.02, 0.42)), slab((0.2, length - 0.02, 0.85), x=-0.32), *arms


def _bed(rng: Rng) -> Parts:
    width = rng.uniform(0.95, 1.2)
    pillow = slab((0.55, 0.35, 0.1), y=0.7, z=0.48, color="white")
    return slab((width, 1.96, 0.48), y=-0.02), slab((width, 0.06, 0.85), y=0.97), pillow


def _chair(rng: Rng) -> Parts:
    return *_on_legs(0.45, 0.45, 0.46), slab((0.04, 0.45, rng.uniform(0.38, 0.48)), x=-0.205, z=0.46)


def _desk(rng: Rng) -> Parts:
    length = rng.uniform(1.1, 1.5)
    return *_on_legs(0.62, length, 0.74), slab((0.56, 0.38, 0.6), y=length / 2 - 0.26, z=0.1)


def _bookshelf(rng: Rng) -> Parts:
    length, height = rng.uniform(0.7, 1.1), rng.uniform(1.2, 1.6)
    boards = (slab((0.32, length - 0.01, 0.03), z=z) for z in np.linspace(0, height - 0.03, 4).tolist())
    sides = (slab((0.33, 0.03, height), y=side * (length / 2 - 0.015)) for side in (-1, 1))
    return slab((0.02, length - 0.01, height), x=-0.15), *boards, *sides


def _plant(rng: Rng) -> Parts:
    height = rng.uniform(0.6, 0.9)
    leaves = (
        Part("sphere", (0.3, 0.3, 0.3), (x, y, height)) for x, y in ((0.1, 0), (-0.1, 0.1), (-0.1, -0.1))
    )
    return post(0.28, 0.3, color="brown"), post(0.05, height), *leaves


def _lamp(rng: Rng) -> Parts:
    height = rng.uniform(1.0, 1.25)
    return post(0.3, 0.04), post(0.04, height), post(0.36, 0.26, z=height)


def _person(rng: Rng) -> Parts:
    legs = (Part("capsule", (0.16, 0.16, 0.95), (0, y, 0.475), color="black") for y in (-0.1, 0.1))
    arms = (Part("capsule", (0.1, 0.1, 0.68), (0, y, 1.12)) for y in (-0.24, 0.24))
    neck = rng.uniform(1.46, 1.52)
    head = Part("sphere", (0.22, 0.22, 0.22), (0, 0, neck + 0.1), color="skin")
    return *legs, slab((0.22, 0.38, neck - 0.88), z=0.88), *arms, head


_BUILDERS: dict[str, Callable[[Rng], Parts]] = {
    "couch": _couch,
    "bed": _bed,
    "chair": _chair,
    "desk": _desk,
    "bookshelf": _bookshelf,
    "plant": _plant,
    "lamp": _lamp,
    "person": _person,
    "table": lambda rng: _on_legs(rng.uniform(0.7, 0.9), rng.uniform(1.0, 1.6), rng.uniform(0.7, 0.78)),
    "cabinet": lambda rng: (slab((0.45, rng.uniform(0.8, 1.3), rng.uniform(0.55, 0.9))),),
    "refrigerator": lambda rng: (slab((0.62, 0.65, rng.uniform(1.3, 1.6))),),
    "basket": lambda rng: (slab((0.49, 0.54, BASKET_FLOOR_M)), *square_walls((0.5, 0.55, 0.2), 0.02)),
    "trash can": lambda rng: (post(0.29, 0.02), *round_walls(0.3, rng.uniform(0.35, 0.5), 0.01)),
    "stool": lambda rng: (post(0.42, rng.uniform(0.4, 0.5)),),
    "cart": lambda rng: (*_on_legs(0.5, 0.38, rng.uniform(0.8, 0.95)), slab((0.48, 0.36, 0.45), z=0.12)),
    "suitcase": lambda rng: (slab((0.25, 0.45, rng.uniform(0.55, 0.7))),),
    "backpack": lambda rng: (slab((0.18, 0.32, 0.44), x=-0.035), slab((0.07, 0.24, 0.22), x=0.09, z=0.04)),
    "tv": lambda rng: (slab((0.2, 0.3, 0.02)), slab((0.04, 0.08, 0.1)), slab((0.05, 0.75, 0.45), z=0.08)),
    "laptop": lambda rng: (slab((0.23, 0.33, 0.02)), slab((0.012, 0.33, 0.22), x=-0.109, z=0.02)),
    "cup": lambda rng: (post(0.098, 0.01), *round_walls(0.1, 0.12, 0.006, staves=8)),
    "bottle": lambda rng: (post(0.085, 0.2), post(0.035, 0.08, z=0.2)),
    "vase": lambda rng: (
        Part("sphere", (0.18, 0.18, 0.18), (0, 0, 0.1)),
        post(0.08, rng.uniform(0.26, 0.34)),
    ),
    "box": lambda rng: (slab((0.2, rng.uniform(0.2, 0.3), rng.uniform(0.12, 0.2))),),
    "ball": lambda rng: (Part("sphere", (0.22, 0.22, 0.22), (0, 0, 0.11)),),
}
LABELS = tuple(_BUILDERS)
