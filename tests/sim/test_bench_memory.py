import json

import pytest
from typer.testing import CliRunner

from chronostream_cli.bench import app
from chronostream_lab.bench.jobs import in_workers, parse_seeds
from chronostream_lab.bench.memory.figures import summarize
from chronostream_lab.bench.memory.play import play
from chronostream_lab.sim import HARSH, PERFECT


def bench(*arguments):
    return CliRunner().invoke(app, ["memory", *arguments])


def test_the_command_prints_a_row_for_each_tracker_and_rate():
    result = bench(
        "--kinds", "removal", "--seeds", "0", "--rates", "2,5", "--faults", "realistic", "--json", "-vv"
    )
    rows = {(row["tracker"], row["fps"]): row for row in json.loads(result.stdout)["rows"]}
    assert list(rows) == [("memory", 2), ("memory", 5), ("baseline", 2), ("baseline", 5)]
    assert rows["memory", 5]["idf1"] > 0.9
    assert rows["baseline", 5]["recall"] > 0.5
    assert "removal, seed 0" in result.stderr


def test_a_cached_episode_scores_as_a_fresh_one_does(tmp_path):
    def said(cache):
        return play("two_cameras", 0, [1], HARSH, cache=cache).scores["memory", 1].said

    assert said(None) == said(tmp_path) == said(tmp_path) != []
    assert [path.suffix for path in tmp_path.iterdir()] == [".zst"]


def test_the_baseline_drops_what_has_gone_and_knows_a_moved_thing_by_its_colour():
    removal, unwatched = (
        play(kind, 0, [5], PERFECT).scores["baseline", 5] for kind in ("removal", "unwatched")
    )
    assert removal.counts["missing/found"] == 1
    assert removal.counts["objects/spare"] == unwatched.counts["objects/spare"] == 0


def test_the_memory_hears_of_a_declared_action_once():
    said = play("action", 0, [2]).scores["memory", 2].said
    assert [sum(type in line for line in said) for type in ("action_started", "action_finished")] == [1, 1]


@pytest.mark.parametrize(
    ("option", "value", "fix"),
    [("--kinds", "shell", "shell_game"), ("--rates", "7", "1, 2, 5, 10, 30"), ("--seeds", "9-1", "0-9")],
)
def test_a_bad_option_is_refused_with_the_fix(option, value, fix):
    result = bench(option, value)
    assert result.exit_code == 1
    assert option in result.stderr
    assert fix in result.stderr


def test_seeds_are_listed_once_each_and_workers_keep_their_order():
    seeds = parse_seeds("3, 0-4,7")
    assert seeds == [3, 0, 1, 2, 4, 7]
    assert list(in_workers(pow, [(seed, 2) for seed in seeds], workers=2)) == [9, 0, 1, 4, 16, 49]


def test_things_that_a_moving_camera_brings_out_from_behind_a_book_have_not_moved():
    counts = play("viewpoint", 4005, [10]).scores["memory", 10].counts
    assert counts["still/false"] == 0 < counts["reappeared/found"]


def test_accuracy_stays_near_the_published_figures():
    kinds = ("still", "twins", "shell_game", "container", "collision", "room_move")
    row = summarize([play(kind, 6000, [2], baseline=False) for kind in kinds])["rows"][0]
    assert row["tracker"] == "memory"
    assert row["idf1"] >= 0.985
    assert row["duplicates_and_phantoms"] == row["false_in_still"] == 0
    assert min(row["precision"], row["recall"], row["right_cause"]) >= 0.96
