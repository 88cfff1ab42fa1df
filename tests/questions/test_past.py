import pytest

from tests.support.pasts import Story


@pytest.fixture
def walk():
    """Three turns along +x and back, from t = 100."""
    story = Story()
    story.stand(0, 0, 0)
    story.wait(1)
    story.bed = story.add("bed", (2, 2, 0.3))
    story.mark("turn 1")
    story.wait(4)
    story.stand(2, 0, 0)
    story.lamp = story.add("lamp", (5, 3, 0.3))
    story.wait(2)
    story.see(story.bed, seconds=1)
    story.stand(6, 0, 30)
    story.mark("turn 2")
    story.wait(4)
    story.stand(0.5, -0.5, 250)
    story.sink = story.add("sink", (0, -3, 0.9))
    story.mark("turn 3")
    return story


def test_any_operation_runs_at_an_earlier_time_however_that_is_given(walk):
    for at in (
        101,
        "turn 1",
        "Turn_1",
        {"elapsed_s": 2},
        {"ago_s": 10},
        {"turn": -2},
        {"sighting": "first", "of": "bed"},
    ):
        assert walk.value("count", at=at) == 1, at
        assert walk.value("direction", object="bed", at=at) == "front-left"
    assert walk.ask("where", object="sink", at="turn 2").status == "unknown"
    for at in ("lunch", {"elapsed_s": 60}, {"turn": 9}):
        assert walk.ask("count", at=at).status == "unknown"


def test_sightings(walk):
    assert walk.value("when", objects=["bed"]) == 108
    assert walk.value("when", objects=["bed"], answer="ago") == 4
    assert walk.value("when", objects=["bed"], which="first", answer="turn") == 1
    assert walk.value("when", objects=["bed"], answer="duration") == 1
    assert walk.value("when", objects=["bed", "lamp"], answer="turn") == 2
    assert walk.value("when", objects=["bed", "lamp"], answer="whether") is False
    assert walk.ask("when", objects=["lamp"], options=["0:01", "0:05", "0:12"]).choice == 1
    new = {"conditions": [{"test": "new", "since": {"turn": 0, "edge": "start"}}]}
    assert walk.ask("find", object=new, options=["bed", "sink", "lamp"]).choice == 1


def test_what_the_first_frame_shows_is_new_since_the_start_but_not_since_its_own_mark():
    story = Story()
    story.stand(0, 0, 0)
    story.add("bed", (2, 2, 0.3))
    story.mark("turn 1")
    story.wait(1)
    story.stand(1, 0, 0)
    story.add("lamp", (5, 3, 0.3))

    def new_since(moment):
        return story.value("count", object={"conditions": [{"test": "new", "since": moment}]})

    assert new_since("start") == new_since({"turn": 1, "edge": "start"}) == 2
    assert new_since("turn 1") == new_since({"turn": 1}) == new_since({"turn": 2, "edge": "start"}) == 1
    assert "bed" not in story.ask("changes", since="turn 1").text


def test_frames_after_the_last_mark_are_the_next_turn(walk):
    walk.wait(1)
    walk.stand(0, 0, 0)
    walk.add("tv", (1, 0, 1))
    assert walk.value("when", objects=["tv"], answer="turn") == 4


def test_turns_of_nearest_approach_and_of_a_shared_side(walk):
    assert walk.value("when", objects=["lamp"], event="nearest", answer="turn") == 2
    assert walk.value("when", objects=["sink"], event="nearest", answer="turn") == 3
    left = {"event": "holds", "conditions": [{"test": "left"}], "answer": "turn", "which": "first"}
    assert walk.value("when", objects=["bed", "lamp"], **left) == 1, "the lamp was there before it was seen"
    assert walk.value("when", objects=["bed", "sink"], **left) == 2


def test_the_observers_travel(walk):
    since = {"since": "turn 1", "at": "turn 2"}
    assert walk.value("travel", **since) == 6
    assert walk.value("travel", measure="direction", **since) == "front"
    assert walk.value("travel", measure="path") == pytest.approx(6 + 5.5227, abs=1e-3)
    assert walk.value("travel", measure="sense", **since) == "counterclockwise"
    assert walk.value("travel", measure="turn") == 110
    assert walk.value("travel", measure="turn", sense="counterclockwise") == 250
    assert (
        walk.ask("travel", measure="direction", since="turn 2", options=["Forward", "Backward"]).choice == 1
    )
    assert walk.ask("travel", measure="sense", options=["Counterclockwise", "Clockwise"]).choice == 1
    assert walk.ask("travel", measure="turn", options=["110° left", "110° right"]).choice == 1


def test_closer_or_farther(walk):
    assert walk.value("trend", objects=["lamp"], since="turn 2") == "farther"
    options = [
        "closer to the lamp and closer to the sink",
        "farther away from the sink and closer to the lamp",
        "closer to the sink and farther away from the lamp",
        "farther from both",
    ]
    assert walk.ask("trend", objects=["lamp", "sink"], since="turn 2", options=options).choice == 2


def test_revisits(walk):
    assert walk.value("visits") is True
    assert walk.value("visits", answer="count") == 2
    assert walk.value("visits", at="turn 2") is False
    assert walk.value("visits", place="lamp") is False


def test_what_happened_and_why(walk):
    walk.wait(2)
    walk.move(walk.lamp, (5, 0, 0.3), "external")
    answer = walk.ask("changes", since="turn 3")
    assert "lamp moved" in answer.text and answer.evidence.events == (4,)
    assert walk.value("changes", object="lamp", answer="cause") == "external"
    assert walk.value("changes", object="lamp", answer="origin") == [5, 3, 0.3]
    assert walk.value("changes", object="bed", answer="whether") is False
    assert walk.ask("changes", object="bed", answer="cause").status == "unknown"
    assert walk.value("travel", object="lamp") == 3
    assert walk.value("when", objects=["lamp"], event="moved") == 114
    assert walk.value("where", object="lamp", at={"before_move_of": "lamp"}) == [5, 3, 0.3]
    assert walk.value("find", object={"conditions": [{"test": "moved"}]}) == walk.lamp
