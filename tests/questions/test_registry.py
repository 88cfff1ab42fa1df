import json
import random
from dataclasses import asdict
from typing import get_args

import pytest
from pydantic import ValidationError

from chronostream_memory.graph.model import Ground
from chronostream_memory.questions.operations import AnyOperation
from chronostream_memory.questions.registry import OPERATIONS, catalog, parse
from tests.support.pasts import Story

PLACES = ["cup", "chair", "couch", "me", "floor", "kitchen", "ghost", " ", {}, [1, 2, 3], {"stood_at": 0}]
MOMENTS = [0, 103.5, 1e12, "turn 1", "start", {"ago_s": 7}, {"turn": 0}, {"before_move_of": "cup"}]
OPTIONS = [[], [], ["yes", "no"], ["left", "2 m", "cup and couch", ""], ["north", "south"]]


def test_the_registry_holds_every_operation_with_a_valid_example():
    assert {entry.arguments for entry in OPERATIONS.values()} == set(get_args(get_args(AnyOperation)[0]))
    for entry in catalog():
        assert parse(entry["example"]).op == entry["name"]


def test_plain_schemas_are_flat():
    assert "$ref" not in json.dumps(catalog(plain=True))


def test_unknown_arguments_are_refused():
    with pytest.raises(ValidationError, match="colour"):
        parse({"op": "count", "colour": "red"})


def sample(schema, definitions, rng, depth=0):
    """Arguments that are mostly valid, drawn from a JSON schema."""
    name = schema.get("$ref", "").rpartition("/")[2]
    schema = definitions.get(name, schema)
    references = json.dumps(schema.get("anyOf", ""))
    if "Elapsed" in references:
        return rng.choice(MOMENTS)
    if "Description" in references and (depth > 1 or rng.random() < 0.7):
        return rng.choice(PLACES)
    if "anyOf" in schema or "enum" in schema:
        choice = rng.choice(schema.get("anyOf") or schema["enum"])
        return sample(choice, definitions, rng, depth) if "anyOf" in schema else choice
    if "properties" in schema:
        required = schema.get("required", ())
        rare = ("north", "unit", "bound", "color", "camera", "other")
        return {
            key: sample(value, definitions, rng, depth + 1)
            for key, value in schema["properties"].items()
            if key != "op" and (key in required or rng.random() < (0.1 if key in rare else 0.4))
        }
    if schema["type"] == "array":
        count = schema["minItems"] if "prefixItems" in schema else rng.randint(1, 3)
        return [
            sample(schema.get("items", {"type": "number"}), definitions, rng, depth) for _ in range(count)
        ]
    values = {"string": ["cup", "main"], "number": [0, 0.5, 2], "integer": [1, 2], "boolean": [True, False]}
    return rng.choice(values.get(schema["type"], [None]))


@pytest.mark.parametrize("entry", catalog(), ids=lambda entry: entry["name"])
def test_any_valid_operation_gives_a_well_formed_answer(flat, entry):
    flat.change(ground=Ground(0.0, ()))
    flat.mark("turn 1")
    flat.wait(1)
    flat.stand(1, 1, 0)
    flat.move(flat.cup, (1, 1, 0), "unobserved")
    rng, schema, statuses = random.Random(0), entry["parameters"], set()
    for story in [flat] * 150 + [Story()] * 10:
        arguments = sample(schema, schema["$defs"], rng)
        try:
            answer = story.ask(entry["name"], options=rng.choice(OPTIONS), **arguments)
        except ValidationError:
            continue
        json.dumps(asdict(answer), allow_nan=False)
        assert answer.text.endswith((".", "?")), arguments
        assert answer.status == "answered" or (answer.value is None and answer.choice is None)
        statuses.add(answer.status)
    assert "unknown" in statuses


def test_a_models_tools_have_the_graded_relations(flat):
    tool = next(each["parameters"]["properties"] for each in catalog(plain=True) if each["name"] == "find")
    tests = tool["object"]["properties"]["conditions"]["items"]["properties"]["test"]["enum"]
    assert {"with", "opposite", "middle", "end", "alone"} <= set(tests) and "best" in tool["answer"]["enum"]
    chair = {"noun": "chair", "conditions": [{"test": "front", "directly": True}]}
    assert (
        flat.value("find", object=chair, answer="best", observer={"facing": "red chair"}) == flat.near_chair
    )
