"""The fold: one input at a time into the causal spatio-temporal graph."""

from collections.abc import Iterable, Mapping, Sequence
from typing import assert_never

from msgspec.structs import replace

from chronostream_memory.fold import clock, keyframes, limits
from chronostream_memory.fold.frame_step import FrameStep
from chronostream_memory.fold.hindsight import Bookmark, HindsightStep, Sieve
from chronostream_memory.geometry.arrays import Pose, Vec3
from chronostream_memory.geometry.poses import Transform, invert, upright_from_world
from chronostream_memory.graph.erasure import Erasure
from chronostream_memory.graph.inputs import (
    ActionOutcome,
    ActionStart,
    Correction,
    Detection,
    Dismissal,
    Frame,
    Input,
    Label,
    Mark,
    Robot,
    SubtaskDone,
)
from chronostream_memory.graph.model import UNPERCEIVED, TileKey
from chronostream_memory.graph.naming import Namer, Naming
from chronostream_memory.graph.profiles import LATE_INPUT_S, PROFILES, Profile, ProfileName
from chronostream_memory.graph.snapshot import Change
from chronostream_memory.mapping import migration, origins, room_names
from chronostream_memory.mapping.local_maps import LocalMaps
from chronostream_memory.mapping.localizer import Localizer
from chronostream_memory.mapping.submaps import Submaps
from chronostream_memory.mapping.tile_cache import Fetch, TileCache
from chronostream_memory.tracking import causes, erasing, gripper, lifecycle, motion, naming, relations
from chronostream_memory.tracking.state.fold_state import FoldState


class Memory:
    """The same inputs always give the same changes, wherever the fold is stopped and resumed.

    Not safe for two threads at once. If `apply` raises anything but `LimitReached`, build a new one from the
    last records taken.
    """

    def __init__(
        self,
        profile: Profile | ProfileName = "room",
        up: Vec3 = (0.0, 0.0, 1.0),
        *,
        records: Mapping[str, bytes] | None = None,
        fetch: Fetch | None = None,
        max_objects: int = 5000,
        retained: Iterable[Frame] = (),
    ) -> None:
        """`fetch` reads back records that have been taken. With it, far tiles of the surface map are let go,
        and `records` need not hold those whose keys begin with `voxels/`.

        `retained` keyframes are read only if the records are of format 1, whose floor map they fill in.
        Give them oldest first, with poses in the map frame.
        """
        if not isinstance(profile, Profile) and profile not in PROFILES:
            raise ValueError(f"There is no profile {profile!r}. Use one of: {', '.join(PROFILES)}.")
        if not any(up):
            raise ValueError("`up` is zero. Give the world's up as a vector, such as (0, 0, 1).")
        profile = profile if isinstance(profile, Profile) else PROFILES[profile]
        self._client_from_upright = Transform.of(invert(upright_from_world(up)))
        self._state = FoldState(profile, records or {}, max_objects)
        self._tiles = TileCache(records or {}, fetch)
        self._submaps = Submaps(self._state, self._tiles)
        self._local_maps = LocalMaps(self._state, self._submaps)
        self._unmigrated = migration.unmigrated(records or {})
        self._retained = retained
        self.sieve = Sieve(self._state)
        """For a caller that cannot perceive every keyframe in time: see `recall`."""
        self.is_eventful = True
        """As of the last input. While it is not, ten depth images a second tell as much as more would."""

    def wants_keyframe(self, frame: Frame, *, routine: bool = True) -> bool:
        """Whether perception should run on this frame. It reads no colour, and changes nothing.

        Without `routine`, the mere passing of time is no reason: the caller knows the colour to be the same.
        """
        origin, camera = self._state.atlas.origins.get(frame.origin), self._state.cameras.get(frame.camera)
        if origin is None or camera is None or (camera.origin, camera.map) != (origin.name, origin.map):
            return frame.keyframe or not (frame.tracking_lost and frame.depth)
        self._state.enter(origin)
        return keyframes.is_due(self._state, frame, routine=routine)

    def wants_survey(self, frame: Frame) -> bool:
        """Whether a keyframe should be searched for furnishings too. It changes nothing."""
        if (origin := self._state.atlas.origins.get(frame.origin)) is None:
            return False
        self._state.enter(origin)
        return keyframes.is_due_a_survey(self._state, frame)

    def map_from_client(self, origin: str) -> Pose:
        """For an origin that an input has just used."""
        return invert(self._state.atlas.origins[origin].client_from_map.matrix)

    def apply(
        self, input: Input, detections: Sequence[Detection] | None = None, namer: Namer | None = None
    ) -> Change:
        """Folds one input in. A frame with `detections`, even none, is a keyframe.

        `namer` is asked about a keyframe's objects before they are confirmed. Its answers count as inputs.
        """
        state, ledger = self._state, self._state.ledger
        self._migrate()
        named = input.origin if isinstance(input, Frame | Robot | Correction | ActionStart) else None
        limits.check(state, named, input.camera if isinstance(input, Frame) else None)
        clock.advance(state, input)
        origins.enter(state, named, self._client_from_upright)
        origins.center(state, input, detections or ())
        match input:
            case Frame():
                self._apply_frame(input, detections, namer)
            case Robot():
                self._apply_robot(input)
            case Mark():
                state.change.mark = (input.name, float(input.t))
            case Label():
                self._label(input)
            case Dismissal():
                if track := state.find(input.object):
                    lifecycle.dismiss(state, track)
            case Naming():
                naming.take_between_frames(state, input)
                relations.update(state, {})
            case Correction():
                origins.correct(state, input)
            case ActionStart():
                causes.start_action(state, input)
            case ActionOutcome():
                causes.finish_action(state, input)
            case SubtaskDone():
                causes.finish_subtask(state, input)
            case _:
                assert_never(input)
        origins.warn_of_unaligned(state)
        clock.note_events(state, input)
        settled = not any(
            keyframes.is_unsettled(state, track) and (track.visibility.views or track.held)
            for track in state.active()
        )
        if settled != ledger.told_settled:
            ledger.told_settled = state.change.settled = settled
        self.is_eventful = keyframes.is_eventful(state)
        return state.take_change()

    def recall(
        self, frame: Frame, bookmark: Bookmark, detections: Sequence[Detection], namer: Namer | None = None
    ) -> tuple[Change, Pose] | None:
        """Adds the detections of a frame that was applied without them, and that `sieve` kept.

        It also gives map-from-client for that frame. None where the frame can no longer be placed.
        """
        state = self._state
        if (map_from_client := bookmark.enter(state)) is None:
            return None
        localizer = Localizer(state, self._submaps, self._local_maps, frame.camera, None)
        with state.in_hindsight(frame.t):
            HindsightStep(state, localizer, frame, detections, namer).recall(map_from_client)
            motion.settle(state)
        relations.update(state, {})
        if keyframe := state.change.keyframe:
            state.change.keyframe = replace(keyframe, map=state.origin.map)
        return state.take_change(), map_from_client

    def note_unperceived(self, any_are: bool) -> Change | None:
        """While some kept views wait, no count is sure. None if that is no news."""
        if any_are == (UNPERCEIVED in self._state.ledger.notices):
            return None
        message = (
            "Some views have not been perceived yet, so objects may be missing. They are kept for later."
        )
        self._state.warn(UNPERCEIVED, message if any_are else None)
        return self._state.take_change()

    def forget(self, erasure: Erasure) -> Change:
        """Clears the fold's own state. The changes that it gave before are the caller's to redact."""
        self._migrate()
        erasing.erase(self._state, erasure)
        return self._state.take_change()

    def overwrite_tiles(self, tiles: Mapping[TileKey, bytes]) -> Change:
        """Brings the surface map into line with a redacted history."""
        self._submaps.overwrite(tiles)
        return self._state.take_change()

    def take_records(self) -> dict[str, bytes | None]:
        """The resume state that changed since the last call. None deletes a key."""
        if self._unmigrated:  # Nothing has changed yet, and the old ledger is still needed.
            return {}
        return self._state.take_records() | self._tiles.take_records()

    def _migrate(self) -> None:
        if self._unmigrated:
            migration.migrate(self._state, self._submaps, self._unmigrated, self._retained)
            self._unmigrated = {}

    def _apply_frame(self, frame: Frame, detections: Sequence[Detection] | None, namer: Namer | None) -> None:
        origins.seat(self._state, frame.camera)
        picture = frame.color.rgb if frame.color and detections is not None else None
        localizer = Localizer(self._state, self._submaps, self._local_maps, frame.camera, picture)
        with self._state.as_of(frame.t):
            FrameStep(self._state, localizer, frame, detections, namer).run()
            motion.settle(self._state)
            is_late = self._state.late_t is not None
        if is_late:  # What it has placed may rest on something that was hidden from it.
            relations.update(self._state, {})
        localizer.align(frame.t)
        if keyframe := self._state.change.keyframe:
            self._state.change.keyframe = replace(keyframe, map=self._state.origin.map)

    def _apply_robot(self, robot: Robot) -> None:
        state, last = self._state, self._state.ledger.gripper
        # A later report stands, unless its time was a stray, or may yet prove one.
        leap = state.ledger.leap
        sure_t = leap.before if leap and leap.before is not None else state.t
        if last and robot.t + LATE_INPUT_S < last.t <= sure_t:
            return
        gripper.apply(state, robot)
        relations.carry_riders(state, {}, robot.t)
        relations.update(state, {})

    def _label(self, label: Label) -> None:
        track = self._state.find(label.object)
        if track is None and room_names.is_for_a_room(label):
            room_names.name_room(self._state, label)
            return
        if track is None:
            fix = 'Use an id from the graph; or for a room its id, or "here".'
            self._state.warn(
                "unknown_object", f"A label was for {label.object!r}, which is no one object. {fix}"
            )
            return
        identity = track.identity
        is_newest = not label.t < identity.labelled <= self._state.t
        if label.name and (is_newest or identity.given_name is None):
            track.rename(label.name)
        if label.label and (is_newest or identity.given_label is None):
            track.reclassify(label.label)
        track.date_label(label.t)
