"""`stream`, `ask`, `inspect` and `export`, as a user runs them."""

import importlib
import json

import numpy as np
import pytest
from typer.testing import CliRunner

from chronostream_client import Box3D, Detection, Frame, Session
from chronostream_client.recordings import in_real_time, pacing
from chronostream_service.embedded import running
from chronostream_service.server import Server
from chronostream_service.settings import Settings
from tests.support import needs
from tests.support import recording_writers as writers

RED_BLOCK = (0.0, 0.12, 0.775)


@pytest.fixture(scope="module")
def run(server_url):
    def run(command, *arguments, fails=False):
        app = importlib.import_module(f"chronostream_cli.{command}").app
        environment = {"CHRONOSTREAM_URL": server_url}
        result = CliRunner().invoke(app, list(map(str, arguments)), env=environment, catch_exceptions=False)
        assert result.exit_code == int(fails), result.output
        return result

    return run


@pytest.fixture(scope="module")
def scan(tabletop_walk, tmp_path_factory):
    folder = writers.folder(tmp_path_factory.mktemp("scan"), tabletop_walk)
    (folder / "depth/00004.png").unlink()
    return folder


@pytest.fixture(scope="module")
def streamed(run, scan):
    return run("stream", scan, "--perception", "geometric")


@pytest.fixture(scope="module")
def session_id(streamed):
    return json.loads(streamed.stdout)["session"]


def test_stream_tells_what_it_assumed_and_what_it_lost(streamed, session_id):
    result = json.loads(streamed.stdout)

    assert (result["frames"]["applied"], result["skipped"], result["up"]) == (
        9,
        {"missing depth": 1},
        [0, 0, 1],
    )
    assert "assumed  up is +z" in streamed.stderr and session_id in streamed.stderr


def test_a_second_recording_joins_a_session_as_an_origin_of_its_own(run, scan, server_url):
    with Session.create(server_url, profile="tabletop", perception="geometric", up=(0, 1, 0)) as session:
        session.send(Frame(500.0))
        result = json.loads(run("stream", scan, "--session", session.settle().id).stdout)
        origin = result["assumed"]["--session"].split(", ")[1]
        where = session.ask("Where is the red block?", origin=origin).value

    assert (result["frames"]["applied"], result["frames"]["rejected"], result["as_of"] > 510) == (9, 0, True)
    assert where == pytest.approx((RED_BLOCK[0], RED_BLOCK[2], -RED_BLOCK[1]), abs=0.01)
    assert "--profile" in run("stream", scan, "--session", "latest", "--profile", "room", fails=True).stderr


def test_ask_says_when_inputs_are_still_to_be_applied(run, redis_url):
    with running(Server(Settings(port=0, store=redis_url), "gateway")) as no_mapper:
        with Session.create(no_mapper.url, perception="none") as session:
            session.send(Frame(0.0))
        said = run("ask", "latest", "Where is the cup?", "--wait", 0, "--url", no_mapper.url).stdout

    assert said.endswith(". (so far; inputs still to be applied: 1)\n")


def test_ask_prints_an_escape_in_a_name_as_text(run, server_url):
    with Session.create(server_url, perception="client") as session:
        session.send(Frame(0.0, detections=[Detection("cup", box3d=Box3D((0, 0, 0), (0.1, 0.1, 0.1)))]))
        session.label("cup", "my \x1b]0;cup")
        session.settle()
    said = run("ask", session.id, "Where is o1?").stdout

    assert "\x1b" not in said and "\\x1b]0;cup" in said


def test_ask(run, session_id):
    answer = json.loads(run("ask", session_id, "Where is the red block?", "--json").stdout)

    assert answer["value"] == pytest.approx(RED_BLOCK, abs=0.01)
    assert run("ask", session_id, "Where", "is", "the", "red", "block?").stdout.strip() == answer["text"]
    assert (
        json.loads(run("ask", session_id, "Where is the red block?", "--at", "-5", "--json").stdout)["value"]
        is None
    )


@pytest.mark.parametrize(
    ("name", "frames"),
    [
        ("hololens-office", 187),
        ("rgbd_dataset_freiburg1_rpy", 91),
        ("iphone-3dscannerapp", 12),
        ("realsense-bag", 2),
    ],
)
def test_real_recordings_stream_whole(name, frames, run):
    result = json.loads(run("stream", needs.shared(f"recordings/{name}"), "--perception", "none").stdout)

    assert (result["frames"]["applied"], result["frames"]["rejected"], result["frames"]["failed"]) == (
        frames,
        0,
        0,
    )


def test_a_stream_that_loses_frames_to_rejections_fails(run, tabletop_walk, tmp_path):
    writers.folder(tmp_path, tabletop_walk[:4])
    writers.save(tmp_path / "times.txt", "0\n200000\n400000\n600000\n")

    result = run("stream", tmp_path, "--perception", "none", "--time-unit", "s", fails=True)

    assert "frames were lost" in result.stderr and "rejected (clock_jump)" in result.stderr
    assert json.loads(run("stream", tmp_path, "--perception", "none").stdout)["as_of"] == 0.6


def test_realtime_is_a_live_session(run, scan):
    result = json.loads(run("stream", scan, "--perception", "none", "--realtime", "--fps", "50").stdout)

    assert result["frames"]["applied"] + result["frames"]["dropped"] == 9
    assert result["as_of"] == pytest.approx(9 / 50)


def test_real_time_makes_up_for_slow_frames(monkeypatch):
    clock = [100.0]
    fake = {"monotonic": lambda: clock[-1], "sleep": lambda seconds: clock.append(clock[-1] + seconds)}
    monkeypatch.setattr(pacing, "time", type("Clock", (), fake))
    given = []

    for frame in in_real_time(Frame(t) for t in (7.0, 7.5, 8.0, 9.0)):
        given.append(clock[-1])
        clock.append(clock[-1] + (0.75 if frame.t == 7.5 else 0.125))

    assert given == [100.0, 100.5, 101.25, 102.0]


def test_inspect(run, scan):
    text = run("inspect", scan).stdout
    fields = json.loads(run("inspect", scan, "--json", "--up", "-y", "--every", "3").stdout)

    assert "9 frames" in text and "skipped  1: missing depth" in text and "depth and poses agree" in text
    assert (fields["frames"], fields["up"], fields["color_size"]) == (4, [0, -1, 0], [320, 240])


def test_failures_are_one_line(run, scan, link, tmp_path):
    link.down = True
    for arguments, cause in [
        (("stream", tmp_path / "nowhere"), "No such file"),
        (("stream", scan, "--url", link.url), "chronostream serve"),
        (("stream", scan, "--url", link.url.replace("http", "ftp")), "not a server's URL"),
        (("inspect", scan, "--up", "north"), "--up"),
        (("inspect", scan, "--fps", "0"), "--fps"),
        (("ask", "nothing", "Where?"), "session"),
        (("export", scan, tmp_path / "scan.doc"), "must end in"),
        (("export", scan, tmp_path / "scan.json"), "comes from a session"),
        (("export", scan, tmp_path / "nowhere/scan.ply"), "cannot be written"),
    ]:
        (line,) = run(*arguments, fails=True).output.splitlines()

        assert line.startswith("chronostream: ") and cause in line


def test_export_the_graph(run, session_id, tmp_path):
    run("export", session_id, tmp_path / "graph.json")

    graph = json.loads((tmp_path / "graph.json").read_text())
    assert graph["format"] == 1
    assert "red block" in {thing["name"] for thing in graph["objects"]}
    assert {event["object"] for event in graph["events"]} >= {thing["id"] for thing in graph["objects"]}


@pytest.mark.parametrize("flags", [[], ["--cloud"]])
def test_export_a_coloured_surface(flags, run, scan, tmp_path):
    needs.module("open3d")
    import open3d

    run("export", scan, tmp_path / "scan.PLY", "--max-range", "1", "--voxel", "0.008", "--every", "3", *flags)

    cloud = open3d.io.read_point_cloud(str(tmp_path / "scan.PLY"), format="ply")
    colors = np.asarray(cloud.colors)
    red = np.asarray(cloud.points)[colors[:, 0] > 3 * colors[:, 1]]
    assert np.linalg.norm(red.mean(axis=0) - RED_BLOCK) < 0.025
    assert (b"element face" in (tmp_path / "scan.PLY").read_bytes()[:500]) == (not flags)


def test_a_failed_export_keeps_the_earlier_file(run, scan, tmp_path):
    needs.module("open3d")
    (tmp_path / "scan.ply").write_text("mine")

    assert (
        "--max-range" in run("export", scan, tmp_path / "scan.ply", "--max-range", "0.02", fails=True).stderr
    )
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_export_for_rerun(run, scan, session_id, tmp_path):
    needs.module("rerun")
    from rerun.chunk import RrdReader

    run("export", scan, tmp_path / "scan.rrd", "--session", session_id)

    chunks = list(RrdReader(tmp_path / "scan.rrd").stream())
    assert sum(chunk.num_rows for chunk in chunks if chunk.entity_path == "/color/main") == 9
    assert {"/world/main/depth", "/events"} <= {chunk.entity_path for chunk in chunks}
    assert any(
        "red block" in str(chunk.to_record_batch())
        for chunk in chunks
        if chunk.entity_path == "/world/objects"
    )
