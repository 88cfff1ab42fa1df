"""One contract, held against SQLite and real Redis: one server, a cluster, and a primary under Sentinel."""

import dataclasses
import queue
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from typing import get_args

import pytest
import redis

from chronostream_service.store.redis.keys import partition_of, session_key, shared_key
from chronostream_service.store.redis.store import RedisStore
from chronostream_service.store.sqlite.store import SqliteStore
from chronostream_service.store.values import (
    Caps,
    Commit,
    Entry,
    Head,
    LeaseLost,
    SessionGone,
    Signal,
    StoreError,
    StoreFull,
    Table,
)
from tests.support.service_api import PATIENCE_S, until

ROOMY = Caps(10**9, 10**9, 10**9)
LONG_S = 600


@pytest.fixture(params=["sqlite", "redis", "cluster", "sentinels"])
def store_settings(request, settings_of):
    return settings_of(request.param)


def create(store, id="s", tenant="acme", created_at=1.0, **fields):
    assert store.create(Head(id, tenant, created_at, b"config", **fields), 100) == "created"


def append(store, data=b"x", session="s", caps=ROOMY, **fields):
    return store.append(session, Entry(data, **fields), caps)


def commit_of(store, lease, count=100, **fields):
    head, waiting = store.fetch(lease, count, 10**9)
    return Commit(head.commits, len(waiting), waiting[-1].received_us, b"progress", **fields)


def drain(store, **fields):
    lease = store.claim(LONG_S)
    store.commit(lease, commit_of(store, lease, **fields))
    store.release(lease)


def test_a_head_comes_back_as_it_was_created(store):
    head = Head("s", "acme", 1798181920.163324, b"\0\xff", 1e6, b"p", 7, 7, 1798181920.123456, 9, 3, 2)
    assert store.create(head, 1) == "created"
    assert store.head("s") == head
    assert store.create(dataclasses.replace(head, config=b"other"), 1) == "exists"
    assert store.create(dataclasses.replace(head, id="t"), 1) == "too_many"
    assert store.create(dataclasses.replace(head, id="t", tenant="other"), 1) == "created"
    assert store.head("absent") is None


def test_a_tenants_sessions_page_newest_first(store):
    for number in (9, 10, 11):
        create(store, f"s{number}", created_at=number)
    create(store, "theirs", tenant="other")
    first = store.heads("acme", None, 2)
    assert [head.id for head in first + store.heads("acme", first[-1].rank, 2)] == ["s11", "s10", "s9"]


def test_a_seq_is_stored_once_in_its_run(store):
    create(store)
    sent = [("a", 0), ("a", 0), ("a", 2**53 - 2), ("a", 3), ("b", 3), ("a", 2**53 - 1)]
    outcomes = [append(store, run=run, seq=seq) for run, seq in sent]
    assert outcomes == ["stored", "duplicate", "stored", "duplicate", "stored", "stored"]
    assert store.get("s", Table.RUNS, ["a", "c"]) == [b"%d" % (2**53 - 1), None]


def test_racing_writers_of_one_run_store_each_seq_once_and_in_order(store):
    create(store)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: [append(store, b"%d" % n, run="a", seq=n) for n in range(30)], range(4)))
    assert store.freeze("s", []).inbox == [b"%d" % n for n in range(30)]


def test_the_clock_rises_unless_it_is_set_back(store):
    create(store)
    t = 1798181920.123456
    assert [append(store, t=at) for at in (t, t - 86400, None)] == ["stored"] * 3
    assert store.head("s").clock == t
    append(store, t=t - 60, sets_clock_back=True, note=("camera:a", b"its clock"))
    assert store.head("s").clock == t - 60
    assert store.items("s", Table.RUNS) == {"camera:a": b"its clock"}


def test_a_name_is_taken_once_and_a_refusal_leaves_no_trace(store):
    create(store)
    assert append(store, run="a", seq=1, mark=("né", 0.1)) == "stored"
    before = store.head("s")
    assert (
        append(store, run="a", seq=2, t=0.2, mark=("né", 0.2), note=("a", b"b"), is_frame=True)
        == "name_taken"
    )
    assert store.head("s") == before
    assert store.freeze("s", []).inbox == [b"x"]
    assert store.items("s", Table.NAMES) == {"né": b"0.1"}
    assert append(store, run="a", seq=2, t=0.2) == "stored"


def test_inboxes_are_capped_singly_and_together_but_an_empty_one_always_takes(store):
    create(store)
    create(store, "t")
    caps = Caps(10, 12, 10**9)
    assert [append(store, b"12345", caps=caps) for _ in range(3)] == ["stored", "stored", "inbox_full"]
    assert [append(store, b"123", "t", caps) for _ in range(2)] == ["stored", "inbox_full"]
    drain(store)
    until(lambda: append(store, b"123", "t", caps) == "stored")


def test_a_tenants_backlog_is_capped_and_leaves_room_for_others(store):
    caps, sessions = Caps(100, 100, 10**9, 10), ["a", "b", "c", "d"]
    for session in sessions:
        create(store, session)
    create(store, "theirs", tenant="other")
    assert [append(store, b"1234567", "a", caps) for _ in range(2)] == ["stored", "inbox_full"]
    assert [append(store, b"1234567", each, caps) for each in sessions[1:]] == [
        "stored",
        "stored",
        "inbox_full",
    ]
    assert [append(store, b"123", "theirs", caps) for _ in range(2)] == ["stored", "stored"]
    assert store.claim(LONG_S, ["acme", "other"]) is None
    lease = store.claim(LONG_S, ["acme"])
    assert (lease.session, lease.tenant, store.claim(LONG_S).session) == ("theirs", "other", "a")


def test_a_commit_writes_advances_and_drops_together(store):
    create(store)
    for data in (b"one", b"two", b"three"):
        append(store, data, is_frame=True)
    lease = store.claim(LONG_S)
    assert [waiting.data for waiting in store.fetch(lease, 10, 7)[1]] == [b"one", b"two"]
    assert [waiting.data for waiting in store.fetch(lease, 10, 1)[1]] == [b"one"]
    assert store.head("s").attempts == 2
    writes = {(Table.TAIL, "a"): b"1234", (Table.TAIL, "b"): b"", (Table.PAGES, "a"): b"1"}
    assert store.commit(lease, commit_of(store, lease, 2, writes=writes)) == 1
    head = store.head("s")
    assert (head.applied, head.attempts, head.progress, head.stored_bytes) == (2, 0, b"progress", 8)
    assert store.commit(lease, commit_of(store, lease, writes={(Table.TAIL, "a"): None})) == 0
    assert store.items("s", Table.TAIL) == {"b": b""}
    assert store.keys("s", Table.PAGES) == ["a"]
    assert (store.head("s").stored_bytes, store.head("s").frames_stored) == (3, 3)
    assert append(store, caps=Caps(10**9, 10**9, 3)) == "session_full"


def test_only_a_ready_session_is_claimed_and_by_one_mapper(store):
    create(store)
    assert store.claim(LONG_S) is None
    append(store)
    lease = store.claim(LONG_S)
    append(store)
    assert (lease.session, store.claim(LONG_S)) == ("s", None)
    store.release(lease)
    drain(store)
    assert store.claim(LONG_S) is None


def test_a_mapper_that_wakes_after_its_lease_can_do_nothing(store):
    create(store)
    append(store)
    stale = store.claim(0.01)
    late = commit_of(store, stale, writes={(Table.TAIL, "a"): b"stale"})
    fresh = until(lambda: store.claim(LONG_S))
    with pytest.raises(LeaseLost):
        store.commit(stale, late)
    with pytest.raises(LeaseLost):
        store.fetch(stale, 1, 1)
    store.release(stale)
    assert store.renew("m", [stale, fresh], LONG_S) == {stale}
    assert (store.items("s", Table.TAIL), store.claim(LONG_S)) == ({}, None)


def test_a_commit_is_refused_twice_over_and_for_inputs_that_were_replaced(store):
    create(store)
    append(store)
    append(store)
    lease = store.claim(LONG_S)
    commit = commit_of(store, lease, 1)
    with pytest.raises(LeaseLost):
        store.commit(lease, dataclasses.replace(commit, last_received_us=1))
    store.commit(lease, commit)
    with pytest.raises(LeaseLost):
        store.commit(lease, commit)
    assert store.head("s").applied == 1


def test_a_session_with_kept_views_stays_ready(store):
    create(store)
    append(store)
    lease = store.claim(LONG_S)
    store.commit(lease, commit_of(store, lease, writes={(Table.VIEWS, "1"): b"kept"}))
    store.release(lease)
    lease = store.claim(LONG_S)
    store.commit(lease, Commit(1, 0, 0, b"progress", {(Table.VIEWS, "1"): None}))
    store.release(lease)
    assert store.claim(LONG_S) is None


def test_renewing_keeps_a_lease_and_lists_the_mapper(store):
    create(store)
    append(store)
    lease = store.claim(0)
    store.renew("busy", [lease], LONG_S)
    store.renew("idle", [], LONG_S)
    store.renew("gone", [], 0)
    assert (store.claim(LONG_S), store.mappers()) == (None, {"busy": 1, "idle": 0})


def test_documents_and_config_change_only_from_what_was_expected(store):
    create(store)
    steps = [(None, b""), (None, b"b"), (b"b", b"c"), (b"", b"c"), (b"c", None)]
    assert [store.swap("s", "task:1", *step) for step in steps] == [True, False, False, True, True]
    assert (store.items("s", Table.DOCUMENTS), store.head("s").stored_bytes) == ({}, 0)
    assert [store.reconfigure("s", b"config", b"new", 60.0) for _ in range(2)] == [True, False]
    assert (store.head("s").config, store.head("s").ttl_s) == (b"new", 60.0)


def test_entries_move_only_if_they_are_still_there(store):
    store.stage("s", {(Table.PAGES, "a"): b"page"})
    create(store)
    moving = {(Table.PAGES, "a"): None, (Table.SHELF, "v"): b"where"}
    assert not store.move("s", {(Table.SHELF, "v"): b"other"}, moving)
    assert [store.move("s", {}, moving) for _ in range(2)] == [True, False]
    assert (store.keys("s", Table.PAGES), store.items("s", Table.SHELF)) == ([], {"v": b"where"})


def test_upkeep_is_claimed_once_and_outlives_its_session(store):
    create(store)
    store.request_upkeep(rank := store.head("s").rank)
    (first,) = store.claim_upkeep(LONG_S, 10)
    assert (first.session, store.claim_upkeep(LONG_S, 10)) == ("s", [])
    store.delete("s")
    store.finish_upkeep(first)
    (second,) = store.claim_upkeep(0, 10)
    assert second.rank == rank
    store.finish_upkeep(second)
    assert store.claim_upkeep(LONG_S, 10) == []


def test_watchers_hear_of_each_step(store):
    heard = queue.Queue()
    store.watch(lambda *signal: heard.put(signal), get_args(Signal))
    if isinstance(store, RedisStore):
        assert heard.get(timeout=PATIENCE_S) == ("unknown", "")
    create(store)
    for has_news in (False, True):
        append(store)
        append(store)
        drain(store, has_news=has_news)
    append(store)
    lease = store.claim(LONG_S)
    store.commit(lease, commit_of(store, lease))
    append(store)
    store.release(lease)
    store.delete("s")
    expected = ["ready", "applied", "ready", "news", "ready", "applied", "input", "ready", "deleted"]
    assert [heard.get(timeout=PATIENCE_S) for _ in expected] == [(kind, "s") for kind in expected]


def test_an_input_wakes_only_the_holder_of_its_lease_and_a_watcher_hears_only_what_it_asked(redis_url):
    with closing(RedisStore(redis_url)) as holder, closing(RedisStore(redis_url)) as peer:
        heard = {holder: queue.Queue(), peer: queue.Queue()}
        for store, signals in heard.items():
            store.watch(lambda signal, _, put=signals.put: put(signal), ("input", "deleted"))
            assert signals.get(timeout=PATIENCE_S) == "unknown"
        create(peer)
        append(peer)
        lease = holder.claim(LONG_S)
        holder.commit(lease, commit_of(holder, lease))
        append(peer)
        peer.delete("s")
        assert [heard[holder].get(timeout=PATIENCE_S) for _ in range(2)] == ["input", "deleted"]
        assert heard[peer].get(timeout=PATIENCE_S) == "deleted"


def test_dropped_connections_and_forgotten_scripts_cost_no_call_and_no_watcher(redis_url):
    with closing(RedisStore(redis_url)) as store, redis.Redis.from_url(redis_url) as admin:
        heard = queue.Queue()
        store.watch(lambda signal, _: heard.put(signal), ("ready",))
        assert heard.get(timeout=PATIENCE_S) == "unknown"
        create(store)
        admin.script_flush()
        for kind in ("normal", "pubsub"):
            admin.client_kill_filter(_type=kind)
        assert heard.get(timeout=PATIENCE_S) == "unknown"
        assert append(store) == "stored"
        assert heard.get(timeout=PATIENCE_S) == "ready"


def test_a_subscription_outlasts_a_silence(redis_url, monkeypatch):
    with closing(RedisStore(redis_url)) as writer, redis.Redis.from_url(redis_url) as admin:
        monkeypatch.setattr("chronostream_service.store.redis.topology.TIMEOUT_S", 0.3)
        with closing(RedisStore(redis_url)) as store:
            heard = queue.Queue()
            store.watch(lambda signal, _: heard.put(signal), ("ready",))
            until(lambda: any(client["cmd"] == "ping" for client in admin.client_list("pubsub")))
            create(writer)
            append(writer)
            until(lambda: heard.get(timeout=PATIENCE_S) == "ready")


def test_a_delete_leaves_nothing_even_to_a_mapper_at_work(store, store_settings):
    secret = b"a picture of the kitchen" * 5000
    create(store, "kitchen1", ttl_s=LONG_S)
    append(store, secret, "kitchen1", run="a", t=1.0, mark=("m", 1.0))
    lease = store.claim(LONG_S)
    store.commit(
        lease,
        commit_of(store, lease, writes={(table, "k"): secret for table in Table if table != Table.SHELF}),
    )
    append(store, secret, "kitchen1")
    late = commit_of(store, lease, writes={(Table.TAIL, "late"): secret})
    store.delete("kitchen1")
    with pytest.raises(LeaseLost):
        store.commit(lease, late)
    for write in (lambda: append(store, session="kitchen1"), lambda: store.swap("kitchen1", "k", None, b"")):
        with pytest.raises(SessionGone):
            write()
    store.touch("kitchen1")
    store.count_rejected_frame("kitchen1")
    assert (store.heads("acme", None, 9), store.claim(LONG_S)) == ([], None)
    if "store" in store_settings:
        ask = partial(store._client.run, partition := partition_of("kitchen1"))
        assert set(ask("KEYS", "*")) - {b"chronostream:format"} == {shared_key(partition, "totals").encode()}
        assert ask("HMGET", shared_key(partition, "totals"), "backlog", "backlog:acme") == [b"0", None]
    else:
        assert not any(b"kitchen" in path.read_bytes() for path in store_settings["data"].glob("*.sqlite3*"))


def test_only_sessions_past_their_time_to_live_expire(store):
    create(store, "brief", ttl_s=0.01)
    create(store, "long", ttl_s=LONG_S)
    create(store, "spared", ttl_s=0.01)
    store.reconfigure("spared", b"config", b"config", None)
    assert until(lambda: store.delete_expired(10)) == 1
    assert {head.id for head in store.heads("acme", None, 9)} == {"long", "spared"}


def test_staged_tables_join_a_new_session_and_never_an_existing_one(store):
    store.stage("s", {(Table.PAGES, "a"): b"staged"})
    assert store.head("s") is None
    create(store)
    store.stage("s", {(Table.PAGES, "a"): b"too late"})
    assert store.freeze("s", [Table.PAGES]).tables == {Table.PAGES: {"a": b"staged"}}


def test_a_full_redis_refuses_inputs_and_can_still_be_drained(redis_url):
    with closing(RedisStore(redis_url)) as store, redis.Redis.from_url(redis_url) as admin:
        create(store)
        append(store)
        admin.config_set("maxmemory", 1)
        try:
            with pytest.raises(StoreFull):
                append(store)
            with pytest.raises(StoreFull):
                store.ping()
            store.ping(write=False)
            assert admin.llen(session_key("s", "inbox")) == 1
            drain(store, writes={(Table.TAIL, "0"): b"change"})
            assert store.freeze("s", [Table.TAIL]).head.applied == 1
            store.delete("s")
        finally:
            admin.config_set("maxmemory", 0)


def test_a_later_format_is_refused_by_both(redis_url, tmp_path):
    with redis.Redis.from_url(redis_url) as client:
        client.set("chronostream:format", 3)
    with closing(sqlite3.connect(tmp_path / "db")) as db:
        db.execute("PRAGMA user_version = 3")
    for opening in (lambda: RedisStore(redis_url), lambda: SqliteStore(tmp_path / "db")):
        with pytest.raises(StoreError, match=r"format 3.*Upgrade"):
            opening()


def test_sqlite_belongs_to_one_server_and_resumes_its_backlog_at_once(tmp_path, monkeypatch):
    monkeypatch.setattr("chronostream_service.store.sqlite.database.LOCK_WAIT_S", 0)
    with closing(SqliteStore(tmp_path / "db")) as store:
        create(store)
        append(store)
        store.claim(LONG_S)
    with closing(SqliteStore(tmp_path / "db")) as store:
        with pytest.raises(StoreError, match="another server"):
            SqliteStore(tmp_path / "db")
        assert store.claim(LONG_S).session == "s"
