"""Naming in the mapper, through a real server. The model is a stand-in that can be held up or broken."""

import threading
import time

import cv2
import numpy as np
import pytest

from chronostream_client import Session
from chronostream_lab.sim import Sensor, World, tabletop
from chronostream_lab.sim.streaming import client_frame
from chronostream_memory.graph.embeddings import Embedding
from chronostream_service.embedded import running
from chronostream_service.history.frames import Frames
from chronostream_service.mapper import crops, naming
from chronostream_service.perceiver import PerceptionError
from chronostream_service.perception.registry import Perceivers
from chronostream_service.perception.settings import PerceptionSettings
from chronostream_service.server import Server
from chronostream_service.settings import Settings
from chronostream_service.store.values import Table
from tests.service.test_catching_up import film, view
from tests.support.service_api import Api, mark
from tests.support.solids import GROUND, standing


class SeesWidgets(Perceivers):
    def __init__(self):
        super().__init__(PerceptionSettings(embedding_model="stand-in"))
        self.let, self.broken, self.pictures = threading.Event(), False, 0
        self.let.set()

    def embedder(self):
        return self

    def embed_pictures(self, pictures):
        assert self.let.wait(60)
        if self.broken:
            raise PerceptionError("The weights are missing.")
        self.pictures += len(pictures)
        return self.embed_phrases(["widget"] * len(pictures))

    def embed_phrases(self, phrases):
        return [Embedding.of("stand-in", np.array([p == "widget", p != "widget"], float)) for p in phrases]


@pytest.fixture
def model(monkeypatch):
    monkeypatch.setattr(naming, "RETRY_S", 0.05)
    return SeesWidgets()


@pytest.fixture
def server(model, tmp_path):
    with running(Server(Settings(port=0, store=None, data=tmp_path), perceivers=model)) as server:
        yield server
        model.let.set()


def streamed(server, pace, frames=3):
    # A ball, since a plain block keeps its shape word whatever the model says.
    world = World([*tabletop.table(), tabletop.ball("red").at(0, 0, tabletop.TABLE_Z_M)])
    sensor = Sensor(world, tabletop.front_camera())
    session = Session.create(server.url, profile="tabletop", pace=pace, vocabulary=["widget"])
    for _ in range(frames):
        session.send(client_frame(sensor.capture(), keyframe=True))
        world.settle(0.1)
    session.flush()
    return session


def test_forgetting_waits_for_names_and_takes_the_embeddings(server, model):
    model.let.clear()
    with streamed(server, "live") as session:
        assert labels(session) == ["ball"]
        assert not session.forget(label="widget", wait_s=0.2).done
        model.let.set()
        session.settle()
        assert labels(session) == [] == session.frames()
        stored = [
            server.store.items(session.id, table) for table in (Table.RECORDS, Table.TAIL, Table.FRAMES)
        ]
    assert not [
        key for table in stored for key, data in table.items() if b"stand-in" in data or b"widget" in data
    ]


def labels(session):
    return [thing.label for thing in session.graph().objects]


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def warnings(session):
    return {warning.code: warning.message for warning in session.info().warnings}


def test_at_every_frame_nothing_is_pending_only_once_things_are_named(model, server):
    model.let.clear()
    with streamed(server, "every_frame") as session:
        assert session.info().perception == "open" and session.info().pending == 3
        model.let.set()
        session.settle()
        (thing,) = session.graph().objects
        assert (thing.name, thing.labels[0].label) == ("red widget", "widget")
        assert model.pictures == 2  # The object and the first frame: nothing changes after that.
        first, second = Frames(server.store, session.id).embeddings([0, 1])
        assert first.model == "stand-in" and second is None


def test_at_live_pace_a_slow_model_does_not_hold_up_the_stream(model, server):
    model.let.clear()
    with streamed(server, "live") as session:
        session.settle()
        assert labels(session) == ["ball"]
        model.let.set()
        until(lambda: labels(session) == ["widget"])


def test_what_has_the_size_of_a_thing_asked_about_is_named_first(model, server, monkeypatch):
    turns, embed = threading.Semaphore(0), model.embed_pictures
    monkeypatch.setattr(
        model, "embed_pictures", lambda pictures: turns.acquire(timeout=60) and embed(pictures)
    )
    sides_m = {-0.18: 0.09, -0.06: 0.09, 0.06: 0.09, 0.18: 0.043}
    balls = [standing("ball", x, 0, (side,) * 3, form="ball") for x, side in sides_m.items()]
    session = Api(server.url).create(
        profile="tabletop", perception="open", pace="live", vocabulary=["widget"]
    )
    session.send(*film(view([GROUND, *balls], 0)))

    def named():
        objects = session.get("/graph")["objects"]
        return [max(each["box"]["size"]) < 0.06 for each in objects if each["label"] == "widget"]

    until(lambda: len(session.get("/graph")["objects"]) == 4)
    session("POST", "/query", json={"question": "Where is the golf ball?"})
    session.send(mark(1, 0.1))
    session.get()
    turns.release(2)  # One was under way already.
    until(lambda: len(named()) == 2)
    assert sorted(named()) == [False, True]
    turns.release(10)


@pytest.mark.parametrize(
    ("pace", "code"), [("every_frame", "perception_unavailable"), ("live", "naming_unavailable")]
)
def test_a_model_that_fails_is_reported_and_loses_no_name(model, server, pace, code):
    model.broken = True
    with streamed(server, pace) as session:
        until(lambda: "The weights are missing." in warnings(session).get(code, ""))
        model.broken = False
        until(lambda: labels(session) == ["widget"] and not warnings(session))
        session.settle()
        assert session.info().frames.applied == 3


def test_the_next_mapper_names_what_the_last_one_left(model, tmp_path):
    settings = Settings(port=0, store=None, data=tmp_path)
    model.broken = True
    with running(Server(settings, perceivers=model)) as server, streamed(server, "live") as session:
        session.settle()
    model.broken = False
    with running(Server(settings, perceivers=model)) as server, Session(session.id, server.url) as session:
        session.mark("back", t=1.0)
        until(lambda: labels(session) == ["widget"])


def test_a_shaded_thing_is_plain_through_jpeg_and_a_printed_one_is_not():
    picture, mask = np.full((96, 96, 3), (190, 160, 120), np.uint8), np.zeros((96, 96), bool)
    mask[29:67, 29:67] = True
    picture[mask], picture[50:67, 29:67] = (235, 115, 25), (150, 74, 16)

    def is_plain():
        sent = cv2.imdecode(cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 80])[1], 1)
        return crops.is_plain(crops.inner_pixels(sent, mask))

    assert is_plain()
    picture[36:48, 34:62] = (30, 60, 200)
    assert not is_plain()
