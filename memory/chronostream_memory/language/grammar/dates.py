"""Days and times of day: "yesterday at 5pm", "this morning". `language/calendar.py` says when they were."""

from datetime import datetime, time
from typing import Any

from dateutil import parser

from chronostream_memory.language.grammar.patterns import Layer, Match, Phrase
from chronostream_memory.language.references import Calendar

DATES = Layer()

_NAMES = parser.parserinfo()
_WEEKDAY = f"({'|'.join(names[-1].lower() for names in _NAMES.WEEKDAYS)})"
_MONTH = f"({'|'.join(names[-1].lower() for names in _NAMES.MONTHS)})"
_NO_DAY = datetime.min
_PARTS = {
    "morning": (time(5), time(12)),
    "afternoon": (time(12), time(18)),
    "evening": (time(17), None),
    "night": (time(18), None),
}
"""None is the end of the day."""
_PART = f"({'|'.join(_PARTS)})"
_NTH = "(NUMBER|ORDINAL|first|second)"
_DAY = f"""(today|yesterday|the day before yesterday|(NUMBER|one|a) (day|days|week|weeks) ago
    |[on|last] {_WEEKDAY}|[on] DATE|[on] ([the] {_NTH} [of] {_MONTH}|{_MONTH} [the] {_NTH}) [NUMBER])"""
_OF_DAY = "((NUMBER|one|CLOCK) [oclock] (am|pm)|noon|midday|midnight)"
_ON_THE_CLOCK = f"({_OF_DAY}|CLOCK|(NUMBER|one) [oclock])"
_WHEN = f"({_DAY} [[in the] {_PART}]|this {_PART}|last night|tonight)"


@DATES.rule(f"[earlier] {_WHEN}")
def _period(match: Match) -> list[Phrase]:
    day, (start, end) = _day(match), _PARTS.get(_part(match) or "", (None, None))
    return match.to(
        "PERIOD", (Calendar(**day, time=start, edge="start"), Calendar(**day, time=end, edge="end"))
    )


@DATES.rule(_OF_DAY, f"{_WHEN} [,] (at [around|about]|around) {_ON_THE_CLOCK}")
def _instant_last(match: Match) -> list[Phrase] | None:
    at = max((n + 1 for n, phrase in enumerate(match) if phrase.kind in ("at", "around", "about")), default=0)
    return _instant(match, Match(match[:at]), match[at:])


@DATES.rule(
    f"(at|since|after|before|until|by|around|about|between|and|from|to)"
    f" > {_ON_THE_CLOCK} ({_WHEN}|in the {_PART})"
)
def _instant_first(match: Match) -> list[Phrase] | None:
    at = 1 + next(n for n, phrase in enumerate(match[1:]) if phrase.kind not in ("oclock", "am", "pm"))
    return _instant(match, Match(match[at:]), match[:at])


def _instant(whole: Match, when: Match, clock: tuple[Phrase, ...]) -> list[Phrase] | None:
    words = [phrase.text for phrase in clock]
    hour = {"noon": "12:00", "midday": "12:00", "midnight": "0:00", "one": "1"}.get(words[0], words[0])
    hour = f"{clock[0].value:g}" if clock[0].kind == "NUMBER" else hour
    half = "".join(word for word in words[1:] if word != "oclock")
    if part := _part(when):
        half = half or ("am" if part == "morning" else "pm")
    if ":" not in hour and not half:
        return None  # "Yesterday at 5" may be either.
    try:
        of_day = parser.parse(f"{hour} {half}", default=_NO_DAY).time()
    except (ValueError, OverflowError):
        return None
    return whole.to("MOMENT", Calendar(**_day(when), time=of_day))


def _part(match: Match) -> str | None:
    return (
        "night"
        if match.has("tonight")
        else next((phrase.kind for phrase in match if phrase.kind in _PARTS), None)
    )


def _day(match: Match) -> dict[str, Any]:
    if match.has("ago"):
        return {"days_ago": match.value("NUMBER", default=1) * (7 if match.has("week", "weeks") else 1)}
    if match.has("yesterday") or match.text.startswith("last night"):
        return {"days_ago": 1 + match.has("before")}
    if match.has("today", "this", "tonight"):
        return {"days_ago": 0}
    numbers = {"first": "1", "second": "2"}
    words = [
        f"{phrase.value:g}" if isinstance(phrase.value, float) else numbers.get(phrase.kind, phrase.text)
        for phrase in match
        if phrase.kind
        not in ("on", "last", "the", "of", "in", "at", "around", "about", ",", "earlier", *_PARTS)
    ]
    return {"date": " ".join(words)} if words else {}
