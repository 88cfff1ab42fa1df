"""A training run, from checked episodes to saved weights."""

import math
import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import torch
from accelerate import Accelerator, DistributedType
from accelerate.utils import set_seed
from torch.distributed.checkpoint.state_dict import StateDictOptions, get_model_state_dict

from chronostream_lab.training import checkpoints
from chronostream_lab.training.controls import controlled
from chronostream_lab.training.encoding import Encoder, Script
from chronostream_lab.training.errors import TrainingError
from chronostream_lab.training.files import Example, refuse_shared_scenes
from chronostream_lab.training.learner import Item, Learner
from chronostream_lab.training.model import load_model, load_processor, save_result
from chronostream_lab.training.objective import Scored, turn_weights
from chronostream_lab.training.recipe import Recipe
from chronostream_lab.training.record import Losses, Record, open_record

Progress: TypeAlias = Callable[[str, float, int, str], None]
"""Is told a stage's name, how much of it is done, its size, and a remark."""


def new_accelerator(recipe: Recipe) -> Accelerator:
    accelerator = Accelerator(mixed_precision="bf16" if recipe.precision == "bf16" else "no")
    if accelerator.distributed_type == DistributedType.DEEPSPEED:
        raise TrainingError(
            "DeepSpeed is not supported. Launch with --use_fsdp --fsdp_version 2, which shards alike"
        )
    # The recipe's batch alone sets the accumulation; a launcher's setting would divide the loss again.
    accelerator.gradient_accumulation_steps = 1
    return accelerator


@contextmanager
def _within_memory() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise TrainingError(
            "the GPU is out of memory. Lower micro_batch and --resume, or start again with fewer frames in "
            "an episode. Full tuning takes 16 bytes a weight: shard it with FSDP, or give --lora-rank"
        ) from error


@_within_memory()
def train(
    accelerator: Accelerator,
    recipe: Recipe,
    training: Sequence[Example],
    validation: Sequence[Example],
    out: Path,
    *,
    resume: bool = False,
    merge: bool = False,
    progress: Progress = lambda *_: None,
) -> Record:
    """Every rank calls it. Validation is on the episodes as they are, whatever the controls."""
    refuse_shared_scenes(training, validation)
    record = open_record(out, recipe, (training, validation), resume)
    if record.finished:
        return record
    processor = load_processor(recipe)
    encoder = Encoder(processor, recipe.frame_pixels, recipe.max_tokens)
    items = weighed(_scripts(encoder, controlled(training, recipe), "checking", progress), recipe)
    unseen = _scripts(encoder, validation, "checking unseen scenes", progress)
    set_seed(recipe.seed)
    learner = Learner(accelerator, load_model(recipe), encoder, recipe)
    accelerator.wait_for_everyone()
    _write(accelerator, record, out)
    del record.losses[checkpoints.restore(learner, out) :]
    if not record.before:
        record.before = _validate(learner, unseen, "loss before", progress)
        _write(accelerator, record, out)
    _descend(learner, items, record, out, progress)
    record.after = _validate(learner, unseen, "loss after", progress)
    _finish(learner, processor, record, out, merge)
    return record


def weighed(scripts: Sequence[Script], recipe: Recipe) -> list[Item]:
    scored = [Scored(s.example.family, s.example.episode.weight, list(map(len, s.answers))) for s in scripts]
    return list(map(Item, scripts, turn_weights(scored, recipe.objective, recipe.alpha)))


def learning_rate(step: int, steps: int, recipe: Recipe) -> float:
    """A ramp, and then half a cosine. No step is wasted at zero."""
    warmup = math.ceil(recipe.warmup * steps)
    if step < warmup:
        return recipe.learning_rate * (step + 1) / warmup
    return recipe.learning_rate * (1 + math.cos(math.pi * (step - warmup) / (steps - warmup))) / 2


def _scripts(encoder: Encoder, examples: Sequence[Example], stage: str, progress: Progress) -> list[Script]:
    scripts = []
    for example in examples:
        scripts.append(encoder.script(example))
        progress(stage, len(scripts), len(examples), "")
    return scripts


def _batches(items: Sequence[Item], recipe: Recipe) -> list[list[Item]]:
    rng = random.Random(recipe.seed)
    orders = [rng.sample(items, len(items)) for _ in range(recipe.epochs)]
    return [order[at : at + recipe.batch] for order in orders for at in range(0, len(order), recipe.batch)]


def _descend(learner: Learner, items: Sequence[Item], record: Record, out: Path, progress: Progress) -> None:
    recipe = record.recipe
    batches = _batches(items, recipe)
    progress("training", len(record.losses), len(batches), "")
    while (step := len(record.losses)) < len(batches):
        # Dropout, where a model has any, then repeats after a resume.
        set_seed(
            (recipe.seed + step * learner.accelerator.num_processes + learner.accelerator.process_index)
            % 2**32
        )
        record.losses.append(learner.backward(batches[step], len(items)))
        learner.update(learning_rate(step, len(batches), recipe))
        _write(learner.accelerator, record, out)
        if (step + 1) % recipe.save_every == 0 or step + 1 == len(batches):
            checkpoints.save(learner, out, step + 1)
        progress("training", step + 1, len(batches), f"loss {record.losses[-1]:.3f}")


def _validate(learner: Learner, scripts: Sequence[Script], stage: str, progress: Progress) -> Losses | None:
    if not scripts:
        return None
    losses = learner.turn_losses(scripts, lambda done: progress(stage, done, len(scripts), ""))
    return Losses.of([script.example for script in scripts], losses)


def _finish(learner: Learner, processor: Any, record: Record, out: Path, merge: bool) -> None:
    whole = StateDictOptions(full_state_dict=True, cpu_offload=True, ignore_frozen_params=True)
    weights = get_model_state_dict(learner.model, options=whole)
    record.finished = True
    if learner.accelerator.is_main_process:
        save_result(weights, processor, record.recipe, out, merge)
        record.write(out)
        checkpoints.discard(out)


def _write(accelerator: Accelerator, record: Record, out: Path) -> None:
    if accelerator.is_main_process:
        record.write(out)
