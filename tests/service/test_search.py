"""Search, through a real server. The model is a stand-in that tells colours apart."""

import math

import numpy as np
import pytest

from chronostream_client import ApiError, Box3D, Detection, Frame, Intrinsics, Session
from chronostream_lab.sim import Sensor, World, tabletop
from chronostream_lab.sim.streaming import client_frame
from chronostream_memory.geometry.poses import invert, transform
from chronostream_memory.graph.embeddings import Embedding
from chronostream_service.perception.registry import Perceivers
from chronostream_service.perception.settings import PerceptionSettings
from chronostream_service.search import search
from tests.support.service_api import problem
from tests.support.studio import looking

COLORS = ("red", "green", "blue")
LENS = Intrinsics(fx=100, fy=100, cx=79.5, cy=59.5, width=160, height=120)
BALL = (0.3, 0.2, 0.5)


class SeesColors(Perceivers):
    def __init__(self):
        super().__init__(PerceptionSettings(embedding_model="stand-in"))
        self.pictures = 0

    def embedder(self):
        return self

    def embed_pictures(self, pictures):
        self.pictures += len(pictures)
        shares = [
            (picture > 1.5 * picture.mean(axis=2, keepdims=True)).mean(axis=(0, 1)) for picture in pictures
        ]
        return [Embedding.of("stand-in", np.append(share, 0.004), baseline=0.9) for share in shares]

    def embed_phrases(self, phrases):
        hits = [[color in phrase for color in COLORS] for phrase in phrases]
        return [
            Embedding.of("stand-in", np.array([*hit, 0.0] if any(hit) else [0, 0, 0, -1.0])) for hit in hits
        ]


@pytest.fixture
def model():
    return SeesColors()


@pytest.fixture
def url(start_server, model):
    return start_server(perceivers=model)


def patch(color):
    return np.full((20, 20, 3), np.eye(3)[COLORS.index(color)] * 255, np.uint8)


def shelf(url):
    """A red mug and a blue book, and from t = 10 something green that nothing detects."""
    session = Session.create(url, perception="client", pace="every_frame")
    rgb = np.zeros((120, 160, 3), np.uint8)
    rgb[40:60, 20:40], rgb[40:60, 100:120] = patch("red"), patch("blue")
    found = [
        Detection("mug", box=(20, 40, 40, 60), box3d=Box3D((1, 1, 0.8), (0.1, 0.1, 0.1))),
        Detection("book", box=(100, 40, 120, 60), box3d=Box3D((1, -1, 0.8), (0.2, 0.2, 0.1))),
    ]
    session.send(Frame(0.0, color=rgb, detections=found))
    for t in (10.0, 10.5, 11.0):
        session.send(Frame(t, color=np.tile(patch("green"), (6, 8, 1))))
    return session


def test_objects_and_frames_are_found_by_words_and_by_example(url, model):
    with shelf(url) as session:
        (named,) = session.search("the mugs").matches
        assert (named.object, named.frame, named.position, named.estimated) == ("o1", 0, (1, 1, 0.8), False)
        assert model.pictures == 0
        assert session.search("something blue").matches[0].object == "o2"
        assert session.search(image=patch("red"), limit=1).matches[0].object == "o1"
        green = [match for match in session.search("green thing").matches if match.score >= 0.5]
        assert [(match.object, match.t, match.position) for match in green] == [(None, 11.0, None)]
        assert session.search("green thing", at=5).matches[0].score < 0.1
        embedded = model.pictures
        session.search("something green")
        assert model.pictures == embedded


def test_a_search_that_has_too_much_to_embed_says_so_and_the_next_goes_on(url, monkeypatch):
    monkeypatch.setattr(search, "MAX_NEW_EMBEDDINGS", 3)
    with shelf(url) as session:
        assert [session.search("green thing").complete for _ in range(2)] == [False, True]


def test_with_no_model_names_are_found_and_an_example_is_refused(server_url):
    with shelf(server_url) as session:
        assert [match.object for match in session.search("book").matches] == ["o2"]
        assert session.search("something blue").matches == []
        with pytest.raises(ApiError, match="open extra"):
            session.search(image=patch("red"))


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ({}, "invalid_request"),
        ({"text": " "}, "invalid_request"),
        ({"text": "cup", "image": "AAAA"}, "invalid_request"),
        ({"image": "AAAA"}, "bad_image"),
    ],
)
def test_a_bad_search_is_refused(api, body, code):
    assert problem(api.create()("POST", "/search", json=body)) == (422, code)


def walk_past_a_ball(url, perception, posed=True):
    """Colour alone, from a camera that does not keep the ball in the middle. At first it faces away."""
    session = Session.create(url, perception=perception, pace="every_frame")
    session.send(Frame(0.0, color=np.zeros((120, 160, 3), np.uint8), keyframe=True))
    for step, angle in enumerate(np.linspace(-0.8, 0.8, 6), 1):
        pose = looking((2 * math.sin(angle), -2 * math.cos(angle), 1.2), (0.3, 0.2 + 0.1 * (-1) ** step, 0.5))
        x, y, z = transform(invert(pose), np.array(BALL))
        column, row = round(100 * x / z + 80), round(100 * y / z + 60)
        rgb = np.zeros((120, 160, 3), np.uint8)
        rgb[row - 10 : row + 10, column - 10 : column + 10] = patch("red")
        found = [Detection("ball", box=(column - 10, row - 10, column + 10, row + 10))]
        where = {"pose": pose, "axes": "opencv", "intrinsics": LENS} if posed else {}
        detections = found if perception == "client" else None
        session.send(Frame(3.0 * step, color=rgb, detections=detections, keyframe=True, **where))
    return session


@pytest.mark.parametrize(
    ("perception", "words", "within_m"), [("client", "ball", 0.03), ("open", "red ball", 0.3)]
)
def test_colour_and_poses_give_an_estimate_that_is_marked_as_one(url, perception, words, within_m):
    with walk_past_a_ball(url, perception) as session:
        best, answer = session.search(words).matches[0], session.ask(f"Where is the {words}?")
        assert session.graph().objects == []
    assert (best.object, best.estimated, best.last_seen) == (None, True, 18)
    assert math.dist(best.position, BALL) < min(within_m, best.error_m)
    assert math.hypot(*best.seen_from[:2]) == pytest.approx(2)
    assert (answer.status, answer.value, answer.evidence.frames[0]) == ("unknown", None, best.frame)
    assert "estimate" in answer.text
    assert answer.details["glimpses"][0]["position"] == list(best.position)


def test_colour_alone_tells_when_and_gives_the_picture(url):
    with walk_past_a_ball(url, "client", posed=False) as session:
        answer = session.ask("Where is the ball?")
    assert (answer.status, answer.evidence.frames[0]) == ("unknown", 6)
    assert answer.details["glimpses"][0].items() >= {"t": 18.0, "position": None, "seen_from": None}.items()


def test_questions_and_goals_match_words_that_no_label_explains(url):
    world = World([*tabletop.table(), tabletop.cube("blue").at(0, 0, tabletop.TABLE_Z_M)])
    sensor = Sensor(world, tabletop.front_camera())
    with Session.create(url, profile="tabletop", pace="every_frame") as session:
        for _ in range(4):
            session.send(client_frame(sensor.capture(), keyframe=True))
            world.settle(0.2)
        (thing,) = session.graph().objects
        assert session.ask("Where is the bluebell?").evidence.objects == [thing.id]
        assert session.preview("set the bluebell aside").action.object == thing.id
        assert session.ask("Where is the greenfinch?").status == "unknown"
        assert session.preview("set the greenfinch aside").status == "blocked"


def test_forgetting_a_class_takes_the_pictures_that_look_like_it(url):
    with walk_past_a_ball(url, "open") as session:
        assert session.forget(label="red ball").frames == 6
        assert [frame.t for frame in session.frames()] == [0]
        assert session.search("red ball").matches[0].score < 0.1
