"""Whatever is forgotten, the redacted history and the fold agree, and both carry on."""

import math
import random

import pytest
from msgspec.structs import replace

from chronostream_memory import History, Memory
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.graph import spans
from chronostream_memory.graph.erasure import Extent
from chronostream_memory.graph.inputs import Detection, Frame
from chronostream_memory.graph.snapshot import Snapshot
from chronostream_service.decoding.forget import Forget
from chronostream_service.forgetting.redaction import Redactor
from chronostream_service.forgetting.survey import Survey

LABELS = ("cup", "book", "person", "tray")


def frames(rng, start, stop):
    """Things come, go, and jump among a few places, some on top of others."""
    places = {n: (rng.randrange(4), n % 2) for n in range(6)}
    for t in range(start, stop):
        if rng.random() < 0.3:
            n = rng.randrange(6)
            places[n] = rng.randrange(4), n % 2
        shown = [n for n in places if (t + 7 * n) // 9 % 3]
        boxes = {n: Box((places[n][0], 0.0, 0.1 + 0.2 * places[n][1]), (0.2, 0.2, 0.2)) for n in shown}
        yield Frame(t / 2), [Detection(LABELS[n % 4], track=str(n), box3d=box) for n, box in boxes.items()]


def redacted(changes, request, extent, memory):
    survey = Survey(request, extent, changes)
    redactor = Redactor(survey)
    return [*map(redactor.redact, changes), redactor.redact(memory.forget(survey.erasure), is_last=True)]


@pytest.mark.parametrize("seed", range(24))
def test_nothing_within_is_told_nothing_dangles_and_the_fold_goes_on(seed):
    rng, memory = random.Random(seed), Memory()
    changes = [memory.apply(*given) for given in frames(rng, 0, 60)]
    records = memory.take_records()
    start = rng.uniform(0, 25)
    region = rng.choice([None, Box((rng.randrange(4), 0.0, 0.0), (1.0, 1.0, 2.0))])
    between = rng.choice([(start, start + 8), (-math.inf, math.inf) if region else (start, 99.0)])
    label, extent = rng.choice([None, None, "person"]), Extent(region and {0: region}, between)

    after = redacted(changes, Forget("r", label=label), extent, memory)

    now, true = Snapshot(), Snapshot()
    for change, original in zip(after, [*changes, replace(changes[-1], objects=(), removed=())], strict=True):
        now, true = now.after([change]), true.after([original])
        assert now.as_of == true.as_of
        assert all(r.object in now.objects or r.object not in true.objects for r in now.relations)
        if label:
            others = [thing for thing in true.objects.values() if thing.label != label]
            assert [(now.objects[o.id].box, now.objects[o.id].spans) for o in others] == [
                (o.box, o.spans) for o in others
            ]
            continue
        for thing in now.objects.values():
            assert not any(extent.covers(token.t, token.center) for token in thing.tokens)
            assert region or not any(
                a < between[1] and between[0] < b for a, b in spans.unpacked(thing.spans)
            )
        assert not any(extent.covers(event.t, event.position) for event in change.events)

    records = {key: data for key, data in (records | memory.take_records()).items() if data is not None}
    resumed, history = Memory(records=records), History()
    for change in after:
        history.append(change)
    for given in frames(rng, 60, 80):
        history.append(change := memory.apply(*given))
        assert resumed.apply(*given) == change
    assert {thing.id for thing in history.at().now.objects.values()} == {
        track.id for track in memory._state.everything() if track.confirmed
    }
