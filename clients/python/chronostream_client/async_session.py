"""A session on a server. `Session` is this same code behind blocking calls."""

import contextlib
import time
from collections.abc import AsyncGenerator, Callable, Mapping, Sequence
from contextlib import aclosing
from typing import Any, Literal
from urllib.parse import quote

import tzlocal
from numpy.typing import ArrayLike
from typing_extensions import Self, Unpack

from chronostream_client.arguments import (
    At,
    Changeable,
    Forgettable,
    GoalLike,
    Planning,
    Question,
    Settings,
    goal_fields,
)
from chronostream_client.encoding import Fields, given, numbers, pose_fields
from chronostream_client.errors import InputError, ServerUnreachable, Unavailable
from chronostream_client.frames import Frame
from chronostream_client.losses import StreamStats
from chronostream_client.pictures import Pixels, jpeg
from chronostream_client.transport import DEFAULT_PATIENCE_S, Model, Transport
from chronostream_client.watching import follow, next_within
from chronostream_client.wire.base import DEFAULT_WAIT_S
from chronostream_client.wire.corrections import Forgotten
from chronostream_client.wire.graph import (
    Event,
    EventPage,
    EventType,
    FramePage,
    Graph,
    ObjectDetail,
    RetainedFrame,
)
from chronostream_client.wire.questions import Answer, OperationInfo, OperationList
from chronostream_client.wire.search import SearchResults
from chronostream_client.wire.sessions import Scope, SessionInfo, SessionPage, Ticket, known_zone
from chronostream_client.wire.tasks import ActionInfo, Next, Obstacles, OutcomeStatus, TaskInfo, TaskPage
from chronostream_client.writer import PARTING_S, Writer

_SETTLE_STEP_S = 2.0
_SETTLE_STALL_S = 900.0


class AsyncSession:
    """Attaches to the session with this id, and connects at the first call.

    `url` and `api_key` default to CHRONOSTREAM_URL and CHRONOSTREAM_API_KEY. A ticket serves as a key.
    With `live`, sending never waits, and a frame that is still unsent when the next comes is dropped.
    `patience_s` is how long a lost server is tried again.
    """

    def __init__(
        self,
        id: str,
        url: str | None = None,
        *,
        api_key: str | None = None,
        live: bool = False,
        patience_s: float = DEFAULT_PATIENCE_S,
    ) -> None:
        self.id = id
        self._path = "/v1/sessions/" + _segment(id)
        self._transport = Transport(url, api_key, patience_s)
        self._writer = Writer(self._transport, self._path + "/stream", live=live)
        self._latest_t: float | None = None

    @classmethod
    async def create(
        cls,
        url: str | None = None,
        *,
        api_key: str | None = None,
        live: bool = False,
        patience_s: float = DEFAULT_PATIENCE_S,
        **settings: Unpack[Settings],
    ) -> Self:
        if "timezone" not in settings:
            settings["timezone"] = _own_timezone()
        async with aclosing(Transport(url, api_key, patience_s)) as transport:
            info = await transport.call(SessionInfo, "POST", "/v1/sessions", settings)
        session = cls(info.id, url, api_key=api_key, live=live, patience_s=patience_s)
        session._transport.reached = True
        return session

    @staticmethod
    async def all(url: str | None = None, *, api_key: str | None = None) -> list[SessionInfo]:
        """The tenant's sessions, newest first."""
        async with aclosing(Transport(url, api_key, DEFAULT_PATIENCE_S)) as transport:
            pages = [await transport.call(SessionPage, "GET", "/v1/sessions")]
            while pages[-1].more:
                pages.append(await transport.call(SessionPage, "GET", "/v1/sessions", after=pages[-1].cursor))
        return [session for page in pages for session in page.sessions]

    @property
    def url(self) -> str:
        return self._transport.url

    @property
    def stats(self) -> StreamStats:
        return self._writer.stats

    async def info(self, *, wait_s: float | None = None) -> SessionInfo:
        return await self._transport.call(SessionInfo, "GET", self._path, wait_s=wait_s)

    async def update(self, **changes: Unpack[Changeable]) -> SessionInfo:
        return await self._transport.call(SessionInfo, "PATCH", self._path, changes)

    async def delete(self) -> None:
        """Deletes the session's memory for good, with whatever is still unsent."""
        await self._writer.aclose()
        await self._transport.request("DELETE", self._path)

    async def ticket(self, scopes: Sequence[Scope] = ("read",), *, ttl_s: float = 3600.0) -> Ticket:
        """A short-lived key to this session alone, for a browser or a device."""
        body = {"scopes": scopes, "ttl_s": ttl_s}
        return await self._transport.call(Ticket, "POST", self._path + "/tickets", body)

    async def revoke_ticket(self, id: str) -> None:
        """By the `id` that came with it. Its streams close."""
        await self._transport.request("DELETE", f"{self._path}/tickets/{_segment(id)}")

    async def revoke_tickets(self) -> None:
        """All that have been issued so far."""
        await self._transport.request("DELETE", self._path + "/tickets")

    # Streaming

    async def send(self, frame: Frame) -> None:
        """Waits only while the server's window is full. The frame's arrays are free again on return."""
        self._latest_t = frame.t
        await self._writer.put(frame, None if frame.keyframe else f"frame {frame.camera} {_kind(frame)}")

    async def mark(self, name: str, *, t: float | None = None) -> None:
        """Names a moment, for use as `at`. Here and below, `t` defaults to the latest one streamed."""
        await self._put("mark", t, name=name)

    async def robot(
        self,
        t: float,
        gripper: ArrayLike,
        width_m: float,
        *,
        holding: bool | str | None = None,
        spheres: ArrayLike | None = None,
        origin: str | None = None,
    ) -> None:
        """`gripper` is world-from-gripper, 4×4. `spheres` are the arm, as rows of x, y, z and radius."""
        fields = given(
            gripper=pose_fields(gripper),
            width_m=width_m,
            holding=holding,
            spheres=numbers(spheres),
            origin=origin,
        )
        await self._put("robot", t, f"robot {holding}", **fields)

    async def label(
        self, object: str, name: str | None = None, *, label: str | None = None, t: float | None = None
    ) -> None:
        """Gives an object a `name` of your own, or corrects its class with `label`."""
        if name is None and label is None:
            raise InputError("give name, label or both")
        await self._put("label", t, **given(object=object, name=name, label=label))

    async def correct(
        self, new_from_old: ArrayLike, *, t: float | None = None, origin: str | None = None
    ) -> None:
        """Says that an origin's world frame jumped, as when its tracker closes a loop."""
        await self._put("correction", t, **given(new_from_old=pose_fields(new_from_old), origin=origin))

    async def flush(self, *, check: bool = True) -> None:
        """Returns once the server has answered all that was sent.

        With `check`, it raises `Rejected` if any was rejected since the last `flush` or `settle`.
        """
        await self._writer.flush()
        if check:
            self._writer.losses.raise_if_any()
        self._writer.losses.forgive()

    async def settle(
        self, on_progress: Callable[[SessionInfo], Any] | None = None, *, check: bool = True
    ) -> SessionInfo:
        """Returns once all that was sent is applied, however long the backlog. It checks as `flush` does."""
        await self.flush(check=check)
        info = await self.info(wait_s=_SETTLE_STEP_S)
        progress, since = None, time.monotonic()
        while info.pending:
            if on_progress:
                on_progress(info)
            if (info.pending, info.as_of) != progress:
                progress, since = (info.pending, info.as_of), time.monotonic()
            elif time.monotonic() - since > _SETTLE_STALL_S:
                raise Unavailable(503, "not_applied", "the session's inputs wait: see that a mapper runs")
            info = await self.info(wait_s=_SETTLE_STEP_S)
        return info

    # Memory

    async def ask(self, question: str, **details: Unpack[Question]) -> Answer:
        return await self._read(Answer, "POST", "/query", given(question=question, **details))

    async def query(self, op: str, /, **arguments: Any) -> Answer:
        """A typed operation. `operations()` lists them."""
        return await self._read(Answer, "POST", "/query", {"op": op, **arguments})

    async def search(
        self,
        text: str | None = None,
        *,
        image: Pixels | bytes | None = None,
        limit: int | None = None,
        at: At | None = None,
        wait_s: float | None = None,
        origin: str | None = None,
    ) -> SearchResults:
        """Objects and retained frames, by words or by an example: RGB pixels, or a JPEG or PNG."""
        example = image if image is None or isinstance(image, bytes) else jpeg(image)
        body = given(text=text, image=example, limit=limit, at=at, wait_s=wait_s, origin=origin)
        return await self._read(SearchResults, "POST", "/search", body)

    async def operations(self) -> list[OperationInfo]:
        return (await self._transport.call(OperationList, "GET", "/v1/operations")).operations

    async def graph(
        self,
        *,
        at: At | None = None,
        edges: Literal["nearest", "all", "none"] | None = None,
        wait_s: float | None = None,
        origin: str | None = None,
    ) -> Graph:
        """Here and below, `origin` picks whose frame the reply is in."""
        return await self._read(Graph, "GET", "/graph", at=at, edges=edges, wait_s=wait_s, origin=origin)

    async def object(
        self, id: str, *, at: At | None = None, wait_s: float | None = None, origin: str | None = None
    ) -> ObjectDetail:
        return await self._read(
            ObjectDetail, "GET", "/objects/" + _segment(id), at=at, wait_s=wait_s, origin=origin
        )

    async def obstacles(
        self,
        *,
        voxel_m: float | None = None,
        region: Mapping[str, ArrayLike] | None = None,
        without: Sequence[str] = (),
        at: At | None = None,
        wait_s: float | None = None,
        origin: str | None = None,
    ) -> Obstacles:
        """The occupied voxels, for a motion planner. `region` is `{min, max}`, and `without` holds ids."""
        if region is not None and set(region) != {"min", "max"}:
            raise InputError("region: give {min: [x, y, z], max: [x, y, z]}")
        corners = region and [each for key in ("min", "max") for each in numbers(region[key])]
        return await self._read(
            Obstacles,
            "GET",
            "/obstacles",
            voxel_m=voxel_m,
            region=",".join(map(str, corners)) if corners else None,
            without=",".join([without] if isinstance(without, str) else without) or None,
            at=at,
            wait_s=wait_s,
            origin=origin,
        )

    async def events(
        self,
        *,
        after: int | None = None,
        object: str | None = None,
        type: EventType | None = None,
        at: At | None = None,
        wait_s: float | None = None,
        origin: str | None = None,
    ) -> list[Event]:
        """All of them so far, oldest first."""
        filters = {"object": object, "type": type, "at": at, "origin": origin}
        pages = [await self._read(EventPage, "GET", "/events", after=after, wait_s=wait_s, **filters)]
        while pages[-1].more:
            pages.append(await self._events_page(pages[-1].cursor, **filters))
        return [event for page in pages for event in page.events]

    async def watch(
        self,
        *,
        after: int = 0,
        object: str | None = None,
        type: EventType | None = None,
        idle_s: float | None = None,
        origin: str | None = None,
    ) -> AsyncGenerator[Event, None]:
        """Every event after that id, once and in order, as it happens. It ends after `idle_s` with none."""

        async def page_after(cursor: int) -> EventPage:
            return await self._events_page(cursor, object=object, type=type, origin=origin)

        async with aclosing(follow(self._transport, self._path + "/stream", page_after, after)) as events:
            while event := await next_within(events, idle_s):
                yield event

    async def map_png(
        self,
        *,
        floor: int | None = None,
        at: At | None = None,
        wait_s: float | None = None,
        origin: str | None = None,
    ) -> bytes:
        """Of one floor, counted from 0; by default the camera's."""
        await self._writer.flush()
        return await self._transport.request(
            "GET", self._path + "/map.png", floor=floor, at=at, wait_s=wait_s, origin=origin
        )

    async def frames(self, *, at: At | None = None) -> list[RetainedFrame]:
        pages = [await self._read(FramePage, "GET", "/frames", at=at)]
        while pages[-1].more:
            pages.append(
                await self._read(FramePage, "GET", "/frames", at=at, after=pages[-1].cursor, wait_s=0)
            )
        return [frame for page in pages for frame in page.frames]

    async def frame_jpeg(self, number: int) -> bytes:
        return await self._transport.request("GET", f"{self._path}/frames/{number:d}.jpg")

    # Correcting and forgetting

    async def delete_object(self, id: str, *, origin: str | None = None) -> None:
        """It is no real thing. It leaves the graph, and the same evidence does not bring it back."""
        await self._writer.flush()
        await self._transport.request("DELETE", f"{self._path}/objects/{_segment(id)}", origin=origin)

    async def forget(self, **what: Unpack[Forgettable]) -> Forgotten:
        """Erases for good, pictures included. `region` and `between` narrow `objects` and `label`."""
        return await self._read(Forgotten, "POST", "/forget", what)

    # Tasks and actions

    async def create_task(
        self,
        goal: GoalLike,
        *,
        max_attempts: int | None = None,
        action_ttl_s: float | None = None,
        **planning: Unpack[Planning],
    ) -> TaskInfo:
        body = given(goal=goal_fields(goal), max_attempts=max_attempts, action_ttl_s=action_ttl_s, **planning)
        return await self._read(TaskInfo, "POST", "/tasks", body)

    async def preview(self, goal: GoalLike, *, at: At | None = None, **planning: Unpack[Planning]) -> Next:
        """What a task would do first. Nothing is stored."""
        return await self._read(
            Next, "POST", "/tasks/preview", given(goal=goal_fields(goal), at=at, **planning)
        )

    async def tasks(self) -> list[TaskInfo]:
        """Newest first. After a restart, look here for an action that was left open."""
        pages = [await self._read(TaskPage, "GET", "/tasks")]
        while pages[-1].more:
            pages.append(await self._read(TaskPage, "GET", "/tasks", after=pages[-1].cursor))
        return [task for page in pages for task in page.tasks]

    async def task(self, task: str) -> TaskInfo:
        return await self._read(TaskInfo, "GET", "/tasks/" + _segment(task))

    async def delete_task(self, task: str) -> None:
        await self._transport.request("DELETE", f"{self._path}/tasks/{_segment(task)}")

    async def next_action(self, task: str, *, wait_s: float | None = None) -> Next:
        return await self._read(Next, "POST", f"/tasks/{_segment(task)}/next", given(wait_s=wait_s))

    async def start_action(self, action: str, *, t: float | None = None) -> ActionInfo:
        """Raises `Conflict` if the action has expired, or its objects have moved."""
        body = {"t": await self._now(t)}
        return await self._read(ActionInfo, "POST", f"/actions/{_segment(action)}/start", body)

    async def start_own_action(
        self, description: str, *, object: str | None = None, t: float | None = None
    ) -> ActionInfo:
        """Starts an action that no task issued, so that what it moves is put down to it."""
        body = given(t=await self._now(t), object=object, description=description)
        return await self._read(ActionInfo, "POST", "/actions", body)

    async def finish_action(
        self,
        action: str,
        status: OutcomeStatus | Literal["unreachable"],
        *,
        reason: str | None = None,
        t: float | None = None,
    ) -> ActionInfo:
        body = given(t=await self._now(t), status=status, reason=reason)
        return await self._read(ActionInfo, "POST", f"/actions/{_segment(action)}/outcome", body)

    async def close(self, *, flush: bool = True) -> None:
        """Disconnects. The session and its memory stay on the server."""
        try:
            if flush:
                await self._writer.flush()
                self._writer.losses.raise_if_full()
        finally:
            self._writer.losses.abandon(await self._writer.aclose())
            await self._transport.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, _kind: Any, failure: BaseException | None, _trace: Any) -> None:
        """What was sent before an error is still delivered, and no new error hides that one."""
        try:
            if failure is not None:
                patient = isinstance(failure, Exception | SystemExit)
                patient &= not isinstance(failure, ServerUnreachable)
                await self._writer.flush_within(max(PARTING_S, self._transport.patience_s * patient))
        finally:
            await self.close(flush=failure is None)

    async def _read(
        self, reply: type[Model], method: str, path: str, body: Any = None, **params: Any
    ) -> Model:
        await self._writer.flush()
        return await self._transport.call(reply, method, self._path + path, body, **params)

    async def _events_page(self, after: int, **filters: Any) -> EventPage:
        path = self._path + "/events"
        return await self._transport.call(EventPage, "GET", path, after=after, wait_s=0, **filters)

    async def _put(self, kind: str, t: float | None, stream: str | None = None, **fields: Any) -> None:
        message: Fields = {"type": kind, "t": await self._now(t), **fields}
        # One that only sends notes must go on asking for the clock, which another writer moves.
        if kind == "robot" or self._latest_t is not None:
            self._latest_t = message["t"]
        await self._writer.put(message, stream)

    async def _now(self, t: float | None) -> float:
        t = self._latest_t if t is None else t
        if t is None:
            await self._writer.flush()
            t = (await self.info(wait_s=DEFAULT_WAIT_S)).as_of
        if t is None:
            raise InputError("give t: nothing has been streamed yet, so the session has no clock")
        return float(t)


def _kind(frame: Frame) -> tuple[bool, ...]:
    """A bare pose is no newer version of a picture."""
    return frame.color is None, frame.depth is None, frame.detections is None


def _segment(name: str) -> str:
    if name.strip(".") == "":
        raise InputError(f"{name!r} is not an id")
    return quote(name, safe="")


def _own_timezone() -> str:
    """UTC on a machine whose zone has no IANA name."""
    with contextlib.suppress(LookupError, ValueError):
        return known_zone(tzlocal.get_localzone_name() or "UTC")
    return "UTC"
