"""Reaching a server over HTTP and WebSockets. Their libraries' errors become ours here."""

import asyncio
import base64
import json
import os
import random
import ssl
import time
import uuid
from functools import cache
from typing import Any, TypeVar

import httpx
import pydantic
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException

from chronostream_client.encoding import given, plain
from chronostream_client.errors import ApiError, InputError, ServerUnreachable, Unavailable, api_error
from chronostream_client.wire.stream import Close

DEFAULT_URL = "http://127.0.0.1:8400"
DEFAULT_PATIENCE_S = 60.0

_CONNECT_S = 10.0
_REPLY_S = 600.0
"""Above the longest `wait_s` and a slow model's answer together."""
_SILENCE_S = 60.0
"""More than two of the server's heartbeats."""
_MAX_SERVER_MESSAGE_BYTES = 64 << 20
_PASSING = ("store_unavailable", "overloaded", "rate_limited")
_FINAL_CLOSES: dict[int, tuple[int, str]] = {
    Close.CREDENTIALS: (401, "unauthorized"),
    Close.SESSION_GONE: (404, "session_not_found"),
    Close.REFUSED: (400, "invalid_request"),
}

Model = TypeVar("Model", bound=pydantic.BaseModel)


class Backoff:
    """Pauses between tries, until patience runs out."""

    def __init__(self, url: str, patience_s: float) -> None:
        self._url, self._patience_s = url, patience_s
        self.reset()

    def reset(self) -> None:
        self._since: float | None = None
        self._pause_s = 0.05

    async def pause(self, cause: Exception) -> None:
        self._since = self._since or time.monotonic()
        if time.monotonic() - self._since >= self._patience_s:
            if isinstance(cause, Unavailable):
                raise cause
            raise ServerUnreachable(
                f"no answer from {self._url} ({str(cause) or type(cause).__name__}). "
                "Start a server with `chronostream serve`, or set CHRONOSTREAM_URL"
            ) from cause
        await asyncio.sleep(self._pause_s * random.uniform(0.5, 1.5))
        self._pause_s = min(2 * self._pause_s, 2.0)


class Transport:
    def __init__(self, url: str | None, api_key: str | None, patience_s: float) -> None:
        self.url = _checked_url(url or os.environ.get("CHRONOSTREAM_URL") or DEFAULT_URL)
        self.patience_s = patience_s
        key = (api_key or os.environ.get("CHRONOSTREAM_API_KEY", "")).strip()
        if not (key.isascii() and key.isprintable()):
            raise InputError("the API key holds a character that no key has: copy it again")
        self._headers = {"Authorization": f"Bearer {key}"} if key else {}
        self.reached = False
        address = httpx.URL(self.url)
        self._direct = address.host in ("127.0.0.1", "localhost", "::1")
        self._tls = _tls_context() if address.scheme == "https" else None
        self._http = httpx.AsyncClient(
            base_url=self.url,
            headers=self._headers,
            timeout=httpx.Timeout(_REPLY_S, connect=_CONNECT_S),
            verify=self._tls or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            trust_env=not self._direct,
        )

    async def call(
        self, reply: type[Model], method: str, path: str, body: Any = None, **params: Any
    ) -> Model:
        data = await self.request(method, path, body, **params)
        try:
            return reply.model_validate_json(data)
        except pydantic.ValidationError as error:
            detail = f"{self.url} did not answer as Chronostream does: check the URL"
            raise ApiError(200, "unexpected_reply", detail) from error

    async def request(self, method: str, path: str, body: Any = None, **params: Any) -> bytes:
        """Tries again while a server that has answered before is away, or says that its store is, or is busy.

        A key makes that safe for a POST.
        """
        headers = {"Content-Type": "application/json"}
        if method == "POST":
            headers["Idempotency-Key"] = uuid.uuid4().hex
        content = None if body is None else json.dumps(body, default=_jsonable)
        backoff = self.backoff()
        while True:
            try:
                response = await self._http.request(
                    method, path, params=given(**params), content=content, headers=headers
                )
                if response.is_success:
                    self.reached = True
                    return response.content
                raise _refusal(response.status_code, response.content)
            except Unavailable as error:
                if error.code not in _PASSING:
                    raise
                self.reached = True
                await backoff.pause(error)
            except (httpx.RequestError, ConnectionError) as error:
                await (backoff if self.reached else Backoff(self.url, 0)).pause(error)

    async def connect(self, path: str, **params: Any) -> ClientConnection:
        """Raises `ConnectionError` where another try may work."""
        address = httpx.URL("ws" + self.url.removeprefix("http") + path, params=given(**params))
        try:
            return await connect(
                str(address),
                additional_headers=self._headers,
                compression=None,  # Pictures are compressed already.
                max_size=_MAX_SERVER_MESSAGE_BYTES,
                open_timeout=_CONNECT_S,
                ping_interval=None,  # Heartbeats show that the link lives: see `receive`.
                close_timeout=2,
                proxy=None if self._direct else True,
                ssl=self._tls,
            )
        except InvalidStatus as error:
            refusal = _refusal(error.response.status_code, bytes(error.response.body or b""))
            raise (ConnectionError(refusal) if isinstance(refusal, Unavailable) else refusal) from error
        except (OSError, asyncio.TimeoutError, WebSocketException) as error:
            raise ConnectionError(error) from error

    def backoff(self) -> Backoff:
        return Backoff(self.url, self.patience_s)

    async def aclose(self) -> None:
        await self._http.aclose()


async def receive(socket: ClientConnection) -> str | bytes:
    """The next message. Raises `ConnectionClosed` also where the server has fallen silent."""
    # A polite close would wait behind whatever a dead link has left unsent.
    watchdog = asyncio.get_running_loop().call_later(_SILENCE_S, socket.transport.abort)
    try:
        return await socket.recv()
    finally:
        watchdog.cancel()


def raise_if_final(error: Exception) -> None:
    """Some closes say that connecting again is of no use."""
    if isinstance(error, ConnectionClosed) and error.rcvd and error.rcvd.code in _FINAL_CLOSES:
        raise api_error(*_FINAL_CLOSES[error.rcvd.code], error.rcvd.reason) from error


def _refusal(status: int, body: bytes) -> ApiError | ConnectionError:
    """A gateway error that is no problem document comes from a proxy, whose server is away."""
    try:
        problem = json.loads(body)
        return api_error(status, problem["code"], problem["detail"])
    except (ValueError, KeyError, TypeError):
        if status in (502, 503, 504):
            return ConnectionError(f"HTTP {status}")
        return api_error(
            status, "unexpected_reply", f"HTTP {status}, and not from Chronostream: check the URL"
        )


def _jsonable(value: object) -> Any:
    if isinstance(value, pydantic.BaseModel):
        return value.model_dump(mode="json", exclude_unset=True)
    return base64.b64encode(value).decode() if isinstance(value, bytes) else plain(value)


def _checked_url(url: str) -> str:
    url = url.strip()
    try:
        address = httpx.URL(url if "://" in url else f"http://{url}")
        if address.scheme in ("http", "https") and address.host and (address.port or 0) < 65536:
            return str(address).rstrip("/")
    except httpx.InvalidURL:
        pass
    raise InputError(f"{url!r} is not a server's URL, such as {DEFAULT_URL}")


@cache
def _tls_context() -> ssl.SSLContext:
    return httpx.create_ssl_context()
