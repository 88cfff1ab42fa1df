"""The wordings benchmark: that its scoring can fail, and that the product has not slipped on it."""

import pytest

from chronostream_client.wire.questions import Answer
from tests.support import needs

needs.module("mujoco")

from chronostream_lab.bench.questions import wordings  # noqa: E402
from chronostream_lab.bench.questions.wordings import labels  # noqa: E402

IDS = {"bed": "o1", "desk": "o2", "lamp": "o3"}


def said(value, text="", choice=None):
    return Answer(
        status="answered",
        text=text,
        value=value,
        choice=choice,
        engine="geometry",
        as_of=0,
        final=True,
        pending=0,
    )


@pytest.mark.parametrize(
    ("label", "right", "wrong"),
    [
        (False, said(False), said(0)),
        (1, said(1), said(True)),
        ("left", said("left"), said("front-left")),
        (frozenset({"back", "back-left"}), said("back"), said("left")),
        (labels.Near(2.0, 0.05), said(2.04), said(2.06)),
        (labels.Near(2.0, 0.05), said(2), said([2.0, 0.0, 0.0])),
        (labels.Spot((1, 2, 3)), said([1.0, 2.05, 3.0]), said([1.0, 2.2, 3.0])),
        (labels.Things(("bed", "desk")), said("o2"), said("o3")),
        (labels.Things(("bed", "desk")), said(["o2", "o1"]), said(["o1"])),
        (labels.Order(("bed", "desk")), said(["o1", "o2"]), said(["o2", "o1"])),
        (labels.Saying(("mug", "moved")), said("", "The mug moved."), said("", "The mug appeared.")),
        (labels.Choice(0), said(3, choice=0), said(3)),
    ],
)
def test_a_label_tells_right_from_wrong(label, right, wrong):
    wording = labels.Wording("?", label)
    assert wording.accepts(right, IDS)
    assert not wording.accepts(wrong, IDS)


def test_any_answer_to_the_unknowable_is_wrong():
    assert not labels.Wording("How heavy is the bed?", None).accepts(said(2.0), IDS)


def test_the_set_has_no_repeats_and_a_quarter_is_out_of_scope():
    texts = {wording.text for wording in (*wordings.IN_SCOPE, *wordings.OUT_OF_SCOPE)}
    assert len(texts) == len(wordings.IN_SCOPE) + len(wordings.OUT_OF_SCOPE) >= 300
    assert len(wordings.OUT_OF_SCOPE) >= len(texts) / 4


def test_the_whole_set_meets_its_targets(server_url):
    figures = wordings.score(wordings.ask_all(server_url, lambda _: None))
    assert [figure for figure in figures if not figure.met] == []
