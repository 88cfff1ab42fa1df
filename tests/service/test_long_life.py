"""Running for ever: noise stays out, the past rolls off, and running out of room is no dead end."""

import random
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import pytest

from chronostream_memory import History, Memory
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.poses import make_pose
from chronostream_memory.graph.inputs import Detection, Frame
from chronostream_memory.graph.profiles import PROFILES
from chronostream_memory.graph.snapshot import Snapshot
from chronostream_service.history.deadband import Deadband
from chronostream_service.history.layout import PAGE, pack
from chronostream_service.settings import MIB
from chronostream_service.store.sqlite.store import SqliteStore
from chronostream_service.store.values import Caps, Commit, Entry, Head, StoreFull, Table
from tests.support import needs
from tests.support.service_api import Api, boxes, picture, problem, until

ROOMY = Caps(10**9, 10**9, 10**9)


class Recorder:
    """A fold, with what a mapper would store of it."""

    def __init__(self, profile):
        self.memory, self.profile = Memory(profile), PROFILES[profile]
        self.true, self.changes, self.stored = [], [], History()
        self.deadband = Deadband(self.profile, Snapshot())

    def show(self, centers, camera=(0.0, 0.0, 1.0)):
        found = [Detection(f"box {n}", box3d=Box(tuple(at), (0.1, 0.1, 0.1))) for n, at in enumerate(centers)]
        frame = Frame(len(self.changes) / 10, world_from_camera=make_pose(camera))
        self.true.append(self.memory.apply(frame, found))
        self.changes.append(self.deadband.filter(self.true[-1], self.changes[-PAGE:]))
        self.stored.append(self.changes[-1])
        return self.stored.at().now


@pytest.mark.parametrize("profile", PROFILES)
def test_jitter_is_left_out_and_a_drift_is_not(profile):
    rng, recorder, places = random.Random(1), Recorder(profile), [[n / 4, 0.0, 0.05] for n in range(6)]

    def jittered(point):
        return [part + rng.gauss(0, 0.001) for part in point]

    for _ in range(2 * PAGE):
        now = recorder.show(map(jittered, places), jittered((0, 0, 1)))
    assert len(pack(recorder.changes[PAGE:])) < 60 * PAGE < len(pack(recorder.true[PAGE:])) / 5
    assert {thing.last_seen for thing in now.objects.values()} == {now.as_of}

    reloaded, start = Deadband(recorder.profile, now), len(recorder.changes)
    for _ in range(PAGE // 2):
        places[0][1] += 0.001
        now = recorder.show(map(jittered, places))
        assert now.objects["o1"].box.center[1] == pytest.approx(places[0][1], abs=0.015)
    assert [reloaded.filter(change, []) for change in recorder.true[start:]] == recorder.changes[start:]


def test_a_client_without_jitter_is_believed_exactly():
    recorder = Recorder("room")
    for x in (0, 0, 0, 0, 0, 0.002, 0.002, 0.003, 0.003, 0.023, 0.043, 0.063, 0.083):
        assert recorder.show([(x, 0, 0)]).objects["o1"].box.center[0] == x
    assert not recorder.changes[4].objects


def restless(first, stop):
    """The cup is somewhere else in each frame, and the keys never are."""
    rng = random.Random(first)
    for n in range(first, stop):
        frame = boxes(n, cup=[n % 50 / 20, rng.random() / 100, 0], keys=[0, 5, 0])
        yield frame | ({"color": {"data": picture()}} if n % PAGE == 1 else {})


def test_a_session_warns_as_it_fills_and_a_rolling_window_frees_it(start_server, monkeypatch):
    monkeypatch.setattr("chronostream_service.store.sqlite.store.UPKEEP_DELAY_S", 0)
    session, sent, told = Api(start_server(max_session_bytes=70_000)).create(), 0, []

    def ask(question="Where are the keys?", **fields):
        return session("POST", "/query", json={"question": question, "wait_s": 60} | fields)

    with session.stream(run="a") as stream, session.stream() as listener:
        while "session_full" not in told:
            for frame in restless(sent, sent := sent + 8):
                stream.ask(frame)
            told += [warning["code"] for warning in ask().json()["warnings"]]
        assert listener.next("warning")["code"] == "session_nearly_full"
    assert told[0] == "session_nearly_full" and "session_full" in session.warnings()

    assert session("PATCH", "", json={"history_s": 10}).json()["history_s"] == 10
    until(lambda: "session_full" not in session.warnings())
    for _ in range(6):
        for frame in restless(sent, sent := sent + PAGE // 2):
            until(lambda: session.post(frame).status_code == 200)  # noqa: B023
    info = session.get()
    assert sent - 3 * PAGE < info["started"] <= info["as_of"] - 10
    assert all(frame["t"] > info["started"] for frame in session.get("/frames")["frames"])
    assert problem(session("GET", "/frames/0.jpg")) == (410, "frame_thinned")
    assert problem(ask(at=5)) == (410, "history_dropped")
    assert ask("Where was the cup at the start?").json()["status"] == "unknown"

    assert session("POST", "/forget", json={"label": "cup"}).json()["done"]
    for at in (info["started"], info["as_of"]):
        assert [thing["label"] for thing in session.get("/graph", at=at)["objects"]] == ["keys"]
    answer = ask().json()
    assert answer["status"] == "answered" and "history_dropped" in {w["code"] for w in answer["warnings"]}


def test_a_window_rolls_where_frames_are_minutes_apart(api):
    session = api.create(history_s=3600)
    frames = [frame | {"t": 300 * frame["seq"]} for frame in restless(0, 2 * PAGE)]
    for some in frames[:-1], frames[-1:]:
        session.send(*some)
        info = session.get()
    assert 0 < info["started"] <= info["as_of"] - 3600


def fill(store, session, entries):
    store.create(Head(session, "acme", 1.0, b""), 9)
    store.append(session, Entry(b""), ROOMY)
    lease = store.claim(600)
    store.commit(lease, Commit(0, 0, 0, b"", {(Table.FRAMES, key): data for key, data in entries.items()}))
    return lease


def test_inputs_stop_short_of_a_full_disk_and_a_deletion_makes_room(tmp_path, monkeypatch):
    disk_usage, total = shutil.disk_usage, 12 * MIB

    def small_disk(path):
        used = sum(each.stat().st_size for each in tmp_path.iterdir())
        assert used <= total
        return disk_usage(path)._replace(total=total, free=total - used)

    monkeypatch.setattr(shutil, "disk_usage", small_disk)
    with closing(SqliteStore(tmp_path / "db")) as store:
        fill(store, "old", {str(n): bytes(100_000) for n in range(20)})
        store.create(Head("new", "acme", 2.0, b""), 9)
        with pytest.raises(StoreFull):
            while store.append("new", Entry(bytes(100_000)), ROOMY):
                pass
        assert small_disk(tmp_path).free >= 2 * MIB
    with closing(SqliteStore(tmp_path / "db")) as store:
        store.delete("old")
        assert store.append("new", Entry(bytes(100_000)), ROOMY) == "stored"
        store.ping()


def test_a_disk_that_another_program_fills_still_allows_a_deletion_and_a_restart(tmp_path):
    def on_a_small_disk(*command):
        mount = 'mount -t tmpfs -o size=24m none "$0" && "$@"'
        private = needs.program("unshare"), "--map-root-user", "--mount", "sh", "-c", mount, tmp_path
        return subprocess.run([*private, *command], cwd=needs.ROOT, capture_output=True, text=True)

    if (refused := on_a_small_disk("true")).returncode:
        pytest.skip(f"this system gives no private mounts: {refused.stderr}")
    ran = on_a_small_disk(sys.executable, "-m", "tests.support.full_disk", tmp_path)
    assert ran.stdout.split() == ["cb", "c", "stored", "True"], ran.stderr


def test_other_sessions_are_served_while_the_file_is_scrubbed(tmp_path, monkeypatch):
    rng, secret = random.Random(1), b"the kitchen"
    entries = {str(n): (secret if n % 3 else b"a corridor") * rng.randrange(1, 900) for n in range(1500)}
    with closing(SqliteStore(tmp_path / "db")) as store:
        lease = fill(store, "s", entries)
        erased = {(Table.FRAMES, key): None for key, data in entries.items() if secret in data}
        store.commit(lease, Commit(1, 0, 0, b"", erased, erases=True))
        kept, steps = store.items("s", Table.FRAMES), []

        def between_steps():
            steps.append(key := f"{3 * len(steps)}")
            assert store.items("s", Table.FRAMES) == kept
            assert store.move("s", {}, {(Table.FRAMES, key): b"rewritten"})
            assert store.append("s", Entry(key.encode()), ROOMY) == "stored"
            kept[key] = b"rewritten"

        with ThreadPoolExecutor(1) as other:
            pause = SimpleNamespace(sleep=lambda _: other.submit(between_steps).result(60))
            monkeypatch.setattr("chronostream_service.store.sqlite.database.time", pause)
            store.purge()
        assert len(steps) > 3 and store.items("s", Table.FRAMES) == kept
        assert store.freeze("s", []).inbox == [b"", *(key.encode() for key in steps)]
        assert not any(secret in path.read_bytes() for path in tmp_path.glob("db*"))
