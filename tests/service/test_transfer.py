import pytest

from chronostream_service.embedded import running
from chronostream_service.history.layout import PAGE
from chronostream_service.server import Server
from chronostream_service.settings import Settings
from tests.support.service_api import Api, block_detection, boxes, mark, problem, rgbd


def contents(session):
    reads = [session.get(path) for path in ("/graph", "/events", "/frames")]
    info = {name: value for name, value in session.get().items() if name not in ("id", "created_at")}
    del info["stored_bytes"]
    return reads, session.get("/graph", at="mark 3"), session("GET", "/frames/0.jpg").content, info


def imported(api, archive, headers=None):
    response = api("POST", "/v1/imports", headers, content=archive)
    assert response.status_code == 201, response.text
    return api.session(response.json()["id"])


def test_a_session_moves_between_the_stores_and_carries_on(api, start_server, redis_url):
    original = api.create(profile="tabletop", name="bench")
    original.send(rgbd(0, detections=[block_detection()]), *(mark(n, n / 100) for n in range(1, PAGE + 9)))
    on_redis = imported(Api(start_server(store=redis_url)), original("GET", "/archive").content)
    assert on_redis.get()["stored_bytes"] == original.get()["stored_bytes"]
    assert contents(on_redis) == contents(original)
    assert on_redis.post(mark(5, 3)).json()["duplicate"]
    for session in (original, on_redis):
        session.send(rgbd(999, t=3, detections=[block_detection()]))
    assert contents(imported(api, on_redis("GET", "/archive").content)) == contents(original)


def test_inputs_that_still_wait_travel_too_and_a_retry_imports_once(api, redis_url):
    with running(Server(Settings(port=0, store=redis_url), "gateway")) as without_mapper:
        session = Api(without_mapper.url).create()
        session.send(boxes(1, cup=[0, 0, 0]))
        archive = session("GET", "/archive?wait_s=0").content
    first, again = (imported(api, archive, {"Idempotency-Key": session.id}) for _ in range(2))
    assert first.id == again.id
    assert first.get()["frames"].items() >= {"stored": 1, "applied": 1}.items()


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda whole: b"", "not a session's archive"),
        (lambda whole: whole[:-1], "cut short"),
        (lambda whole: whole[:31], "cut short"),
        (lambda whole: whole.replace(b"client", b"CLIENT"), "damaged"),
        (lambda whole: whole.replace(b"format 2", b"format 9"), "later release"),
    ],
)
def test_a_spoilt_archive_is_refused(api, spoil, said):
    response = api("POST", "/v1/imports", content=spoil(api.create()("GET", "/archive").content))
    assert problem(response) == (422, "bad_archive")
    assert said in response.json()["detail"]


def test_with_keys_only_listed_tenants_import_and_the_copy_is_theirs(start_server):
    url = start_server(api_keys="a:a,b:b", import_tenants="a")
    session = Api(url, "b").create()
    archive = session("GET", "/archive").content
    assert problem(Api(url, "b")("POST", "/v1/imports", content=archive)) == (403, "forbidden")
    assert Api(url, "a")("GET", "/v1/sessions").json()["sessions"] == []
    copy = imported(Api(url, "a"), archive)
    assert problem(Api(url, "b").session(copy.id)("GET", "")) == (404, "session_not_found")
