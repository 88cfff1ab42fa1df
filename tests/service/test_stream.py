import base64
import json
from contextlib import closing

import numpy as np
import pytest
import zstandard
from websockets.exceptions import ConnectionClosed

from chronostream_service.embedded import running
from chronostream_service.server import Server
from chronostream_service.settings import Settings
from tests.support.client_fixtures import Link
from tests.support.service_api import (
    INTRINSICS,
    Api,
    block_detection,
    boxes,
    depth,
    encoded,
    mark,
    picture,
    problem,
    rgbd,
)


def test_hello_tells_a_run_where_it_stands_and_a_resend_is_not_applied(api):
    session = api.create()
    with session.stream(run="a") as stream:
        hello = stream.next("hello")
        assert (hello["protocol"], hello["last_seq"], hello["last_t"]) == (1, None, None)
        assert stream.ask(rgbd(0)) == {"type": "ack", "seq": 0}
        stream.ask(rgbd(7))
    with session.stream(run="a") as stream:
        hello = stream.next("hello")
        assert (hello["last_seq"], hello["last_t"]) == (7, 0.7)
        assert [stream.ask(rgbd(seq)).get("duplicate") for seq in (0, 7, 8)] == [True, True, None]
    session.send(rgbd(7), run="b")
    assert session.get()["frames"].items() >= {"stored": 4, "applied": 4}.items()


def matrix(*rows):
    return {"matrix": [*rows, [0, 0, 0, 1]]}


BAD_MESSAGES = [
    ({"pose": {"position": [float("nan"), 0, 0], "quaternion_xyzw": [0, 0, 0, 1]}}, "bad_pose", "position"),
    ({"pose": {"position": [0, 0, 0], "quaternion_xyzw": [0, 0, 0, 0]}}, "bad_pose", "normalise"),
    ({"pose": matrix([2, 0, 0, 0], [0, 2, 0, 0], [0, 0, 2, 0])}, "bad_pose", "rigid"),
    ({"pose": matrix([-1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0])}, "bad_pose", "left-handed"),
    ({"pose": {"matrix": [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [1, 2, 3, 1]]}}, "bad_pose", "transpose"),
    ({"axes": None}, "invalid_message", "axes"),
    ({"depth": depth(data=b"12")}, "bad_depth", "38400"),
    ({"depth": depth(scale_m=None)}, "invalid_message", "depth.scale_m"),
    ({"depth": depth(encoding="u16+zstd", data=zstandard.compress(bytes(10**7)))}, "bad_depth", "10000000"),
    ({"depth": depth(encoding="png16", data=block_detection()["mask"])}, "bad_depth", "16 bits"),
    ({"depth": depth(intrinsics=INTRINSICS | {"width": 9000, "height": 9000})}, "too_large", "pixels"),
    ({"color": {"data": picture()[:-40]}}, "bad_image", "cut short"),
    ({"color": {"data": b"http://localhost/a.jpg"}}, "bad_image", "not a JPEG"),
    ({"color": {"data": picture(), "intrinsics": INTRINSICS | {"height": 90}}}, "bad_image", "shape"),
    ({"detections": [{"label": "a", "mask": encoded(np.ones((9, 9), np.uint8))}]}, "bad_image", "same size"),
    ({"detections": [{"label": "a", "box": [50, 50, 10, 10]}]}, "invalid_message", "width and height"),
    ({"detections": [{"label": "a", "box": [0, 0, 9, 9]}] * 5001}, "too_large", "5000"),
    ({"depth": depth(data=[0] * 19200)}, "too_large", "binary"),
    ({"colour": {}}, "invalid_message", "colour"),
    ({"type": "picture"}, "invalid_message", "frame"),
    ({"t": -10.0}, "clock_jump", "behind"),
    ({"t": 1.7e9}, "clock_jump", "seconds"),
]


def test_a_bad_message_is_refused_alone_with_its_fix(api):
    session = api.create()
    with session.stream(run="a") as stream:
        stream.ask(rgbd(0))
        for seq, (changes, code, fix) in enumerate(BAD_MESSAGES, 1):
            reply = stream.ask(rgbd(seq) | changes)
            assert (reply["type"], reply["seq"], reply["code"]) == ("rejected", seq, code), reply
            assert fix in reply["detail"], reply
        for garbage in (b"\xc1", b"\x93\x01\x02\x03", "text", b"\x91" * 5000):
            assert stream.ask(garbage).items() >= {"seq": None, "code": "invalid_message"}.items()
        assert stream.ask(rgbd(40))["type"] == "ack"
    counts = {"stored": 2, "applied": 2, "rejected": len(BAD_MESSAGES) - 1, "failed": 0}
    assert session.get()["frames"].items() >= counts.items()


def test_replies_keep_their_order_even_for_a_client_that_overruns_its_window(api):
    messages = [mark(seq, 0, "7" if seq % 10 == 3 else None) for seq in range(100)]
    with api.create().stream(run="a") as stream:
        for message in messages:
            stream.send(message)
        replies = [(reply["seq"], reply["type"]) for reply in (stream.reply() for _ in messages)]
    assert replies == [(seq, "rejected" if seq % 10 == 3 else "ack") for seq in range(100)]


def test_a_marks_name_is_unique_but_its_resend_is_a_duplicate(api):
    with api.create().stream(run="a") as stream:
        assert stream.ask(mark(1, name="turn 1"))["type"] == "ack"
        assert stream.ask(mark(1, name="turn 1"))["duplicate"]
        assert stream.ask(mark(2, name="turn 1"))["code"] == "duplicate_mark"


def test_an_optional_field_may_be_null(api):
    session = api.create(up=None, retain={"fps": None})
    found = {
        "label": "cup",
        "score": None,
        "box3d": {"center": [0, 0, 0], "size": [1, 1, 1], "quaternion_xyzw": None},
    }
    session.send(boxes(1) | {"camera": None, "keyframe": None, "tracking": None, "detections": [found]})
    assert len(session.get("/graph")["objects"]) == 1


def test_a_correction_must_keep_up(api):
    rolled = {"position": [0, 0, 0], "quaternion_xyzw": [0, 0.6, 0, 0.8]}
    correction = {"type": "correction", "seq": 1, "t": 0, "new_from_old": rolled}
    assert problem(api.create().post(correction)) == (422, "bad_pose")
    assert api.create(up=[0, 2, 0]).post(correction).status_code == 200


def test_frames_that_perception_cannot_use_bring_a_warning(api):
    session = api.create(perception="geometric", profile="tabletop")
    session.send(rgbd(1, depth=None, keyframe=True))
    assert "perception_needs_depth" in session.warnings()
    wide = {"data": encoded(np.zeros((90, 160, 3), np.uint8))}
    session.send(rgbd(2, color=wide, keyframe=True))
    assert session.warnings() & {"perception_needs_depth", "color_not_registered"} == {"color_not_registered"}


def test_damage_that_shows_only_in_decoding_fails_that_frame_with_a_warning(api):
    cut = depth(encoding="u16+zstd", data=zstandard.compress(depth()["data"])[:-9])
    session = api.create()
    with session.stream(run="a") as stream:
        stream.send(rgbd(1, depth=cut))
        assert stream.next("warning")["code"] == "frame_failed"
        stream.ask(rgbd(2))
    assert session.get()["frames"].items() >= {"stored": 2, "applied": 1, "failed": 1}.items()


def test_inputs_takes_the_same_messages_as_json_or_msgpack(api):
    session = api.create(profile="tabletop")
    message = rgbd(1, detections=[block_detection()])
    text = json.dumps(message, default=lambda data: base64.b64encode(data).decode())
    response = session("POST", "/inputs?run=a", {"Content-Type": "application/json"}, content=text)
    assert response.json() == {"type": "ack", "seq": 1}
    assert session.post(message).json()["duplicate"]
    assert problem(session.post(rgbd(2, depth=depth(data=b"")))) == (422, "bad_depth")
    assert problem(session("POST", "/inputs", json=mark(3))) == (422, "invalid_request")
    assert [thing["label"] for thing in session.get("/graph")["objects"]] == ["block"]


def test_events_are_pushed_and_resume_after_an_id(api):
    session = api.create()
    with session.stream() as listener:
        listener.next("hello")
        session.send(boxes(1, cup=[0, 0, 0]))
        (first,) = listener.next("events")["events"]
    session.send(boxes(2, lamp=[3, 0, 0]))
    with session.stream(after=first["id"]) as listener:
        assert [first, *listener.next("events")["events"]] == session.get("/events")["events"]


def test_heartbeats_come_and_an_oversized_message_closes_with_1009(start_server, monkeypatch):
    monkeypatch.setattr("chronostream_service.gateway.stream.HEARTBEAT_S", 0.05)
    session = Api(start_server(max_message_bytes=1000)).create()
    assert problem(session.post(rgbd(1))) == (413, "too_large")
    with session.stream(run="a") as stream:
        assert stream.next("hello")["max_message_bytes"] == 1000
        stream.next("heartbeat")
        stream.send(bytes(1001))
        assert stream.close_code() == 1009


def test_a_client_that_answers_no_ping_is_let_go(start_server, monkeypatch):
    monkeypatch.setattr("chronostream_service.http.hosting.PING_S", 0.05)
    monkeypatch.setattr("chronostream_service.http.hosting.PONG_TIMEOUT_S", 1)
    with closing(Link(start_server())) as link, Api(link.url).create().stream() as stream:
        stream.next("hello")
        link.deaf = True
        with pytest.raises(ConnectionClosed):
            stream.next()


def test_acks_wait_for_a_full_inbox_while_the_socket_is_still_read(redis_url):
    settings = Settings(port=0, store=redis_url, max_inbox_bytes=1)
    with running(Server(settings, "gateway")) as gateway:
        session = Api(gateway.url).create()
        with session.stream(run="a") as stream:
            for seq in range(10):
                stream.send(rgbd(seq))
            assert stream.reply()["seq"] == 0
            assert stream.socket.ping().wait(60)
            assert session.get("/graph", wait_s=0.1).items() >= {"pending": 1, "as_of": None}.items()
            assert session.warnings(wait_s=0) == {"no_mapper"}
            with pytest.raises(TimeoutError):
                stream.reply(timeout=0)
            with running(Server(settings, "mapper")):
                assert [stream.reply()["seq"] for _ in range(9)] == list(range(1, 10))
                assert session.get()["frames"]["applied"] == 10
