"""JSON schemas of the operations."""

import copy
import functools
from typing import Any, get_args

from chronostream_memory.language.references import Placement, Side, Status
from chronostream_memory.questions.operations import Operation

Schema = dict[str, Any]

_TEXT: Schema = {"type": "string"}
_MOMENT: Schema = {"type": ["number", "string"], "description": "A t, or a mark's name."}
_CONDITION: Schema = {
    "type": "object",
    "properties": {
        "test": {"type": "string", "enum": [*get_args(Placement), *get_args(Side), *get_args(Status)]},
        "to": _TEXT,
        "other": _TEXT | {"description": "For between."},
        "directly": {"type": "boolean"},
        "negated": {"type": "boolean"},
    },
    "required": ["test"],
}
_STANDPOINT: Schema = {
    "type": "object",
    "description": "To imagine standing by one object and facing another.",
    "properties": {"position": _TEXT, "facing": _TEXT},
}
_SEARCH: Schema = {
    "type": "object",
    "properties": {"noun": _TEXT, "conditions": {"type": "array", "items": _CONDITION}},
}
_NEEDS_STANDPOINT = frozenset({"direction", "route", "check", "same_side", "find"})
_LEFT_OUT = frozenset({"op", "north", "bound", "unit"})


def json_schema(arguments: type[Operation], plain: bool) -> Schema:
    """A plain schema admits a subset: things by name or id, and times as a `t` or a mark."""
    return copy.deepcopy(_plain(arguments) if plain else _full(arguments))


@functools.cache
def _full(arguments: type[Operation]) -> Schema:
    return arguments.model_json_schema()


@functools.cache
def _plain(arguments: type[Operation]) -> Schema:
    full, name = _full(arguments), arguments.model_fields["op"].default
    properties = {key: _flat(value) for key, value in full["properties"].items() if key not in _LEFT_OUT}
    del properties["observer"]
    if name in _NEEDS_STANDPOINT:
        properties["observer"] = _STANDPOINT
    if name == "find":
        properties["object"] = _SEARCH
    return {"type": "object", "properties": properties, "required": full.get("required", [])}


def _flat(schema: Schema) -> Schema:
    notes = {key: schema[key] for key in ("description", "default") if schema.get(key) not in (None, [], ())}
    choices = [choice for choice in schema.get("anyOf", [schema]) if choice.get("type") != "null"]
    references = {choice["$ref"].rpartition("/")[2] for choice in choices if "$ref" in choice}
    if "Elapsed" in references:
        return _MOMENT | notes
    if references:
        return (_CONDITION if "Condition" in references else _TEXT) | notes
    if words := [word for choice in choices for word in choice.get("enum", ())]:
        return {"type": "string", "enum": words} | notes
    items = {"items": _flat(choices[0]["items"])} if "items" in choices[0] else {}
    return {"type": choices[0]["type"]} | items | notes
