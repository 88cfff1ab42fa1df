"""Refusals that a client is told of."""

from collections.abc import Iterable, Mapping
from typing import Any

MAX_FAULTS_NAMED = 3
MAX_FIELD_CHARS = 60

_MENDS = {
    "missing": "it is required",
    "extra_forbidden": "there is no such field; check its spelling, or leave it out",
    "finite_number": "give a finite number, not NaN or infinity",
    "union_tag_not_found": "give {discriminator}",
    "json_invalid": "it is not valid JSON ({error})",
    "model_attributes_type": "give a map of fields (in JSON, with Content-Type: application/json)",
}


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
    sentences = dict.fromkeys(f"{_field(error['loc'])}: {_mend(error)}." for error in errors)
    return " ".join(list(sentences)[:MAX_FAULTS_NAMED])


def _field(location: Iterable[str | int]) -> str:
    # Pydantic puts the name of a union's member in the path, as in `function-after[...]`.
    parts = [str(part)[:MAX_FIELD_CHARS] for part in location if "[" not in str(part)]
    return ".".join(parts) or "the message"


def _mend(error: Mapping[str, Any]) -> str:
    if mend := _MENDS.get(error["type"]):
        return mend.format_map(error.get("ctx", {}))
    message: str = error["msg"].removeprefix("Value error, ").rstrip(".")[:500]
    return message[:1].lower() + message[1:]
