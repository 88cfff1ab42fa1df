"""The trainer's loss and gradient, against the paper's formula worked out one turn at a time."""

# ruff: noqa: E402
import os
import subprocess
import sys

import cv2
import numpy as np
import pytest

from tests.support import needs

needs.module("peft")

import torch
from safetensors.torch import load_file
from transformers import AutoProcessor, Qwen3VLForConditionalGeneration

from chronostream_lab.training import run
from chronostream_lab.training.encoding import messages_of
from chronostream_lab.training.files import read_examples
from chronostream_lab.training.objective import Scored, turn_weights
from chronostream_service.reasoning.pictures import Painter
from tests.support.tiny_vlm import flat, gradient, tiny_recipe

pytestmark = pytest.mark.usefixtures("train_on")
ANSWERS = {
    "B": (0, 1),
    "yes": (1, 1),
    "-12.25 m": (2, 1),
    "2": (3, 1),
    "1.5 s": (3, 3),
    "1": (3, 4),
    "a tall lamp": (4, 1),
}
"""Each scored answer's episode and turn."""


def balanced(loss, alpha=0.5):
    """Rows are weighted 1, 0.25 and 3, and then so that the categorical ones weigh as much as the numeric."""
    rows = {"B": 1 / 1.25, "yes": 0.25 / 1.25, "-12.25 m": 3 / 3}
    preservation = sum(weight * loss[answer] for answer, weight in rows.items()) / sum(rows.values())
    trajectory = (loss["2"] + loss["1.5 s"] + loss["1"] + loss["a tall lamp"]) / 4
    share = alpha / (1 + alpha)
    return (1 - share) * preservation + share * trajectory


def natural(loss):
    return balanced(loss, alpha=4 / 3)


def by_token(loss):
    return sum((len(answer) + 1) * loss[answer] for answer in loss) / sum(len(answer) + 1 for answer in loss)


@pytest.fixture(scope="module")
def examples(episode_files):
    return read_examples(episode_files[:1])


@pytest.fixture(scope="module")
def by_hand(tiny_qwen, examples):
    """Each turn is run alone, cut off after its answer, with no padding and with the model's own loss."""
    model, processor = (
        kind.from_pretrained(tiny_qwen) for kind in (Qwen3VLForConditionalGeneration, AutoProcessor)
    )
    loss = {}
    for answer, (number, turn) in ANSWERS.items():
        asked = messages_of(examples[number])[: 2 * turn]
        text = processor.apply_chat_template(asked, add_generation_prompt=True) + answer + "<|im_end|>"
        paths = [part["path"] for message in asked for part in message["content"] if "path" in part]
        jpegs = [np.frombuffer(Painter(4096).inline(cv2.imread(str(path))).jpeg, np.uint8) for path in paths]
        images = [cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB) for jpeg in jpegs]
        inputs = processor(text=[text], images=images, return_tensors="pt")
        labels = inputs["input_ids"].clone()
        labels[:, : -len(answer) - 1] = -100
        loss[answer] = model(**inputs, labels=labels).loss
    trained = [each for name, each in model.named_parameters() if "visual" not in name or "merger" in name]

    def work_out(formula):
        total = formula(loss)
        return total.item(), flat(torch.autograd.grad(total, trained, retain_graph=True))

    return work_out


def assert_same(found, expected, loss_share=1e-5, gradient_share=1e-4):
    assert found[0] == pytest.approx(expected[0], rel=loss_share)
    assert np.linalg.norm(found[1] - expected[1]) < gradient_share * np.linalg.norm(expected[1])


def on_one_rank(model, examples, batch=slice(None), **changes):
    recipe = tiny_recipe(model, **changes)
    return gradient(run.new_accelerator(recipe), recipe, examples, batch)


@pytest.mark.parametrize("micro_batch", [1, 2, 3, 5])
def test_every_split_of_a_batch_gives_the_published_loss_and_gradient(
    tiny_qwen, examples, by_hand, micro_batch
):
    assert_same(on_one_rank(tiny_qwen, examples, micro_batch=micro_batch), by_hand(balanced))


@pytest.mark.parametrize(
    ("changes", "formula"),
    [
        ({"alpha": 2}, lambda loss: balanced(loss, 2)),
        ({"objective": "turns"}, natural),
        ({"objective": "tokens"}, by_token),
    ],
)
def test_the_controls_weigh_as_they_say(tiny_qwen, examples, by_hand, changes, formula):
    assert_same(on_one_rank(tiny_qwen, examples, **changes), by_hand(formula))


def test_on_cuda_bf16_keeps_near_the_published_loss_and_gradient(
    cuda, train_on, tiny_qwen, examples, by_hand
):
    train_on("cuda")
    assert_same(on_one_rank(tiny_qwen, examples, precision="bf16"), by_hand(balanced), 0.01, 0.1)


def test_an_epochs_batches_average_to_the_objective_though_each_lacks_a_family(tiny_qwen, examples, by_hand):
    rows, trajectories = (on_one_rank(tiny_qwen, examples, part) for part in (slice(3), slice(3, 5)))
    assert_same([(3 * a + 2 * b) / 5 for a, b in zip(rows, trajectories, strict=True)], by_hand(balanced))


def test_at_the_papers_sizes_each_part_carries_a_third():
    parts = [[Scored("categorical", 1 / 3, [2])] * 30_635, [Scored("numeric", 1, [5])] * 2545]
    parts.append([Scored("trajectory", 1, [9] * 7)] * 6381)
    weights = iter(turn_weights([each for part in parts for each in part], "balanced", 0.5))
    assert [sum(sum(next(weights)) for _ in part) for part in parts] == pytest.approx([1 / 3] * 3)


@pytest.mark.parametrize("family", ["numeric", "trajectory"])
def test_a_lone_family_carries_it_all(family):
    assert turn_weights([Scored(family, 1, [2]), Scored(family, 3, [9])], "balanced", 0.5) == [[0.25], [0.75]]


@pytest.mark.timeout(900)
def test_two_ranks_agree_with_the_formula_and_with_one_rank(
    tiny_qwen, episode_files, examples, by_hand, tmp_path
):
    command = [sys.executable, "-m", "tests.training.two_ranks", tiny_qwen, *episode_files, tmp_path]
    subprocess.run(command, cwd=needs.ROOT, env=os.environ | {"OMP_NUM_THREADS": "1"}, check=True)

    lone = by_hand(lambda loss: 5 * (loss["2"] + loss["1.5 s"] + loss["1"]) / 4 / 3)
    for name, expected in (("1", by_hand(balanced)), ("2", by_hand(balanced)), ("lone", lone)):
        for rank in (0, 1):
            with np.load(tmp_path / f"{name} on rank {rank}.npz") as found:
                assert_same((found["loss"], found["gradient"]), expected)

    assert (tmp_path / "whole/adapter").exists() and (tmp_path / "cut/checkpoint-2").exists()
    assert (tmp_path / "sharded/model").exists()
    recipe, unseen = tiny_recipe(tiny_qwen, lora_rank=4), read_examples(episode_files[1:])
    alone, whole, resumed = (
        run.train(run.new_accelerator(recipe), recipe, examples, unseen, tmp_path / name, resume=True)
        for name in ("alone", "whole", "cut")
    )
    weights = {
        name: flat(load_file(tmp_path / name / "adapter/adapter_model.safetensors").values())
        for name in ("alone", "whole", "cut")
    }
    for name, record in (("whole", whole), ("cut", resumed)):
        assert record.losses == pytest.approx(alone.losses, rel=1e-4)
        assert record.after.families == pytest.approx(alone.after.families, rel=1e-4)
        assert weights[name] == pytest.approx(weights["alone"], abs=1e-3)

    recipe = tiny_recipe(tiny_qwen)
    plain, sharded = (
        run.train(run.new_accelerator(recipe), recipe, examples, unseen, tmp_path / name, resume=True)
        for name in ("plain", "sharded")
    )
    assert sharded.losses == pytest.approx(plain.losses, rel=1e-4)
    assert sharded.after.families == pytest.approx(plain.after.families, rel=1e-4)
    first, second = (load_file(tmp_path / name / "model/model.safetensors") for name in ("plain", "sharded"))
    assert flat(second.values()) == pytest.approx(flat(first.values()), abs=1e-3)
