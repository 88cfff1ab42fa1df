"""VSI-Bench's questions, asked of the true boxes of its rooms. This tests reasoning, and not perception."""

import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from chronostream_client import Box3D, Detection, Frame, Session
from chronostream_client.wire.questions import Answer
from chronostream_lab.bench.figure import Figure
from chronostream_lab.evaluation.benchmarks.vsi import estimate_score
from chronostream_memory.geometry.poses import quaternion_xyzw

QUESTIONS_FILE, BOXES_FILE = "vsi-scannet-questions.jsonl", "vsi-scannet-boxes.json"

_TASKS = {
    "counts": (97, ["object_counting"]),
    "size": (98, ["object_size_estimation"]),
    "direction": (98, [f"object_rel_direction_{level}" for level in ("easy", "medium", "hard")]),
    "absolute distance": (95, ["object_abs_distance"]),
    "relative distance": (97, ["object_rel_distance"]),
}
"""Each task's target, and the question types whose scores it averages. Boxes cannot answer the others."""

_FIELDS = ("question", "question_type", "options", "ground_truth")


class Room(NamedTuple):
    detections: list[Detection]
    questions: list[dict[str, Any]]


def load(folder: Path) -> list[Room]:
    """Raises a ValueError that says what is wrong with the folder."""
    by_room = defaultdict(list)
    try:
        scenes = json.loads((folder / BOXES_FILE).read_bytes())
        for line in filter(bytes.strip, (folder / QUESTIONS_FILE).read_bytes().splitlines()):
            question = json.loads(line)
            by_room[question["scene_name"]].append({field: question[field] for field in _FIELDS})
        rooms = [Room(_detections(scenes[name]), questions) for name, questions in sorted(by_room.items())]
    except OSError as error:
        raise ValueError(f"cannot read {error.filename}: {error.strerror}") from error
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"the files in {folder} are not VSI-Bench's: {error!r}") from error
    if not rooms:
        raise ValueError(f"{folder / QUESTIONS_FILE} holds no questions")
    return rooms


def run(url: str, rooms: Sequence[Room], progress: Callable[[float], None]) -> list[Figure]:
    scores: dict[str, list[float]] = defaultdict(list)
    understood = []
    for done, room in enumerate(rooms, 1):
        for question, answer in zip(room.questions, _answers(url, room), strict=True):
            scores[question["question_type"]].append(score(question, answer))
            understood.append(answer.status != "unsupported")
        progress(done / len(rooms))
    figures = [
        Figure(name, 100 * fmean(map(fmean, asked)), sum(map(len, asked)), at_least=target)
        for name, (target, types) in _TASKS.items()
        if (asked := [scores[kind] for kind in types if kind in scores])
    ]
    return [*figures, Figure("wordings understood", 100 * fmean(understood), len(understood))]


def score(question: dict[str, Any], answer: Answer) -> float:
    """The official scoring: the letter exactly, or the share of ten tolerances that a number is within."""
    if question["options"]:
        return float(answer.choice is not None and chr(ord("A") + answer.choice) == question["ground_truth"])
    if not isinstance(answer.value, int | float):
        return 0.0
    return estimate_score(answer.value, float(question["ground_truth"]))


def _answers(url: str, room: Room) -> list[Answer]:
    with Session.create(url, perception="client") as session:
        session.send(Frame(0.0, detections=room.detections))
        answers = [
            session.ask(question["question"], options=question["options"] or [], engine="geometry")
            for question in room.questions
        ]
        session.delete()
    return answers


def _detections(scene: dict[str, Any]) -> list[Detection]:
    return [
        Detection(label, box3d=_box3d(box)) for label, boxes in scene["object_bbox"].items() for box in boxes
    ]


def _box3d(box: dict[str, Any]) -> Box3D:
    axes = np.reshape(box["normalizedAxes"], (3, 3)).T
    # A mirrored set of axes describes the same box, but is no rotation.
    axes[:, 2] *= np.sign(np.linalg.det(axes))
    return Box3D(box["centroid"], box["axesLengths"], quaternion_xyzw(axes))
