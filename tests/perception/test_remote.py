import re
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import httpx
import msgspec
import numpy as np
import pytest
import zstandard
from prometheus_client import REGISTRY

from chronostream_memory.graph.embeddings import Embedding
from chronostream_memory.graph.inputs import Detection
from chronostream_service.embedded import running
from chronostream_service.http.hosting import StartupError
from chronostream_service.perceiver import PerceptionError
from chronostream_service.perception import wire
from chronostream_service.perception.geometric import GeometricPerceiver
from chronostream_service.perception.models import gpu_failures
from chronostream_service.perception.registry import Perceivers
from chronostream_service.perception.remote import RemoteEmbedder, RemotePerceiver
from chronostream_service.perception.server import PerceiverServer
from chronostream_service.perception.settings import PerceptionSettings
from chronostream_service.settings import Settings
from tests.support.client_fixtures import Link
from tests.support.tabletop_pictures import BLUE, RED, UP, Slab, picture

FRAME, NAMES = picture([Slab("red", RED, (0, 0, 0)), Slab("blue", BLUE, (0.1, 0, 0))])
PERCEIVE = "/v1/perceivers/geometric/perceive"


class Held:
    """A registry whose one perceiver works only when it is let."""

    def __init__(self):
        self.began, self.let = threading.Event(), threading.Event()
        self.phrases = []

    def get(self, name):
        return self

    def labels(self, phrases):
        return {"cup"}

    def perceive(self, frame, up, phrases):
        self.phrases += phrases
        self.began.set()
        assert self.let.wait(60)
        return [Detection("cup", 0.5, box=(1, 2, 3, 4))]


class HeldEmbedder(Held):
    """Its embedding of a picture is named for the picture's brightness."""

    def __init__(self):
        super().__init__()
        self.batches = []

    def embedder(self):
        return self

    def embed_pictures(self, pictures):
        self.batches.append(len(pictures))
        self.perceive(None, None, ())
        return self.embed_phrases([str(picture.max()) for picture in pictures])

    def embed_phrases(self, phrases):
        return [Embedding.of(phrase, np.ones(1)) for phrase in phrases]


@contextmanager
def serving(perceivers=None, **settings):
    with running(
        PerceiverServer(Settings(), PerceptionSettings(perceiver_port=0, **settings), perceivers)
    ) as server:
        yield server.url


def remote(url, name="geometric", **settings):
    return RemotePerceiver(name, Perceivers().traits(name), url, PerceptionSettings(**settings))


@pytest.fixture(scope="module")
def url():
    with serving() as url:
        yield url


def test_a_remote_perceiver_finds_exactly_what_a_local_one_does(url):
    frame = replace(FRAME, ignore=NAMES == "blue")
    [there], [here] = remote(url).perceive(frame, UP, ()), GeometricPerceiver().perceive(frame, UP, ())
    assert replace(there, mask=None) == replace(here, mask=None)
    assert np.array_equal(there.mask, here.mask)
    assert remote(url).labels(()) == GeometricPerceiver().labels(())
    assert httpx.get(f"{url}/readyz").status_code == 200
    assert 'chronostream_perceiver_frames_total{outcome="perceived"}' in httpx.get(f"{url}/metrics").text


def test_its_reason_for_lacking_a_model_reaches_the_mapper(url):
    sam3 = Perceivers(PerceptionSettings(perceiver_url=url, sam3_model="facebook/sam3")).get("sam3")
    with pytest.raises(PerceptionError, match=r"answered 503.*CHRONOSTREAM_SAM3_MODEL"):
        sam3.perceive(FRAME, UP, ())


def test_a_key_guards_the_work_and_not_the_probes():
    with serving(perceiver_key="s3cret\n") as url:
        assert len(remote(url, perceiver_key="s3cret").perceive(FRAME, UP, ())) == 2
        for key in (None, "wrong"):
            with pytest.raises(PerceptionError, match=r"401.*CHRONOSTREAM_PERCEIVER_KEY"):
                remote(url, perceiver_key=key).perceive(FRAME, UP, ())
        assert httpx.get(f"{url}/v1/perceivers/geometric/labels").status_code == 401
        assert httpx.get(f"{url}/healthz").status_code == 200


def test_with_no_key_it_is_for_this_machine_alone(url):
    assert httpx.post(url + PERCEIVE, headers={"Host": "elsewhere.example"}).status_code == 403
    assert httpx.post(url + PERCEIVE, headers={"Origin": "https://elsewhere.example"}).status_code == 403
    with pytest.raises(StartupError, match="CHRONOSTREAM_PERCEIVER_KEY"):
        PerceiverServer(Settings(host="0.0.0.0"), PerceptionSettings())


def test_a_full_queue_is_refused_at_once_and_a_patient_caller_gets_through():
    held = Held()
    with serving(held, perceiver_queue=0) as url, ThreadPoolExecutor() as pool:
        first = pool.submit(remote(url).perceive, FRAME, UP, ())
        assert held.began.wait(60)
        second = pool.submit(remote(url).perceive, FRAME, UP, ())
        refused = httpx.post(url + PERCEIVE)
        assert (refused.status_code, refused.json()["code"]) == (503, "busy")
        assert httpx.get(f"{url}/healthz").status_code == 200
        held.let.set()
        assert first.result() == second.result() == [Detection("cup", 0.5, box=(1, 2, 3, 4))]


def test_each_frame_may_go_to_another_replica():
    full, free = Held(), Held()
    free.let.set()
    with (
        serving(full, perceiver_queue=0) as old,
        serving(free) as new,
        closing(Link(old)) as balancer,
        ThreadPoolExecutor() as pool,
    ):
        mapper = remote(balancer.url)
        mapper.labels(())
        pool.submit(remote(old).perceive, FRAME, UP, ["other"])
        assert full.began.wait(60)
        balancer.servers.append(new)
        for _ in range(3):
            mapper.perceive(FRAME, UP, ["mine"])
        full.let.set()
    assert (full.phrases, free.phrases) == (["other"], ["mine"] * 3)


def test_a_perceiver_whose_gpu_is_lost_turns_unready_and_ends():
    class AcceleratorError(RuntimeError):
        pass

    class Lost(Held):
        def perceive(self, frame, up, phrases):
            with gpu_failures():
                raise AcceleratorError("CUDA error: unspecified launch failure")

    server = PerceiverServer(Settings(drain_s=5), PerceptionSettings(perceiver_port=0), Lost())
    with ThreadPoolExecutor() as pool, httpx.Client(base_url=server.url, timeout=60) as probe:
        run, mapper = pool.submit(server.run), remote(server.url)
        assert probe.get("/readyz").status_code == 200
        with pytest.raises(PerceptionError, match="GPU failed"):
            mapper.perceive(FRAME, UP, ())
        assert "GPU failed" in probe.get("/readyz").json()["detail"]
        assert probe.post(PERCEIVE).json()["code"] == "busy"
        with pytest.raises(PerceptionError, match="Restart"):
            run.result(60)


def wait_for_pending(count):
    while REGISTRY.get_sample_value("chronostream_perceiver_pending") != count:
        time.sleep(0.01)


def test_the_crops_of_sessions_that_wait_are_one_batch_and_a_phrase_waits_for_none():
    model = HeldEmbedder()
    with serving(model) as url, ThreadPoolExecutor(8) as pool:
        embedder = RemoteEmbedder(url, PerceptionSettings())

        def embed(shades):
            pictures = [np.full((8, 8, 3), shade, np.uint8) for shade in shades]
            return [int(embedding.model) for embedding in embedder.embed_pictures(pictures)]

        sessions = [list(range(10 * number, 10 * number + 6)) for number in range(8)]
        replies = [pool.submit(embed, sessions[0])]
        assert model.began.wait(60)
        replies += [pool.submit(embed, shades) for shades in sessions[1:]]
        wait_for_pending(8)
        assert [embedding.model for embedding in embedder.embed_phrases(["mug"])] == ["mug"]
        model.let.set()
        assert [reply.result() for reply in replies] == sessions
    assert model.batches == [6, 30, 12]


def test_a_frame_whose_deadline_passes_in_the_queue_fails_and_is_never_worked_on():
    held = Held()
    with serving(held) as url, ThreadPoolExecutor() as pool:
        pool.submit(remote(url).perceive, FRAME, UP, ["first"])
        assert held.began.wait(60)
        with pytest.raises(PerceptionError, match=r"within 0\.5 s"):
            remote(url, perceiver_deadline_s=0.5).perceive(FRAME, UP, ["late"])
        httpx.get(f"{url}/healthz")
        held.let.set()
        remote(url).perceive(FRAME, UP, ["last"])
    assert held.phrases == ["first", "last"]


def test_a_frame_that_breaks_the_model_is_not_reported_as_an_outage():
    class Broken(Held):
        def perceive(self, frame, up, phrases):
            raise ValueError("a picture of no width")

    with serving(Broken()) as url, pytest.raises(RuntimeError, match="failed on this frame"):
        remote(url).perceive(FRAME, UP, ())


def test_a_perceiver_that_is_down_names_the_mend():
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        with pytest.raises(PerceptionError, match=r"cannot be reached.*chronostream perceiver"):
            remote(f"http://127.0.0.1:{unlistening.getsockname()[1]}").perceive(FRAME, UP, ())


def altered(**fields):
    ask = msgspec.msgpack.decode(msgspec.msgpack.encode(wire.Ask.of(FRAME, UP, ())))
    return zstandard.compress(msgspec.msgpack.encode(ask | fields))


BAD_BODIES = {
    "empty": lambda: b"",
    "cut": lambda: altered()[:999],
    "huge": lambda: zstandard.compress(bytes(wire.MAX_BYTES + 1)),
    "a later version": lambda: altered(version=2),
    "short pixels": lambda: altered(rgb=[240, 320, b"abc"]),
    "no intrinsics": lambda: altered(depth_intrinsics=None),
    "no up": lambda: altered(up=[0, 0, 0]),
    "NaN pose": lambda: altered(pose=[4, 4, np.full(16, np.nan).tobytes()]),
}


@pytest.mark.parametrize("fault", BAD_BODIES)
def test_a_bad_frame_is_refused_with_its_reason(url, fault):
    reply = httpx.post(
        url + PERCEIVE, content=BAD_BODIES[fault](), headers={"Content-Type": wire.MEDIA_TYPE}, timeout=60
    )
    assert (reply.status_code, reply.json()["code"]) == (422, "invalid_request")


def test_the_command_serves_refuses_a_taken_port_in_one_line_and_stops_cleanly():
    command = [Path(sys.executable).with_name("chronostream"), "perceiver", "--perception", "geometric"]
    with subprocess.Popen([*command, "--port", "0"], stdout=subprocess.PIPE, text=True) as process:
        try:
            url, port = re.search(r"(http://\S+:(\d+))", process.stdout.readline()).groups()
            assert len(remote(url).perceive(FRAME, UP, ())) == 2
            second = subprocess.run([*command, "--port", port], capture_output=True, text=True)
        finally:
            process.send_signal(signal.SIGTERM)
    assert process.returncode == 0
    assert (second.returncode, len(second.stderr.splitlines())) == (1, 1)
    assert "in use" in second.stderr
