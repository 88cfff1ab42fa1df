"""Whether the named ends of real things are told apart, by whether `facing` is `done` already."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from chronostream_client import Frame, Session
from chronostream_client.poses import Floats
from chronostream_lab.bench.real import stills
from chronostream_lab.bench.real.rows import STILL_TIMES_S, Row, Run, Setup, listed_objects
from chronostream_lab.bench.real.scoring import describe, match
from chronostream_lab.bench.real.truth import read_inventory_file

ABSENT_PARTS = ("barcode", "screen", "wheel", "zipper")
"""None of these things shows one."""
_ABOVE_TABLE_M = 0.01


def hots(setup: Setup, folder: Path) -> dict[str, Row]:
    labels = read_inventory_file("ends")
    run = Run(setup)
    tally = run.tally
    for still in run.each(stills.hots(folder, setup.tuning)):
        if still.name not in labels["things"]:
            continue
        with run.streamed([replace(still.frame, t=t) for t in STILL_TIMES_S], "tabletop") as session:
            found = match(listed_objects(session), still.things)
            for kind, first, second in labels["things"][still.name]:
                ends = _on_the_table(still.frame, first), _on_the_table(still.frame, second)
                x_m, y_m, z_m = np.mean(ends, axis=0)
                own = (each for each in found if each.kind == kind and each.holds((x_m, y_m, z_m)))
                if (thing := next(map(found.get, own), None)) is None:
                    continue
                way = ends[0] - ends[1]
                for sign, parts in zip((1, -1), labels["parts"][kind], strict=True):
                    for part in parts:
                        tally.count("parts found", _faces(session, thing.id, part, sign * way))
                        tally.count(
                            "parts at the wrong end", wrong := _faces(session, thing.id, part, -sign * way)
                        )
                        if wrong:
                            tally.fault(f"the {part} of the {kind}, {describe(thing)}, is at the wrong end")
                for part in ABSENT_PARTS:
                    invented = any(_faces(session, thing.id, part, sign * way) for sign in (1, -1))
                    tally.count("absent parts found", invented)
    names = "parts at the wrong end", "absent parts found"
    figures = tally.percent("parts found") + [each for name in names for each in tally.number(name, below=1)]
    return {"hots parts": Row(run.perception, figures, tally.faults)}


def _faces(session: Session, id: str, part: str, way: Floats) -> bool:
    facing = {"type": "facing", "subject": id, "part": part, "direction": way.tolist()}
    return session.preview({"relations": [facing]}).status == "done"


def _on_the_table(frame: Frame, pixel: list[int]) -> Floats:
    assert frame.intrinsics is not None
    pose = np.asarray(frame.pose)
    ray = pose[:3, :3] @ np.linalg.solve(frame.intrinsics.matrix, [*pixel, 1.0])
    return np.asarray(pose[:3, 3] + ray * (_ABOVE_TABLE_M - pose[2, 3]) / ray[2])
