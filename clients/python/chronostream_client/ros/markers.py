"""A graph as the fields of a `visualization_msgs` MarkerArray."""

from collections.abc import Sequence
from typing import Any

from chronostream_client.wire.graph import Graph, Object

_CUBE, _TEXT = 1, 9
_ADD, _DELETE_ALL = 0, 3
_LEAST_SIDE_M = 0.002
_SPACE_PER_HEIGHT = 0.4
_GREY = (150, 150, 150)


def marker_array(graph: Graph, world: str) -> dict[str, Any]:
    """A box and a name for each object, fainter where it is not in sight. It replaces the array before."""
    header = {"frame_id": world}
    markers = [{"header": header, "action": _DELETE_ALL}]
    for number, thing in enumerate(thing for thing in graph.objects if thing.state != "missing"):
        markers += [
            {"header": header, "id": number, "action": _ADD, **part} for part in (_box(thing), _name(thing))
        ]
    return {"markers": markers}


def _box(thing: Object) -> dict[str, Any]:
    box, alpha = thing.box, 0.6 if thing.state in ("visible", "held") else 0.25
    return {
        "ns": "boxes",
        "type": _CUBE,
        "pose": {"position": _named("xyz", box.center), "orientation": _named("xyzw", box.quaternion_xyzw)},
        "scale": _named("xyz", [max(side, _LEAST_SIDE_M) for side in box.size]),
        "color": _named("rgba", [*(channel / 255 for channel in thing.rgb or _GREY), alpha]),
    }


def _name(thing: Object) -> dict[str, Any]:
    x, y, z = thing.box.center
    height_m = min(max(max(thing.box.size) / 4, 0.015), 0.12)
    return {
        "ns": "names",
        "type": _TEXT,
        "text": thing.name,
        "pose": {
            "position": _named("xyz", (x, y, z + thing.box.size[2] / 2 + height_m)),
            "orientation": _named("xyzw", (0, 0, 0, 1)),
        },
        # RViz takes x for the width of a space, which is otherwise a metre.
        "scale": _named("xz", [_SPACE_PER_HEIGHT * height_m, height_m]),
        "color": _named("rgba", (1, 1, 1, 1)),
    }


def _named(names: str, values: Sequence[float]) -> dict[str, float]:
    return dict(zip(names, map(float, values), strict=True))
