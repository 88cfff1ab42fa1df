"""What a label says about how a thing stands, and what it holds. A box cannot tell a bed from a bin."""

from functools import lru_cache

_TABLES = frozenset({"table", "desk", "counter", "countertop", "worktop", "workbench"})
_SEATS = frozenset({"chair", "stool", "bench", "couch", "sofa", "armchair", "bed", "toilet"})
_STANDS_ON_THE_FLOOR = _SEATS | {"table", "desk", "refrigerator", "fridge"}
_SUPPORTS = _TABLES | _SEATS | {
    *("shelf", "shelve", "bookshelf", "bookshelve", "bookcase", "rack", "stand", "nightstand", "cart"),
    *("ottoman", "seat", "recliner", "futon", "mattress", "cushion", "pillow", "piano", "stove"),
    *("floor", "ground", "carpet", "rug", "mat", "pad", "pallet", "ledge", "windowsill", "stair", "step"),
}  # fmt: skip
_OPEN = frozenset({"tray", "bowl", "bin", "basket", "container", "crate", "dish", "pot", "pan", "tote"})
_CUPS = frozenset({"cup", "mug", "glass", "jar"})
_ROUND = _CUPS | {
    *("bowl", "plate", "saucer", "pot", "pan", "can", "tin", "bottle", "vase", "teacup", "cylinder"),
}  # fmt: skip
_ENCLOSURES = frozenset({
    *("cabinet", "cupboard", "closet", "wardrobe", "dresser", "drawer", "locker", "pantry", "safe"),
    *("refrigerator", "fridge", "freezer", "oven", "microwave", "dishwasher", "sink", "bathtub", "shower"),
})  # fmt: skip
_STRUCTURE = frozenset({"wall", "floor", "ceiling", "door", "doorframe", "window"})
_SOLIDS = (_STRUCTURE - _SUPPORTS) | {
    *("curtain", "blind", "picture", "poster", "mirror", "monitor", "tv", "television", "lamp", "radiator"),
    *("plant", "person", "man", "woman", "child"),
}  # fmt: skip
_LOW = _TABLES | _SEATS | _OPEN | _ENCLOSURES


def is_table(label: str) -> bool:
    return _is(label, _TABLES)


def is_furniture(label: str) -> bool:
    """It reaches the floor, though its legs may not show."""
    return _is(label, _STANDS_ON_THE_FLOOR)


def is_seat(label: str) -> bool:
    return _is(label, _SEATS)


def is_structure(label: str) -> bool:
    """A part of the building, which nothing holds."""
    return _is(label, _STRUCTURE)


def is_low(label: str) -> bool:
    """It is as wide as it is high when it stands, so its box cannot tell that from lying."""
    return _is(label, _LOW)


def is_support(label: str) -> bool:
    """What lies within its box is on it, or tucked under it."""
    return _is(label, _SUPPORTS)


def is_open(label: str) -> bool:
    """A container that stands with its mouth up."""
    return _is(label, _OPEN)


def is_cup(label: str) -> bool:
    """A container that is as often put over things."""
    return _is(label, _CUPS)


def is_round(label: str) -> bool:
    """It is a circle seen from above as it stands, but for a handle."""
    return _is(label, _ROUND)


def is_enclosure(label: str) -> bool:
    """A container that is never put over anything."""
    return _is(label, _ENCLOSURES)


def is_solid(label: str) -> bool:
    """Its box may take in other things, but it holds none."""
    return _is(label, _SOLIDS)


@lru_cache(maxsize=4096)
def noun(label: str) -> str:
    return label.lower().replace("_", " ").rpartition(" ")[2]


def _is(label: str, nouns: frozenset[str]) -> bool:
    return noun(label) in nouns or noun(label).removesuffix("s") in nouns
