"""SmolVLM, and an adapter trained by our recipe, in llama.cpp's format. `make check-llama` runs it.

python -m tests.reasoning.llama_weights FOLDER
"""

import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import torch
from transformers import AutoModelForImageTextToText

from chronostream_lab.training.model import load_processor
from chronostream_lab.training.recipe import load_recipe
from chronostream_service.embedded import embedded_server
from tests.support.needs import ROOT

RECIPE = "smolvlm-cpu"
SEEDS = range(1000, 1005)


def run(*command):
    subprocess.run(list(map(str, command)), check=True)


def chronostream(*arguments):
    run(Path(sys.executable).with_name("chronostream"), *arguments)


def write_episodes(out):
    stream_walk = runpy.run_path(ROOT / "examples/simulated_sessions.py")["stream_walk"]
    sizes = "--holdout", 0.2, "--turns", 2, "--turn-frames", 1, "--rows", 6, "--row-frames", 1
    with embedded_server() as url:
        for seed in SEEDS:
            stream_walk(seed, url)
        chronostream("episodes", "all", "--url", url, "--out", out, *sizes)


def write_base(out):
    """A copy made for the recipe's small pictures, since llama.cpp takes only a model's own size."""
    recipe = load_recipe(RECIPE, {})
    model = AutoModelForImageTextToText.from_pretrained(recipe.model, dtype=torch.float32, use_kernels=False)
    embeddings, side_px = model.model.vision_model.embeddings, recipe.processor["size"]["longest_edge"]
    patches = side_px // embeddings.patch_size
    with torch.no_grad():
        of_blank = embeddings(
            torch.zeros(1, 3, side_px, side_px), torch.ones(1, patches, patches, dtype=bool)
        )
        embeddings.position_embedding.weight.data = (
            of_blank[0] - embeddings.patch_embedding.bias
        ).contiguous()
    model.config.vision_config.image_size = side_px
    model.save_pretrained(out)
    load_processor(recipe).save_pretrained(out)


def main(folder):
    base, converters, trained = folder / "base", folder / "converters", folder / "run"
    for stale in (folder / "episodes", trained):
        shutil.rmtree(stale, ignore_errors=True)
    write_episodes(folder / "episodes")
    chronostream("train", folder / "episodes/train.jsonl", "--recipe", RECIPE, "--batch", 2, "--out", trained)
    write_base(base)
    # conda-forge's build is for any x86 CPU, and so is many times slower at 16 bits.
    for name, script, *source in (
        ("model", "convert_hf_to_gguf.py", base),
        ("mmproj", "convert_hf_to_gguf.py", base, "--mmproj"),
        ("adapter", "convert_lora_to_gguf.py", trained / "adapter", "--base", base),
    ):
        run(
            sys.executable,
            converters / script,
            *source,
            "--outtype",
            "f32",
            "--outfile",
            folder / f"{name}.gguf",
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
