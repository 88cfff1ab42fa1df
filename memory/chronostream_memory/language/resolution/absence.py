"""When nothing fits: whether that is a sure "no", and what was glimpsed instead."""

from chronostream_memory.graph.model import NAMELESS, Keyframe, Object
from chronostream_memory.language import looks, names, wording
from chronostream_memory.language.errors import Unanswerable, unknown
from chronostream_memory.language.references import Description
from chronostream_memory.language.resolution.surroundings import Surroundings

MAX_FRAMES_CITED = 4

_BLIND_SPOTS = {
    "too_many_objects": "the session is full, and new things are not being remembered",
    "not_localized": "part of what I have seen is not yet aligned with the rest",
}
"""The warnings under which the graph lacks things that have been seen."""


def blind_spot(around: Surroundings) -> str | None:
    return next(filter(None, (_BLIND_SPOTS.get(notice.code) for notice in around.now.notices)), None)


def has_looked(around: Surroundings) -> bool:
    """What is perceived in colour alone never becomes an object, so there no object proves nothing."""
    now = around.now
    in_colour_alone = bool(now.labels or around.setting.nameable) and not now.has_surfaces
    return bool(now.objects) or (now.keyframe_t is not None and not in_colour_alone)


def doubt(
    around: Surroundings, asked: Description, nameable: bool, there: list[Object] | None
) -> Unanswerable | None:
    """Why "there is none" cannot be said, if it cannot.

    `there` is everything in the place asked about, where there is such a place and it has been seen well.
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
    if reason := blind_spot(around):
        return unknown(f"I can't tell: I know of no {noun}{wording.qualifiers(asked)}, but {reason}.")
    if around.setting.by_model and asked.noun and not names.is_anything(asked.noun):
        return _missed(around, asked, there)
    if not nameable:
        return unknown(
            f"I can't tell: I know of no {noun}, and this session's perception may not recognise that."
        )
    return None


def _missed(around: Surroundings, asked: Description, there: list[Object] | None) -> Unanswerable | None:
    noun = wording.noun_of(asked)
    none = f"I can't tell: I have recognised no {noun}{wording.qualifiers(asked)}"
    if there is None:
        return unknown(f"{none}, but I may have missed it.")
    if alike := looks.resembling(around.now, there, names.bare(asked.noun or NAMELESS), around.setting):
        around.cite(*alike)
        return unknown(f"{none}, but {wording.several(alike)} may be that.")
    return None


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
