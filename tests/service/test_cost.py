"""Cost grows no faster than the job. It is counted in calls and in bytes, and never timed."""

import sys
import tracemalloc

import msgpack
import numpy as np
import pytest

from chronostream_lab.bench.load import scenes
from chronostream_lab.bench.load.questions import QUESTIONS
from chronostream_memory import History, Memory
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.graph.inputs import Detection, Frame
from chronostream_memory.graph.model import MAX_ENCLOSURES
from chronostream_memory.language.resolution import pairing
from chronostream_memory.planning import obstacles
from chronostream_memory.questions import language, registry
from chronostream_service.decoding.inputs import decode_whole
from chronostream_service.decoding.messages import parse_packed
from chronostream_service.settings import MIB, Settings

SETTINGS = Settings()


def calls(work):
    count = 0

    def note(_frame, event, _argument):
        nonlocal count
        count += event in ("call", "c_call")

    sys.setprofile(note)
    try:
        work()
    finally:
        sys.setprofile(None)
    return count


def folded(*timed_messages, **options):
    memory, history = Memory(**options), History()
    for t, message in timed_messages:
        packed = msgpack.packb(message | {"seq": 1, "t": t})
        history.append(memory.apply(*decode_whole(parse_packed(packed, SETTINGS))))
    return history.at()


def ask(question, past):
    if "question" in question:
        return language.answer(question["question"], past)
    return registry.run(registry.parse(question), past)


FILMS = {
    "still": lambda n: [(t, scenes.warehouse(n)) for t in (1, 2)],
    "moving": lambda n: [(t / 10, scenes.warehouse(n, 0.08 * t)) for t in (1, 2, 3)],
    "late": lambda n: [(t, scenes.warehouse(n)) for t in (100, 1)],
    "nested": lambda n: [(t, scenes.nest(n)) for t in (1, 2)],
    "heaped": lambda n: [(t, scenes.heap(n)) for t in (1, 2)],
}


@pytest.mark.parametrize("film", FILMS.values(), ids=FILMS)
def test_a_frame_of_boxes_costs_in_proportion_and_each_keeps_its_object(film):
    pasts = [folded(*film(10))]
    few, many = (calls(lambda n=n: pasts.append(folded(*film(n)))) for n in (60, 240))
    assert many < 4.8 * few
    assert len(pasts[-1].now.objects) == 240


def test_a_full_memory_does_not_look_for_room_once_for_each_box():
    def overfill(n):
        return lambda: folded((1, scenes.warehouse(n)), (2, scenes.warehouse(n, 1000)), max_objects=n)

    assert calls(overfill(240)) < 4.8 * calls(overfill(60))


def test_a_nest_lists_its_ends_and_still_knows_the_rest():
    past = folded((1, scenes.nest(60)))
    innermost, midway, outermost = (past.now.objects[id] for id in ("o1", "o30", "o60"))
    assert len(past.now.relations) <= 60 * MAX_ENCLOSURES
    cases = (innermost, outermost, True), (innermost, midway, True), (midway, innermost, False)
    for subject, holder, truth in cases:
        question = {"op": "check", "object": subject.id, "conditions": [{"test": "inside", "to": holder.id}]}
        assert ask(question, past).value is truth


def test_the_largest_depth_and_its_masks_are_folded_in_little_memory():
    message = scenes.masked(4096, 32)
    folded((1, scenes.masked(64, 1)))
    tracemalloc.start()
    try:
        past = folded((1, message))
        assert tracemalloc.get_traced_memory()[1] < 160 * MIB
    finally:
        tracemalloc.stop()
    assert [max(thing.box.size) for thing in past.now.objects.values()] == pytest.approx(
        [0.16] * 32, abs=0.03
    )


@pytest.fixture(scope="module")
def halls():
    return [folded((1, scenes.warehouse(objects))) for objects in (260, 1040)]


@pytest.mark.parametrize(
    "name",
    [
        "How many boxes are near a pallet?",
        "Which box is nearest to a cone?",
        "count: inside",
        "count: between",
        "count: hides",
        "find: on",
        "find: farthest",
        "find: the first 5,000",
        "distance",
    ],
)
def test_a_question_costs_in_proportion(halls, name):
    ask(QUESTIONS[name], halls[0])
    few, many = (calls(lambda past=past: ask(QUESTIONS[name], past)) for past in halls)
    assert many < 5 * few


def test_obstacles_are_not_sorted_again_for_each_object(halls, monkeypatch):
    sizes, distinct = [], obstacles._distinct
    monkeypatch.setattr(obstacles, "_distinct", lambda cells: sizes.append(len(cells)) or distinct(cells))
    sorted_cells = [obstacles.obstacles(past, 0.5, None, ()) and sum(sizes) for past in halls]
    assert sorted_cells[1] - sorted_cells[0] < 5 * sorted_cells[0]


@pytest.fixture(scope="module")
def jumble():
    rng, found = np.random.default_rng(0), []
    for _ in range(14):
        (x, y), size = rng.uniform(0, 9, 2), rng.uniform(0.05, 1.2, 3)
        found.append(Detection("pallet", box3d=Box.upright((x, y, size[2] / 2), size, rng.uniform(0, 3))))
        for lift_m in (size[2], 0.0):
            side_m = rng.uniform(0.04, 0.5)
            center = (*rng.normal((x, y), 0.1 if lift_m else 0.8), lift_m + side_m / 2)
            found.append(Detection("box", box3d=Box.upright(center, (side_m,) * 3)))
    history = History()
    history.append(Memory().apply(Frame(1.0), found))
    return history.at()


@pytest.mark.parametrize(
    "rule",
    [
        *({"test": test} for test in ("near", "touching", "on", "under", "above", "with", "end", "in_reach")),
        {"test": "near", "within_m": 2.0, "count": 2},
        {"test": "near", "negated": True},
        {"test": "same_floor"},
        {"test": "between", "other": "pallets"},
    ],
    ids=str,
)
def test_leaving_pairs_out_changes_no_match(jumble, rule, monkeypatch):
    def found(few):
        monkeypatch.setattr(pairing, "FEW", few)
        asked = {"noun": "boxes", "conditions": [rule | {"to": "pallets"}]}
        answer = ask({"op": "find", "object": asked}, jumble)
        return answer.status, set(answer.details.get("objects", ()))

    assert found(0) == found(1000)
