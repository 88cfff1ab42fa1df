"""Puts the service's requests through a real engine, llama.cpp's server. `make check-llama` runs it.

    python -m tests.reasoning.check_llama FOLDER

It fails if a reply breaks its schema or cannot be read, if an overflow is not known for one, or if the
adapter does not bring replies into the form that it was trained on.
"""

import json
import re
import sys
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import cv2
import httpx
import jsonschema
import pytest

from chronostream_lab.bench.processes import Child, free_port
from chronostream_service.reasoning.errors import PromptTooLong
from chronostream_service.reasoning.forms import form_of, shape_of
from chronostream_service.reasoning.planner import MALFORMED
from tests.support.blocks_world import Table
from tests.support.films import Film
from tests.support.model_server import ModelServer, Refusal

MODEL = "smolvlm"
CONTEXT_TOKENS = 2048
PATIENCE_S = 900
QUESTIONS = {
    "Is the couch in view?": (),
    "Have I seen a piano?": (),
    "Which is nearer to me?": ("the couch", "the table"),
    "Where is the door?": ("in front of me", "to my left", "behind me", "to my right"),
    "How many chairs are there?": (),
    "How far is the couch from me?": (),
    "How tall is the table, in centimetres?": (),
    "How many degrees to the right have I turned?": (),
}
GOALS = "Put the red block on the white pad.", "Take the tower apart.", "Play peekaboo with the top block."


class LlamaServer(Child):
    def is_ready(self):
        try:
            return httpx.get(f"{self.url}/health", trust_env=False).is_success
        except httpx.TransportError:
            return False


class Relay(ModelServer):
    """Passes requests on, with or without the adapter and the schema, and keeps what is said."""

    def __init__(self, url):
        super().__init__()
        self.real = httpx.Client(base_url=url, timeout=PATIENCE_S, trust_env=False)
        self.tuned, self.constrained, self.said, self.fits = False, True, [], []

    def cards(self):
        return self.real.get("/v1/models").json()

    def complete(self, body, headers):
        schema = body["response_format"]["json_schema"]["schema"]
        if not self.constrained:
            del body["response_format"]
        reply = self.real.post(
            "/v1/chat/completions", json=body | {"lora": [{"id": 0, "scale": +self.tuned}]}
        )
        if reply.is_error:
            raise Refusal(reply.status_code, reply.json()["error"]["message"])
        self.said.append(reply.json()["choices"][0]["message"]["content"].strip())
        self.fits.append(fits(self.said[-1], schema))
        return reply.json()


def fits(text, schema):
    try:
        return jsonschema.Draft202012Validator(schema).is_valid(json.loads(text))
    except ValueError:
        return False


def is_native(text, question, options):
    """Whether vLLM's constraint, which is also the form that the recipe trains, would admit it."""
    native = shape_of(form_of(question, bool(options)), options, force=True).native
    return bool(re.fullmatch(native.get("regex") or "|".join(native["choice"]), text))


def ask_all(relay, film):
    """How many first replies fit the schema, how many are in the trained form, and how many are answers."""
    counts = []
    for question, options in QUESTIONS.items():
        first = len(relay.said)
        answer = film.put(question, options=options or None, context="frames", force=True, max_tokens=32)
        print(f"  {question} {relay.said[first]!r}", file=sys.stderr)
        native = is_native(relay.said[first], question, options)
        counts.append((relay.fits[first], native, answer.status == "answered"))
    return [sum(column) for column in zip(*counts, strict=True)]


def plan_all(relay, film):
    """How many replies fit the planner's schema, and are read as a move or a verdict."""
    situation = Table().tower(0, 0, "green", "red").add("white pad", 0, -0.2).situation()
    good = 0
    for goal in GOALS:
        proposal = film.planner(situation.past).propose(replace(situation, wording=goal))
        print(f"  {goal} {proposal}", file=sys.stderr)
        good += relay.fits[-1] and proposal != MALFORMED
    return good


def check(relay, film):
    with pytest.raises(PromptTooLong):
        film.put(f"Is it {'7' * CONTEXT_TOKENS}?", context="frames")
    assert relay.refusals, "the server never saw the prompt that is too long"
    plans, rows = plan_all(relay, film), {}
    for relay.tuned in (False, True):
        for relay.constrained in (True, False):
            rows[relay.tuned, relay.constrained] = ask_all(relay, film)

    print(
        f"Of {len(QUESTIONS)} questions: replies that fit the schema, that are in the trained form, answers"
    )
    for (tuned, constrained), counts in rows.items():
        print(f"{'adapter' if tuned else 'base':8}{'schema' if constrained else 'no schema':10}", *counts)
    print(f"Of {len(GOALS)} plans, {plans} fit the schema and were read. An overflow is known for one.")
    enforced = all(rows[tuned, True][::2] == [len(QUESTIONS)] * 2 for tuned in (False, True))
    return enforced and plans == len(GOALS) and rows[True, False][1] > rows[False, False][1]


def main(folder):
    port = free_port()
    command = [
        *(folder / "bin/llama-server", "--host", "127.0.0.1", "--port", port, "--alias", MODEL),
        *(
            "--model",
            folder / "model.gguf",
            "--mmproj",
            folder / "mmproj.gguf",
            "--lora",
            folder / "adapter.gguf",
        ),
        *("--ctx-size", CONTEXT_TOKENS, "--parallel", 1, "--threads", 1),
        *("--flash-attn", "off", "--cache-type-k", "f32", "--cache-type-v", "f32"),
    ]
    unseen = json.loads((folder / "episodes/validation.jsonl").read_text().splitlines()[0])
    picture = cv2.imread(str(folder / "episodes" / unseen["turns"][0]["frames"][-1]["image"]))
    with (
        tempfile.TemporaryDirectory() as name,
        LlamaServer("llama-server", command, port, Path(name)) as server,
        Relay(server.url) as relay,
        closing(Film(Path(name) / "film", relay.url, model=MODEL, model_timeout_s=PATIENCE_S)) as film,
    ):
        film.shoot(bgr=picture)
        passed = check(relay, film)
    sys.exit(not passed)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
