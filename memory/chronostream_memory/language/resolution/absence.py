"""When nothing fits: whether that is a sure "no", and what was glimpsed instead."""

from collections.abc import Sequence

import numpy as np

from chronostream_memory.geometry import footprints
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.graph.model import NAMELESS, UNPERCEIVED, Keyframe, Object
from chronostream_memory.language import looks, names, wording
from chronostream_memory.language.errors import Unanswerable, unknown
from chronostream_memory.language.references import Description
from chronostream_memory.language.resolution.spot import Spot
from chronostream_memory.language.resolution.surroundings import Surroundings
from chronostream_memory.mapping.surface_map import FREE, OCCUPIED, SurfaceMap
from chronostream_memory.vocabulary import BY_WORD

_INCOMPLETE = {
    "too_many_objects": "the session is full, and new things are not being remembered",
    UNPERCEIVED: "I have yet to look through some of what I was shown",
}
MAX_FRAMES_CITED = 4
SEEN_SHARE = 0.9
"""Of a top. The rest may lie in the shadow of what stands on it."""
_CLEAR_VOXELS = 1.5
"""A surface is a voxel or two thick, so the air is sampled this far from it."""
_VISIBLE_VOXELS = 3
"""A smaller thing may stand wholly below that."""
_MAX_SAMPLES_A_SIDE = 200


def why_incomplete(around: Surroundings) -> str | None:
    """Why things that were in plain view may be unknown, if they may."""
    return next((_INCOMPLETE[each.code] for each in around.now.notices if each.code in _INCOMPLETE), None)


def has_looked(around: Surroundings) -> bool:
    """What is perceived in colour alone never becomes an object, so there no object proves nothing."""
    now, setting = around.now, around.setting
    in_colour_alone = bool(now.labels or setting.nameable or setting.may_miss) and not now.has_surfaces
    return bool(now.objects) or (now.keyframe_t is not None and not in_colour_alone)


def doubt(
    around: Surroundings, asked: Description, nameable: bool, supports: Sequence[Spot]
) -> Unanswerable | None:
    """Why "there is none" cannot be said, if it cannot.

    `supports` are what it was asked to be on, if anything.
    """
    noun = wording.noun_of(asked)
    if glimpses := _glimpses(around, asked.noun):
        first, last = glimpses[0], glimpses[-1]
        around.cited.frames.update(
            {each.number: None for each in glimpses[-MAX_FRAMES_CITED:] if each.number is not None}
        )
        often = f" in {len(glimpses)} frames, last" if first is not last else ""
        one = wording.singular(names.bare(asked.noun or noun))
        return unknown(
            f"I can't tell: I glimpsed what may be {wording.a(one)}{often} {around.say_time(last.t)}, "
            "but not well enough to be sure of it or to place it."
        )
    if not has_looked(around):
        return unknown("I can't tell: nothing has been perceived yet.")
    if (reason := why_incomplete(around)) or around.now.apart:
        reason = reason or "part of what I have seen is not yet aligned with the rest"
        return unknown(f"I can't tell: I know of no {noun}{wording.qualifiers(asked)}, but {reason}.")
    if around.setting.may_miss:
        return _missed(around, asked, supports)
    if not nameable:
        return unknown(
            f"I can't tell: I know of no {noun}, and this session's perception may not recognise that."
        )
    return None


def _missed(around: Surroundings, asked: Description, supports: Sequence[Spot]) -> Unanswerable | None:
    """Perception misses things, so "none" needs a top seen to hold nothing else, and no look-alike on it."""
    none = f"I can't tell: I have recognised no {wording.noun_of(asked)}{wording.qualifiers(asked)}"
    noun = None if names.is_anything(asked.noun or NAMELESS) else names.bare(asked.noun or NAMELESS)
    things = [thing for thing in around.now.objects.values() if thing.state != "missing"]
    tops = [(spot.box, _over(spot, things)) for spot in supports if spot.thing]
    surfaces = SurfaceMap.of(around.past)
    is_seen = surfaces and tops and all(_is_accounted_for(surfaces, *top) for top in tops)
    if not is_seen or (noun and _least_length_m(noun) < _VISIBLE_VOXELS * surfaces.voxel_m):
        return unknown(f"{none}, but I may have missed one.")
    there = [thing for _, over in tops for thing in over]
    if noun and (alike := looks.resembling(around.now, there, noun, around.setting)):
        around.cite(*alike)
        return unknown(f"{none}, but {wording.several(alike)} may be that.")
    return None


def _over(support: Spot, things: Sequence[Object]) -> list[Object]:
    top = footprints.levelled(support.box)
    return [
        thing
        for thing in things
        if thing is not support.thing
        and thing.box.top_m > top.top_m
        and footprints.spans(top, thing.box.center)
    ]


def _is_accounted_for(surfaces: SurfaceMap, support: Box, known: Sequence[Object]) -> bool:
    """Whether the air just over a top has been seen to be free, but for the things known to be there."""
    top, voxel_m = footprints.levelled(support), surfaces.voxel_m
    step_m = max(voxel_m, top.length_m / _MAX_SAMPLES_A_SIDE)
    xs, ys = (np.arange(step_m - side_m / 2, side_m / 2 - step_m / 2, step_m) for side_m in top.size[:2])
    level = footprints.to_map(top, np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2))
    points = np.column_stack([level, np.full(len(level), top.top_m + _CLEAR_VOXELS * voxel_m)])
    for thing in known:
        points = points[
            np.linalg.norm(thing.box.nearest_to(points) - points, axis=1) > _CLEAR_VOXELS * voxel_m
        ]
    states = surfaces.states(points)
    return bool(len(states) and not (states == OCCUPIED).any() and (states == FREE).mean() >= SEEN_SHARE)


def _least_length_m(noun: str) -> float:
    """Of the smallest that such a thing usually is; 0 where it is flat, or not known."""
    kinds = filter(None, map(BY_WORD.get, names.singulars(noun)))
    return min((entry.length_m[0] * (entry.bulk == "solid") for entry in kinds), default=0.0)


def _glimpses(around: Surroundings, noun: str | None) -> list[Keyframe]:
    """The keyframes in which such a thing was detected, and never became an object."""
    labels = {label for label in around.now.labels if noun and names.is_a(label, noun)}
    if not labels:
        return []
    once_objects = {event.object for event in around.events if event.object}
    once_objects.update(name for thing in around.now.objects.values() for name in (thing.id, *thing.aliases))
    return [
        keyframe
        for keyframe in around.past.keyframes()
        if any(each.label in labels and each.object not in once_objects for each in keyframe.glimpses)
    ]
