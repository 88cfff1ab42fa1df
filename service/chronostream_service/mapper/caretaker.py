"""A mapper's share of the store's upkeep, on threads of its own, so that no fold waits for a blob."""

import logging
import time
from concurrent.futures import ThreadPoolExecutor

from chronostream_service import metrics
from chronostream_service.history.upkeep import tend
from chronostream_service.store.interface import Store
from chronostream_service.store.values import StoreError, Upkeep

SESSIONS_AT_ONCE = 8
TURN_S = 5.0
"""Of one session's, after which the others have theirs."""
CLAIM_S = 15.0
"""Also how long a failed turn waits to be tried again."""

log = logging.getLogger(__name__)


def take_turns(store: Store) -> bool:
    """Whether more sessions may be waiting."""
    claims = store.claim_upkeep(CLAIM_S, SESSIONS_AT_ONCE)
    with ThreadPoolExecutor(SESSIONS_AT_ONCE, "upkeep") as threads:
        finished = list(threads.map(lambda claim: _take_turn(store, claim), claims))
    return len(claims) == SESSIONS_AT_ONCE or not all(finished)


def _take_turn(store: Store, claim: Upkeep) -> bool:
    """False if it is to go on at once."""
    try:
        if not tend(store, claim.rank, time.monotonic() + TURN_S):
            store.request_upkeep(claim.rank)
            return False
        store.finish_upkeep(claim)
    except StoreError as error:
        metrics.STORE_ERRORS.inc()
        log.warning("%s", error, extra={"session": claim.session})
    return True
