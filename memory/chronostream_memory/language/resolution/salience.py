"""Which of the things that fit a description is the one meant."""

from collections.abc import Mapping, Sequence

from chronostream_memory.graph.model import Object
from chronostream_memory.graph.snapshot import Snapshot
from chronostream_memory.language.bearings import ANGLES_DEG
from chronostream_memory.language.references import Description

RIVAL = 0.5
"""A thing that fits this share as well as the best may be the one meant."""
RIVAL_OF_ANY_KIND = 0.3
"""The same where no kind was named, and so the words say less of what is meant. It compounds with each
condition, as the fits do."""
LEAST_FIT = 0.1
"""Of a thing that does not strictly meet the description, and may yet be meant by it."""
BORDERLINE = 0.25
"""From this fit on, a thing that fails the plain test still forbids a flat "none"."""
BARELY = 0.02
"""The fit of a direction that is 75° off."""
_PLAIN_SIZE_M = 0.6
"""Asked what is somewhere, people name the bed before the shoe. Beyond this size it makes no difference."""


def weight(asked: Description, thing: Object) -> float:
    return 1.0 if asked.noun else min(1.0, thing.box.radius_m / _PLAIN_SIZE_M) ** 0.5


def standing_out(
    now: Snapshot,
    asked: Description,
    fits: Mapping[str, float],
    truths: Mapping[str, float],
    strictly: Sequence[Object],
) -> list[Object]:
    """Best first. `truths` are the fits with no preference for the near; `strictly` passes every test."""
    sure = {thing.id for thing in strictly}
    # Only a thing that was named may fit loosely: the vase on the table is not "what is behind the table".
    loosely = asked.noun is not None or not any(rule.test in ANGLES_DEG for rule in asked.conditions)
    pool = [name for name in fits if name in sure or (loosely and truths[name] >= LEAST_FIT)]
    scores = {name: fits[name] * weight(asked, now.objects[name]) for name in pool}
    least = (RIVAL if asked.noun else RIVAL_OF_ANY_KIND ** len(asked.conditions)) * max(
        scores.values(), default=0.0
    )
    # A superlative chooses among all that pass: the farthest on my left is no less on my left for that.
    kept = [
        name
        for name in pool
        if scores[name] >= least or (asked.pick and name in sure and truths[name] >= RIVAL / 2)
    ]
    if asked.noun is None and asked.pick is None:  # The vase is no rival to the table that it stands on.
        rivals = set(kept)
        kept = [
            name for name in kept if not any(r.object in rivals for r in now.objects[name].relations)
        ] or kept
    return [now.objects[name] for name in sorted(kept, key=lambda name: -scores[name])]
