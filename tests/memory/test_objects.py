"""From detections to objects: tokens, boxes, names and relations."""

from dataclasses import replace

import numpy as np
import pytest

from chronostream_memory import Memory
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.camera import Intrinsics
from chronostream_memory.geometry.poses import make_pose, transform
from chronostream_memory.graph.inputs import Depth, Detection, Frame, Label
from chronostream_memory.tracking import lifecycle
from tests.support.studio import LENS, Studio, looking


def test_a_token_holds_the_median_and_each_axis_of_the_masked_points():
    studio = Studio()
    studio.put("red block", 0, 0, size=(0.06, 0.06, 0.06))
    studio.play(2.5, number=7)
    frame, (detection,) = studio.shoot()
    rows, columns = np.nonzero(detection.mask)
    points = transform(
        frame.world_from_camera, LENS.unproject(columns, rows, frame.depth.depth_m[rows, columns])
    )
    points = points[points[:, 2] > 0.001]  # What is level with the table could as well be spill.
    *earlier, token = studio.the("red block").tokens
    assert len(earlier) == 2
    assert token.frame == 7
    assert token.center == pytest.approx(np.median(points, axis=0), abs=1e-3)
    for stored, wanted in (
        (token.mean, np.mean),
        (token.std, np.std),
        (token.min, np.min),
        (token.max, np.max),
    ):
        assert stored == pytest.approx(wanted(points, axis=0), abs=2e-3)
    cells = np.unpackbits(np.frombuffer(token.cells, np.uint8)).reshape(16, 16)
    cover = np.zeros((16, 16))
    np.add.at(
        cover, (np.int_((rows + 0.5) * 16 / 150), np.int_((columns + 0.5) * 16 / 200)), 256 / (200 * 150)
    )
    assert cells.any()
    assert (cells == (cover > 0.25)).all()


@pytest.mark.parametrize("eye", [(-0.45, 0.05, 0.45), (-0.3, 0.35, 0.3), (0, 0, 0.6)])
def test_a_box_is_the_whole_object_from_any_side(eye):
    studio = Studio()
    studio.pose = looking(eye)
    studio.put("red block", 0.02, -0.03, size=(0.08, 0.04, 0.05))
    studio.play()
    box = studio.the("red block").box
    assert box.center == pytest.approx((0.02, -0.03, 0.025), abs=0.004)
    assert box.size == pytest.approx((0.08, 0.04, 0.05), abs=0.007)


@pytest.mark.parametrize("profile", ["tabletop", "room"])
def test_a_detector_box_leaves_out_the_ground_and_the_background(profile):
    studio, side = Studio(profile), {"tabletop": 0.05, "room": 0.5}[profile]
    studio.put("red crate", 0, 0, size=(side, side, side))
    studio.put("white wall", 3 * side, 0, size=(side / 5, 8 * side, 3 * side))

    def boxed(detections):
        rows, columns = np.nonzero(detections[0].mask)
        return [
            Detection(
                "crate", 0.9, box=(columns.min() - 2, rows.min() - 2, columns.max() + 3, rows.max() + 3)
            )
        ]

    studio.play(2, detect=boxed)
    assert studio.the("red crate").box.center == pytest.approx((0, 0, side / 2), abs=side / 8)


def test_a_one_off_detection_never_counts_and_silence_removes_nothing():
    studio = Studio()
    studio.put("red block", 0, 0.1)
    studio.put("blue block", 0, -0.1)
    studio.play(0.1)
    studio.play(1, detect=lambda found: found[:1])
    studio.play(5, detect=lambda found: [], keyframe=True)
    assert [(thing.name, thing.state) for thing in studio.now.objects.values()] == [("red block", "visible")]
    assert studio.the("red block").last_seen == studio.now.as_of


def test_one_picture_is_enough_for_detections_without_a_doubt():
    studio = Studio()
    studio.put("red block", 0, 0)
    studio.play(0.1, detect=lambda found: [replace(found[0], score=None)])
    assert studio.the("red block").state == "visible"


def test_a_wrong_first_label_is_outvoted_and_the_past_keeps_it():
    studio = Studio()
    studio.put("red block", 0, 0)
    studio.play(0.2, detect=lambda found: [replace(found[0], label="cup")])
    studio.play(1, keyframe=True)
    assert [thing.label for thing in studio.now.objects.values()] == ["block"]
    assert [thing.label for thing in studio.history.at(0.15).now.objects.values()] == ["cup"]


def test_fragments_become_one_object_and_the_retired_id_still_finds_it():
    studio = Studio()
    studio.put("red block", 0, 0, size=(0.04, 0.16, 0.03))
    left = np.arange(200) < 100
    studio.play(
        0.2, detect=lambda found: [replace(found[0], mask=found[0].mask & half) for half in (left, ~left)]
    )
    first, second = studio.now.objects
    studio.play(1, keyframe=True)
    whole = studio.the("red block")
    assert (whole.id, whole.aliases) == (first, (second,))
    assert studio.now.get(second) == whole
    assert whole.box.size[0] == pytest.approx(0.16, abs=0.01)
    assert len(studio.events("merged")) == 1


def test_towers_bridges_and_trays_have_their_relations():
    studio = Studio()
    studio.put("red block", 0.05, 0.06)
    studio.put("green block", 0.05, 0.16)
    studio.put("yellow bar", 0.05, 0.11, 0.04, size=(0.04, 0.16, 0.025))
    studio.put("white tray", 0, -0.1, size=(0.13, 0.13, 0.025), hollow=True)
    studio.put("blue block", 0, -0.1, 0.004)
    studio.play(2)
    assert studio.relations() == {
        ("yellow bar", "on", "red block"),
        ("yellow bar", "on", "green block"),
        ("blue block", "inside", "white tray"),
    }


def test_a_client_can_name_an_object_and_is_told_of_an_unknown_one():
    studio = Studio()
    studio.put("red block", 0, 0)
    studio.play()
    studio.send(Label(studio.t, studio.the("red block").id, "my keys"))
    studio.send(Label(studio.t, "o99", "nothing"))
    assert studio.the("my keys").label == "block"
    assert "o99" in studio.warnings()["unknown_object"]


def test_depth_from_another_camera_and_lens_is_registered_to_the_colour():
    studio = Studio()
    studio.put("red block", 0.03, 0.05)
    beside, lens = studio.pose @ make_pose((0.04, 0, 0)), Intrinsics(150.0, 150.0, 90.0, 60.0, 180, 120)
    depth = replace(studio.shoot(beside, lens)[0].depth, world_from_camera=beside)
    studio.play(edit=lambda frame: replace(frame, depth=depth, color=replace(frame.color, intrinsics=LENS)))
    assert studio.the("red block").box.center == pytest.approx((0.03, 0.05, 0.02), abs=0.006)


def test_a_given_box_counts_at_once_in_any_orientation_and_two_are_never_merged():
    memory, tilted = Memory(up=(0, 1, 0)), Box((1, 2, 3), (0.5, 0.6, 0.7), (0.1, 0.2, 0.3, 0.927362))
    change = memory.apply(Frame(0), [Detection("chair", box3d=tilted)] * 2)
    assert len(change.objects) == 2
    back = change.objects[0].box.transformed(change.origins[0].client_from_map.matrix)
    assert back.corners() == pytest.approx(tilted.corners(), abs=1e-5)
    again = memory.apply(Frame(1), [Detection("chair", box3d=tilted)] * 2)
    assert [thing.id for thing in again.objects] == [thing.id for thing in change.objects]


def test_a_given_box_moves_by_its_track_id_and_is_a_second_object_without_one():
    for track, count, moves in (("a", 1, 1), (None, 2, 0)):
        studio = Studio("room")
        for t, x in enumerate((0, 0, 2, 2, 2)):
            studio.send(Frame(t), [Detection("chair", track=track, box3d=Box((x, 0, 0.4), (0.5, 0.5, 0.8)))])
        assert (len(studio.now.objects), len(studio.events("moved"))) == (count, moves)


def test_a_full_memory_says_so_and_keeps_what_it_has():
    boxes = [Detection("cup", box3d=Box((x, 0, 0), (0.1, 0.1, 0.1))) for x in range(5)]
    change = Memory(max_objects=3).apply(Frame(0), boxes)
    assert len(change.objects) == 3
    assert [notice.code for notice in change.notices] == ["too_many_objects"]


def test_colour_alone_gives_a_timeline_of_glimpses():
    studio = Studio()
    studio.put("red block", 0, 0)
    studio.play(2.5, depth=None, world_from_camera=None)
    keyframes = studio.history.at().keyframes()
    assert [[glimpse.label for glimpse in keyframe.glimpses] for keyframe in keyframes] == [["block"]] * 3
    assert not studio.now.objects


@pytest.mark.parametrize("shape", [(1, 1), (2, 300), (150, 200)])
def test_odd_frames_and_detections_are_no_evidence(shape):
    studio = Studio()
    lens = Intrinsics(200.0, 200.0, shape[1] / 2, shape[0] / 2, shape[1], shape[0])
    odd = [
        Detection("a"),
        Detection("b", box=(-50, -50, -10, -10)),
        Detection("c", box=(0.1, 0.1, 0.2, 0.2)),
        Detection("d", mask=np.zeros(shape, bool)),
        Detection("e", box=(0, 0, 1e6, 1e6)),
    ]
    for t, depth_m in enumerate((0, 0, 50, 50)):
        studio.send(Frame(t, studio.pose, Depth(np.full(shape, depth_m, np.float32), lens)), odd)
    assert not studio.now.objects


def test_a_nameless_glimpse_becomes_the_whole_thing_once_that_shows():
    studio = Studio()
    studio.put("red tray", 0.1, 0, size=(0.14, 0.14, 0.025), hollow=True)
    studio.put("white book", -0.02, 0.05, size=(0.02, 0.14, 0.25))
    studio.play(2, detect=lambda found: [replace(d, label="object") for d in found if d.label == "tray"])
    glimpsed = studio.the("red object")
    del studio.things["white book"]
    studio.play(4)
    assert [(thing.id, thing.label) for thing in studio.now.objects.values()] == [(glimpsed.id, "tray")]


def test_a_second_detection_of_one_table_is_not_taken_for_a_piece_of_its_neighbour():
    studio = Studio("room")
    studio.pose = looking((-3, 0, 2.5), (0.5, 0, 0.4))
    studio.put("white table long", 0, 0, size=(0.6, 2.6, 0.7))
    studio.put("white table small", 0.9, 0, size=(0.6, 0.8, 0.7))
    studio.play(2)

    def twice(detections):
        long, small = detections
        left = np.arange(LENS.width) < np.nonzero(small.mask)[1].mean()
        return [long, replace(small, mask=small.mask & left), replace(small, mask=small.mask & ~left)]

    studio.play(2, detect=twice, keyframe=True)
    sides_m = [sorted(thing.box.size[:2]) for thing in studio.now.objects.values()]
    np.testing.assert_allclose(sides_m, [(0.6, 2.6), (0.6, 0.8)], atol=0.15)


@pytest.mark.parametrize("given", [False, True])
def test_a_dismissed_thing_leaves_the_graph_and_the_same_evidence_does_not_bring_it_back(given):
    studio = Studio()
    studio.put("blue box", 0, 0, size=(0.08, 0.08, 0.04))
    studio.put("red block", 0, 0, 0.04)
    box = Detection("box", box3d=Box((0, 0, 0.02), (0.08, 0.08, 0.04)))
    detect = (lambda found: [box, found[1]]) if given else None
    studio.play(detect=detect)
    assert len(studio.now.relations) == 1
    state = studio.memory._state
    lifecycle.dismiss(state, state.find("box"))
    studio.play(3, detect=detect)
    assert [thing.name for thing in studio.now.objects.values()] == ["red block"]
    assert studio.now.settled
    assert not studio.now.relations
