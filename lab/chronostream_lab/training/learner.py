"""A model and its optimiser on any number of ranks: a batch's loss and gradient, and the update."""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import torch
from accelerate import Accelerator

from chronostream_lab.training.encoding import Encoder, Script
from chronostream_lab.training.errors import TrainingError
from chronostream_lab.training.recipe import Recipe


class Item(NamedTuple):
    script: Script
    weights: Sequence[float]
    """Of its scored turns, in the objective over the whole data."""


class Learner:
    """Every rank calls each method, with the same arguments."""

    def __init__(self, accelerator: Accelerator, model: Any, encoder: Encoder, recipe: Recipe) -> None:
        self.accelerator, self._encoder, self._recipe = accelerator, encoder, recipe
        trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
        groups = [
            {"params": [each for each in trained if each.ndim > 1], "weight_decay": recipe.weight_decay},
            {"params": [each for each in trained if each.ndim <= 1], "weight_decay": 0.0},
        ]
        optimizer = torch.optim.AdamW([group for group in groups if group["params"]], recipe.learning_rate)
        self.model, self.optimizer = accelerator.prepare(model, optimizer)

    def backward(self, batch: Sequence[Item], population: int) -> float:
        """Leaves the gradient of the batch's estimate of the objective over `population` episodes."""
        self.model.train()
        self.optimizer.zero_grad()
        total = torch.zeros((), device=self.accelerator.device)
        for indices, losses in self._passes([item.script for item in batch]):
            terms = [
                each @ each.new_tensor(batch[index].weights) if index < len(batch) else 0 * each.sum()
                for index, each in zip(indices, losses, strict=True)
            ]
            loss = torch.stack(terms).sum() * population / len(batch)
            # Ranks average their gradients, and this is a sum.
            self.accelerator.backward(loss * self.accelerator.num_processes)
            total += loss.detach()
        return float(self.accelerator.reduce(total, "sum"))

    def update(self, learning_rate: float) -> None:
        norm = self.accelerator.clip_grad_norm_(self.model.parameters(), self._recipe.max_grad_norm)
        if not math.isfinite(norm.item()):
            raise TrainingError("the gradient is not finite. Start again with a lower learning_rate")
        for group in self.optimizer.param_groups:
            group["lr"] = learning_rate
        self.optimizer.step()

    def turn_losses(self, scripts: Sequence[Script], advance: Callable[[float], None]) -> list[list[float]]:
        """Of each script's scored turns. `advance` is told how many scripts are done."""
        self.model.eval()
        table = torch.zeros(len(scripts), max(len(script.answers) for script in scripts))
        with torch.no_grad():
            for indices, losses in self._passes(scripts):
                for index, each in zip(indices, losses, strict=True):
                    if index < len(scripts):
                        table[index, : len(each)] = each.cpu()
                advance(min(indices[-1] + 1, len(scripts)))
        rows = self.accelerator.reduce(table.to(self.accelerator.device), "sum").tolist()
        return [row[: len(script.answers)] for row, script in zip(rows, scripts, strict=True)]

    def _passes(self, scripts: Sequence[Script]) -> Iterator[tuple[range, list[Any]]]:
        """This rank's share. All ranks must make as many passes, so an index can be past the end."""
        ranks = self.accelerator.num_processes
        share = range(self.accelerator.process_index, ranks * math.ceil(len(scripts) / ranks), ranks)
        size = self._recipe.micro_batch
        passes = [share[start : start + size] for start in range(0, len(share), size)]
        groups = [[scripts[index % len(scripts)] for index in indices] for indices in passes]
        with ThreadPoolExecutor(1) as reader:
            coming = reader.submit(self._encoder.inputs, groups[0])
            for number, (indices, group) in enumerate(zip(passes, groups, strict=True), 1):
                inputs = coming.result()
                if number < len(groups):
                    coming = reader.submit(self._encoder.inputs, groups[number])
                yield indices, self._forward(group, inputs.to(self.accelerator.device))

    def _forward(self, scripts: Sequence[Script], inputs: Any) -> list[Any]:
        """Logits only where an answer is predicted: for a whole prompt they would take 20 GB."""
        places = sorted({place for script in scripts for answer in script.answers for place in answer})
        column = {place: index for index, place in enumerate(places)}
        before = torch.tensor(places, device=self.accelerator.device) - 1
        logits = self.model(**inputs, logits_to_keep=before, use_cache=False).logits

        def mean_loss(row: int, answer: range) -> Any:
            own = logits[row, column[answer.start] : column[answer.start] + len(answer)]
            return torch.nn.functional.cross_entropy(
                own.float(), inputs["input_ids"][row, answer.start : answer.stop]
            )

        return [
            torch.stack([mean_loss(row, each) for each in script.answers])
            for row, script in enumerate(scripts)
        ]
