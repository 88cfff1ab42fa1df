"""Pasts written out directly, so that questions can be tested apart from the fold."""

import math

import numpy as np
from msgspec.structs import replace

from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.poses import Transform
from chronostream_memory.graph.history import History
from chronostream_memory.graph.model import Cause, Event, Keyframe, Object, Observer, Relation, Rest, Token
from chronostream_memory.graph.snapshot import Change
from chronostream_memory.graph.spans import packed, unpacked
from chronostream_memory.language.setting import Setting
from chronostream_memory.questions.registry import parse, run


def camera_pose(position, heading_deg, pitch_deg=0.0):
    heading, pitch = math.radians(heading_deg), math.radians(pitch_deg)
    ahead = np.array(
        [math.cos(heading) * math.cos(pitch), math.sin(heading) * math.cos(pitch), math.sin(pitch)]
    )
    right = np.array([math.sin(heading), -math.cos(heading), 0.0])
    pose = np.eye(4)
    pose[:3] = np.column_stack([right, np.cross(ahead, right), ahead, position])
    return pose


class Story:
    """Each call appends a change at the time `t`."""

    def __init__(self, t=100.0):
        self.history, self.t = History(), t

    @property
    def now(self):
        return self.history.at().now

    def change(self, **fields):
        self.history.append(Change(clock=self.t, **fields))

    def wait(self, seconds):
        self.t += seconds
        self.change()

    def mark(self, name):
        self.change(mark=(name, self.t))

    def stand(self, x, y, heading_deg, camera="main", z=1.5, **fields):
        last = self.now.observers.get(camera)
        path_m = last.path_m + math.dist(last.position[:2], (x, y)) if last else 0.0
        pose = Transform.of(camera_pose((x, y, z), heading_deg))
        self.change(observer=Observer(camera, self.t, pose, heading_deg, path_m, **fields))

    def add(self, label, center, size=(0.2, 0.2, 0.2), yaw_deg=0.0, color=None, **fields):
        name = f"o{len(self.now.objects) + 1}"
        box = Box.upright(center, size, math.radians(yaw_deg))
        token = Token(self.t, box.center, box.center, (0, 0, 0), box.center, box.center, frame=len(name))
        thing = Object(
            name,
            label,
            f"{color} {label}" if color else label,
            "visible",
            box,
            self.t,
            packed([(self.t, self.t)]),
            (token,),
            (Rest(self.t, None, box),),
            color=color,
        )
        self.change(
            objects=(replace(thing, **fields),),
            labels=(label,),
            keyframe=Keyframe(self.t, "main", None, ()),
            events=(self._event("appeared", thing),),
        )
        return name

    def edit(self, id, **fields):
        self.change(objects=(replace(self.now.objects[id], **fields),))

    def relate(self, subject, kind, other):
        self.edit(subject, relations=(*self.now.objects[subject].relations, Relation(kind, subject, other)))

    def see(self, *ids, seconds=0.0):
        for name in ids:
            earlier = unpacked(self.now.objects[name].spans)
            self.edit(name, spans=packed([*earlier, (self.t, self.t + seconds)]))
        self.wait(seconds)

    def move(self, name, center, cause):
        thing = self.now.objects[name]
        box = replace(thing.box, center=center)
        rests = (*thing.rests[:-1], replace(thing.rests[-1], until=self.t - 0.5), Rest(self.t, None, box))
        event = self._event("moved", thing, position=center, origin=thing.box.center, cause=Cause(cause))
        self.change(objects=(replace(thing, box=box, rests=rests, relations=()),), events=(event,))

    def _event(self, kind, thing, **fields):
        return Event(self.now.last_event + 1, self.t, kind, f"the {thing.name} {kind}", thing.id, **fields)

    def ask(self, op, options=(), nameable=(), **arguments):
        operation = parse({"op": op, **arguments})
        return run(operation, self.history.at(), options=options, setting=Setting(frozenset(nameable)))

    def value(self, op, **arguments):
        answer = self.ask(op, **arguments)
        assert answer.status == "answered", answer.text
        return answer.value
