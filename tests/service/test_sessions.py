import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.service_api import Api, boxes, problem, until


def test_a_new_session_has_the_documented_defaults(api):
    response = api("POST", "/v1/sessions")
    session = response.json()
    assert response.status_code == 201
    assert (session["up"], session["profile"], session["pace"]) == ([0, 0, 1], "room", "live")
    assert (session["ttl_s"], session["as_of"], session["pending"], session["warnings"]) == (
        None,
        None,
        0,
        [],
    )
    assert session["frames"] == {"stored": 0, "applied": 0, "rejected": 0, "failed": 0, "retained": 0}
    assert api.session(session["id"]).get() == session


def test_auto_says_which_perception_it_chose(api):
    assert api.create(perception="auto", profile="tabletop").get()["perception"] == "geometric"


@pytest.mark.parametrize(
    ("body", "code", "named"),
    [
        ({"profil": "room"}, "invalid_request", "profil"),
        ({"up": [0, 0, 0]}, "invalid_request", "up"),
        ({"retain": {"fps": -1}}, "invalid_request", "retain.fps"),
        ({"ttl_s": "soon"}, "invalid_request", "ttl_s"),
        ({"perception": "sam3"}, "perception_unavailable", "CHRONOSTREAM_SAM3_MODEL"),
    ],
)
def test_bad_settings_are_refused_by_name(api, body, code, named):
    response = api("POST", "/v1/sessions", json=body)
    assert problem(response) == (422, code)
    assert named in response.json()["detail"]


@pytest.mark.parametrize(
    "body", [b"{", b'{"up": [NaN, 0, 1]}', b'{"name": "\\ud800"}', b'{"\\ud800": 1}', b"\xff"]
)
def test_broken_json_is_a_problem(api, body):
    response = api("POST", "/v1/sessions", {"Content-Type": "application/json"}, content=body)
    assert problem(response)[1] == "invalid_request"


def test_unknown_paths_methods_and_parameters_are_problems(api):
    assert problem(api("GET", "/v2")) == (404, "not_found")
    assert problem(api("PUT", "/v1/sessions")) == (405, "method_not_allowed")
    assert problem(api("GET", "/v1/sessions/nonsense/graph")) == (404, "session_not_found")
    assert problem(api.create()("GET", "/graph?att=3")) == (422, "invalid_request")


def test_a_patch_changes_only_what_it_names(api):
    session = api.create(name="kitchen", vocabulary=["mug"], ttl_s=900)
    patched = session("PATCH", "", json={"vocabulary": ["keys"]}).json()
    assert (patched["name"], patched["vocabulary"], patched["ttl_s"]) == ("kitchen", ["keys"], 900)
    assert session("PATCH", "", json={"ttl_s": None}).json()["ttl_s"] is None
    assert problem(session("PATCH", "", json={"up": [0, 1, 0]})) == (422, "invalid_request")


def test_sessions_are_paged_newest_first(start_server):
    api = Api(start_server())
    ids = [api.create().id for _ in range(3)]
    first = api("GET", "/v1/sessions?limit=2").json()
    second = api("GET", "/v1/sessions", params={"limit": 2, "after": first["cursor"]}).json()
    assert [session["id"] for session in first["sessions"] + second["sessions"]] == ids[::-1]
    assert (first["more"], second["more"]) == (True, False)


def test_a_retry_with_the_same_key_creates_nothing_more(api):
    def post(path, key, body):
        return api("POST", f"/v1/sessions{path}", {"Idempotency-Key": key}, json=body)

    first, again, other = (post("", key, {"name": "a"}).json()["id"] for key in ("k1", "k1", "k2"))
    assert first == again != other
    assert problem(post("", "k1", {"name": "b"})) == (409, "idempotency_conflict")
    tickets = f"/{first}/tickets"
    assert post(tickets, "k1", {"ttl_s": 60}).json() == post(tickets, "k1", {"ttl_s": 60}).json()
    assert problem(post(tickets, "k1", {"ttl_s": 61})) == (409, "idempotency_conflict")


def test_deleting_a_session_closes_its_streams(start_server, store_settings):
    session = Api(start_server(**store_settings)).create()
    with session.stream(run="a") as stream:
        stream.ask(boxes(1, cup=[0, 0, 0]))
        assert session("DELETE", "").status_code == 204
        assert stream.close_code() == 4404
    assert problem(session("GET", "/graph")) == (404, "session_not_found")
    with session.stream(run="a") as stream:
        assert stream.close_code() == 4404


def test_an_idle_session_expires(api):
    brief, lasting = api.create(ttl_s=0.2), api.create()
    until(lambda: brief("GET", "").status_code == 404)
    assert lasting.get()["id"] == lasting.id


def test_metrics_count_frames_and_name_no_session(api):
    def sample(text, name, **labels):
        families = text_string_to_metric_families(text)
        return sum(s.value for f in families for s in f.samples if (s.name, s.labels) == (name, labels))

    before, session = api("GET", "/metrics").text, api.create()
    session.send(boxes(1, cup=[0, 0, 0]), boxes(1, cup=[0, 0, 0]))
    session.get("/graph")
    api("GET", f"/no/such/{session.id}")
    after = api("GET", "/metrics").text
    for outcome in ("stored", "duplicate", "applied"):
        counts = [sample(text, "chronostream_frames_total", outcome=outcome) for text in (before, after)]
        assert counts[1] > counts[0]
    assert sample(after, "chronostream_request_seconds_count", route="get_graph", status="200")
    assert session.id not in after


def test_a_ticket_asked_for_with_no_body_may_only_read(api):
    assert api.create()("POST", "/tickets").json()["scopes"] == ["read"]
