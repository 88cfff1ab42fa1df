"""Nothing that was sent is lost without a word."""

import asyncio
import subprocess
import sys
import threading

import pytest

from chronostream_client import AsyncSession, Box3D, Detection, Frame, Rejected, Session, Unavailable
from chronostream_client.outbox import MAX_WAITING
from chronostream_lab.bench.processes import RedisServer
from tests.support.needs import program

LEAVES_AT_ONCE = """
import sys, numpy as np
from chronostream_client import Frame, Session
session = Session(sys.argv[1], sys.argv[2].replace("127.0.0.1", "localhost"), live=True)
for t in range(30):
    session.send(Frame(t, color=np.zeros((240, 320, 3), np.uint8), keyframe=True))
"""


def seen(t, label):
    return Frame(t, detections=[Detection(label, box3d=Box3D((t, 0, 0), (0.1, 0.1, 0.1)))])


@pytest.fixture
def onlooker(server_url):
    with Session.create(server_url, perception="none") as session:
        yield session


@pytest.mark.parametrize("failure", [ZeroDivisionError, SystemExit])
def test_what_was_sent_before_an_exception_is_delivered(onlooker, failure):
    with pytest.raises(failure), Session(onlooker.id, onlooker.url, live=True) as session:
        for t in range(20):
            session.send(Frame(t, keyframe=True))
        raise failure
    assert onlooker.info().frames.stored == 20


def test_what_cannot_be_delivered_is_counted_and_hides_no_error(onlooker, link, caplog):
    link.down = True
    with pytest.raises(ZeroDivisionError), Session(onlooker.id, link.url, patience_s=0.1) as session:
        session.send(Frame(0))
        raise ZeroDivisionError
    assert session.stats.abandoned == 1
    assert "1 inputs were not acknowledged" in caplog.text


def test_a_program_that_ends_without_closing_loses_nothing(onlooker):
    subprocess.run([sys.executable, "-c", LEAVES_AT_ONCE, onlooker.id, onlooker.url], check=True)
    assert onlooker.info().frames.stored == 30


def test_nor_does_one_whose_event_loop_ends(onlooker, monkeypatch):
    monkeypatch.setattr("chronostream_client.writer.PARTING_S", 60.0)

    async def main():
        session = AsyncSession(onlooker.id, onlooker.url)
        for t in range(3):
            await session.mark(f"mark {t}", t=t)

    asyncio.run(main())
    assert len(onlooker.graph().marks) == 3


def test_keyframes_that_an_outage_crowds_out_are_told_of(onlooker, link, caplog):
    link.down = True
    session = Session(onlooker.id, link.url, live=True)
    for t in range(MAX_WAITING + 2):
        session.send(Frame(t, keyframe=True))
    session.close(flush=False)
    assert "the oldest go: 2 so far" in caplog.text


def test_a_full_session_stops_its_sender(start_server):
    with Session.create(start_server(max_session_bytes=5000), perception="none") as session:
        with pytest.raises(Rejected) as refusal:
            for t in range(10_000):
                session.mark(f"mark {t}".ljust(200, "!"), t=t)
        assert refusal.value.code == "session_full"
        assert session.graph().marks
        session.flush(check=False)


def test_a_question_and_a_watch_ride_out_a_restart_of_redis(tmp_path, start_server):
    with RedisServer(program("redis-server"), tmp_path, "always") as redis:
        url = start_server(store=redis.url)
        with Session.create(url, perception="client") as session:
            session.send(seen(1, "cup"))
            events = session.watch(type="appeared", idle_s=120)
            assert "cup" in next(events).text

            redis.kill()
            with pytest.raises(Unavailable), Session(session.id, url, patience_s=0.1) as hasty:
                hasty.info()
            returning = threading.Timer(0.5, redis.restart)
            returning.start()
            assert session.ask("How many cups are there?").value == 1
            returning.join()

            session.send(seen(2, "bowl"))
            session.settle()
            redis.kill()
            returning = threading.Timer(0.5, redis.restart)
            returning.start()
            assert "bowl" in next(events).text
            returning.join()
