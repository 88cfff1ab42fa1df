"""A run's `run.json`: what it trains on, how, and the losses so far."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Literal

import msgspec

from chronostream_lab.training.episode import FAMILIES, KINDS
from chronostream_lab.training.errors import TrainingError
from chronostream_lab.training.files import Example
from chronostream_lab.training.recipe import Recipe

FILE = "run.json"
FREE_TO_CHANGE = frozenset({"micro_batch", "gradient_checkpointing", "save_every"})
"""These leave the result as it would have been."""


class Losses(msgspec.Struct):
    """Means of the turns' losses, by the family of their episode and by the kind of their answer."""

    families: dict[str, float]
    kinds: dict[str, float]

    @classmethod
    def of(cls, examples: Sequence[Example], losses: Sequence[Sequence[float]]) -> "Losses":
        turns = [
            (example.family, target.kind, loss, example.episode.weight)
            for example, own in zip(examples, losses, strict=True)
            for target, loss in zip(example.episode.targets, own, strict=True)
        ]
        by_family = {name: [(loss, w) for family, _, loss, w in turns if family == name] for name in FAMILIES}
        by_kind = {name: [loss for _, kind, loss, _ in turns if kind == name] for name in KINDS}
        return cls(
            {name: fmean(*zip(*own, strict=True)) for name, own in by_family.items() if own},
            {name: fmean(own) for name, own in by_kind.items() if own},
        )


class Record(msgspec.Struct):
    format: Literal[1]
    recipe: Recipe
    data_sha256: str
    losses: list[float] = []
    """Of each step."""
    before: Losses | None = None
    after: Losses | None = None
    """On the unseen scenes."""
    finished: bool = False

    def write(self, out: Path) -> None:
        out.mkdir(parents=True, exist_ok=True)
        draft = out / f".{FILE}"
        draft.write_bytes(msgspec.json.format(msgspec.json.encode(self)))
        draft.replace(out / FILE)


def open_record(out: Path, recipe: Recipe, splits: Sequence[Sequence[Example]], resume: bool) -> Record:
    """A new one, or with `resume` the folder's own if it has one."""
    data = msgspec.json.encode([[example.episode for example in split] for split in splits])
    record = Record(1, recipe, hashlib.sha256(data).hexdigest())
    if not (out.exists() and any(out.iterdir())):
        return record
    if not (resume and (out / FILE).exists()):
        raise TrainingError(f"{out} is not empty. Give a new folder, or --resume the run in it")
    try:
        earlier = msgspec.json.decode((out / FILE).read_bytes(), type=Record)
    except msgspec.DecodeError as error:
        raise TrainingError(f"{out / FILE} cannot be read: {error}. Give a new folder") from error
    fixed = [name for name in Recipe.__struct_fields__ if name not in FREE_TO_CHANGE]
    changed = [name for name in fixed if getattr(recipe, name) != getattr(earlier.recipe, name)]
    if changed := changed + ["episodes"] * (earlier.data_sha256 != record.data_sha256):
        raise TrainingError(
            f"the run in {out} had other {', '.join(changed)}. Give the same, or a new folder"
        )
    return msgspec.structs.replace(earlier, recipe=recipe)
