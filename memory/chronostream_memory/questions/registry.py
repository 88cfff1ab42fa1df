"""Every operation in one table, and the one function that runs them."""

import contextlib
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

from pydantic import TypeAdapter

from chronostream_memory.graph.history import Past
from chronostream_memory.language import calendar
from chronostream_memory.language.errors import Unanswerable
from chronostream_memory.language.references import ME, Calendar, Description, Elapsed
from chronostream_memory.language.setting import Setting
from chronostream_memory.language.units import convert
from chronostream_memory.questions import operations as ops
from chronostream_memory.questions.answer import Answer, Evidence
from chronostream_memory.questions.answers import (
    directions,
    geometry,
    handling,
    history,
    layout,
    movement,
    objects,
)
from chronostream_memory.questions.caveats import with_caveats
from chronostream_memory.questions.finding import Finding
from chronostream_memory.questions.inquiry import Inquiry
from chronostream_memory.questions.options import choose, option_texts
from chronostream_memory.questions.schemas import json_schema

Level: TypeAlias = Literal["now", "past", "what_if", "map", "motion"]


@dataclass(frozen=True, slots=True)
class Entry:
    arguments: type[ops.Operation]
    function: Callable[[Inquiry, Any], Finding]
    level: Level
    example: Mapping[str, object]


_ON_THE_TABLE = [{"test": "on", "to": "table"}]
_ENTRIES = (
    Entry(ops.Where, objects.where, "now", {"object": "red block"}),
    Entry(ops.Find, objects.find, "now", {"object": {"conditions": _ON_THE_TABLE}}),
    Entry(ops.Count, objects.count, "now", {"object": "chairs"}),
    Entry(ops.Exists, objects.exists, "now", {"object": "couch"}),
    Entry(ops.Check, objects.check, "now", {"object": "cup", "conditions": _ON_THE_TABLE}),
    Entry(ops.Describe, objects.describe, "now", {"object": "cup", "attribute": "color"}),
    Entry(ops.Size, geometry.size, "now", {"object": "table", "dimension": "height", "unit": "cm"}),
    Entry(ops.Distance, geometry.distance, "now", {"object": "couch", "to": "sink"}),
    Entry(ops.Direction, geometry.direction, "now", {"object": "sink", "form": "clock"}),
    Entry(ops.SameSide, geometry.same_side, "now", {"objects": ["couch", "sink", "table"]}),
    Entry(ops.Compare, geometry.compare, "now", {"objects": ["chair", "sink"], "by": "distance"}),
    Entry(ops.When, history.when, "past", {"objects": ["cup"], "event": "seen", "which": "last"}),
    Entry(ops.Changes, history.changes, "past", {"since": "before tidying"}),
    Entry(ops.Travel, movement.travel, "past", {"since": "turn 1", "measure": "path"}),
    Entry(ops.Trend, movement.trend, "past", {"objects": ["couch"], "since": "turn 1"}),
    Entry(ops.Visits, movement.visits, "past", {"place": "sink", "answer": "count"}),
    Entry(ops.Fits, handling.fits, "what_if", {"object": "couch", "way": "through", "target": "door"}),
    Entry(ops.Blockers, handling.blockers, "what_if", {"object": "red block"}),
    Entry(ops.Floors, layout.floors, "map", {"answer": "which", "place": "couch"}),
    Entry(ops.Area, layout.area, "map", {"unit": "ft2"}),
    Entry(ops.Rooms, layout.rooms, "map", {"answer": "which", "place": "couch"}),
    Entry(ops.Route, directions.route, "map", {"to": "sink"}),
    Entry(ops.Passage, layout.passage, "map", {"place": "couch", "other": "table"}),
    Entry(ops.Motion, movement.motion, "motion", {"object": "me", "measure": "speed"}),
)
OPERATIONS: Mapping[str, Entry] = {entry.arguments.model_fields["op"].default: entry for entry in _ENTRIES}

_ANY: TypeAdapter[ops.Operation] = TypeAdapter(ops.AnyOperation)
_BOUNDS: dict[str, Callable[[float, float], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    "=": lambda value, bound: (
        value == bound if isinstance(value, int) else abs(value - bound) <= 0.05 * abs(bound)
    ),
    ">=": operator.ge,
    ">": operator.gt,
    "multiple": lambda value, bound: bound != 0 and value % bound == 0,
}
_DECIMALS = 6


def parse(request: Mapping[str, object]) -> ops.Operation:
    """Raises pydantic's `ValidationError`."""
    return _ANY.validate_python(request)


def catalog(*, plain: bool = False) -> list[dict[str, Any]]:
    """Each operation with its JSON schema. `plain` schemas are flat and short, for a model's tools."""
    return [
        {
            "name": name,
            "description": entry.arguments.__doc__,
            "level": entry.level,
            "parameters": json_schema(entry.arguments, plain),
            "example": {"op": name, **entry.example},
        }
        for name, entry in OPERATIONS.items()
    ]


def run(
    operation: ops.Operation,
    past: Past,
    *,
    options: Sequence[str] = (),
    setting: Setting | None = None,
) -> Answer:
    """Answers from `past`, in the client's frame as it stands at the end of `past`."""
    inquiry = Inquiry(
        past,
        past.now.client_from_map.matrix,
        setting or Setting(),
        observer=operation.observer,
        north=operation.north,
        unit=operation.unit,
        options=option_texts(options),
    )
    try:
        if operation.at is not None:
            inquiry = _at(inquiry, operation)
        finding = _as_asked(OPERATIONS[operation.op].function(inquiry, operation), operation)
    except Unanswerable as stop:
        evidence = Evidence(stop.objects) if stop.objects else inquiry.evidence()
        details = {"unseen": inquiry.cited.unseen} if inquiry.cited.unseen else {}
        about = stop.objects or _about(inquiry, operation)
        return Answer(stop.status, stop.text, evidence=evidence, details=details, about=about)
    text, evidence = with_caveats(inquiry, finding.text), inquiry.evidence()
    choice = choose(inquiry, finding) if options else None
    if options and choice is None:
        return Answer("unknown", f"{text} No one option fits that.", evidence=evidence)
    things = finding.things[:1] if finding.things and operation.op != "find" else finding.things
    about = tuple(thing.id for thing in things) if things else _about(inquiry, operation)
    return Answer("answered", text, finding.value, finding.unit, choice, evidence, finding.details, about)


def _at(inquiry: Inquiry, operation: ops.Operation) -> Inquiry:
    """The words may leave the day open, so the reply says which moment was taken."""
    assert operation.at is not None
    t = min(inquiry.moment(operation.at), inquiry.t)
    is_worded = isinstance(operation.at, Calendar | Elapsed) and calendar.is_unix(t)
    if is_worded and getattr(operation, "since", None) is None:
        inquiry.cited.notes[f"that is as of {inquiry.say_clock(t).removeprefix('on ')}"] = None
    return inquiry.at(t)


def _about(inquiry: Inquiry, operation: ops.Operation) -> tuple[str, ...]:
    """The subject of the question, of the objects that the answer has used."""
    subject = next(iter(getattr(operation, "objects", ())), getattr(operation, "object", None))
    if isinstance(subject, str | Description) and subject != ME:
        with contextlib.suppress(Unanswerable):
            fitting = inquiry.matches(Description.of(subject).without_tests(), missing=True).objects
            return tuple(thing.id for thing in fitting if thing.id in inquiry.cited.objects)
    return ()


def _as_asked(finding: Finding, operation: ops.Operation) -> Finding:
    """In the unit asked for, and as yes or no if there is a bound."""
    value, unit, bound = finding.value, finding.unit, operation.bound
    if isinstance(value, bool) or not isinstance(value, int | float):
        if bound:
            raise Unanswerable("unsupported", "`bound` needs an answer that is a number.")
        return finding
    if unit and finding.elapsed_s is None:
        converted = convert(value, unit, operation.unit or unit)
        if converted is None:
            raise Unanswerable(
                "unsupported", f"That answer is in {unit}, and can't be given in {operation.unit}."
            )
        value, unit = round(float(converted), _DECIMALS), operation.unit or unit
    if bound is None:
        return replace(finding, value=value, unit=unit)
    truth = _BOUNDS[bound.test](value, bound.value)
    return Finding(f"{'Yes' if truth else 'No'}. {finding.text}", truth, details=finding.details)
