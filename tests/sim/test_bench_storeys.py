"""The two-storey home, and the questions that `bench places` asks of it."""

import numpy as np
import pytest

from chronostream_lab.bench.places.storeys import Exam


@pytest.fixture(scope="module")
def exam():
    """On its way up, the camera never sees the treads after the landing."""
    return Exam(seed=0)


@pytest.mark.parametrize("kind", ["floors", "rooms", "routes"])
def test_every_answer_is_right(exam, kind):
    answers = list(getattr(exam, kind)())
    assert len(answers) >= 12
    assert [reply for is_right, reply in answers if not is_right] == []


def test_a_route_through_the_air_or_a_wall_is_not_taken_for_a_good_one(exam):
    stair, rooms = exam.house.stair_path, exam.house.floors[0].rooms
    outside = np.add(stair[0], 4 * rooms[0].axes[:, 1])
    assert exam.is_walkable(stair)
    assert not exam.is_walkable(stair[[0, -1]])
    assert not exam.is_walkable(np.array([stair[0], outside]))
