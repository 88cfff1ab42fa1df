"""Failover and resharding, on a real cluster and under a real Sentinel."""

import queue
import threading
from contextlib import closing

import pytest

from chronostream_lab.bench.processes import RedisServer, wait_until
from chronostream_service.store.redis.keys import session_key
from chronostream_service.store.redis.store import RedisStore
from chronostream_service.store.values import Caps, Entry, Head, StoreError
from tests.support import needs
from tests.support.service_api import Api, boxes, problem, until

ROOMY = Caps(10**9, 10**9, 10**9)


@pytest.fixture(autouse=True)
def brief_waits(monkeypatch):
    monkeypatch.setattr("chronostream_service.store.redis.replicas.WAIT_S", 0.3)


def primary_of(group, session):
    return group.primary_of(session_key(session, "head")) if len(group.nodes) > 2 else group.primaries()[0]


def eventually(request):
    """Its reply, once the store has stopped giving 503s."""
    return until(lambda: (reply := request()).status_code != 503 and reply)


@pytest.mark.parametrize("kind", ["cluster", "sentinels"])
def test_nothing_that_was_told_is_lost_with_a_primary_whose_replica_lags(kind, request, start_server):
    group = request.getfixturevalue(kind)
    api = Api(start_server(store=group.url))
    session = api.session(
        eventually(lambda: api("POST", "/v1/sessions", json={"perception": "client"})).json()["id"]
    )
    session.send(boxes(1, cup=[0, 0, 0]))
    replica = group.replica_of(primary := primary_of(group, session.id))
    with session.stream(run="a", after=1) as stream:
        stream.next("hello")
        # The replica stays alive, and can be promoted, but hears nothing more.
        replica("CONFIG", "SET", "masterauth", "wrong")
        replica("CLIENT", "KILL", "TYPE", "master")
        try:
            stream.send(boxes(2, cup=[0, 0, 0], lost=[1, 0, 0]))
            until(lambda: session.get("/graph")["as_of"] == 2)
            assert problem(session("GET", "/graph", params={"at": 1.5})) == (503, "store_unavailable")
            assert problem(session("GET", "/events")) == (503, "store_unavailable")
            assert problem(api("GET", "/readyz")) == (503, "not_ready")
            assert api("GET", "/readyz?writes=false").status_code == 200
            with pytest.raises(TimeoutError):
                stream.next("ack", "events", timeout=0.1)
            primary.kill()
        finally:
            replica("CONFIG", "SET", "masterauth", "")
    try:
        wait_until(lambda: replica("ROLE")[0] == "master", "the failover")
        assert eventually(lambda: session.post(boxes(3, cup=[0, 0, 0], kept=[2, 0, 0]))).status_code == 200
        events = eventually(lambda: session("GET", "/events")).json()["events"]
        assert [event["id"] for event in events] == list(range(1, len(events) + 1))
        assert {"cup", "kept"} <= {thing["label"] for thing in session.get("/graph")["objects"]}
    finally:
        primary.restart()


def test_sessions_spread_over_the_shards_and_survive_a_move(cluster):
    with closing(RedisStore(cluster.nodes[-1].url)) as store:
        sessions = [f"{number:020x}" for number in range(30)]
        for session in sessions:
            until(lambda: _succeeds(store.create, Head(session, "acme", 1.0, b""), 30))  # noqa: B023
        assert {primary_of(cluster, session) for session in sessions} == set(cluster.primaries())
        assert store.create(Head("one more", "acme", 1.0, b""), 30) == "too_many"

        session, outcomes = sessions[0], queue.Queue()
        store.append(session, Entry(b"before", "a", 1), ROOMY)
        lease = store.claim(600)
        target = next(each for each in cluster.primaries() if each is not primary_of(cluster, session))
        move = cluster.move_slot(session_key(session, "head"), target)
        next(move)
        entry = Entry(b"midway", "a", 2)
        threading.Thread(
            target=lambda: outcomes.put(until(lambda: _succeeds(store.append, session, entry, ROOMY)))
        ).start()
        list(move)
        assert (outcomes.get(timeout=60), primary_of(cluster, session)) == ("stored", target)
        assert [waiting.data for waiting in store.fetch(lease, 9, 99)[1]] == [b"before", b"midway"]
        assert len(store.heads("acme", None, 99)) == len(sessions)


def _succeeds(call, *arguments):
    try:
        return call(*arguments)
    except StoreError:
        return None


def test_a_server_that_has_become_a_replica_is_not_ready(tmp_path, redis_server, start_server):
    with RedisServer(needs.program("redis-server"), tmp_path) as server:
        api = Api(start_server(store=server.url))
        until(lambda: api("GET", "/readyz").status_code == 200)
        server("CONFIG", "SET", "masterauth", "wrong")
        server("REPLICAOF", "127.0.0.1", redis_server.port)
        assert problem(api("GET", "/readyz")) == (503, "not_ready")


@pytest.mark.parametrize(
    "url", ["redis+sentinel://127.0.0.1:26379", "redis+sentinel:///name", "http://127.0.0.1"]
)
def test_a_bad_url_says_what_to_give(url):
    with pytest.raises(StoreError, match="Give redis://"):
        RedisStore(url)


def test_a_sentinels_own_address_says_what_to_give(redis_sentinels):
    with pytest.raises(StoreError, match=r"redis\+sentinel://"):
        RedisStore(redis_sentinels.sentinel.url)
