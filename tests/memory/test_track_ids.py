"""A client's track ids are hints: they belong to one camera, change, and are dealt out again."""

from dataclasses import replace

from chronostream_memory import Memory
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.graph.inputs import Detection, Frame
from chronostream_memory.language.names import named
from tests.support.studio import Studio


def boxed(label, track, x):
    return Detection(label, track=track, box3d=Box((x, 0, 0.45), (0.5, 0.5, 0.9)))


def places(studio):
    return [(thing.label, thing.box.center[0], dict(thing.tracks)) for thing in studio.now.objects.values()]


def test_two_cameras_may_both_count_from_one():
    studio = Studio("room")
    for n in range(5):
        studio.send(Frame(n / 5, camera="front"), [boxed("chair", "1", 2)])
        studio.send(Frame(n / 5, camera="rear"), [boxed("chair", "1", -2), boxed("chair", "2", 2)])
    assert places(studio) == [("chair", 2, {"front": "1", "rear": "2"}), ("chair", -2, {"rear": "1"})]
    assert [[thing.id for thing in named(studio.now, id)] for id in ("2", "rear/1", "1")] == [
        ["o1"],
        ["o2"],
        ["o1", "o2"],
    ]


def test_an_id_that_is_dealt_out_again_moves_nothing():
    studio = Studio("room")
    for t, label, x in ((0, "chair", 0), (1, "bin", 5), (600, "bin", 10), (602, "bin", 10)):
        studio.send(Frame(t), [boxed(label, "1", x)])
    assert places(studio) == [("chair", 0, {}), ("bin", 5, {}), ("bin", 10, {"main": "1"})]
    assert not studio.changes()


def test_still_things_keep_their_objects_while_their_ids_change_or_swap():
    studio = Studio("room")
    for n, ids in enumerate(["12", "12", "21", "21", "34", "43"] * 3):
        studio.send(Frame(n / 5), [boxed("chair", ids[0], 0), boxed("chair", ids[1], 0.6)])
    assert places(studio) == [("chair", 0, {"main": "4"}), ("chair", 0.6, {"main": "3"})]
    assert not studio.changes()


def test_lasting_ids_show_that_twins_traded_places_unseen():
    studio = Studio("room")
    for t, ids in ((0, "ab"), (100, "ba"), (101, "ba")):
        studio.send(Frame(t), [boxed("chair", ids[0], 0), boxed("chair", ids[1], 2)])
    assert places(studio) == [("chair", 2, {"main": "a"}), ("chair", 0, {"main": "b"})]


def test_a_hidden_block_does_not_follow_its_id_to_a_twin():
    studio = Studio()
    studio.put("red block 1", 0, 0)
    studio.play(detect=lambda found: [replace(each, track="1") for each in found])
    studio.put("blue book", -0.08, 0, size=(0.02, 0.12, 0.16))
    studio.put("red block 2", 0, 0.15)
    studio.play(2, detect=lambda found: [replace(d, track="1" if d.label == "block" else "2") for d in found])
    assert sorted(thing.state for thing in studio.now.objects.values()) == ["occluded", "visible", "visible"]
    assert not studio.changes()


def test_those_who_have_long_since_passed_give_way_in_a_full_memory():
    studio = Studio("room")
    studio.memory = Memory(max_objects=3)
    studio.send(Frame(0), [boxed("chair", None, -3)])
    for visitor in range(6):
        for step in range(4):
            studio.send(Frame(20 * visitor + step / 4), [boxed("person", f"p{visitor}", 3 + step / 2)])
    assert [thing.tracks for thing in studio.now.objects.values()] == [
        (),
        (("main", "p4"),),
        (("main", "p5"),),
    ]
    assert not studio.warnings()
