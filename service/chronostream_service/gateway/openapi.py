"""What the OpenAPI schema needs beyond what FastAPI works out."""

from typing import Any

from fastapi import FastAPI

from chronostream_client.wire.base import Problem
from chronostream_service.decoding.inbox import CLIENT_MESSAGES
from chronostream_service.http.errors import MEDIA_TYPE

_REFERENCE = "#/components/schemas/{model}"
_MESSAGE = {"$ref": _REFERENCE.format(model="ClientMessage")}
_CUP = {"label": "cup", "box3d": {"center": [1.0, 0.2, 0.8], "size": [0.08, 0.08, 0.1]}}
_MESSAGE_EXAMPLES = {
    "box": {"value": {"type": "frame", "seq": 1, "t": 0.0, "detections": [_CUP]}},
    "mark": {"value": {"type": "mark", "seq": 2, "t": 0.5, "name": "before tidying"}},
}
_PROBLEM_EXAMPLE = Problem(
    title="Unprocessable Entity", status=422, code="invalid_request", detail="scopes: it is required."
)

_READING = {"as_of": 12.5, "final": False, "pending": 0}
_MOVED = {
    "id": 7,
    "t": 12.1,
    "type": "moved",
    "object": "o1",
    "position": [1.0, 0.2, 0.8],
    "from": [0.6, 0.2, 0.8],
    "cause": {"kind": "external", "action": None, "object": None},
    "text": "The white cup moved 0.4 m.",
    "inferred": False,
}
_WHITE_CUP = {
    "id": "o1",
    "label": "cup",
    "name": "white cup",
    "state": "visible",
    "hidden_by": None,
    "inferred": False,
    "confidence": 0.97,
    "first_seen": 0.5,
    "last_seen": 12.5,
    "aliases": [],
    "tracks": {},
    "box": {"center": [1.0, 0.2, 0.8], "size": [0.08, 0.08, 0.1], "quaternion_xyzw": [0, 0, 0, 1]},
    "center": [0.97, 0.2, 0.81],
    "shape": {
        "mean": [0.98, 0.2, 0.81],
        "std": [0.01, 0.02, 0.03],
        "min": [0.96, 0.16, 0.75],
        "max": [1.02, 0.24, 0.85],
    },
    "velocity": None,
    "rgb": [238, 236, 230],
    "labels": [{"label": "cup", "score": 0.91}],
    "observed": 1.0,
    "posture": "upright",
    "floor": 0,
}
_OBSERVER = {
    "camera": "main",
    "t": 12.5,
    "position": [0.0, 0.2, 1.5],
    "forward": [0.8, 0.0, -0.6],
    "origin": "main",
}
_REPLY_EXAMPLES = {
    "Graph": _READING
    | {"origin": "main", "origins": [{"name": "main", "aligned": True, "cameras": ["main"]}]}
    | {"observer": _OBSERVER, "observers": [_OBSERVER]}
    | {"objects": [_WHITE_CUP], "relations": [], "edges": [], "marks": {}},
    "EventPage": _READING | {"events": [_MOVED], "cursor": 7, "more": False},
}

INPUT_BODY = {
    "requestBody": {
        "required": True,
        "content": {
            "application/json": {"schema": _MESSAGE, "examples": _MESSAGE_EXAMPLES},
            "application/msgpack": {"schema": {"type": "string", "format": "binary"}},
        },
    }
}


def complete_schema(app: FastAPI) -> None:
    generate = app.openapi

    def openapi() -> dict[str, Any]:
        return app.openapi_schema or _completed(generate())

    app.openapi = openapi  # type: ignore[method-assign]


def _completed(schema: dict[str, Any]) -> dict[str, Any]:
    models = schema["components"]["schemas"]
    for own in ("HTTPValidationError", "ValidationError"):
        models.pop(own, None)
    for name, example in _REPLY_EXAMPLES.items():
        models[name]["examples"] = [example]
    # Under a prefix, since other types have the names Frame, Label and Robot.
    message = CLIENT_MESSAGES.json_schema(ref_template=_REFERENCE.format(model="Stream{model}"))
    models.update({f"Stream{name}": model for name, model in message.pop("$defs").items()})
    models.update(ClientMessage=message, Problem=Problem.model_json_schema())
    schema["components"]["securitySchemes"] = {
        "bearer": {"type": "http", "scheme": "bearer", "description": "A tenant's key, or a ticket."},
        "ticket": {"type": "apiKey", "in": "query", "name": "ticket"},
    }
    problem = {
        "schema": {"$ref": _REFERENCE.format(model="Problem")},
        "example": _PROBLEM_EXAMPLE.model_dump(),
    }
    for path, operations in schema["paths"].items():
        for operation in operations.values():
            operation["responses"].pop("422", None)
            operation["responses"]["default"] = {
                "description": "A problem.",
                "content": {MEDIA_TYPE: problem},
            }
            if path.startswith(("/v1/sessions", "/v1/imports")):
                operation["security"] = [{"bearer": []}, {"ticket": []}, {}]
    return schema
