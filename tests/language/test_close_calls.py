"""Answers that would rest on one reading of loose words, or on seeing through a wall, are not given."""

import pytest

from chronostream_memory.questions.language import answer
from chronostream_memory.questions.registry import parse, run
from tests.support.pasts import Story
from tests.support.studio import Studio, looking


def ask(story, question):
    return answer(question, story.history.at())


@pytest.fixture
def story():
    """The observer stands at the origin, and faces +x."""
    story = Story()
    story.stand(0, 0, 0)
    return story


def test_none_is_not_said_of_a_long_thing_whose_end_lies_that_way(story):
    counter = story.add("counter", (0.3, 1, 0.45), (0.5, 0.5, 0.9))
    assert ask(story, "how many counters are behind me?").value == 0
    story.edit(counter, box=story.now.objects[counter].box.resized(2.5, 0.5))
    assert ask(story, "how many counters are behind me?").status == "unknown"


def test_nothing_is_not_said_where_a_nearer_place_that_fits_the_words_holds_something(story):
    story.add("chair", (-1, 0, 0.45), (0.5, 0.5, 0.9))
    nearer = story.add("chair", (-0.2, 0.7, 0.45), (0.5, 0.5, 0.9))
    assert ask(story, "what is on the chair behind me?").status == "answered"
    story.relate(story.add("backpack", (-0.2, 0.7, 1.05), (0.3, 0.3, 0.3)), "on", nearer)
    reply = ask(story, "what is on the chair behind me?")
    assert reply.status == "unknown" and "backpack may be" in reply.text


def test_a_thing_within_a_box_is_not_denied_to_be_on_it(story):
    story.add("shoe rack", (2, 0, 0.3), (0.4, 0.8, 0.6))
    story.add("shoe", (2, 0, 0.06), (0.3, 0.1, 0.1))
    story.add("boot", (1, 1, 0.1), (0.3, 0.1, 0.2))
    assert ask(story, "is the boot on the shoe rack?").value is False
    for question in ("is the shoe on the shoe rack?", "how many shoes are on the shoe rack?"):
        assert ask(story, question).status == "unknown"


def test_a_count_on_a_thing_is_ambiguous_if_one_more_may_be_on_it(story):
    couch = story.add("couch", (2, 0, 0.4), (0.9, 2, 0.8))
    story.relate(story.add("pillow", (2, -0.6, 0.9), (0.4, 0.4, 0.2)), "on", couch)
    assert ask(story, "how many pillows are on the couch?").value == 1
    story.add("pillow", (2, 0.6, 0.55), (0.4, 0.4, 0.2))
    assert ask(story, "how many pillows are on the couch?").status == "ambiguous"


def test_a_count_round_a_thing_is_ambiguous_if_one_stands_well_back(story):
    story.add("table", (3, 0, 0.4), (1, 2, 0.8))
    story.add("chair", (2.2, 0, 0.4), (0.5, 0.5, 0.8))
    assert ask(story, "how many chairs are around the table?").value == 1
    story.add("chair", (4.6, 0, 0.4), (0.5, 0.5, 0.8))
    assert ask(story, "how many chairs are around the table?").status == "ambiguous"


def test_a_picture_that_stands_on_a_ledge_may_not_count_as_on_the_wall(story):
    story.add("wall", (2, 0, 1.25), (0.05, 4, 2.5))
    story.add("picture", (1.95, 1, 1.6), (0.04, 0.5, 0.4))
    assert ask(story, "how many pictures are on the wall?").value == 1
    ledge = story.add("ledge", (1.9, -1, 1.38), (0.15, 1, 0.04))
    story.relate(story.add("picture", (1.94, -1, 1.6), (0.04, 0.5, 0.4)), "on", ledge)
    assert ask(story, "how many pictures are on the wall?").status == "ambiguous"


@pytest.mark.parametrize(
    "form", ["is the number of {} odd or even?", "can the number of {} be divided by 3?"]
)
def test_none_is_not_called_even(story, form):
    story.add("chair", (0, 2, 0.4))
    assert ask(story, form.format("chairs on my left")).status == "answered"
    assert ask(story, form.format("chairs on my right")).status == "unknown"


def test_a_side_tells_which_of_several_places_is_meant(story):
    for x, pillows in ((0, 1), (-3, 2)):
        bed = story.add("bed", (x, -2, 0.3), (1.5, 2, 0.6))
        for place in range(pillows):
            story.relate(story.add("pillow", (x + place / 2, -2.7, 0.7)), "on", bed)
    assert ask(story, "is the number of pillows on the bed to my right odd or even?").text.startswith(
        "Odd: 1"
    )


def test_namesakes_that_are_compared_are_told_apart(story):
    story.add("bed", (0, 1.5, 0.3))
    story.add("bed", (0, -3, 0.3))
    reply = ask(story, "which is closer, the bed on my left or the bed on my right?")
    assert reply.text.startswith("The nearest is the leftmost bed (o1)")


def test_an_imagined_view_passes_through_a_doorway_and_not_a_wall(story):
    story.add("lamp", (-4, 0, 1.2))
    question = "can I see the lamp if I turn around?"
    assert ask(story, question).value is True
    story.add("wall", (-2, 0, 1.25), (0.1, 6, 2.5))
    assert ask(story, question).value is False
    story.add("doorway", (-2, 0, 1), (0.12, 0.9, 2))
    assert ask(story, question).value is True


def test_an_imagined_view_stops_at_a_surface_with_no_name():
    studio = Studio("room", fps=2)
    studio.put("red crate", 0, 0, size=(0.4, 0.4, 0.4))
    studio.put("white screen", 0, 1.2, size=(1.6, 0.1, 1.9))
    for eye in ((-3, 0.2, 1.5), (-1, -3, 1.5)):
        studio.pose = looking(eye, (0, 0.5, 0.8))
        studio.play(
            3, detect=lambda found: [each for each in found if each.label == "crate"], camera=str(eye)
        )

    def sees(y):
        standpoint = {"position": (0, y, 1.2), "forward": (0, -y, 0)}
        asked = {"object": "crate", "conditions": [{"test": "in_view"}], "observer": standpoint}
        return run(parse({"op": "check", **asked}), studio.history.at()).value

    assert (sees(-2.5), sees(2.5)) == (True, False)


def test_a_count_squarely_one_way_is_ambiguous_if_one_is_a_little_off(story):
    story.add("chair", (0, 1, 0.4))
    assert ask(story, "how many chairs are directly to my left?").value == 1
    story.add("chair", (-0.7, 2, 0.4))
    assert ask(story, "how many chairs are directly to my left?").status == "ambiguous"


def test_a_sink_is_on_the_counter_that_it_is_set_into(story):
    story.add("counter", (2, 0, 0.45), (0.6, 2, 0.9))
    story.add("sink", (2, 0, 0.82), (0.4, 0.5, 0.2))
    assert ask(story, "how many sinks are on the counter?").value == 1


def test_with_no_map_the_room_is_told_only_by_things_that_are_near_and_in_sight(story):
    story.add("toilet", (1.5, 0, 0.4), (0.7, 0.4, 0.8))
    assert [ask(story, f"am I in the {room}?").value for room in ("bathroom", "bedroom")] == [True, False]
    story.add("bed", (-4, 0, 0.3), (2, 1.5, 0.6))
    assert ask(story, "am I in the bedroom?").status == "unknown"
    story.add("wall", (0.7, 0, 1.25), (0.1, 6, 2.5))
    assert ask(story, "am I in the bathroom?").status == "unknown"
