"""Days and times of day, in a session whose `t` is Unix time."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from chronostream_memory.language.setting import Setting
from chronostream_memory.questions.language import answer
from tests.support.pasts import Story

ZURICH = ZoneInfo("Europe/Zurich")
HALL, DESK, SOFA = [1, 0, 0.8], [5, 0, 0.8], [3, 4, 0.4]


def at(day, hour, minute=0):
    """In March 2025, whose 24th is a Monday. The clocks go forward on the 30th."""
    return datetime(2025, 3, day, hour, minute, tzinfo=ZURICH).timestamp()


@pytest.fixture(scope="module")
def week():
    story = Story(at(24, 8))
    story.stand(0, 0, 0)
    keys = story.add("keys", HALL, (0.08, 0.05, 0.02))
    for t, place in (
        (at(25, 9), DESK),
        (at(25, 19), HALL),
        (at(30, 17), SOFA),
        (at(30, 21), HALL),
        (at(31, 10), DESK),
        (at(31, 16), HALL),
    ):
        story.t = t
        story.move(keys, tuple(place), "external")
        story.see(keys)
    story.t = at(31, 17, 45)
    story.change()
    return story


def ask(story, question, zone=ZURICH, **setting):
    return answer(question, story.history.at(), setting=Setting(timezone=zone, **setting))


@pytest.mark.parametrize(
    ("when", "place"),
    [
        ("at 17:30", HALL),
        ("at 3pm", DESK),
        ("at 3:15", DESK),
        ("at noon", DESK),
        ("at 6 p.m.", SOFA),
        ("at 18:00", SOFA),
        ("yesterday at 17:30", SOFA),
        ("at 5:30 pm yesterday", SOFA),
        ("at 16:30 yesterday", HALL),
        ("yesterday evening at 8", SOFA),
        ("yesterday afternoon", SOFA),
        ("yesterday", HALL),
        ("this morning", DESK),
        ("on Tuesday at noon", DESK),
        ("on Tuesday morning", DESK),
        ("on Monday", HALL),
        ("on March 25 at 10am", DESK),
        ("on the 25th of March at 10:00", DESK),
        ("on 2025-03-25 at 10:00", DESK),
        ("6 days ago at 11am", DESK),
    ],
)
def test_where_a_thing_was_on_the_calendar(week, when, place):
    reply = ask(week, f"Where were my keys {when}?")
    assert reply.value == place, reply.text


def test_the_time_zone_decides(week):
    assert ask(week, "where were my keys at 3pm", ZoneInfo("UTC")).value == HALL


def test_today_may_be_later_than_the_last_frame(week):
    next_morning = at(31, 23) + 9 * 3600
    assert ask(week, "where were my keys yesterday at noon", today_t=next_morning).value == DESK
    assert ask(week, "what changed today", today_t=next_morning).status == "unknown"


@pytest.mark.parametrize(
    ("question", "count"),
    [("yesterday", 2), ("since yesterday", 4), ("this morning", 1), ("since 3pm", 1), ("on Wednesday", 0)],
)
def test_a_day_is_a_period(week, question, count):
    assert ask(week, f"how many times did the keys move {question}").value == count


def test_replies_use_the_calendar(week):
    assert "today at 16:00 (105 minutes ago)" in ask(week, "when did the keys move").text
    assert "Yesterday at 17:00 the keys moved" in ask(week, "what happened yesterday").text
    assert "on Tuesday at 09:00" in ask(week, "when did the keys first move").text
    assert "as of yesterday at 18:00" in ask(week, "where were my keys at 6pm").text


@pytest.mark.parametrize(
    "when", ["on March 3", "today at 11pm", "2 weeks ago", "on February 30", "at 25:61pm"]
)
def test_a_time_that_the_memory_does_not_hold_is_not_answered(week, when):
    assert ask(week, f"where were my keys {when}").status != "answered"


def test_a_time_of_day_is_never_read_as_minutes_into_a_long_session():
    story = Story(at(24, 9))
    story.add("keys", HALL)
    story.wait(3 * 3600)
    assert ask(story, "where were my keys at 17:30").status == "unknown"
    assert ask(story, "where were my keys 17:30 into the recording").value == HALL
    assert ask(story, "where were my keys at 0:12").value == HALL


def test_a_session_that_counts_from_its_start_has_no_calendar(flat):
    assert "not Unix time" in ask(flat, "where was the cup yesterday").text


def test_the_usual_place_is_where_it_is_most_often_put(week, flat):
    reply = ask(week, "where do I usually leave my keys?")
    assert reply.value == HALL and "4 times out of 7" in reply.text
    assert ask(flat, "where is the cup usually").status == "unknown"


def test_how_long_a_thing_has_been_missing():
    story = Story(at(24, 9))
    keys = story.add("keys", HALL)
    assert ask(story, "how long have the keys been missing").status == "unknown"
    story.wait(3600)
    story.edit(keys, state="missing")
    story.change(events=(story._event("missing", story.now.objects[keys]),))
    story.wait(3 * 3600)
    reply = ask(story, "how long have my keys been missing?")
    assert reply.value == 3 * 3600 and "for 3 hours: I noticed today at 10:00" in reply.text


def test_how_long_a_thing_has_been_there_is_known_only_if_it_came_from_elsewhere(week):
    reply = ask(week, "how long have the keys been there?")
    assert reply.value == pytest.approx(105 * 60, abs=5) and "there today at 16:00" in reply.text
    story = Story(at(24, 9))
    story.add("keys", HALL)
    story.wait(3600)
    reply = ask(story, "how long have the keys been there?")
    assert reply.status == "unknown" and "at least 60 minutes" in reply.text
