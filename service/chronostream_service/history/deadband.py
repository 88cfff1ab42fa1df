"""Keeping noise out of a history.

A still scene is measured anew on every frame, and no two measurements agree. The fold takes them all. Here an
object's new version is left out where it says nothing new, and the object is only noted as seen again. Each
version is compared with the one that was stored, so small steps cannot add up unseen.
"""

import math
import statistics
from collections.abc import Sequence
from itertools import pairwise

from msgspec.structs import replace

from chronostream_memory.geometry.arrays import vec3
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.graph.inputs import PixelBox
from chronostream_memory.graph.model import Glimpse, Keyframe, Object, Observer, Token
from chronostream_memory.graph.profiles import Profile
from chronostream_memory.graph.snapshot import Change, Snapshot
from chronostream_memory.graph.spans import ending_at

JITTERS = 4.0
"""A client's box may stray by this many of its usual steps, up to the profile's contact distance."""
STEADY_SHARE = 0.02
FUSED_SHARE = 1 / 8
"""Of the contact distance, for a box that the fold has fused from depth, and so has smoothed already."""
PICTURE_SHARE = 0.01
"""Of its width or height."""
SCORE = 0.1
CHANCE = 0.03
RGB = 8
STALE_PICTURES = 32
"""Answers cite the picture of an object's latest stored sighting, so it may be at most this many back."""
CAMERA_M, CAMERA_DEG = 0.005, 0.25
SPEED_STEP_MPS, TURN_STEP_DPS = 2**-7, 2**-2
"""A still camera's rates are rounded to these. Powers of two leave most bytes of a number zero."""


class Deadband:
    """Its state is all in the history, so it goes on after a reload as it would have without."""

    def __init__(self, profile: Profile, stored: Snapshot) -> None:
        self._contact_m = profile.contact_m
        self._clock = stored.as_of
        self._objects, self._observers = dict(stored.objects), dict(stored.observers)

    def filter(self, change: Change, open_page: Sequence[Change]) -> Change:
        """What to store for the fold's next change."""
        # While a stray time is in doubt or is undone, sightings are redated, which `seen` cannot say.
        is_steady = change.sure_clock is None and (self._clock or -math.inf) <= (change.clock or 0.0)
        if is_steady and not any(event.type == "appeared" for event in change.events):
            change = self._without_noise(change)
        if (observer := change.observer) and (before := self._observers.get(observer.camera)):
            change = replace(change, observer=_steadied(observer, before))
        if change.keyframe and change.keyframe.glimpses:
            change = replace(change, keyframe=_repeated(change.keyframe, open_page))
        self._clock = change.clock
        self._objects.update((thing.id, thing) for thing in change.objects)
        for id in change.removed:
            self._objects.pop(id, None)
        self._observers.update((each.camera, each) for each in (change.observer, *change.relocated) if each)
        return change

    def _without_noise(self, change: Change) -> Change:
        seen_t = change.clock if change.seen_t is None else change.seen_t
        same = {
            thing.id: None
            for thing in change.objects
            if thing.last_seen == seen_t
            and (stored := self._objects.get(thing.id))
            and self._is_same(stored, thing)
        }
        if not same:
            return change
        objects = tuple(thing for thing in change.objects if thing.id not in same)
        return replace(change, objects=objects, seen=(*change.seen, *same), seen_t=seen_t)

    def _is_same(self, stored: Object, thing: Object) -> bool:
        if thing.velocity_mps or not (stored.tokens and stored.rests and thing.rests):
            return False
        if len(stored.tokens) != len(thing.tokens) or not _is_same_view(stored.tokens[-1], thing.tokens[-1]):
            return False
        band_m = self._band_m(stored, thing)
        apart_from_noise = replace(
            stored,
            box=thing.box,
            spans=ending_at(stored.spans, thing.last_seen),
            tokens=thing.tokens,
            rests=(*stored.rests[:-1], replace(stored.rests[-1], box=thing.rests[-1].box)),
            belief=thing.belief,
            rgb=thing.rgb,
            basin_m=thing.basin_m,
            observed=thing.observed,
        )
        return (
            apart_from_noise == thing
            and max(_shift_m(stored.box, thing.box), abs(stored.basin_m - thing.basin_m)) <= band_m
            and _shift_m(stored.rests[-1].box, thing.rests[-1].box) <= band_m
            and max(abs(stored.belief - thing.belief), abs(stored.observed - thing.observed)) <= CHANCE
            and math.dist(stored.rgb or (0, 0, 0), thing.rgb or (0, 0, 0)) <= RGB
        )

    def _band_m(self, stored: Object, thing: Object) -> float:
        if not thing.declared:
            return FUSED_SHARE * self._contact_m
        earlier, latest = _steps_m(stored.tokens), _steps_m(thing.tokens)
        if not (earlier and latest[-1]) or _is_steady(thing.tokens):  # Such a client has no jitter.
            return 0.0
        return min(self._contact_m, JITTERS * statistics.median(earlier + latest[:-1]))


def _steps_m(tokens: Sequence[Token]) -> list[float]:
    return [max(math.dist(a.min, b.min), math.dist(a.max, b.max)) for a, b in pairwise(tokens)]


def _is_steady(tokens: Sequence[Token]) -> bool:
    """Whether the last step repeats the one before, as that of a thing on a conveyor does."""
    first, middle, last = (token.center for token in (tokens[0], tokens[len(tokens) // 2], tokens[-1]))
    halfway = [(a + b) / 2 for a, b in zip(first, last, strict=True)]
    return math.dist(middle, halfway) < STEADY_SHARE * math.dist(first, last)


def _shift_m(before: Box, after: Box) -> float:
    """The most that a face has moved by a shift, by growing, or by a turn."""
    turn = _turn_rad(before.quaternion_xyzw, after.quaternion_xyzw)
    return max(
        math.dist(before.center, after.center), math.dist(before.size, after.size) / 2, turn * after.radius_m
    )


def _turn_rad(before: Sequence[float], after: Sequence[float]) -> float:
    """Between two quaternions that are close."""
    return 2 * min(math.dist(before, after), math.dist(before, [-part for part in after]))


def _is_same_view(stored: Token, latest: Token) -> bool:
    if latest.frame is not None and (stored.frame is None or latest.frame - stored.frame > STALE_PICTURES):
        return False
    return _is_same_place(stored.box, latest.box) if stored.box and latest.box else stored.box == latest.box


def _is_same_place(before: PixelBox, after: PixelBox) -> bool:
    return all(abs(a - b) <= PICTURE_SHARE for a, b in zip(before, after, strict=True))


def _steadied(observer: Observer, stored: Observer) -> Observer:
    turn_rad = _turn_rad(stored.map_from_camera.quaternion_xyzw, observer.map_from_camera.quaternion_xyzw)
    if (
        (observer.origin, observer.map, observer.path_m) != (stored.origin, stored.map, stored.path_m)
        or math.dist(observer.position, stored.position) > CAMERA_M
        or max(math.degrees(turn_rad), abs(observer.heading_deg - stored.heading_deg)) > CAMERA_DEG
    ):
        return observer
    return replace(
        observer,
        map_from_camera=stored.map_from_camera,
        heading_deg=stored.heading_deg,
        velocity_mps=vec3(round(part / SPEED_STEP_MPS) * SPEED_STEP_MPS for part in observer.velocity_mps),
        turn_rate_dps=round(observer.turn_rate_dps / TURN_STEP_DPS) * TURN_STEP_DPS,
    )


def _repeated(keyframe: Keyframe, open_page: Sequence[Change]) -> Keyframe:
    """With the glimpses that its camera last had, where they are the same. A page compresses repeats away."""
    earlier = (change.keyframe for change in reversed(open_page) if change.keyframe)
    last = next((each for each in earlier if each.camera == keyframe.camera), None)
    known = {(each.label, each.object): each for each in last.glimpses} if last else {}
    glimpses = (
        before
        if (before := known.get((each.label, each.object))) and _is_same_glimpse(before, each)
        else each
        for each in keyframe.glimpses
    )
    return replace(keyframe, glimpses=tuple(glimpses))


def _is_same_glimpse(before: Glimpse, after: Glimpse) -> bool:
    return (
        _is_same_place(before.box, after.box) and abs((before.score or 0.0) - (after.score or 0.0)) <= SCORE
    )
