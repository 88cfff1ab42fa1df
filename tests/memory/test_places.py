"""Coming back to a place, sharing it between devices, and going round it in a loop."""

import functools
import math
from dataclasses import replace

import numpy as np
import pytest

from chronostream_lab.bench.places import homes, laps
from chronostream_lab.bench.places.revisits import changes_told
from chronostream_lab.bench.places.visits import DAY_S, Visited, captures_of, random_origin
from chronostream_lab.sim import furniture
from chronostream_lab.sim.rooms import build_home, placed_box
from chronostream_memory import History, Memory
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.poses import make_pose, transform, yaw_quaternion
from chronostream_memory.graph.codec import encode
from chronostream_memory.graph.inputs import Correction, Detection, Frame
from chronostream_memory.graph.origins import UnknownOrigin
from chronostream_memory.questions import language

TURNED = make_pose((4, -3, 1), yaw_quaternion(2.0))


def walk(home, seed):
    return captures_of(homes.walk(home, np.random.default_rng(seed), [0]))


@functools.cache
def first_day():
    home, memory = build_home(np.random.default_rng(2)), Visited()
    home.add(home.by_a_wall(furniture.make("stool", np.random.default_rng(0)), 0, np.random.default_rng(0)))
    memory.visit(walk(home, 0))
    return home, memory


@functools.cache
def second_day():
    """The stool has gone."""
    home, _ = first_day()
    return walk(replace(home, things=home.things[:-1]), 1)


def warnings(past):
    return {notice.code for notice in past.now.notices}


@pytest.mark.parametrize("origin", ["second", "main"])
def test_a_return_is_aligned_announced_or_not_and_only_what_changed_is_told(origin):
    (home, first), visit = first_day(), second_day()
    later, by = first.branch(), random_origin(np.random.default_rng(1), visit[0][0].pose)
    assert later.visit(visit, 1, by, origin).right
    past = later.past()
    assert not warnings(past) and past.now.objects.keys() >= first.past().now.objects.keys()
    assert [past.now.get(e.object).label for e in changes_told(past) if e.type != "appeared"] == ["stool"]
    assert "stool went missing" in language.answer("What changed in the last minute?", past).text
    for thing in home.things[-4:-1]:
        told = [
            transform(past.now.client_from_map.matrix, each.box.center) for each in past.now.objects.values()
        ]
        assert sum(math.dist(at, transform(by, placed_box(thing).center)) < 0.1 for at in told) == 1


def test_until_it_is_aligned_an_origin_is_kept_apart():
    _, first = first_day()
    later, known = first.branch(), first.past().now.objects
    assert later.visit(second_day()[:5], 1, TURNED, "second") is None
    own, rest = later.past(), later.past("main")
    assert warnings(own) == {"not_localized"} and own.now.apart == len(known)
    assert own.now.objects and own.now.objects.keys().isdisjoint(known)
    assert {id: thing.box for id, thing in rest.now.objects.items()} == {id: t.box for id, t in known.items()}
    assert all(event.t < DAY_S for event in rest.events()) and all(e.t >= DAY_S for e in own.events())
    with pytest.raises(UnknownOrigin, match="'main', 'second'"):
        later.past("third")


@pytest.mark.parametrize("kind", homes.LOOK_ALIKES)
def test_a_look_alike_is_not_taken_for_the_place(kind):
    home, first = first_day()
    later, other = first.branch(), homes.look_alike(home, kind, np.random.default_rng(3))
    assert later.visit(walk(other, 2)[:28], 1, TURNED, "second") is None
    assert later.past("main").now.submaps == first.past().now.submaps


def test_a_look_alike_whose_first_corner_is_the_same_is_not_taken_for_the_place():
    home, first = first_day()
    other = homes.look_alike(home, "same walls", np.random.default_rng(3))
    assert first.branch().visit(second_day()[:12] + walk(other, 1)[12:28], 1, TURNED, "second") is None


def test_two_devices_share_a_memory_each_in_its_own_frame_and_a_correction_moves_only_one():
    home, _ = first_day()
    memory, jump = Visited(), make_pose((1, 0, 0), yaw_quaternion(0.5))
    for step, ((robot, find), (glasses, look)) in enumerate(zip(walk(home, 0), walk(home, 1), strict=True)):
        if step == 30:
            memory.apply(Correction(robot.t, jump, "glasses"))
        pose = (jump if step >= 30 else np.eye(4)) @ TURNED @ glasses.pose
        memory.see(replace(robot, camera="robot"), find)
        memory.see(replace(glasses, world_from_camera=pose, camera="glasses", origin="glasses"), look)
    assert len(memory.events("localized")) == 1 and not memory.events("moved", "missing")
    for origin, by in (("main", np.eye(4)), ("glasses", jump @ TURNED)):
        now = memory.past(origin).now
        assert len(now.objects) <= sum(thing.is_object for thing in home.things)
        told = transform(now.client_from_map.matrix, now.observers["robot"].position)
        assert told == pytest.approx(transform(by, robot.pose[:3, 3]), abs=0.1)
    found = language.answer("Where is the robot?", memory.past("glasses"), observer="glasses")
    assert found.value == pytest.approx(told, abs=1e-3) and found.text.startswith("The robot is")
    assert language.answer("Where is the robot?", memory.past()).text.startswith("You are")


def test_boxes_alone_align_an_origin():
    rng, memory, history = np.random.default_rng(0), Memory(), History()
    boxes = [Box.upright((*rng.uniform(-3, 3, 2), 0.4), rng.uniform(0.3, 0.8, 3)) for _ in range(6)]
    labels = ["chair", "chair", "table", "bed", "sofa", "chair"]
    for t in range(12):
        by, origin = (np.eye(4), "main") if t < 2 else (TURNED, "second")
        found = [
            Detection(label, box3d=box.transformed(by)) for label, box in zip(labels, boxes, strict=True)
        ]
        history.append(memory.apply(Frame(t, origin=origin), found))
    now = history.at(origin="second").now
    assert len(now.objects) == 6 and now.client_from_map.matrix == pytest.approx(TURNED, abs=1e-6)
    assert not warnings(history.at()) and warnings(history.at(3)) == {"not_localized"}


@pytest.mark.parametrize("origin", ["second", "main"])
def test_the_fold_resumes_exactly_in_the_midst_of_an_alignment(origin):
    records = first_day()[1].branch()._records
    unbroken, unbroken_records, visit, events = Memory(records=records), dict(records), second_day()[:24], []
    by = random_origin(np.random.default_rng(1), visit[0][0].pose)
    for frame, perceive in visit:
        frame = replace(frame, t=DAY_S + frame.t, world_from_camera=by @ frame.pose, origin=origin)
        resumed = Memory(records=records)
        assert resumed.wants_keyframe(frame) == unbroken.wants_keyframe(frame)
        change = unbroken.apply(frame, perceive())
        assert encode(resumed.apply(frame, perceive())) == encode(change)
        records = {key: data for key, data in (records | resumed.take_records()).items() if data is not None}
        unbroken_records |= unbroken.take_records()
        assert {key: data for key, data in unbroken_records.items() if data is not None} == records
        events += [event.type for event in change.events]
    assert "localized" in events


def test_a_lap_that_drifts_leaves_every_object_once_with_or_without_a_correction():
    assert all(figure.met is not False for figure in laps.run([4006, 4015], list))
