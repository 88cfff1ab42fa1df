"""The benchmark's rows: each streams one data set to a server, and gives its figures."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import httpx
import numpy as np
from prometheus_client.parser import text_string_to_metric_families
from scipy.spatial.transform import Rotation

from chronostream_client import Detection, Frame, Session
from chronostream_client.recordings import Options, open_recording
from chronostream_client.wire.graph import ObjectBox, ObjectDetail
from chronostream_client.wire.sessions import Perception, Profile
from chronostream_lab.bench.figure import Figure
from chronostream_lab.bench.real import stills
from chronostream_lab.bench.real.inventory import Inventory, load_inventory
from chronostream_lab.bench.real.masks import perceive_masks, score_masks
from chronostream_lab.bench.real.scoring import (
    Tally,
    describe,
    match,
    score_answers,
    score_events,
    score_objects,
)
from chronostream_lab.bench.real.truth import Truth, accepted_names
from chronostream_service.perception.registry import Perceivers

STILL_TIMES_S = (0.0, 0.5, 1.0, 1.5, 2.0)
"""A still is streamed as two seconds from a camera that does not move."""
ROUND_KINDS = {"apple", "bowl", "lemon", "orange", "peach", "pear", "plate", "pringles", "soda can"}
MAX_ROUND_ASPECT = 1.25
MIN_CHAIR_HEIGHT_M, MAX_CHAIR_SIDE_M = 0.3, 1.3


@dataclass(frozen=True)
class Setup:
    url: str
    perceivers: Perceivers | None = None
    """The server's own, where it runs in this process. Without them, no masks are scored."""
    perception: Perception = "auto"
    tuning: bool = False
    """Whether to take the part of HOTS and OSD that is tuned on, in place of the part set aside."""
    max_frames: int | None = None
    progress: Callable[[float], None] = lambda done: None


@dataclass(frozen=True)
class Row:
    perception: str
    figures: list[Figure]
    faults: list[str]


class Run:
    """One row's sessions, with their tally and their cost."""

    def __init__(self, setup: Setup) -> None:
        self.tally = Tally()
        self.perception = setup.perception
        self._setup = setup
        self._cpu_s = 0.0
        self._frames = 0

    @contextmanager
    def streamed(
        self, frames: Iterable[Frame], profile: Profile, up: Sequence[float] = (0, 0, 1)
    ) -> Iterator[Session]:
        url = self._setup.url
        with Session.create(
            url, up=up, profile=profile, perception=self.perception, pace="every_frame"
        ) as session:
            try:
                started_s = _server_cpu_s(url)
                for frame in frames:
                    session.send(frame)
                info = session.settle()
                self._cpu_s += _server_cpu_s(url) - started_s
                self._frames += info.frames.applied
                self.perception = info.perception
                for warning in info.warnings:
                    self.tally.fault(f"warning: {warning.message}")
                yield session
            finally:
                session.delete()

    def each(self, loaders: Sequence[stills.Loader]) -> Iterator[stills.Still]:
        count = min(len(loaders), self._setup.max_frames or len(loaders))
        for done in range(count):
            still = loaders[done * len(loaders) // count]()
            self.tally.scene = still.name
            yield still
            self._setup.progress((done + 1) / count)

    def row(self, figures: list[Figure]) -> Row:
        cost = [Figure("CPU time (s)", self._cpu_s, self._frames)] if np.isfinite(self._cpu_s) else []
        return Row(self.perception, figures + cost, self.tally.faults)


def hots(setup: Setup, folder: Path) -> Row:
    run = Run(setup)
    for still in run.each(stills.hots(folder, setup.tuning)):
        with run.streamed(_held(still.frame), "tabletop") as session:
            _score_session(run.tally, session, listed_objects(session), still)
    tally = run.tally
    return run.row(
        tally.percent("found", at_least=90)
        + tally.percent("duplicates and phantoms", per="found", below=10)
        + tally.percent("named", at_least=60)
        + tally.percent("located", at_least=65)
        + tally.percent("wrongly denied", below=2)
        + _shared_figures(tally)
    )


def osd(setup: Setup, folder: Path) -> Row:
    run = Run(setup)
    tally = run.tally
    for still in run.each(stills.osd(folder, setup.tuning)):
        with run.streamed(_held(still.frame), "tabletop") as session:
            objects = listed_objects(session)
        real = [found.id for found in match(objects, still.things).values()]
        for index in range(len(still.things)):
            tally.count("objects' recall", index < len(real))
        for candidate in objects:
            if candidate.id in real or not still.is_unlisted(candidate):
                tally.count("objects' precision", candidate.id in real)
        if not len(still.things) == len(real) == len(objects):
            tally.fault(f"found {len(real)} of {len(still.things)} things, with {len(objects)} objects")
        if setup.perceivers and (perceiver := setup.perceivers.get(run.perception)):
            score_masks(tally, perceive_masks(perceiver, still), still)
    names = "masks' recall", "masks' precision", "objects' recall", "objects' precision"
    return run.row([figure for name in names for figure in tally.percent(name, at_least=85)])


def outlines(setup: Setup, folder: Path) -> Row:
    """How well shapes are measured, given HOTS's own outlines, unnamed, as a client's detections."""
    run = Run(replace(setup, perception="client"))
    tally = run.tally
    for still in run.each(stills.hots(folder, setup.tuning)):
        detections = [Detection("thing", mask=thing.outline) for thing in still.things]
        with run.streamed(_held(replace(still.frame, detections=detections)), "tabletop") as session:
            matches = match(listed_objects(session), still.things)
        for thing in still.things:
            found = matches.get(thing)
            tally.count("found", found is not None)
            if thing.kind in ROUND_KINDS:
                sides = _level_sides_and_height(found.box, (0, 0, 1))[:2] if found else ()
                is_round = bool(sides) and max(sides) <= MAX_ROUND_ASPECT * min(sides)
                tally.count("round things that are round", is_round)
                if not is_round:
                    tally.fault(f"the {thing.kind} is {describe(found) if found else 'missed'}")
    return run.row(tally.percent("found") + tally.percent("round things that are round", at_least=90))


def recording(name: str, setup: Setup, path: Path) -> Row:
    run, inventory = Run(setup), load_inventory(name)
    run.tally.scene = name
    with open_recording(path, Options(max_frames=setup.max_frames)) as opened:

        def frames() -> Iterator[Frame]:
            for sent, frame in enumerate(opened, start=1):
                yield frame
                setup.progress(sent / (opened.count or sent))

        with run.streamed(frames(), inventory.profile, opened.up or (0, 0, 1)) as session:
            return run.row(score_recording(run.tally, session, name))


def score_recording(tally: Tally, session: Session, name: str) -> list[Figure]:
    """Of a session that holds the whole of the recording whose inventory has this name."""
    inventory, objects = load_inventory(name), listed_objects(session)
    _score_session(tally, session, objects, inventory)
    found, named, extra = {"office": (75, 60, None), "shelf": (100, None, 1)}.get(name, (None, None, None))
    return (
        tally.percent("found", at_least=found)
        + tally.percent("duplicates and phantoms", per="found", below=extra)
        + tally.percent("named", at_least=named)
        + tally.percent("located")
        + tally.percent("wrongly denied")
        + _shared_figures(tally)
        + tally.number("labelled as a thing that is absent", below=1)
        + _chair_sizes(tally, objects, session.info().up)
        + _landmark_errors(objects, inventory)
    )


def listed_objects(session: Session) -> list[ObjectDetail]:
    return [
        session.object(each.id) for each in session.graph(edges="none").objects if each.state != "missing"
    ]


def _held(frame: Frame) -> list[Frame]:
    return [replace(frame, t=t) for t in STILL_TIMES_S]


def _score_session(tally: Tally, session: Session, objects: list[ObjectDetail], truth: Truth) -> None:
    score_objects(tally, objects, truth)
    score_events(tally, session.events(), truth)
    score_answers(tally, session.ask, truth)


def _shared_figures(tally: Tally) -> list[Figure]:
    return (
        tally.percent("duplicates", per="found")
        + tally.percent("phantoms", per="found")
        + tally.percent("located wrongly")
        + tally.percent("wrongly affirmed")
        + tally.percent("confident objects that are real", at_least=90)
        + tally.number("false moves", below=1)
    )


def _level_sides_and_height(box: ObjectBox, up: Sequence[float]) -> list[float]:
    steepness = np.abs(Rotation.from_quat(box.quaternion_xyzw).inv().apply(np.array(up, float)))
    return [box.size[axis] for axis in np.argsort(steepness)]


def _chair_sizes(tally: Tally, objects: Sequence[ObjectDetail], up: Sequence[float]) -> list[Figure]:
    chairs = [candidate for candidate in objects if candidate.label in accepted_names("chair")]
    for chair in chairs:
        sides = _level_sides_and_height(chair.box, up)
        is_wrong = max(sides) > MAX_CHAIR_SIDE_M or sides[2] < MIN_CHAIR_HEIGHT_M
        tally.count("chairs of no chair's size", is_wrong)
        if is_wrong:
            tally.fault(f"no chair's size: {describe(chair)}")
    return tally.number("chairs of no chair's size", below=1) if chairs else []


def _landmark_errors(objects: Sequence[ObjectDetail], inventory: Inventory) -> list[Figure]:
    """For those that are found and rightly named."""
    matches = match(objects, inventory.things)
    landmarks = [thing for thing in inventory.things if thing.landmark]
    errors = [
        Figure(f"{thing.landmark}, off by (cm)", 100 * math.dist(found.box.center, thing.region.center), 1)
        for thing in landmarks
        if (found := matches.get(thing)) and thing.accepts(found.label)
    ]
    share = (
        [Figure("landmarks named", 100 * len(errors) / len(landmarks), len(landmarks))] if landmarks else []
    )
    return share + errors


def _server_cpu_s(url: str) -> float:
    """NaN where the server does not report it, as on macOS."""
    reply = httpx.get(f"{url}/metrics", timeout=30)
    families = text_string_to_metric_families(reply.text if reply.is_success else "")
    return next((each.samples[0].value for each in families if each.name == "process_cpu_seconds"), math.nan)
