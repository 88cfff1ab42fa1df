"""A `live` session spends little on a scene at rest, and misses no change for it."""

import pytest

from chronostream_memory.geometry.poses import make_pose
from chronostream_memory.graph.profiles import ROOM, TABLETOP
from chronostream_service.decoding.inbox import CLIENT_MESSAGES
from chronostream_service.embedded import embedded_server
from chronostream_service.mapper import stillness
from chronostream_service.mapper.pacing import DepthThinner
from tests.service.test_catching_up import BLOCK, FIRST, Gated, view
from tests.support.service_api import PATIENCE_S, Api, encoded, rgbd
from tests.support.solids import shoot, standing

AT_REST_S = 4


@pytest.fixture(scope="module")
def eyes():
    return Gated()


@pytest.fixture(scope="module")
def url(eyes):
    with embedded_server(perceivers=eyes, live_deadline_s=PATIENCE_S) as url:
        yield url


class Tripod:
    """Two frames a second, each applied before the next, so that none is late. It starts at rest."""

    def __init__(self, url, eyes):
        self.session = Api(url).create(profile="tabletop", perception="geometric", pace="live")
        self._eyes, self._seq = eyes, 0
        self.keyframes_in(view(FIRST, 0), AT_REST_S)

    def keyframes_in(self, frame, seconds):
        calls = self._eyes.calls
        for _ in range(2 * seconds):
            self._seq += 1
            self.session.send(frame | {"seq": self._seq, "t": self._seq / 2})
            assert self.session.get()["pending"] == 0
        return self._eyes.calls - calls

    def objects(self):
        return self.session.get("/graph")["objects"]


@pytest.fixture
def tripod(url, eyes, monkeypatch):
    monkeypatch.setattr(stillness, "KEYFRAMES", 3)
    monkeypatch.setattr(stillness, "KEYFRAME_EVERY_S", 8)
    return Tripod(url, eyes)


def test_a_picture_that_stays_the_same_is_seldom_perceived_and_its_things_stay_seen(tripod):
    assert tripod.keyframes_in(view(FIRST, 0), 4) == 0
    assert [(each["state"], each["last_seen"]) for each in tripod.objects()] == [("visible", AT_REST_S + 4)]
    assert tripod.keyframes_in(view(FIRST, 0), 5) == 1


def test_a_thing_that_only_depth_shows_is_found(tripod):
    unseen_in_colour = view([*FIRST, standing("block", 0.1, 0.1, BLOCK)], 0) | {
        "color": view(FIRST, 0)["color"]
    }
    tripod.keyframes_in(unseen_in_colour, 2)
    assert len(tripod.objects()) == 2


def test_a_thing_that_only_colour_shows_is_found(tripod):
    _, rgb, _ = shoot(
        [*FIRST, standing("pad", 0.1, 0.1, (0.1, 0.1, 1e-4))], make_pose((0, 0, 0.6), (1, 0, 0, 0))
    )
    tripod.keyframes_in(view(FIRST, 0) | {"color": {"data": encoded(rgb[..., ::-1])}}, 3)
    assert len(tripod.objects()) == 2


def test_a_new_vocabulary_is_looked_for(tripod):
    tripod.session("PATCH", "", json={"vocabulary": ["mug"]}).raise_for_status()
    assert tripod.keyframes_in(view(FIRST, 0), 2) > 0


def examined(frames, scene, profile=ROOM):
    thinner = DepthThinner(profile)
    messages = map(CLIENT_MESSAGES.validate_python, frames)
    return [message.seq for message in messages if thinner.thinned(message, 0.0, scene) is None]


@pytest.mark.parametrize(
    ("profile", "scene", "every"),
    [(TABLETOP, "eventful", 1), (TABLETOP, "calm", 3), (ROOM, "eventful", 3), (ROOM, "still", 8)],
)
def test_the_less_happens_the_less_depth_is_taken(profile, scene, every):
    assert examined((rgbd(seq, seq / 30) for seq in range(30)), scene, profile) == list(range(0, 30, every))


def test_a_pose_that_jumps_comes_with_its_depth():
    elsewhere = {"matrix": make_pose((0.3, 0, 0.6), (1, 0, 0, 0)).tolist()}
    frames = [rgbd(seq, seq / 30, **({"pose": elsewhere} if seq >= 4 else {})) for seq in range(8)]
    assert examined(frames, "still") == [0, 4]
