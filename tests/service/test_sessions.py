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
    patched = session("PATCH", "", json={"ttl_s": None, "vocabulary": None}).json()
    assert (patched["name"], patched["vocabulary"], patched["ttl_s"]) == ("kitchen", ["keys"], None)
    assert problem(session("PATCH", "", json={"up": [0, 1, 0]})) == (422, "invalid_request")


def test_null_means_left_out_at_any_depth_unless_it_is_misspelt(api):
    session = api.create(up=None, retain={"fps": None})
    session.send(boxes(1, cup=[0, 0, 0], tray=[1, 0, 0]))
    cup = {"noun": "cup", "among": None, "conditions": [{"test": "seen", "negated": None}]}
    goal = {"relations": [{"type": "on", "subject": "cup", "object": "tray", "position": None}]}
    for body in (
        {"op": "count", "object": cup, "question": None, "wait_s": None, "engine": None},
        {"op": None, "question": "How many cups are there?", "frames": {"policy": None}},
    ):
        assert session("POST", "/query", json=body).json()["value"] == 1
    unset = {"max_attempts": None, "planner": None, "robot": {"max_width_m": None}}
    task = session("POST", "/tasks", json={"goal": goal, **unset}).json()
    assert (task["max_attempts"], task["planner"]) == (3, "auto")
    assert session("POST", f"/tasks/{task['id']}/next", json={"wait_s": None}).status_code == 200
    for path, body, named in (
        ("/query", {"op": "count", "object": {"nuon": None}}, "nuon"),
        ("/tasks", {"goal": goal, "max_atempts": None}, "max_atempts"),
        ("/tasks", {"goal": None}, "goal: it is required"),
        ("/tasks", {"goal": {"restore": "never"}}, "goal.restore: "),
    ):
        assert named in session("POST", path, json=body).json()["detail"]


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ({"question": "where", "at": True}, ["at"]),
        ({"question": "where", "observer": {"position": [0, 0, 0]}}, ["observer.forward"]),
        ({"op": "count", "object": {"among": [{"Noun": "cup"}]}}, ["object.among.0.Noun"]),
        ({"op": "count", "unit": "ell", "wait_s": -1}, ["unit", "wait_s"]),
    ],
)
def test_a_field_of_several_types_is_named_as_the_client_wrote_it(api, body, named):
    detail = api.create()("POST", "/query", json=body).json()["detail"]
    assert [sentence.partition(": ")[0] for sentence in detail.split(". ")] == named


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
