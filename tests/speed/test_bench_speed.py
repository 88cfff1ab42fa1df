"""The speed benchmark runs. What it measures is not judged here, since a test machine may be busy."""

import json
import subprocess
import sys

from chronostream_lab.bench.speed.walk import same_things
from tests.support import needs

BOX = {"label": "tv", "score": 0.9, "box": [208, 77, 427, 285]}


def bench_speed(*flags):
    command = sys.executable, "-c", "from chronostream_cli.main import main; main()", "bench", "speed"
    return subprocess.run([*command, *flags], capture_output=True, text=True, cwd=needs.ROOT)


def test_the_masks_row_is_measured_through_a_real_deployment(tmp_path):
    needs.program("redis-server")
    desk = needs.shared("recordings/rgbd_dataset_freiburg1_rpy")
    (tmp_path / f"{desk.name}.json").write_text(json.dumps([[BOX]] * 4))
    places = "--recordings", desk.parent, "--cache", tmp_path

    done = bench_speed(*places, "--rows=masks", "--streams=2", "--scale=0.02", "--json")

    assert done.returncode == 0, done.stderr
    measures = {measure["name"]: measure for measure in json.loads(done.stdout)["masks"]}
    assert (measures["streams"]["value"], measures["streams"]["met"]) == (2, False)
    assert measures["capture to readable: p95"]["value"] >= measures["capture to readable: p50"]["value"] > 0
    assert measures["CPU a frame: mappers"]["value"] > 0


def test_an_unknown_row_is_refused_with_the_known_ones():
    done = bench_speed("--recordings=.", "--rows=walk,wlk")

    assert done.returncode == 1
    assert "no row 'wlk'" in done.stderr and "walk" in done.stderr


def test_a_live_object_stands_for_one_of_every_frames_only_if_it_has_its_place_and_size():
    def thing(x, side):
        return {"box": {"center": (x, 0, 0), "size": (side, side, side)}}

    chair, next_chair, cup, table = thing(0, 0.5), thing(0.3, 0.5), thing(2, 0.1), thing(5, 1)
    found = [thing(0.05, 0.6), thing(2, 0.8), thing(7, 1)]

    assert same_things([chair, next_chair, cup, table], found) == [(chair, found[0])]
    assert same_things([chair], []) == []
