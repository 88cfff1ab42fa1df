"""Calling a session's perceiver, and going on without it where the session is live."""

import threading
from concurrent.futures import Future

from chronostream_memory.graph.inputs import Detection, Frame
from chronostream_service.config import SessionConfig
from chronostream_service.mapper import warm_up
from chronostream_service.perceiver import PerceiverRegistry, PerceptionError, Traits
from chronostream_service.shares import delegated, end_turn

PROBE_DEADLINE_S = 0.25


class PerceptionStep:
    """One session's. It never has more than one call under way."""

    def __init__(self, perceivers: PerceiverRegistry, live_deadline_s: float) -> None:
        self.perceivers = perceivers
        self._live_deadline_s = live_deadline_s
        self._overdue: Future[list[Detection]] | None = None

    def traits(self, config: SessionConfig) -> Traits | None:
        """None where the server perceives nothing for the session."""
        return self.perceivers.traits(config.perception)

    def perceive(self, frame: Frame, config: SessionConfig) -> list[Detection]:
        """Raises PerceptionError, under `live` pace also once the deadline has passed."""
        end_turn()  # A perceiver that works here takes it back, and one that is far away needs none.
        if config.pace == "every_frame":
            return self._call(frame, config)
        warm_up.wait_for_perceivers(self.perceivers.warm_up)  # Compiling must not cost the first frame.
        if self._overdue and not self._overdue.done():
            raise self._too_slow()
        # A perceiver that hung and then failed gets only a moment, or it would stall the stream each time.
        hung = self._overdue is not None and self._overdue.exception() is not None
        self._overdue = None
        call: Future[list[Detection]] = Future()
        threading.Thread(target=delegated(self._fulfil), args=(call, frame, config), daemon=True).start()
        try:
            return call.result(PROBE_DEADLINE_S if hung else self._live_deadline_s)
        except TimeoutError:
            self._overdue = call
            raise self._too_slow() from None

    def _call(self, frame: Frame, config: SessionConfig) -> list[Detection]:
        perceiver = self.perceivers.get(config.perception)
        return perceiver.perceive(frame, config.up, config.phrases) if perceiver else []

    def _fulfil(self, call: Future[list[Detection]], frame: Frame, config: SessionConfig) -> None:
        try:
            call.set_result(self._call(frame, config))
        except Exception as error:
            call.set_exception(error)

    def _too_slow(self) -> PerceptionError:
        return PerceptionError(
            f"Perception took more than {self._live_deadline_s:g} s. Use a faster perceiver or the "
            "`every_frame` pace, or raise CHRONOSTREAM_LIVE_DEADLINE_S."
        )
