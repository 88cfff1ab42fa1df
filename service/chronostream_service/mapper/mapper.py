"""Which sessions a mapper holds: it claims ready ones, renews its leases, and shares with its peers."""

import logging
import secrets
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress
from operator import attrgetter

from chronostream_service import metrics
from chronostream_service.mapper import caretaker, warm_up
from chronostream_service.mapper.frame_budget import FrameBudget
from chronostream_service.mapper.worker import Worker
from chronostream_service.perceiver import PerceiverRegistry
from chronostream_service.settings import Settings
from chronostream_service.shares import Shares
from chronostream_service.store.interface import Store
from chronostream_service.store.values import Signal, StoreError

RENEWALS_PER_LEASE = 5
DEFER_S = 0.05
"""How long a mapper holds back from a claim, for each session that it has more than a peer."""
MAX_DEFER_S = 0.5
EXPIRIES_PER_SWEEP = 100
STOP_TIMEOUT_S = 5.0

log = logging.getLogger(__name__)


class Mapper:
    def __init__(
        self, store: Store, shares: Shares, perceivers: PerceiverRegistry, settings: Settings
    ) -> None:
        self._store = store
        self._shares = shares
        self._perceivers = perceivers
        self._settings = settings
        self._name = secrets.token_hex(8)
        self._tick_s = settings.lease_s / RENEWALS_PER_LEASE
        self._lock = threading.Lock()
        self._workers: dict[str, Worker] = {}
        self._budgets: defaultdict[str, FrameBudget] = defaultdict(FrameBudget)
        self._least_peer_load: int | None = None
        self._renewed_at = time.monotonic()
        self._claimable = threading.Event()
        self._stopping = threading.Event()
        self._stopped = threading.Event()
        self._loops: list[threading.Thread] = []

    @property
    def is_ready(self) -> bool:
        """Whether its leases are being renewed."""
        return not self._stopping.is_set() and time.monotonic() - self._renewed_at < self._settings.lease_s

    def start(self) -> None:
        self._store.watch(self._on_signal, ("ready", "input", "deleted"))
        warm_up.start(self._perceivers.warm_up)
        steps = (self._claim_all, self._stopping), (self._renew, self._stopped), (self._sweep, self._stopping)
        for step, until in *steps, (self._tend, self._stopping):
            self._loops.append(threading.Thread(target=self._repeat, args=(step, until), daemon=True))
            self._loops[-1].start()

    def stop(self) -> None:
        """Hands its sessions over at once, so that no peer has to wait for a lease to run out."""
        claiming, renewing, *_ = self._loops
        self._stopping.set()
        self._claimable.set()
        claiming.join()
        workers, deadline = self._held(), time.monotonic() + STOP_TIMEOUT_S
        for worker in workers:
            worker.leave()
        for worker in workers:
            worker.join(max(0.0, deadline - time.monotonic()))
        self._stopped.set()
        renewing.join()
        with suppress(StoreError):
            for worker in self._held():
                self._store.release(worker.lease)
            self._store.renew(self._name, (), 0)

    def _held(self) -> list[Worker]:
        with self._lock:
            return list(self._workers.values())

    def _staying(self) -> list[Worker]:
        return [worker for worker in self._held() if not worker.is_leaving]

    def _on_signal(self, signal: Signal, session: str) -> None:
        worker = self._workers.get(session)
        if signal == "unknown":
            for held in self._held():
                held.wake()
        elif worker and signal == "input":
            worker.wake()
        elif worker and signal == "deleted":
            worker.leave()
        elif signal == "ready":
            self._claimable.set()

    def _repeat(self, step: Callable[[], None], until: threading.Event) -> None:
        while not until.is_set():
            try:
                step()
            except StoreError as error:
                metrics.STORE_ERRORS.inc()
                log.warning("%s", error)
                until.wait(self._tick_s)
            except Exception:
                log.exception("The mapper met a fault, and goes on.")
                until.wait(self._tick_s)

    def _renew(self) -> None:
        workers = self._held()
        lost = self._store.renew(self._name, [worker.lease for worker in workers], self._settings.lease_s)
        self._renewed_at = time.monotonic()
        for worker in workers:
            if worker.lease in lost:
                worker.leave()
        peers = [load for name, load in self._store.mappers().items() if name != self._name]
        self._least_peer_load = min(peers, default=None)
        if len(workers) >= self._settings.max_leases or self._surplus() > 1:
            self._make_room(workers)
        self._stopped.wait(self._tick_s)

    def _surplus(self) -> int:
        return 0 if self._least_peer_load is None else len(self._workers) - self._least_peer_load

    def _make_room(self, workers: list[Worker]) -> None:
        """Gives up the sessions that are quiet, or else the longest held of the tenant with the most."""
        counts = Counter(worker.lease.tenant for worker in workers)
        quiet = [worker for worker in workers if worker.idle_s > self._tick_s]
        for worker in quiet or sorted(workers, key=lambda worker: -counts[worker.lease.tenant])[:1]:
            worker.leave()

    def _claim_all(self) -> None:
        self._claimable.clear()
        while self._claim():
            pass
        if not self._stopping.is_set():
            self._claimable.wait(self._tick_s)

    def _tend(self) -> None:
        if not caretaker.take_turns(self._store):
            self._stopping.wait(self._tick_s)

    def _sweep(self) -> None:
        expired = self._store.delete_expired(EXPIRIES_PER_SWEEP)
        self._store.purge()
        if expired < EXPIRIES_PER_SWEEP:
            self._stopping.wait(self._tick_s)

    def _claim(self) -> bool:
        if self._stopping.wait(min(MAX_DEFER_S, DEFER_S * max(0, self._surplus()))):
            return False
        # With its renewals overdue, it would only take its own sessions away from itself.
        if not self.is_ready:
            return False
        held, richest, skipped = self._staying(), None, set[str]()
        if len(self._workers) >= self._settings.max_leases:
            # A tenant with fewer sessions here takes a place from the one with the most.
            counts = Counter(worker.lease.tenant for worker in held)
            richest, most = max(counts.items(), key=lambda item: item[1], default=(None, 0))
            if most < 2:
                return False
            skipped = {tenant for tenant, count in counts.items() if count + 1 >= most}
            skipped |= {worker.lease.tenant for worker in self._held() if worker.is_leaving}
        if (lease := self._store.claim(self._settings.lease_s, skipped)) is None:
            return False
        if richest is not None:
            max(
                (worker for worker in held if worker.lease.tenant == richest), key=attrgetter("idle_s")
            ).leave()
        claim = self._shares.claim(lease.tenant, "stream")
        worker = Worker(
            self._store,
            lease,
            claim,
            self._budgets[lease.tenant],
            self._perceivers,
            self._settings,
            self._on_exit,
        )
        with self._lock:
            if former := self._workers.get(lease.session):
                former.leave()
            self._workers[lease.session] = worker
            metrics.LEASES.set(len(self._workers))
        metrics.LEASE_CHANGES.labels("claimed").inc()
        worker.start()
        return True

    def _on_exit(self, worker: Worker) -> None:
        with self._lock:
            if self._workers.get(worker.lease.session) is worker:
                del self._workers[worker.lease.session]
            metrics.LEASES.set(len(self._workers))
        self._claimable.set()
