"""A perceiver that runs elsewhere, behind `chronostream perceiver`."""

import contextlib
import functools
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

import httpx
import msgspec

from chronostream_memory.geometry.arrays import RgbImage, Vec3
from chronostream_memory.graph.embeddings import Embedding
from chronostream_memory.graph.inputs import Detection, Frame
from chronostream_service.perceiver import PerceptionError, Traits
from chronostream_service.perception import wire
from chronostream_service.perception.labels import labels_by_phrase
from chronostream_service.perception.settings import PerceptionSettings

_CONNECT_S = 3.0
_LABELS_S = 5.0
_PHRASES_A_REQUEST = 64  # A CPU embeds them well within the deadline.
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.05, 1.0


class _Problem(msgspec.Struct):
    code: str = ""
    detail: str = "That is not a reply of `chronostream perceiver`: check CHRONOSTREAM_PERCEIVER_URL."


class _Labels(msgspec.Struct):
    labels: frozenset[str]


class RemotePerceiver:
    def __init__(self, name: str, traits: Traits, url: str, settings: PerceptionSettings) -> None:
        self._traits = traits
        self._link = _Link(url, f"perceivers/{name}", settings)

    def perceive(self, frame: Frame, up: Vec3, phrases: Sequence[str]) -> list[Detection]:
        if not self._traits.reads_depth:
            frame = replace(frame, depth=None)  # It is half of the bytes.
        with self._link.reading():
            return self._link.post("perceive", wire.Ask.of(frame, up, phrases), wire.Findings).detections()

    def labels(self, phrases: Sequence[str]) -> frozenset[str]:
        if self._traits.finds_phrases:
            return self._own_labels | frozenset(labels_by_phrase(phrases, ()).values())
        return self._own_labels

    @functools.cached_property
    def _own_labels(self) -> frozenset[str]:
        with self._link.reading():
            return msgspec.json.decode(self._link.call("GET", "labels", None, _LABELS_S), type=_Labels).labels


class RemoteEmbedder:
    def __init__(self, url: str, settings: PerceptionSettings) -> None:
        self._link = _Link(url, "embedder", settings)

    def embed_pictures(self, pictures: Sequence[RgbImage]) -> list[Embedding]:
        starts = range(0, len(pictures), wire.MAX_PICTURES)
        asks = (wire.Embed.of_pictures(pictures[start : start + wire.MAX_PICTURES]) for start in starts)
        return [embedding for ask in asks for embedding in self._embed(ask)]

    def embed_phrases(self, phrases: Sequence[str]) -> list[Embedding]:
        starts = range(0, len(phrases), _PHRASES_A_REQUEST)
        asks = (wire.Embed(phrases=list(phrases[start : start + _PHRASES_A_REQUEST])) for start in starts)
        return [embedding for ask in asks for embedding in self._embed(ask)]

    def _embed(self, ask: wire.Embed) -> list[Embedding]:
        with self._link.reading():
            return self._link.post("embed", ask, wire.Embedded).embeddings


class _Link:
    def __init__(self, url: str, route: str, settings: PerceptionSettings) -> None:
        self._deadline_s = settings.perceiver_deadline_s
        self._url = f"{url.rstrip('/')}/v1/{route}"
        self._where = f"The perceiver at {httpx.URL(url).netloc.decode()}"
        key = settings.perceiver_key
        headers = {"Authorization": f"Bearer {key.get_secret_value()}"} if key else {}
        # Kubernetes balances connections, not requests, so one that was kept would never reach a new replica.
        limits = httpx.Limits(max_keepalive_connections=0)
        self._client = httpx.Client(headers=headers, limits=limits, trust_env=False)

    def post(self, path: str, ask: msgspec.Struct, kind: type[wire.Message]) -> wire.Message:
        return wire.decode(self.call("POST", path, wire.encode(ask), self._deadline_s), kind)

    @contextlib.contextmanager
    def reading(self) -> Iterator[None]:
        try:
            yield
        except (wire.WireError, msgspec.DecodeError) as error:
            raise PerceptionError(
                f"{self._where} sent a reply that cannot be read ({error}). "
                "Check CHRONOSTREAM_PERCEIVER_URL, and run the same version of Chronostream there."
            ) from error

    def call(self, method: str, path: str, body: bytes | None, timeout_s: float) -> bytes:
        """A full queue or a dropped connection is tried again, since a balancer may have another replica."""
        deadline, pause_s, dropped = time.monotonic() + timeout_s, _FIRST_PAUSE_S, False
        while True:
            try:
                status, reply = self._exchange(method, path, body, deadline)
            except (httpx.ReadTimeout, httpx.WriteTimeout, httpx.PoolTimeout) as error:
                raise PerceptionError(
                    f"{self._where} did not answer within {timeout_s:g} s. "
                    "Add replicas, or raise CHRONOSTREAM_PERCEIVER_DEADLINE_S."
                ) from error
            except httpx.HTTPError as error:
                if dropped:
                    raise PerceptionError(
                        f"{self._where} cannot be reached ({error or type(error).__name__}). "
                        "Start `chronostream perceiver`, or correct CHRONOSTREAM_PERCEIVER_URL."
                    ) from error
                dropped = True
                continue
            if status == httpx.codes.OK:
                return reply
            problem = _problem(reply)
            if problem.code == "internal":
                # Not a PerceptionError, which would have the mapper wait and send the same frame for ever.
                raise RuntimeError(f"{self._where} failed on this frame. {problem.detail}")
            if problem.code != "busy" or time.monotonic() + 2 * pause_s > deadline:
                raise PerceptionError(f"{self._where} answered {status}. {problem.detail}")
            time.sleep(pause_s)
            pause_s = min(2 * pause_s, _LONGEST_PAUSE_S)

    def _exchange(self, method: str, path: str, body: bytes | None, deadline: float) -> tuple[int, bytes]:
        left_s = max(0.001, deadline - time.monotonic())
        timeout = httpx.Timeout(left_s, connect=min(left_s, _CONNECT_S))
        headers = {"Content-Type": wire.MEDIA_TYPE} if body else {}
        reply = bytearray()
        with self._client.stream(
            method, f"{self._url}/{path}", content=body, headers=headers, timeout=timeout
        ) as response:
            # httpx times each read alone, so a reply that trickles would outlast the deadline.
            for chunk in response.iter_bytes():
                reply += chunk
                if time.monotonic() > deadline:
                    raise httpx.ReadTimeout("the reply was still arriving")
                if len(reply) > wire.MAX_BYTES:
                    raise wire.WireError("it is too long")
        return response.status_code, bytes(reply)


def _problem(reply: bytes) -> _Problem:
    try:
        return msgspec.json.decode(reply, type=_Problem)
    except msgspec.DecodeError:
        return _Problem()
