"""What stands between a request and its route."""

import asyncio
import logging
import re
import secrets
import time
from typing import IO
from urllib.parse import urlsplit

import numpy as np
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from chronostream_service import logs, metrics
from chronostream_service.decoding.messages import MAX_VALUES, is_packed
from chronostream_service.http.errors import problem_response
from chronostream_service.problems import ProblemError
from chronostream_service.settings import KIB, Settings, is_loopback

BODY_TIMEOUT_S = 60.0
MAX_NESTING = 32
SCAN_ON_LOOP_BYTES = 64 * KIB
STREAMED_PATHS = ("/v1/imports", "/v1/viewer/uploads")
"""Their routes read the body as it comes, and bound it themselves."""

_REQUEST_ID = re.compile(r"[\w.:-]{1,128}", re.ASCII)
_BLANK = re.compile(rb"[^=]+=")
_JSON_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_ALL_BUT_STRUCTURE = bytes(set(range(256)) - set(b"[]{},"))
_QUIET_ROUTES = ("healthz", "readyz", "get_metrics")

log = logging.getLogger("chronostream_service.requests")


class Recording:
    """Gives a request its id, then logs and times it. Its query, which may hold a ticket, is left out."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        given = Headers(scope=scope).get("x-request-id", "")
        logs.request_id.set(request_id := given if _REQUEST_ID.fullmatch(given) else secrets.token_hex(8))
        started, status = time.perf_counter(), 0

        async def send_with_id(message: Message) -> None:
            nonlocal status
            status = message.get("status", message.get("code", status))
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update({"X-Request-ID": request_id, "X-Content-Type-Options": "nosniff"})
            await send(message)

        try:
            return await self._app(scope, receive, send_with_id)
        finally:
            _record(scope, status, time.perf_counter() - started)


def _record(scope: Scope, status: int, took_s: float) -> None:
    route = getattr(scope.get("route"), "name", "other")
    if scope["type"] == "http":
        metrics.REQUESTS.labels(route, status).observe(took_s)
    method, path = scope.get("method", "WEBSOCKET"), scope["path"][:200]
    fields = {"route": route, "status": status, "took_ms": round(took_s * 1000, 1)}
    log.log(logging.DEBUG if route in _QUIET_ROUTES else logging.INFO, "%s %r", method, path, extra=fields)


class Recovery:
    """Turns whatever a route raises into a problem."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        begun = scope["type"] != "http"

        async def send_noting(message: Message) -> None:
            nonlocal begun
            begun = True
            await send(message)

        try:
            await self._app(scope, receive, send_noting)
        except ClientDisconnect:
            pass
        except Exception as error:
            if begun:
                raise
            await problem_response(error)(scope, receive, send)


class LocalOnly:
    """For a server with no keys: a web page must not reach it, whether directly or by rebinding a name."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._settings = settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or (problem := self._fault(Headers(scope=scope))) is None:
            await self._app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            raise problem

    def _fault(self, headers: Headers) -> ProblemError | None:
        host, origin = headers.get("host", ""), headers.get("origin")
        if not self._settings.allow_open and not is_loopback(_hostname(host)):
            detail = "Host: with no keys, the server answers only as localhost. Set CHRONOSTREAM_API_KEYS."
            return ProblemError(403, "forbidden_host", detail)
        allowed = {f"http://{host}", f"https://{host}", *self._settings.cors_origins}
        if origin is not None and origin not in allowed and "*" not in allowed:
            detail = "Origin: that web page may not use this server. Add it to CHRONOSTREAM_CORS_ORIGINS."
            return ProblemError(403, "forbidden_origin", detail)
        return None


def _hostname(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


class BlankIsAbsent:
    """An address filled in from a template leaves its unused parameters blank: `?after=&limit=`."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if query := scope.get("query_string"):
            scope["query_string"] = b"&".join(
                part for part in query.split(b"&") if not _BLANK.fullmatch(part)
            )
        await self._app(scope, receive, send)


def has_buffered_body(scope: Scope) -> bool:
    return scope.get("method") in ("POST", "PATCH") and scope["path"] not in STREAMED_PATHS


class BoundedBodies:
    """Refuses a body that is too large, too slow or too intricate, before anything parses it."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._settings = settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not has_buffered_body(scope):
            return await self._app(scope, receive, send)
        request = Request(scope, receive)
        body = await self._read(request)
        if not is_packed(request.headers.get("content-type", "")):
            if len(body) > SCAN_ON_LOOP_BYTES:
                await asyncio.to_thread(_check_structure, body)
            else:
                _check_structure(body)
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        return await self._app(scope, replay, send)

    async def _read(self, request: Request) -> bytes:
        limit, body = self._settings.max_body_bytes, bytearray()
        too_large = ProblemError(413, "too_large", f"A body may have {limit} bytes. Send smaller pictures.")
        if int(request.headers.get("content-length", 0)) > limit:
            raise too_large
        try:
            async with asyncio.timeout(BODY_TIMEOUT_S):
                async for chunk in request.stream():
                    body += chunk
                    if len(body) > limit:
                        raise too_large
        except TimeoutError:
            detail = f"The body took more than {BODY_TIMEOUT_S:g} s to arrive. Send it again."
            raise ProblemError(408, "too_slow", detail) from None
        return bytes(body)


async def spool(request: Request, file: IO[bytes], max_bytes: int, too_large: str) -> None:
    """Writes the body of one of the `STREAMED_PATHS` to a file. `too_large` is the refusal's detail."""
    if int(request.headers.get("content-length", 0)) > max_bytes:
        raise ProblemError(413, "too_large", too_large)
    chunks = request.stream()
    try:
        while chunk := await asyncio.wait_for(anext(chunks, b""), BODY_TIMEOUT_S):
            if file.tell() + len(chunk) > max_bytes:
                raise ProblemError(413, "too_large", too_large)
            await asyncio.to_thread(file.write, chunk)
    except TimeoutError:
        raise ProblemError(408, "too_slow", "The file stopped arriving. Send it again.") from None


def _check_structure(body: bytes) -> None:
    # A map's keys are strings too. Those past the count are left in, and so their commas are counted.
    marks = _JSON_STRING.sub(b"", body, count=2 * MAX_VALUES).translate(None, _ALL_BUT_STRUCTURE)
    if len(marks) > 2 * MAX_VALUES:
        detail = f"A body may have {MAX_VALUES} values. Send pictures and depth as base64, not as lists."
        raise ProblemError(413, "too_large", detail)
    if len(marks) <= MAX_NESTING:
        return
    steps = np.frombuffer(marks.translate(bytes.maketrans(b"[{]},", b"\1\1\xff\xff\0")), np.int8)
    if steps.cumsum().max() > MAX_NESTING:
        detail = f"The body is nested more than {MAX_NESTING} levels deep. Flatten it."
        raise ProblemError(422, "too_deep", detail)
