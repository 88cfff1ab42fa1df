"""Pictures and old history in a folder, and in a real S3 server."""

import math
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
from zstandard import ZstdDecompressor

from chronostream_service.embedded import running
from chronostream_service.history import shelf, upkeep
from chronostream_service.history.layout import PAGE
from chronostream_service.server import Server
from chronostream_service.settings import Settings
from chronostream_service.store import open_store
from chronostream_service.store.blobs import open_blobs
from chronostream_service.store.values import Head, StoreError, Table
from tests.support.service_api import Api, block_detection, boxes, picture, problem, rgbd, until

FRAMES = 6


@pytest.fixture(params=["folder", "s3"])
def place(request, tmp_path):
    return request.getfixturevalue("s3_url") if request.param == "s3" else str(tmp_path / "blobs")


@pytest.fixture
def served(place, request, tmp_path, monkeypatch):
    """The folder goes with SQLite, and the bucket with Redis."""
    for kind in ("sqlite", "redis"):
        monkeypatch.setattr(f"chronostream_service.store.{kind}.store.UPKEEP_DELAY_S", 0)
    monkeypatch.setattr("chronostream_service.mapper.caretaker.CLAIM_S", 1)
    store = request.getfixturevalue("redis_url") if place.startswith("s3") else None
    with running(Server(Settings(port=0, store=store, data=tmp_path, blobs=place))) as server:
        yield server


def film(server, **settings):
    """A session whose every frame is a keyframe, once its pictures have moved."""
    session = Api(server.url).create(profile="tabletop", **settings)
    session.send(*(rgbd(n, t=n, detections=[block_detection()]) for n in range(FRAMES)))
    assert session.get()["frames"]["retained"] == FRAMES
    rank = server.store.head(session.id).rank
    until(lambda: not server.store.keys(session.id, Table.FRAMES))
    return session, lambda: server.store.blobs.names(rank)


def test_pictures_move_out_and_forgetting_export_and_deletion_reach_them(served, api):
    session, blobs = film(served)
    assert len(blobs()) == 2 * FRAMES
    assert session("GET", "/frames/2.jpg").content == picture()

    assert session("POST", "/forget", json={"between": [0.5, 2.5]}).json()["frames"] == 2
    assert len(blobs()) == 2 * (FRAMES - 2)
    assert problem(session("GET", "/frames/2.jpg")) == (410, "frame_thinned")

    copy = api.session(api("POST", "/v1/imports", content=session("GET", "/archive").content).json()["id"])
    assert copy("GET", "/frames/4.jpg").content == picture()
    assert session("DELETE", "").status_code == 204
    assert blobs() == []


@pytest.mark.parametrize("place", ["folder"], indirect=True)
def test_forgetting_rewrites_a_history_that_is_in_blobs(served, place, monkeypatch):
    monkeypatch.setattr(upkeep, "ENTRIES_PER_BLOB", 1)
    monkeypatch.setattr("chronostream_service.forgetting.rewrite.BYTES_PER_COMMIT", 1)
    session, folder = Api(served.url).create(), Path(place)

    def text_of_blobs():
        blobs = (path.read_bytes() for path in folder.glob("*/*"))
        return b"".join(
            ZstdDecompressor().stream_reader(data, read_across_frames=True).read() for data in blobs
        )

    session.send(*(boxes(n, cup=[n % 40 / 20, 0, 0], passport=[0, 5, 0]) for n in range(4 * PAGE)))
    session.get()
    until(lambda: "changes:0" not in served.store.keys(session.id, Table.PAGES))
    assert b"passport" in text_of_blobs()
    assert session("POST", "/forget", json={"label": "passport"}).json()["done"]
    assert "1/changes:0" not in served.store.keys(session.id, Table.PAGES)
    assert b"cup" in text_of_blobs() and b"passport" not in text_of_blobs()
    assert [thing["label"] for thing in session.get("/graph", at=9)["objects"]] == ["cup"]


def test_a_full_session_takes_inputs_again_once_there_are_blobs(tmp_path, monkeypatch):
    monkeypatch.setattr(upkeep, "ENTRIES_PER_BLOB", 1)
    frames = [boxes(n, cup=[n % 40 / 20, 0, 0]) | {"color": {"data": picture()}} for n in range(2 * PAGE + 1)]
    with running(Server(Settings(port=0, store=None, data=tmp_path))) as server:
        session = Api(server.url).create()
        session.send(*frames[:-1])
        full_bytes = session.get()["stored_bytes"]
        assert upkeep.tend(server.store, server.store.head(session.id).rank, math.inf)  # As a window would.
    full = {"data": tmp_path, "max_session_bytes": full_bytes, "blobs": str(tmp_path / "blobs")}
    with running(Server(Settings(port=0, store=None, **full))) as server:
        session = Api(server.url).session(session.id)
        assert problem(session.post(frames[-1])) == (413, "session_full")
        until(lambda: "changes:0" not in server.store.keys(session.id, Table.PAGES))
        assert server.store.keys(session.id, Table.FRAMES) == []
        assert session.post(frames[-1]).status_code == 200


def test_expiry_reaches_them(served):
    session, blobs = film(served)
    session("PATCH", "", json={"ttl_s": 0.01})
    until(lambda: blobs() == [])


@pytest.mark.parametrize("place", ["s3"], indirect=True)
def test_streams_go_on_while_the_blobs_are_away_and_a_deletion_catches_up(served, s3_link):
    (session, _), (doomed, doomed_blobs) = film(served), film(served)
    s3_link.down = True
    s3_link.cut()
    session.send(rgbd(FRAMES, t=FRAMES, detections=[block_detection()]))
    assert session("GET", f"/frames/{FRAMES}.jpg").content == picture()
    assert len(session.get("/graph")["objects"]) == 1
    assert problem(session("GET", "/frames/0.jpg")) == (503, "store_unavailable")
    assert doomed("DELETE", "").status_code == 204
    s3_link.down = False
    until(lambda: doomed_blobs() == [] and not served.store.keys(session.id, Table.FRAMES))
    assert session("GET", "/frames/0.jpg").content == picture()


def test_a_sweep_spares_a_blob_on_its_way_in_and_takes_one_that_came_too_late(tmp_path):
    with closing(open_store(Settings(store=None, data=tmp_path, blobs=str(tmp_path / "blobs")))) as store:
        store.stage("s", {(Table.FRAMES, f"picture:{n}"): b"picture %d" % n for n in (0, 1)})
        store.create(head := Head("s", "acme", 1.0, b"", progress=b"\x02\x81\xafframes_numbered\x02"), 1)
        blobs = store.blobs

        def put(folder, name, data):
            blobs.put(folder, name, data)
            if data == b"picture 1":
                return store.move("s", {}, {(Table.FRAMES, "picture:1"): None})
            return shelf.sweep(store, blobs, head.rank, "s")

        store.blobs = SimpleNamespace(put=put, read=blobs.read, names=blobs.names, delete=blobs.delete)
        assert [upkeep.tend(store, head.rank, math.inf) for _ in range(2)] == [False, True]
        assert shelf.get(store, "s", Table.FRAMES, ["picture:0", "picture:1"]) == [b"picture 0", None]
        assert len(blobs.names(head.rank)) == 1


@pytest.mark.parametrize("place", ["folder"], indirect=True)
def test_an_export_breaks_off_when_its_session_is_deleted(served, monkeypatch):
    session, _ = film(served)
    get = shelf.get

    def delete_first(store, id, table, keys):
        if table == Table.FRAMES:
            store.delete(id)
        return get(store, id, table, keys)

    monkeypatch.setattr(shelf, "get", delete_first)
    with pytest.raises(httpx.RemoteProtocolError, match="incomplete"):
        session("GET", "/archive")


def test_another_kind_of_url_is_refused():
    with pytest.raises(StoreError, match="neither a folder nor s3"):
        open_blobs("gs://bucket")
