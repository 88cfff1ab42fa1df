"""Containers, supports and things tucked under others, from boxes that a client gives."""

import pytest

from chronostream_memory import History, Memory
from chronostream_memory.graph.inputs import Detection, Frame
from tests.support.solids import standing

BED, TABLE = standing("bed", 0, 0, (2, 1.6, 1.1)), standing("table", 0, 0, (1.6, 0.9, 0.75))


@pytest.mark.parametrize(
    ("holder", "thing", "wanted"),
    [
        (BED, standing("pillow", 0.7, 0, (0.4, 0.6, 0.2), 0.55), "on"),
        (BED, standing("shoe", 0, 0, (0.3, 0.1, 0.1)), None),
        (TABLE, standing("cup", 0, 0, (0.1, 0.1, 0.1), 0.75), "on"),
        (TABLE, standing("stool", 0, 0, (0.4, 0.4, 0.45)), None),
        (TABLE, standing("chair", 0, 0.25, (0.5, 0.5, 0.9)), None),
        (TABLE, standing("chair", 0, 0.25, (0.5, 0.5, 0.45), 0.42), None),
        (TABLE, standing("trash can", 0, 0, (0.3, 0.3, 0.4), 0.04), None),
        (TABLE, standing("bag", 0, 0, (0.3, 0.3, 0.2), 0.45), None),
        (TABLE, standing("window", 0, 0.4, (1, 0.1, 1), 0.76), None),
        (standing("desk", 0, 0, (1.4, 0.7, 1.3)), standing("laptop", 0, 0, (0.3, 0.3, 0.2), 0.74), "on"),
        (standing("book shelves", 0, 0, (1, 0.35, 2)), standing("book", 0, 0, (0.2, 0.2, 0.3), 0.4), "on"),
        (standing("floor", 0, 0, (5, 5, 0.25), -0.1), standing("chair", 0, 0, (0.5, 0.5, 0.9)), "on"),
        (
            standing("kitchen cabinet", 0, 0, (1, 0.6, 0.9)),
            standing("pot", 0, 0, (0.3, 0.3, 0.2), 0.3),
            "inside",
        ),
        (standing("closet", 0, 0, (1, 0.6, 2)), standing("suitcase", 0, 0, (0.5, 0.3, 0.7)), "inside"),
        (standing("basket", 0, 0, (0.5, 0.5, 0.5)), standing("towel", 0, 0, (0.3, 0.3, 0.3), 0.3), "inside"),
        (standing("basket", 0, 0, (0.5, 0.5, 0.5)), standing("ball", 0, 0, (0.2, 0.2, 0.2)), "inside"),
        (standing("wall", 0, 0, (4, 0.3, 2.5)), standing("picture", 0, 0, (0.6, 0.05, 0.4), 1.2), None),
    ],
    ids=lambda value: getattr(value, "label", value),
)
def test_a_label_says_what_a_box_within_another_means(holder, thing, wanted):
    history = History()
    history.append(Memory().apply(Frame(0), [Detection(s.label, box3d=s.box) for s in (holder, thing)]))
    found = [(r.type, r.subject, r.object) for r in history.at().now.relations]
    assert found == ([(wanted, "o2", "o1")] if wanted else [])
