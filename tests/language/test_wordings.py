"""Wordings compile into the right operation, and near misses into none."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chronostream_memory.language.grammar.phrases import parse_thing
from chronostream_memory.questions.language import Abstention, Context, Names, answer, parse
from chronostream_memory.questions.language.inline_options import split_options
from chronostream_memory.questions.registry import OPERATIONS
from tests.support.notation import write

THINGS = "cup,table,chair,sofa,lamp,tv,sink,door,plant,box,ball,red block,"
THINGS += "side table,my keys,trash can,laptop,bed"
NAMES = Names(frozenset(THINGS.split(",")), frozenset({"before tidying", "lunch", "turn 1", "turn 2"}))


def lines(name):
    text = (Path(__file__).parent / name).read_text(encoding="utf-8")
    return [line for line in text.splitlines() if line and not line.startswith("#")]


WORDINGS = dict(line.rsplit(" => ", 1) for line in lines("wordings.txt"))
WORDS = sorted({word for question in WORDINGS for word in question.split()})


def compiled(question):
    return write(parse(split_options(question)[0], Context(NAMES)))


def with_word(question, word, at):
    words = split_options(question)[0].split()
    words.insert(at % (len(words) + 1), word)
    return " ".join(words)


def test_each_wording_compiles_into_its_operation():
    assert {question: compiled(question) for question in WORDINGS} == WORDINGS


def test_the_wordings_reach_every_operation():
    assert {operation.partition("(")[0] for operation in WORDINGS.values()} == set(OPERATIONS)


def test_case_and_closing_punctuation_change_nothing():
    assert {question: compiled(question.upper().rstrip("?.") + " ?!") for question in WORDINGS} == WORDINGS


def test_nothing_out_of_scope_is_answered(flat):
    for n, label in enumerate(
        ["sofa", "lamp", "tv", "sink", "door", "box", "ball", "remote", "mirror", "person"]
    ):
        flat.add(label, (n - 5.0, 6, 0.5))
    past = flat.history.at()
    replies = {question: answer(question, past) for question in lines("out_of_scope.txt")}
    assert {question: reply.text for question, reply in replies.items() if reply.status == "answered"} == {}


@settings(max_examples=600)
@given(st.sampled_from(sorted(WORDINGS)), st.integers(0, 40))
def test_an_unknown_word_is_never_dropped(question, at):
    operation = compiled(with_word(question, "zorble", at))
    assert operation == "-" or "zorble" in operation


@settings(max_examples=600)
@given(
    st.sampled_from(sorted(WORDINGS)), st.sampled_from(["not", "never", "no", "without"]), st.integers(0, 40)
)
def test_a_negation_is_never_dropped(question, negation, at):
    changed = with_word(question, negation, at)
    # These negate the asking or the form of the reply, and not what is asked.
    idioms = ("do not know", "or not", "answer", "without moving")
    assert compiled(changed) != WORDINGS[question] or any(idiom in changed.lower() for idiom in idioms)


@settings(max_examples=300)
@given(
    st.sampled_from(sorted(WORDINGS)),
    st.sampled_from(["at 7:77", "since 7:77", "before 7:77"]),
    st.booleans(),
)
def test_a_time_is_never_dropped(question, time, in_front):
    stem = split_options(question)[0].strip("?. \n")
    operation = compiled(f"{time}, {stem}" if in_front else f"{stem} {time}")
    assert operation == "-" or "elapsed_s=497" in operation


@settings(max_examples=1000)
@given(st.lists(st.sampled_from(WORDS), max_size=12).map(" ".join) | st.text())
def test_any_text_gives_an_operation_or_a_reason(text):
    result = parse(split_options(text)[0], Context(NAMES))
    assert result.reason if isinstance(result, Abstention) else result.op in OPERATIONS


@pytest.mark.parametrize(
    "question", ["where is the " + "big " * 300, "x" * 5000, "is it " + "9" * 400 + " m away"]
)
def test_a_question_beyond_the_limits_is_refused(question):
    assert isinstance(parse(question), Abstention)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("the red block on the tray", "red block[on tray]"),
        ("the second cup from the left", "cup[pick={by=rightward, nth=2}]"),
        ("the box nearest the door", "box[pick={by=distance, to=door}]"),
        ("all the blocks except the red one", "blocks[besides=blocks[color=red]]"),
        ("put the cup down", "None"),
        ("the cup and the plate", "None"),
    ],
)
def test_a_noun_phrase_is_parsed_alone(text, expected):
    assert write(parse_thing(text, NAMES)) == expected
