"""Events in a reply. The log's own text is kept, with what a listener could not use put into words."""

from collections.abc import Sequence

from chronostream_memory.graph.model import Event
from chronostream_memory.language.wording import MAX_SPOKEN, counted, sentence, several, the
from chronostream_memory.questions.inquiry import Inquiry

_CAUSES = {
    "action": "The robot's action did that.",
    "external": "I saw it happen, and no action of the robot explains it.",
    "viewpoint": "Only the viewpoint changed.",
}
_TEXT_HAS_CAUSE = ("moved", "missing")


def told(inquiry: Inquiry, event: Event) -> str:
    text = event.text
    thing = inquiry.now.get(event.object or "")
    if thing and event.type == "appeared":  # The log has the first guess at its name.
        text = f"I first saw {the(thing)}"
    if event.cause and event.cause.action and (what := _description(inquiry, event.cause.action)):
        text = text.replace(f"action {event.cause.action}", f"the action “{what}”")
    if text.startswith(("The ", "Your ")):
        text = text[0].lower() + text[1:]
    return sentence(f"{inquiry.say_clock(event.t)} {text}")


def told_with_cause(inquiry: Inquiry, event: Event) -> str:
    assert event.cause is not None
    if event.cause.kind == "unobserved":
        return f"{told(inquiry, event)} I don't know who or what did it."
    why = "" if event.type in _TEXT_HAS_CAUSE else _CAUSES.get(event.cause.kind, "")
    return f"{told(inquiry, event)} {why}".strip()


def all_told(inquiry: Inquiry, events: Sequence[Event]) -> str:
    """First sightings are mostly a camera's turning, so they share one sentence and crowd out no move."""
    sightings = [event for event in events if event.type == "appeared"]
    things = {thing.id: thing for event in sightings if (thing := inquiry.now.get(event.object or ""))}
    parts = []
    if len(things) > 1:
        first, last = (inquiry.say_clock(event.t) for event in (sightings[0], sightings[-1]))
        span = first if first == last else f"from {first.removeprefix('at ')} to {last.removeprefix('at ')}"
        parts.append(sentence(f"{span} I first saw {several(list(things.values()))}"))
        events = [event for event in events if event.type != "appeared"]
    if len(events) > MAX_SPOKEN:
        parts.append(f"These are the latest of {counted(len(events), 'event')}.")
    return " ".join([*parts, *(told(inquiry, event) for event in events[-MAX_SPOKEN:])])


def _description(inquiry: Inquiry, action: str) -> str:
    opening = f"Action {action} started: "
    starts = (event.text for event in reversed(inquiry.events) if event.type == "action_started")
    return next((text.removeprefix(opening) for text in starts if text.startswith(opening)), "")
