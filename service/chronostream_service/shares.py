"""Sharing one process's interpreter among tenants.

Python runs one thread at a time, and deals its time out by threads. So each kind of each tenant's work has
a share, which remembers how much it has had lately. At the memory's yield points, work stands aside while
that of a lighter share is under way, and takes turns with the other long work of its own. Nothing waits
for an idle process.
"""

import math
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Literal, ParamSpec, TypeAlias

from chronostream_memory.preemption import preemptible

Kind: TypeAlias = Literal["stream", "read", "act", "manage"]
"""A ticket's scopes, and what needs the key. Folding is part of `stream`."""

NOBODY = ""
"""The tenant of health checks, and of callers that are yet to be identified."""

REMEMBERED_S = 2.0
"""Use fades by 1/e in this time."""
NEGLIGIBLE_S = 0.05
"""A share that weighs less stands aside for none."""
LIGHTER = 0.8
"""Shares that are nearer in weight than this run side by side."""
CLAIM_S = 0.03
"""Work that has not been heard of for this long is taken to be waiting, and none stands aside for it."""
LOOK_EVERY_S = 0.0002
BREATHE_EVERY_S, BREATH_S = 0.001, 0.00005
"""NumPy lets go of the interpreter for an instant at a time, which keeps Python from ever forcing a switch.
So heavy work sleeps now and then, or another tenant's request could wait long to make its claim."""
COMPANY_S = 1.0
"""It does so only for this long after another tenant was heard of."""
LONG_S = 0.002
"""Of CPU time. Work that has had more takes turns."""
TURN_S = 0.02
LOST_TURN_S = 0.1
"""A turn passes on after this long without a yield point."""
LONGEST_STEP_S = 0.05
"""Of CPU time between yield points. More is a model's call or a kernel's compiling, and no reason to stop."""
SWITCH_INTERVAL_S = 0.0005
"""For `sys.setswitchinterval`: how long new work waits for the interpreter, before it can make its claim."""

P = ParamSpec("P")


class _Use:
    def __init__(self) -> None:
        self._seconds, self._at = 0.0, 0.0

    def is_recent(self, now: float) -> bool:
        return now - self._at < COMPANY_S

    def seconds(self, now: float) -> float:
        return self._seconds * math.exp((self._at - now) / REMEMBERED_S)

    def add(self, seconds: float, now: float) -> None:
        self._seconds, self._at = self.seconds(now) + seconds, now


class _Share:
    def __init__(self, tenants_use: _Use, turns: int) -> None:
        self.uses = _Use(), tenants_use
        self.turns = turns
        self.in_turn: dict[Work, float] = {}
        """When each was last heard of."""
        self.line, self.short_line = threading.Lock(), threading.Lock()
        """For long work, and for the rest. Only the work at a line's head is woken to look again."""

    def weight_s(self, now: float) -> float:
        """Its tenant's whole use counts too, so that nothing is gained by spreading over the kinds."""
        return self.uses[0].seconds(now) + self.uses[1].seconds(now)


class Shares:
    """One for a process. Safe from any thread."""

    def __init__(self) -> None:
        self.changed = threading.Condition(threading.Lock())
        self._tenants: dict[str, _Use] = {}
        self._shares: dict[tuple[str, Kind], _Share] = {}
        self._claims: dict[Claim, float] = {}
        """When each was last renewed."""

    def claim(self, tenant: str, kind: Kind) -> "Claim":
        with self.changed:
            if (tenant, kind) not in self._shares:
                # Folds and perception are mostly kernels, which leave the interpreter free.
                turns = max(2, os.cpu_count() or 1) if kind == "stream" else 1
                self._shares[tenant, kind] = _Share(self._tenants.setdefault(tenant, _Use()), turns)
            return Claim(self, self._shares[tenant, kind])

    def settle(self, claim: "Claim", cpu_s: float, *, renew: bool) -> None:
        """A claim costs the time for which it could keep others aside, or its CPU time if that is more."""
        now = time.monotonic()
        claimed_s = min(now - self._claims.pop(claim, now), CLAIM_S)
        for use in claim.share.uses:
            use.add(max(claimed_s, cpu_s), now)
        if renew:
            self._claims[claim] = now
        else:
            self.changed.notify_all()

    def has_company(self, share: _Share) -> bool:
        now, own = time.monotonic(), share.uses[1]
        return any(use is not own and use.is_recent(now) for use in self._tenants.values())

    def aside_s(self, share: _Share) -> float:
        """For how long, at most, lighter shares' present claims hold."""
        now = time.monotonic()
        if (weight_s := share.weight_s(now)) < NEGLIGIBLE_S:
            return 0.0
        for claim, renewed_at in reversed(self._claims.items()):
            if (left_s := renewed_at + CLAIM_S - now) <= 0:
                break
            if claim.share is not share and claim.share.weight_s(now) < LIGHTER * weight_s:
                return left_s
        return 0.0


class Claim:
    """That a request or a session has work under way, on whichever thread. It lapses unless renewed."""

    def __init__(self, shares: Shares, share: _Share) -> None:
        self.shares, self.share = shares, share

    @property
    def is_light(self) -> bool:
        return self.share.weight_s(time.monotonic()) < NEGLIGIBLE_S

    @property
    def must_stand_aside(self) -> bool:
        with self.shares.changed:
            return self.shares.aside_s(self.share) > 0

    def renew(self) -> None:
        with self.shares.changed:
            self.shares.settle(self, 0.0, renew=True)

    def drop(self) -> None:
        """On ending, or before waiting for something else."""
        with self.shares.changed:
            self.shares.settle(self, 0.0, renew=False)

    close = drop

    @contextmanager
    def working(self, check: Callable[[float], None] | None = None) -> Iterator[None]:
        """Runs this thread under it, and leaves it renewed.

        `check` is given the CPU time so far at yield points, and may raise to stop the work.
        """
        _THREAD.work = work = Work(self)
        try:
            work.on_yield()
            work.check = check  # Only now: work that has no yield points is never stopped.
            with preemptible(work.on_yield):
                yield
        finally:
            _THREAD.work = None
            work.end_turn(renew=True)


class Work:
    """What one thread does under a claim."""

    def __init__(self, claim: Claim) -> None:
        self._claim, self._shares, self._share = claim, claim.shares, claim.share
        self.check: Callable[[float], None] | None = None
        self._paid_cpu_s, self._used_s = time.thread_time(), 0.0
        self._look_at = self._turn_ends_at = self._breathe_at = 0.0

    def on_yield(self) -> None:
        if (now := time.monotonic()) < self._look_at:
            return
        with self._shares.changed:
            self._pay(renew=True)
            if self in self._share.in_turn:
                self._share.in_turn[self] = now
                is_over = now > self._turn_ends_at and self._share.line.locked()
                must_wait = is_over or self._shares.aside_s(self._share) > 0
            elif not (must_wait := (self._is_long and self._share.line.locked()) or self._barred_s() > 0):
                self._take_turn()
            must_breathe = self._is_long and now > self._breathe_at and self._shares.has_company(self._share)
        if must_wait:
            self._wait()
        elif must_breathe:
            self._breathe_at = now + BREATHE_EVERY_S
            time.sleep(BREATH_S)
        self._look_at = time.monotonic() + LOOK_EVERY_S
        if self.check:
            self.check(self._used_s)

    def end_turn(self, *, renew: bool = False) -> None:
        self._look_at = 0.0
        with self._shares.changed:
            self._pay(renew=renew)
            if self._share.in_turn.pop(self, None):
                self._shares.changed.notify_all()

    def _wait(self) -> None:
        self.end_turn()
        with self._share.line if self._is_long else self._share.short_line, self._shares.changed:
            while (wait_s := self._barred_s()) > 0:
                self._shares.changed.wait(wait_s)
            self._shares.settle(self._claim, 0.0, renew=True)
            self._take_turn()

    def _barred_s(self) -> float:
        return self._shares.aside_s(self._share) or (self._no_turn_s() if self._is_long else 0.0)

    def _take_turn(self) -> None:
        if self._is_long:
            self._share.in_turn[self] = now = time.monotonic()
            self._turn_ends_at = now + TURN_S

    @property
    def _is_long(self) -> bool:
        return self._used_s > LONG_S

    def _no_turn_s(self) -> float:
        now = time.monotonic()
        left_s = [left for heard in self._share.in_turn.values() if (left := heard + LOST_TURN_S - now) > 0]
        return min(left_s) if len(left_s) >= self._share.turns else 0.0

    def new_claim(self) -> Claim:
        return Claim(self._shares, self._share)

    def _pay(self, *, renew: bool) -> None:
        paid_s, self._paid_cpu_s = self._paid_cpu_s, time.thread_time()
        self._used_s += min(self._paid_cpu_s - paid_s, LONGEST_STEP_S)
        self._shares.settle(self._claim, self._paid_cpu_s - paid_s, renew=renew)


class _Thread(threading.local):
    work: Work | None = None


_THREAD = _Thread()


def end_turn(*, briefly: bool = False) -> None:
    """Before this thread waits for something else. Its next yield point takes another.

    For a brief wait, as on the store, it keeps its claim.
    """
    if work := _THREAD.work:
        work.end_turn(renew=briefly)


def delegated(target: Callable[P, None]) -> Callable[P, None]:
    """For a thread that this one starts, so that it runs under the same share."""
    if (work := _THREAD.work) is None:
        return target
    claim = work.new_claim()

    def run(*args: P.args, **kwargs: P.kwargs) -> None:
        with closing(claim), claim.working():
            target(*args, **kwargs)

    return run
