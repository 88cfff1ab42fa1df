"""One object as a state machine: four immutable parts, and the transitions that replace them.

`docs/tracking.md` draws the states. A transition reports its own change, so nothing is saved by hand.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from chronostream_memory.geometry import surfaces
from chronostream_memory.geometry.arrays import Floats, Pose, Vec3, vec3
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.geometry.colors import COLOR_NAMES, color_name
from chronostream_memory.geometry.footprints import levelled
from chronostream_memory.geometry.poses import Transform, transform
from chronostream_memory.graph import spans
from chronostream_memory.graph.appearance import Appearance
from chronostream_memory.graph.embeddings import Embedding
from chronostream_memory.graph.model import NAMELESS, Object, Relation, Rest, State, Token, definite
from chronostream_memory.graph.origins import moved_token
from chronostream_memory.graph.profiles import TOKEN_WINDOW
from chronostream_memory.tracking.state.belief import belief
from chronostream_memory.tracking.state.parts import Departure, Identity, Part, Presence, Shape, Visibility
from chronostream_memory.tracking.state.recognition import Recognition

MAX_RESTS, MAX_ALIASES, MAX_LABELS, MAX_NEIGHBOURS = 16, 64, 8, 16
SAME_LABEL = 0.3  # With this share of the leading label's votes, a label is the track's own.
POSSIBLE_LABEL = 0.1  # With less, it is another thing's.
LIKELY = 0.2  # The least score with which a model's label is published.
_NAMELESS_SHARE = 0.5
_NAMED_WITHOUT_COLOR = frozenset({"person", "man", "woman", "child", "people", "plant", "window", "mirror"})
_OCCUPIED = {"place": "occupied", "empty_since": None}

Dated = TypeVar("Dated", bound=Struct)


class Listener(Protocol):
    def on_change(self, track: "Track") -> None: ...

    def on_place(self, track: "Track", was: Box, new_surface: bool) -> None: ...

    def on_embedding(self, track: "Track") -> None: ...

    def on_heartbeat(self, track: "Track") -> None:
        """Only `present`, `odometer_m` or the end of the last span has changed, as on most frames."""


@dataclass(slots=True, eq=False)
class Track:
    listener: Listener
    number: int
    identity: Identity
    shape: Shape
    presence: Presence
    visibility: Visibility
    surface: Floats = field(default_factory=lambda: np.zeros((0, 4), np.float32))

    @property
    def id(self) -> str:
        return f"o{self.number}"

    @property
    def confirmed(self) -> bool:
        return self.identity.status == "confirmed"

    @property
    def candidate(self) -> bool:
        return self.identity.status == "candidate"

    @property
    def dismissed(self) -> bool:
        return self.identity.status == "dismissed"

    @property
    def appearance(self) -> Appearance:
        return self.identity.appearance

    @property
    def published_label(self) -> str:
        """The user's, or else a model's, or else its detections'. A model with no likely label gives none."""
        known = self.identity.recognition
        if self.identity.given_label or not (known and known.logits):
            return self.identity.given_label or self.label
        return next((label for label, score in known.labels if score >= LIKELY), NAMELESS)

    @property
    def labels(self) -> tuple[tuple[str, float], ...]:
        known = self.identity.recognition
        return known.labels if known and not self.identity.given_label else ()

    @property
    def label(self) -> str:
        """What its detections call it. Association goes by this, whatever it has been named since."""
        return max(self.identity.votes, key=self.identity.votes.__getitem__)

    @property
    def is_background(self) -> bool:
        own = self.identity
        known_to_user = own.given_name or own.given_label
        return bool(own.recognition and own.recognition.background and not known_to_user)

    @property
    def name_score(self) -> float:
        """How sure a model is of its label: 0 where none has named it, and 1 for the user's word."""
        return 1.0 if self.identity.given_label else self.labels[0][1] if self.labels else 0.0

    @property
    def color(self) -> str | None:
        said = next((word for word in self.published_label.lower().split() if word in COLOR_NAMES), None)
        known = self.identity.recognition
        return (
            said
            or (known and known.color)
            or (color_name(self.appearance.rgb) if self.appearance.rgb else None)
        )

    @property
    def name(self) -> str:
        label, color = self.published_label, self.color
        plain = color is None or color in label.lower().split() or label.lower() in _NAMED_WITHOUT_COLOR
        return self.identity.given_name or (label if plain else f"{color} {label}")

    def called(self, *, opening: bool = False) -> str:
        """In an event's text. `opening`: at the start of a sentence."""
        words = definite(self.name, self.identity.given_name is not None)
        return words[0].upper() + words[1:] if opening else words

    @property
    def box(self) -> Box:
        return self.shape.box

    @property
    def upright(self) -> Box:
        return levelled(self.box)

    @property
    def departure(self) -> Departure | None:
        return self.presence.departure

    @property
    def held(self) -> bool:
        return self.presence.gripper_from_box is not None

    @property
    def missing(self) -> bool:
        return self.presence.place == "missing"

    @property
    def gone(self) -> bool:
        return self.presence.place in ("vacated", "missing")

    @property
    def latest_evidence(self) -> float:
        presence = self.presence
        return max(presence.sighted, presence.present, presence.empty_since or presence.present)

    @property
    def plainly_at_rest(self) -> bool:
        """Its place comes from depth, and nothing puts that place in doubt."""
        presence = self.presence
        in_doubt = self.departure or self.gone or presence.inferred or presence.enclosed
        return not (in_doubt or self.shape.given or self.identity.furnishing)

    def share_of(self, label: str) -> float:
        """From 0 to 1. What was too hidden to be named may prove to be anything."""
        votes = self.identity.votes
        if label not in votes and NAMELESS not in votes:
            return 0.0
        most = max(votes.values())
        return max(votes.get(label, 0.0) / most, _NAMELESS_SHARE if votes.get(NAMELESS) == most else 0.0)

    def published(self) -> Object:
        identity, presence, visibility = self.identity, self.presence, self.visibility
        rgb = self.appearance.rgb
        return Object(
            id=self.id,
            label=self.published_label,
            name=self.name,
            state=visibility.state,
            box=self.box,
            first_seen=identity.first_seen,
            spans=visibility.spans,
            tokens=identity.tokens,
            rests=presence.rests,
            relations=presence.relations,
            hidden_by=visibility.hidden_by if visibility.state == "occluded" else None,
            inferred=presence.inferred,
            belief=belief(identity, self.shape, self.name_score),
            aliases=identity.aliases,
            color=self.color,
            rgb=(round(rgb[0]), round(rgb[1]), round(rgb[2])) if rgb else None,
            named=identity.given_name is not None,
            velocity_mps=presence.velocity_mps,
            basin_m=self.shape.basin_m,
            tracks=tuple(identity.hints.items()),
            labels=self.labels,
            observed=1.0 if self.shape.given else round(self.shape.observed, 2),
            declared=self.shape.given,
            map=presence.map,
        )

    # Identity: candidate -> confirmed, and either -> dismissed.

    def sight(self, t: float, token: Token, score: float, region: bool = False) -> None:
        old = self.identity
        self._set(old, sightings=old.sightings + 1, evidence=old.evidence + score)
        self._set(self.identity, tokens=(*old.tokens, token)[-TOKEN_WINDOW:])
        self._set(self.identity, region=region and (old.region or not old.sightings))
        self.match(t)

    def describe(self, votes: Mapping[str, float], appearance: Appearance, afresh: bool = False) -> None:
        total = {} if afresh else dict(self.identity.votes)
        for label, weight in votes.items():
            total[label] = total.get(label, 0.0) + weight
            if len(total) > MAX_LABELS:
                del total[min(total, key=total.__getitem__)]
        self._set(self.identity, votes=total, appearance=appearance)

    def recognise(self, seen: Recognition, embedding: Embedding) -> None:
        """Adds a model's evidence from more views."""
        known, before = self.identity.recognition, self.appearance.embedding
        if known and before:
            seen, embedding = known.joined(seen), before.blended(embedding, known.rate_of(seen))
        self._set(self.identity, recognition=seen, appearance=replace(self.appearance, embedding=embedding))
        self.listener.on_embedding(self)

    def relabel(self, recognition: Recognition) -> None:
        self._set(self.identity, recognition=recognition)

    def add_viewpoint(self, direction: Vec3) -> None:
        self._set(self.identity, viewpoints=(*self.identity.viewpoints, direction))

    def count_chance(self) -> None:
        self._set(self.identity, chances=self.identity.chances + 1)

    def furnish(self) -> None:
        self._set(self.identity, furnishing=True)

    def count_misses(self, count: int) -> None:
        self._set(self.identity, misses=count)

    def count_apart(self, other: "Track", count: int) -> None:
        rest = [pair for pair in self.identity.apart.items() if pair[0] != other.id]
        self._set(self.identity, apart=dict([*rest, (other.id, count)][-MAX_NEIGHBOURS:]))

    def count_split(self, count: int) -> None:
        self._set(self.identity, splits=count)

    def note_vote(self, t: float) -> None:
        self._set(self.identity, voted=t)

    def confirm(self) -> None:
        first_seen_moving = self.departure and self.departure.origin is None
        rests = () if first_seen_moving else (Rest(self.identity.first_seen, None, self.box),)
        self._set(self.identity, status="confirmed")
        self.listener.on_embedding(self)
        self._set(self.presence, rests=rests)
        self.place(self.box)

    def dismiss(self) -> None:
        self._set(self.identity, status="dismissed")
        self.find()
        self.grip(None)
        self.arrive(())
        self.place(self.box)

    def reinstate(self) -> None:
        self._set(self.identity, status="candidate")

    def hint(self, camera: str, hint: str | None, heir_to: "Track | None" = None) -> None:
        hints = {name: id for name, id in (self.identity.hints | {camera: hint}).items() if id is not None}
        self._set(self.identity, hints=hints, heir_to=heir_to.number if heir_to else None)

    def reclassify(self, label: str) -> None:
        self._set(self.identity, given_label=label)

    def rename(self, name: str) -> None:
        self._set(self.identity, given_name=name)

    def date_label(self, t: float) -> None:
        self._set(self.identity, labelled=max(t, self.identity.labelled))

    def backdate(self, t: float) -> None:
        """A view of that time proves to have shown it."""
        self._set(self.identity, first_seen=min(self.identity.first_seen, t))

    def redate(self, t: float) -> None:
        """Whatever a stray clock dated later happened by then."""
        identity, presence, moved = self.identity, self.presence, self.departure
        if moved:
            fixes = tuple((min(when, t), place) for when, place in moved.fixes)
            moved = replace(_by(moved, t, "left", "noticed", "still_since"), fixes=fixes)
        tokens = tuple(_by(token, t, "t") for token in identity.tokens)
        self.identity = replace(_by(identity, t, "first_seen", "voted"), tokens=tokens)
        rests = tuple(_by(rest, t, "since", "until") for rest in presence.rests)
        presence = _by(presence, t, "sighted", "present", "empty_since", "offset_since")
        self.presence = replace(presence, departure=moved, rests=rests)
        seen = spans.packed(
            (min(start, t), min(end, t)) for start, end in spans.unpacked(self.visibility.spans)
        )
        self.visibility = replace(_by(self.visibility, t, "hidden_since"), spans=seen)
        self.listener.on_change(self)

    def merge(self, other: "Track", same_place: bool) -> None:
        """Takes over the evidence, names and times of a track that proved to be this one."""
        own, its = self.identity, other.identity
        at_once = same_place and own.first_seen == its.first_seen
        sightings = max(own.sightings, its.sightings) if at_once else own.sightings + its.sightings
        self._set(
            own,
            first_seen=min(own.first_seen, its.first_seen),
            sightings=sightings,
            viewpoints=max(own.viewpoints, its.viewpoints, key=len),
            region=own.region and its.region,
            evidence=max(own.evidence, its.evidence) if at_once else own.evidence + its.evidence,
            chances=max(own.chances, its.chances if same_place else 0, sightings),
            tokens=tuple(sorted(own.tokens + its.tokens, key=lambda token: token.t))[-TOKEN_WINDOW:],
            apart={id: n for id, n in (its.apart | own.apart).items() if id not in (self.id, other.id)},
            given_name=own.given_name or its.given_name,
            given_label=own.given_label or its.given_label,
            hints=own.hints | its.hints,
            aliases=(*own.aliases, *its.aliases, *([other.id] if other.confirmed else []))[-MAX_ALIASES:],
        )
        self.describe(its.votes if own.furnishing == its.furnishing else {}, own.appearance)
        if its.recognition and its.appearance.embedding:
            self.recognise(its.recognition, its.appearance.embedding)
        self._set(self.presence, sighted=max(self.presence.sighted, other.presence.sighted))
        self.stay(other.presence.present)
        both = spans.unpacked(self.visibility.spans) + spans.unpacked(other.visibility.spans)
        self._set(self.visibility, spans=spans.packed(both))

    # Shape.

    def place(self, box: Box, surface: Floats | None = None) -> None:
        self.reshape(replace(self.shape, box=box), surface)

    def reshape(self, shape: Shape, surface: Floats | None = None) -> None:
        was, self.shape = self.box, shape
        self.surface = self.surface if surface is None else surface
        self.listener.on_place(self, was, surface is not None)

    def refit_rest(self, box: Box) -> None:
        """The same rest, better measured."""
        rests = self.presence.rests
        self._set(self.presence, rests=(*rests[:-1], *(replace(rest, box=box) for rest in rests[-1:])))

    def belong_to(self, map: int, submap: int | None) -> None:
        self._set(self.presence, map=map, submap=submap)

    def relocate(self, new_from_old: Pose) -> None:
        """Its map has moved under it, which is no motion of its own."""

        def moved(point: Vec3 | None) -> Vec3 | None:
            return point and vec3(transform(new_from_old, point))

        if old := self.departure:
            points = {name: moved(getattr(old, name)) for name in ("still_at", "first_at", "carrier_at")}
            fixes = tuple((t, moved(point)) for t, point in old.fixes)
            self.revise_departure(
                origin=old.origin and old.origin.transformed(new_from_old), fixes=fixes, **points
            )
        rests = tuple(replace(rest, box=rest.box.transformed(new_from_old)) for rest in self.presence.rests)
        velocity = self.presence.velocity_mps
        self._set(self.presence, rests=rests, velocity_mps=velocity and vec3(new_from_old[:3, :3] @ velocity))
        self._set(
            self.identity, tokens=tuple(moved_token(each, new_from_old) for each in self.identity.tokens)
        )
        viewpoints = tuple(vec3(new_from_old[:3, :3] @ each) for each in self.identity.viewpoints)
        self._set(self.identity, viewpoints=viewpoints)
        self._set(self.visibility, seen_from=moved(self.visibility.seen_from))
        self._set(self.shape, estimated_from=moved(self.shape.estimated_from))
        self.place(self.box.transformed(new_from_old), surfaces.transformed(self.surface, new_from_old))

    # Presence, of its place: occupied -> empty -> vacated -> missing.

    def match(self, t: float) -> None:
        self._set(self.presence, sighted=t, present=t)

    def stay(self, t: float) -> None:
        self.presence = replace(self.presence, present=max(self.presence.present, t))
        self.listener.on_heartbeat(self)

    def see_empty(self, t: float, keyframe: bool) -> None:
        self._set(self.presence, empty_keyframes=self.presence.empty_keyframes + keyframe)
        if self.presence.place == "occupied":
            self._set(self.presence, place="empty", empty_since=t)

    def see_occupied(self) -> None:
        self._set(self.presence, **_OCCUPIED, empty_keyframes=0)

    def supplant(self, supplanted: bool) -> None:
        self._set(self.presence, supplanted=supplanted)

    def vacate(self) -> None:
        self._set(self.presence, place="vacated")

    def lose(self) -> None:
        self._set(self.presence, place="missing", inferred=False, velocity_mps=None)
        self._set(self.visibility, state="missing", views={})
        self.place(self.box)

    def find(self) -> None:
        """It has been seen, so every doubt about it ends."""
        self._set(self.visibility, told_hidden=self.visibility.told_hidden or self.missing)
        self._set(self.presence, **_OCCUPIED, empty_keyframes=0, supplanted=False, inferred=False)

    def infer(self) -> None:
        """It is put where it must have gone, unseen."""
        self._set(self.presence, **_OCCUPIED, supplanted=False, inferred=True)

    # Presence, of its motion: at rest -> moving (-> held -> moving) -> at rest.

    def seem_offset(self, since: float | None) -> None:
        self._set(self.presence, offset_since=since)

    def depart(self, departure: Departure) -> None:
        if not (self.presence.inferred and self.shape.whole_size):
            self._set(self.shape, whole_size=self.upright.size)
        self._set(self.presence, departure=departure)

    def revise_departure(self, **fields: Any) -> None:
        assert self.departure
        self._set(self.presence, departure=replace(self.departure, **fields))

    def move_at(self, velocity_mps: Vec3 | None) -> None:
        self._set(self.presence, velocity_mps=velocity_mps)

    def grip(self, gripper_from_box: Transform | None) -> None:
        self._set(self.presence, gripper_from_box=gripper_from_box)

    def anchor(self) -> None:
        self._set(self.presence, gripper_from_box=None, anchored=True)

    def release(self, t: float) -> None:
        self._set(self.presence, gripper_from_box=None, velocity_mps=None, inferred=True, present=t)
        self.revise_departure(still_since=t)

    def arrive(self, rests: tuple[Rest, ...]) -> None:
        self._set(self.presence, departure=None, velocity_mps=None, rests=rests[-MAX_RESTS:])
        self._set(self.visibility, seen_from=None)

    def move_into(self, other: "Track") -> None:
        """It is found again as another track, whose place and motion become its own."""
        self.find()
        self._set(self.presence, inferred=other.presence.inferred, velocity_mps=other.presence.velocity_mps)
        self.grip(other.presence.gripper_from_box)
        self.belong_to(other.presence.map, other.presence.submap)
        seen = other.visibility
        self._set(self.visibility, views=seen.views, state=seen.state, odometer_m=seen.odometer_m)
        shape = replace(other.shape, whole_size=self.shape.whole_size, basin_m=self.shape.basin_m)
        self.reshape(shape, other.surface)

    def relate(self, relations: tuple[Relation, ...]) -> None:
        self._set(self.presence, relations=relations)

    def ride(self, carrier: str | None, enclosed: bool) -> None:
        self._set(self.presence, carrier=carrier, enclosed=enclosed)

    # Visibility: visible, occluded, out of view, held.

    def show_to(self, camera: str, state: State) -> None:
        views = self.visibility.views | {camera: state}
        self._set(self.visibility, views={name: s for name, s in views.items() if s != "out_of_view"})

    def show(self, state: State) -> None:
        self._set(self.visibility, state=state)

    def see_from(self, position: Vec3, odometer_m: float) -> None:
        self._set(self.visibility, seen_from=self.visibility.seen_from or position)
        self.visibility = replace(self.visibility, odometer_m=odometer_m)
        self.listener.on_heartbeat(self)

    def start_span(self, t: float) -> None:
        self._set(self.visibility, spans=spans.packed([*spans.unpacked(self.visibility.spans), (t, t)]))

    def extend_span(self, t: float) -> None:
        self.visibility = replace(self.visibility, spans=spans.ending_at(self.visibility.spans, t))
        self.listener.on_heartbeat(self)

    def hide_behind(self, hider: str | None) -> None:
        self._set(self.visibility, hidden_by=hider)

    def hide_since(self, t: float | None) -> None:
        self._set(self.visibility, hidden_since=t)

    def tell_hidden(self, told: bool) -> None:
        self._set(self.visibility, told_hidden=told)

    def _set(self, part: Part, **fields: Any) -> None:
        if (new := replace(part, **fields)) != part:
            setattr(self, type(part).__name__.lower(), new)
            self.listener.on_change(self)


def _by(value: Dated, t: float, *times: str) -> Dated:
    return replace(
        value, **{name: min(was, t) for name in times if (was := getattr(value, name)) is not None}
    )


def number_of(object_id: str) -> int:
    return int(object_id[1:])
