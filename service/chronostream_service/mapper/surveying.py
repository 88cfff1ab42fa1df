"""Having a keyframe searched for furnishings while it is segmented. A session can always go on without."""

import threading
import time
from concurrent.futures import Future, wait

from chronostream_memory.graph.inputs import Detection, Frame
from chronostream_service import metrics
from chronostream_service.config import SessionConfig
from chronostream_service.perceiver import Perceiver, PerceiverRegistry, PerceptionError
from chronostream_service.shares import delegated

SKIP_AFTER_S = 0.25
"""A live frame that has waited so long, with more behind it, is not surveyed."""
LIVE_WAIT_S = 1.0
RETRY_S = 30.0


class SurveyStep:
    """One session's. It never has more than one call under way."""

    def __init__(self, perceivers: PerceiverRegistry) -> None:
        self._perceivers = perceivers
        self._call: Future[list[Detection]] | None = None
        self._is_wanted = False
        self._wait_s: float | None = None
        self._has_answered = False
        self._retry_at = 0.0
        self.warning: str | None = None

    def begin(self, frame: Frame, config: SessionConfig, late_s: float) -> None:
        is_busy = self._call is not None and not self._call.done()
        if is_busy or frame.color is None or late_s > SKIP_AFTER_S or time.monotonic() < self._retry_at:
            return
        if surveyor := self._perceivers.surveyor():
            # A first call may have to download the model, so a live session does not wait for it.
            self._wait_s = LIVE_WAIT_S * self._has_answered if config.pace == "live" else None
            self._call, self._is_wanted = Future(), True
            arguments = self._call, surveyor, frame, config
            threading.Thread(
                target=delegated(self._fulfil), args=arguments, name="survey", daemon=True
            ).start()

    def finish(self) -> list[Detection] | None:
        """What the call that was just begun found. None where there was none, or it failed or is too slow."""
        call, is_wanted, self._is_wanted = self._call, self._is_wanted, False
        if not (call and is_wanted and wait([call], self._wait_s).done):
            return None
        return None if isinstance(call.exception(), PerceptionError) else call.result()

    def _fulfil(
        self, call: Future[list[Detection]], surveyor: Perceiver, frame: Frame, config: SessionConfig
    ) -> None:
        try:
            with metrics.STAGES.labels("survey").time():
                found = surveyor.perceive(frame, config.up, ())
        except PerceptionError as error:
            self.warning = f"Dark chairs, doors, windows and what is built in may be missed. {error}"
            self._has_answered, self._retry_at = False, time.monotonic() + RETRY_S
            call.set_exception(error)
        except Exception as error:
            call.set_exception(error)
        else:
            self.warning, self._has_answered = None, True
            call.set_result(found)
