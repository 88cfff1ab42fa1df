"""How long a question in English takes over HTTP, in a session of 200 objects."""

import itertools
import math
import time
from collections.abc import Callable

import numpy as np

from chronostream_client import Box3D, Detection, Frame, Session, pose_from
from chronostream_lab.bench.figure import Figure
from chronostream_memory.geometry.poses import yaw_quaternion

OBJECTS = 200
TARGET_MS = 10

_KINDS = ("chair", "table", "cup", "lamp", "plant", "box", "shelf", "bottle", "bin", "monitor")
_COLORS = ("red", "green", "blue", "white", "black")
_FRAMES, _FRAMES_PER_TURN = 60, 20
_FACING_X = (-0.5, 0.5, -0.5, 0.5)
_WORDINGS = (
    "Where is the {a}?",
    "How many {kind}s are there?",
    "Is there a {kind} within 3 m of the {a}?",
    "How far is the {a} from the {b}, in feet?",
    "Which direction is the {a}?",
    "How tall is the {a}?",
    "What is closest to the {a}?",
    "Which {kind} is farthest from me?",
    "Which is nearer to the {a}, the {b} or the {c}?",
    "If I am standing by the {a} and facing the {b}, is the {c} to my left, right, or back?",
    "When did I last see the {a}?",
    "Where was the {a} at the end of turn 1?",
    "How far have I walked since turn 1?",
    "Am I closer to the {a} than at turn 2?",
    "What has changed since turn 1?",
    "How many objects are on my left?",
)


def run(url: str, progress: Callable[[float], None], questions: int = 1000) -> list[Figure]:
    rng = np.random.default_rng(1000)
    names = [
        f"{_COLORS[n // len(_KINDS) % len(_COLORS)]} {_KINDS[n % len(_KINDS)]} {n}" for n in range(OBJECTS)
    ]
    warm_up, taken_ms, answered = len(_WORDINGS), [], 0
    with Session.create(url, perception="client") as session:
        _walk_among(session, names, rng)
        for n, wording in enumerate(
            itertools.islice(itertools.cycle(_WORDINGS), warm_up + questions), -warm_up
        ):
            a, b, c = rng.choice(names, 3, replace=False)
            question = wording.format(a=a, b=b, c=c, kind=rng.choice(_KINDS[:5]))
            began = time.perf_counter()
            answer = session.ask(question, engine="geometry")
            if n >= 0:
                taken_ms.append(1000 * (time.perf_counter() - began))
                answered += answer.status in ("answered", "ambiguous")  # Two may tie as the closest.
                progress(len(taken_ms) / questions)
        session.delete()
    median_ms, p95_ms = np.percentile(taken_ms, [50, 95]).tolist()
    return [
        Figure("answered, or a tie", 100 * answered / questions, questions, at_least=100),
        Figure("p50, ms", median_ms, questions),
        Figure("p95, ms", p95_ms, questions, below=TARGET_MS),
    ]


def _walk_among(session: Session, names: list[str], rng: np.random.Generator) -> None:
    detections = [
        Detection(
            name,
            box3d=Box3D(
                (*rng.uniform(-10, 10, 2), 0.5),
                rng.uniform(0.1, 1.0, 3),
                yaw_quaternion(rng.uniform(0, math.pi)),
            ),
        )
        for name in names
    ]
    for n in range(_FRAMES):
        pose = pose_from((0.1 * n, 0.0, 1.5), quaternion_xyzw=_FACING_X)
        session.send(Frame(0.5 * n, pose=pose, axes="opencv", detections=None if n else detections))
        if (n + 1) % _FRAMES_PER_TURN == 0:
            session.mark(f"turn {(n + 1) // _FRAMES_PER_TURN}")
    session.flush()
