"""The events that a memory must report, and those that it may, given what the camera could see."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from chronostream_lab.bench.memory import rules
from chronostream_lab.bench.memory.rules import CLEAR_SHARE, GRACE
from chronostream_lab.bench.memory.story import Displacement, Story, first, lasting, runs
from chronostream_lab.bench.memory.witness import Witness
from chronostream_lab.sim.episodes.stage import Declared
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.poses import angle_between_deg
from chronostream_memory.graph.model import EventType


@dataclass(frozen=True, eq=False)
class TrueEvent:
    type: EventType
    object: str
    earliest: int
    latest: int
    """The samples between which it may be reported."""
    required: bool
    causes: frozenset[str] = frozenset()
    """Any of these is right. Empty where the cause is not scored."""
    box: Box | None = None
    """Where a moved object came to rest."""


class Truth:
    def __init__(self, witness: Witness) -> None:
        self.samples, self.scale, self.profile = witness.samples, witness.scale, witness.stage.profile
        self.actions = witness.stage.actions
        self.last = len(self.samples) - 1
        self.stories = [Story(witness, index) for index in range(len(witness.objects))]
        events = (
            event
            for story in self.stories
            for event in (*self._appearances(story), *self._moves(story), *self._lapses(story))
        )
        self.events = sorted(events, key=lambda event: event.earliest)

    @property
    def is_still(self) -> bool:
        return not any(story.displacements for story in self.stories)

    def holder(self, story: Story, sample: int) -> Story | None:
        """The object whose box this one's centre is inside."""
        center = story.boxes[sample].center
        larger = (other for other in self.stories if other.boxes[0].volume_m3 > story.boxes[0].volume_m3)
        return next((o for o in larger if math.dist(o.boxes[sample].nearest_to(center), center) < 1e-6), None)

    def _appearances(self, story: Story) -> Iterator[TrueEvent]:
        glimpsed, due = first(story.glimpsed), first(story.due)
        if glimpsed is not None:
            yield self._event("appeared", story, glimpsed, due)
        # Until its old place proves empty, a thing that moved unwatched is rightly taken for a second one.
        for move in story.displacements:
            seen = first(~story.unseen, move.end, move.origin_known)
            if seen is not None and not story.watched(move) and not self._carrier(story, move):
                yield TrueEvent("appeared", story.thing.id, seen, move.origin_known + GRACE, required=False)

    def _moves(self, story: Story) -> Iterator[TrueEvent]:
        followed = True
        for move in story.displacements:
            carrier, causes = self._carrier(story, move), self._causes(story, move)
            followed = (followed and bool(story.known[move.start])) or bool(story.due[move.start])
            told = self._told(story, move, carrier) if followed else None
            far_enough = story.distance_m(move.start, move.end) >= self.scale.must_move_m
            yield self._event(
                "moved", story, move.start, told if far_enough else None, causes, story.boxes[move.end]
            )
            for halt in move.halts:
                yield TrueEvent(
                    "moved", story.thing.id, move.start, halt + 2 * GRACE, False, causes, story.boxes[halt]
                )
            if not carrier and not self._seen_entering(story, move):
                yield from self._missing(story, move, causes, followed)
            followed = told is not None or (followed and not far_enough)

    def _told(self, story: Story, move: Displacement, carrier: Story | None) -> int | None:
        """When the evidence for a displacement was complete, if it ever was."""
        if carrier and carrier.watched(move):
            return carrier.found_after(move)
        if holder := self._seen_entering(story, move):
            return holder.found_after(move)
        found, emptied = story.found_after(move), first(move.seen_empty, 0, move.until)
        if (
            found is None
            or story.watched(move)
            or (self.holder(story, move.start) and story.mostly_seen(move))
        ):
            return found
        return None if emptied is None else max(found, emptied)

    def _seen_entering(self, story: Story, move: Displacement) -> Story | None:
        """The container into which it was seen to go."""
        return self.holder(story, move.end) if story.mostly_seen(move) else None

    def _missing(
        self, story: Story, move: Displacement, causes: frozenset[str], known: bool
    ) -> Iterator[TrueEvent]:
        lost_lately = ~lasting(story.detectable)
        glimpsed = first(move.glimpsed_empty & lost_lately, move.start, story.found_after(move) or move.until)
        if glimpsed is None:
            return
        gone = story.unseen & (story.framed == 0)
        due = first(move.seen_empty & lasting(gone), move.start, move.until)
        # Someone who walks out of the picture is as well called out of view.
        if due is not None and not (
            known and gone[due : due + GRACE].all() and story.thing.label != "person"
        ):
            due = None
        yield self._event("missing", story, glimpsed, due, causes)

    def _lapses(self, story: Story) -> Iterator[TrueEvent]:
        """One `occluded` and one `reappeared` for each time that it goes out of sight."""
        for lapse in runs(story.glimpsed & ~story.clear):
            within = np.zeros_like(story.clear)
            within[lapse.start : lapse.stop] = True
            spells = runs(within & story.unseen) or [lapse]
            blocked = story.blocked[lapse.start : lapse.stop].max() >= CLEAR_SHARE
            for spell in spells:
                hidden = self._hidden_for_long(story, lapse, spell)
                if hidden is not None:
                    causes = self._occlusion_causes(story, spell.start)
                    yield self._event("occluded", story, lapse.start, hidden, causes)
                elif blocked:
                    yield TrueEvent("occluded", story.thing.id, lapse.start, spell.stop + GRACE, False)
                back = first(story.due, lapse.stop, lapse.stop + GRACE + 1)
                if hidden is not None and back is not None and spell is spells[-1]:
                    yield self._event("reappeared", story, spell.start, back)
                else:
                    yield TrueEvent("reappeared", story.thing.id, spell.start, lapse.stop + 2 * GRACE, False)

    def _hidden_for_long(self, story: Story, lapse: range, spell: range) -> int | None:
        """When an object that went from clear sight to wholly hidden had stayed so for the grace time."""
        sudden = (
            spell.start - lapse.start <= 2 * GRACE
            and story.framed[lapse.start : spell.start + 1].min() >= CLEAR_SHARE
        )
        if not (story.known[lapse.start] and sudden):
            return None
        return first(
            lasting(story.hidden & ~story.held), spell.start, min(spell.stop, spell.start + 2 * GRACE)
        )

    def _event(
        self,
        type: EventType,
        story: Story,
        earliest: int,
        due: int | None,
        causes: frozenset[str] = frozenset(),
        box: Box | None = None,
    ) -> TrueEvent:
        """Required if its evidence was complete at `due`, with half a second of the episode to spare."""
        required = due is not None and due + rules.SAMPLES_PER_S // 2 <= self.last
        return TrueEvent(
            type, story.thing.id, earliest, self.last if due is None else due + GRACE, required, causes, box
        )

    def _carrier(self, story: Story, move: Displacement) -> Story | None:
        """The held object that it rode in, on or under."""
        during = slice(move.start, move.end + 1)
        if story.held[during].any():
            return None
        for other in self.stories:
            half = np.array(other.boxes[0].size[:2]) / 2
            shares_footprint = (
                np.all(np.abs(other.boxes[i].local(story.boxes[i].center)[:2]) <= half)
                for i in (move.start, move.end)
            )
            if other.held[during].any() and all(shares_footprint):
                return other
        return None

    def _causes(self, story: Story, move: Displacement) -> frozenset[str]:
        carrier, action = self._carrier(story, move), self._action(move.start, move.end)
        if carrier:
            return frozenset({"carried"} if carrier.watched(move) else {"carried", "unobserved"})
        if action:
            return frozenset({"action" if action.object == story.thing.id else "collision"})
        if story.unwatched(move):
            return frozenset({"unobserved"})
        return frozenset({"external"} if story.watched(move) else {"external", "unobserved"})

    def _occlusion_causes(self, story: Story, onset: int) -> frozenset[str]:
        start = max(onset - GRACE, 0)
        before, after = self.samples[start], self.samples[onset]
        causes = set()
        if (
            math.dist(before.world_from_camera[:3, 3], after.world_from_camera[:3, 3]) > rules.CAMERA_MOVED_M
            or angle_between_deg(before.world_from_camera, after.world_from_camera) > rules.CAMERA_TURNED_DEG
        ):
            causes.add("viewpoint")
        if self._action(start, onset):
            causes.add("action")
        elif any(other.moving[start:onset].any() for other in self.stories) or np.any(
            before.hands != after.hands
        ):
            causes.add("external")
        if any(move.start < onset <= move.end and self._carrier(story, move) for move in story.displacements):
            causes.add("carried")
        return frozenset(causes)

    def _action(self, start: int, end: int) -> Declared | None:
        start_t, end_t = self.samples[start].t, self.samples[end].t
        return next(
            (action for action in self.actions if action.start_t <= end_t and start_t <= action.end_t), None
        )
