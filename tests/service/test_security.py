import json

import pytest
from websockets.exceptions import InvalidStatus

from chronostream_lab.bench.processes import Role
from chronostream_service.embedded import embedded_server
from tests.support.service_api import Api, boxes, mark, problem, until

KEYS = "acme:acme-key, acme:spare-key, rival:rival-key"
PAGE = "http://localhost:5173"


@pytest.fixture(scope="module")
def url():
    with embedded_server(api_keys=KEYS, cors_origins=PAGE + "/") as url:
        yield url


def ticket_for(session, *scopes, ttl_s=600):
    return session("POST", "/tickets", json={"scopes": scopes, "ttl_s": ttl_s}).json()["ticket"]


@pytest.mark.parametrize("key", [None, "acme-ke", "acme", "cst1.nonsense"])
def test_without_a_good_key_only_health_answers(url, key):
    session = Api(url, key).session(Api(url, "acme-key").create().id)
    assert problem(Api(url, key)("POST", "/v1/sessions")) == (401, "unauthorized")
    assert problem(session("GET", "/graph")) == (401, "unauthorized")
    with session.stream(run="a") as stream:
        assert stream.close_code() == 4401
    assert Api(url, key)("GET", "/readyz").status_code == 200


def test_every_session_route_hides_another_tenants_session(url):
    ours = Api(url, "acme-key").create()
    assert Api(url, "spare-key").session(ours.id).get()["id"] == ours.id
    rival, paths = Api(url, "rival-key"), Api(url)("GET", "/openapi.json").json()["paths"]
    for path in (path for path in paths if "{session_id}" in path):
        filled = path.format_map(
            {"session_id": ours.id} | dict.fromkeys(("object", "number", "task", "action", "ticket"), 1)
        )
        for method in paths[path]:
            assert problem(rival(method, filled, json={})) == (404, "session_not_found"), (method, path)
            assert problem(Api(url)(method, filled, json={})) == (401, "unauthorized"), (method, path)
    assert rival("GET", "/v1/sessions").json()["sessions"] == []
    with rival.session(ours.id).stream(run="a") as stream:
        assert stream.close_code() == 4404


def test_tenants_do_not_share_idempotency_keys(url):
    made = [
        Api(url, key)("POST", "/v1/sessions", {"Idempotency-Key": "1"}) for key in ("acme-key", "rival-key")
    ]
    assert made[0].json()["id"] != made[1].json()["id"]
    Api(url, "rival-key").session(made[1].json()["id"])("DELETE", "")


def test_a_ticket_gives_its_scopes_on_its_session_and_no_more(url):
    session, other = Api(url, "acme-key").create(), Api(url, "acme-key").create()
    reader, writer = (Api(url, ticket_for(session, scope)) for scope in ("read", "stream"))
    assert writer.session(session.id).post(boxes(1, cup=[0, 0, 0])).status_code == 200
    assert len(Api(url).session(session.id).get("/graph", ticket=ticket_for(session, "read"))["objects"]) == 1
    refused = [
        writer.session(session.id)("GET", "/graph"),
        reader.session(session.id).post(mark(2)),
        reader.session(session.id)("DELETE", ""),
        reader.session(session.id)("POST", "/tickets", json={"scopes": ["act"]}),
        reader("GET", "/v1/sessions"),
    ]
    assert {problem(response) for response in refused} == {(403, "forbidden")}
    assert problem(reader.session(other.id)("GET", "/graph")) == (404, "session_not_found")
    with reader.session(session.id).stream(run="a") as stream:
        assert stream.close_code() == 4401


def test_a_ticket_that_is_altered_or_expired_is_refused(url):
    session = Api(url, "acme-key").create()
    spliced = ticket_for(session, "read").rpartition(".")[0] + "." + ticket_for(session, "act").split(".")[2]
    assert problem(Api(url, spliced).session(session.id)("GET", "")) == (401, "unauthorized")
    brief = Api(url, ticket_for(session, "read", ttl_s=0.5)).session(session.id)
    with brief.stream() as stream:
        assert stream.close_code() == 4401
    assert "expired" in brief("GET", "").json()["detail"]


def test_a_ticket_is_revoked_alone_or_with_all_the_others(url):
    session = Api(url, "acme-key").create()
    issued = [session("POST", "/tickets", json={"scopes": ["read", "stream"]}).json() for _ in range(2)]
    leaked, kept = (Api(url, each["ticket"]).session(session.id) for each in issued)
    assert problem(leaked("DELETE", f"/tickets/{issued[1]['id']}")) == (403, "forbidden")
    with leaked.stream(run="a") as ended, kept.stream(run="b") as spared:
        assert ended.ask(mark(1))["type"] == "ack"
        assert session("DELETE", f"/tickets/{issued[0]['id']}").status_code == 204
        assert ended.close_code() == 4401
        assert problem(leaked("GET", "/graph")) == (401, "unauthorized")
        assert spared.ask(mark(2))["type"] == "ack"

        assert session("DELETE", "/tickets").status_code == 204
        assert spared.close_code() == 4401
    assert {problem(each("GET", "")) for each in (leaked, kept)} == {(401, "unauthorized")}
    assert Api(url, ticket_for(session, "read")).session(session.id).get()["id"] == session.id


def test_a_ticket_dies_with_the_key_that_issued_it(tmp_path):
    with embedded_server(api_keys=KEYS, data=tmp_path) as url:
        id = Api(url, "acme-key").create().id
        tickets = [ticket_for(Api(url, key).session(id), "read") for key in ("acme-key", "spare-key")]
    with embedded_server(api_keys="acme:spare-key, acme:new-key", data=tmp_path) as url:
        assert [Api(url, each).session(id)("GET", "").status_code for each in tickets] == [401, 200]


def test_only_listed_pages_may_read_replies_and_errors(url):
    def allowed(origin, method="GET", **headers):
        response = Api(url)(method, "/v1/sessions", {"Origin": origin, **headers})
        return response.headers.get("access-control-allow-origin")

    assert allowed(PAGE) == allowed(PAGE, "OPTIONS", **{"Access-Control-Request-Method": "DELETE"}) == PAGE
    assert allowed("http://localhost:9") is None


def test_with_no_keys_a_web_page_cannot_reach_the_server(api):
    session = api.create()
    assert problem(session("GET", "", {"Host": "rebound.invalid"})) == (403, "forbidden_host")
    for origin in ("http://page.invalid", "null", PAGE):
        assert problem(api("POST", "/v1/sessions", {"Origin": origin})) == (403, "forbidden_origin")
    with pytest.raises(InvalidStatus), session.stream("http://page.invalid", run="a"):
        pass
    assert session("GET", "", {"Origin": api.url}).status_code == 200
    assert session("GET", "", {"Host": "[::1]:8400"}).status_code == 200


def test_logs_are_json_with_request_ids_and_hold_no_secret(tmp_path):
    with Role("serve", tmp_path, data=tmp_path, api_keys=KEYS, log_level="debug") as server:
        session = Api(server.url, "acme-key").create()
        ticket = ticket_for(session, "read", "stream")
        guest = Api(server.url).session(session.id)
        with guest.stream(ticket=ticket, run="a") as stream:
            stream.next("hello")
        response = guest("GET", "/graph", {"X-Request-ID": "trace-7"}, params={"ticket": ticket})
        assert response.headers["x-request-id"] == "trace-7"
        until(lambda: "trace-7" in server.log.read_text())
    log = server.log.read_text()
    assert "acme-key" not in log
    assert ticket.split(".")[2] not in log
    (line,) = (json.loads(line) for line in log.splitlines() if "trace-7" in line)
    assert line.items() >= {"request_id": "trace-7", "route": "get_graph", "status": 200}.items()
