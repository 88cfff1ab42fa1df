"""The operations as tools, so that the model asks and geometry measures."""

import functools
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass

from pydantic import ValidationError

from chronostream_memory.questions import registry
from chronostream_memory.questions.answer import Answer
from chronostream_service.problems import describe_faults
from chronostream_service.reasoning.chat import Json
from chronostream_service.reasoning.layout import Call, defused
from chronostream_service.reasoning.prefix import CausalPrefix

MAX_ARGUMENT_CHARS = 2000
MAX_RESULT_CHARS = 600
MAX_LISTED = 12
ADVICE = "\nUse the tools for every distance, size, direction, count or time that the memory can give."

_MOMENTS = ("at", "since")
_CHARS_PER_TOKEN = 3.2
"""JSON's signs merge into few tokens, so prose's estimate would be far too high."""


@functools.cache
def definitions() -> tuple[Json, ...]:
    """The same for every session and turn, since they stand at the very start of the cached prefix."""
    tools = []
    for entry in registry.catalog(plain=True):
        properties = entry["parameters"]["properties"]
        for name in properties.keys() & _MOMENTS:
            properties[name] = {"type": ["number", "string"], "description": "Seconds, or a mark."}
        function = {key: entry[key] for key in ("name", "description", "parameters")}
        tools.append({"type": "function", "function": function})
    return tuple(tools)


@functools.cache
def definition_tokens() -> int:
    return round(len(json.dumps(definitions())) / _CHARS_PER_TOKEN)


@dataclass(frozen=True)
class Measured:
    call: Call
    """With its result, and cleaned so that any server will take it back."""
    answer: Answer


def measure(session: CausalPrefix, call: Call, defaults: Mapping[str, object]) -> Measured:
    """A bad call is answered with what was wrong, so that the model can fix it."""
    arguments = _arguments(call)
    answer = _run(session, call.name, arguments, defaults)
    result: Json = {"status": answer.status, "text": answer.text[:MAX_RESULT_CHARS]}
    if answer.status == "answered":
        result |= _value(session, call.name, arguments or {}, answer)
    if answer.evidence.objects:
        result["objects"] = answer.evidence.objects[:MAX_LISTED]
    name, call_id = (re.sub(r"[^A-Za-z0-9_-]", "_", text)[:64] or "_" for text in (call.name, call.id))
    said = defused(json.dumps(arguments or {}, ensure_ascii=False))
    return Measured(Call(call_id, name, said, json.dumps(result, ensure_ascii=False)), answer)


def _arguments(call: Call) -> Json | None:
    try:
        arguments = json.loads(call.arguments[:MAX_ARGUMENT_CHARS])
        json.dumps(arguments, allow_nan=False)
    except (ValueError, RecursionError):
        return None
    return arguments if isinstance(arguments, dict) else None


def _run(session: CausalPrefix, name: str, arguments: Json | None, defaults: Mapping[str, object]) -> Answer:
    if name not in registry.OPERATIONS:
        return Answer("unsupported", f"There is no such tool. There are: {', '.join(registry.OPERATIONS)}.")
    if arguments is None:
        return Answer("unsupported", "The arguments must be one JSON object.")
    given = {key: value for key, value in arguments.items() if value is not None}
    for key in given.keys() & _MOMENTS:
        # The model knows times only as the frames are timed. A mark's name is never a number.
        if seconds := re.fullmatch(r"(\d+(?:\.\d+)?)(?: ?s)?", str(given[key])):
            given[key] = {"elapsed_s": float(seconds[1])}
    try:
        operation = registry.parse({**defaults, **given, "op": name})
    except ValidationError as error:
        return Answer("unsupported", describe_faults(error.errors()))
    return registry.run(operation, session.past, setting=session.setting)


def _value(session: CausalPrefix, name: str, arguments: Json, answer: Answer) -> Json:
    value = answer.value
    is_moment = (name, arguments.get("answer", "time")) in (
        ("when", "time"),
        ("visits", "first"),
        ("visits", "last"),
    )
    if is_moment and isinstance(value, float):
        return {"value": round(session.seconds(value), 3), "unit": "s"}
    if isinstance(value, list):
        return {"value": [round(item, 3) if isinstance(item, float) else item for item in value[:MAX_LISTED]]}
    if isinstance(value, str):
        value = value[:MAX_RESULT_CHARS]
    unit = {"unit": answer.unit} if answer.unit else {}
    return {"value": round(value, 3) if isinstance(value, float) else value} | unit
