"""Faults inside one process. Whole processes are killed in test_restart.py and test_chaos.py."""

import socket
import threading
from contextlib import ExitStack, suppress

import pytest
import redis
from websockets.client import ClientProtocol
from websockets.exceptions import ConnectionClosed
from websockets.frames import Frame, Opcode
from websockets.uri import parse_uri

from chronostream_lab.bench.processes import RedisServer
from chronostream_memory import Memory
from chronostream_memory.graph.inputs import Detection
from chronostream_memory.graph.profiles import TABLETOP
from chronostream_service.decoding.inbox import CLIENT_MESSAGES
from chronostream_service.embedded import running
from chronostream_service.mapper import warm_up
from chronostream_service.mapper.pacing import DepthThinner
from chronostream_service.perceiver import PerceptionError
from chronostream_service.perception.registry import Perceivers
from chronostream_service.server import Server
from chronostream_service.settings import Settings
from chronostream_service.store.values import StoreError
from tests.support.needs import program
from tests.support.service_api import PATIENCE_S, Api, block_mask, boxes, mark, problem, rgbd, until


class Eyes(Perceivers):
    """A perceiver that fails or hangs when told to."""

    def __init__(self):
        super().__init__()
        self.dead = False
        self.awake = threading.Event()
        self.awake.set()
        self.calls = []

    def get(self, name):
        return self

    def perceive(self, frame, up, phrases):
        self.calls.append((frame.t, phrases))
        self.awake.wait(PATIENCE_S)
        if self.dead:
            raise PerceptionError("The perceiver is down.")
        return [Detection("block", mask=block_mask() > 0)]


@pytest.fixture
def eyes():
    eyes = Eyes()
    yield eyes
    eyes.awake.set()


def seeing(url, pace, **settings):
    return Api(url).create(profile="tabletop", perception="geometric", pace=pace, **settings)


def test_every_frame_waits_for_a_dead_perceiver_and_loses_nothing(start_server, eyes, monkeypatch):
    monkeypatch.setattr("chronostream_service.mapper.worker.RETRY_S", 0.01)
    session, eyes.dead = seeing(start_server(perceivers=eyes), "every_frame", vocabulary=["mug"]), True
    session.send(mark(0), rgbd(1), rgbd(2))
    until(lambda: len(eyes.calls) > 10)
    assert (session.get(wait_s=0)["pending"], session.warnings(wait_s=0)) == (2, {"perception_unavailable"})
    eyes.dead = False
    assert len(session.get("/graph")["objects"]) == 1
    assert (session.get()["frames"]["applied"], session.warnings()) == (2, set())
    assert eyes.calls[0] == (0.1, ["mug"])


@pytest.mark.parametrize("fault", ["dead", "hung"])
def test_live_goes_on_without_its_perceiver_and_takes_it_back(start_server, eyes, fault):
    session = seeing(start_server(perceivers=eyes, live_deadline_s=0.5), "live")
    eyes.dead = fault == "dead"
    if fault == "hung":
        eyes.awake.clear()
    session.send(rgbd(1, keyframe=True), rgbd(2, keyframe=True))
    assert session.get()["frames"]["applied"] == 2
    assert session.warnings() == {"perception_unavailable", "views_unperceived"}
    eyes.dead = False
    eyes.awake.set()
    seqs = iter(range(3, 9999))
    until(lambda: session.send(rgbd(next(seqs), keyframe=True)) or not session.warnings())


def test_a_live_backlog_skips_perception_but_no_flagged_keyframe(start_server, eyes, monkeypatch):
    monkeypatch.setattr("chronostream_service.mapper.pacing.SKIP_PERCEPTION_AFTER_S", 0)
    monkeypatch.setattr(Memory, "wants_keyframe", lambda self, frame, routine=True: True)
    session = seeing(start_server(perceivers=eyes, live_deadline_s=PATIENCE_S), "live")
    eyes.awake.clear()
    session.send(rgbd(0))
    until(lambda: eyes.calls)
    session.send(*(rgbd(seq, keyframe=seq == 3) for seq in range(1, 7)))
    eyes.awake.set()
    assert session.get()["frames"]["applied"] == 7
    assert [t for t, _ in eyes.calls][:3] == [0, 0.3, 0.6]


@pytest.mark.parametrize(("pace", "examined"), [("live", [0, 3, 5, 8]), ("every_frame", list(range(10)))])
def test_a_live_backlog_takes_every_pose_but_only_some_depth(start_server, eyes, monkeypatch, pace, examined):
    monkeypatch.setattr("chronostream_service.mapper.pacing.THIN_AFTER_S", 0)
    monkeypatch.setattr("chronostream_service.mapper.pacing.DEPTH_EVERY_S", (0.09, 0.09))
    monkeypatch.setattr(Memory, "wants_keyframe", lambda self, frame, routine=True: frame.t == 0)
    warm_up.wait(Perceivers.warm_up)  # It folds frames too.
    frames, apply = [], Memory.apply
    session = seeing(start_server(perceivers=eyes, live_deadline_s=PATIENCE_S), pace)
    eyes.awake.clear()
    session.send(rgbd(0))
    until(lambda: eyes.calls)
    monkeypatch.setattr(Memory, "apply", lambda *given: frames.append(given[1]) or apply(*given))
    session.send(*(rgbd(seq, seq / 30, keyframe=seq == 5) for seq in range(1, 10)))
    eyes.awake.set()
    assert session.get()["frames"]["applied"] == 10
    assert [round(frame.t * 30) for frame in frames if frame.depth] == examined
    assert all(frame.world_from_camera is not None for frame in frames)


@pytest.mark.parametrize(("late_s", "examined"), [(0.0, 60), (0.03, 20), (0.09, 9), (5.0, 5)])
def test_the_further_behind_the_less_depth_is_taken(late_s, examined):
    thinner = DepthThinner(TABLETOP)
    frames = (CLIENT_MESSAGES.validate_python(rgbd(seq, seq / 30)) for seq in range(60))
    assert sum(thinner.thinned(frame, late_s, "eventful") is None for frame in frames) == examined


def test_a_stuck_session_keeps_no_other_waiting(start_server, eyes):
    url = start_server(perceivers=eyes)
    eyes.awake.clear()
    for _ in range(3):
        seeing(url, "every_frame").send(rgbd(1))
    until(lambda: len(eyes.calls) == 3)
    other = Api(url).create()
    other.send(boxes(1, cup=[0, 0, 0]))
    assert len(other.get("/graph")["objects"]) == 1
    eyes.awake.set()


def test_more_sessions_than_leases_take_turns(start_server):
    api = Api(start_server(max_leases=1, lease_s=1))
    sessions = [api.create() for _ in range(3)]
    for seq in (1, 2):
        for session in sessions:
            session.send(mark(seq))
    assert [len(session.get("/graph")["marks"]) for session in sessions] == [2, 2, 2]


def test_a_tenant_with_no_lease_takes_one_from_the_tenant_with_most(start_server, eyes):
    url = start_server(perceivers=eyes, api_keys="greedy:greedy,modest:modest", max_leases=2, lease_s=600)
    eyes.awake.clear()
    for _ in range(6):
        Api(url, "greedy").create(perception="geometric").send(rgbd(1))
    until(lambda: len(eyes.calls) == 2)
    modest = Api(url, "modest").create()
    modest.send(mark(1))
    assert len(modest.get("/graph")["marks"]) == 1
    assert len(eyes.calls) == 2
    eyes.awake.set()


def test_a_tenants_large_frames_are_decoded_in_turn(start_server, eyes, monkeypatch):
    monkeypatch.setattr("chronostream_service.mapper.frame_budget.MAX_BYTES", 1000)
    url = start_server(perceivers=eyes, api_keys="greedy:greedy,modest:modest")
    eyes.awake.clear()
    sessions = [Api(url, key).create(perception="geometric") for key in ("greedy",) * 3 + ("modest",)]
    for seq, session in enumerate(sessions):
        session.send(rgbd(seq))
    until(lambda: any(t == 0.3 for t, _ in eyes.calls))
    assert len(eyes.calls) == 2
    eyes.awake.set()
    assert [session.get()["frames"]["applied"] for session in sessions] == [1] * 4


def test_an_input_that_crashes_the_fold_is_set_aside_with_all_that_it_did(api, monkeypatch):
    apply = Memory.apply

    def poisoned(memory, given, detections=None, namer=None):
        change = apply(memory, given, detections, namer)
        if detections and detections[0].label == "poison":
            raise ZeroDivisionError
        return change

    monkeypatch.setattr(Memory, "apply", poisoned)
    session = api.create()
    session.send(boxes(1, cup=[0, 0, 0]), boxes(2, poison=[2, 0, 0]), boxes(3, lamp=[4, 0, 0]))
    assert [thing["label"] for thing in session.get("/graph")["objects"]] == ["cup", "lamp"]
    assert session.get()["frames"].items() >= {"applied": 2, "failed": 1}.items()
    assert session.warnings() == {"input_set_aside"}


@pytest.mark.parametrize("landed", [False, True])
def test_commits_in_doubt_apply_each_input_once_and_blame_none(tmp_path, monkeypatch, landed):
    monkeypatch.setattr("chronostream_service.mapper.worker.RETRY_S", 0.01)
    with running(Server(Settings(port=0, data=tmp_path))) as server:
        commit, failures = server.store.commit, iter(range(8))

        def doubtful(lease, what):
            if not what.consumed or next(failures, None) is None:
                return commit(lease, what)
            if landed:
                commit(lease, what)
            raise StoreError("The connection broke.")

        monkeypatch.setattr(server.store, "commit", doubtful)
        session = Api(server.url).create()
        session.send(*(boxes(seq, cup=[3 * seq, 0, 0]) for seq in range(3)))
        assert session.get()["frames"].items() >= {"applied": 3, "failed": 0}.items()
        assert [event["id"] for event in session.get("/events")["events"]] == [1, 2, 3]


def test_with_redis_away_nothing_is_acknowledged_and_all_resumes_after(start_server, tmp_path, monkeypatch):
    monkeypatch.setattr("chronostream_service.gateway.intake.STORE_TIMEOUT_S", 0.2)
    with RedisServer(program("redis-server"), tmp_path, "always") as store:
        api = Api(start_server(store=store.url))
        session = api.create()
        with session.stream(run="a") as stream:
            stream.ask(boxes(1, cup=[0, 0, 0]))
            store.kill()
            stream.send(boxes(2, lamp=[3, 0, 0]))
            assert stream.close_code() == 1013
        assert problem(session("GET", "/graph")) == (503, "store_unavailable")
        assert (problem(api("GET", "/readyz")), api("GET", "/healthz").status_code) == (
            (503, "not_ready"),
            200,
        )
        store.restart()
        until(lambda: api("GET", "/readyz").status_code == 200)
        session.send(boxes(1, cup=[0, 0, 0]), boxes(2, lamp=[3, 0, 0]))
        assert [thing["label"] for thing in session.get("/graph")["objects"]] == ["cup", "lamp"]
        with redis.Redis.from_url(store.url) as admin:
            admin.config_set("maxmemory", 1)
        assert problem(session.post(mark(3))) == (503, "store_full")
        assert session.get()["frames"]["applied"] == 2


def test_sessions_spread_to_a_mapper_that_joins_and_idle_ones_are_let_go(redis_url):
    settings = Settings(port=0, store=redis_url, lease_s=1, idle_s=3)
    with ExitStack() as servers:
        first = servers.enter_context(running(Server(settings)))
        sessions, seqs = [Api(first.url).create() for _ in range(4)], iter(range(9999))

        def loads():
            seq = next(seqs)
            for session in sessions:
                session.post(mark(seq))
            return sorted(first.store.mappers().values())

        until(lambda: loads() == [4])
        servers.enter_context(running(Server(settings, "mapper")))
        until(lambda: loads() == [2, 2])
        until(lambda: sorted(first.store.mappers().values()) == [0, 0])
        assert len({len(session.get("/graph")["marks"]) for session in sessions}) == 1


def test_a_client_that_never_reads_is_dropped(tmp_path, monkeypatch):
    def its_place_is_free():
        with suppress(ConnectionClosed), session.stream(run="a") as stream:
            return stream.next("hello")

    monkeypatch.setattr("chronostream_service.gateway.stream.SEND_TIMEOUT_S", 0.2)
    server = Server(Settings(port=0, data=tmp_path, max_sockets=1))
    # Small buffers at both ends fill after a few replies, where the usual ones would take megabytes.
    server.listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1024)
    with running(server), socket.socket() as deaf:
        session = Api(server.url).create()
        protocol = ClientProtocol(parse_uri(session.url.replace("http", "ws") + "/stream?run=b"))
        protocol.send_request(protocol.connect())
        deaf.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        deaf.connect(server.listener.getsockname())
        deaf.sendall(b"".join(protocol.data_to_send()))
        until(lambda: b"hello" in deaf.recv(4096, socket.MSG_PEEK))
        assert not its_place_is_free()
        deaf.sendall(Frame(Opcode.BINARY, b"\xc1").serialize(mask=True) * 2000)
        until(its_place_is_free)
