"""Replies read as a person would say them."""

import pytest

from chronostream_memory.questions.language import answer


@pytest.fixture
def home(flat):
    flat.book = flat.add("book", (-0.5, 3, 0.78), (0.3, 0.2, 0.06))
    flat.relate(flat.book, "on", flat.table)
    flat.keys = flat.add("keys", (-0.5, 3, 0.82), (0.09, 0.06, 0.02), state="out_of_view")
    flat.relate(flat.keys, "on", flat.book)
    flat.wait(5)
    return flat


def reply(story, question):
    return answer(question, story.history.at()).text


@pytest.mark.parametrize(
    ("question", "text"),
    [
        ("has anything moved", "No, I have seen nothing move."),
        ("did the cup move", "No, I haven't seen the white cup move."),
        ("is anything hidden", "No, I know of nothing that is hidden."),
        ("how many chairs aren't in view", "1 chair is not in view."),
        ("how many things have you seen", "I have seen 7 objects."),
        ("can you see a chair", "Yes, the red chair is in view."),
        ("what is the cup on", "The cup is on the brown dining table."),
        (
            "is the cup on the nearest chair",
            "No, the white cup is not on the nearest chair, but on the brown",
        ),
        (
            "did I leave my keys on the table",
            "No, the keys are not on the table, but on the book. They are out",
        ),
        ("how far have the keys moved", "The keys have not moved."),
        ("what's around me", "I know of nothing near you. The nearest is the red chair"),
        ("have you seen my keys", "Yes, I have seen the keys. They are out of view"),
        ("what happened to my keys", "At 0:10 I first saw the keys."),
        ("describe the keys", "They are the keys"),
        ("are there more chairs than cups", "Yes, there are 2 chairs and 1 cup."),
        ("where are the chairs", "I know of 2 chairs: the red chair"),
        ("what changed", "From 0:00 to 0:10 I first saw the brown dining table, the white cup,"),
    ],
)
def test_a_reply_agrees_in_number_and_says_each_thing_once(home, question, text):
    assert reply(home, question).startswith(text)


def test_a_move_is_told_with_its_mover_and_not_lost_among_first_sightings(home):
    home.move(home.cup, (1, 1, 0.05), "external")
    for n in range(20):
        home.add("pen", (n, 9, 0))
    assert reply(home, "has anything moved") == "Yes, the white cup has moved."
    assert "20 pens" in reply(home, "what changed") and "cup moved" in reply(home, "what changed")


def test_what_is_in_reach_but_buried_is_said_to_be(home):
    home.stand(-0.5, 2.6, 90)
    assert (
        reply(home, "can I pick up the book") == "Yes, the book is within reach, but the keys are in the way."
    )
