"""A `live` session keeps the views that it could not perceive in time, and perceives them later."""

import threading

import numpy as np
import pytest

from chronostream_memory.geometry.poses import make_pose
from chronostream_service.embedded import embedded_server
from chronostream_service.perceiver import PerceptionError
from chronostream_service.perception.registry import Perceivers
from tests.support.service_api import PATIENCE_S, Api, encoded, until
from tests.support.solids import GROUND, LENS, shoot, standing

BLOCK = (0.04, 0.04, 0.04)
FIRST = [GROUND, standing("block", 0, 0, BLOCK)]
ELEVEN = [(0.1 * (n % 4) - 0.15, 0.1 * (n // 4) - 0.13) for n in range(11)]
COUNT = {"question": "How many blocks are there?"}


class Gated(Perceivers):
    """The real geometric perceiver, which can be held up or be away."""

    def __init__(self):
        super().__init__()
        self.open, self.away, self.calls = threading.Event(), False, 0
        self.open.set()
        self._real = super().get("geometric")
        self.labels = self._real.labels

    def get(self, name):
        return self

    def perceive(self, *arguments):
        self.calls += 1
        self.open.wait(PATIENCE_S)
        if self.away:
            raise PerceptionError("The perceiver is down.")
        return self._real.perceive(*arguments)


@pytest.fixture(scope="module")
def eyes():
    return Gated()


@pytest.fixture(scope="module")
def url(eyes):
    with embedded_server(perceivers=eyes, live_deadline_s=PATIENCE_S) as url:
        yield url


def view(solids, x_m):
    pose = make_pose((x_m, 0, 0.6), (1, 0, 0, 0))
    depth_m, rgb, _ = shoot(solids, pose)
    lens = {name: getattr(LENS, name) for name in ("fx", "fy", "cx", "cy", "width", "height")}
    depth = {
        "data": np.uint16(depth_m * 1e4).tobytes(),
        "encoding": "u16",
        "scale_m": 1e-4,
        "intrinsics": lens,
    }
    pictures = {"depth": depth, "color": {"data": encoded(rgb[..., ::-1])}}
    return {"type": "frame", "pose": {"matrix": pose.tolist()}, "axes": "opencv"} | pictures


def film(*views):
    return [each | {"seq": seq, "t": seq / 10} for seq, each in enumerate(views)]


@pytest.fixture(scope="module")
def glance_aside():
    """Eleven blocks are in view for under a second, half a metre from the first."""
    solids = [*FIRST, *(standing("block", 0.6 + x, y, BLOCK) for x, y in ELEVEN)]
    way = [view(solids, x_m) for x_m in (0.0, 0.15, 0.3, 0.45, 0.6)]
    return film(*[way[0]] * 4, *way, *[way[-1]] * 5, *way[::-1], *[way[0]] * 4)


def new_session(url):
    return Api(url).create(profile="tabletop", perception="geometric", pace="live")


def in_a_burst(url, eyes, frames, monkeypatch):
    monkeypatch.setattr("chronostream_service.mapper.pacing.SKIP_PERCEPTION_AFTER_S", 0)
    session, calls = new_session(url), eyes.calls
    eyes.open.clear()
    session.send(frames[0])
    until(lambda: eyes.calls > calls)
    session.send(*frames[1:])
    eyes.open.set()
    return session


def count(session):
    answer = session("POST", "/query", json=COUNT | {"wait_s": PATIENCE_S}).json()
    return answer["status"], answer["value"], answer["pending"], [each["code"] for each in answer["warnings"]]


def test_what_only_skipped_keyframes_showed_is_counted(url, eyes, glance_aside, monkeypatch):
    session = in_a_burst(url, eyes, glance_aside, monkeypatch)
    assert count(session) == ("answered", 12, 0, [])
    graph = session.get("/graph")
    assert (graph["as_of"], graph["observer"]["position"][0]) == pytest.approx((2.2, 0), abs=0.01)
    assert [thing["state"] for thing in graph["objects"]] == ["visible"] + ["out_of_view"] * 11
    assert {event["type"] for event in session.get("/events")["events"]} == {"appeared"}


@pytest.mark.parametrize(("stay", "blocks"), [(True, 12), (False, 1)])
def test_an_old_view_backs_what_is_still_there_and_brings_nothing_back(url, eyes, monkeypatch, stay, blocks):
    before = view(FIRST, 0)
    during = view([*FIRST, *(standing("block", 1.5 * x, y, BLOCK) for x, y in ELEVEN)], 0)
    frames = film(*[before] * 3, *[during] * 8, *[during if stay else before] * 3)
    assert count(in_a_burst(url, eyes, frames, monkeypatch)) == ("answered", blocks, 0, [])


def test_views_outlast_an_outage_a_restart_and_an_export(glance_aside, tmp_path, monkeypatch):
    monkeypatch.setattr("chronostream_service.mapper.worker.CATCH_UP_RETRY_S", 0.1)
    eyes = Gated()
    eyes.away = True
    with embedded_server(perceivers=eyes, data=tmp_path) as url:
        session = new_session(url)
        session.send(*glance_aside)
        status, value, _, warnings = count(session)
        assert (status, value, "views_unperceived" in warnings) == ("unknown", None, True)
        archive = session("GET", "/archive").content
    eyes.away = False
    with embedded_server(perceivers=eyes, data=tmp_path, live_deadline_s=PATIENCE_S) as url:
        for id in (session.id, Api(url)("POST", "/v1/imports", content=archive).json()["id"]):
            resumed = Api(url).session(id)
            until(lambda resumed=resumed: not resumed.warnings())
            assert count(resumed) == ("answered", 12, 0, [])


def test_kept_views_are_bounded_and_forgetting_takes_them_all(url, eyes, glance_aside, monkeypatch):
    monkeypatch.setattr("chronostream_service.mapper.kept_views.MAX_VIEWS", 3)
    monkeypatch.setattr(eyes, "away", True)
    sessions = new_session(url), new_session(url)
    for session, frames in zip(sessions, (glance_aside[:1], glance_aside), strict=True):
        session.send(*frames)
    one, many = (session.get()["stored_bytes"] for session in sessions)
    assert many < 6 * one
    assert ["views_dropped" in session.warnings() for session in sessions] == [False, True]
    assert session("POST", "/forget", json={"between": [0.0, 0.1], "wait_s": PATIENCE_S}).json()["done"]
    assert "views_unperceived" not in session.warnings()
    assert many - session.get()["stored_bytes"] > 3 * len(glance_aside[0]["depth"]["data"])


@pytest.mark.parametrize("by", ["region", "objects"])
def test_forgetting_takes_the_pictures_of_views_that_were_perceived_late(
    url, eyes, glance_aside, monkeypatch, by
):
    session = in_a_burst(url, eyes, glance_aside, monkeypatch)
    assert count(session)[1] == 12

    def pictures():
        return sorted(frame["t"] for frame in session.get("/frames")["frames"])

    erased = {
        "region": {"min": [0.42, -0.3, -0.05], "max": [0.9, 0.3, 0.2]},
        "objects": [thing["id"] for thing in session.get("/graph")["objects"][1:]],
    }
    assert sum(0.7 <= t <= 1.5 for t in pictures()) > 3
    assert session("POST", "/forget", json={by: erased[by], "wait_s": PATIENCE_S}).json()["done"]
    assert pictures()[0] == 0 and not [t for t in pictures() if 0.7 <= t <= 1.5]
