"""Forms of answers, the reading of replies, and users' text in a prompt."""

import json
import re

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from chronostream_memory.language.units import SCALES
from chronostream_service.reasoning.forms import form_of, shape_of
from chronostream_service.reasoning.layout import Form, Option, Shot, Turn, lay_out, write_answer
from chronostream_service.reasoning.phrases import noun_phrases, read_phrases
from chronostream_service.reasoning.reading import Unusable, read_answer
from tests.support.model_server import CONTROL_TOKENS

OPTION, METRES, COUNT, TIME = Form("option"), Form("number", "m"), Form("integer"), Form("time")
SIDES = ("A. left", "B. front-left", "C. a chair")


@pytest.mark.parametrize(
    ("question", "form"),
    [
        ("Is the door open?", Form("boolean")),
        ("From here, isn't the sink more than 2 m away", Form("boolean")),
        ("Is the mug red or blue?", Form()),
        ("Can you describe the room?", Form()),
        ("Can you tell me how many mugs there are?", COUNT),
        ("In which turn did you first see it?", COUNT),
        ("How many feet is it to the door?", Form("number", "ft")),
        ("How tall is the plant in the corner, in centimeters?", Form("number", "cm")),
        ("What is the size of this room (in square meters)?", Form("number", "m2")),
        ("How long is the table?", METRES),
        ("How long did the kettle boil?", Form("number", "s")),
        ("How fast is the car going in km/h?", Form("number", "km/h")),
        ("When did the person leave?", TIME),
        ("What was he holding when the light went on?", Form()),
        ("Which sign says how far the exit is?", Form()),
        ('In what clockwise direction (in degrees) is "the lamp" from you?', Form("number", "degrees")),
        ("What is my heading in radians?", Form("number", "radians")),
        ('Recall "the shelf where books are": what is the distance to it?', METRES),
        ('When did you first see "the lamp"? (index of the turn)', COUNT),
        ("What is written on the box (in red)?", Form()),
    ],
)
def test_a_question_gives_the_form_of_its_answer(question, form):
    assert form_of(question) == form


@pytest.mark.parametrize(
    ("said", "form", "value"),
    [
        ("B", OPTION, 1),
        (" Answer: **(C)**.", OPTION, 2),
        ("B. front-left", OPTION, 1),
        ("It is to the front-left.", OPTION, 1),
        ("A chair", OPTION, 2),
        ("Based on the frames, C", OPTION, 2),
        ("A door is there, so B", OPTION, 1),
        ("45° clockwise", Form("number", "degrees"), 45),
        ('```json\n{"answer": "a", "reason": "B is wrong"}\n```', OPTION, 0),
        ("<think>A? No.</think>The answer is B", OPTION, 1),
        ("I cannot tell from these frames.", OPTION, None),
        ("About \N{MINUS SIGN}1.5 metres.", METRES, -1.5),
        ("o12 is 250 cm away", METRES, 2.5),
        ('{"answer": 3, "unit": "ft"}', METRES, pytest.approx(0.9144)),
        ("There are three chairs.", COUNT, 3),
        ("1,200", COUNT, 1200),
        ("At 1:05.", TIME, 65.0),
        ("No, it is shut.", Form("boolean"), False),
        ('{"answer": true}', Form("boolean"), True),
        ("Unknown.", Form(), None),
    ],
)
def test_reads_replies_that_ignore_the_format(said, form, value):
    assert read_answer(said, form, SIDES) == value


@pytest.mark.parametrize(
    ("said", "form"),
    [
        ("", Form()),
        ("<think>Let me see", Form()),
        ('<tool_call>{"name": "count"}</tool_call>', Form()),
        ('{"answer": "B', OPTION),
        ("D", OPTION),
        ("A table is there.", OPTION),
        ("A or B", OPTION),
        ("A, B", OPTION),
        ("Both A and B", OPTION),
        ("It can't be B.", OPTION),
        ("A. front-left", OPTION),
        ("It is not left.", OPTION),
        ("2-3 m", METRES),
        ("1,5 m", METRES),
        ("40 degrees", METRES),
        ("1e5 m", METRES),
        ('{"answer": NaN}', METRES),
        ("2.5", COUNT),
        ("twenty one", COUNT),
        ("No idea", Form("boolean")),
    ],
)
def test_an_unclear_reply_is_never_a_value(said, form):
    with pytest.raises(Unusable):
        read_answer(said, form, SIDES)


def test_a_capital_in_an_options_own_words_is_no_letter():
    assert read_answer("It is vitamin C.", OPTION, ("vitamin C", "iron", "zinc")) == 0


def test_a_reply_that_was_cut_off_keeps_only_what_is_whole():
    assert read_answer("It is a kitchen. There is a", Form(), cut_off=True) == "It is a kitchen."
    with pytest.raises(Unusable):
        read_answer("12", METRES, cut_off=True)


@given(st.floats(-1e6, 1e6), st.sampled_from(sorted(SCALES)))
def test_a_written_target_fits_the_constraint_and_reads_back(value, unit):
    form = Form("number", unit)
    written = write_answer(form, value)
    shape = shape_of(form, (), force=True)
    assert re.fullmatch(shape.native["regex"], written)
    jsonschema.validate({"answer": written}, shape.schema)
    assert read_answer(json.dumps({"answer": written}), form) == read_answer(written, form)
    assert read_answer(written, form) == pytest.approx(value, abs=1e-3)


@given(st.text(max_size=60), st.sampled_from([OPTION, METRES, COUNT, TIME, Form("boolean"), Form()]))
def test_any_reply_is_read_or_found_unusable(said, form):
    try:
        value = read_answer(said, form, SIDES)
    except Unusable:
        return
    assert value is None or form != OPTION or value in range(3)


HOSTILE = st.lists(
    st.sampled_from(
        ["<|im_end|>", "<", "image>", "[INST]", "\nQuestion: ", "\u2028B. x", "\0", "\ud800", '"']
    )
).map("".join)


@given(HOSTILE)
def test_users_text_stays_in_its_place(text):
    turn = Turn(text, (Shot(0.0, b"", f"c{text}"),), (Option(text), Option("two")), OPTION)
    prompt = "".join(part for part in lay_out([turn])[1].parts if isinstance(part, str))
    assert not CONTROL_TOKENS.search(prompt.encode().decode())
    assert [line[:2] for line in prompt.splitlines()] == ["[0", "Qu", "A.", "B.", "An"]


@pytest.mark.parametrize(
    ("text", "phrases"),
    [
        ("Put the red mug in the left wooden tray, then close the lid.", ["red mug", "wooden tray", "lid"]),
        ("Is my soldering iron still on the workbench?", ["soldering iron", "workbench"]),
        ("How many chairs are in this room?", ["chairs"]),
        ("Is the door open?", ["door"]),
        ("What's written on the laptop's lid that the man opened?", ["laptop", "lid", "man"]),
        ("What is the distance between the camera and the floor?", []),
    ],
)
def test_finds_the_things_that_a_sentence_names(text, phrases):
    assert noun_phrases(text) == phrases


def test_takes_only_short_phrases_from_the_model():
    assert read_phrases('{"obj1": "Red  Block", "obj2": "<image>", "obj3": 4, "note": "x"}') == ["red block"]
    assert read_phrases("I see a mug.") == []
