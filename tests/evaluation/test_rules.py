"""The traps in each benchmark's official scoring."""

import pytest

from chronostream_lab.evaluation.benchmarks import ost, ovo_s, ucs, vsi
from chronostream_lab.evaluation.exam import Question, lettered
from chronostream_lab.evaluation.scoring import Marked


def question(type, truth="", options=()):
    return Question("1", "?", truth, type, type, lettered(options))


@pytest.mark.parametrize(
    ("reply", "letter"),
    [
        ("b", "B"),
        ("<think>Answer: A</think> C.", "C"),
        ("A is near. Final answer: D, not B", "D"),
        ("<answer>E</answer> or maybe A", "E"),
        ("A door is there, so B", "B"),
        ("A door is there", "A"),
        ("<|begin_of_box|>C<|end_of_box|> it is", "C"),
        ("The option D fits. " + "So it seems. " * 30, "D"),
        ("It is (B), surely", "B"),
        ("Look at the options closely", None),
        ("F", None),
        ("Answer: G", None),
    ],
)
def test_ovo_s_reads_a_letter_in_the_official_order(reply, letter):
    assert ovo_s.letter_in(reply) == letter


@pytest.mark.parametrize(
    ("reply", "letter"),
    [
        ("(A) no. Answer: C", "C"),
        ("The answer is B, not (D)", "B"),
        ("Based on the frames, D", "D"),
        ("Behind, so E", "E"),
        ("I can answer a few", None),
    ],
)
def test_ucs_reads_a_letter_in_the_official_order(reply, letter):
    assert ucs.letter_in(reply) == letter


@pytest.mark.parametrize(
    ("timestamp", "seconds"), [("01:02:03", 3723), ("00:04:12:", 252), (" 4:12", 252), ("7.5", 7.5), (9.0, 9)]
)
def test_a_ucs_timestamp_is_read_as_published(timestamp, seconds):
    assert ucs.seconds(timestamp) == seconds


@pytest.mark.parametrize(
    ("type", "truth", "options", "reply", "score"),
    [
        ("(Judgement)", "rear-left", ["front-left", "rear-left"], "Rear-Left", 1),
        ("(Judgement)", "right", ["left", "right"], "B", 0),
        ("(Judgement)", "Clockwise", ["Clockwise", "Counterclockwise"], "Clockwise", 1),
        ("(Judgement)", "Clockwise", ["Counterclockwise", "Clockwise"], "Clockwise", 0),
        ("(Judgement)", "No", ["Yes", "No"], '{"answer": "No", "reason": "Yes, I looked."}', 1),
        ("(Judgement)", "No", ["Yes", "No"], "", None),
        ("(Estimation)", "2.0", [], "2.0", 1),
        ("(Estimation)", "2.0", [], "2.0 m", 0),
        ("(Estimation)", "2.0", [], "answer: 2.5, reason: a guess", 0.5),
        ("(Estimation)", "2.0", [], "3", 0),
        ("(Counting)", "3", [], "Three chairs", 1),
        ("(Counting)", "3", [], "3.0", 0),
        ("(Counting)", "0", [], "0", 1),
        ("(Counting)", "0", [], "none", 0),
        ("(Temporal-loc1)", "2", [], "turn 2", 0),
    ],
)
def test_ost_marks_as_its_scorer_does(type, truth, options, reply, score):
    assert ost.mark(question(type, truth, options), reply) == score


def test_ost_averages_variants_then_subtypes_then_groups():
    spatial = "Agent_object_spatial-"
    scores = [(f"{spatial}direction(Judgement1)", 1)] * 5 + [
        (f"{spatial}direction(Judgement2)", 0),
        (f"{spatial}distance(Judgement1)", 0),
        ("Agent_visible_info-quantity(Counting)", 1),
    ]

    figures, parts = ost.summarise([Marked(question(type), score) for type, score in scores])

    assert parts == {"Agent_object_spatial(Judgement)": 0.25, "Agent_visible_info(Counting)": 1}
    assert figures["overall"] == 0.625


@pytest.mark.parametrize(
    ("truth", "options", "reply", "score"),
    [
        ("B", "xy", "b. right", 1),
        ("B", "xy", "(B)", 0),
        ("B", "xy", "It is B", 0),
        ("2", "", "2 chairs", 1),
        ("2", "", "2m", 0),
        ("2", "", "3.", 0.1),
        ("0", "", "0", 1),
    ],
)
def test_vsi_reads_the_first_word_and_includes_a_tolerances_edge(truth, options, reply, score):
    assert vsi.mark(question("any", truth, options), reply) == score
