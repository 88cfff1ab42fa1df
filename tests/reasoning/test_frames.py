"""Which frames the model is shown."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from chronostream_service.reasoning.flow import describe_flow
from chronostream_service.reasoning.pictures import fitted
from chronostream_service.reasoning.policies import choose, route

TEN_MINUTES = np.arange(0, 600, 0.1).tolist()


@pytest.mark.parametrize(
    ("question", "policy"),
    [
        ("Compared with the end of turn 2, am I moving left now?", "uniform"),
        ("Is the sofa now on my left?", "uniform"),
        ("Is the door opening right now?", "log_decay"),
        ("Which rooms connect, before the hall?", "uniform"),
        ("What is the current layout of the desk?", "recent"),
        ("In what order did I see them?", "log_decay"),
        ("How many times have I been here now?", "uniform"),
        ("What is on the screen now?", "recent"),
        ("What colour is the sofa?", "uniform"),
    ],
)
def test_routes_by_the_first_rule_that_matches(question, policy):
    assert route(question) == policy


def test_log_decay_gives_each_band_its_share_and_skips_empty_ones():
    ages = 599.9 - np.take(TEN_MINUTES, choose("log_decay", TEN_MINUTES, 100))
    assert np.histogram(ages, [-1, 30.01, 300.01, 600])[0].tolist() == [60, 30, 10]
    assert len(choose("log_decay", TEN_MINUTES[:200], 100)) == 100


def test_recent_is_the_last_four_seconds_at_four_a_second():
    times = np.arange(0, 20, 1 / 60)
    assert times[-1] - times[choose("recent", times.tolist(), 16)[0]] == pytest.approx(3.75, abs=0.3)


def test_uniform_is_even_in_time_where_old_frames_were_thinned():
    times = [*range(0, 90, 10), *np.arange(90, 100.01, 0.1)]
    assert np.take(times, choose("uniform", times, 6)) == pytest.approx([0, 20, 40, 60, 80, 100])


@given(
    st.sampled_from(["uniform", "recent", "log_decay", "all"]),
    st.lists(st.floats(0, 1000).map(lambda t: round(t, 1)), min_size=1, max_size=60).map(sorted),
    st.integers(1, 40),
    st.lists(st.integers(0, 59)),
)
def test_a_choice_is_in_order_within_its_count_and_ends_now(policy, times, count, wanted):
    chosen = choose(policy, times, count, [index for index in wanted if index < len(times)])
    assert chosen == sorted(set(chosen)) and chosen[-1] == len(times) - 1
    assert len(chosen) <= count and (policy == "recent" or len(chosen) == min(count, len(times)))


@given(st.integers(1, 1500), st.integers(1, 1500))
def test_a_picture_of_any_shape_fits_its_tokens(height, width):
    rows, columns = fitted(np.zeros((height, width), np.uint8), 448 * 448).shape
    assert rows * columns <= 448 * 448 and min(rows, columns) >= 32


def texture(seed, height=240, width=320):
    noise = np.random.default_rng(seed).integers(0, 255, (height // 6, width // 6), np.uint8)
    return cv2.resize(noise, (width, height), interpolation=cv2.INTER_CUBIC)


def test_flow_tells_the_cameras_motion_from_an_objects():
    wall = texture(1)
    assert "moved right 5%" in describe_flow(wall, np.roll(wall, -16, axis=1))
    assert "went forward" in describe_flow(wall, cv2.resize(wall[12:-12, 16:-16], (320, 240)))
    rolled = cv2.warpAffine(wall, cv2.getRotationMatrix2D((160, 120), 4, 1), (320, 240))
    assert "rolled 4° clockwise" in describe_flow(wall, rolled)
    before, after = wall.copy(), wall.copy()
    before[165:235, 10:80] = after[165:235, 18:88] = texture(2, 70, 70)
    assert "held still; something in the lower left moved right" in describe_flow(before, after)
    assert describe_flow(np.zeros_like(wall), np.zeros_like(wall)) is None
