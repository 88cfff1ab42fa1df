"""What people mean by where things are, and what must never be misread."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chronostream_memory.language.setting import Setting
from chronostream_memory.questions.language import answer
from tests.support.pasts import Story


def room(*, observer):
    """6 m by 4 m. Two beds stand against the north wall, and three pictures hang on the east one."""
    story = Story()
    story.ids = {}

    def add(name, label, center, size):
        story.ids[name] = story.add(label, center, size)

    add("floor", "floor", (0, 0, -0.02), (6, 4, 0.04))
    for name, x, y in (("north", 0, 2), ("south", 0, -2), ("east", 3, 0), ("west", -3, 0)):
        add(name, "wall", (x, y, 1.25), (0.05, 4, 2.5) if x else (6, 0.05, 2.5))
    add("west bed", "bed", (-1.2, 1, 0.3), (1, 2, 0.6))
    add("east bed", "bed", (0.8, 1, 0.3), (1, 2, 0.6))
    add("lamp between", "lamp", (-0.2, 1.7, 0.7), (0.3, 0.3, 1.4))
    add("corner lamp", "lamp", (2.7, -1.7, 0.7), (0.3, 0.3, 1.4))
    for name, y in (("north picture", 1), ("middle picture", 0), ("south picture", -1)):
        add(name, "picture", (2.95, y, 1.6), (0.04, 0.6, 0.5))
    add("door", "door", (-2.97, -1, 1), (0.05, 0.9, 2))
    add("long table", "table", (-1, -1.6, 0.37), (1.8, 0.7, 0.74))
    add("round table", "table", (1.2, -1.5, 0.37), (0.8, 0.8, 0.74))
    add("vase", "vase", (-1, -1.8, 0.89), (0.1, 0.1, 0.3))
    story.relate(story.ids["vase"], "on", story.ids["long table"])
    add("bin by the door", "bin", (-2.6, -0.3, 0.2), (0.3, 0.3, 0.4))
    add("bin under the table", "bin", (-0.5, -1.6, 0.2), (0.3, 0.3, 0.4))
    if observer:
        story.stand(-1, -0.6, 90)
    return story


@pytest.fixture(scope="module")
def unobserved():
    return room(observer=False)


@pytest.fixture(scope="module")
def observed():
    """The observer faces the foot of the west bed, with the long table behind."""
    return room(observer=True)


def ask(story, question, **details):
    return answer(question, story.history.at(), **details)


@pytest.mark.parametrize(
    ("description", "meant"),
    [
        ("the bin nearest the door", "bin by the door"),
        ("bin under a table", "bin under the table"),
        ("The correct bin is NOT under the table.", "bin by the door"),
        ("Choose the bin by the door, not the one under the table.", "bin by the door"),
        ("Facing the beds, the left one.", "west bed"),
        ("Face the beds. You want the one on your right. It is farther from the door.", "east bed"),
        ("the bed on the left", "west bed"),
        ("When looking at the pictures, it's the one on the far right", "south picture"),
        ("the middle picture", "middle picture"),
        ("The vase.", "vase"),
        ("Of the three pictures on the wall, the second from the left", "middle picture"),
        ("the lamp between the beds", "lamp between"),
        ("the lamp in the corner of the room", "corner lamp"),
        ("the lamp farthest from the door and closest to a table", "corner lamp"),
        ("the table with a vase on it", "long table"),
        ("the table that does not have a vase on it", "round table"),
        ("the long table", "long table"),
        ("select the round table", "round table"),
        ("entering through the door, the lamp on the right", "corner lamp"),
        ("the wooden table next to the door", "long table"),
    ],
)
def test_a_description_asks_which(unobserved, description, meant):
    reply = ask(unobserved, description)
    assert (reply.status, reply.value) == ("answered", unobserved.ids[meant]), reply.text


@pytest.mark.parametrize(
    ("description", "status"),
    [
        ("the picture on the wall", "ambiguous"),
        ("the bed next to the lamp", "ambiguous"),
        ("the bin on the bed", "unknown"),
        ("the broken table next to the door", "unknown"),
        ("the bed facing the door", "unsupported"),
        ("the bin near the door that smells", "unsupported"),
    ],
)
def test_a_description_that_singles_nothing_out_is_not_answered(unobserved, description, status):
    assert ask(unobserved, description).status == status


def test_what_was_assumed_is_said(unobserved):
    assert "couldn't check “wooden”" in ask(unobserved, "the wooden table next to the door").text
    assert "from within the room" in ask(unobserved, "the bed on the left").text
    assert "by its proportions" in ask(unobserved, "where is the round table").text
    assert ask(unobserved, "how many round tables are there").status == "unknown"


@pytest.mark.parametrize(
    ("question", "meant"),
    [
        ("What is directly behind me?", "long table"),
        ("What is in front of me?", "west bed"),
        ("What is at my 6 o'clock?", "long table"),
        ("What is on the wall to my left?", "door"),
        ("Which is closer to me between the door and the round table?", "door"),
        ("Which is bigger between the vase and the door?", "door"),
        ("What is farthest from me between the vase and the door on my left?", "door"),
    ],
)
def test_the_near_and_plain_reading_stands_out(observed, question, meant):
    reply = ask(observed, question)
    assert (reply.status, reply.value) == ("answered", observed.ids[meant]), reply.text


def test_walls_and_floors_are_places_and_not_answers(observed):
    built = {observed.ids[name] for name in ("floor", "north", "south", "east", "west")}
    for question in ("what things are behind me", "what is around me", "what is the biggest thing"):
        assert built.isdisjoint(ask(observed, question).evidence.objects)
    assert ask(observed, "how many pictures are on the wall").value == 3
    assert ask(observed, "how far is the wall behind me").value == pytest.approx(1.375)


@pytest.mark.parametrize("side", ["behind", "in front of", "to the left of", "to the right of"])
def test_what_is_on_a_thing_is_to_no_side_of_it(observed, side):
    for question in (f"what is {side} the long table", f"what things are {side} the long table"):
        assert observed.ids["vase"] not in ask(observed, question).details.get("objects", ())


@pytest.mark.parametrize(
    ("question", "value"),
    [
        ("Which way should I go if I want to leave the room?", "left"),
        ("I need to throw away some trash, which direction should I turn?", "back"),
        ("Is the number of pictures odd or even?", "odd"),
        ("Can the number of beds be divided by three?", False),
    ],
)
def test_a_question_from_a_standpoint(observed, question, value):
    assert ask(observed, question).value == value


@pytest.mark.parametrize(
    "question",
    [
        *(f"How many chairs are {word}?" for word in ("available", "free", "taken", "occupied", "broken")),
        *(f"Is the table {word}?" for word in ("new", "old", "available", "used")),
        "Which chair is new?",
        "Are there any new chairs?",
    ],
)
def test_a_word_that_boxes_cannot_check_is_not_dropped(flat, question):
    assert ask(flat, question).status != "answered"


def test_new_has_a_meaning_since_a_moment(flat):
    flat.mark("lunch")
    flat.wait(1)
    lamp = flat.add("lamp", (1, 1, 1))
    assert ask(flat, "what is new since lunch").value == lamp


@pytest.mark.parametrize("question", ["What moved?", "Has anything moved?", "How many things have moved?"])
def test_what_is_moving_has_moved(flat, question):
    person = flat.add("person", (1, 4, 0.9), velocity_mps=(1.0, 0.0, 0.0))
    reply = ask(flat, question)
    assert reply.value in (person, True, 1) and person in reply.evidence.objects


@pytest.mark.parametrize(
    "question", ["What are the two cups sitting on?", "What are the cups on?", "What are both cups on?"]
)
def test_several_things_may_stand_on_one(flat, question):
    flat.relate(flat.add("cup", (0.2, 3, 0.8), (0.1, 0.1, 0.1)), "on", flat.table)
    assert ask(flat, question).value == flat.table


@pytest.mark.parametrize("word", ["anyone", "anybody", "someone"])
def test_anyone_is_a_person(flat, word):
    flat.add("person", (1, 4, 0.9))
    assert ask(flat, f"Is {word} here?").text.startswith("Yes, there is 1 person")


def test_one_of_several_alike_is_told_from_the_others():
    story = Story()
    story.stand(0, 0, 0)
    cups = [story.add("cup", (1, y, 0.05), (0.1, 0.1, 0.1), color="blue") for y in (0.2, 0, -0.2)]
    story.relate(cups[1], "covers", story.add("block", (1, 0, 0.02), (0.04, 0.04, 0.04)))
    assert f"under the middle blue cup ({cups[1]})" in ask(story, "where is the block").text
    assert f"the middle blue cup ({cups[1]})" in ask(story, "which cup is the block under").text


@pytest.mark.parametrize(
    ("first", "follow_up", "same_as"),
    [
        ("where is the cup", "how far is it", "how far is the cup"),
        ("where is the cup", "how far is it from the sofa", "how far is the cup from the sofa"),
        ("where is the cup", "how far is it to the sofa", "how far is the sofa"),
        ("what is the cup on", "how tall is it", "how tall is the table"),
        ("where is the table", "is the cup on it", "is the cup on the table"),
        ("where is the table", "what is on it", "what is on the table"),
        ("where is the red chair", "where is the other one", "where is the blue chair"),
        ("how many chairs are there", "which of them is nearest", "which chair is nearest"),
    ],
)
def test_a_follow_up_is_about_the_last_answer(flat, first, follow_up, same_as):
    about = ask(flat, first).about
    reply = ask(
        flat, follow_up, setting=Setting(referents=dict.fromkeys(("it", "them", "aforementioned"), about))
    )
    assert (reply.status, reply.value) == ("answered", ask(flat, same_as).value), reply.text


def test_it_means_nothing_outside_a_conversation(flat):
    for question in ("how far is it", "where is it", "where is the other one"):
        assert ask(flat, question).status == "unsupported"


def test_a_count_that_rests_on_a_borderline_thing_is_ambiguous():
    story = Story()
    story.stand(0, 0, 0)
    story.add("chair", (0.3, 2, 0.4))
    assert ask(story, "how many chairs are on my left").value == 1
    story.add("chair", (4, 0.3, 0.4))
    assert ask(story, "how many chairs are on my left").status == "ambiguous"
    assert ask(story, "how many chairs are directly to my left").value == 1


def test_a_kind_takes_in_its_subkinds(flat):
    office_chair = flat.add("office chair", (0.2, 0.2, 1))
    assert ask(flat, "how many chairs are there").value == 3
    assert ask(flat, "which chair is nearest").value == office_chair


@pytest.mark.parametrize(
    "text",
    [
        "Does the table have a cup?",
        "There is a cup on this table.",
        "Can I see the cup from my position on the sofa?",
    ],
)
def test_a_part_a_statement_or_my_own_place_is_not_taken_for_a_question_of_place(flat, text):
    assert ask(flat, text).status == "unsupported"


PIECES = st.sampled_from(
    [
        *(
            "the bed",
            "lamps",
            "the wall",
            "the corner",
            "the floor",
            "me",
            "it",
            "the other one",
            "the tower",
        ),
        *("is", "what is", "how many", "choose", "facing", "not", "with two", "between", "and", ",", "?"),
        *(
            "on",
            "behind",
            "on the left",
            "nearest",
            "middle",
            "second",
            "0",
            "9" * 400,
            "days ago",
            "at 3 o'clock",
        ),
        *("yesterday", "at 17:30", "in the middle of the room", "directly", "across from", "by itself"),
    ]
)


@settings(max_examples=400, derandomize=True)
@given(st.lists(PIECES, min_size=1, max_size=7).map(" ".join), st.booleans())
def test_any_such_words_get_a_reply(observed, unobserved, text, has_observer):
    reply = ask(observed if has_observer else unobserved, text)
    assert reply.text and (reply.value is None or reply.status == "answered")
