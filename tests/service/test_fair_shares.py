"""One tenant's load leaves room for the others. Work that never ends stands in for a costly question."""

import asyncio
import json
import socket
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import httpx
import pytest
from prometheus_client import REGISTRY

from chronostream_memory.preemption import yield_point
from chronostream_memory.questions import registry
from chronostream_service import shares
from chronostream_service.access import threads
from chronostream_service.access.callers import CALLER
from chronostream_service.access.quotas import MAX_EXPORTS, Quotas
from chronostream_service.embedded import embedded_server
from chronostream_service.gateway import intake
from chronostream_service.problems import ProblemError
from chronostream_service.reasoning.limits import Gate
from chronostream_service.reasoning.settings import ModelSettings
from chronostream_service.settings import Settings
from tests.support.service_api import PATIENCE_S, Api, boxes, mark, problem, rgbd, until

ENDLESS = {"op": "count", "object": "endless"}
QUICK = {"op": "count", "object": "cup"}


@pytest.fixture(scope="module")
def url():
    with embedded_server(api_keys="greedy:greedy,modest:modest", max_work_s=600) as url:
        yield url


@pytest.fixture
def running(monkeypatch):
    """The threads that are at work on an `ENDLESS` question. It keeps no core busy."""
    running, run, over = set(), registry.run, threading.Event()

    def run_or_hang(operation, *arguments, **options):
        if operation.object == "endless":
            running.add(threading.get_ident())
            try:
                while not over.wait(0.02):
                    yield_point()
            finally:
                running.discard(threading.get_ident())
        return run(operation, *arguments, **options)

    monkeypatch.setattr(registry, "run", run_or_hang)
    yield running
    over.set()


@contextmanager
def asking(session, question, times):
    """Leaves without waiting for the answers."""
    address, body = httpx.URL(session.url), json.dumps(question)
    request = (
        f"POST {address.path}/query HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
        f"Authorization: {session.headers['Authorization']}\r\nContent-Length: {len(body)}\r\n\r\n{body}"
    )
    with ExitStack() as connections:
        for _ in range(times):
            connection = connections.enter_context(socket.create_connection((address.host, address.port)))
            connection.sendall(request.encode())
        yield


def test_a_hundred_endless_questions_stop_nobody_and_end_with_their_callers(url, running):
    greedy, modest = Api(url, "greedy").create(), Api(url, "modest").create()
    guest = Api(url, greedy("POST", "/tickets").json()["ticket"]).session(greedy.id)
    with asking(guest, ENDLESS, 100):
        until(lambda: len(running) == threads.THREADS_PER_SESSION)
        for session in (modest, Api(url, "greedy").create()):
            session.send(boxes(1, cup=[0, 0, 0]))
            assert session("POST", "/query", json=QUICK).json()["value"] == 1
        greedy.send(mark(1))
        assert Api(url)("GET", "/readyz").status_code == 200
        assert len(running) == threads.THREADS_PER_SESSION
    until(lambda: not running)
    assert guest("POST", "/query", json=QUICK).status_code == 200


def test_a_tenant_gains_no_threads_by_having_many_sessions(url, running):
    with ExitStack() as callers:
        for _ in range(6):
            callers.enter_context(asking(Api(url, "greedy").create(), ENDLESS, 8))
        until(lambda: len(running) == threads.THREADS_PER_LANE)
        assert Api(url, "modest").create().get("/graph")["objects"] == []
        assert len(running) == threads.THREADS_PER_LANE


def test_a_question_or_a_plan_that_costs_too_much_is_refused(start_server, monkeypatch):
    def spin(*_, **__):
        while True:
            yield_point()

    monkeypatch.setattr(registry, "run", spin)
    monkeypatch.setattr("chronostream_service.gateway.tasks.take_turn", spin)
    session = Api(start_server(max_work_s=0.05)).create()
    goal = {"goal": {"relations": [{"type": "on", "subject": "cup", "object": "tray"}]}}
    assert problem(session("POST", "/query", json=QUICK)) == (422, "too_costly")
    assert problem(session("POST", "/tasks/preview", json=goal)) == (422, "too_costly")


def test_nothing_is_refused_for_the_time_that_a_model_or_a_compiler_takes(start_server, monkeypatch):
    def by_text(*_):
        began_s = time.thread_time()
        while time.thread_time() < began_s + 0.15:
            pass
        yield_point()
        return []

    monkeypatch.setattr("chronostream_service.search.search.Search.by_text", by_text)
    session = Api(start_server(max_work_s=0.12)).create()
    assert session("POST", "/search", json={"text": "cup"}).status_code == 200


def test_a_message_whose_parsing_is_stopped_is_neither_rejected_nor_overtaken(url, monkeypatch):
    session, parse = Api(url, "modest").create(), intake.parse_packed

    def leave_meanwhile(*_):
        monkeypatch.setattr(intake, "parse_packed", parse)
        CALLER.get().has_left = True
        while True:
            yield_point()

    monkeypatch.setattr(intake, "parse_packed", leave_meanwhile)
    with session.stream(run="a") as stream:
        stream.send(boxes(1))
        assert stream.close_code() == 1013
    session.send(boxes(1), boxes(2))
    assert session.get()["frames"] == {"stored": 2, "applied": 2, "rejected": 0, "failed": 0, "retained": 0}


def test_no_route_runs_on_threads_that_tenants_share():
    from chronostream_service.gateway import app
    from chronostream_service.viewer import routes

    every = [route for each in (*app.ROUTERS, *app.SESSION_ROUTERS, routes.router) for route in each.routes]
    assert [route.name for route in every if not asyncio.iscoroutinefunction(route.endpoint)] == []


def test_greedy_tenants_cannot_fill_the_buffer():
    quotas, held = Quotas(Settings(max_buffered_bytes=1000)), {}
    for tenant in "abc":
        with pytest.raises(ProblemError):
            while True:
                quotas.hold(tenant, 10)
                held[tenant] = held.get(tenant, 0) + 10
    assert held == {"a": 500, "b": 250, "c": 130}
    quotas.hold("newcomer", 100)


@pytest.mark.parametrize(("keys", "waits"), [("a:a,b:b", True), ("a:a,a:spare", False)])
def test_large_bodies_are_paced_only_where_there_are_other_tenants(keys, waits):
    quotas = Quotas(Settings(api_keys=keys))
    numbers, text = b"0," * 2**20, b"x" * 2**21
    assert (quotas.parsing_delay_s("a", numbers) > 0, quotas.parsing_delay_s("b", text)) == (waits, 0)


def test_a_tenant_that_has_held_the_store_rests_and_another_does_not(monkeypatch):
    monkeypatch.setattr("chronostream_service.access.quotas.STALLING_SHARE", 1e-9)
    monkeypatch.setattr("chronostream_service.access.quotas.MAX_REST_S", 1e3)
    quotas = Quotas(Settings(api_keys="a:a,b:b"))

    async def hold(tenant):
        async with quotas.stalling(tenant):
            await asyncio.sleep(0.001)

    async def both_again():
        await hold("a")
        again = asyncio.create_task(hold("a"))
        await hold("b")
        await asyncio.sleep(0.05)
        return again.done()

    assert not asyncio.run(both_again())


def test_bodies_count_towards_the_buffer_until_they_are_answered(start_server):
    session = Api(start_server(max_buffered_bytes=100_000)).create()
    assert problem(session.post(mark(1, name="x" * 200_000))) == (503, "overloaded")
    assert {session.post(rgbd(seq)).status_code for seq in range(1, 6)} == {200}


def test_a_message_counts_towards_the_buffer_before_it_is_whole(start_server):
    session = Api(start_server(max_buffered_bytes=100_000)).create()
    with session.stream(run="a") as stream:
        stream.next("hello")
        start_of_a_long_message = b"\x82\xff" + (10**7).to_bytes(8) + bytes(40_000)
        with stream.socket.socket as raw:
            raw.sendall(start_of_a_long_message)
            until(lambda: session.post(rgbd(1)).status_code == 503)
            raw.shutdown(socket.SHUT_RDWR)
    until(lambda: session.post(rgbd(2)).status_code == 200)


def test_replies_count_towards_the_buffer_until_they_are_read_or_given_up(start_server, monkeypatch):
    size_bytes = 16 << 20  # More than the sockets' own buffers take.
    monkeypatch.setattr("chronostream_service.gateway.query.map_png", lambda *_: bytes(size_bytes))
    url = start_server(api_keys="greedy:greedy,modest:modest", max_buffered_bytes=5 * size_bytes // 2)
    greedy, modest = Api(url, "greedy").create(), Api(url, "modest").create()

    def unread():
        return httpx.stream(
            "GET", greedy.url + "/map.png", headers=greedy.headers, timeout=None, trust_env=False
        )

    def is_free():
        return REGISTRY.get_sample_value("chronostream_buffered_bytes") < size_bytes

    with unread():
        assert problem(greedy("GET", "/map.png")) == (503, "overloaded")
        assert len(modest("GET", "/map.png").content) == size_bytes
    until(is_free)
    monkeypatch.setattr("chronostream_service.access.reception.UNREAD_TIMEOUT_S", 0.05)
    with unread() as reply, pytest.raises(httpx.RemoteProtocolError):
        until(is_free)
        reply.read()


def test_a_tenants_exports_take_turns_and_anothers_do_not_wait_for_them(url, monkeypatch):
    greedy, modest = Api(url, "greedy").create(), Api(url, "modest").create()
    begun, over = [], threading.Event()

    def write_archive(_store, session):
        begun.append(session)
        over.wait(PATIENCE_S * (session == greedy.id))
        yield b"whole"

    monkeypatch.setattr("chronostream_service.gateway.transfer.write_archive", write_archive)
    with ThreadPoolExecutor(MAX_EXPORTS + 1) as pool:
        exports = [pool.submit(greedy, "GET", "/archive") for _ in range(MAX_EXPORTS + 1)]
        until(lambda: len(begun) >= MAX_EXPORTS)
        assert modest("GET", "/archive").content == b"whole"
        at_once = begun.count(greedy.id)
        over.set()
    assert (at_once, {each.result().content for each in exports}) == (MAX_EXPORTS, {b"whole"})


def test_a_tenants_searches_shut_out_no_others(url, monkeypatch):
    greedy, modest = Api(url, "greedy").create(), Api(url, "modest").create()
    begun, over = threading.Event(), threading.Event()

    def by_text(_search, text, _limit):
        begun.set()
        over.wait(PATIENCE_S * (text == "endless"))
        return []

    monkeypatch.setattr("chronostream_service.gateway.search._turns", defaultdict(threading.Semaphore))
    monkeypatch.setattr("chronostream_service.search.search.Search.by_text", by_text)
    with ThreadPoolExecutor() as pool:
        pool.submit(greedy, "POST", "/search", json={"text": "endless"})
        begun.wait(PATIENCE_S)
        statuses = [each("POST", "/search", json={"text": "cup"}).status_code for each in (greedy, modest)]
        over.set()
    assert statuses == [503, 200]


def test_a_tenant_waits_for_the_model_behind_none_of_anothers_queue():
    gate, served = Gate(ModelSettings(model_concurrency=1, model_queue=3)), []

    async def ask(tenant):
        async with gate.turn(tenant):
            served.append(tenant)
            await asyncio.sleep(0)

    async def crowd():
        await asyncio.gather(*map(ask, ["greedy"] * 4 + ["modest"]))

    asyncio.run(crowd())
    assert served.index("modest") == 1


@contextmanager
def spinning(process, tenant, rounds):
    """A thread that counts its rounds."""
    over, claim = threading.Event(), process.claim(tenant, "read")

    def spin():
        with claim.working():
            while not over.is_set():
                yield_point()
                rounds.append(threading.get_ident())
                sum(range(2000))
        claim.drop()

    thread = threading.Thread(target=spin)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()


def test_heavy_work_stands_aside_while_a_lighter_tenants_is_under_way(monkeypatch):
    monkeypatch.setattr(shares, "REMEMBERED_S", 1e9)
    monkeypatch.setattr(shares, "NEGLIGIBLE_S", 0.0)
    monkeypatch.setattr(shares, "CLAIM_S", 1e3)
    process, rounds = shares.Shares(), []
    with spinning(process, "greedy", rounds):
        until(lambda: len(rounds) > 500)
        claim = process.claim("modest", "read")
        claim.renew()
        until(has_stopped(rounds))
        stopped_at = len(rounds)
        claim.drop()
        until(lambda: len(rounds) > stopped_at)


def has_stopped(rounds):
    counts = []
    return lambda: counts.append(len(rounds)) or counts[-5:] == [len(rounds)] * 5
