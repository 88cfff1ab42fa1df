"""The thread that serves one leased session. With one each, no session can keep the others waiting."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import closing, nullcontext, suppress

from chronostream_memory.graph import codec
from chronostream_memory.preemption import yield_point
from chronostream_service import metrics
from chronostream_service.decoding.forget import Forget
from chronostream_service.forgetting.rewrite import forget
from chronostream_service.mapper.fold import SessionFold
from chronostream_service.mapper.frame_budget import FrameBudget
from chronostream_service.mapper.naming import NamingInterrupted, NamingStep
from chronostream_service.mapper.perceiving import PerceptionStep
from chronostream_service.mapper.read_ahead import read_ahead
from chronostream_service.perceiver import PerceiverRegistry, PerceptionError
from chronostream_service.settings import MIB, Settings
from chronostream_service.shares import Claim, end_turn
from chronostream_service.store.interface import Store
from chronostream_service.store.values import (
    Head,
    Lease,
    LeaseLost,
    SessionGone,
    StoreError,
    Waiting,
)

BATCH_INPUTS = 32
BATCH_BYTES = 4 * MIB
COMMIT_EVERY_S = 0.05
MAX_ATTEMPTS = 4
RETRY_S = 0.5
CATCH_UP_RETRY_S = 2.0

log = logging.getLogger(__name__)

# Suspect inputs take turns, so that one which kills the process does not cast blame on another session's.
_QUARANTINE = threading.Lock()


class _Rewritten(Exception):
    """The stored session is no longer the one that the fold holds."""


class Worker(threading.Thread):
    def __init__(
        self,
        store: Store,
        lease: Lease,
        claim: Claim,
        budget: FrameBudget,
        perceivers: PerceiverRegistry,
        settings: Settings,
        on_exit: Callable[["Worker"], None],
    ) -> None:
        super().__init__(name=f"session-{lease.session}", daemon=True)
        self.lease = lease
        self._idle_since: float | None = None
        self._store = store
        self._claim, self._budget = claim, budget
        self._perception = PerceptionStep(perceivers, settings.live_deadline_s)
        self._naming = NamingStep(perceivers, self.wake)
        self._settings = settings
        self._on_exit = on_exit
        self._woken = threading.Event()
        self._leaving = threading.Event()
        self._started_at = time.time()
        self._committed_at = 0.0
        self._attempts = 0
        self._faults_in_a_row = 0

    @property
    def idle_s(self) -> float:
        since = self._idle_since
        return 0.0 if since is None else time.monotonic() - since

    @property
    def is_leaving(self) -> bool:
        return self._leaving.is_set()

    def wake(self) -> None:
        self._woken.set()

    def leave(self) -> None:
        """It commits what it has done, and gives the session up."""
        self._leaving.set()
        self._woken.set()

    def run(self) -> None:
        try:
            with closing(self._claim), self._claim.working():
                self._serve_through_faults()
            metrics.LEASE_CHANGES.labels("released").inc()
        except (LeaseLost, SessionGone):
            metrics.LEASE_CHANGES.labels("lost").inc()
        finally:
            self._naming.close()
            with suppress(StoreError):
                self._store.release(self.lease)
            self._on_exit(self)

    def _serve_through_faults(self) -> None:
        input_not_at_fault = False
        while not self._leaving.is_set():
            try:
                return self._serve(input_not_at_fault)
            except (LeaseLost, SessionGone):
                raise
            except _Rewritten:
                input_not_at_fault, self._faults_in_a_row = False, 0
            except (StoreError, codec.FormatError) as error:
                metrics.STORE_ERRORS.inc()
                log.warning("Will reload the session: %s", error, extra={"session": self.lease.session})
                input_not_at_fault = True
                self._leaving.wait(RETRY_S if isinstance(error, StoreError) else self._settings.lease_s)
            except NamingInterrupted:
                input_not_at_fault = True
                self._leaving.wait(RETRY_S)
            except Exception:
                log.exception("An input stopped the fold.", extra={"session": self.lease.session})
                input_not_at_fault, self._faults_in_a_row = False, self._faults_in_a_row + 1
                # A fault that setting the input aside has not cured must not spin.
                if self._faults_in_a_row > MAX_ATTEMPTS:
                    self._leaving.wait(self._settings.lease_s)
        return None

    def _serve(self, input_not_at_fault: bool) -> None:
        """`input_not_at_fault`: the last attempt failed through no fault of its input."""
        if (head := self._store.head(self.lease.session)) is None:
            raise SessionGone(self.lease.session)
        yield_point()
        fold = SessionFold(self._store, head, self._perception, self._naming, self._settings.max_objects)
        self._attempts = head.attempts
        if input_not_at_fault:
            self._commit(fold, attempts=0)
        # Whatever stopped the last attempt is somewhere in one batch. Taken singly, it will show itself.
        suspects_until = head.applied + BATCH_INPUTS if self._attempts else 0
        while not self._leaving.is_set():
            self._woken.clear()
            yield_point()
            try:
                with _QUARANTINE if self._attempts > 1 else nullcontext():
                    more = self._take_turn(fold, 1 if fold.applied < suspects_until else BATCH_INPUTS)
            except PerceptionError:
                self._commit(fold, attempts=0)
                end_turn()
                self._leaving.wait(2 * RETRY_S)
                continue
            if not more and not self._catch_up_or_rest(fold):
                return

    def _catch_up_or_rest(self, fold: SessionFold) -> bool:
        """With the inbox empty. Whether there is cause to go on."""
        if not fold.views_kept:
            return self._rest(self._settings.idle_s)
        # While the perceiver is away, new frames try it. Only a stream that has paused needs to be tried for.
        if fold.can_catch_up or not self._rest(CATCH_UP_RETRY_S):
            self._catch_up(fold)
        return True

    def _catch_up(self, fold: SessionFold, attempts: int = 0) -> None:
        yield_point()
        fold.catch_up(lambda: self._commit(fold, attempts), self._budget)
        self._commit(fold, attempts)

    def _rest(self, limit_s: float) -> bool:
        """Whether there is cause to go on."""
        end_turn()
        self._idle_since = None if self._naming.is_busy else time.monotonic()
        woken = self._leaving.is_set() or self._woken.wait(limit_s)
        self._idle_since = None
        return woken or self._naming.is_busy

    def _take_turn(self, fold: SessionFold, max_inputs: int) -> bool:
        """Whether more inputs wait."""
        head, batch = self._store.fetch(self.lease, max_inputs, BATCH_BYTES)
        if head.commits != fold.commits:
            raise LeaseLost(head.id)
        fold.take_config(head)
        if not batch:
            return fold.take_namings() and self._commit(fold, attempts=0) > 0
        fold.begin_turn(head)
        self._committed_at = time.monotonic()
        if head.attempts > MAX_ATTEMPTS:
            log.error("An input was set aside.", extra={"session": head.id})
            fold.set_aside(batch[0])
        else:
            self._consume(fold, head, batch)
        return self._commit(fold, attempts=0) > 0

    def _consume(self, fold: SessionFold, head: Head, batch: list[Waiting]) -> None:
        def publish() -> None:
            if fold.consumed:
                self._commit(fold, attempts=1)

        for position, opened in enumerate(read_ahead(batch), head.applied + 1):
            yield_point()
            if self._leaving.is_set():
                return
            if isinstance(opened.message, Forget):
                while fold.can_catch_up and not self._leaving.is_set():
                    self._catch_up(fold, attempts=1)
                self._await_names(fold)
                if self._leaving.is_set():  # The next mapper finishes the naming, and then this.
                    return
                if opened.message.label and self._naming.is_busy:
                    raise PerceptionError(self._naming.failure)
                fold.drop_kept_views()  # Nobody knows what those show.
                self._commit(fold, attempts=head.attempts if position == head.applied + 1 else 1)
                forget(self._store, self.lease, opened.waiting, opened.message, self._settings.max_objects)
                raise _Rewritten
            if time.monotonic() - self._committed_at > COMMIT_EVERY_S:
                publish()
            waited_s = time.time() - max(opened.waiting.received_us / 1e6, self._started_at)
            late_s = waited_s if position < head.appended else 0.0
            with self._budget.holding(opened.decoded_bytes):
                if self._leaving.is_set():
                    return
                fold.consume(opened, late_s=late_s, before_perception=publish)

    def _await_names(self, fold: SessionFold) -> None:
        """A person who is not named yet would escape a request to forget people."""
        while self._naming.is_busy and not (self._naming.failure or self._leaving.is_set()):
            self._woken.wait(RETRY_S)
            self._woken.clear()
            fold.take_namings()

    def _commit(self, fold: SessionFold, attempts: int) -> int:
        consumed = fold.consumed
        with metrics.STAGES.labels("commit").time():
            commit = fold.take_commit(attempts)
            end_turn(briefly=True)
            waiting = self._store.commit(self.lease, commit)
        self._attempts, self._committed_at = attempts, time.monotonic()
        if consumed:
            self._faults_in_a_row = 0
        for done in consumed:
            metrics.LAG.observe(time.time() - done.received_us / 1e6)
        return waiting
