"""A scripted model behind a real socket. It refuses all that vLLM does, and much that vLLM lets pass.

Its errors are in vLLM's words; `tests/reasoning/check_vllm.py` compares them with the real ones.
"""

import base64
import json
import re
import select
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2
import jsonschema
import numpy as np

MODEL = "Qwen/Qwen3-VL-8B-Instruct"
ERRORS = {
    "cache_miss": (400, "Cache miss for image at index {} but data is not provided."),
    "images": (400, "At most {} image(s) may be provided in one prompt. (parameter=image)"),
    "overflow": (400, "Input length ({}) exceeds model's maximum context length ({})."),
    "tools": (400, '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set'),
    "model": (404, "The model `{}` does not exist. Valid aliases: {}."),
    # These two are OpenAI's.
    "max_tokens": (
        400,
        "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
    ),
    "temperature": (400, "Unsupported value: 'temperature' does not support 0 with this model."),
}
LIMITS = {"max_tokens", "max_completion_tokens"}
OPENAI_FIELDS = {"model", "messages", "temperature", "tools", "tool_choice", "response_format", *LIMITS}
VLLM_FIELDS = {"structured_outputs", "cache_salt"}
CONTROL_TOKENS = re.compile(
    r"<\|\w+\|>|</?(tool_call|tool_response|think|image|s|end_of_utterance)>|\[/?INST\]"
)
HANG = object()
"""A script's reply that never comes."""


class Refusal(Exception):
    def __init__(self, status, message):
        self.status, self.message = status, message


def refusal(name, *details):
    status, words = ERRORS[name]
    return Refusal(status, words.format(*details))


def calling(name, arguments):
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    call = {"id": "chatcmpl-tool-1", "type": "function", "function": {"name": name, "arguments": text}}
    return {"content": None, "tool_calls": [call]}


@dataclass
class Request:
    body: dict
    headers: dict
    images: list
    """Decoded, in BGR, those that came as an id included."""

    @property
    def parts(self):
        contents = [message["content"] for message in self.body["messages"]]
        return [p for c in contents for p in ([{"type": "text", "text": c}] if isinstance(c, str) else c)]

    @property
    def text(self):
        return "".join(part.get("text", "<picture>") for part in self.parts)

    @property
    def times(self):
        return [float(t) for t in re.findall(r"\[([\d.]+) s[^\]]*\]<picture>", self.text)]

    @property
    def prompt(self):
        """What the model reads, however the pictures travelled."""
        return [
            (m["role"], [p.get("text", p.get("uuid")) for p in m["content"]])
            if isinstance(m["content"], list)
            else m
            for m in self.body["messages"]
        ]


class ModelServer:
    """`script(request)` gives text, a message or HANG, or raises a Refusal. A list is replies in turn."""

    def __init__(
        self, script="unknown", *, vllm=True, context=32768, images=999, tools=True, models=(MODEL,), key=None
    ):
        self.script, self.vllm, self.context, self.max_images = script, vllm, context, images
        self.tools, self.models, self.key = tools, models, key
        self.requests, self.refusals, self.faults, self.cache = [], [], [], {}
        self.hanging, self.abandoned = threading.Semaphore(0), threading.Event()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.model = self
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()
        assert not self.faults, self.faults

    def cards(self):
        owner = {"owned_by": "vllm", "max_model_len": self.context} if self.vllm else {"owned_by": "other"}
        return {"object": "list", "data": [{"id": name, **owner} for name in self.models]}

    def complete(self, body, headers):
        if self.key and headers.get("Authorization") != f"Bearer {self.key}":
            raise Refusal(401, "Unauthorized")
        _check_form(body, self.vllm)
        if body["model"] not in self.models:
            raise refusal("model", body["model"], ", ".join(self.models))
        if body.get("tool_choice") == "auto" and not self.tools:
            raise refusal("tools")
        request = Request(body, headers, [])
        pictures = [part for part in request.parts if part["type"] == "image_url"]
        if len(pictures) > self.max_images:
            raise refusal("images", self.max_images)
        request.images = [self._image(part, index) for index, part in enumerate(pictures)]
        assert not CONTROL_TOKENS.search(request.text + json.dumps(body["messages"])), "a control token"
        tokens = _tokens(request)
        if tokens + _limit(body) > self.context:
            raise refusal("overflow", tokens, self.context)
        self.requests.append(request)
        said = self.script.pop(0) if isinstance(self.script, list) else self.script
        said = said(request) if callable(said) else said
        if isinstance(said, Refusal):
            raise said
        return said if said is HANG else _completion(said, tokens)

    def _image(self, part, index):
        if part["image_url"] is None:
            if part["uuid"] not in self.cache:
                raise refusal("cache_miss", index)
            data = self.cache[part["uuid"]]
        else:
            kind, _, text = part["image_url"]["url"].partition(",")
            data = base64.b64decode(text, validate=True)
            assert kind == "data:image/jpeg;base64" and data.startswith(b"\xff\xd8"), "not an inline JPEG"
            if self.vllm:
                assert self.cache.setdefault(part["uuid"], data) == data, "one id for two pictures"
        return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)


def _check_form(body, vllm):
    assert set(body) <= OPENAI_FIELDS | (VLLM_FIELDS if vllm else set()), f"unknown fields in {set(body)}"
    constraints = [*body.get("structured_outputs", {}), *(["json"] if "response_format" in body else [])]
    assert len(constraints) <= 1 and set(constraints) <= {"json", "choice", "regex"}, constraints
    assert not (constraints and body.get("tool_choice") == "auto"), "a constraint that rules out the tools"
    assert ("tools" in body) == ("tool_choice" in body) and _limit(body) > 0
    if "response_format" in body:
        jsonschema.Draft202012Validator.check_schema(body["response_format"]["json_schema"]["schema"])
    roles = "".join(message["role"][0] for message in body["messages"])
    assert re.fullmatch(r"su(at+)*(au(at+)*)*", roles), f"roles out of turn: {roles}"
    open_calls = []
    for message in body["messages"]:
        if message["role"] == "tool":
            assert message["tool_call_id"] == open_calls.pop(0)
        for call in message.get("tool_calls", ()):
            assert isinstance(json.loads(call["function"]["arguments"]), dict)
            open_calls.append(call["id"])
        for part in message["content"] if message["role"] == "user" else ():
            assert set(part) <= {"type", "text", "image_url"} | ({"uuid"} if vllm else set()), set(part)
            assert part.get("text") != "" and (vllm or part.get("image_url", True))
    assert not open_calls, "a tool call with no result"


def _limit(body):
    (name,) = LIMITS & set(body)
    return body[name]


def _tokens(request):
    """About as Qwen3-VL counts: a digit, a run of signs or a word is a token, and so is 32×32 pixels."""
    text = request.text.replace("<picture>", "") + json.dumps(request.body.get("tools", ""))
    patches = sum(max(64, round(i.shape[0] / 32) * round(i.shape[1] / 32)) + 2 for i in request.images)
    return len(re.findall(r"[A-Za-z]{1,8}|\d|[^\w\s]+", text)) + patches + 5 * len(request.body["messages"])


def _completion(said, tokens):
    message = {"content": said} if isinstance(said, str) else dict(said)
    choice = {"index": 0, "finish_reason": message.pop("finish_reason", "stop"), "message": message}
    usage = {"prompt_tokens": tokens, "completion_tokens": 3, "prompt_tokens_details": {"cached_tokens": 16}}
    return {"object": "chat.completion", "choices": [choice], "usage": usage}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._reply(
            *(
                (200, self.server.model.cards())
                if self.path == "/v1/models"
                else (404, {"detail": "Not Found"})
            )
        )

    def do_POST(self):
        model, content = self.server.model, self.rfile.read(int(self.headers["Content-Length"]))
        if self.path != "/v1/chat/completions":
            return self._reply(404, {"detail": "Not Found"})
        try:
            completion = model.complete(json.loads(content), dict(self.headers))
        except Refusal as refused:
            model.refusals.append(refused.message)
            return self._reply(
                refused.status, {"error": {"message": refused.message, "code": refused.status}}
            )
        except Exception as fault:
            model.faults.append(repr(fault))
            return self._reply(500, {"error": {"message": repr(fault), "code": 500}})
        if completion is not HANG:
            return self._reply(200, completion)
        model.hanging.release()
        if select.select([self.connection], [], [], 120)[0]:
            model.abandoned.set()
        return None

    def _reply(self, status, body):
        content = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
