"""Episodes from simulated sessions, against the simulator's truth and the service's own prompts."""

# ruff: noqa: E402
import json
import math
import re
from collections import Counter

import numpy as np
import pytest
from typer.testing import CliRunner

from tests.support import needs

needs.module("mujoco")

from chronostream_cli.episodes import app
from chronostream_client import Session
from chronostream_lab.sim import PERFECT, streaming
from chronostream_lab.sim.episodes import build_episode
from chronostream_lab.training.encoding import messages_of
from chronostream_lab.training.files import read_examples
from chronostream_lab.training.questions import WRITERS
from chronostream_service.embedded import embedded_server
from chronostream_service.reasoning.forms import form_of
from chronostream_service.reasoning.settings import ModelSettings
from tests.support.model_server import ModelServer


class Walk:
    def __init__(self, url, seed):
        plot = build_episode("room_still", seed, PERFECT)
        self.world, poses = plot.stage.world, {}
        with Session.create(url, name=f"home {seed}", perception="client", pace="every_frame") as session:
            for _ in self.world.play(plot.script(), 2):
                shot = plot.stage.head.capture()
                poses[shot.t] = np.array(shot.world_from_camera)
                streaming.send(session, shot, detections=True, keyframe=True)
        self.id, self.start = session.id, min(poses)
        self.poses = {round(t - self.start, 2): pose for t, pose in poses.items()}

    def heading_deg(self, t):
        """Counterclockwise."""
        return math.degrees(math.atan2(self.poses[t][1, 2], self.poses[t][0, 2]))

    def boxes(self, caption):
        """Of the things that it could name, its colour apart."""
        nouns = (caption, caption.partition(" ")[2])
        return [self.world.box(thing.id) for thing in self.world.objects if thing.label in nouns]


@pytest.fixture(scope="module")
def model():
    with ModelServer(vllm=False) as model:
        yield model


@pytest.fixture(scope="module")
def url(model):
    with embedded_server(model=ModelSettings(model_url=model.url)) as url:
        yield url


@pytest.fixture(scope="module")
def walks(url):
    return {f"home {seed}": Walk(url, seed) for seed in (1, 2)}


def episodes(url, out, *arguments):
    return CliRunner().invoke(app, [*map(str, arguments), "--url", url, "--out", str(out), "--json"])


@pytest.fixture(scope="module")
def folder(url, walks, tmp_path_factory):
    out = tmp_path_factory.mktemp("harvest")
    result = episodes(
        url, out, *(walk.id for walk in walks.values()), "--turns", 40, "--turn-frames", 1, "--rows", 30
    )
    assert result.exit_code == 0, result.output
    assert [split["scenes"] for split in json.loads(result.stdout).values()] == [1, 1]
    return out


@pytest.fixture(scope="module")
def examples(folder):
    return read_examples(sorted(folder.glob("*.jsonl")))


def test_each_scene_is_on_one_side_with_every_family_and_kind(folder):
    sides = [read_examples([folder / f"{name}.jsonl"]) for name in ("train", "validation")]
    assert sorted(scene for side in sides for scene in {each.episode.scene for each in side}) == [
        "home 1",
        "home 2",
    ]
    for side in sides:
        assert {each.family for each in side} == {"categorical", "numeric", "trajectory"}
        assert {target.kind for each in side for target in each.episode.targets} == set(WRITERS)
        assert all(
            (folder / frame.image).is_file() for each in side for turn in each.turns for frame in turn.frames
        )


def test_the_service_reads_each_wording_as_wanting_its_targets_form(examples):
    turns = [turn for example in examples for turn in example.turns]
    wordings = {re.sub(r"the [a-z ]+?(?= from| in view|[?,])|[\d.]+ s", "_", turn.question) for turn in turns}
    assert len(wordings) == sum(map(len, WRITERS.values()))
    for turn in turns:
        assert form_of(turn.question, bool(turn.options)) == turn.answer.form, turn.question


def test_the_answers_are_true(examples, walks):
    checked = Counter()
    for walk, turn in ((walks[each.episode.scene], turn) for each in examples for turn in each.turns):
        here, since = walk.poses[turn.t][:2, 3], re.search(r"([\d.]+) s\?", turn.question)
        said = turn.options[turn.answer.option] if turn.options else turn.answer.value
        if since and "face" in turn.question:
            right_deg = (walk.heading_deg(float(since[1])) - walk.heading_deg(turn.t) + 180) % 360 - 180
            side = "further right" if right_deg > 0 else "further left"
            assert said == (side if turn.options else pytest.approx(right_deg, abs=2)), turn
            checked["turn"] += 1
        elif since:
            assert said == pytest.approx(math.dist(here, walk.poses[float(since[1])][:2, 3]), abs=0.05), turn
            checked["way"] += 1
        elif named := re.fullmatch(r"In which direction is the (.*) from me\?", turn.question):
            offsets = (np.array(box.center[:2]) - here for box in walk.boxes(named[1]))
            angles = (math.atan2(y, x) - math.radians(walk.heading_deg(turn.t)) for x, y in offsets)
            sectors = {
                f"{'front' if math.cos(a) > 0 else 'back'}-{'left' if math.sin(a) > 0 else 'right'}"
                for a in angles
            }
            assert said in sectors, turn
            checked["direction"] += 1
    assert len(checked) == 3 and min(checked.values()) >= 5, checked


def test_training_sees_the_prompt_that_the_service_sends(examples, walks, url, model):
    example = next(each for each in examples if each.family == "trajectory")
    walk, expected = walks[example.episode.scene], messages_of(example)
    model.script = [message["content"][0]["text"] for message in expected[2:12:2]]
    with Session(walk.id, url) as session:
        for turn in example.turns[:5]:
            asked = {
                "options": turn.options or None,
                "at": walk.start + turn.t + 0.01,
                "frames": {"policy": "all"},
            }
            answer = session.ask(turn.question, engine="model", context="frames", conversation="c", **asked)
            assert answer.status == "answered"

    def shape(message):
        parts = [{"text": message["content"]}] if isinstance(message["content"], str) else message["content"]
        return message["role"], [part.get("text", "a picture") for part in parts]

    assert list(map(shape, model.requests[-1].body["messages"])) == list(map(shape, expected[:10]))


def test_a_long_session_is_cut_into_stretches_with_their_own_origins(url, walks, tmp_path):
    walk = walks["home 1"]
    for name in "ab":
        assert episodes(url, tmp_path / name, walk.id, "--span", 8, "--rows", 0).exit_code == 0
    assert (tmp_path / "a/train.jsonl").read_bytes() == (tmp_path / "b/train.jsonl").read_bytes()
    found = read_examples([tmp_path / "a/train.jsonl"])
    assert len(found) == max(walk.poses) // 8 + 1
    assert all(each.turns[0].frames[0].t == 0 and each.turns[-1].t <= 8 for each in found)


def test_a_failure_leaves_nothing_behind_and_overwrites_nothing(url, walks, folder, tmp_path):
    with Session.create(url, perception="none") as empty:
        assert "no episodes" in episodes(url, tmp_path / "out", empty.id).stderr
    assert episodes(url, tmp_path / "out", walks["home 1"].id, "0" * 20, "--rows", 0).exit_code == 1
    assert not any(tmp_path.iterdir())
    assert "not empty" in episodes(url, folder, walks["home 1"].id).stderr
