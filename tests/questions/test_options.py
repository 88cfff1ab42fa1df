import pytest

from chronostream_memory.questions.options import option_texts

COUCH_M = {"op": "distance", "object": "couch", "along": "floor"}  # 3.55 m
CHAIRS = {"op": "count", "object": "chairs"}
BLUE_CHAIR = {"op": "direction", "object": "blue chair"}  # 143°
ORDER = {"op": "compare", "objects": ["couch", "table", "cup"], "by": "first_seen", "answer": "order"}
ON_TABLE = {"op": "find", "object": {"conditions": [{"test": "on", "to": "table"}]}}


@pytest.mark.parametrize(
    ("operation", "options", "choice"),
    [
        (COUCH_M, ["A. 1.5", "B. 3.5", "C. 5.5"], 1),
        (COUCH_M, ["3.5 cm", "350 cm", "3.5 feet"], 1),
        (COUCH_M, ["(a) about 12 ft", "(b) about 12 metres"], 0),
        (COUCH_M, ["less than 1 m", "1-3 m", "more than 3 m"], 2),
        (COUCH_M, ["between two and four meters", "over 4 m"], 0),
        (COUCH_M, ["3,5 m", "11 feet 8 inches"], 1),
        (COUCH_M, ["10 m", "20 m"], None),
        (COUCH_M, ["3.5 seconds", "left"], None),
        (COUCH_M, ["10 m", "None of the above"], 1),
        (CHAIRS, ["one", "two", "three"], 1),
        (CHAIRS, ["1) 2", "2) 1"], 0),
        (CHAIRS, ["more than 2", "2 or fewer"], 1),
        (CHAIRS, ["1", "3"], None),
        (BLUE_CHAIR, ["A. left", "B. right"], 1),
        (BLUE_CHAIR, ["A. left", "B. right", "C. back"], 2),
        (BLUE_CHAIR, ["front-left", "rear-left", "Rear Right", "front-right"], 2),
        (BLUE_CHAIR, ["in front of me", "behind me"], 1),
        (BLUE_CHAIR, ["behind you, to the right", "ahead and to the right"], 0),
        (BLUE_CHAIR, ["2 o'clock", "5 o’clock", "8 o'clock"], 1),
        (BLUE_CHAIR, ["front", "left"], None),
        ({**BLUE_CHAIR, "north": [0, 1, 0]}, ["NE", "Southeast", "south-west"], 1),
        (BLUE_CHAIR, ["north", "south"], None),
        (ORDER, ["A. couch, table, cup", "B. table, mug, sofa"], 1),
        (ORDER, ["table → couch → cup", "cup then table then couch"], None),
        (ON_TABLE, ["a red chair", "a white cup", "nothing"], 1),
        (ON_TABLE, ["", ""], None),
        ({"op": "find", "object": {"pick": {"by": "distance"}}}, ["couch", "cup"], 1),
        (
            {"op": "same_side", "objects": ["cup", "couch", "red chair"]},
            ["cup, couch", "red chair and cup"],
            1,
        ),
        ({"op": "exists", "object": "couch"}, ["No", "Yes, there is", "Cannot be determined"], 1),
        ({"op": "describe", "object": "couch", "attribute": "color"}, ["Red", "Grey"], 1),
        ({"op": "where", "object": "cup"}, ["under the table", "on the table", "on the couch"], 1),
        ({"op": "motion", "object": "cup"}, ["moving", "not moving"], 1),
    ],
)
def test_an_option_is_chosen_only_if_it_fits(flat, operation, options, choice):
    answer = flat.ask(options=options, **operation)
    assert answer.choice == choice, answer.text
    assert (answer.status == "answered") is (choice is not None)
    assert choice is not None or answer.value is None


def test_turns_along_named_stops(flat):
    route = {"to": "blue chair", "via": ["table"], "direct": True, "answer": "turns"}
    options = ["A. Turn Left, Turn Right", "B. Turn Back, Turn Right", "C. Turn Right, Turn Right"]
    assert (
        flat.ask("route", observer={"position": "couch", "back_to": "table"}, options=options, **route).choice
        == 1
    )


def test_only_a_run_of_letters_counts_as_lettering():
    assert option_texts(["A) left", "B) right"]) == ["left", "right"]
    assert option_texts(["1.5 m", "2.5 m"]) == ["1.5 m", "2.5 m"]
    assert option_texts(["a chair", "T. rex"]) == ["a chair", "T. rex"]
