"""Days and times of day, for a session whose `t` is Unix time."""

from datetime import date, datetime, time, timedelta, tzinfo

from dateutil import parser
from dateutil.relativedelta import relativedelta

from chronostream_memory.language.errors import Unanswerable
from chronostream_memory.language.references import Calendar

UNIX_TIMES = (1e9, 4e9)
"""From 2001 to 2096. A `t` that counts from a boot or from a session's start never gets there."""

_WEEK = timedelta(days=7)


def is_unix(t: float) -> bool:
    return UNIX_TIMES[0] <= t < UNIX_TIMES[1]


def resolve(moment: Calendar, today_t: float, zone: tzinfo) -> float:
    """The latest such moment that is not after `today_t`, unless the words say which day."""
    now = datetime.fromtimestamp(today_t, zone)
    of_day = time.max if moment.time is None and moment.edge != "start" else moment.time or time.min
    if moment.date is not None:
        day = _day_named(moment.date, now.date())
    elif moment.days_ago is not None:
        day = now.date() - timedelta(days=moment.days_ago)
    else:
        day = now.date() - timedelta(days=of_day > now.time())
    return datetime.combine(day, of_day, zone).timestamp()


def _day_named(words: str, today: date) -> date:
    """A weekday is the one before today, and a date with no year the latest that there has been."""
    eve = datetime.combine(today, time.min)
    try:
        # A weekday is taken on or after the default day, and a date takes nothing from it but the year.
        day, from_last_week = (parser.parse(words, default=default).date() for default in (eve, eve - _WEEK))
    except (ValueError, OverflowError):
        raise Unanswerable("unsupported", f'"{words}" is no date. Write it as in 2024-03-31.') from None
    if day - from_last_week == _WEEK and not any(letter.isdigit() for letter in words):
        return from_last_week
    return day - relativedelta(years=1) if day > today and str(day.year) not in words else day


def say(t: float, today_t: float, zone: tzinfo, *, seconds: bool) -> str:
    """As in "yesterday at 17:30"."""
    then, today = datetime.fromtimestamp(t, zone), datetime.fromtimestamp(today_t, zone).date()
    days = (today - then.date()).days
    far = f"on {then.day} {then:%B}" + f" {then.year}" * (then.year != today.year)
    day = {0: "today", 1: "yesterday"}.get(days, f"on {then:%A}" if 0 < days < _WEEK.days else far)
    return f"{day} at {then:%H:%M}" + f"{then::%S}" * seconds
