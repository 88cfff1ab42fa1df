"""`chronostream eval`, end to end: our own small sets, a real server, and a scripted model."""

import json
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

from chronostream_cli.eval import app
from chronostream_client import Session
from chronostream_lab.evaluation import runner
from chronostream_service.embedded import embedded_server
from chronostream_service.reasoning.settings import ModelSettings
from tests.support import benchmark_sets as sets
from tests.support import needs, recording_writers
from tests.support.model_server import ModelServer, Refusal

PAPERS = "--context", "frames"


@pytest.fixture(scope="module")
def service():
    with ModelServer() as model, embedded_server(model=ModelSettings(model_url=model.url)) as url:
        yield SimpleNamespace(url=url, model=model)


@pytest.fixture
def model(service, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CHRONOSTREAM_URL", service.url)
    monkeypatch.setattr(runner, "_RETRY_PAUSES_S", (0,))
    service.model.script, service.model.requests = sets.as_told, []
    return service.model


def invoke(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def evaluate(*arguments):
    result = invoke(*arguments, "--json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def failure(*arguments):
    result = invoke(*arguments)
    assert (result.exit_code, result.stdout) == (1, "")
    return result.stderr.splitlines()[-1]


def records_of(result):
    _, *lines = Path(result["records"]).read_bytes().splitlines()
    return {record["id"]: record for record in map(json.loads, lines)}


def shown(model, words):
    return [sets.seconds_shown(request) for request in model.requests if words in request.text]


def test_ovo_s_gives_all_three_means_and_shows_only_the_prefix(model, tmp_path):
    needs.module("pyarrow")

    result = evaluate("ovo-s", sets.ovo_s(tmp_path), *PAPERS)

    assert result["overall"] == pytest.approx(100 * 4 / 6, abs=1e-3)
    assert result["mean_of_levels"] == pytest.approx(100 * (0.75 + 0 + 1) / 3, abs=1e-3)
    assert result["mean_of_subtypes"] == pytest.approx(100 * (0.5 + 1 + 0 + 1) / 4)
    assert result["overall_with_every_letter"] == pytest.approx(100 * 5 / 6, abs=1e-3)
    assert (result["questions"], result["scored"], result["failed"]) == (7, 6, 1)
    assert [(times[0], times[-1]) for times in shown(model, "fits 0")] == [(0, 1.2), (0, 3.0)]
    assert [times[-1] for times in shown(model, "fits 1")] == [2.0, 5.9]
    assert shown(model, "fits 4") == [[0, 12.5, 12.5]]
    assert "gone.mp4" in records_of(result)["2.1.1_3_q0"]["error"]
    assert Session.all() == []


def test_ucs_takes_a_frame_a_second_and_counts_a_failure_as_wrong(model, tmp_path):
    root = sets.ucs(tmp_path / "ucs", videos=tmp_path / "elsewhere")

    result = evaluate("ucs", root, "--videos", tmp_path / "elsewhere", *PAPERS)

    assert (result["overall"], result["scored"], result["failed"]) == (50, 4, 1)
    assert shown(model, "kitchen") == [[0, 1, 2], [0, 1, 2, 3, 4]]
    assert "name their folder with --videos" in failure("ucs", root)


def test_vistr_takes_sixteen_frames_and_its_fields_can_be_named(model, tmp_path):
    root = sets.vistr(tmp_path, question="prompt")

    assert "prompt" in failure("vistr", root)
    result = evaluate("vistr", root, "--field", "question=prompt", *PAPERS)

    assert result["overall"] == pytest.approx(100 * 2 / 3, abs=1e-3)
    assert [len(request.images) for request in model.requests] == [16] * 3
    assert "unconfirmed" in result["notes"][0]


def test_vsi_averages_its_tasks_and_leaves_a_colour_video_to_the_model(model, tmp_path):
    result = evaluate("vsi", sets.vsi(tmp_path), "--perception", "geometric")

    assert {name: part["score"] for name, part in result["parts"].items()} == {
        "object_counting": 50,
        "object_size_estimation": 80,
        "object_rel_direction": 75,
    }
    assert result["overall"] == pytest.approx((50 + 80 + 75) / 3, abs=1e-3)
    assert (result["geometry_share"], records_of(result)["2"]["reply"]) == (0, "112")


OST_TURNS = [
    ("None", "", [], "I understand."),
    (
        "Agent_state-orientation(Judgement)",
        "Which way? {say B}",
        ["Counterclockwise", "Clockwise"],
        "Clockwise",
    ),
    ("Agent_state-position(Judgement)", "Which side? {say A}", ["Right", "Left"], "Right"),
    ("Agent_state-position(Estimation)", "How far did you go, in meters? {say 2.24 m}", [], "2.0"),
    ("Agent_visible_info-existence(Temporal-loc1)", "When did you first see it? {say 5 s}", [], "2"),
]


def grey_pictures(count):
    return [np.full((48, 64, 3), 4 * index, np.uint8) for index in range(count)]


def test_ost_is_one_growing_dialogue(model, tmp_path):
    result = evaluate("ost", sets.ost(tmp_path, OST_TURNS, grey_pictures(20)), *PAPERS)

    assert [request.times for request in model.requests] == [list(range(count)) for count in (8, 12, 16, 20)]
    assert "Which way?" in model.requests[-1].text
    assert sets.SYSTEM in model.requests[0].text and "turn 2 at 7 s" in model.requests[0].text
    assert [record["reply"] for record in records_of(result).values()] == ["Clockwise", "Right", "2.24", "2"]
    assert result["overall"] == pytest.approx(100 * (0.5 + 0.8 + 1) / 3, abs=1e-3)
    assert result["overall_by_exact_choice"] == pytest.approx(100 * (1 + 0.8 + 1) / 3, abs=1e-3)


def test_ost_scores_a_bearing_with_its_unit_and_a_turn_by_its_index(model, tmp_path):
    bearing = 'In what clockwise direction (in degrees) is "the lamp" from you? {say 45 degrees}'
    first_seen = 'When did you first see "the lamp"? (index of the turn) {say 2}'
    turns = [
        ("Agent_object_spatial-direction(Estimation)", bearing, [], 45.0),
        ("Agent_visible_info-existence(Temporal-loc1)", first_seen, [], 2),
    ]

    result = evaluate("ost", sets.ost(tmp_path, turns, grey_pictures(8)), *PAPERS)

    assert [record["reply"] for record in records_of(result).values()] == ["45", "2"]
    assert result["overall"] == 100


def test_ost_with_scans_is_measured_by_geometry_and_reported_apart(model, tmp_path, tabletop_walk):
    walk = tabletop_walk[2:]
    moved_m = np.linalg.norm((walk[7].pose - walk[3].pose)[:2, 3])
    question = "How far is your current position from where you were at the end of turn 1, in meters?"
    turns = [OST_TURNS[0], ("Agent_state-position(Estimation)", question, [], f"{moved_m:.2f}")]
    root = sets.ost(tmp_path / "ost", turns, [cv2.resize(capture.rgb, (480, 360)) for capture in walk])
    recording_writers.scannet(tmp_path / "scans/scene0001_00", tabletop_walk)
    arguments = "ost", root, "--scans", tmp_path / "scans", "--perception", "none"

    result = evaluate(*arguments)

    assert (result["overall"], result["geometry_share"], model.requests) == (100, 100, [])
    assert result["published"] == {} and result["protocol"]["depth"]
    sets.ost(root, turns, grey_pictures(8))
    assert "lacks 8 of the 8 pictures" in failure(*arguments)


@pytest.mark.parametrize(
    ("flags", "times"),
    [
        (("--frames", "uniform", "--max-frames", 3), [0, 2, 4]),
        (("--frames", "recent", "--max-frames", 2), [3, 4]),
        (("--frames", "adaptive", "--fps", 0.5), [0, 2, 4]),
        (("--context", "graph", "--perception", "none"), []),
    ],
)
def test_the_switches_choose_what_the_model_sees(model, tmp_path, flags, times):
    evaluate("ucs", sets.ucs(tmp_path) / "QAs/kitchen-mcq.json", *PAPERS, *flags)

    assert shown(model, "kitchen 0") == [times]


def test_a_resumed_run_asks_only_what_is_left(model, tmp_path):
    arguments = "ucs", sets.ucs(tmp_path), *PAPERS, "--records", tmp_path / "run.jsonl"
    model.script = lambda request: (
        Refusal(400, "no") if "kitchen 0" in request.text else sets.as_told(request)
    )
    first = evaluate(*arguments)
    with (tmp_path / "run.jsonl").open("a") as file:
        file.write('{"id": "half a li')
    sets.video(tmp_path / "gone.mkv")
    model.script, model.requests = sets.as_told, []

    second = evaluate(*arguments)
    table = invoke(*arguments).stdout

    assert [(run["overall"], run["failed"]) for run in (first, second)] == [(25, 2), (75, 0)]
    assert len(model.requests) == 2
    assert all(words in table for words in ("75.00", "ChronoReplay", "52.77", "by geometry"))
    assert "whose frames was uniform, not recent" in failure(*arguments, "--frames", "recent")


def test_a_file_that_is_no_record_is_left_as_it_is(model, tmp_path):
    annotations = sets.vsi(tmp_path) / "test.jsonl"
    before = annotations.read_bytes()

    assert "not a file of this version's records" in failure("vsi", tmp_path, "--records", annotations)
    assert annotations.read_bytes() == before


def test_a_run_stops_when_the_model_keeps_failing(model, tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "MAX_FAILURES_IN_A_ROW", 2)
    model.script = lambda _: Refusal(400, "no")

    assert "2 questions in a row have failed" in failure("vsi", sets.vsi(tmp_path), *PAPERS)
    assert Session.all() == []


def test_a_damaged_video_costs_its_own_questions_alone(model, tmp_path):
    (sets.ucs(tmp_path) / "hall.mkv").write_bytes(b"not a video")

    result = evaluate("ucs", tmp_path, *PAPERS)

    assert (result["overall"], result["failed"]) == (25, 2)
    assert "cannot be played" in records_of(result)["hall_0"]["error"]


def test_with_no_model_an_abstention_is_wrong_and_not_left_out(model, server_url, tmp_path):
    root = sets.ost(tmp_path, OST_TURNS, grey_pictures(10))

    result = evaluate("ost", root, "--url", server_url, "--perception", "none")

    assert (result["overall"], result["scored"], result["abstained"]) == (0, 4, 4)
    assert "CHRONOSTREAM_MODEL_URL" in result["notes"][0]


def test_with_no_server_nothing_is_left_behind(model, link, tmp_path):
    link.down = True

    assert "chronostream serve" in failure("vsi", sets.vsi(tmp_path), "--url", link.url)
    assert not (tmp_path / ".chronostream").exists()
