import json
import re
import socket

import httpx
import numpy as np
import pytest

from chronostream_client import Box3D, Detection, Frame, Intrinsics, Session
from chronostream_service.reasoning.settings import ModelSettings
from tests.support.needs import ROOT
from tests.support.pasts import camera_pose


def box(label, center, size):
    return {"label": label, "box3d": {"center": center, "size": size}}


def furnished(url):
    http = httpx.Client(base_url=url, timeout=120)
    session = http.post("/v1/sessions", json={"perception": "client"}).json()["id"]
    http.base_url = f"{url}/v1/sessions/{session}"
    pose = {"pose": {"matrix": camera_pose((0, 0, 1.5), 90).tolist()}, "axes": "opencv"}
    furniture = [box("couch", [-3, 0, 0.4], [1, 2, 0.8]), box("sink", [2, 0.5, 0.7], [0.4, 0.4, 0.2])]
    messages = [
        {"type": "frame", "detections": furniture, **pose},
        {"type": "mark", "name": "before tidying"},
        {"type": "frame", "detections": [box("table", [0, 3, 0.4], [1, 1, 0.8])], **pose},
    ]
    for seq, message in enumerate(messages):
        http.post(
            "/inputs", params={"run": "r"}, json={"seq": seq, "t": 10.0 + seq, **message}
        ).raise_for_status()
    return http


@pytest.fixture(scope="module")
def session(server_url):
    http = furnished(server_url)
    yield http
    http.close()


def ask(session, **body):
    return session.post("/query", json={"wait_s": 100, **body}).raise_for_status().json()


def test_typed_and_english_questions_agree(session):
    typed = ask(session, op="distance", object="sofa", to="sink")
    assert typed == ask(session, question="How far is the sofa from the sink?")
    assert (typed["status"], typed["value"], typed["unit"]) == ("answered", 4.3, "m")
    assert (typed["engine"], typed["as_of"], typed["final"], typed["pending"]) == ("geometry", 12, False, 0)
    assert len(typed["evidence"]["objects"]) == 2


def test_values_keep_their_json_types(session):
    values = [
        ask(session, op=op, object="couch")["value"] for op in ("count", "exists", "where", "direction")
    ]
    assert json.dumps(values) == '[1, true, [-3.0, 0.0, 0.4], "left"]'


@pytest.mark.parametrize("at", [11, "11", "before tidying"])
def test_an_earlier_read_is_final_and_knows_nothing_later(session, at):
    for body in ({"op": "count"}, {"question": "How many objects are there?"}):
        answer = ask(session, at=at, **body)
        assert (answer["value"], answer["as_of"], answer["final"]) == (2, 11, True)


def test_observer_and_options(session):
    about = {
        "observer": {"position": [0, 0, 1], "forward": [0, -1, 0]},
        "options": ["A. left", {"text": "B. right"}],
    }
    assert ask(session, op="direction", object="couch", **about)["choice"] == 1
    assert ask(session, question="Is the couch to my left or right?", **about)["choice"] == 1


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ({}, "question"),
        ([], "question"),
        ({"op": "levitate"}, "distance"),
        ({"op": "distance"}, "object"),
        ({"op": "count", "colour": "red"}, "colour"),
        ({"op": "count", "object": {"noun": "cup", "colour": "red"}}, "colour"),
        ({"op": "count", "question": "how many?"}, "question"),
        ({"question": "  "}, "question"),
        ({"op": "count", "object": json.loads('{"among": [' * 13 + '"cup"' + "]}" * 13)}, "nested"),
    ],
)
def test_a_bad_request_names_its_fault(session, body, named):
    reply = session.post("/query", json=body)
    assert (reply.status_code, reply.json()["code"]) == (422, "invalid_request")
    assert named in reply.json()["detail"]


def test_without_a_model_geometry_abstains(session):
    answer = ask(session, question="Is this a cosy room?")
    assert (answer["status"], answer["value"], answer["engine"]) == ("unsupported", None, "geometry")


def test_every_listed_and_documented_example_runs(session, server_url):
    listed = [entry["example"] for entry in httpx.get(f"{server_url}/v1/operations").json()["operations"]]
    page = (ROOT / "docs/questions.md").read_text()
    for example in listed + [
        json.loads(block) for block in re.findall(r"```json\n(.*?)```", page, re.DOTALL)
    ]:
        assert ask(session, **example)["status"] in ("answered", "unknown"), example
    assert all(f"`{example['op']}`" in page for example in listed)


def test_the_map_is_a_picture_of_the_moment_asked_for(session):
    now, then = session.get("/map.png"), session.get("/map.png", params={"at": "before tidying"})
    assert now.headers["content-type"] == "image/png" and now.content.startswith(b"\x89PNG")
    assert then.content.startswith(b"\x89PNG") and then.content != now.content


def test_with_the_model_down_only_what_needs_it_is_refused(start_server):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        model = ModelSettings(model_url=f"http://127.0.0.1:{deaf.getsockname()[1]}/v1", model="none")
        session = furnished(start_server(model=model))
        assert ask(session, question="Where is the couch?")["status"] == "answered"
        assert ask(session, question="Where is the piano?", engine="geometry")["status"] == "unknown"
        assert ask(session, op="where", object="piano")["status"] == "unknown"
        for body in (
            {"question": "Where is the piano?"},
            {"question": "Is this a cosy room?"},
            {"question": "Where is the couch?", "engine": "model"},
        ):
            assert session.post("/query", json=body).status_code == 503, body
        session.close()


def test_a_null_takes_its_fields_default(session):
    unset = dict.fromkeys(["options", "at", "engine", "wait_s", "frames", "context", "force"])
    assert session.post("/query", json={"question": "how big is the couch", **unset}).json()["value"] == 2


def test_it_is_what_the_same_conversation_was_last_about(session):
    ask(session, question="where is the sofa", conversation="a")
    ask(session, question="where is the sink", conversation="b")
    assert ask(session, question="how tall is it", conversation="a")["value"] == 0.8
    assert ask(session, question="how tall is it", conversation="b")["value"] == 0.2
    assert ask(session, question="how tall is it")["status"] == "unsupported"
    ask(session, question="where is the piano", conversation="a")
    assert ask(session, question="how tall is it", conversation="a")["status"] == "unsupported"


def test_calendar_words_follow_the_sessions_time_zone(server_url):
    noon_utc = 1_700_049_600
    with Session.create(server_url, perception="client", timezone="Asia/Tokyo") as session:
        for hours in range(21):
            x = 0 if hours < 2 else 3
            keys = Detection("keys", track="my-keys", box3d=Box3D((x, 0, 1), (0.1, 0.1, 0.1)))
            session.send(Frame(noon_utc + 3600 * hours, detections=[keys]))
        assert session.ask("where were my keys yesterday at 10pm").value == [0, 0, 1]
        assert "today at 00:00" in session.ask("when did the keys move").text
        assert session.update(timezone="UTC").timezone == "UTC"
        assert session.ask("where were my keys yesterday at 10pm").value == [3, 0, 1]
    refused = httpx.post(f"{server_url}/v1/sessions", json={"timezone": "../../etc/passwd"})
    assert refused.status_code == 422 and "IANA" in refused.text


def test_an_answer_carries_the_warnings_that_bear_on_it(server_url, session):
    assert ask(session, question="is there a sink")["warnings"] == []
    with Session.create(server_url, perception="client") as unposed:
        unposed.send(
            Frame(
                0.0,
                depth=np.ones((48, 64), np.float32),
                depth_scale_m=1.0,
                intrinsics=Intrinsics(50, 50, 32, 24, 64, 48),
            )
        )
        unposed.label("nothing of the kind", "a name")
        assert [warning.code for warning in unposed.ask("is there a sink").warnings] == ["no_pose"]
