"""The client against a real server."""

import asyncio
import inspect
import threading
import time

import numpy as np
import pytest

import chronostream_client
from chronostream_client import (
    ApiError,
    AsyncSession,
    Box3D,
    Conflict,
    Detection,
    Frame,
    InputError,
    Intrinsics,
    NotFound,
    Rejected,
    ServerUnreachable,
    Session,
    Unauthorized,
    pose_from,
)
from chronostream_client.wire.graph import Event

LENS = Intrinsics(60, 60, 31.5, 23.5, 64, 48)


def boxes(t, **centers):
    found = [Detection(label, box3d=Box3D(center, (0.04, 0.04, 0.04))) for label, center in centers.items()]
    return Frame(t, detections=found)


def wall(t, **fields):
    depth = {"depth": np.full((48, 64), 2000, np.uint16), "depth_scale_m": 0.001, "intrinsics": LENS}
    return Frame(t, **{"pose": np.eye(4), "axes": "opencv"} | depth | fields)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def session(server_url):
    with Session.create(server_url, perception="client", profile="tabletop", pace="every_frame") as session:
        yield session


def test_a_read_sees_all_that_was_sent_and_any_earlier_moment(session):
    session.send(boxes(1.0, cup=(0, 0, 0.02)))
    session.mark("before the bowl")
    session.send(boxes(2.0, bowl=(1.04, 0, 0.02)))

    cup, bowl = session.graph().objects
    session.label(cup.id, "my mug")

    assert session.ask("How far is my mug from the bowl?").value == pytest.approx(1.0, abs=0.01)
    assert session.query("count", object="bowl").value == 1
    assert [thing.id for thing in session.graph(at="before the bowl").objects] == [cup.id]
    assert session.object(bowl.id).box.center == pytest.approx((1.04, 0, 0.02))
    assert [event.object for event in session.events(type="appeared")] == [cup.id, bowl.id]
    assert "distance" in {operation.name for operation in session.operations()}


def test_pictures_and_masks_arrive_as_they_were(session):
    depth_m = np.full((48, 64), 2.0)
    depth_m[20:28, 40:48] = 1.0
    rgb = np.zeros((96, 128, 3), np.uint8)
    rgb[40:56, 80:96] = (220, 20, 20)
    found = Detection("block", mask=rgb[..., 0] > 0, track=np.int64(4))

    session.send(wall(np.float32(1), depth=depth_m, depth_scale_m=1.0, color=rgb, detections=[found]))

    (block,) = session.graph().objects
    assert block.name == "red block"
    assert block.center == pytest.approx((0.2, 0.0, 1.0), abs=0.02)
    (kept,) = session.frames()
    assert Frame(0, color=session.frame_jpeg(kept.number)).rgb()[48, 88, 0] > 200
    assert session.map_png().startswith(b"\x89PNG")


def test_a_bad_message_is_rejected_alone(session, caplog):
    for frame in (wall(10.0), wall(10.1, pose=np.full((4, 4), np.nan)), wall(1.0), wall(10.2)):
        session.send(frame)

    assert session.graph().as_of == 10.2
    with pytest.raises(Rejected, match=r"t=10\.1 was rejected, and 1 more") as refusal:
        session.settle()
    assert refusal.value.code == "bad_pose"
    assert session.settle().frames.applied == 2
    not_finite, too_early = session.stats.rejections
    assert (not_finite.t, too_early.t, too_early.code) == (10.1, 1.0, "clock_jump")
    assert "pose" in not_finite.detail and too_early.detail in caplog.text


def test_a_message_over_the_limit_never_closes_the_stream(start_server):
    with Session.create(start_server(max_message_bytes=100_000), perception="none") as session:
        session.send(wall(1.0, color=np.random.default_rng(0).integers(0, 255, (480, 640, 3), np.uint8)))
        session.send(wall(2.0))

        assert session.settle(check=False).frames.applied == 1
        assert (session.stats.rejected, session.stats.reconnects) == ({"too_large": 1}, 0)


@pytest.mark.parametrize(
    ("fields", "fix"),
    [
        ({"axes": None}, "axes="),
        ({"depth_scale_m": None}, "0.001 for millimetres"),
        ({"intrinsics": Intrinsics(60, 60, 32, 18, 64, 36)}, "another shape"),
        ({"color": [[0]]}, "np.asarray"),
        ({"pose": np.eye(3)}, "4×4"),
        ({"depth": np.zeros((48, 64), np.uint8)}, "uint16 or floats"),
        ({"color": np.zeros((3, 48, 64), np.uint8)}, "rows × columns × 3"),
    ],
)
def test_a_frame_that_cannot_be_meant_says_so_at_once(fields, fix):
    with pytest.raises(InputError, match=fix):
        wall(0.0, **fields)


def test_lost_answers_and_cut_connections_lose_and_repeat_nothing(link, server_url):
    with Session.create(link.url, perception="none") as session, Session(session.id, server_url) as onlooker:
        session.send(wall(0.0))
        session.flush()
        link.deaf = True
        for t in (1.0, 2.0, 3.0):
            session.send(wall(t))
        wait_until(lambda: onlooker.info().frames.stored == 4)
        link.deaf = False
        for t in range(4, 60):
            if t % 10 == 4:
                link.cut()
            session.send(wall(t))

        frames = session.settle().frames
        assert (frames.stored, frames.applied, session.stats.acknowledged) == (60, 60, 60)
        assert session.stats.reconnects >= 1


def test_a_link_that_falls_silent_is_given_up_for_a_new_one(link, monkeypatch):
    monkeypatch.setattr("chronostream_client.transport._SILENCE_S", 1.0)
    monkeypatch.setattr("chronostream_service.gateway.stream.HEARTBEAT_S", 0.05)
    with Session.create(link.url, perception="none") as session:
        session.send(wall(0.0))
        session.flush()
        link.deaf = True
        session.send(wall(1.0))
        wait_until(lambda: session.stats.reconnects)
        link.deaf = False

        assert session.settle().frames.applied == 2


def test_what_waits_out_an_outage_is_sent_afterwards(link):
    with Session.create(link.url, perception="none", patience_s=0.2) as session:
        link.down = True
        session.send(wall(1.0))
        with pytest.raises(ServerUnreachable, match="chronostream serve"):
            session.flush()
        link.down = False

        assert session.settle().frames.applied == 1


def test_a_live_session_never_waits_and_keeps_the_newest(link):
    with Session.create(link.url, perception="none", live=True) as session:
        link.down = True  # A sender that waited would now wait for ever.
        pose = np.eye(4)
        for step in range(1000):
            pose[0, 3] = step / 1000
            session.send(wall(step / 100, pose=pose, keyframe=step == 200))
            if step == 500:
                session.mark("halfway")
        pose[0, 3] = -1
        link.down = False

        # The frames before the keyframe and the mark, the keyframe, and the last.
        assert (session.settle().frames.applied, session.stats.dropped) == (4, 996)
        assert session.graph().observer.position[0] == pytest.approx(0.999)
        assert session.graph(at="halfway").observer.position[0] == pytest.approx(0.5)


def test_watch_gives_each_event_once_across_a_cut(link, session):
    session.send(boxes(1.0, cup=(0, 0, 0)))
    with Session(session.id, link.url) as watcher:
        events = watcher.watch(type="appeared", idle_s=60)
        assert "cup" in next(events).text
        link.cut()
        session.send(boxes(2.0, bowl=(1, 0, 0)))
        assert "bowl" in next(events).text
        session.send(boxes(3.0, book=(2, 0, 0)))
        last = next(events)

        assert "book" in last.text
        assert list(watcher.watch(after=last.id, idle_s=0.2)) == []


def test_closing_a_session_ends_another_threads_watch(session):
    session.send(boxes(1.0, cup=(0, 0, 0)))
    seen = []
    watcher = threading.Thread(target=lambda: seen.extend(session.watch()))
    watcher.start()
    wait_until(lambda: seen)

    session.close()
    watcher.join(60)

    assert not watcher.is_alive()
    with pytest.raises(InputError, match="closed"):
        session.info()


def test_a_task_and_its_action(session):
    session.send(boxes(1.0, cube=(0, 0, 0.02), block=(0.2, 0, 0.02)))
    goal = {"relations": [{"type": "on", "subject": "cube", "object": "block"}]}

    task = session.create_task([goal], robot={"max_width_m": 0.08})
    action = session.next_action(task.id).action

    assert session.preview(goal).action.object == action.object
    assert action.release.position == pytest.approx((0.2, 0, 0.06), abs=0.02)
    assert session.start_action(action.id).status == "started"
    assert session.finish_action(action.id, "failed", reason="slipped").status == "failed"
    with pytest.raises(Conflict):
        session.finish_action(action.id, "succeeded")
    assert [attempt.reason for attempt in session.task(task.id).attempts] == ["slipped"]
    session.delete_task(task.id)
    with pytest.raises(NotFound):
        session.task(task.id)
    assert session.start_own_action("wipe the table").status == "started"


def test_robot_reports_and_corrections(session):
    session.send(boxes(1.0, cup=(0, 0, 0.02)))
    session.robot(1.5, pose_from((0.3, 0, 0.3)), np.float32(0.08), spheres=np.array([[0.3, 0, 0.5, 0.1]]))
    session.correct(pose_from((5, 0, 0)), t=2.0)

    assert session.graph().objects[0].box.center == pytest.approx((5, 0, 0.02))
    assert not session.stats.rejections


def test_keys_tickets_and_deletion(start_server, monkeypatch):
    url = start_server(api_keys="acme:a-long-enough-secret-key")
    with pytest.raises(Unauthorized):
        Session.create(url)
    monkeypatch.setenv("CHRONOSTREAM_URL", url + "/")
    monkeypatch.setenv("CHRONOSTREAM_API_KEY", "a-long-enough-secret-key")

    with Session.create(perception="none") as owner:
        assert owner.update(name="Küche").name == Session.all()[0].name == "Küche"
        with Session(owner.id, api_key=owner.ticket(["read"]).ticket) as reader:
            assert reader.graph().objects == []
            with pytest.raises(Unauthorized), Session(owner.id, api_key=owner.ticket().ticket) as writer:
                writer.send(wall(1.0))
                writer.flush()
        owner.delete()
        with pytest.raises(NotFound), Session(owner.id) as late:
            late.send(wall(1.0))
            late.flush()


def test_the_servers_fix_reaches_the_caller(session, server_url):
    with pytest.raises(ApiError, match="profil") as refusal:
        Session.create(server_url, profil="room")
    assert 400 <= refusal.value.status < 500
    with pytest.raises(NotFound):
        session.object("../graph")
    with pytest.raises(InputError, match="no clock"):
        session.mark("too early")


def test_a_writer_of_notes_alone_follows_the_clock_of_the_camera(session, server_url):
    with Session(session.id, server_url) as controller:
        for t, name in ((1.0, "first"), (60.0, "second")):
            session.send(Frame(t))
            session.flush()
            controller.mark(name)
            controller.flush()
        controller.mark("third", t=70.0)
        controller.mark("fourth")

        assert controller.graph().marks == {"first": 1, "second": 60, "third": 70, "fourth": 70}


def test_async_writers_share_a_session(server_url):
    async def camera(session_id, name):
        async with AsyncSession(session_id, server_url) as session:
            for step in range(20):
                await session.send(wall(step / 10, camera=name))

    async def main():
        async with await AsyncSession.create(server_url, perception="none") as session:
            await asyncio.gather(camera(session.id, "head"), camera(session.id, "wrist"))
            return await session.settle()

    assert asyncio.run(main()).frames.applied == 40


def test_both_kinds_of_session_offer_the_same():
    def offered(kind):
        members = {name: getattr(kind, name) for name in vars(kind) if not name.startswith("_")}
        return {name: callable(member) and inspect.signature(member) for name, member in members.items()}

    assert offered(Session) == offered(AsyncSession) | {"id": False}
    assert all(hasattr(chronostream_client, name) for name in chronostream_client.__all__)


def test_an_event_of_a_kind_that_a_later_server_adds_is_read():
    event = dict.fromkeys(("object", "position", "from", "cause")) | {"id": 1, "t": 0.0, "text": ""}
    assert Event.model_validate(event | {"type": "dented"}).type == "dented"
