"""Correcting and forgetting, through the API and down to the stores' bytes."""

import contextlib
import math
from pathlib import Path

import numpy as np
import pytest
import redis
import zstandard

from chronostream_memory.graph import codec
from chronostream_memory.mapping.surface_map import SurfaceMap
from chronostream_service.embedded import running
from chronostream_service.forgetting import rewrite
from chronostream_service.history.layout import PAGE, Progress
from chronostream_service.history.past import Histories
from chronostream_service.reasoning.settings import ModelSettings
from chronostream_service.server import Server
from chronostream_service.settings import Settings
from chronostream_service.store.sqlite.store import SqliteStore
from chronostream_service.store.values import StoreError, Table
from tests.support.service_api import (
    LOOKING_DOWN,
    Api,
    block_detection,
    boxes,
    encoded,
    mark,
    problem,
    rgbd,
    until,
)

CUP, FAR = [0, 0, 0.1], [3, 0, 0.1]
ZSTD = b"\x28\xb5\x2f\xfd"


def noise(seed):
    return encoded(np.random.default_rng(seed).integers(0, 255, (96, 96, 3), np.uint8))


def shot(seq, **centers):
    return boxes(seq, **centers) | {"color": {"data": noise(seq)}}


def visit(session):
    """A cup throughout, and from t = 3 to 5 a visitor."""
    session.send(
        *(shot(t, cup=CUP) for t in (1, 2)),
        *(shot(t, cup=CUP, unicyclist=FAR) for t in (3, 4, 5)),
        {"type": "label", "seq": 6, "t": 5, "object": "unicyclist", "name": "Aunt Zebedee"},
        *(shot(t, cup=CUP) for t in (7, 8)),
        *(mark(10 + n, 8, f"mark {n}") for n in range(PAGE)),
    )
    return session


def forget(session, **what):
    response = session("POST", "/forget", json=what)
    assert response.status_code == 200, response.text
    return response.json()


def labels(session, **params):
    return sorted(thing["label"] for thing in session.get("/graph", **params)["objects"])


def frame_times(session):
    return [frame["t"] for frame in session.get("/frames")["frames"]]


def inflated(data):
    """With whatever can be decompressed from any place in it."""
    parts, start = [data], 0
    while (start := data.find(ZSTD, start + 1)) > 0:
        with contextlib.suppress(zstandard.ZstdError):
            parts.append(zstandard.ZstdDecompressor().decompressobj().decompress(data[start:]))
    return b"".join(parts)


def traces(data):
    pieces = [noise(t)[start : start + 32] for t in (3, 4, 5) for start in range(100, 27000, 1000)]
    whole = inflated(data)
    return [trace for trace in (b"unicyclist", b"Zebedee", *pieces) if trace in whole]


def stored_bytes(settings):
    if "data" in settings:
        return b"".join(path.read_bytes() for path in settings["data"].glob("*.sqlite3*"))
    with redis.Redis.from_url(settings["store"]) as client:
        until(lambda: not client.info("persistence")["aof_rewrite_in_progress"])
        live = b"".join(client.dump(key) or b"" for key in client.scan_iter())
        folder = Path(client.config_get("dir")["dir"]) / "appendonlydir"
    with contextlib.suppress(FileNotFoundError):  # Redis is deleting the old files.
        return live + b"".join(path.read_bytes() for path in folder.iterdir())
    return stored_bytes(settings)


@pytest.mark.parametrize(
    "what",
    [
        {"label": "Unicyclists"},
        {"objects": ["Aunt Zebedee"]},
        {"between": [2.5, 6]},
    ],
    ids=["label", "objects", "between"],
)
def test_nothing_is_left_in_the_store_or_an_export(start_server, store_settings, what):
    api = Api(start_server(**store_settings))
    session, bystander = visit(api.create()), api.create()
    bystander.send(shot(1, cup=CUP))
    assert labels(session, at=4) == ["cup", "unicyclist"]
    for data in (stored_bytes(store_settings), session("GET", "/archive").content):
        assert b"Zebedee" in traces(data) and len(traces(data)) > 50

    assert forget(session, **what) == {"done": True, "objects": 1, "events": 1, "frames": 3}

    archive = session("GET", "/archive").content
    assert traces(archive) == []
    if "data" in store_settings:
        assert traces(stored_bytes(store_settings)) == []
    until(lambda: not traces(stored_bytes(store_settings)))
    copy = api.session(api("POST", "/v1/imports", content=archive).json()["id"])
    for each in (session, copy):
        assert [labels(each, at=t) for t in (1, 4, 9)] == [["cup"]] * 3
        assert frame_times(each) == [1, 2, 7, 8]
        assert problem(each("GET", "/frames/2.jpg")) == (410, "frame_thinned")
        each.send(shot(200, cup=CUP, bowl=[1, 0, 0.1]))
        assert [(event["id"], event["object"]) for event in each.get("/events")["events"]] == [
            (1, "o1"),
            (3, "o3"),
        ]
    assert frame_times(bystander) == [1]


def test_a_region_takes_what_was_learnt_there_and_the_pictures_that_show_it(api):
    session = api.create(profile="tabletop")
    aside = {"matrix": [[1, 0, 0, 5], [0, -1, 0, 0], [0, 0, -1, 0.6], [0, 0, 0, 1]]}
    here = [rgbd(t, t, detections=[block_detection()]) for t in (1, 2, 3)]
    between = rgbd(4, 3.5)
    there = [rgbd(t, t, pose=aside, camera="other", detections=[block_detection()]) for t in (5, 6, 7)]
    session.send(*here, between, *there)
    assert labels(session) == ["block", "block"]

    erased = forget(session, region={"min": [-0.2, -0.2, -0.1], "max": [0.2, 0.2, 0.2]})

    assert (erased["objects"], erased["frames"]) == (1, 4)
    assert [thing["box"]["center"][0] for thing in session.get("/graph")["objects"]] == [
        pytest.approx(5, abs=0.01)
    ]
    assert labels(session, at=3) == []
    assert frame_times(session) == [5, 6, 7]


@pytest.mark.parametrize(
    "what",
    [{"region": {"min": [-0.3, -0.3, -0.1], "max": [0.3, 0.3, 0.7]}}, {"between": [0, 4]}],
    ids=["region", "span"],
)
def test_the_surface_map_forgets_in_its_history_and_in_the_fold(tmp_path, what):
    with running(Server(Settings(port=0, store=None, data=tmp_path))) as server:
        session = Api(server.url).create(profile="tabletop")
        for t in range(1, 9):
            pose = {"matrix": [[1, 0, 0, 2 * (t > 4)], *LOOKING_DOWN["matrix"][1:]]}
            session.send(rgbd(2 * t, t, pose=pose, camera=f"camera {t > 4}", detections=[]))
            if name := {3: "study", 7: "hall"}.get(t):
                session.send({"type": "label", "seq": 2 * t + 1, "t": t, "object": "here", "name": name})

        def past(t=math.inf):
            session.get()
            return Histories(server.store, 1).past(
                session.id, Progress.of(server.store.head(session.id).progress), t
            )

        def seen(t):
            surfaces = SurfaceMap.of(past(t))
            return [surfaces.seen_share((x - 0.2, -0.2, -0.05), (x + 0.2, 0.2, 0.3)) > 0 for x in (0, 2)]

        assert (seen(3), seen(9)) == ([True, False], [True, True])
        forget(session, **what)
        assert (seen(3), seen(9)) == ([False, False], [False, True])
        assert [each.name for each in past().now.room_names] == ["hall"]
        keys, versions = zip(*past().now.voxels.items(), strict=True)
        records = server.store.get(
            session.id, Table.RECORDS, [f"voxels/{','.join(map(str, key))}" for key in keys]
        )
        assert [codec.decode(record, bytes) for record in records] == past().tiles(versions)


def test_a_region_is_of_one_origin_and_spares_those_that_are_not_aligned_with_it(api):
    session = api.create()
    session.send(boxes(1, cup=CUP), boxes(2, bowl=CUP) | {"origin": "phone", "camera": "phone"})
    forget(session, region={"min": [-1, -1, -1], "max": [1, 1, 1]}, origin="phone")
    assert (labels(session, origin="main"), labels(session, origin="phone")) == (["cup"], [])


def test_a_corrected_class_holds_against_later_detections(api):
    session = api.create()
    relabel = {"type": "label", "seq": 2, "t": 2, "object": "o1", "label": "stool"}
    session.send(boxes(1, table=CUP), relabel, boxes(3, table=CUP), boxes(4, table=CUP))
    assert (labels(session, at=1), labels(session)) == (["table"], ["stool"])
    assert session("POST", "/query", json={"question": "How many stools are there?"}).json()["value"] == 1
    assert problem(session.post({"type": "label", "seq": 5, "t": 5, "object": "o1"})) == (
        422,
        "invalid_message",
    )


@pytest.mark.parametrize(
    "frame", [lambda t: boxes(t, block=CUP), lambda t: rgbd(t, detections=[block_detection()])]
)
def test_a_deleted_object_stays_away_and_can_still_be_forgotten(api, frame):
    session = api.create(profile="tabletop")
    session.send(*map(frame, range(1, 4)))
    assert session("DELETE", "/objects/o1").status_code == 204
    assert labels(session) == []
    forget(session, between=[frame(3)["t"], 99])
    session.send(*map(frame, range(4, 20)))
    assert (labels(session), labels(session, at=frame(2)["t"])) == ([], ["block"])
    assert problem(session("DELETE", "/objects/o1")) == (404, "object_not_found")
    assert forget(session, objects=["o1"])["objects"] == 1
    assert labels(session, at=frame(2)["t"]) == []


def tracked(seq, center):
    message = boxes(seq, cup=center)
    message["detections"][0]["track"] = "a"
    return message


def wander(api):
    """A cup rests at x = 0, 1 and 2, for five seconds each."""
    session = api.create()
    session.send(*(tracked(t, [t // 5, 0, 0.1]) for t in range(15)))
    assert len(session.get("/objects/o1")["rests"]) == 3
    return session


def test_a_thing_that_passed_through_a_region_keeps_the_rest_of_its_history(api):
    session = wander(api)
    forget(session, region={"min": [0.5, -1, -1], "max": [1.5, 1, 1]})
    assert [rest["box"]["center"][0] for rest in session.get("/objects/o1")["rests"]] == [0, 2]
    assert [labels(session, at=t) for t in (3, 8, 14)] == [["cup"], [], ["cup"]]
    assert [event["type"] for event in session.get("/events")["events"]] == ["appeared"]


def test_a_place_that_is_known_only_from_a_forgotten_span_is_not_told(api):
    session = wander(api)
    forget(session, between=[9.5, 100])
    assert labels(session, at=8) == ["cup"]
    assert labels(session) == []


def test_a_span_narrows_a_label_and_may_be_given_by_marks(api):
    session = api.create()
    session.send(
        boxes(1, person=CUP), mark(2, name="from"), boxes(3, person=FAR, cup=[9, 0, 0]), mark(4, name="to")
    )
    forget(session, label="people", between=["from", "to"])
    assert [(thing["id"], thing["label"]) for thing in session.get("/graph")["objects"]] == [
        ("o1", "person"),
        ("o3", "cup"),
    ]


def test_a_stream_goes_on_through_it_and_hears_later_events(api):
    session = visit(api.create())
    with session.stream(run="b") as stream:
        stream.ask(shot(100, cup=CUP))
        assert session("POST", "/forget", json={"label": "unicyclist", "wait_s": 0}).status_code in (200, 202)
        stream.send(shot(101, cup=CUP, bowl=[1, 0, 0.1]))
        assert [event["text"] for event in stream.next("events")["events"]] == ["The bowl appeared."]
    assert labels(session) == ["bowl", "cup"]


@pytest.mark.parametrize("happened", [False, True])
@pytest.mark.parametrize("step", ["pages", "last"])
def test_a_fault_at_any_commit_leaves_all_or_nothing_and_it_is_then_finished(
    start_server, monkeypatch, step, happened
):
    session, real, seen = visit(Api(start_server()).create()), SqliteStore.commit, []

    def commit(store, lease, commit):
        is_step = commit.erases if step == "last" else any(key.startswith("1/") for _, key in commit.writes)
        if seen or not is_step:
            return real(store, lease, commit)
        if happened:
            real(store, lease, commit)
        seen.append((labels(session, wait_s=0), len(session.get("/frames", wait_s=0)["frames"])))
        raise StoreError("The link broke.")

    session.get()
    monkeypatch.setattr(SqliteStore, "commit", commit)
    monkeypatch.setattr(rewrite, "BYTES_PER_COMMIT", 0)
    monkeypatch.setattr("chronostream_service.mapper.worker.RETRY_S", 0.01)
    assert forget(session, label="unicyclist")["frames"] == 3
    until(lambda: seen)
    assert seen == [(["cup"], 4) if happened and step == "last" else (["cup", "unicyclist"], 7)]
    assert traces(session("GET", "/archive").content) == []


def test_a_retry_gives_the_same_receipt_and_a_full_session_can_forget(start_server):
    session = Api(start_server(max_session_bytes=60_000)).create(retain={"max_bytes": 0})
    session.send(boxes(1, cup=CUP, unicyclist=FAR))
    seq = 1
    while session.post(mark(seq := seq + 1, 1, f"{seq} " + "x" * 190)).status_code == 200:
        pass
    first, again = (
        session("POST", "/forget", {"Idempotency-Key": "k"}, json={"objects": ["unicyclist"]})
        for _ in range(2)
    )
    assert first.json() == again.json() == {"done": True, "objects": 1, "events": 1, "frames": 0}


def test_conversations_go_and_so_do_the_tasks_that_name_it(start_server, start_model):
    api = Api(start_server(model=ModelSettings(model_url=start_model("Aunt Zebedee is here.").url)))
    session = visit(api.create())
    asked = session("POST", "/query", json={"question": "What is the mood?", "conversation": "c"})
    assert "Zebedee" in asked.json()["raw"]
    named, other = (
        session(
            "POST", "/tasks", json={"goal": {"relations": [{"type": "at", "subject": it, "position": CUP}]}}
        )
        for it in ("Aunt Zebedee", "cup")
    )
    forget(session, label="unicyclist")
    assert traces(session("GET", "/archive").content) == []
    assert [session("GET", f"/tasks/{task.json()['id']}").status_code for task in (named, other)] == [
        404,
        200,
    ]


def test_only_the_key_may_forget_and_a_bad_request_erases_nothing(start_server):
    url = start_server(api_keys="acme:s3cret")
    session = visit(Api(url, "s3cret").create())
    ticket = session("POST", "/tickets", json={"scopes": ["read", "stream", "act"]}).json()["ticket"]
    assert problem(Api(url, ticket).session(session.id)("POST", "/forget", json={"label": "cup"}))[0] == 403
    for what, code in [
        ({}, "invalid_request"),
        ({"objects": []}, "invalid_request"),
        ({"between": [5, 1]}, "invalid_request"),
        ({"region": {"min": [1, 0, 0], "max": [0, 1, 1]}}, "invalid_request"),
        ({"objects": ["o1", "o99"]}, "object_not_found"),
        ({"between": ["dawn", 5]}, "mark_not_found"),
    ]:
        assert problem(session("POST", "/forget", json=what))[1] == code
    assert labels(session) == ["cup", "unicyclist"]


def test_a_region_takes_the_picture_of_a_frame_that_was_overtaken(api):
    session = api.create(profile="tabletop")
    aside = {"matrix": [[1, 0, 0, 5], *LOOKING_DOWN["matrix"][1:]]}
    session.send(rgbd(1, 1, pose=aside, detections=[]), rgbd(2, 0.9, detections=[block_detection()]))
    assert sorted(frame_times(session)) == [0.9, 1]
    forget(session, region={"min": [-0.2, -0.2, -0.1], "max": [0.2, 0.2, 0.2]})
    assert frame_times(session) == [1]


def test_a_span_takes_with_it_the_surfaces_that_came_late(tmp_path):
    with running(Server(Settings(port=0, store=None, data=tmp_path))) as server:
        session = Api(server.url).create(profile="tabletop")
        elsewhere = {"matrix": [[1, 0, 0, 2], *LOOKING_DOWN["matrix"][1:]]}
        session.send(rgbd(1, 100, detections=[]), rgbd(2, 10, pose=elsewhere, camera="late", detections=[]))

        def seen():
            session.get()
            progress = Progress.of(server.store.head(session.id).progress)
            surfaces = SurfaceMap.of(Histories(server.store, 1).past(session.id, progress))
            return [surfaces.seen_share((x - 0.2, -0.2, -0.05), (x + 0.2, 0.2, 0.3)) > 0 for x in (0, 2)]

        assert seen() == [True, True]
        forget(session, between=[5, 15])
        assert seen() == [True, False]
