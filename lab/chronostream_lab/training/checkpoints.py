"""What a run needs to resume. Torch's distributed format lets it resume on another number of ranks."""

import shutil
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch.distributed.checkpoint as dcp
from torch.distributed.checkpoint.state_dict import StateDictOptions, get_state_dict, set_state_dict

from chronostream_lab.training.learner import Learner

_TRAINED_ONLY = StateDictOptions(ignore_frozen_params=True, strict=False)
_PREFIX = "checkpoint-"


def save(learner: Learner, out: Path, step: int) -> None:
    """The one before it goes only once this one is whole."""
    draft = out / f"{_PREFIX}partial"
    with _quietly():
        dcp.save(_state(learner), checkpoint_id=draft)
    if learner.accelerator.is_main_process:
        discard(out, keeping=draft.rename(out / f"{_PREFIX}{step}"))
    learner.accelerator.wait_for_everyone()


def restore(learner: Learner, out: Path) -> int:
    """The number of steps taken."""
    steps = [int(path.name.removeprefix(_PREFIX)) for path in out.glob(f"{_PREFIX}[0-9]*")]
    if not steps:
        return 0
    state = _state(learner)
    with _quietly():
        dcp.load(state, checkpoint_id=out / f"{_PREFIX}{max(steps)}")
    set_state_dict(
        learner.model,
        learner.optimizer.optimizer,
        model_state_dict=state["model"],
        optim_state_dict=state["optimizer"],
        options=_TRAINED_ONLY,
    )
    return max(steps)


def discard(out: Path, keeping: Path | None = None) -> None:
    for path in set(out.glob(f"{_PREFIX}*")) - {keeping}:
        shutil.rmtree(path)


def _state(learner: Learner) -> dict[str, Any]:
    model, optimizer = get_state_dict(learner.model, learner.optimizer.optimizer, options=_TRAINED_ONLY)
    return {"model": model, "optimizer": optimizer}


@contextmanager
def _quietly() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "torch.distributed is disabled")
        yield
