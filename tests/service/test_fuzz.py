"""Our own parser and our own schema, against generated input."""

import contextlib
import os
import struct
import tracemalloc

import jsonschema_rs
import msgpack
import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis.specs.openapi.checks import content_type_conformance, response_schema_conformance

from chronostream_client.wire.inputs import Frame
from chronostream_service.decoding.inputs import decode_note, decode_whole
from chronostream_service.decoding.messages import Envelope, parse_packed
from chronostream_service.problems import ProblemError
from chronostream_service.settings import MIB, Settings
from tests.support.service_api import LOOKING_DOWN, PATIENCE_S, block_detection, boxes, mark, picture, rgbd

EXAMPLES = int(os.environ.get("SCHEMATHESIS_EXAMPLES", 8))
"""For each operation. Raise it for a longer search."""
CHECKS = [content_type_conformance, response_schema_conformance]
SETTINGS = Settings()
VALID = [
    rgbd(1, detections=[block_detection() | {"box": [1, 2, 30, 40]}], ignore=block_detection()["mask"]),
    boxes(1, cup=[0, 0, 0]),
    mark(1),
    {"type": "robot", "seq": 1, "t": 0, "gripper": LOOKING_DOWN, "width_m": 0.1, "spheres": [[0, 0, 0, 1]]},
    {"type": "correction", "seq": 1, "t": 0, "new_from_old": LOOKING_DOWN},
]
SCALARS = st.none() | st.booleans() | st.integers(-(2**63), 2**64 - 1) | st.floats() | st.text() | st.binary()
VALUES = (
    SCALARS | st.lists(SCALARS, max_size=4) | st.dictionaries(st.text() | st.binary(), SCALARS, max_size=2)
)


def take(packed):
    """As the gateway and then the mapper would. Anything but a problem is a fault."""
    Envelope.of(packed)
    with contextlib.suppress(ProblemError):
        message = parse_packed(packed, SETTINGS)
        return decode_whole(message) if isinstance(message, Frame) else decode_note(message)
    return None


def spoilt(draw, value):
    if isinstance(value, dict | list) and draw(st.integers(0, 5)):
        place = draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
        copy = value.copy()
        copy[place] = spoilt(draw, value[place])
        return copy
    if isinstance(value, bytes) and draw(st.integers(0, 3)):
        start, patch = draw(st.integers(0, min(len(value), 700))), draw(st.binary(min_size=1, max_size=4))
        return value[:start] + patch + value[start + len(patch) :]
    return draw(VALUES)


def test_the_seeds_are_valid():
    assert all(take(msgpack.packb(message)) for message in VALID)


@settings(max_examples=600)
@given(st.data())
def test_a_message_with_one_part_spoilt_is_taken_or_refused(data):
    take(msgpack.packb(spoilt(data.draw, data.draw(st.sampled_from([VALID[0], *VALID])))))


@settings(max_examples=200)
@given(st.sampled_from(VALID[1:]), st.integers(0, 150), st.binary(max_size=4), st.integers(0, 4))
def test_spoilt_bytes_are_taken_or_refused(message, start, patch, dropped):
    packed = msgpack.packb(message)
    take(packed[:start] + patch + packed[start + dropped :])


def huge_jpeg():
    start = picture().index(b"\xff\xc0") + 5
    return picture()[:start] + struct.pack(">HH", 30_000, 30_000) + picture()[start + 4 :]


@pytest.mark.parametrize(
    "packed",
    [
        b"\xdd\xff\xff\xff\xff",
        b"\xc6\xff\xff\xff\xff",
        b"\x91" * 100_000,
        b"\xdc\x03\xe8" + (b"\xdc\x07\xd0" + b"\x90" * 2000) * 1000,
        msgpack.packb(rgbd(1, color={"data": huge_jpeg()})),
    ],
    ids=["long list", "long bytes", "deep", "many lists", "huge picture"],
)
def test_a_small_message_cannot_take_much_memory(packed):
    tracemalloc.start()
    try:
        assert take(packed) is None
        assert tracemalloc.get_traced_memory()[1] < 32 * MIB
    finally:
        tracemalloc.stop()


def as_list(node):
    """The same rule without `prefixItems`, which schemathesis turns into a form that it then refuses."""
    if (parts := node.get("prefixItems")) and parts.count(parts[0]) == len(parts):
        node["items"] = node.pop("prefixItems")[0]
    return node


def test_every_operation_keeps_to_the_schema_and_never_fails(api):
    schema = schemathesis.openapi.from_dict(api("GET", "/openapi.json").json(object_hook=as_list))
    for result in schema.get_all_operations():
        session = api.create(profile="tabletop")
        session.send(VALID[0])
        exercise(result.ok(), api.url, session.id)


def test_the_schemas_examples_fit_it(api):
    components = api("GET", "/openapi.json").json()["components"]
    shown = {name: model["examples"] for name, model in components["schemas"].items() if "examples" in model}
    assert shown.keys() >= {"NewSession", "Graph", "EventPage"}
    for name, examples in shown.items():
        for example in examples:
            jsonschema_rs.validate(
                {"$ref": f"#/components/schemas/{name}", "components": components}, example
            )


def exercise(operation, url, session_id):
    fixed = {"path_parameters": {"session_id": session_id}} if "{session_id}" in operation.path else {}
    valid = operation.as_strategy(**fixed)
    invalid = operation.as_strategy(generation_mode=schemathesis.GenerationMode.NEGATIVE, **fixed)

    @settings(max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(valid | invalid if operation.body or operation.query else valid)
    def check(case):
        response = case.call_and_validate(base_url=url, checks=CHECKS, timeout=PATIENCE_S)
        # This server has no model, and owes a 503 to whoever insists on one.
        assert response.status_code < 500 or response.json()["code"] == "model_unavailable"

    check()
