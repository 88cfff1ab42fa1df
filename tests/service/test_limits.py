import re

import pytest

from chronostream_service.decoding import messages
from chronostream_service.embedded import embedded_server
from chronostream_service.settings import Settings
from tests.support.needs import ROOT
from tests.support.service_api import Api, block_detection, boxes, mark, problem, rgbd

JSON = {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def url():
    limits = {"max_body_bytes": 1_000_000, "max_objects": 2}
    limits |= {"max_sockets": 1, "max_sessions": 2, "max_session_bytes": 20_000}
    with embedded_server(api_keys=",".join(f"t{n}:key{n}" for n in range(9)), **limits) as url:
        yield url


def test_a_body_is_bounded_in_size_values_and_depth(url):
    def post(content):
        return problem(Api(url, "key0")("POST", "/v1/sessions", JSON, content=content))

    assert post(bytes(1_000_001)) == post(iter([bytes(600_000)] * 2)) == (413, "too_large")
    assert post(b"[" + b"[]," * messages.MAX_VALUES + b"0]") == (413, "too_large")
    assert post(b"[" * 40 + b"]" * 40) == (422, "too_deep")
    assert Api(url, "key0").create(name='\\"' + "[" * 100).get()["name"].endswith("[" * 100)


def test_masks_are_bounded_together_before_any_is_decoded(url, monkeypatch):
    monkeypatch.setattr(messages, "MAX_MASK_PIXELS", 40_000)
    response = Api(url, "key1").create().post(rgbd(1, detections=[block_detection()] * 3))
    assert problem(response) == (413, "too_large")


def test_a_memory_holds_no_more_objects_than_allowed(url):
    session = Api(url, "key2").create()
    session.send(boxes(1, a=[0, 0, 0], b=[2, 0, 0], c=[4, 0, 0]))
    assert len(session.get("/graph")["objects"]) == 2


def test_a_session_takes_so_many_cameras_and_origins_and_goes_on_with_those(url, monkeypatch):
    monkeypatch.setattr("chronostream_memory.fold.limits.MAX_CAMERAS", 2)
    monkeypatch.setattr("chronostream_memory.fold.limits.MAX_MAPS", 2)
    session = Api(url, "key6").create()
    names = [("a", "main"), ("b", "second"), ("c", "main"), ("b", "third"), ("a", "main")]
    session.send(*(boxes(seq) | {"camera": c, "origin": o} for seq, (c, o) in enumerate(names)))
    assert session.get()["frames"].items() >= {"applied": 3, "failed": 2}.items()
    assert session.warnings() >= {"too_many_cameras", "too_many_origins"}


def test_sessions_and_sockets_are_counted_for_each_tenant(url):
    first, _ = Api(url, "key3").create(), Api(url, "key3").create()
    assert problem(Api(url, "key3")("POST", "/v1/sessions")) == (429, "too_many_sessions")
    with first.stream(run="a") as held, Api(url, "key4").create().stream(run="a") as another_tenants:
        held.next("hello")
        another_tenants.next("hello")
        with first.stream(run="b") as extra:
            assert extra.close_code() == 1013


def test_a_full_session_refuses_inputs_and_can_still_be_read(url):
    session = Api(url, "key5").create()
    for seq in range(200):
        if (response := session.post(mark(seq, 0, f"mark {seq}".ljust(200, "!")))).status_code != 200:
            break
    assert problem(response) == (413, "session_full")
    assert len(session.get("/graph")["marks"]) == seq
    tickets = [session("POST", "/tickets", {"Idempotency-Key": str(n)}, json={}) for n in range(25)]
    assert (tickets[0].status_code, problem(tickets[-1])) == (201, (413, "session_full"))


def test_a_tenant_over_its_rate_is_told_when_to_return_and_others_go_on(start_server):
    url = start_server(api_keys="a:a,b:b", max_requests_per_s=0.001)
    assert Api(url, "a")("GET", "/v1/sessions").status_code == 200
    refused = Api(url, "a")("GET", "/v1/sessions")
    assert problem(refused) == (429, "rate_limited")
    assert int(refused.headers["retry-after"]) > 0
    assert Api(url, "b")("GET", "/v1/sessions").status_code == 200


def test_a_gateway_sheds_a_stream_before_it_outgrows_its_buffer(start_server):
    session = Api(start_server(max_buffered_bytes=10_000)).create()
    with session.stream(run="a") as stream:
        stream.send(rgbd(1))
        assert stream.close_code() == 1013
    session.send(mark(2))


def test_the_manual_lists_every_setting_and_no_other():
    manual = (ROOT / "docs" / "operations.md").read_text("utf-8")
    assert set(re.findall(r"^\| `([A-Z_]+)` ", manual, re.MULTILINE)) == set(
        map(str.upper, Settings.model_fields)
    )
