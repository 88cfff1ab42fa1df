"""Stores one session of each store and an archive as specimens of a new format. It never replaces one.

python -m tests.formats.make
"""

import tempfile
from pathlib import Path

import msgpack

from chronostream_lab.bench.processes import RedisServer
from chronostream_memory.graph.codec import FORMAT_VERSION
from chronostream_service.decoding import inbox
from chronostream_service.embedded import embedded_server
from chronostream_service.history.layout import PAGE
from chronostream_service.reasoning.settings import ModelSettings
from chronostream_service.settings import Settings
from chronostream_service.store import open_store
from chronostream_service.store.values import Caps, Entry
from tests.formats import specimens
from tests.support.model_server import ModelServer
from tests.support.needs import program
from tests.support.service_api import LOOKING_DOWN, Api, block_detection, mark, rgbd

GOAL = {"relations": [{"type": "on", "subject": "green block", "object": "red block"}]}
SHIFT = {"position": [0, 0, 0], "quaternion_xyzw": [0, 0, 0, 1]}


def frame(seq, t, green_x_m):
    green = {"label": "green block", "box3d": {"center": [green_x_m, 0.1, 0.02], "size": [0.04] * 3}}
    return rgbd(seq, t, detections=[block_detection(), green])


def posted(session, path, body):
    response = session("POST", path, json=body)
    assert response.is_success, response.text
    return response.json()


def fill(session):
    """Sealed pages, a checkpoint and a tail; frames and a map; a conversation; a task under way."""
    session.send(*(frame(n, n / 2, 0.1 if n < 3 else -0.1) for n in range(8)))
    session.send(*(mark(10 + n, 4 + n / 1000) for n in range(PAGE)))
    session.send(
        {"type": "correction", "seq": 500, "t": 5, "new_from_old": SHIFT},
        {"type": "robot", "seq": 501, "t": 5, "gripper": LOOKING_DOWN, "width_m": 0.08},
        *(frame(502 + n, 5 + n / 2, -0.1) for n in range(3)),
    )
    posted(session, "/query", {"question": "Who made it?", "engine": "model", "conversation": "c"})
    task = posted(session, "/tasks", {"goal": GOAL})["id"]
    action = posted(session, f"/tasks/{task}/next", {})["action"]["id"]
    posted(session, f"/actions/{action}/start", {"t": 6})
    session.send(mark(600, 7))
    paths = [f"{path}?at={at}" for path in ("/graph", "/events", "/frames", "/objects/o1") for at in (1, 6.5)]
    reads = {path: session("GET", path).raise_for_status().json() for path in (*paths, f"/tasks/{task}")}
    picture = session("GET", "/frames/0.jpg").content
    return {"id": session.id, "task": task, "action": action, "reads": reads, "picture": picture}


def leave_waiting(settings, session):
    store = open_store(Settings(**{"store": None} | settings))
    waiting = inbox.wrap_message(msgpack.packb(mark(601, 8, "waiting")), is_frame=False)
    assert (
        store.append(session, Entry(waiting, "run:a", 601, 8.0, ("waiting", 8.0)), Caps(*[1e12] * 3))
        == "stored"
    )
    store.close()


def main():
    folder = specimens.FOLDER / f"format-{FORMAT_VERSION}"
    folder.mkdir()
    with (
        tempfile.TemporaryDirectory() as scratch,
        RedisServer(program("redis-server"), Path(scratch)) as redis,
        ModelServer("A carpenter.") as model,
    ):
        for name, settings in ("sqlite", {"data": Path(scratch) / "data"}), ("redis", {"store": redis.url}):
            with embedded_server(model=ModelSettings(model_url=model.url), **settings) as url:
                session = Api(url).create(profile="tabletop", name="specimen")
                told = fill(session)
                archive = session("GET", "/archive").content
            leave_waiting(settings, session.id)
            specimens.save(folder / f"{name}.zst", told | {"contents": specimens.dump(settings)})
        specimens.save(folder / "archive.zst", told | {"contents": archive})


if __name__ == "__main__":
    main()
