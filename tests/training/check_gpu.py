"""Times the shipped 8B recipes on one GPU, and weighs their memory: python -m tests.training.check_gpu

The model has Qwen3-VL-8B's size and random weights, which take 17 GB in the temporary folder.
"""

import gc
import itertools
import json
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import torch
import transformers as hf

from chronostream_lab.training import run
from chronostream_lab.training.encoding import Encoder
from chronostream_lab.training.errors import TrainingError
from chronostream_lab.training.files import read_examples
from chronostream_lab.training.model import load_processor
from chronostream_lab.training.recipe import load_recipe
from tests.support.tiny_vlm import episode, save_processor

TURNS, STEPS = 8, 2


def save_random_8b(folder):
    _, token_ids = save_processor(folder, 4096**2)
    rope = {
        "rope_type": "default",
        "rope_theta": 5e6,
        "mrope_section": [24, 20, 20],
        "mrope_interleaved": True,
    }
    text = {"num_hidden_layers": 36, "intermediate_size": 12288, "num_key_value_heads": 8}
    config = hf.Qwen3VLConfig(
        text_config=text | {"rope_parameters": rope}, vision_config={"out_hidden_size": 4096}, **token_ids
    )
    with torch.device("cuda"):
        model = hf.AutoModelForImageTextToText.from_config(config, dtype=torch.bfloat16)
    model.save_pretrained(folder, max_shard_size="4GB")
    print(f"{model.num_parameters() / 1e9:.2f} billion weights")


def episodes(folder, count, turn_frames):
    cv2.imwrite(str(folder / "a.jpg"), np.random.default_rng(0).integers(0, 256, (480, 640, 3), np.uint8))
    turns = [
        {
            "t": t + 1,
            "frames": [{"t": t + n / turn_frames, "image": "a.jpg"} for n in range(turn_frames)],
            "question": "How far is the table?",
            "answer": {"number": 1.25, "unit": "m"},
        }
        for t in range(TURNS)
    ]
    (folder / "episodes.jsonl").write_text((json.dumps(episode("trajectory", *turns)) + "\n") * count)
    return read_examples([folder / "episodes.jsonl"])


def measure(scratch, name, turn_frames, **changes):
    recipe = load_recipe(name, {"model": str(scratch / "model")} | changes)
    examples = episodes(scratch, STEPS * recipe.batch, turn_frames)
    tokens = (
        Encoder(load_processor(recipe), recipe.frame_pixels, recipe.max_tokens).script(examples[0]).length
    )
    print(f"{name}, steps of {recipe.batch} episodes of {TURNS * turn_frames} frames and {tokens} tokens:")
    gc.collect()
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    times_s = []

    def progress(stage, *_):
        if stage == "training":
            times_s.append(time.perf_counter())

    out = Path(tempfile.mkdtemp(dir=scratch))
    try:
        record = run.train(run.new_accelerator(recipe), recipe, examples, [], out, progress=progress)
    except TrainingError as error:
        print(" ", error)
        return
    for loss, (started, ended) in zip(record.losses, itertools.pairwise(times_s), strict=True):
        print(f"  {ended - started:.1f} s, loss {loss:.2f}")
    used_gib, held_gib = torch.cuda.max_memory_allocated() / 2**30, torch.cuda.max_memory_reserved() / 2**30
    print(f"  at most {used_gib:.1f} GiB in use, and {held_gib:.1f} GiB held")


if __name__ == "__main__":
    print(torch.cuda.get_device_name(), "torch", torch.__version__, "transformers", hf.__version__)
    with tempfile.TemporaryDirectory() as folder:
        save_random_8b(Path(folder, "model"))
        measure(Path(folder), "chronoreplay-8b-lora", turn_frames=4)
        measure(Path(folder), "chronoreplay-8b-lora", turn_frames=19, batch=1)
        measure(Path(folder), "chronoreplay-8b", turn_frames=4, batch=2)
