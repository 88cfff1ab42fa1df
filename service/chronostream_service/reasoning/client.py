"""The client of an OpenAI-compatible server. It learns what the server offers, and fixes what it can."""

import asyncio
import random
import re
import time
from collections import defaultdict
from dataclasses import dataclass, field

import httpx
import msgspec
from cachetools import LRUCache

from chronostream_service.reasoning import metrics
from chronostream_service.reasoning.chat import (
    Chat,
    Feature,
    Json,
    Reply,
    digest,
    plain_body,
    read_reply,
    vllm_body,
    without,
)
from chronostream_service.reasoning.errors import ModelBusy, ModelError, PromptTooLong
from chronostream_service.reasoning.settings import ModelSettings

CONNECT_TIMEOUT_S = 5.0
BACKOFF_S = (0.2, 0.8)
"""The waits before each further try at a server that is busy or away."""
RELEARN_S = 300.0
"""A server may be restarted with other flags."""
REMEMBERED_IMAGES = 20_000
MAX_QUOTED_CHARS = 300

_PASSING = (429, 502, 503, 504)
_OVERFLOW = re.compile(
    r"maximum (context|model) length|context[ _](size|length|window)|max.model.len|too (long|many tokens)",
    re.I,
)
_IMAGE_LIMIT = re.compile(r"at most (\d+) image", re.I)
_FEATURES: dict[Feature, re.Pattern[str]] = {
    "tools": re.compile(r"tool", re.I),
    "response_format": re.compile(r"response_format|json_schema", re.I),
    # OpenAI's reasoning models refuse these two.
    "max_tokens": re.compile(r"use .?max_completion_tokens", re.I),
    "temperature": re.compile(r"temperature", re.I),
}


@dataclass
class Server:
    """What is known of the server."""

    is_vllm: bool = False
    models: tuple[str, ...] = ()
    context_tokens: int | None = None
    max_images: int | None = None
    refused: defaultdict[str, set[Feature]] = field(default_factory=lambda: defaultdict(set))
    """By model."""
    learnt_at: float = field(default_factory=time.monotonic)


class _Card(msgspec.Struct):
    id: str
    owned_by: str | None = None
    max_model_len: int | None = None


class _Cards(msgspec.Struct):
    data: list[_Card]


class ModelClient:
    """It sets no deadline but for connecting: callers hold a `Gate`."""

    def __init__(self, settings: ModelSettings) -> None:
        key = settings.model_api_key.get_secret_value().strip() if settings.model_api_key else ""
        self._key = key.encode()
        self._http = httpx.AsyncClient(
            base_url=settings.model_url or "",
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=httpx.Timeout(None, connect=CONNECT_TIMEOUT_S),
            limits=httpx.Limits(max_connections=settings.model_concurrency),
        )
        self._server: Server | None = None
        self._sent: LRUCache[str, None] = LRUCache(REMEMBERED_IMAGES)

    async def aclose(self) -> None:
        await self._http.aclose()

    async def server(self) -> Server:
        if self._server is None or time.monotonic() - self._server.learnt_at > RELEARN_S:
            response = await self._send(self._http.build_request("GET", "models"))
            try:
                cards = msgspec.json.decode(response.content, type=_Cards).data
            except msgspec.DecodeError:
                cards = []
            self._server = Server(
                any(card.owned_by == "vllm" for card in cards),
                tuple(card.id for card in cards),
                min((card.max_model_len for card in cards if card.max_model_len), default=None),
            )
        return self._server

    async def complete(self, chat: Chat) -> Reply:
        """Raises `PromptTooLong` where a smaller prompt may pass, and `ModelError` otherwise."""
        outcome = "cancelled"
        try:
            with metrics.SECONDS.labels(chat.purpose).time():
                reply = await self._complete(chat, await self.server())
            outcome = "ok"
        except ModelError as error:
            outcome = error.code
            raise
        finally:
            metrics.REQUESTS.labels(chat.purpose, outcome).inc()
        for kind, count in (reply.usage or {}).items():
            metrics.TOKENS.labels(kind).inc(max(0, count))
        return reply

    async def _complete(self, chat: Chat, server: Server) -> Reply:
        ids = await asyncio.to_thread(self._image_ids, chat) if server.is_vllm else {}
        cached = {image for image in ids.values() if image in self._sent}
        # Each pass either returns, raises, or gives up one of a few things for good.
        while True:
            body = await asyncio.to_thread(self._body, chat, server, ids, cached)
            response = await self._post(chat, body)
            if response.is_success:
                self._sent.update(dict.fromkeys(ids.values()))
                metrics.IMAGES.labels("cache_hit").inc(len(cached))
                metrics.IMAGES.labels("sent").inc(len(set(chat.pictures)) - len(cached))
                return _reply(response)
            complaint = _complaint(response)
            _raise_if_too_long(response, complaint, server)
            if feature := _refused_feature(response, complaint, body):
                server.refused[chat.model].add(feature)
                metrics.RETRIES.labels(f"no_{feature}").inc()
            elif cached:
                # A drifted cache fails in other words than a miss, so any failure gets the bytes.
                cached = set()
                metrics.RETRIES.labels("cache_miss").inc()
            else:
                self._server = None
                raise _failure(response, complaint, chat, server)

    def _image_ids(self, chat: Chat) -> dict[bytes, str]:
        return {jpeg: digest(self._key, chat.tenant, jpeg) for jpeg in chat.pictures}

    def _body(self, chat: Chat, server: Server, ids: dict[bytes, str], cached: set[str]) -> Json:
        salt = digest(self._key, chat.tenant)
        body = vllm_body(chat, salt, ids, cached) if server.is_vllm else plain_body(chat)
        return without(body, server.refused[chat.model])

    async def _post(self, chat: Chat, body: Json) -> httpx.Response:
        headers = {
            "Content-Type": "application/json",
            "X-Session-ID": digest(self._key, chat.tenant, chat.affinity.encode(errors="replace")),
        }
        content = msgspec.json.encode(body)
        return await self._send(
            self._http.build_request("POST", "chat/completions", content=content, headers=headers)
        )

    async def _send(self, request: httpx.Request) -> httpx.Response:
        for wait_s in (0.0, *BACKOFF_S):
            if wait_s:
                metrics.RETRIES.labels("unavailable").inc()
                await asyncio.sleep(wait_s * random.uniform(0.5, 1.0))
            try:
                response = await self._http.send(request)
            except httpx.RequestError as cause:
                error = ModelError(
                    f"The model server cannot be reached ({type(cause).__name__}). Start it with "
                    "`chronostream vllm`, or correct CHRONOSTREAM_MODEL_URL."
                )
                error.__cause__ = cause
            else:
                if response.status_code not in _PASSING:
                    return response
                error = (ModelBusy if response.status_code == 429 else ModelError)(
                    f"The model server is busy or down ({response.status_code}: {_complaint(response)}). "
                    "Try again shortly."
                )
        raise error


def _reply(response: httpx.Response) -> Reply:
    try:
        return read_reply(response.content)
    except msgspec.DecodeError as error:
        raise ModelError(
            f"The model server's reply is not a chat completion ({error}). Check that "
            "CHRONOSTREAM_MODEL_URL names an OpenAI-compatible server, and ends in /v1."
        ) from error


def _complaint(response: httpx.Response) -> str:
    """The server's own words, from any of the usual envelopes."""
    try:
        found = response.json()
    except ValueError:
        found = response.text
    for key in ("error", "detail", "message"):
        if isinstance(found, dict):
            found = found.get(key, found)
    return " ".join(str(found).split())[:MAX_QUOTED_CHARS]


def _raise_if_too_long(response: httpx.Response, complaint: str, server: Server) -> None:
    limit = _IMAGE_LIMIT.search(complaint)
    if limit:
        server.max_images = int(limit[1])
    if limit or response.status_code == 413 or (response.is_client_error and _OVERFLOW.search(complaint)):
        raise PromptTooLong(
            f"The model server takes no prompt this large ({complaint}). Shorten the question, its options "
            "or `system`, or lower `max_tokens`."
        )


def _refused_feature(response: httpx.Response, complaint: str, body: Json) -> Feature | None:
    if response.status_code not in (400, 422, 501):
        return None
    return next((name for name, words in _FEATURES.items() if name in body and words.search(complaint)), None)


def _failure(response: httpx.Response, complaint: str, chat: Chat, server: Server) -> ModelError:
    if response.status_code in (401, 403):
        return ModelError("The model server refused our key. Set CHRONOSTREAM_MODEL_API_KEY to its own.")
    if server.models and chat.model not in server.models:
        setting = "PLANNER_MODEL" if chat.purpose in ("plan", "name") else "MODEL"
        fix = f"Set CHRONOSTREAM_{setting} to one that it serves: {', '.join(server.models[:10])}."
    elif response.status_code in (404, 405):
        fix = "Check CHRONOSTREAM_MODEL, and that CHRONOSTREAM_MODEL_URL ends in /v1."
    else:
        fix = "See its log, or run `chronostream doctor`."
    return ModelError(f"The model server failed ({response.status_code}: {complaint}). {fix}")
