"""What people wrote about real rooms (Nr3D's descriptions, SQA3D's questions), asked of their true boxes.

A room is set aside by its name alone. Only the other rooms' sentences may be read while changing the grammar.
"""

import json
import math
import zlib
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from chronostream_client import Box3D, Detection, Frame, Session
from chronostream_lab.bench.figure import Figure

BOXES_FILE = "scannet-boxes.json"
SETS = {"Nr3D": ("nr3d.jsonl", 35, 80), "SQA3D": ("sqa3d.jsonl", 28, 75)}
"""Each set's file, and its targets: the share right of all, and of those answered."""

_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
_DIRECTIONS = {
    "front": ("forward", "forwards", "in front", "ahead", "straight", "in front of me"),
    "back": ("backward", "backwards", "behind", "behind me", "around"),
}
_SAME_AS = {word: way for way, words in _DIRECTIONS.items() for word in words}
_SAME_AS |= {word: str(number) for number, word in enumerate(_NUMBERS.split())}


class Room(NamedTuple):
    name: str
    boxes: list[dict[str, Any]]
    asked: dict[str, list[dict[str, Any]]]
    """By set."""

    @property
    def set_aside(self) -> bool:
        return zlib.crc32(self.name.encode()) % 5 < 2


def load(folder: Path) -> list[Room]:
    """Raises a ValueError that says what is wrong with the folder."""
    try:
        boxes = json.loads((folder / BOXES_FILE).read_bytes())
        rooms = {name: Room(name, boxes[name], {each: [] for each in SETS}) for name in sorted(boxes)}
        for each, (file, *_) in SETS.items():
            for item in map(json.loads, filter(bytes.strip, (folder / file).read_bytes().splitlines())):
                rooms[item["room"]].asked[each].append(item)
    except OSError as error:
        raise ValueError(f"cannot read {error.filename}: {error.strerror}") from error
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"the files in {folder} are not Nr3D's and SQA3D's: {error!r}") from error
    return list(rooms.values())


def run(url: str, rooms: Sequence[Room], progress: Callable[[float], None]) -> list[Figure]:
    marks: dict[tuple[bool, str], list[bool | None]] = defaultdict(list)
    for done, room in enumerate(rooms, 1):
        for each, mark in _marks(url, room):
            marks[room.set_aside, each].append(mark)
        progress(done / len(rooms))
    figures = []
    for (aside, each), own in sorted(marks.items(), key=lambda entry: (not entry[0][0], entry[0][1])):
        name = f"{each}, {'set aside' if aside else 'tuned on'}"
        of_all, of_answered = SETS[each][1:] if aside else (None, None)
        right, answered = own.count(True), len(own) - own.count(None)
        figures += [
            Figure(f"{name}: right", 100 * right / len(own), len(own), at_least=of_all),
            Figure(
                f"{name}: right, of answered", 100 * right / max(answered, 1), answered, at_least=of_answered
            ),
        ]
    return figures


def _marks(url: str, room: Room) -> list[tuple[str, bool | None]]:
    """Right, wrong, or None for no answer."""
    marks = []
    with Session.create(url, perception="client", profile="room") as session:
        detections = [Detection(box["label"], box3d=Box3D(box["center"], box["size"])) for box in room.boxes]
        session.send(Frame(0.0, detections=detections))
        boxes = {thing.id: true_box(room, thing.box.center) for thing in session.graph().objects}
        for each, items in room.asked.items():
            for item in items:
                text = item.get("text") or item["question"]
                standpoint = {key: item[key] for key in item.keys() & {"observer"}}
                answer = session.ask(text, engine="geometry", **standpoint)
                marks.append(
                    (each, is_right(item, answer.value, boxes) if answer.status == "answered" else None)
                )
        session.delete()
    return marks


def true_box(room: Room, center: Sequence[float]) -> dict[str, Any]:
    return min(room.boxes, key=lambda box: math.dist(box["center"], center))


def is_right(item: Mapping[str, Any], value: object, boxes: Mapping[str, Mapping[str, Any]]) -> bool:
    """A description must give the very object. A question's answer must be the person's, or name its kind."""
    box = boxes.get(value) if isinstance(value, str) else None
    if "target" in item:
        return box is not None and bool(box["id"] == item["target"])
    truth = _SAME_AS.get(item["answer"].lower(), item["answer"].lower())
    if box is not None:
        label, said = (f" {words.removesuffix('s')}" for words in (box["label"], truth))
        return label.endswith(said) or said.endswith(label) or label.replace(" ", "") == said.replace(" ", "")
    if isinstance(value, bool):
        return bool(truth == ("yes" if value else "no"))
    return bool(truth == ("nothing" if value is None else str(value).replace("-", " ")))
