"""A noun phrase means the same object in a question and in an instruction."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chronostream_memory.planning.goals import GoalError
from chronostream_memory.planning.instructions import compile_instruction
from chronostream_memory.planning.planner import Hand
from chronostream_memory.planning.workcell import Workcell
from chronostream_memory.questions.language import answer
from tests.support.pasts import Story

CUBE = (0.04, 0.04, 0.04)


def table(seed):
    """Blocks of several sizes, a tower and two landmarks, ahead of a camera that faces +x."""
    rng, story = np.random.default_rng(seed), Story()
    story.stand(0, 0, 0, z=0.3)
    places = iter(rng.permutation([(x, y) for x in (0.3, 0.5, 0.7) for y in (-0.4, -0.15, 0.15, 0.4)]))
    for label in ("pad", "cup", "box"):
        story.add(label, (*next(places), 0.02), CUBE)
    for color in ("red", "red", "green"):
        side_m = rng.uniform(0.02, 0.07)
        story.add(
            "block", (*next(places) + rng.uniform(-0.05, 0.05, 2), side_m / 2), [side_m] * 3, color=color
        )
    site, below = next(places), None
    for level, color in enumerate(("blue", "yellow", "purple")):
        block = story.add("block", (*site, 0.02 + 0.04 * level), CUBE, color=color)
        if below:
            story.relate(block, "on", below)
        below = block
    return story.history.at()


def in_a_question(phrase, past):
    reply = answer(f"describe {phrase}", past)
    return re.search(r"\((o\d+)\)", reply.text)[1] if reply.status == "answered" else None


def in_an_instruction(phrase, past):
    try:
        (step,) = compile_instruction(f"set {phrase} aside", past, Workcell(past.now, Hand()))
    except GoalError:
        return None
    (condition,) = step.conditions
    return condition.subject


def words(*choices):
    return st.sampled_from(choices)


RANKS = words(
    *["", "", "nearest", "farthest", "second nearest", "biggest", "second biggest", "smallest", "tallest"],
    *["leftmost", "rightmost", "left", "top", "bottom", "middle", "highest", "big", "third"],
)
SIMPLE = st.tuples(st.just("the"), RANKS, words("", "", "", "red", "green", "blue"), words("block", "cube"))
ANCHORS = words("the cup", "the box", "the blue block", "the top block", "the nearest red block")
RELATIONS = words(
    *["nearest", "closest to", "farthest from", "next to", "left of", "to the right of", "behind"],
    *["in front of", "on", "under", "within 20 cm of", "that is not near", "other than"],
)
TAILS = words("", "", "on my left", "on the right", "at the bottom", "in front of me") | st.tuples(
    RELATIONS, ANCHORS
).map(" ".join)
PHRASES = st.tuples(SIMPLE.map(" ".join), TAILS).map(lambda parts: " ".join(" ".join(parts).split()))


@settings(max_examples=400, derandomize=True)
@given(PHRASES, words(*map(table, range(6))))
def test_any_noun_phrase_picks_the_same_object_or_none(phrase, past):
    assert in_a_question(phrase, past) == in_an_instruction(phrase, past)


@pytest.mark.parametrize(
    ("phrase", "meant"),
    [
        ("the nearest block", "o1"),
        ("the block on my left", "o1"),
        ("the second biggest block", "o1"),
        ("the farthest block", "o2"),
        ("the block on the right", "o2"),
    ],
)
def test_near_is_by_distance_and_not_by_depth_alone(phrase, meant):
    story = Story()
    story.stand(0, 0, 0, z=0.3)
    story.add("block", (0.40, 0.15, 0.02), CUBE)
    story.add("block", (0.30, -0.40, 0.03), (0.06, 0.06, 0.06))
    past = story.history.at()
    assert in_a_question(phrase, past) == in_an_instruction(phrase, past) == meant


def test_what_the_sensors_cannot_tell_apart_is_not_picked():
    story = Story()
    story.stand(0, 0, 0, z=0.3)
    story.add("block", (0.4, 0.1, 0.02), CUBE)
    story.add("block", (0.4, -0.105, 0.02), (0.042, 0.042, 0.042))
    past = story.history.at()
    for phrase in ("the nearest block", "the biggest block"):
        assert answer(f"where is {phrase}", past).status == "ambiguous"
        tie = answer(f"which is {phrase}?", past)
        assert (tie.status, tie.value) == ("ambiguous", None) and "too close to tell" in tie.text
        assert in_an_instruction(phrase, past) is None
    assert answer("how far is the nearest block", past).status == "answered"
