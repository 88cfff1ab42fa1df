"""The commands, as real processes."""

import socket
import sys

import msgpack
import pytest

from chronostream_cli.main import main
from chronostream_client.encoding import frame_message, plain
from chronostream_lab.bench.processes import Role
from tests.support import needs
from tests.support.service_api import Api, mark, until

FPS = 5


@pytest.fixture(scope="module")
def shell_game():
    needs.module("mujoco")
    from chronostream_lab.sim.episodes import build_episode
    from chronostream_lab.sim.streaming import client_frame

    episode = build_episode("shell_game", 1)
    shots = (episode.stage.head.capture() for _ in episode.stage.world.play(episode.script(), FPS))
    return [
        {"seq": seq, **frame_message(client_frame(shot, detections=seq % FPS == 0))}
        for seq, shot in enumerate(shots)
    ]


def memory_of(session):
    graph = session.get("/graph")
    objects = [session.get(f"/objects/{thing['id']}") for thing in graph["objects"]]
    past = session.get("/graph", at=graph["as_of"] / 2)
    return graph, objects, past, session.get("/events"), session.get("/frames"), session.get()["frames"]


def test_after_kill_9_and_a_restart_the_graph_is_the_same(store_settings, tmp_path, shell_game, api):
    packed = [msgpack.packb(message, default=plain) for message in shell_game]
    undisturbed = api.create(profile="tabletop")
    undisturbed.send(*packed)
    expected = memory_of(undisturbed)
    assert {event["type"] for event in expected[3]["events"]} >= {"appeared", "moved"}

    third = len(packed) // 3
    with Role("serve", tmp_path, lease_s=1, **store_settings) as server:
        session = Api(server.url).create(profile="tabletop")
        session.send(*packed[:third])
        before = session.get("/graph", at=shell_game[third - 2]["t"])
        session.send(*packed[third : 2 * third])
        server.kill()
        server.restart()
        assert session.get("/graph", at=shell_game[third - 2]["t"]) == before
        assert session.get()["frames"]["applied"] == 2 * third
        session.send(*packed[third:])
        assert memory_of(session) == expected
        with session.stream(run="a") as stream:
            stream.next("hello")
            assert (server.stop(), stream.close_code()) == (0, 1012)
    assert "Traceback" not in server.log.read_text()


def test_while_it_drains_it_is_unready_and_still_serves(tmp_path):
    with Role("serve", tmp_path, data=tmp_path, drain_s=600) as server:
        api = Api(server.url)
        with api.create().stream(run="a") as stream:
            server.process.terminate()
            until(lambda: api("GET", "/readyz").status_code == 503)
            assert stream.ask(mark(1))["type"] == "ack"


@pytest.mark.parametrize(
    ("arguments", "environment", "said"),
    [
        ("serve --port {taken}", {}, "in use"),
        ("serve --host 0.0.0.0", {}, "CHRONOSTREAM_API_KEYS"),
        ("serve --port 0 --data {folder}/file/data", {}, "cannot be opened"),
        ("serve", {"CHRONOSTREAM_API_KEYS": "hunter2"}, "CHRONOSTREAM_API_KEYS: entry 1"),
        ("gateway", {}, "--store"),
        ("mapper --store redis://:hunter2@127.0.0.1:{closed}", {}, "Check that it is running"),
    ],
)
def test_a_start_that_fails_is_one_line(arguments, environment, said, tmp_path, monkeypatch, capsys):
    (tmp_path / "file").touch()
    monkeypatch.setattr("chronostream_service.logs.configure_logs", lambda settings: None)
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    with socket.create_server(("127.0.0.1", 0)) as taken, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        ports = {"taken": taken.getsockname()[1], "closed": closed.getsockname()[1]}
        monkeypatch.setattr(
            sys, "argv", ["chronostream", *arguments.format(folder=tmp_path, **ports).split()]
        )
        with pytest.raises(SystemExit) as ended:
            main()
    (line,) = capsys.readouterr().err.splitlines()
    assert (ended.value.code, said in line, "hunter2" in line) == (1, True, False), line
