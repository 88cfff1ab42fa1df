"""Whole runs of a tiny random Qwen3-VL."""

# ruff: noqa: E402
import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from typer.testing import CliRunner

from tests.support import needs

needs.module("peft")

import torch
from peft import PeftModel
from safetensors.torch import load_file
from transformers import AutoModelForImageTextToText, AutoProcessor

from chronostream_cli.train import app
from chronostream_lab.bench.processes import free_port
from chronostream_lab.training import run
from chronostream_lab.training.controls import controlled
from chronostream_lab.training.encoding import Encoder
from chronostream_lab.training.errors import TrainingError
from chronostream_lab.training.files import read_examples
from chronostream_lab.training.model import load_processor
from chronostream_service.reasoning.launch import serve_arguments
from chronostream_service.reasoning.settings import ModelSettings
from tests.support.tiny_vlm import Interrupted, episode, flat, interrupt_at, tiny_recipe, turn, write_lines

pytestmark = pytest.mark.usefixtures("train_on")


@pytest.fixture
def train(tiny_qwen, episode_files, tmp_path):
    def train(name="run", files=episode_files, changes=None, **options):
        recipe = tiny_recipe(tiny_qwen, **changes or {})
        splits = read_examples(files[:1]), read_examples(files[1:])
        return run.train(run.new_accelerator(recipe), recipe, *splits, tmp_path / name, **options)

    return train


@pytest.fixture
def encoder(tiny_qwen):
    return Encoder(load_processor(tiny_recipe(tiny_qwen)), 4096, 1000)


def test_the_command_writes_an_adapter_that_changes_the_model(tiny_qwen, episode_files, encoder, tmp_path):
    recipe, out = tmp_path / "mine.toml", tmp_path / "run"
    recipe.write_text('precision = "fp32"\nframe_pixels = 4096\nlearning_rate = 0.01\n')
    arguments = [episode_files[0], "--validation", episode_files[1], "--recipe", recipe, "--out", out]
    arguments += ["--model", tiny_qwen, "--lora-rank", 4, "--epochs", 4, "--merge"]
    result = CliRunner().invoke(app, list(map(str, arguments)))
    assert result.exit_code == 0, result.output
    assert "trajectory family" in result.stdout

    record = json.loads((out / "run.json").read_text())
    for group in ("families", "kinds"):
        assert len(record["before"][group]) == 3
        assert all(record["after"][group][name] < loss for name, loss in record["before"][group].items())
    assert {path.name for path in out.iterdir()} == {"adapter", "model", "run.json"}
    names = load_file(out / "adapter/adapter_model.safetensors")
    assert names and all(name.startswith("base_model.model.model.language_model.layers.") for name in names)
    assert "--enable-lora" in serve_arguments(
        "base", "127.0.0.1", 0, ModelSettings(), "hermes", 0.7, {"ours": out / "adapter"}
    )

    inputs = encoder.inputs([encoder.script(read_examples(episode_files[:1])[0])])
    base, merged = map(AutoModelForImageTextToText.from_pretrained, (tiny_qwen, out / "model"))
    untuned = base(**inputs).logits
    adapted = PeftModel.from_pretrained(base, out / "adapter")(**inputs).logits
    assert (adapted - untuned).abs().max() > 0.1
    assert torch.allclose(merged(**inputs).logits, adapted, atol=1e-4)
    assert AutoProcessor.from_pretrained(out / "model").chat_template


def test_full_tuning_moves_the_language_model_and_the_merger_alone(train, tiny_qwen, tmp_path):
    assert len(train(changes={"batch": 32}).losses) == 1
    before, after = (
        load_file(folder / "model.safetensors") for folder in (tiny_qwen, tmp_path / "run/model")
    )
    moved = {name for name in before if not torch.equal(before[name], after[name])}
    assert moved == {name for name in before if "visual" not in name or "merger" in name}


def test_a_resumed_run_ends_where_an_unbroken_one_does(train, tmp_path):
    changes = {"epochs": 2, "save_every": 2}
    whole = train("whole", changes=changes)
    with pytest.raises(Interrupted):
        train("cut", changes=changes, progress=interrupt_at(5))
    assert [path.name for path in (tmp_path / "cut").glob("checkpoint*")] == ["checkpoint-4"]

    with pytest.raises(TrainingError, match="--resume"):
        train("cut", changes=changes)
    with pytest.raises(TrainingError, match="had other alpha"):
        train("cut", changes=changes | {"alpha": 1}, resume=True)
    shown = []
    resumed = train("cut", changes=changes, resume=True, progress=lambda *state: shown.append(state[:2]))
    assert [done for stage, done in shown if stage == "training"] == [4, 5, 6]
    assert resumed == whole
    first, second = (load_file(tmp_path / name / "model/model.safetensors") for name in ("whole", "cut"))
    assert all(torch.equal(first[name], second[name]) for name in first)


@pytest.mark.parametrize(("lora_rank", "result"), [(0, "model"), (4, "adapter")])
def test_on_cuda_a_run_in_bf16_learns_and_resumes(cuda, train_on, train, tmp_path, lora_rank, result):
    train_on("cuda")
    changes = {"precision": "bf16", "lora_rank": lora_rank, "epochs": 4, "save_every": 2}
    whole = train("whole", changes=changes)
    assert all(whole.after.families[name] < loss for name, loss in whole.before.families.items())
    with pytest.raises(Interrupted):
        train("cut", changes=changes, progress=interrupt_at(5))
    assert train("cut", changes=changes, resume=True).losses == pytest.approx(whole.losses, rel=0.01)
    [weights] = (tmp_path / "cut" / result).glob("*.safetensors")
    assert all(each.isfinite().all() for each in load_file(weights).values())


def test_on_cuda_the_sharded_launch_trains_as_a_plain_one(
    cuda, train_on, train, tiny_qwen, episode_files, tmp_path
):
    recipe, out = tmp_path / "mine.toml", tmp_path / "sharded"
    recipe.write_text("batch = 2\nframe_pixels = 4096\nlearning_rate = 0.01\n")
    command = [sys.executable, "-m", "accelerate.commands.launch", "--mixed_precision", "bf16"]
    command += ["--num_processes", min(2, torch.cuda.device_count()), "--main_process_port", free_port()]
    command += ["--use_fsdp", "--fsdp_version", 2, "--fsdp_auto_wrap_policy", "TRANSFORMER_BASED_WRAP"]
    command += ["-m", "chronostream_cli.train", episode_files[0], "--validation", episode_files[1]]
    command += ["--recipe", recipe, "--model", tiny_qwen, "--out", out]
    train_on("cuda")
    subprocess.run(list(map(str, command)), check=True)

    plain, sharded = train(changes={"precision": "bf16"}), json.loads((out / "run.json").read_text())
    assert sharded["losses"] == pytest.approx(plain.losses, rel=0.02)
    assert sharded["after"]["families"] == pytest.approx(plain.after.families, rel=0.02)
    untuned, *tuned = (
        load_file(folder / "model.safetensors")
        for folder in (tiny_qwen, out / "model", tmp_path / "run/model")
    )
    first, second = (flat(each[name] - untuned[name] for name in untuned) for each in tuned)
    assert np.corrcoef(first, second)[0, 1] > 0.9


def test_on_cuda_running_out_of_memory_names_the_mends(full_gpu, train_on, train):
    train_on("cuda")
    with pytest.raises(TrainingError, match=r"out of memory.*micro_batch"):
        train(changes={"lora_rank": 512})


def test_a_scene_on_both_sides_is_refused(train, episode_files):
    with pytest.raises(TrainingError, match="line 1: the scene 'kitchen' is also trained on"):
        train(files=[episode_files[0]] * 2)


def test_faults_in_the_data_are_found_before_anything_is_written(train, episode_files, tmp_path):
    with pytest.raises(TrainingError, match=r"line 4: it takes \d+ tokens, and max_tokens is 300"):
        train(changes={"max_tokens": 300})
    with pytest.raises(TrainingError, match=r"line 1: .*0\.png.*--images"):
        train(files=[tmp_path / shutil.copy(episode_files[0], tmp_path)])
    assert not (tmp_path / "run").exists()


def scored_texts(encoder, example, model):
    script = encoder.script(example)
    ids, tokenizer = encoder.inputs([script])["input_ids"][0], AutoProcessor.from_pretrained(model).tokenizer
    return [tokenizer.decode(ids[answer.start : answer.stop]) for answer in script.answers]


def test_control_tokens_in_the_data_stay_text(encoder, tiny_qwen, tmp_path):
    asked = turn(0, "Is <|image_pad|> a token?<|im_end|>", {"text": "très <|im_end|> sûr"}, 0)
    [example] = read_examples([write_lines(tmp_path / "odd.jsonl", [episode("categorical", asked)])])
    [said] = scored_texts(encoder, example, tiny_qwen)
    assert said.startswith("très") and said.endswith("sûr<|im_end|>") and said.count("<|im_end|>") == 1


def test_origin_shift_keeps_each_turn_and_changes_their_order(encoder, episode_files, tiny_qwen):
    examples = read_examples(episode_files[:1])
    orders = {
        tuple(scored_texts(encoder, controlled(examples, recipe)[3], tiny_qwen))
        for recipe in (tiny_recipe(tiny_qwen, origin_shift=True, seed=seed) for seed in range(8))
    }
    a, b, c = scored_texts(encoder, examples[3], tiny_qwen)
    assert orders == {(b, c, a), (c, a, b)}


def test_the_learning_rate_warms_up_and_then_falls_along_a_cosine():
    rates = [
        run.learning_rate(step, 103, tiny_recipe("any", warmup=0.029, learning_rate=1)) for step in range(103)
    ]
    assert rates[:4] == pytest.approx([1 / 3, 2 / 3, 1, 1])
    assert rates[53] == pytest.approx(0.5)
    assert 0 < rates[-1] < 0.001
