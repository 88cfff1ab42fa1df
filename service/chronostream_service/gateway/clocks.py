"""Which capture times are believed. A late input always is, and each camera answers for its own clock."""

import time
from dataclasses import replace

import msgspec
from cachetools import LRUCache

from chronostream_client.wire.inputs import Frame
from chronostream_memory.graph import codec
from chronostream_memory.graph.profiles import CLOCK_LEAP_S, CLOCK_SKEW_S
from chronostream_service.access.session import SessionAccess
from chronostream_service.decoding import inbox
from chronostream_service.problems import ProblemError
from chronostream_service.store.values import Entry, Head, Table

MAX_AHEAD_S = 3600.0
"""Beyond the time that can have passed. A recording is sent faster than it was captured."""
UNIX_FROM_S, MILLISECONDS_FROM = 1e9, 1e11  # September 2001, and the year 5138.
OTHER_EPOCH_S = 20 * 365 * 86400.0
"""Two clocks this far apart count from different moments, as Unix time and the time since a boot do."""
CACHED_CAMERAS = 64


class CameraClock(msgspec.Struct, frozen=True, omit_defaults=True):
    t: float | None = None
    """Of its latest frame."""
    received_at: float = 0.0
    before: float | None = None
    """Of the frame before that one."""
    refused: float | None = None
    """Of its last frame, if that was refused."""

    def goes_back_to(self, t: float) -> bool:
        return self.t is not None and t < self.t - CLOCK_SKEW_S

    def after(self, t: float) -> "CameraClock":
        if self.t is None or self.goes_back_to(t):
            return CameraClock(t, time.time(), self.before if self.refused is None else self.refused)
        return CameraClock(max(t, self.t), time.time(), min(t, self.t))

    def is_outvoted_by(self, t: float) -> bool:
        """Whether its latest `t` was a stray: two frames agree with each other, and not with that one."""
        if self.t is None:
            return False
        if self.before is None:
            return self.refused is not None and 0 < t - self.refused < CLOCK_LEAP_S
        return self.before - CLOCK_SKEW_S <= t < (self.before + self.t) / 2


class Clocks:
    """One writer's view of a session's clocks. Its methods block, but a steady stream reads nothing."""

    def __init__(self, session: SessionAccess) -> None:
        self._session = session
        self._cameras: LRUCache[str, CameraClock] = LRUCache(CACHED_CAMERAS)
        self._session_t = session.head.clock
        """Other writers may have moved it on."""

    def time_frame(self, entry: Entry, frame: Frame) -> Entry:
        """Raises ProblemError for a time that is not believed."""
        clock, t = self._camera(frame.camera), frame.t
        if clock.t is None or not -CLOCK_SKEW_S <= t - clock.t <= MAX_AHEAD_S:
            head = self._session.current_head()
            _check_frame_time(head, frame.camera, clock, t)
            entry = replace(entry, sets_clock_back=head.clock == clock.t or not head.frames_stored)
        return replace(entry, t=t, note=(_key(frame.camera), codec.encode(clock.after(t))))

    def time_note(self, entry: Entry, t: float) -> Entry:
        """For what is not a frame. It may carry the session's clock on, but never by a leap."""
        if self._session_t is None or t > self._session_t + CLOCK_LEAP_S:
            head = self._session.current_head()
            check_time(head, t)
            self._session_t = head.clock
        leaps = self._session_t is not None and t > self._session_t + CLOCK_LEAP_S
        return entry if leaps else replace(entry, t=t)

    def stored(self, entry: Entry) -> None:
        if entry.note:
            self._cameras[entry.note[0]] = codec.decode(entry.note[1], CameraClock)
        if entry.t is not None and (
            self._session_t is None or entry.t > self._session_t or entry.sets_clock_back
        ):
            self._session_t = entry.t

    def refuse(self, frame: Frame, problem: ProblemError) -> None:
        """Remembers the time, which the next frame may second, and has the session warn once."""
        clock, key = self._camera(frame.camera), _key(frame.camera)
        self._cameras[key] = noted = msgspec.structs.replace(clock, refused=frame.t)
        if clock.refused is None:
            fault = inbox.wrap_command(inbox.ClockFault(frame.camera, problem.detail.removeprefix("t: ")))
            gateway, entry = self._session.gateway, Entry(fault, note=(key, codec.encode(noted)))
            gateway.store.append(self._session.id, entry, gateway.caps.without_waiting())

    def _camera(self, camera: str) -> CameraClock:
        if (key := _key(camera)) not in self._cameras:
            (stored,) = self._session.gateway.store.get(self._session.id, Table.RUNS, [key])
            self._cameras[key] = codec.decode(stored, CameraClock) if stored else CameraClock()
        return self._cameras[key]


def _key(camera: str) -> str:
    return f"camera:{camera}"


def check_time(head: Head, t: float) -> None:
    """For any input: it may be late by any time, but not from the future. Raises ProblemError."""
    if head.clock is None:
        if abs(t) >= MILLISECONDS_FROM:
            raise _jump(
                f"t: {t} is too large for a time in seconds. If it is in milliseconds, divide by 1000."
            )
    elif _leaps(t, head.clock, head.created_at):
        raise _jump(
            f"t: {t} is further ahead of the session's clock, {head.clock}, than time can have passed. Give "
            "capture times in seconds, on a clock that all devices share, such as Unix time."
        )


def _check_frame_time(head: Head, camera: str, clock: CameraClock, t: float) -> None:
    if clock.is_outvoted_by(t) and abs(t) < MILLISECONDS_FROM:
        return
    if clock.t is None:
        last_t, behind = head.clock, head.frames_stored > 0 and t < (head.clock or 0.0) - OTHER_EPOCH_S
    else:
        last_t, behind = clock.t, clock.goes_back_to(t)
    if behind:
        raise _jump(
            f"t: camera {camera!r} is at {t}, behind the {last_t} that its clock had reached. If the "
            "device has restarted, add the session's `as_of` to its times from now on, or use Unix time. "
            "To upload an earlier recording, give it a camera name of its own."
        )
    if clock.t is None or _leaps(t, clock.t, clock.received_at):
        check_time(head, t)


def _leaps(t: float, last_t: float, since: float) -> bool:
    now = time.time()
    # Recordings of two past days may be sent in one minute.
    latest = max(last_t + max(0.0, now - since), now if last_t >= UNIX_FROM_S else last_t)
    return t > latest + MAX_AHEAD_S


def _jump(detail: str) -> ProblemError:
    return ProblemError(422, "clock_jump", detail)
