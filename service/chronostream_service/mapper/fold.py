"""One session's memory in a mapper: inputs go in, and what there is to commit comes out."""

import dataclasses
import math
from collections.abc import Callable
from contextlib import suppress

from chronostream_client.wire import inputs as wire
from chronostream_memory.fold.hindsight import Bookmark
from chronostream_memory.fold.limits import LimitReached
from chronostream_memory.geometry.arrays import Pose
from chronostream_memory.graph import codec
from chronostream_memory.graph.inputs import Color, Depth, Detection, Frame, Input, Untimed
from chronostream_memory.graph.naming import Namer, Naming
from chronostream_memory.graph.profiles import PROFILES
from chronostream_memory.graph.snapshot import Change
from chronostream_service import metrics
from chronostream_service.config import SessionConfig
from chronostream_service.decoding import inbox
from chronostream_service.decoding.forget import Forget
from chronostream_service.decoding.inputs import (
    DecodeError,
    decode_frame,
    decode_needed,
    decode_note,
    decoded_bytes,
    straight_picture,
    with_color,
)
from chronostream_service.history.deadband import Deadband
from chronostream_service.history.frames import Frames, pack_keyframe, pack_pixels
from chronostream_service.history.layout import PAGE, Progress
from chronostream_service.history.records import load_memory
from chronostream_service.history.writer import HistoryWriter
from chronostream_service.mapper import pacing
from chronostream_service.mapper.frame_budget import FrameBudget
from chronostream_service.mapper.kept_views import KeptView, KeptViews
from chronostream_service.mapper.naming import NamingStep
from chronostream_service.mapper.perceiving import PerceptionStep
from chronostream_service.mapper.read_ahead import Opened
from chronostream_service.mapper.retention import Retention
from chronostream_service.mapper.stillness import Stillness
from chronostream_service.mapper.surveying import SurveyStep
from chronostream_service.mapper.window import Window
from chronostream_service.perceiver import PerceptionError, Traits
from chronostream_service.store.interface import Store
from chronostream_service.store.values import Commit, Head, StoreError, Table, Waiting, Writes

ASPECT_TOLERANCE = 0.05
NEWSWORTHY_GROWTH = 0.05
MAX_VIEW_ATTEMPTS = 3


class SessionFold:
    """After any exception but a PerceptionError, its state is in doubt: load another from the store."""

    def __init__(
        self, store: Store, head: Head, perception: PerceptionStep, naming: NamingStep, max_objects: int
    ) -> None:
        self.config = config = codec.decode(head.config, SessionConfig)
        self.applied, self.commits = head.applied, head.commits
        self.consumed: list[Waiting] = []
        """Inputs that are folded in and not yet committed."""
        self._progress = progress = Progress.of(head.progress)
        self._memory = load_memory(store, head.id, config, max_objects)
        self._history = HistoryWriter(store, head.id, progress)
        self._deadband = Deadband(PROFILES[config.profile], self._history.snapshot())
        self._window = Window(store, head.id, progress)
        self._untidy_tables = {Table.PAGES, Table.FRAMES} if store.blobs else set()
        self._needs_upkeep = False
        self._retention = Retention(store, head.id, config, progress)
        self._perception, self._naming = perception, naming
        self._survey = SurveyStep(perception.perceivers)
        self._thinner, self._bursts = pacing.DepthThinner(PROFILES[config.profile]), pacing.BurstDetector()
        self._stillness = Stillness()
        self._kept = KeptViews(store, head.id, progress)
        self._writes: Writes = {}
        self._stored_bytes = head.stored_bytes
        self._told = self._news
        naming.seek(config.extra_phrases)
        naming.resume(self._history.snapshot, Frames(store, head.id), config)

    @property
    def _news(self) -> tuple[object, ...]:
        """Gateways know the limit on a session's size, and warn its streams as it nears that."""
        size = round(math.log1p(self._stored_bytes) / NEWSWORTHY_GROWTH)
        return self._progress.last_event, self._progress.warnings, size

    def take_config(self, head: Head) -> None:
        before, self.config = self.config, codec.decode(head.config, SessionConfig)
        if self.config.revision != before.revision:
            self._stillness.clear()
            self._naming.seek(self.config.extra_phrases)

    def begin_turn(self, head: Head) -> None:
        """With everything committed."""
        self._stored_bytes = head.stored_bytes
        with suppress(StoreError):  # Old pages may be in blobs that are away. The window can wait.
            if self._window.advance(self.config.history_s):
                self._retention.drop_before(self._progress.first_page * PAGE, self._writes)
                self._needs_upkeep = True

    def consume(self, opened: Opened, *, late_s: float, before_perception: Callable[[], object]) -> None:
        """`late_s` is how long it has waited, if more inputs are behind it.

        Raises PerceptionError, having consumed nothing, where the session is to wait for its perceiver.
        """
        message = opened.message
        assert not isinstance(message, Forget), "its worker carries that out"
        try:
            self._consume(message, opened, late_s, before_perception)
        except LimitReached as error:
            if isinstance(message, wire.Frame):
                self._fail_frame()
            self._warn(error.code, str(error))
        self.consumed.append(opened.waiting)
        self.take_namings()

    def _consume(
        self,
        message: wire.ClientMessage | Untimed | inbox.ClockFault | inbox.Reminder,
        opened: Opened,
        late_s: float,
        before_perception: Callable[[], object],
    ) -> None:
        if isinstance(message, wire.Frame):
            late_s = late_s if self._is_live else 0.0
            try:
                self._apply_frame(message, opened, late_s, before_perception)
            except DecodeError as error:
                self._fail_frame()
                self._warn("frame_failed", f"The frame at t={message.t} failed. {error.detail}")
            if message.camera == self._progress.jumped_camera:
                self._progress.jumped_camera = None
                self._warn("clock_jump", None)
        elif isinstance(message, inbox.ClockFault):
            self._progress.jumped_camera = message.camera
            self._warn("clock_jump", f"Frames are being rejected: {message.detail}")
        elif not isinstance(message, inbox.Reminder):
            self._apply(decode_note(message) if isinstance(message, wire.Message) else message)

    @property
    def _is_live(self) -> bool:
        return self.config.pace == "live"

    @property
    def views_kept(self) -> int:
        return len(self._kept)

    @property
    def can_catch_up(self) -> bool:
        return self._progress.catching_up > 0

    def catch_up(self, commit: Callable[[], object], budget: FrameBudget) -> None:
        """Perceives the oldest kept view, if the perceiver will. Call it with everything committed."""
        self._progress.view_attempts += 1
        commit()  # So that a view which kills the process is not tried for ever.
        if self._progress.view_attempts > MAX_VIEW_ATTEMPTS:
            self._kept.give_up(self._writes)
        elif self._recall_oldest(budget):
            self._kept.drop(self._writes)
        self._note_kept_views()
        self._progress.view_attempts = 0
        self.take_namings()

    def drop_kept_views(self) -> None:
        while self._kept:
            self._kept.give_up(self._writes)
        self._note_kept_views()

    def take_namings(self) -> bool:
        """Folds in what has been embedded since. Whether that left anything to commit."""
        results, warnings = self._naming.collect(), self._progress.warnings
        for result in results:
            if isinstance(result, Naming):
                self._apply(result)
            else:
                self._retention.keep_embedding(result.number, result.embedding, self._writes)
        failure = self._naming.failure
        self._warn(
            "naming_unavailable", failure and f"Objects are not being recognised by their look. {failure}"
        )
        return bool(results) or warnings != self._progress.warnings

    def set_aside(self, waiting: Waiting) -> None:
        if inbox.holds_frame(waiting.data):
            self._fail_frame()
        self._progress.mapper_warnings["input_set_aside"] = (
            f"An input after t={self._progress.clock} stopped the mapper each time it was tried, and was "
            "left out. The mapper's log has the cause."
        )
        self.consumed.append(waiting)

    def take_commit(self, attempts: int) -> Commit:
        writes, consumed = self._writes, self.consumed
        writes.update({(Table.RECORDS, key): data for key, data in self._memory.take_records().items()})
        told, self._told = self._told, self._news
        commit = Commit(
            expected_commits=self.commits,
            consumed=len(consumed),
            last_received_us=consumed[-1].received_us if consumed else 0,
            progress=codec.encode(self._progress),
            writes=writes,
            attempts=attempts,
            has_news=told != self._told,
            needs_upkeep=self._needs_upkeep or any(table in self._untidy_tables for table, _ in writes),
        )
        self.applied, self.commits = self.applied + len(consumed), self.commits + 1
        self._writes, self.consumed, self._needs_upkeep = {}, [], False
        return commit

    def _apply(
        self, given: Input, detections: list[Detection] | None = None, namer: Namer | None = None
    ) -> Change:
        with metrics.STAGES.labels("fold").time():
            change = self._memory.apply(given, detections, namer)
        self._record(change)
        return change

    def _record(self, change: Change) -> None:
        self._history.append(self._deadband.filter(change, self._history.open_page), self._writes)

    def _apply_frame(
        self,
        message: wire.Frame,
        opened: Opened,
        late_s: float,
        before_perception: Callable[[], object],
    ) -> None:
        as_sent = message
        if thinned := self._thinner.thinned(message, late_s, self._scene(message)) if self._is_live else None:
            message = thinned
            metrics.DEPTH_SKIPPED.inc()
        frame, detections = opened.decoded or decode_needed(message)
        traits = self._perception.traits(self.config)
        if not thinned and self._stillness.is_due_a_look(frame.camera, frame.t):
            self._stillness.look(frame := with_color(frame, message))
        if detections is not None:
            metrics.KEYFRAMES.labels("client").inc()
        elif traits and not thinned and self._wants_perception(frame, message, late_s):
            frame = with_color(frame, message)
            before_perception()
            if traits.surveys and self._memory.wants_survey(frame):
                self._survey.begin(frame, self.config, late_s)
            try:
                detections = self._perceive(frame, traits)
            finally:
                furnishings = self._survey.finish()
            if detections is not None and furnishings is not None:
                frame, detections = dataclasses.replace(frame, surveyed=True), detections + furnishings
            self._warn("survey_unavailable", self._survey.warning)
        if detections is not None and frame.color and frame.depth:
            self._warn("color_not_registered", _registration_warning(frame.color, frame.depth))
        is_keyframe = detections is not None or frame.keyframe
        number = self._retention.number(frame.t, frame.camera, is_keyframe) if message.color else None
        picture = b"" if number is None else straight_picture(as_sent)
        namer = self._naming.namer(frame, detections, self.config) if detections else None
        change = self._apply(dataclasses.replace(frame, number=number), detections, namer)
        if number is not None:
            pixels = (opened.pixels or pack_pixels(frame, detections or ())) if is_keyframe else None
            self._retain(frame, number, picture, pixels, change, self._memory.map_from_client(frame.origin))
        if traits and self._is_live and (as_sent.color or as_sent.depth):
            is_burst = self._bursts.is_burst(as_sent, opened.waiting.received_us / 1e6)
            is_rushed = is_burst and late_s > pacing.THIN_AFTER_S
            is_unavailable = "perception_unavailable" in self._progress.mapper_warnings
            if detections is not None:
                self._memory.sieve.note_perceived(frame.camera, frame.t)
                self._stillness.note_keyframe(frame)
            elif late_s > pacing.SKIP_PERCEPTION_AFTER_S or is_unavailable or (thinned and is_rushed):
                self._keep_if_new(as_sent, None if thinned else frame, opened.waiting)
        self._progress.frames_applied += 1
        metrics.FRAMES.labels("applied").inc()

    def _scene(self, message: wire.Frame) -> pacing.Scene:
        if self._memory.is_eventful:
            return "eventful"
        return "still" if self._stillness.is_still(message.camera, message.t) else "calm"

    def _retain(
        self, frame: Frame, number: int, picture: bytes, pixels: bytes | None, change: Change, pose: Pose
    ) -> None:
        """`pixels` are a keyframe's, and `pose` is map-from-client."""
        packed = b"" if pixels is None else pack_keyframe(frame, pixels, change.keyframe, pose)
        self._retention.keep(frame.t, frame.camera, picture, packed, self._writes)
        if pixels is not None:
            self._naming.embed_frame(frame, number, self.config)

    def _keep_if_new(self, message: wire.Frame, decoded: Frame | None, waiting: Waiting) -> None:
        if self._memory.sieve.is_too_soon(message.camera, message.t) and not message.keyframe:
            return
        with suppress(DecodeError):
            if bookmark := self._memory.sieve.keeps(decoded or decode_frame(message)):
                self._kept.keep(message.t, KeptView(bookmark, waiting.data), self._writes)
                self._note_kept_views()

    def _note_kept_views(self) -> None:
        if change := self._memory.note_unperceived(bool(self._kept)):
            self._record(change)

    def _recall_oldest(self, budget: FrameBudget) -> bool:
        """Whether that is done with."""
        view = self._kept.oldest()
        message = inbox.unwrap(view.message)
        assert isinstance(message, wire.Frame)
        with budget.holding(decoded_bytes(message)):
            return self._recall(message, view.bookmark)

    def _recall(self, message: wire.Frame, bookmark: Bookmark) -> bool:
        traits = self._perception.traits(self.config)
        try:
            frame = with_color(decode_frame(message), message)
        except DecodeError:
            return True
        if traits is None or (detections := self._perceive(frame, traits)) is None:
            return traits is None
        number = self._retention.number(frame.t, frame.camera, is_keyframe=True) if message.color else None
        frame = dataclasses.replace(frame, number=number)
        namer = self._naming.namer(frame, detections, self.config) if detections else None
        with metrics.STAGES.labels("fold").time():
            recalled = self._memory.recall(frame, bookmark, detections, namer)
        if recalled:
            self._record(recalled[0])
            if number is not None:
                self._retain(
                    frame, number, straight_picture(message), pack_pixels(frame, detections), *recalled
                )
        return True

    def _wants_perception(self, frame: Frame, message: wire.Frame, late_s: float) -> bool:
        if not (message.color or message.depth):
            return False
        if frame.keyframe:
            return True
        if not self._memory.wants_keyframe(
            frame, routine=not self._stillness.is_still(frame.camera, frame.t)
        ):
            return False
        if skipped := late_s > pacing.SKIP_PERCEPTION_AFTER_S:
            metrics.KEYFRAMES.labels("skipped").inc()
        return not skipped

    def _perceive(self, frame: Frame, traits: Traits) -> list[Detection] | None:
        try:
            self._naming.check(self.config)
            with metrics.STAGES.labels("perceive").time():
                detections = self._perception.perceive(frame, self.config)
        except PerceptionError as error:
            metrics.KEYFRAMES.labels("unavailable").inc()
            effect = (
                "New views are being kept, to be perceived later."
                if self._is_live
                else "Frames are waiting for perception."
            )
            self._warn("perception_unavailable", f"{effect} {error}")
            if self._is_live:
                return None
            raise
        metrics.KEYFRAMES.labels("perceived").inc()
        self._warn("perception_unavailable", None)
        name, needed = self.config.perception, traits.needs
        lack = (
            f"Keyframes have no {needed}, so `{name}` finds no objects. Send it, or use another perception."
        )
        if needed == "depth" and traits.embeds:
            lack = (
                "Keyframes have no depth, so nothing becomes an object. Their pictures can still be searched."
            )
        self._warn(f"perception_needs_{needed}", None if getattr(frame, needed) else lack)
        return detections

    def _warn(self, code: str, message: str | None) -> None:
        """None withdraws the warning."""
        if message:
            self._progress.mapper_warnings[code] = message
        else:
            self._progress.mapper_warnings.pop(code, None)

    def _fail_frame(self) -> None:
        self._progress.frames_failed += 1
        metrics.FRAMES.labels("failed").inc()


def _registration_warning(color: Color, depth: Depth) -> str | None:
    (height, width), (depth_height, depth_width) = color.rgb.shape[:2], depth.depth_m.shape
    if color.intrinsics or abs(width * depth_height / (height * depth_width) - 1) < ASPECT_TOLERANCE:
        return None
    return (
        f"Colour of {width}×{height} is being stretched over depth of {depth_width}×{depth_height}. "
        "Unless both show the same view, send color.intrinsics."
    )
