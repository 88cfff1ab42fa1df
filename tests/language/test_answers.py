"""From English to an answer, in a small flat."""

import pytest

from chronostream_memory.language.references import Standpoint
from chronostream_memory.questions.language import answer


def ask(story, question, **details):
    return answer(question, story.history.at(), **details)


@pytest.mark.parametrize(
    ("question", "value"),
    [
        ("where's my mug", [0.5, 3, 0.8]),
        ("How many chairs are there?", 2),
        ("how many chairs aren't in view", 1),
        ("is there a sofa", True),
        ("which way is the couch?", "left"),
        ("how tall is the table in cm", 75),
        ("what's the cup on", "o1"),
        ("how many chairs were there at 0:03?", 1),
        ("I'm standing by the sofa facing the table. Where is the blue chair?", "front-right"),
        ("if I turn around, is the sofa on my left or my right?", "right"),
        ("I am facing north. I turn left. Which direction is the sofa?", "west"),
    ],
)
def test_a_question_is_answered(flat, question, value):
    assert ask(flat, question).value == pytest.approx(value)


@pytest.mark.parametrize(
    "question",
    [
        "Which way is the couch? A. right B. left C. behind",
        "Which way is the couch?\n(a) right\n(b) left\nAnswer with the letter only.",
        "Which way is the couch? Options: right, left or behind",
    ],
)
def test_options_may_be_written_into_the_question(flat, question):
    assert ask(flat, question).choice == 1


def test_a_supposition_starts_from_the_observer_of_the_request(flat):
    observer = Standpoint(position=(0, 0, 1.5), forward=(0, -1, 0))
    assert ask(flat, "which way is the couch", observer=observer).value == "right"
    assert ask(flat, "if I turn right, which way is the couch", observer=observer).value == "front"


def test_a_name_or_a_mark_may_be_made_of_words_of_the_grammar(flat):
    flat.add("left turn sign", (5, 5, 1))
    flat.mark("after the move")
    flat.wait(1)
    flat.move(flat.cup, (1, 1, 0.05), "external")
    assert ask(flat, "where is the left turn sign").value == [5, 5, 1]
    assert ask(flat, "where was the cup after the move?").value == [0.5, 3, 0.8]


def test_an_abstention_names_the_words_that_it_could_not_place(flat):
    reply = ask(flat, "where was the cup tomorrow")
    assert (reply.status, reply.value) == ("unsupported", None)
    assert "“tomorrow”" in reply.text
