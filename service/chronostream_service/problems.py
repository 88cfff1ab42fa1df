"""Refusals that a client is told of."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

MAX_FAULTS_NAMED = 3
MAX_FIELD_CHARS = 60

_FIXES = {
    "missing": "it is required",
    "extra_forbidden": "there is no such field; check its spelling, or leave it out",
    "finite_number": "give a finite number, not NaN or infinity",
    "union_tag_not_found": "give {discriminator}",
    "union_tag_invalid": "give a {discriminator} from {expected_tags}",
    "json_invalid": "it is not valid JSON ({error})",
    "model_attributes_type": "give a map of fields (in JSON, with Content-Type: application/json)",
}
_UNION_MEMBER = re.compile(r".*\[.*|constrained-\w+|[A-Z][a-z]\w*|bool|int|float|str")
"""Pydantic puts these in a field's path, to say which of its types it was trying."""


class ProblemError(Exception):
    """Reaches the client as `application/problem+json`, or on a stream as `rejected`."""

    def __init__(self, status: int, code: str, detail: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(detail)
        self.status = status
        self.code = code
        self.detail = detail
        self.headers = headers


def describe_faults(errors: Iterable[Mapping[str, Any]]) -> str:
    """Pydantic's errors as a few sentences, each naming a field. The input itself is never echoed."""
    fixes: dict[tuple[str, ...], dict[str, None]] = {}
    for error in errors:
        fixes.setdefault(_path(error), {})[_fix(error)] = None
    # Of a field's several types, the one that was read furthest is the one that the client meant.
    passed = {path[:depth] for path in fixes for depth in range(len(path))}
    sentences = [
        f"{'.'.join(path) or 'the message'}: {', or '.join(said)}."
        for path, said in fixes.items()
        if path not in passed
    ]
    return " ".join(sentences[:MAX_FAULTS_NAMED])


def _path(error: Mapping[str, Any]) -> tuple[str, ...]:
    parts = [str(part)[:MAX_FIELD_CHARS] for part in error["loc"]]
    # An unknown field may have any name, even a type's.
    unknown = [parts.pop()] if error["type"] == "extra_forbidden" else []
    return (*(part for part in parts if not _UNION_MEMBER.fullmatch(part)), *unknown)


def _fix(error: Mapping[str, Any]) -> str:
    if fix := _FIXES.get(error["type"]):
        return fix.format_map(error.get("ctx", {}))
    message: str = error["msg"].removeprefix("Value error, ").rstrip(".")[:500]
    return message[:1].lower() + message[1:]
