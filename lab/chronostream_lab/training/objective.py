"""ChronoReplay's objective, as one fixed weight for each scored turn.

With l the mean loss of a turn's answer tokens, the objective is (1 - λ) L_P + λ L_T, where λ = α / (1 + α)
and each L is a weighted mean of l over its family. That is a sum of weight × l. The weights come from the
whole data, never from a batch, so no way of cutting a batch into passes or ranks can change the gradient.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from chronostream_lab.training.episode import Family
from chronostream_lab.training.recipe import Objective


class Scored(NamedTuple):
    """What the weights need to know of an episode."""

    family: Family
    weight: float
    answer_tokens: Sequence[int]
    """Of each scored turn."""


def turn_weights(episodes: Sequence[Scored], objective: Objective, alpha: float) -> list[list[float]]:
    """For each scored turn of each episode. They add up to 1."""
    if objective == "tokens":
        total = sum(sum(episode.answer_tokens) for episode in episodes)
        return [[tokens / total for tokens in episode.answer_tokens] for episode in episodes]
    weights: dict[Family, float] = defaultdict(float)
    turns: dict[Family, int] = defaultdict(int)
    for family, weight, answer_tokens in episodes:
        weights[family] += weight * len(answer_tokens)
        turns[family] += len(answer_tokens)
    shares = _shares(turns, objective, alpha)
    return [[shares[family] * weight / weights[family]] * len(tokens) for family, weight, tokens in episodes]


def _shares(turns: dict[Family, int], objective: Objective, alpha: float) -> dict[Family, float]:
    """The paper's row weights give categorical and numeric rows half of L_P each."""
    preserving = [family for family in turns if family != "trajectory"]
    rows, trajectory_turns = sum(turns[family] for family in preserving), turns.get("trajectory", 0)
    is_natural = objective == "turns" or not (rows and trajectory_turns)
    trajectory = trajectory_turns / (rows + trajectory_turns) if is_natural else alpha / (1 + alpha)
    return {
        family: (1 - trajectory) / len(preserving) if family in preserving else trajectory for family in turns
    }
