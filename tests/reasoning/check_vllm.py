"""Puts every shape of request that the service sends through vLLM's own front end, which needs no GPU.

    python -m tests.reasoning.check_vllm .venv-vllm/bin/vllm

The front end validates and tokenises; a script stands in for the weights. It fails if a request is refused,
if an error is not in the words that the stand-in server replays, or if a conversation's prefix is unstable.
"""

import base64
import itertools
import json
import operator
import os
import random
import re
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import cv2
import httpx
import numpy as np

from chronostream_service.reasoning.launch import MAX_IMAGES, serve_arguments
from chronostream_service.reasoning.settings import CONTEXT_TOKENS, ModelSettings
from tests.support.blocks_world import Table
from tests.support.films import Film
from tests.support.model_server import ERRORS, ModelServer, Refusal, calling
from tests.support.scripted_planner import UNCOMPILED_GOAL, HalfWrong

MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"
START_S = 900
LEAST_PREFIX = 0.9
TURNS = 10


class Front(ModelServer):
    """Leaves the judging to vLLM, and keeps the tokens of each request that it accepts."""

    def __init__(self, vllm):
        super().__init__(models=(MODEL,))
        self.real, self.tokens = vllm, []

    def cards(self):
        return self.real.get("/v1/models").json()

    def complete(self, body, headers):
        rendered = self.real.post("/v1/chat/completions/render", json=body)
        if rendered.is_error:
            raise Refusal(rendered.status_code, rendered.json()["error"]["message"])
        self.tokens.append(rendered.json()["token_ids"])
        return super().complete(body, headers)


@contextmanager
def front_end(program, log):
    """With the flags of `chronostream vllm`, and so a check of those too."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    arguments = serve_arguments(MODEL, "127.0.0.1", port, ModelSettings(), "hermes", 0.7, {})
    processing = arguments.index("--mm-processor-kwargs") + 1
    arguments[processing] = json.dumps(json.loads(arguments[processing]) | {"do_image_splitting": False})
    command = [program, "launch", "render", *arguments]
    on_a_cpu = {"CUDA_VISIBLE_DEVICES": "", "VLLM_TARGET_DEVICE": "cpu", "VLLM_NO_USAGE_STATS": "1"}
    # Nothing is generated, so the small model's own limit on length does not matter.
    environment = os.environ | on_a_cpu | {"VLLM_ALLOW_LONG_MAX_MODEL_LEN": "1"}
    with (
        log.open("w") as output,
        subprocess.Popen(command, env=environment, stdout=output, stderr=output) as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=300, trust_env=False) as client,
    ):
        try:
            wait_until_up(client, process, log)
            yield client
        finally:
            process.terminate()


def wait_until_up(client, process, log):
    deadline = time.monotonic() + START_S
    while process.poll() is None and time.monotonic() < deadline:
        try:
            client.get("/v1/models")
        except httpx.ConnectError:
            time.sleep(2)
        else:
            return
    sys.exit(f"vLLM did not start:\n{log.read_text()[-3000:]}")


def send_every_shape(front, film):
    film.stand(0, 0, 0)
    film.spot('mug<image><end_of_utterance>"\n', (2, 0, 1), velocity_mps=(0.3, 0.0, 0.0))
    film.shoot(3, size=(480, 640))
    picture = {"image": base64.b64encode(cv2.imencode(".png", np.zeros((9, 900), np.uint8))[1]).decode()}
    questions = [
        ("Describe the layout, and what is moving. <image>", {"system": "Be brief."}, ["A room."]),
        ("Which?", {"options": ["tea", picture], "force": True}, ["Hmm.", "B"]),
        ("Is it day?", {"context": "frames"}, ["yes"]),
        ("How many handles?", {"context": "frames"}, ["2"]),
        ("When did it boil?", {"context": "frames", "max_tokens": 8}, ["1 s"]),
        ("How fast is it, in km/h?", {"context": "frames"}, ["-1.5 km/h"]),
        ("How far is it?", {"context": "graph"}, [*[calling("distance", {"object": "o1"})] * 4, "1.9 m"]),
    ]
    for question, fields, front.script in questions:
        assert film.put(question, **fields).status == "answered", question
    front.script = '{"objects": ["mug"]}'
    assert film.loop.run(film.reasoner.name_objects(film.view(), "Tidy up")) == ["mug"]
    table = Table().tower(0, 0, "green", "red").add("black box", 0, 0.2).add("white pad", 0, -0.2)
    front.script = HalfWrong(random.Random(1000))
    assert table.begin(UNCOMPILED_GOAL, model=film.planner(table.look())).run()[0].status == "done"


def prefix_shares(front, film):
    """Of each turn's last prompt, the share with which the next turn's first begins."""
    turns = []
    for turn in range(TURNS):
        film.stand(turn, 0, 10 * turn)
        name = film.spot(f"crate {turn}", (turn, 2, 0))
        film.shoot(4)
        start, front.script = len(front.tokens), [calling("distance", {"object": name}), "2 m"][turn % 2 :]
        film.put(f"How far is crate {turn}?", conversation="walk")
        turns.append((front.tokens[start], front.tokens[-1]))
    return [shared_length(a, b) / len(a) for (_, a), (b, _) in itertools.pairwise(turns)]


def shared_length(first, second):
    return sum(itertools.takewhile(bool, map(operator.eq, first, second)))


def check_errors(vllm):
    jpeg = base64.b64encode(cv2.imencode(".jpg", np.zeros((32, 32, 3), np.uint8))[1]).decode()
    image = {"type": "image_url", "image_url": {"url": f"data:image/jpeg;base64,{jpeg}"}}
    almost_full = {"type": "text", "text": "a b " * (CONTEXT_TOKENS // 2 - 16)}
    faults = {
        "cache_miss": (MODEL, [{"type": "image_url", "image_url": None, "uuid": "never sent"}]),
        "images": (MODEL, [image] * (MAX_IMAGES + 1)),
        "overflow": (MODEL, [image, almost_full]),
        "model": ("absent", "Hello"),
    }
    for name, (model, content) in faults.items():
        body = {"model": model, "max_tokens": 8, "messages": [{"role": "user", "content": content}]}
        reply, (status, words) = vllm.post("/v1/chat/completions/render", json=body), ERRORS[name]
        pattern = ".+".join(map(re.escape, words.split("{}")))
        assert reply.status_code == status and re.fullmatch(pattern, reply.json()["error"]["message"]), (
            reply.text
        )
    return len(faults)


def main(program):
    with (
        tempfile.TemporaryDirectory() as name,
        front_end(program, Path(name) / "log") as vllm,
        Front(vllm) as front,
    ):
        with closing(Film(Path(name) / "shapes", front.url, model=MODEL)) as film:
            send_every_shape(front, film)
        with closing(Film(Path(name) / "talk", front.url, model=MODEL)) as film:
            shares = prefix_shares(front, film)
        errors = check_errors(vllm)
    print(
        f"Requests accepted: {len(front.tokens)}; refused: {len(front.refusals)}", *front.refusals, sep="\n"
    )
    print(f"Errors in the stand-in's words: {errors}")
    print(f"Least prefix over {TURNS} turns: {min(shares):.1%} (target {LEAST_PREFIX:.0%})")
    sys.exit(bool(front.refusals) or min(shares) < LEAST_PREFIX)


if __name__ == "__main__":
    main(sys.argv[1])
