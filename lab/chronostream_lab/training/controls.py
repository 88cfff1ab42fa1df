"""The paper's controls that change the data: one family only, origin shift and canonical answers."""

import random
from collections.abc import Sequence
from dataclasses import replace

from msgspec import structs

from chronostream_lab.training.episode import Target, Turn
from chronostream_lab.training.errors import TrainingError
from chronostream_lab.training.files import Example
from chronostream_lab.training.recipe import Recipe
from chronostream_service.reasoning.layout import write_answer

CHOICES = 4
STEP_SHARE = 0.25
"""Of the true number, between one choice and the next."""


def controlled(examples: Sequence[Example], recipe: Recipe) -> list[Example]:
    wanted = ("categorical", "numeric") if recipe.only == "preservation" else (recipe.only,)
    kept = [example for example in examples if recipe.only is None or example.family in wanted]
    if not kept:
        raise TrainingError(f"no episode is of the family {recipe.only}")
    rng = random.Random(recipe.seed)
    if recipe.canonical_answers:
        kept = [_canonical(example, rng) for example in kept]
    if recipe.origin_shift:
        kept = [replace(each, first_turn=rng.choice(range(1, len(each.turns)) or [0])) for each in kept]
    return kept


def _canonical(example: Example, rng: random.Random) -> Example:
    turns = tuple(_as_choice(turn, rng) for turn in example.episode.turns)
    return replace(example, episode=structs.replace(example.episode, turns=turns))


def _as_choice(turn: Turn, rng: random.Random) -> Turn:
    """Every answer but free text becomes a letter. A number's place among its choices gives nothing away."""
    answer = turn.answer
    if answer is None or turn.options or isinstance(answer.value, str):
        return turn
    if answer.yes is not None:
        return structs.replace(turn, options=("yes", "no"), answer=Target(option=int(not answer.yes)))
    value = answer.value
    decimals = len(f"{value:.3f}".rstrip("0").partition(".")[2])
    step = max(round(abs(value) * STEP_SHARE, decimals), 10**-decimals)
    below = rng.randrange(CHOICES)
    if value >= 0:
        below = min(below, int(value / step))
    values = [value + (place - below) * step for place in range(CHOICES)]
    options = tuple(write_answer(answer.form, each) for each in values)
    return structs.replace(turn, options=options, answer=Target(option=below))
