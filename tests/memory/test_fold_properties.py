"""What holds for any stream: the past never changes, and the fold can be stopped anywhere."""

import functools

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from chronostream_memory import History, Memory
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.poses import make_pose
from chronostream_memory.graph.codec import FormatError, decode, encode
from chronostream_memory.graph.inputs import (
    ActionOutcome,
    ActionStart,
    Correction,
    Detection,
    Frame,
    Mark,
    Robot,
)
from chronostream_memory.graph.snapshot import Change, Snapshot
from chronostream_memory.tracking.state.records import read as read_records
from tests.support.studio import Studio, looking

SCALES = {"tabletop": 1, "room": 8}
STREAMS = pytest.mark.parametrize(("seed", "profile"), [(seed, name) for seed in range(4) for name in SCALES])


@functools.cache
def stream(seed, profile):
    """A random story in which every kind of input occurs, some of them out of order."""
    rng, studio = np.random.default_rng(seed), Studio(profile, fps=5)
    scale = SCALES[profile]
    small, large = np.full(3, 0.04 * scale), np.array([0.07, 0.07, 0.06]) * scale
    keys = ["red block 1", "red block 2", "green block", "blue box"]
    for key in keys:
        studio.put(key, *scale * rng.uniform(-0.12, 0.12, 2), size=tuple(large if "box" in key else small))
    for step in range(24):
        key, place, late = rng.choice(keys), scale * rng.uniform(-0.12, 0.12, 2), studio.t - rng.uniform(0, 1)
        ids = [*studio.now.objects, None]
        match rng.integers(10):
            case 0:
                studio.put(key, *place, size=tuple(small))
            case 1 if key in studio.things:
                studio.slide({key: (*place / 2, 0)}, 0.6)
            case 2:
                studio.things.pop(key, None)
            case 3 if "green block" in studio.things:
                studio.put("blue box", *studio.things["green block"][0][:2], size=tuple(large))
            case 4:
                studio.pose = looking((-0.45 * scale, 2 * place[0], 0.45 * scale**0.6), (0, 4 * place[1], 0))
            case 5:
                studio.send(ActionStart(late, f"a{step}", rng.choice(ids)))
                studio.send(ActionOutcome(late + 2, f"a{step}", "failed"))
            case 6:
                studio.send(Mark(late, f"mark {step}"))
                studio.send(Correction(late, make_pose((0.05, 0, 0))))
            case 7:
                for holding in (rng.choice(ids), True, False):
                    studio.send(
                        Robot(studio.t, make_pose((*place, 0.02 * scale), (1, 0, 0, 0)), 0.04, holding)
                    )
            case 8:
                box = Box.upright((*place * 3, 0.05), (0.1, 0.1, 0.1))
                studio.send(Frame(late, camera="other"), [Detection("cup", track="c", box3d=box)])
        studio.play(0.6, detect=lambda found: [each for each in found if rng.random() > 0.15])
    return studio.inputs


@STREAMS
def test_resuming_after_every_input_gives_the_same_changes_and_records(seed, profile):
    unbroken, records, unbroken_records = Memory(profile), {}, {}
    for input, detections in stream(seed, profile):
        resumed = Memory(profile, records=records)
        if isinstance(input, Frame):
            assert resumed.wants_keyframe(input) == unbroken.wants_keyframe(input)
        assert encode(resumed.apply(input, detections)) == encode(unbroken.apply(input, detections))
        records = {key: data for key, data in (records | resumed.take_records()).items() if data is not None}
        unbroken_records |= unbroken.take_records()
        assert {key: data for key, data in unbroken_records.items() if data is not None} == records


@STREAMS
def test_no_change_to_a_track_goes_unsaved_or_unpublished(seed, profile):
    memory, records, published = Memory(profile), {}, Snapshot()
    for input, detections in stream(seed, profile):
        change = memory.apply(input, detections)
        records = {key: data for key, data in (records | memory.take_records()).items() if data is not None}
        stored, held = read_records(records, memory._state).tracks, memory._state.tracks
        assert whole(stored) == whole(held)
        published = published.after([change])
        assert published.objects == {
            track.id: track.published() for track in held.values() if track.confirmed
        }


def whole(tracks):
    return {n: encode((t.identity, t.shape, t.presence, t.visibility, t.surface)) for n, t in tracks.items()}


@functools.cache
def changes(seed, profile):
    memory = Memory(profile)
    return [decode(encode(memory.apply(*each)), Change) for each in stream(seed, profile)]


@settings(max_examples=40)
@given(st.integers(0, 3), st.sampled_from(list(SCALES)), st.floats(0, 1), st.floats(0, 1))
def test_a_final_read_never_changes(seed, profile, cut, when):
    history, everything = History(), changes(seed, profile)
    count = max(1, round(cut * len(everything)))
    for change in everything[:count]:
        history.append(change)
    clock = history.at().now.as_of
    assume(clock is not None)
    t = min(when * clock, clock) - 1e-6

    def read():
        past = history.at(t)
        return past.now, past.events(), past.keyframes(), past.trail("main")

    before = read()
    for change in everything[count:]:
        history.append(change)
    assert read() == before
    assert all(event.t <= t for event in before[1])
    assert all(thing.last_seen <= t for thing in before[0].objects.values())


@STREAMS
def test_every_snapshot_is_whole_and_survives_storage(seed, profile):
    now = Snapshot()
    for change in changes(seed, profile):
        now = now.after([change])
        assert all(now.objects.keys() >= {relation.subject, relation.object} for relation in now.relations)
        assert all(thing.hidden_by is None or now.get(thing.hidden_by) for thing in now.objects.values())
    assert now == Snapshot().after(changes(seed, profile)) == decode(encode(now), Snapshot)
    ids = [event.id for change in changes(seed, profile) for event in change.events]
    assert ids == list(range(1, now.last_event + 1))


def test_bytes_of_another_format_are_refused_with_the_fix():
    with pytest.raises(FormatError, match="Upgrade"):
        decode(b"\x09" + encode(Change())[1:], Change)
    with pytest.raises(FormatError, match="damaged"):
        decode(encode(Change(clock=1.0))[:-3], Change)
