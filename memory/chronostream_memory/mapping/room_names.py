"""Labels for rooms. Rooms are worked out when asked for, so the fold keeps only what was said, and where."""

from chronostream_memory.geometry.arrays import vec3
from chronostream_memory.geometry.poses import invert, transform
from chronostream_memory.graph.inputs import Label
from chronostream_memory.graph.model import NUMBERED_ROOM, RoomName
from chronostream_memory.tracking.state.fold_state import FoldState

HERE = ("here", "room", "this room")


def is_for_a_room(label: Label) -> bool:
    words = label.object.strip().lower()
    return words in HERE or NUMBERED_ROOM.fullmatch(words) is not None


def name_room(state: FoldState, label: Label) -> None:
    """The place that "here" means is where the camera that last sent a pose stands."""
    observers = (camera.observer for camera in state.cameras.values() if camera.observer)
    observer = max(observers, key=lambda observer: observer.t, default=None)
    submaps = state.atlas.submaps_of(observer.map) if observer else []
    name = label.name or label.label
    if observer is None or name is None or not submaps:
        state.warn(
            "unknown_object",
            f"A label was for {label.object!r}, but no room is mapped yet. Stream depth first.",
        )
        return
    submap = max(submaps, key=lambda each: each.last_t).submap
    position = vec3(transform(invert(submap.map_from_submap.matrix), observer.position))
    numbered = NUMBERED_ROOM.fullmatch(label.object.strip().lower())
    state.change.room_name = RoomName(
        name, state.t, submap.id, position, int(numbered[1]) if numbered else None
    )
