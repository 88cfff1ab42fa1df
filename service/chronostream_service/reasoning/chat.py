"""A request to the model and its reply, to and from OpenAI's chat format. No I/O."""

import base64
import hmac
import json
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import msgspec

from chronostream_service.reasoning.layout import Call, Message, PictureT

Json: TypeAlias = dict[str, Any]
Feature: TypeAlias = Literal["tools", "response_format", "max_tokens", "temperature"]
"""A field of a request that some servers or models refuse."""

REASONING_TOKENS = 8192
"""A reasoning model's hidden thoughts count against its limit, and would leave nothing for the reply."""
_JSON_WRAPPING_TOKENS = 16


@dataclass(frozen=True)
class Shape:
    """What a reply must look like: JSON by `schema`, or on vLLM bare text by `native` where there is one."""

    schema: Json
    native: Json | None = None


@dataclass(frozen=True)
class Chat:
    purpose: Literal["answer", "plan", "name"]
    model: str
    messages: Sequence[Message[bytes]]
    """Pictures are JPEG."""
    max_tokens: int
    tenant: str = ""
    affinity: str = ""
    """Requests that share this share a prefix, and a router should send them to one replica."""
    shape: Shape | None = None
    tools: Sequence[Json] = ()
    may_call: bool = False
    """Tools are listed even when they may not be called, since they are part of the cached prefix."""

    @property
    def pictures(self) -> list[bytes]:
        return [part for message in self.messages for part in message.parts if isinstance(part, bytes)]


@dataclass(frozen=True)
class Reply:
    text: str
    calls: tuple[Call, ...] = ()
    cut_off: bool = False
    usage: Mapping[str, int] | None = None


def digest(key: bytes, tenant: str, data: bytes = b"") -> str:
    """vLLM trusts an image's id over its bytes for every caller, so ids must not be guessed or shared."""
    return hmac.new(hmac.digest(key, tenant.encode(), "sha256"), data, "sha256").hexdigest()[:32]


def plain_body(chat: Chat) -> Json:
    """Only what OpenAI's own API has."""
    body = _body(chat, lambda jpeg: {"type": "image_url", "image_url": _data_url(jpeg)})
    if chat.shape:
        body["response_format"] = _response_format(chat.shape)
        body["max_tokens"] += _JSON_WRAPPING_TOKENS if chat.shape.native else 0
    return body


def vllm_body(chat: Chat, salt: str, ids: Mapping[bytes, str], cached: Container[str]) -> Json:
    """With a cache for each tenant, bare native answers, and no bytes for the images in `cached`."""

    def image(jpeg: bytes) -> Json:
        url = None if ids[jpeg] in cached else _data_url(jpeg)
        return {"type": "image_url", "image_url": url, "uuid": ids[jpeg]}

    body = _body(chat, image) | {"cache_salt": salt}
    if chat.shape and chat.shape.native:
        body["structured_outputs"] = chat.shape.native
    elif chat.shape:
        body["response_format"] = _response_format(chat.shape)
    return body


def without(body: Json, refused: Container[Feature]) -> Json:
    """No refused field is left, so no refusal can come twice."""
    kept = {name: value for name, value in body.items() if name not in refused}
    if "tools" in refused:
        kept.pop("tool_choice", None)
    if "max_tokens" in refused:
        kept["max_completion_tokens"] = body["max_tokens"] + REASONING_TOKENS
    return kept


def read_reply(content: bytes) -> Reply:
    """Raises `msgspec.DecodeError` for anything but a chat completion."""
    completion = msgspec.json.decode(content, type=_Completion)
    if not completion.choices:
        raise msgspec.DecodeError("it has no choices")
    choice, usage = completion.choices[0], completion.usage or _Usage()
    said = choice.message.content or ""
    return Reply(
        said if isinstance(said, str) else "".join(part.text for part in said),
        tuple(_call(call, index) for index, call in enumerate(choice.message.tool_calls or ())),
        choice.finish_reason == "length",
        {
            "prompt": usage.prompt_tokens or 0,
            "completion": usage.completion_tokens or 0,
            "cached": (usage.prompt_tokens_details or _Details()).cached_tokens or 0,
        },
    )


def _body(chat: Chat, image: Callable[[bytes], Json]) -> Json:
    messages = [chat_message(message, image) for message in chat.messages]
    body = {"model": chat.model, "messages": messages, "max_tokens": chat.max_tokens, "temperature": 0}
    if chat.tools:
        body |= {"tools": chat.tools, "tool_choice": "auto" if chat.may_call else "none"}
    return body


def chat_message(message: Message[PictureT], image: Callable[[PictureT], Json]) -> Json:
    if message.role == "user":
        parts: list[Json] = []
        for part in message.parts:
            if not isinstance(part, str):
                parts.append(image(part))
            elif parts and parts[-1]["type"] == "text":
                parts[-1]["text"] += part
            else:
                parts.append({"type": "text", "text": part})
        return {"role": "user", "content": parts}
    sent: Json = {"role": message.role, "content": "".join(p for p in message.parts if isinstance(p, str))}
    if message.role == "tool":
        sent["tool_call_id"] = message.calls[0].id
    elif message.calls:
        sent["tool_calls"] = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
            for call in message.calls
        ]
    return sent


def _data_url(jpeg: bytes) -> Json:
    return {"url": f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"}


def _response_format(shape: Shape) -> Json:
    return {"type": "json_schema", "json_schema": {"name": "reply", "schema": shape.schema}}


class _Function(msgspec.Struct):
    name: str
    arguments: str | Json | None = None


class _ToolCall(msgspec.Struct):
    function: _Function
    id: str | None = None


class _Part(msgspec.Struct):
    text: str = ""


class _Said(msgspec.Struct):
    content: str | list[_Part] | None = None
    tool_calls: list[_ToolCall] | None = None


class _Choice(msgspec.Struct):
    message: _Said
    finish_reason: str | None = None


class _Details(msgspec.Struct):
    cached_tokens: int | None = None


class _Usage(msgspec.Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    prompt_tokens_details: _Details | None = None


class _Completion(msgspec.Struct):
    choices: list[_Choice]
    usage: _Usage | None = None


def _call(call: _ToolCall, index: int) -> Call:
    arguments = call.function.arguments or {}
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return Call(call.id or f"call_{index}", call.function.name, text)
