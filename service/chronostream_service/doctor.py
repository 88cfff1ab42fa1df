"""Checks of the store, the model and the perceiver, each by a real request."""

import asyncio
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Literal

import cv2
import numpy as np

from chronostream_service.perceiver import PerceptionError
from chronostream_service.perception.registry import PERCEIVERS, Perceivers
from chronostream_service.reasoning import tools
from chronostream_service.reasoning.chat import Chat
from chronostream_service.reasoning.client import ModelClient
from chronostream_service.reasoning.errors import ModelError
from chronostream_service.reasoning.forms import shape_of
from chronostream_service.reasoning.layout import Form, Option, Shot, Turn, lay_out
from chronostream_service.reasoning.limits import Gate
from chronostream_service.reasoning.reading import Unusable, read_answer
from chronostream_service.reasoning.settings import ModelSettings
from chronostream_service.settings import Settings
from chronostream_service.store import open_store
from chronostream_service.store.values import StoreError

_COLORS = ("blue", "red", "green")
_RED = np.full((256, 256, 3), (255, 0, 0), np.uint8)


@dataclass(frozen=True)
class Check:
    part: str
    status: Literal["ok", "warning", "failed", "off"]
    detail: str


def examine(settings: Settings, model: ModelSettings, perceivers: Perceivers) -> Iterator[Check]:
    yield _store(settings)
    if model.model_url is None:
        yield Check(
            "model", "off", "For open questions, run `chronostream vllm` and set CHRONOSTREAM_MODEL_URL."
        )
    else:
        yield asyncio.run(_model("model", model.model, model))
        if model.planner != model.model:
            yield asyncio.run(_model("planner", model.planner, model))
    yield _perceiver(perceivers)


def _store(settings: Settings) -> Check:
    try:
        with closing(open_store(settings)) as store:
            store.ping()
            mappers = len(store.mappers())
            if store.blobs:
                store.blobs.put("doctor", "probe", b"probe")
                store.blobs.delete("doctor", store.blobs.names("doctor"))
    except StoreError as error:
        return Check("store", "failed", str(error))
    if not settings.store:
        return Check("store", "ok", f"SQLite, in {settings.data}.")
    if not mappers:
        return Check("store", "warning", "Redis answers, but no mapper uses it. Start `chronostream mapper`.")
    return Check("store", "ok", f"Redis, with live mappers: {mappers}.")


async def _model(part: str, name: str, settings: ModelSettings) -> Check:
    """One request, with a picture. It offers a tool to the model that answers, and a constraint otherwise."""
    jpeg = cv2.imencode(".jpg", cv2.cvtColor(_RED, cv2.COLOR_RGB2BGR))[1].tobytes()
    options = tuple(Option[bytes](color) for color in _COLORS)
    turn = Turn("What colour is the frame?", (Shot(0.0, jpeg),), options, Form("option"), force=True)
    chat = Chat(
        "answer" if part == "model" else "plan",
        name,
        lay_out([turn]),
        16,
        shape=shape_of(turn.form, _COLORS, force=True),
    )
    if part == "model" and settings.model_tools:
        chat = replace(chat, shape=None, tools=tools.definitions()[:1], may_call=True)
    client = ModelClient(settings)
    try:
        async with Gate(settings).turn("doctor"):
            reply, server = await client.complete(chat), await client.server()
    except ModelError as error:
        return Check(part, "failed", str(error))
    finally:
        await client.aclose()
    faults = [] if reply.calls else list(_faults_of_reply(reply.text))
    if "tools" in server.refused[name]:
        faults.append(
            "It takes no tools, so its numbers are estimates: `chronostream vllm --print` has the flags."
        )
    kind = "vLLM" if server.is_vllm else "an OpenAI-compatible server"
    return Check(part, "warning" if faults else "ok", " ".join([f"{name} answers on {kind}.", *faults]))


def _faults_of_reply(text: str) -> Iterator[str]:
    try:
        if read_answer(text, Form("option"), _COLORS) != _COLORS.index("red"):
            yield "It did not call a red picture red: it is too small to trust, or no vision model."
    except Unusable:
        yield f"Its reply {text[:60]!r} names no option, so many answers will be `unknown`: serve it on vLLM."


def _perceiver(perceivers: Perceivers) -> Check:
    name = perceivers.resolve("auto")
    try:
        perceivers.try_out(name)
    except PerceptionError as error:
        return Check("perceiver", "failed", str(error))
    if not PERCEIVERS[name].traits.embeds:
        return Check("perceiver", "warning", f"`auto` is `{name}`. {perceivers.why_unavailable('open')}")
    return Check("perceiver", "ok", f"`{name}` perceived a frame.")
