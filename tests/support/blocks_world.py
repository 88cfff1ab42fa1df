"""A table of boxes with no camera and no physics, for testing the planner on exactly known beliefs."""

import itertools
import math

import numpy as np
from msgspec.structs import replace
from scipy.spatial.transform import Rotation, Slerp

from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.footprints import levelled
from chronostream_memory.geometry.poses import make_pose, rotation_matrix
from chronostream_memory.graph.history import History
from chronostream_memory.graph.model import Ground, Keyframe, Object, Relation, Rest, Token
from chronostream_memory.graph.snapshot import Change
from chronostream_memory.graph.spans import packed
from chronostream_memory.planning.binding import admit
from chronostream_memory.planning.goals import Instruction, Relations, Wanted
from chronostream_memory.planning.loop import take_turn
from chronostream_memory.planning.planner import Hand, Situation
from chronostream_memory.planning.task import Task

SIZES = {
    "block": (0.04, 0.04, 0.04),
    "beam": (0.16, 0.04, 0.025),
    "box": (0.07, 0.07, 0.06),
    "tray": (0.13, 0.13, 0.022),
    "pad": (0.09, 0.09, 0.004),
    "ball": (0.04, 0.04, 0.04),
}
TABLE = Ground(0.0, ((-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)))


def relations(*triples):
    return Relations(tuple(Wanted(kind, subject, target) for subject, kind, target in triples))


class Table:
    """An object's id is its name with hyphens: "red-block"."""

    def __init__(self, hand=None):
        self.hand = hand or Hand()
        self.things, self.history, self.t, self.wall_s = {}, History(), 0.0, 0.0
        self.task, self.announced = None, {}

    def add(self, name, x=0.0, y=0.0, yaw=0.0, *, z=0.0, size=None, on=None, id=None):
        color, _, label = name.rpartition(" ")
        size = size or SIZES[label]
        if on:
            below = self[on]
            x, y, z, yaw = *below.box.center[:2], below.box.top_m - below.basin_m, below.box.yaw_rad
        box = Box.upright((x, y, z + size[2] / 2), size, yaw)
        id = id or name.replace(" ", "-")
        token = Token(0.0, *[box.center] * 5, cells=b"\1")
        basin_m = size[2] - 0.005 if label == "tray" else 0.0
        self.things[id] = Object(
            id,
            label,
            name,
            "visible",
            box,
            self.t,
            packed([(self.t, self.t)]),
            (token,),
            color=color,
            basin_m=basin_m,
            relations=(Relation("inside" if below.basin_m else "on", id, below.id),) if on else (),
        )
        self.set_box(id, box)
        return self

    def tower(self, x, y, *colors, yaw=0.0):
        self.add(f"{colors[0]} block", x, y, yaw)
        for lower, upper in itertools.pairwise(colors):
            self.add(f"{upper} block", on=f"{lower} block")
        return self

    def __getitem__(self, name):
        return self.things[name.replace(" ", "-")]

    def set_box(self, name, box):
        thing = self[name]
        self.things[thing.id] = replace(
            thing,
            box=box,
            rests=(Rest(self.t + 1, None, box),),
            relations=thing.relations * (box == thing.box),
        )

    def look(self, *, unseen=(), **changed):
        self.t += 1
        for id, thing in self.things.items():
            if id not in unseen and thing.state != "missing":
                self.things[id] = replace(thing, spans=packed([(thing.first_seen, self.t)]))
        keyframe = Keyframe(self.t, "main", None, ())
        self.history.append(
            Change(self.t, tuple(self.things.values()), keyframe=keyframe, ground=TABLE, **changed)
        )
        return self.history.at()

    def situation(self, conditions=()):
        return Situation(self.look(), "", tuple(conditions), self.hand, self.t)

    def begin(self, *goals, model=None, planner="auto", max_attempts=3):
        goals = tuple(Instruction(goal) if isinstance(goal, str) else goal for goal in goals)
        task = Task("task", goals, self.hand, planner, max_attempts, 30.0)
        self.model, self.task = model, admit(task, self.look(), model_at_hand=model is not None)
        return self

    def next(self):
        turn = take_turn(self.task, self.history.at(), lambda: self.wall_s, self.model)
        self.task = turn.task
        self.announced |= turn.inputs
        return self.task.verdict or self.task.open

    def carry_out(self, action, error_m=(0.0, 0.0)):
        """Moves the object as the waypoints would, once they are found to hit nothing."""
        move, thing = action.move, self[action.move.directive.object]
        self.check_clear(move, thing)
        grasp, release = (make_pose(way.position, way.quaternion_xyzw) for way in (move.grasp, move.release))
        box = levelled(thing.box.transformed(release @ np.linalg.inv(grasp)))
        assert 0 <= box.bottom_m - move.end.bottom_m < 0.065
        self.set_box(thing.id, box.shifted((*error_m, move.end.bottom_m - box.bottom_m)))

    def check_clear(self, move, load):
        """By points along the way, which shares no code with the planner's own test."""
        half_m, length_m = self.hand.max_width_m / 2, self.hand.finger_length_m
        fingers = [
            (0, side * (half_m + 0.004), -up) for side in (-1, 1) for up in (0, length_m / 2, length_m)
        ]
        hand = np.array([*fingers, (0, 0, -length_m - 0.002)])
        held = (
            load.box.corners() * 0.98 + 0.02 * np.array(load.box.center) - move.grasp.position
        ) @ rotation_matrix(move.grasp.quaternion_xyzw)
        for a, b in itertools.pairwise(move.waypoints):
            turns = Slerp((0, 1), Rotation.from_quat([a.quaternion_xyzw, b.quaternion_xyzw]))
            for share in np.linspace(0, 1, 12):
                local = np.concatenate([hand, held]) if a.closed else hand
                points = turns(share).apply(local) + np.add(
                    a.position, share * np.subtract(b.position, a.position)
                )
                assert points[:, 2].min() > -1e-9, "it hits the table"
                for other in self.things.values():
                    assert other is load or not _within(other, points), f"it hits the {other.name}"

    def finish(self, status="succeeded", reason=None):
        self.task = self.task.finished(self.t + 0.5, status, reason)

    def run(self, most=40, error_m=(0.0, 0.0)):
        """To the end. Returns the verdict, and the moves as (object, relation)."""
        moves = []
        while (reply := self.next()) is self.task.open:
            moves.append((self[reply.move.directive.object].name, reply.move.directive.relation))
            assert len(moves) <= most, moves
            self.carry_out(reply, error_m)
            self.finish()
            self.look()
        return reply, moves

    def stands_on(self, upper, lower):
        a, b = self[upper].box, self[lower].box
        floor_m = b.top_m - self[lower].basin_m
        return (
            math.isclose(a.bottom_m, floor_m, abs_tol=1e-6)
            and (np.abs(b.local(a.center)[:2]) < np.array(b.size[:2]) / 2).all()
        )

    def is_tower(self, *colors):
        return all(
            self.stands_on(f"{upper} block", f"{lower} block") for lower, upper in itertools.pairwise(colors)
        )


def _within(thing, points):
    half = np.array(thing.box.size) / 2
    local = thing.box.local(points)
    inside = (np.abs(local) < half - 1e-4).all(axis=1)
    in_basin = (np.abs(local[:, :2]) < half[:2] - 0.005).all(axis=1) & (
        local[:, 2] > half[2] - thing.basin_m - 1e-4
    )
    return (inside & ~in_basin).any()
