"""A history's changes as they would have been, had what is erased never been seen."""

from msgspec.structs import replace

from chronostream_memory.geometry.arrays import vec3
from chronostream_memory.geometry.poses import transform
from chronostream_memory.graph import spans
from chronostream_memory.graph.embeddings import Embedding
from chronostream_memory.graph.model import Event, Keyframe, Object, Observer, RoomName
from chronostream_memory.graph.snapshot import Change
from chronostream_service.forgetting.survey import Survey


class Redactor:
    """Give it every change, in order. Each keeps its place and its clock."""

    def __init__(self, survey: Survey) -> None:
        self._survey, self._erasure = survey, survey.erasure
        self._true: dict[str, Object] = {}
        self._seen_t: dict[str, float] = {}
        self._told: dict[str, Object] = {}
        """What the redacted history holds."""
        self._stale: dict[str, None] = {}
        """Those of which it has yet to be told."""
        self._clipped: set[str] = set()
        """Those that it holds with an earlier last sighting than the true one, or not at all."""
        self._hidden: set[str] = set()
        self._labels: dict[str, None] = {}
        self._embeddings: dict[str, Embedding] = {}
        self._newly_embedded: set[str] = set()
        self.erased_events = 0
        self.erased_marks: list[str] = []

    @property
    def erased_objects(self) -> int:
        """Those that were erased whole or have left the graph, each counted once whatever its aliases."""
        aliases = {alias for life in self._survey.erased if life.latest for alias in life.latest.aliases}
        return len(({life.latest.id for life in self._survey.erased if life.latest} | self._hidden) - aliases)

    def redact(self, change: Change, *, is_last: bool = False) -> Change:
        erasure, extent = self._erasure, self._erasure.extent
        self._follow(change)
        if extent and change.clock is not None and extent.covers(change.clock) and not is_last:
            self._stale.update(dict.fromkeys(change.seen))
            change = replace(change, objects=(), removed=(), seen=(), seen_t=None, labels=(), embeddings=())
        else:
            change = self._caught_up(change)
        events = self._events(change.events)
        self.erased_events += len(change.events) - len(events)
        gripper, mark, named = change.gripper, change.mark, change.room_name
        if gripper and (gripper.holding in erasure.ids or gripper.holding in self._hidden):
            gripper = replace(gripper, holding=None)
        # The marks at a span's ends may be what named it.
        if mark and extent and extent.covers(mark[1]) and mark[1] not in extent.between:
            self.erased_marks.append(mark[0])
            mark = None
        return replace(
            change,
            events=events,
            revised=self._events(change.revised),
            keyframe=self._keyframe(change),
            observer=change.observer if self._stays(change.observer) else None,
            past_observer=change.past_observer if self._stays(change.past_observer) else None,
            relocated=tuple(filter(self._stays, change.relocated)),
            gripper=None
            if gripper and erasure.covers(gripper.t, gripper.map_from_gripper.position, gripper.map)
            else gripper,
            mark=mark,
            room_name=None if named and self._was_given_within(named) else named,
            notices=change.notices
            and tuple(replace(n, message=erasure.text(n.message)) for n in change.notices),
        )

    def _stays(self, observer: Observer | None) -> bool:
        return observer is not None and not self._erasure.covers(observer.t, observer.position, observer.map)

    def _was_given_within(self, named: RoomName) -> bool:
        submap = self._survey.submaps[named.submap]
        position = vec3(transform(submap.map_from_submap.matrix, named.position))
        return self._erasure.covers(named.t, position, submap.map)

    def _follow(self, change: Change) -> None:
        for thing in change.objects:
            self._true[thing.id] = thing
        for id in change.removed:
            self._true.pop(id, None)
        for id in (*(thing.id for thing in change.objects), *change.removed):
            self._stale[id] = None
            self._seen_t.pop(id, None)
        if change.seen_t is not None:
            for id in change.seen:
                self._seen_t[id] = max(change.seen_t, self._seen_t.get(id, change.seen_t))
        for id, embedding in change.embeddings:
            self._embeddings[id], self._stale[id] = embedding, None
            self._newly_embedded.add(id)
        self._stale.update((id, None) for id in change.seen if id in self._clipped)
        self._labels.update((label, None) for label in change.labels if label not in self._erasure.labels)

    def _caught_up(self, change: Change) -> Change:
        stale, self._stale = self._stale, {}
        labels, self._labels = self._labels, {}
        for id in stale:
            hidden = id in self._true and self._erasure.object(self._now(id)) is None
            (self._hidden.add if hidden else self._hidden.discard)(id)
        removed = tuple(
            id for id in stale if id in self._told and (id in self._hidden or id not in self._true)
        )
        if newly_hidden := self._hidden.intersection(removed):
            stale |= {id: None for id, thing in self._told.items() if _refers_to(thing, newly_hidden)}
        objects, embeddings = [], []
        for id in stale:
            true = self._now(id) if id in self._true else None
            left = true and self._erasure.object(true, self._hidden)
            whole = true is None or (left is not None and left.last_seen == true.last_seen)
            (self._clipped.discard if whole else self._clipped.add)(id)
            if left:
                objects.append(left)
                if id in self._embeddings and (id in self._newly_embedded or id not in self._told):
                    embeddings.append((id, self._embeddings[id]))
                    self._newly_embedded.discard(id)
                self._told[id] = left
            else:
                self._told.pop(id, None)
        seen = tuple(id for id in change.seen if id not in stale)
        change = replace(change, objects=tuple(objects), removed=removed, embeddings=tuple(embeddings))
        return replace(change, seen=seen, labels=tuple(labels))

    def _now(self, id: str) -> Object:
        thing = self._true[id]
        if (seen_t := self._seen_t.get(id)) is None:
            return thing
        return replace(thing, spans=spans.ending_at(thing.spans, max(thing.last_seen, seen_t)))

    def _events(self, events: tuple[Event, ...]) -> tuple[Event, ...]:
        return tuple(filter(None, map(self._erasure.event, events)))

    def _keyframe(self, change: Change) -> Keyframe | None:
        if (keyframe := change.keyframe) is None or self._erasure.covers(keyframe.t):
            return None
        left = (
            each for each in keyframe.glimpses if not self._survey.erases(each, keyframe, change.viewpoint)
        )
        return replace(keyframe, glimpses=tuple(left))


def _refers_to(thing: Object, ids: set[str]) -> bool:
    return thing.hidden_by in ids or any(relation.object in ids for relation in thing.relations)
