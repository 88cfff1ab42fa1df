"""States, hiding, and things that travel unseen."""

from dataclasses import replace

import numpy as np
import pytest

from tests.support.studio import Studio, looking

RATES = [2, 10, 30]
COVER = (0.07, 0.07, 0.06)


def covered(fps):
    studio = Studio(fps=fps)
    studio.put("red block", 0, 0.08)
    studio.put("blue box", 0, 0.08, 0.1, size=COVER)
    studio.play()
    studio.slide({"blue box": (0, 0, -0.1)})
    studio.play(1.5)
    return studio


@pytest.mark.parametrize("fps", RATES)
def test_a_thing_behind_another_is_occluded_and_keeps_its_id(fps):
    studio = Studio(fps=fps)
    studio.put("red block", 0.05, 0)
    studio.play()
    block = studio.the("red block")
    studio.put("white book", -0.05, 0, size=(0.02, 0.2, 0.2))
    studio.play(2)
    hidden = studio.the("red block")
    assert (hidden.state, hidden.hidden_by) == ("occluded", studio.the("white book").id)
    assert hidden.last_seen == block.last_seen
    assert studio.now.confidence(hidden) < hidden.belief
    del studio.things["white book"]
    studio.play(2.5)
    assert (studio.the("red block").id, studio.the("red block").state) == (block.id, "visible")
    assert [event.type for event in studio.events("occluded", "reappeared")] == ["occluded", "reappeared"]
    assert studio.changes() == [("missing", "white book", "external")]


@pytest.mark.parametrize("fps", RATES)
def test_a_covered_thing_travels_with_its_cover_and_is_confirmed_when_uncovered(fps):
    studio = covered(fps)
    assert studio.relations() == {("blue box", "covers", "red block")}
    studio.slide({"blue box": (0.05, -0.2, 0), "red block": (0.05, -0.2, 0)})
    studio.play(1.5)
    block = studio.the("red block")
    assert (block.state, block.inferred, block.hidden_by) == ("occluded", True, studio.the("blue box").id)
    assert block.box.center == pytest.approx((0.05, -0.12, 0.02), abs=0.01)
    studio.slide({"blue box": (0, 0, 0.12)}, 0.5)
    studio.play(1.5)
    assert (studio.the("red block").state, studio.the("red block").inferred) == ("visible", False)
    (moved,) = [event for event in studio.events("moved") if event.object == block.id]
    assert (moved.cause.kind, moved.cause.object, moved.inferred) == (
        "carried",
        studio.the("blue box").id,
        True,
    )


def test_a_cover_that_is_simply_there_then_elsewhere_takes_its_load_along():
    studio = Studio(fps=5)
    studio.put("red block", 0, 0.08)
    studio.play()
    studio.put("blue box", 0, 0.08, size=COVER)
    studio.play()
    studio.put("blue box", 0, -0.1)
    studio.put("red block", 0, -0.1)
    studio.play()
    assert studio.the("red block").box.center == pytest.approx((0, -0.1, 0.02), abs=0.01)
    assert studio.changes() == [("moved", "blue box", "external"), ("moved", "red block", "carried")]


@pytest.mark.parametrize("fps", RATES)
def test_a_cover_set_down_elsewhere_leaves_its_load_behind(fps):
    studio = covered(fps)
    studio.put("blue box", 0, -0.1)
    studio.play(2)
    assert studio.the("red block").state == "visible"
    assert not [change for change in studio.changes() if change[1] == "red block"]


@pytest.mark.parametrize("fps", RATES)
def test_a_thing_taken_from_under_its_cover_is_missing_once_uncovered(fps):
    studio = covered(fps)
    del studio.things["red block"]
    studio.play()
    assert studio.the("red block").state == "occluded"
    studio.slide({"blue box": (0, 0, 0.12)}, 0.5)
    studio.play(2)
    assert ("missing", "red block", "unobserved") in studio.changes()
    assert studio.now.confidence(studio.the("red block")) == 0


def test_a_thing_dropped_into_a_deep_bin_goes_where_the_bin_goes():
    studio = Studio()
    studio.put("red block", 0, 0.1, 0.16, size=(0.03, 0.03, 0.03))
    studio.put("blue bin", 0, 0.1, size=(0.07, 0.07, 0.13), hollow=True)
    studio.play()
    studio.slide({"red block": (0, 0, -0.156)})
    studio.play(1.5)
    studio.slide({"red block": (0, -0.2, 0), "blue bin": (0, -0.2, 0)})
    studio.play()
    assert studio.relations() == {("red block", "inside", "blue bin")}
    assert studio.the("red block").box.center == pytest.approx((0, -0.1, 0.02), abs=0.02)


def test_looking_away_and_blank_depth_are_no_evidence():
    studio = Studio()
    studio.put("red block", 0, 0)
    studio.play()
    seen, home = studio.the("red block").last_seen, studio.pose
    blank = replace(studio.shoot()[0].depth, depth_m=np.zeros((150, 200), np.float32))
    studio.play(3, depth=blank, detect=lambda found: [])
    assert (studio.the("red block").state, studio.the("red block").last_seen) == ("out_of_view", seen)
    studio.pose = looking((-0.45, 0.05, 0.45), (-0.5, 1, 0))
    studio.play(3)
    assert studio.the("red block").state == "out_of_view"
    studio.pose = home
    studio.play()
    assert studio.the("red block").state == "visible"
    assert not studio.events("moved", "missing", "occluded", "reappeared")


def test_what_one_camera_sees_is_visible_whatever_hides_it_from_another():
    studio = Studio()
    studio.put("red block", 0.05, 0)
    studio.play()
    studio.put("white book", -0.05, 0, size=(0.02, 0.2, 0.2))
    front, back = studio.pose, looking((0.5, 0.1, 0.4))
    for _ in range(8):
        for camera, studio.pose in (("back", back), ("main", front)):
            studio.play(0.1, camera=camera)
    assert studio.the("red block").state == "visible"
    assert len(studio.now.objects) == 2
    assert list(studio.now.observers) == ["main", "back"]
    assert not studio.events("moved", "missing", "occluded")


def test_an_ignored_arm_occludes_and_never_becomes_an_object():
    studio = Studio()
    studio.put("red block", 0.05, 0)
    studio.play()
    studio.put("white arm", -0.1, 0, 0.1, size=(0.1, 0.2, 0.1))
    studio.play(2, ignore=studio.shoot()[1][-1].mask)
    assert [(thing.name, thing.state) for thing in studio.now.objects.values()] == [("red block", "occluded")]


def test_what_a_cover_hid_goes_with_it_when_the_cover_is_found_elsewhere():
    studio = covered(10)
    studio.t += 10
    studio.put("blue box", 0.05, -0.15)
    studio.put("red block", 0.05, -0.15)
    studio.play(4)
    block = studio.the("red block")
    assert (block.state, block.inferred) == ("occluded", True)
    assert block.box.center == pytest.approx((0.05, -0.15, 0.02), abs=0.01)
    assert ("moved", "red block", "carried") in studio.changes()
