"""Previews of moves for each object of a real scene, and what the judge makes of them."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from chronostream_client import Frame, Session
from chronostream_client.poses import Floats
from chronostream_client.recordings import Options, open_recording
from chronostream_client.wire.graph import ObjectDetail
from chronostream_client.wire.tasks import Next, RobotSpec
from chronostream_lab.bench.figure import Figure
from chronostream_lab.bench.moves.clutter import TARGET_MS
from chronostream_lab.bench.moves.judge import Judged, Scene
from chronostream_lab.bench.real import stills
from chronostream_lab.bench.real.inventory import load_inventory
from chronostream_lab.bench.real.rows import STILL_TIMES_S, Row, Run, Setup, listed_objects
from chronostream_lab.bench.real.scoring import Tally, describe, match
from chronostream_lab.bench.real.truth import DataError, Thing

GRASP_WITHIN_M = 0.02
UNGRASPABLE = frozenset({"monitor", "laptop", "keyboard", "book"})
"""Of HOTS's kinds, for a gripper that opens to 8 cm. Its books lie flat."""
LONG_FINGERS = RobotSpec(max_width_m=0.14, finger_length_m=0.15, finger_thickness_m=0.005, sets_width=True)
"""As are made for reaching into bins."""
_OUTLINE_SLACK_PX = 6
"""Outlines are loose, and depth spills over them."""
_THING_REACH = 0.75
"""Of an outline's diagonal: what lies farther from its middle is the background."""
_BEND_M, _TABLE_NOISE_M = 0.025, 0.004
"""How far from the table a reading of it may be: outside every outline, and within one."""
_BOX_SLACK_M, _GRAIN_M = 0.01, 0.003

Preview: TypeAlias = Callable[[Any, RobotSpec], Next]


@dataclass(frozen=True)
class Labelled:
    scene: Scene
    readings: Mapping[Thing, NDArray[np.bool_]]
    """Each true thing's."""
    graspable: Sequence[Thing]


def hots(setup: Setup, folder: Path) -> dict[str, Row]:
    run = Run(setup)
    cpu_s: list[float] = []
    for still in run.each(stills.hots(folder, setup.tuning)):
        with run.streamed([replace(still.frame, t=t) for t in STILL_TIMES_S], "tabletop") as session:
            preview = _timed(session, cpu_s)
            score(run.tally, labelled_still(still), listed_objects(session), preview, RobotSpec())
    return {"hots": Row(run.perception, [*figures(run.tally), _cost(cpu_s)], run.tally.faults)}


def shelf(setup: Setup, path: Path, masks: Path) -> dict[str, Row]:
    with open_recording(path, Options()) as opened:
        frames = list(opened)
    run, labelled, rows = Run(setup), labelled_shelf(frames, masks), {}
    with run.streamed(frames, "tabletop") as session:
        for name, robot in (("shelf", RobotSpec()), ("shelf with long fingers", LONG_FINGERS)):
            tally = Tally(scene=name)
            cpu_s: list[float] = []
            score(tally, labelled, listed_objects(session), _timed(session, cpu_s), robot)
            rows[name] = Row(run.perception, [*figures(tally), _cost(cpu_s)], tally.faults)
    return rows


def _timed(session: Session, cpu_s: list[float]) -> Preview:
    """By the CPU of this process, which must hold the server."""

    def preview(goal: Any, robot: RobotSpec) -> Next:
        started_s = time.process_time()
        reply = session.preview(goal, robot=robot)
        cpu_s.append(time.process_time() - started_s)
        return reply

    return preview


def _cost(cpu_s: Sequence[float]) -> Figure:
    return Figure(
        "p95 of CPU time (ms)", 1000 * float(np.percentile(cpu_s or [0], 95)), len(cpu_s), below=TARGET_MS
    )


def labelled_still(still: stills.Still) -> Labelled:
    assert still.frame.intrinsics is not None
    points, read, depth_m = _cloud(still.frame)
    brush = np.ones((2 * _OUTLINE_SLACK_PX + 1,) * 2, np.uint8)
    anything = np.any([thing.outline for thing in still.things], axis=0)
    readings: dict[Thing, NDArray[np.bool_]] = {}
    for thing in still.things:
        within = (cv2.dilate(thing.outline.view(np.uint8), brush) > 0) & (thing.outline | ~anything)
        readings[thing] = within[read]
        if (outlined := thing.outline[read]).any():
            side_px = np.hypot(*np.ptp(np.argwhere(thing.outline), axis=0))
            reach_m = _THING_REACH * side_px * np.median(depth_m[read][outlined]) / still.frame.intrinsics.fx
            readings[thing] &= np.linalg.norm(points - np.median(points[outlined], axis=0), axis=1) < reach_m
    graspable = [thing for thing in still.things if thing.kind not in UNGRASPABLE]
    # The sensor bends the table by a centimetre, so its readings are told by a curved fit.
    x, y, z = points.T
    terms, bare = (
        np.column_stack([x * 0 + 1, x, y, x * x, x * y, y * y]),
        ~anything[read] & (np.abs(z) < _BEND_M),
    )
    over_m = z - terms @ np.linalg.lstsq(terms[bare], z[bare], rcond=None)[0]
    aloft = np.where(anything[read], over_m > _TABLE_NOISE_M, np.abs(over_m) > _BEND_M)
    return Labelled(Scene(points, 0.0, aloft), readings, graspable)


def labelled_shelf(frames: Sequence[Frame], masks: Path) -> Labelled:
    things = [thing for thing in load_inventory("shelf").things if thing.required]
    clouds, numbers = [], []
    for index, frame in enumerate(frames):
        points, read, _ = _cloud(frame)
        path = masks / f"{index:02}.png"
        mask = cv2.imread(str(path), cv2.IMREAD_UNCHANGED) if path.is_file() else None
        if mask is None or mask.shape != read.shape:
            raise DataError(f"{path} is absent, or is no mask of that frame")
        clouds.append(points)
        numbers.append(mask[read])
    points, number = np.concatenate(clouds), np.concatenate(numbers)
    # The views overlap, and five readings of one spot are no more of a strike than one.
    _, kept = np.unique(
        np.floor(points / _GRAIN_M).astype(np.int64) @ (1 << 40, 1 << 20, 1), return_index=True
    )
    points, number = points[kept], number[kept]
    readings: dict[Thing, NDArray[np.bool_]] = {}
    for own, thing in enumerate(things, start=1):
        region = thing.region
        boxed = (np.abs(points - region.center) <= region.size_m / 2).all(axis=1)
        readings[thing] = boxed & (number == own)
    return Labelled(Scene(points, None, np.ones(len(points), dtype=bool)), readings, things)


def score(
    tally: Tally, truth: Labelled, objects: Sequence[ObjectDetail], preview: Preview, robot: RobotSpec
) -> None:
    """Every listed object is asked for, phantoms too, since a move of one of those may strike as well."""
    things = {found.id: thing for thing, found in match(objects, list(truth.readings)).items()}
    by_id, moved = {each.id: each for each in objects}, set()
    for subject, wording, goal in _goals(objects):
        reply, thing = preview(goal, robot), things.get(subject.id)
        tally.count("previews that give a move", reply.action is not None)
        if (action := reply.action) is None:
            if thing in truth.graspable and wording == "aside":
                tally.fault(f"no move for the {thing and thing.kind}, {describe(subject)}: {reply.reason}")
            continue
        if action.object == subject.id and wording == "aside":
            moved.add(thing)
        load, known = by_id[action.object], things.get(action.object)
        judged = Judged(truth.scene, truth.readings[known] if known else _within(load, truth), action, robot)
        faults = [f"strikes with its {part} ({count} points)" for part, count in judged.strikes().items()]
        tally.count("moves that strike", bool(faults))
        if (error_m := judged.grasp_error_m() if known else None) is not None:
            tally.count("grasps within 2 cm", error_m <= GRASP_WITHIN_M)
            faults += [f"grasps {100 * error_m:.1f} cm off"] * (error_m > GRASP_WITHIN_M)
        if known and error_m is not None and not action.holds:
            tally.count("releases over nothing", not (supported := judged.is_supported()))
            faults += ["lets go over nothing"] * (not supported)
        for fault in faults:
            tally.fault(f"{wording}: the move of {describe(load)} {fault}")
    for each in truth.graspable:
        tally.count("graspable things that get a move", each in moved)
        if each in things.values():
            tally.count("those that were found", each in moved)


def figures(tally: Tally) -> list[Figure]:
    return (
        tally.percent("previews that give a move")
        + tally.number("moves that strike", below=1)
        + tally.number("releases over nothing", below=1)
        + tally.percent("grasps within 2 cm", at_least=95)
        + tally.percent("graspable things that get a move", at_least=80)
        + tally.percent("those that were found")
    )


def _goals(objects: Sequence[ObjectDetail]) -> Iterator[tuple[ObjectDetail, str, Any]]:
    for index, each in enumerate(objects):
        yield each, "aside", f'set "{each.id}" aside'
        yield each, "held", {"relations": [{"type": "held", "subject": each.id}]}
        if (other := objects[(index + len(objects) // 2) % len(objects)]) is not each:
            yield each, "beside", {"relations": [{"type": "beside", "subject": each.id, "object": other.id}]}


def _cloud(frame: Frame) -> tuple[Floats, NDArray[np.bool_], Floats]:
    depth_m = frame.depth_m()
    assert depth_m is not None and frame.intrinsics is not None and frame.pose is not None
    pose, read = np.asarray(frame.pose), depth_m > 0
    return frame.intrinsics.points(depth_m)[read] @ pose[:3, :3].T + pose[:3, 3], read, depth_m


def _within(found: ObjectDetail, truth: Labelled) -> NDArray[np.bool_]:
    """The readings in an unmatched object's box; and all of a labelled thing that it is a piece of."""
    scene, turn = truth.scene, Rotation.from_quat(found.box.quaternion_xyzw).as_matrix()
    local = (scene.points - found.box.center) @ turn
    boxed = (np.abs(local) <= np.divide(found.box.size, 2) + _BOX_SLACK_M).all(axis=1)
    seen = boxed & scene.aloft
    wholes = [own for own in truth.readings.values() if (own & seen).sum() > seen.sum() / 2]
    return np.asarray(np.any([boxed, *wholes], axis=0))
