"""A gateway's threads. They are its loop's default executor, so every `asyncio.to_thread` comes here.

Each kind of a tenant's work has a lane with threads of its own, in which its sessions take turns.
"""

import asyncio
import functools
import inspect
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, ParamSpec, TypeVar

from fastapi.routing import APIRoute

from chronostream_service import metrics
from chronostream_service.access.callers import CALLER, Caller
from chronostream_service.http.disconnects import CallerLeft
from chronostream_service.problems import ProblemError
from chronostream_service.shares import NOBODY, Shares

MAX_THREADS = 1024
THREADS_PER_LANE = 32
THREADS_PER_SESSION = 8
"""In one lane."""
STARTS_AT_ONCE = 2
START_S = 0.002
"""A job that has run longer no longer counts as starting. Each job that ends puts work on the loop, which
serves all in the order of their coming, so a lane must not end many at once."""
MAX_QUEUED_S = 30.0

P = ParamSpec("P")
T = TypeVar("T")

_MAY_NEST: ContextVar[bool] = ContextVar("may_nest", default=False)


class _Stopped(Exception):
    """Raised at a yield point. Work would take a ProblemError for a fault of one input, and go on."""

    def __init__(self, problem: ProblemError) -> None:
        self.problem = problem


@dataclass(eq=False)
class _Job:
    caller: Caller
    session: str
    call: Callable[[], Any]
    future: "Future[Any]"
    since: float
    """When it was queued, and then when it started."""


class _Lane:
    def __init__(self) -> None:
        self.waiting: dict[str, deque[_Job]] = {}
        """By session, the one whose turn it is first."""
        self.running: list[_Job] = []
        self.timer: asyncio.TimerHandle | None = None

    def is_starting_enough(self) -> bool:
        latest = self.running[-STARTS_AT_ONCE:]
        return len(latest) == STARTS_AT_ONCE and time.monotonic() < latest[0].since + START_S

    def next(self) -> _Job | None:
        if len(self.running) >= THREADS_PER_LANE:
            return None
        threads = Counter(job.session for job in self.running)
        session = next((each for each in self.waiting if threads[each] < THREADS_PER_SESSION), None)
        if session is None:
            return None
        job = (jobs := self.waiting.pop(session)).popleft()
        if jobs:
            self.waiting[session] = jobs
        return job


class FairThreads(ThreadPoolExecutor):
    """`submit` is for the event loop alone."""

    def __init__(self, shares: Shares, max_work_s: float) -> None:
        super().__init__(MAX_THREADS, "request")
        self._shares = shares
        self._max_work_s = max_work_s
        self._lanes: defaultdict[tuple[str, str, bool], _Lane] = defaultdict(_Lane)

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> "Future[T]":
        caller = CALLER.get(None) or Caller(self._shares, NOBODY)
        job = _Job(caller, caller.session, functools.partial(fn, *args, **kwargs), Future(), time.monotonic())
        lane = self._lanes[caller.tenant, caller.kind, _MAY_NEST.get()]
        lane.waiting.setdefault(job.session, deque()).append(job)
        self._dispatch(lane)
        if not (job.future.running() or job.future.done()):
            caller.claim.drop()
        return job.future

    def _dispatch(self, lane: _Lane) -> None:
        loop = asyncio.get_running_loop()
        while lane.waiting:
            if lane.is_starting_enough():
                lane.timer = lane.timer or loop.call_later(START_S, self._on_timer, lane)
                return
            if (job := lane.next()) is None:
                return
            if not job.future.set_running_or_notify_cancel():
                continue
            if time.monotonic() > job.since + MAX_QUEUED_S:
                metrics.WORK_STOPPED.labels("queued").inc()
                detail = f"This tenant's other requests kept this one waiting {MAX_QUEUED_S:g} s. Send fewer."
                job.future.set_exception(ProblemError(503, "overloaded", detail, {"Retry-After": "5"}))
                continue
            job.since = time.monotonic()
            lane.running.append(job)
            super().submit(self._run, loop, lane, job)

    def _on_timer(self, lane: _Lane) -> None:
        lane.timer = None
        self._dispatch(lane)

    def _run(self, loop: asyncio.AbstractEventLoop, lane: _Lane, job: _Job) -> None:
        try:
            with job.caller.claim.working(functools.partial(self._check, job.caller)):
                ending = functools.partial(job.future.set_result, job.call())
        except _Stopped as stopped:
            ending = functools.partial(job.future.set_exception, stopped.problem)
        except BaseException as error:
            ending = functools.partial(job.future.set_exception, error)
        loop.call_soon_threadsafe(self._finish, lane, job, ending)

    def _finish(self, lane: _Lane, job: _Job, ending: Callable[[], None]) -> None:
        ending()
        if job.caller.has_left:
            job.caller.claim.drop()
        lane.running.remove(job)
        self._dispatch(lane)

    def _check(self, caller: Caller, used_s: float) -> None:
        if caller.has_left:
            metrics.WORK_STOPPED.labels("caller_left").inc()
            raise _Stopped(CallerLeft())
        if used_s > self._max_work_s:
            metrics.WORK_STOPPED.labels("too_costly").inc()
            detail = (
                f"This needs more than {self._max_work_s:g} s of a core. Ask about fewer things at once, "
                "or raise CHRONOSTREAM_MAX_WORK_S."
            )
            raise _Stopped(ProblemError(422, "too_costly", detail))


async def to_nesting_thread(work: Callable[[], T]) -> T:
    """For work that waits on the loop, and so on other threads. In their lane it could hold them all."""
    token = _MAY_NEST.set(True)

    def outermost() -> T:
        _MAY_NEST.set(False)
        return work()

    try:
        return await asyncio.to_thread(outermost)
    finally:
        _MAY_NEST.reset(token)


class FairRoute(APIRoute):
    """FastAPI would run a plain function on threads that all tenants share."""

    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        @functools.wraps(endpoint)
        async def in_thread(**arguments: Any) -> Any:
            return await asyncio.to_thread(endpoint, **arguments)

        super().__init__(path, endpoint if inspect.iscoroutinefunction(endpoint) else in_thread, **options)
