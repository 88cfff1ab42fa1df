"""The fold: one input at a time into the causal spatio-temporal graph."""

from collections.abc import Mapping, Sequence
from typing import assert_never

from chronostream_memory.fold import keyframes
from chronostream_memory.fold.frame_step import FrameStep
from chronostream_memory.geometry.arrays import Vec3
from chronostream_memory.geometry.poses import invert, make_pose, transform, upright_from_world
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
    Untimed,
)
from chronostream_memory.graph.naming import Namer, Naming
from chronostream_memory.graph.profiles import PROFILES, Profile, ProfileName
from chronostream_memory.graph.snapshot import Change
from chronostream_memory.tracking import causes, erasing, gripper, lifecycle, motion, naming, relations
from chronostream_memory.tracking.state.fold_state import FoldState

_FAR_ORIGIN_M = 1000.0
"""Surfaces are float32, which this far from the origin is good to 0.1 mm, and in a UTM zone to 0.5 m."""


class Memory:
    """The same inputs always give the same changes, wherever the fold is stopped and resumed.

    Not safe for two threads at once. If `apply` raises, build a new one from the last records taken.
    """

    def __init__(
        self,
        profile: Profile | ProfileName = "room",
        up: Vec3 = (0.0, 0.0, 1.0),
        *,
        records: Mapping[str, bytes] | None = None,
        max_objects: int = 5000,
    ) -> None:
        if not isinstance(profile, Profile) and profile not in PROFILES:
            raise ValueError(f"There is no profile {profile!r}. Use one of: {', '.join(PROFILES)}.")
        if not any(up):
            raise ValueError("`up` is zero. Give the world's up as a vector, such as (0, 0, 1).")
        profile = profile if isinstance(profile, Profile) else PROFILES[profile]
        self._state = FoldState(profile, invert(upright_from_world(up)), records or {}, max_objects)

    def wants_keyframe(self, frame: Frame) -> bool:
        """Whether perception should run on this frame. It reads no colour, and changes nothing."""
        return keyframes.is_due(self._state, frame)

    def apply(
        self, input: Input, detections: Sequence[Detection] | None = None, namer: Namer | None = None
    ) -> Change:
        """Folds one input in. A frame with `detections`, even none, is a keyframe.

        `namer` is asked about a keyframe's objects before they are confirmed. Its answers count as inputs.
        """
        state, ledger = self._state, self._state.ledger
        if not isinstance(input, Untimed):
            ledger.clock = float(input.t if ledger.clock is None else max(ledger.clock, input.t))
        _center_the_map(state, input, detections or ())
        match input:
            case Frame():
                FrameStep(state, input, detections, namer).run()
                motion.settle(state)
            case Robot():
                gripper.apply(state, input)
                relations.carry_riders(state, {}, input.t)
                relations.update(state, {})
            case Mark():
                state.change.mark = (input.name, float(input.t))
            case Label():
                self._label(input)
            case Dismissal():
                if track := state.find(input.object):
                    lifecycle.dismiss(state, track)
            case Naming():
                naming.take(state, input)
                naming.conclude(state, {})
            case Correction():
                self._correct(input)
            case ActionStart():
                causes.start_action(state, input)
            case ActionOutcome():
                causes.finish_action(state, input)
            case SubtaskDone():
                causes.finish_subtask(state, input)
            case _:
                assert_never(input)
        settled = not any(
            keyframes.is_unsettled(state, track) and (track.visibility.views or track.held)
            for track in state.active()
        )
        if settled != ledger.told_settled:
            ledger.told_settled = state.change.settled = settled
        return state.take_change()

    def forget(self, erasure: Erasure) -> Change:
        """Clears the fold's own state. The changes that it gave before are the caller's to redact."""
        erasing.erase(self._state, erasure)
        return self._state.take_change()

    def take_records(self) -> dict[str, bytes | None]:
        """The resume state that changed since the last call. None deletes a key."""
        return self._state.take_records()

    def _label(self, label: Label) -> None:
        track = self._state.find(label.object)
        if track is None:
            fix = "Use an id from the graph."
            self._state.warn(
                "unknown_object", f"A label was for {label.object!r}, which is no one object. {fix}"
            )
            return
        if label.name:
            track.rename(label.name)
        if label.label:
            track.reclassify(label.label)

    def _correct(self, correction: Correction) -> None:
        state = self._state
        state.move_client_frame(correction.new_from_old @ state.ledger.client_from_map.matrix)
        state.ledger.declared_from_map = state.ledger.client_from_map
        state.change.voids_actions = True
        for name in list(state.cameras):
            state.camera(name).baseline = None
        for action in state.ledger.actions:
            if action.end is None:
                action.end = correction.t


def _center_the_map(state: FoldState, input: Input, detections: Sequence[Detection]) -> None:
    """Puts the map's origin near the first position that a session gives, if the client's is far from it."""
    if state.ledger.next_track > 1 or state.ledger.gripper or any(c.observer for c in state.cameras.values()):
        return
    pose = input.world_from_gripper if isinstance(input, Robot) else None
    pose = input.pose if isinstance(input, Frame) and not input.tracking_lost else pose
    given = next((each.box3d.center for each in detections if each.box3d), None)
    if (position := given if pose is None else pose[:3, 3]) is None:
        return
    in_map = transform(state.map_from_client, position)
    if abs(in_map).max() > _FAR_ORIGIN_M:
        state.move_client_frame(state.ledger.client_from_map.matrix @ make_pose(in_map.round()))
        state.ledger.declared_from_map = state.ledger.client_from_map
