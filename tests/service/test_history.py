"""The stored history must read exactly as the memory's own `History` does."""

import math
import random

import pytest
from msgspec.structs import replace

from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.poses import Transform
from chronostream_memory.graph import codec
from chronostream_memory.graph.history import History
from chronostream_memory.graph.model import Cause, Event, Keyframe, Object, Observer
from chronostream_memory.graph.snapshot import Change
from chronostream_memory.graph.spans import packed
from chronostream_service.history.layout import PAGE, VOLUME, Progress
from chronostream_service.history.past import Histories
from chronostream_service.history.upkeep import tend
from chronostream_service.history.writer import MAX_PAGES_BETWEEN_CHECKPOINTS, HistoryWriter
from chronostream_service.mapper.window import Window
from chronostream_service.store.blobs import open_blobs
from chronostream_service.store.values import Caps, Commit, Entry, Head, StoreError, Table


def random_changes(count, rng, objects=20):
    events, clock, things = 0, 0.0, {}
    for number in range(count):
        clock += rng.choice([0, 0.1, 0.1])
        change = Change(clock=clock)
        place = Transform((number * 0.02, 0.0, 1.0))
        change.observer = Observer(rng.choice(["left", "right:1"]), clock, place, 0.0)
        if number == 0 or rng.random() < 0.05:
            ids = range(objects) if number == 0 else [rng.randrange(objects)]
            box = Box((rng.random(), 0.0, 0.0), (0.1, 0.1, 0.1))
            change.objects = tuple(
                Object(f"o{n}", "cup", "cup", "visible", box, 0, packed([(0, clock)])) for n in ids
            )
            things.update((thing.id, thing) for thing in change.objects)
            events += 1
            change.events = (Event(events, clock + rng.choice([0, 0, 3]), "moved", "It moved."),)
            change.keyframe = Keyframe(clock, "left", number, ())
        elif rng.random() < 0.02:
            change.revised = (Event(rng.randint(1, events), 0.0, "moved", "Again.", cause=Cause("action")),)
        else:
            change.seen, change.seen_t = (rng.choice(list(things)),), clock
        yield change


class Scribe:
    """Stands where a mapper does."""

    def __init__(self, store):
        self.store = store
        store.create(Head("s", "acme", 1.0, b""), 1)
        store.append("s", Entry(b""), Caps(1, 1, 1))
        self.lease = store.claim(600)
        self.reload()

    def stored(self):
        return Progress.of(self.store.head("s").progress)

    def reload(self):
        self.progress = self.stored()
        self.writer = HistoryWriter(self.store, "s", self.progress)

    def write(self, changes):
        writes = {}
        for change in changes:
            self.writer.append(change, writes)
        self.store.commit(
            self.lease, Commit(self.store.head("s").commits, 0, 0, codec.encode(self.progress), writes)
        )


def everything(past, t):
    trails = [list(past.trail(camera)) for camera in ("left", "right:1", "absent")]
    return past.now, past.snapshot(t), list(past.events()), list(past.keyframes()), trails


def test_it_reads_as_the_plain_history_through_seals_checkpoints_and_reloads(store):
    rng, plain, scribe, warm = random.Random(1), History(), Scribe(store), Histories(store, 1)
    changes = list(random_changes(20 * PAGE + 17, rng, objects=600))
    while changes:
        size = rng.choice([1, 3, 40, 200, PAGE - scribe.progress.changes % PAGE])
        batch, changes = changes[:size], changes[size:]
        scribe.write(batch)
        for change in batch:
            plain.append(change)
        if rng.random() < 0.3:
            scribe.reload()
        clock = batch[-1].clock
        for at in (math.inf, rng.uniform(-1, clock)):
            earlier, histories = rng.uniform(-1, clock), rng.choice([warm, warm, Histories(store, 1)])
            stored = histories.past("s", scribe.stored(), at)
            assert everything(stored, earlier) == everything(plain.at(at), earlier)
    assert scribe.progress.checkpoint > 1


@pytest.mark.parametrize("store_settings", ["redis"], indirect=True)
def test_it_reads_the_same_from_blobs_and_through_a_rolling_window(store, tmp_path):
    store.blobs = open_blobs(str(tmp_path))
    rng, plain, scribe = random.Random(5), History(), Scribe(store)
    changes, rank = list(random_changes((VOLUME + 40) * PAGE, rng)), store.head("s").rank
    for first in range(0, len(changes), 100 * PAGE):
        scribe.write(changes[first : first + 100 * PAGE])
        assert tend(store, rank, math.inf)
    for change in changes:
        plain.append(change)
    clock, warm = changes[-1].clock, Histories(store, 1)
    assert (
        sum(key.startswith("changes") for key in store.keys("s", Table.PAGES))
        < 2 * MAX_PAGES_BETWEEN_CHECKPOINTS
    )
    assert everything(warm.past("s", scribe.stored()), 9) == everything(plain.at(), 9)
    for t in (changes[VOLUME * PAGE - 1].clock, *(rng.uniform(-1, clock) for _ in range(20))):
        assert warm.past("s", scribe.stored(), t).now == plain.at(t).now

    store.blobs, blobs = None, store.blobs
    assert list(Histories(store, 1).past("s", scribe.stored()).events()) == list(plain.at().events())
    with pytest.raises(StoreError, match="CHRONOSTREAM_BLOBS"):
        Histories(store, 1).past("s", scribe.stored(), 9)

    store.blobs, size = blobs, lambda: sum(path.stat().st_size for path in tmp_path.glob("*/*"))
    before, start = size(), 0.9 * clock
    assert Window(store, "s", scribe.progress).advance(clock - start)
    scribe.write([])
    assert tend(store, rank, math.inf) and size() < before / 3
    kept_from = scribe.progress.kept_from
    assert 0.8 * clock < kept_from <= start
    for t in (kept_from, start, clock):
        past = warm.past("s", scribe.stored(), t)
        assert past.now == replace(plain.at(t).now, kept_from=kept_from)
    assert list(past.events()) == list(plain.at().events())[past.snapshot(0).last_event :]


def test_objects_keep_their_order_of_age_however_they_come_and_go(store):
    rng, plain, scribe, warm = random.Random(4), History(), Scribe(store), Histories(store, 1)
    box, ids = Box((0.0, 0.0, 0.0), (0.1, 0.1, 0.1)), [f"o{n}" for n in range(30)]
    changes = []
    for t in range(3 * PAGE + 9):
        *changed, gone = rng.sample(ids, 3)
        things = tuple(Object(id, "cup", "cup", "visible", box, t, packed([(0, t)])) for id in changed)
        changes.append(Change(t, things, removed=(gone,), seen=(changed[0],), seen_t=t + 0.5))
        plain.append(changes[-1])
    scribe.write(changes)
    for t in rng.sample(range(len(changes)), len(changes)):
        stored = rng.choice([warm, Histories(store, 1)]).past("s", scribe.stored(), t)
        assert list(stored.now.objects.items()) == list(plain.at(t).now.objects.items())


def test_a_reader_that_is_overtaken_by_a_seal_still_reads_its_moment(store):
    scribe, changes = Scribe(store), list(random_changes(PAGE + 9, random.Random(2)))
    scribe.write(changes[:40])
    seen = scribe.stored()
    scribe.write(changes[40:])
    assert Histories(store, 1).past("s", seen).now.as_of == changes[39].clock


def test_a_cache_is_dropped_when_a_crash_has_rewritten_what_it_holds(store):
    scribe, histories = Scribe(store), Histories(store, 1)
    scribe.write([Change(clock=1.0)])
    before_the_crash = scribe.stored()
    scribe.write([Change(clock=2.0, mark=("lost", 2.0))])
    assert histories.past("s", scribe.stored()).now.marks == {"lost": 2.0}
    scribe.progress, scribe.writer = before_the_crash, HistoryWriter(store, "s", before_the_crash)
    scribe.write([Change(clock=2.0, mark=("kept", 2.0))])
    assert histories.past("s", scribe.stored()).now.marks == {"kept": 2.0}


@pytest.mark.parametrize("store_settings", ["sqlite"], indirect=True)
def test_a_read_fetches_a_bounded_tail_however_long_the_history(store, monkeypatch):
    scribe, histories, fetched = Scribe(store), Histories(store, 1), []
    scribe.write(random_changes(30 * PAGE + 5, random.Random(3), objects=3000))
    get = store.get
    monkeypatch.setattr(store, "get", lambda *where: fetched.extend(where[2]) or get(*where))
    past = histories.past("s", scribe.stored())
    assert len(fetched) <= 1 + MAX_PAGES_BETWEEN_CHECKPOINTS + 5
    past.events()
    scribe.write([Change(clock=1e6)])
    fetched.clear()
    histories.past("s", scribe.stored()).events()
    assert fetched == [str(30 * PAGE + 5)]
