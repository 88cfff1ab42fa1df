"""What any release stored opens whole, and carries on. A specimen is never edited or made again."""

import json
from contextlib import closing

import msgpack
import pytest
import redis

from chronostream_memory import History, Memory
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.graph.inputs import Detection, Frame
from chronostream_service.gateway.idempotency import Creation
from chronostream_service.reasoning.settings import ModelSettings
from chronostream_service.store.redis import format_1
from chronostream_service.store.redis.store import RedisStore
from chronostream_service.store.values import Table
from tests.formats import specimens
from tests.formats.make import frame, posted
from tests.support.service_api import Api, mark

VERSIONS = sorted(int(folder.name.removeprefix("format-")) for folder in specimens.FOLDER.glob("format-*"))


def assert_holds(found, stored, path):
    """A later release may add fields."""
    if isinstance(stored, dict):
        for name, value in stored.items():
            assert_holds(found[name], value, f"{path}.{name}")
    elif isinstance(stored, list):
        for place, pair in enumerate(zip(found, stored, strict=True)):
            assert_holds(*pair, f"{path}[{place}]")
    else:
        assert found == (pytest.approx(stored, abs=1e-5) if isinstance(stored, float) else stored), path


def assert_whole(session, specimen, model):
    assert session.get()["name"] == "specimen"
    for path, stored in specimen["reads"].items():
        found = session("GET", path).text.replace(session.id, specimen["id"])
        assert_holds(json.loads(found), stored, path)
    assert session("GET", "/frames/0.jpg").content == specimen["picture"]
    assert session.post(mark(600, 7)).json()["duplicate"]

    posted(session, "/query", {"question": "And when?", "engine": "model", "conversation": "c"})
    assert "A carpenter." in model.requests[-1].text

    mapped_m2 = posted(session, "/query", {"op": "area"})["value"]
    before = {thing["id"] for thing in session.get("/graph")["objects"]}
    posted(session, f"/actions/{specimen['action']}/outcome", {"t": 9, "status": "failed"})
    session.send(*(frame(700 + n, 9 + n / 2, -0.1) for n in range(3)))
    assert {thing["id"] for thing in session.get("/graph")["objects"]} == before
    assert posted(session, f"/tasks/{specimen['task']}/next", {})["action"]["id"] != specimen["action"]
    assert not session.warnings()
    assert mapped_m2 > 0 and posted(session, "/query", {"op": "area", "at": 8})["value"] == mapped_m2
    assert posted(session, "/query", {"op": "area"})["value"] == pytest.approx(mapped_m2, rel=0.1)


@pytest.mark.parametrize("version", VERSIONS)
def test_a_store_opens_whole_and_carries_on(version, store_settings, start_server, start_model):
    kind = "sqlite" if "data" in store_settings else "redis"
    specimen, model = specimens.load(specimens.FOLDER / f"format-{version}/{kind}.zst"), start_model("May.")
    specimens.restore(store_settings, specimen["contents"])
    api = Api(start_server(model=ModelSettings(model_url=model.url), **store_settings))
    assert [found["id"] for found in api("GET", "/v1/sessions").json()["sessions"]] == [specimen["id"]]
    session = api.session(specimen["id"])
    assert session.get("/graph", at="waiting")["as_of"] == 8
    assert_whole(session, specimen, model)


@pytest.mark.parametrize("version", VERSIONS)
def test_an_archive_imports_whole_and_carries_on(version, start_server, start_model):
    specimen, model = specimens.load(specimens.FOLDER / f"format-{version}/archive.zst"), start_model("May.")
    api = Api(start_server(model=ModelSettings(model_url=model.url)))
    imported = api("POST", "/v1/imports", content=specimen["contents"]).raise_for_status().json()
    assert_whole(api.session(imported["id"]), specimen, model)


def test_the_keys_of_format_1_move_whole_even_if_that_is_interrupted(redis_url, monkeypatch):
    specimen = specimens.load(specimens.FOLDER / "format-1/redis.zst")
    specimens.restore({"store": redis_url}, specimen["contents"])
    with redis.Redis.from_url(redis_url) as client:
        client.hset("chronostream:{unfinished}:pages", "index:0", "of an import")
        client.zadd("chronostream:expiries", {"unfinished": 1})
        with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
            patch.setattr(format_1, "_move", lambda *what, move=format_1._move: (move(*what), 1 / 0))
            RedisStore(redis_url)
        with closing(RedisStore(redis_url)) as store:
            assert (store.delete_expired(9), store.claim(600).session) == (1, specimen["id"])
            for key, kind, stored in specimen["contents"]:
                if (table := key.decode().rpartition(":")[2]) in set(Table) and kind == b"hash":
                    assert store.items(specimen["id"], Table(table)) == {
                        k.decode(): v for k, v in stored.items()
                    }
            store.delete(specimen["id"])
        assert {key.rpartition(b":")[2] for key in client.scan_iter()} == {b"format", b"totals"}


def test_a_missing_track_of_format_1_is_found_again():
    box = Box((0.0, 0.0, 0.4), (0.5, 0.5, 0.8))
    memory = Memory("room")
    memory.apply(Frame(0), [Detection("chair", box3d=box)])
    records = memory.take_records()
    _, shape, presence, visibility = msgpack.unpackb(records["track/1"][1:])
    departure = {"origin": shape["box"], "left": 0.0, "noticed": 1.0, "watched": False, "still_since": 1.0}
    departure |= {"fixes": [[0.0, box.center]], "still_at": box.center}
    flat = {"number": 1, "box": shape["box"], "first_seen": 0.0, "sighted": 0.0, "present": 0.0}
    flat |= {"vouched": True, "confirmed": True, "votes": {"chair": 1.0}, "rgb": [200.0, 30.0, 30.0]}
    flat |= {"hint": "c", "spans": visibility["spans"], "rests": presence["rests"], "departure": departure}
    flat |= {"state": "missing", "missing": True, "empty_since": 1.0}
    memory, history = Memory("room", records=records | {"track/1": b"\x01" + msgpack.packb(flat)}), History()
    for t in (5, 6):
        history.append(memory.apply(Frame(t), [Detection("chair", track="c", box3d=box.shifted((1, 0, 0)))]))
    assert [(thing.id, thing.name, thing.state) for thing in history.at().now.objects.values()] == [
        ("o1", "red chair", "visible")
    ]
    assert [(event.type, event.cause.kind) for event in history.at().events()] == [("moved", "unobserved")]


def test_an_idempotency_key_names_what_it_did_in_format_1():
    assert Creation("key", "/v1/sessions", "").id("tenant") == "e48c5f76b3424f141e1b"
