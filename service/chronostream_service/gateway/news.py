"""The events and warnings that a stream has yet to tell its client."""

import bisect

from chronostream_client.wire.stream import Events, StreamWarning
from chronostream_service.access.session import SessionAccess
from chronostream_service.access.warnings import standing_warnings
from chronostream_service.gateway.replies import WireConverter
from chronostream_service.history.layout import Progress

EVENTS_PER_MESSAGE = 200


class News:
    def __init__(self, session: SessionAccess, after: int | None) -> None:
        self._session = session
        self._after = Progress.of(session.head.progress).last_event if after is None else after
        self._warned: set[str] = set()

    def gather(self) -> list[Events | StreamWarning]:
        """Blocks. A warning is told once, and again only if it has ceased in between."""
        session = self._session
        progress = Progress.of((head := session.current_head()).progress)
        if progress.last_event > self._after:
            progress = Progress.of(session.lasting_head().progress)
        messages: list[Events | StreamWarning] = []
        if progress.last_event > self._after and "read" in session.scopes:
            past = session.gateway.histories.past(session.id, progress)
            every = past.events()
            unread = every[bisect.bisect_right(every, self._after, key=lambda event: event.id) :]
            events = list(map(WireConverter(past.now).event, unread))
            # Those of an origin that is not aligned are left out, but its watchers are still to be woken.
            for first in range(0, max(len(events), 1), EVENTS_PER_MESSAGE):
                messages.append(Events(events=events[first : first + EVENTS_PER_MESSAGE]))
            self._after = progress.last_event
        for notice in (warnings := standing_warnings(head, session.gateway.settings)):
            if notice.code not in self._warned:
                messages.append(StreamWarning(code=notice.code, message=notice.message))
        self._warned = {notice.code for notice in warnings}
        return messages
