"""Late inputs, stray times and restarted clocks, as a client meets them."""

import time

import pytest

from tests.support.service_api import block_detection, boxes, mark, rgbd


def centers(graph):
    return {thing["label"]: tuple(thing["box"]["center"]) for thing in graph["objects"]}


def cup(seq, t, x, **more):
    frame = boxes(seq, t, cup=[x, 0, 0]) | more
    frame["detections"][0]["track"] = "the cup"
    return frame


def test_a_device_that_was_offline_is_heard_and_overrules_nothing(api):
    session = api.create()
    session.send(*(cup(t, t, 0 if t < 5 else 2) for t in range(12)), run="robot")
    session.send({"type": "label", "seq": 20, "t": 11, "object": "o1", "name": "my cup"}, run="robot")
    session.send(
        boxes(1, 3, cup=[0, 0, 0], keys=[5, 5, 0]) | {"camera": "glasses"},
        {"type": "label", "seq": 2, "t": 3, "object": "o1", "name": "some cup", "label": "mug"},
        mark(3, 3, "back then"),
        {
            "type": "correction",
            "seq": 4,
            "t": 3,
            "new_from_old": {"position": [0, 0, 0], "quaternion_xyzw": [0, 0, 0, 1]},
        },
        run="glasses",
    )

    graph = session.get("/graph")
    assert (graph["as_of"], centers(graph)) == (11, {"mug": (2, 0, 0), "keys": (5, 5, 0)})
    assert [(thing["name"], thing["last_seen"]) for thing in graph["objects"]] == [
        ("my cup", 11),
        ("keys", 3),
    ]
    assert centers(session.get("/graph", at="back then")) == {"cup": (0, 0, 0)}


def test_a_whole_late_upload_does_not_bring_back_what_has_gone_since(api):
    session = api.create(profile="tabletop")
    seen = {"detections": [block_detection()]}
    bare = {"detections": [], "depth": rgbd(0)["depth"] | {"data": (600).to_bytes(2, "little") * 19200}}
    session.send(*(rgbd(n, 100 + n / 2, **(seen if n < 4 else bare)) for n in range(20)))
    before = session.get("/graph")["objects"], session.get("/events")["events"]
    assert [thing["state"] for thing in before[0]] == ["missing"]

    session.send(*(rgbd(n, 50 + n / 2, camera="phone", **seen) for n in range(8)), run="b")

    assert (session.get("/graph")["objects"], session.get("/events")["events"]) == before
    assert session.get()["frames"]["applied"] == 28


@pytest.mark.parametrize("stray", [mark(70, 3500), cup(70, 3500, 0), cup(70, 140, 0)], ids=str)
def test_one_stray_time_does_not_capture_the_clock(api, stray):
    session = api.create()
    session.send(*(cup(t, t, 0) for t in range(70)), stray)
    assert session.get("/graph", at=200)["final"] is False

    session.send(*(cup(t + 1, t, 0 if t < 150 else 2) for t in range(70, 160)))

    graph = session.get("/graph")
    assert (graph["as_of"], centers(graph), graph["objects"][0]["last_seen"]) == (
        159,
        {"cup": (2, 0, 0)},
        159,
    )
    assert [event["type"] for event in session.get("/events")["events"]] == ["appeared", "moved"]
    for at in (30, 69, 145):
        then = session.get("/graph", at=at)
        assert (then["as_of"], then["final"], centers(then)) == (at, True, {"cup": (0, 0, 0)})


def test_a_first_time_in_milliseconds_is_refused_with_its_fix(api):
    session, now = api.create(), time.time()
    with session.stream(run="a") as stream:
        reply = stream.ask(cup(1, now * 1000, 0))
        assert (reply["code"], "milliseconds" in reply["detail"]) == ("clock_jump", True)
        assert "clock_jump" in session.warnings()
        assert stream.ask(cup(2, now, 0))["type"] == "ack"
    assert (session.get()["as_of"], session.warnings()) == (now, set())


@pytest.mark.parametrize(("first", "true"), [(5_000_000, 5000), (0, 1_790_000_000)])
def test_two_frames_that_agree_outvote_a_first_one(api, first, true):
    session = api.create()
    replies = [
        session.post(cup(seq, t, 0)).status_code for seq, t in enumerate([first, true, true + 1, true + 2])
    ]

    assert replies == [200, 422, 200, 200]
    graph = session.get("/graph")
    assert (graph["as_of"], [thing["last_seen"] for thing in graph["objects"]]) == (true + 2, [true + 2])
    assert session.get("/events")["events"][0]["t"] <= true + 1


def test_a_device_that_restarts_at_zero_is_warned_and_goes_on_from_the_sessions_clock(api):
    session = api.create()
    session.send(*(cup(n, 600 + n, 0) for n in range(3)))
    with session.stream(run="after the restart") as stream:
        assert [stream.ask(cup(t, t, 0))["code"] for t in range(4)] == ["clock_jump"] * 4
        (warning,) = session.get()["warnings"]
        assert (warning["code"], "as_of" in warning["message"]) == ("clock_jump", True)
        assert stream.ask(cup(4, session.get()["as_of"] + 4, 0))["type"] == "ack"
    assert session.warnings() == set()


def test_old_frames_that_are_sent_again_are_duplicates(api):
    session, frames = api.create(), [cup(t, t, 0) for t in range(20)]
    session.send(*frames)
    session.send(*frames)
    assert (session.get()["frames"]["stored"], session.warnings()) == (20, set())


def test_recordings_of_two_past_days_go_in_at_once_but_not_one_of_tomorrow(api):
    session, now = api.create(), time.time()
    session.send(*(cup(n, now - 86400 * (3 - n), 0) for n in range(3)))
    assert session.post(cup(3, now + 86400, 0)).json()["code"] == "clock_jump"
