"""Furnishings that return no depth, from a scripted detector's boxes and a scripted model's names."""

import math
from dataclasses import replace

import numpy as np
import pytest

from chronostream_memory import Memory
from chronostream_memory.graph.embeddings import Embedding
from chronostream_memory.graph.inputs import Depth, Detection, Label
from chronostream_memory.graph.naming import Naming
from tests.support.studio import LENS, Studio, looking

CHAIR_M = (0.5, 0.5, 0.85)
LOOK = Embedding.of("scripted", np.ones(8))


class Room(Studio):
    """Blue things return no depth. Red ones do, and come as regions too."""

    def __init__(self):
        super().__init__("room", fps=2)
        self.surveys, self.names, self.records = 0, {}, {}

    def look(self, eye, at=(0, 0, 0.4), *, roll=False, resume=False):
        self.pose = looking(eye, at)
        if roll:
            self.pose[:3, :2] = self.pose[:3, [1, 0]] * (1, -1)
        frame, _ = self.shoot()
        masks = {key: mask for key, mask in self.masks().items() if mask.any()}
        dark = sum(mask for key, mask in masks.items() if key.startswith("blue"))
        frame = replace(frame, depth=Depth(frame.depth.depth_m * (np.asarray(dark) == 0), LENS))
        shown = [(key.split()[1], mask) for key, mask in masks.items() if key.startswith("red")]
        found = [Detection("object", mask=mask, region=True) for _, mask in shown]
        if self.memory.wants_survey(frame):
            frame, self.surveys = replace(frame, surveyed=True), self.surveys + 1
            boxed = [(key.split()[1], mask) for key, mask in masks.items() if not key.startswith("white")]
            found += [Detection(label, 0.35, box=box_of(mask), furnishing=True) for label, mask in boxed]
            shown += boxed

        def namer(requests):
            labels = [shown[each.detection][0] for each in requests]
            return [
                Naming(each.object, each.viewpoint, LOOK, {self.names.get(label, label): 0.0})
                for each, label in zip(requests, labels, strict=True)
            ]

        self.history.append(self.memory.apply(frame, found, namer))
        self.t += 0.5
        if resume:
            self.records = {
                key: data for key, data in (self.records | self.memory.take_records()).items() if data
            }
            self.memory = Memory("room", records=self.records)

    def walk(self, steps=7, **options):
        for angle in np.linspace(-0.7, 0.7, steps):
            self.look((-3 * math.cos(angle), 3 * math.sin(angle), 1.5), **options)

    def listed(self):
        return sorted(self.now.objects.values(), key=lambda thing: thing.box.center[1])


def box_of(mask):
    rows, columns = mask.nonzero()
    return columns.min(), rows.min(), columns.max() + 1, rows.max() + 1


@pytest.mark.parametrize("roll", [False, True])
def test_chairs_with_no_depth_are_placed_by_the_floor_and_told_apart(roll):
    room = Room()
    for y in (-0.35, 0.35):
        room.put(f"blue chair {y}", 0, y, size=CHAIR_M)
    room.walk(roll=roll)
    assert [thing.name for thing in room.listed()] == ["blue chair"] * 2
    for thing, y in zip(room.listed(), (-0.35, 0.35), strict=True):
        assert math.dist(thing.box.center, (0, y, 0.425)) < 0.2 and thing.observed < 0.2


def test_a_black_chair_keeps_its_colour_where_most_of_it_mirrors_the_floor():
    room = Room()
    room.put("blue chair", 0, 0, size=CHAIR_M)
    shoot = room.shoot

    def glossy():
        frame, found = shoot()
        chair, rgb = room.masks()["blue chair"], frame.color.rgb
        rgb[chair] = np.where(chair.nonzero()[0][:, None] % 5 < 2, (12, 10, 10), (120, 80, 40))
        return frame, found

    room.shoot = glossy
    room.walk()
    assert [thing.name for thing in room.listed()] == ["black chair"]


def test_a_door_lies_in_its_wall_and_a_sink_in_its_worktop():
    room = Room()
    room.put("white wall", 1.05, 0, size=(0.1, 8, 3))
    room.put("blue door", 1, 0.6, size=(0.002, 0.9, 2))
    room.put("white counter", -0.6, -0.6, size=(0.7, 1.2, 0.8))
    room.put("blue sink", -0.6, -0.6, 0.8, size=(0.4, 0.5, 0.002))
    room.walk(at=(0.5, 0, 0.9))
    sink, door = room.listed()
    assert (sink.label, door.label) == ("sink", "door")
    assert door.box.center == pytest.approx((1, 0.6, 1), abs=0.1)
    assert door.box.size == pytest.approx((0.9, 0.04, 2), abs=0.15)
    assert (*sink.box.center[:2], sink.box.top_m) == pytest.approx((-0.6, -0.6, 0.8), abs=0.1)


def test_what_the_naming_model_takes_for_something_else_is_not_listed():
    room = Room()
    room.put("blue chair", 0, 0, size=CHAIR_M)
    room.names["chair"] = "shadow"
    room.walk()
    assert room.listed() == []


def test_a_chair_that_is_a_region_too_is_listed_once_as_measured():
    room = Room()
    room.put("red chair", 0, 0, size=CHAIR_M)
    room.walk(steps=10)
    (chair,) = room.listed()
    assert chair.observed > 0.9 and chair.box.center == pytest.approx((0, 0, 0.425), abs=0.05)


def test_a_still_camera_stops_surveying_until_a_chair_has_gone():
    room = Room()
    room.put("blue chair", 0, 0, size=CHAIR_M)
    for _ in range(8):
        room.look((-3, 0, 1.5))
    assert (room.surveys, len(room.listed())) == (3, 1)
    room.put("blue chair", 0, 1.2)
    for _ in range(12):
        room.look((-3, 0, 1.5))
    (chair,) = room.listed()
    assert chair.box.center[1] == pytest.approx(1.2, abs=0.2) and room.surveys <= 7
    assert room.changes() == []


def test_a_resumed_fold_places_them_as_an_unbroken_one():
    rooms = Room(), Room()
    for room, resume in zip(rooms, (False, True), strict=True):
        room.put("blue chair", 0, 0, size=CHAIR_M)
        room.walk(steps=5, resume=resume)
    assert rooms[0].listed() == rooms[1].listed() != []


def test_a_chair_that_the_user_named_goes_missing_and_is_not_just_dropped():
    room = Room()
    room.put("blue chair", 0, 0, size=CHAIR_M)
    room.walk(steps=4)
    room.send(Label(room.t, room.listed()[0].id, "my chair"))
    room.things.clear()
    room.walk()
    assert [(kind, name) for kind, name, _ in room.changes()] == [("missing", "my chair")]
