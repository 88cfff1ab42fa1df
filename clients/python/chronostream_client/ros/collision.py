"""Obstacles as the fields of a `moveit_msgs` CollisionObject."""

from collections.abc import Sequence
from typing import Any

from chronostream_client.cuboids import Cuboid

OBJECT_ID = "chronostream"
_BOX = 1
_ADD, _REMOVE = b"\0", b"\1"


def collision_object(boxes: Sequence[Cuboid], world: str) -> dict[str, Any]:
    """It replaces the one before. MoveIt refuses an object with no shape, so that is a removal."""
    return {
        "header": {"frame_id": world},
        "id": OBJECT_ID,
        "operation": _ADD if boxes else _REMOVE,
        "primitives": [{"type": _BOX, "dimensions": box.size} for box in boxes],
        "primitive_poses": [
            {"position": dict(zip("xyz", box.center, strict=True)), "orientation": {"w": 1.0}}
            for box in boxes
        ],
    }
