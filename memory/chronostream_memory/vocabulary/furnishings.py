"""What rooms are furnished with that depth shows badly: things that are dark, thin, glazed or built in.

Each is a label of the vocabulary, under the way in which a box in a picture can be placed for it.
"""

from typing import Literal, NamedTuple, TypeAlias

Mount: TypeAlias = Literal["floor", "wall", "worktop"]


class UsualSize(NamedTuple):
    width_m: float
    height_m: float


ON_THE_FLOOR = {
    "chair": UsualSize(0.52, 0.85),
    "stool": UsualSize(0.4, 0.65),
    "floor lamp": UsualSize(0.35, 1.5),
}
"""They vary little in size, so their size in a picture says how far away they are."""

_FLAT = ("door", "window", "curtain", "blind", "poster", "picture", "sign", "whiteboard", "mirror", "tv")
_CUPBOARDS = ("cabinet", "wardrobe", "dresser", "counter", "drawer")
_APPLIANCES = ("refrigerator", "oven", "microwave", "dishwasher", "washing machine", "coffee machine")
_IN_A_WALL = (*_FLAT, *_CUPBOARDS, *_APPLIANCES, "radiator")
"""They have an upright front."""
_IN_A_WORKTOP = ("sink", "stove")

MOUNTS: dict[str, Mount] = {
    **dict.fromkeys(ON_THE_FLOOR, "floor"),
    **dict.fromkeys(_IN_A_WALL, "wall"),
    **dict.fromkeys(_IN_A_WORKTOP, "worktop"),
}

IN_SECTIONS = (frozenset({"window"}), frozenset(_CUPBOARDS))
"""A detector finds these pane by pane, or door by door. Sections of one set that meet are one thing."""

DEPTHS_M = dict.fromkeys((*_CUPBOARDS, *_APPLIANCES), 0.35) | {"sink": 0.15}
"""How far they reach behind their fronts, or below their tops, at the least."""
GLAZED = frozenset({"window", "mirror", "tv", "microwave", "oven", "coffee machine"})
"""Depth goes through their fronts, or is mirrored in them."""
