"""Loading a model with the right parts trainable, and writing the result as vLLM loads it."""

import re
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForImageTextToText, AutoProcessor

from chronostream_lab.training.errors import TrainingError
from chronostream_lab.training.recipe import Recipe

LORA_ALPHA_PER_RANK = 2


def load_processor(recipe: Recipe) -> Any:
    processor = _load(AutoProcessor, recipe, **recipe.processor)
    if not (getattr(processor, "image_token", None) and processor.chat_template):
        raise TrainingError(f"{recipe.model} is not a vision-language model with a chat template")
    return processor


def load_model(recipe: Recipe) -> Any:
    """Weights that learn are 32-bit, since an update of 2e-6 rounds to nothing in bf16."""
    dtype = _stored(recipe) if recipe.lora_rank else torch.float32
    model = _load_weights(recipe, dtype)
    if recipe.gradient_checkpointing:
        model.activation_checkpointing_enable({"use_reentrant": False})
    if recipe.lora_rank:
        return _with_adapter(model, recipe)
    for name, parameter in model.get_encoder(modality="image").named_parameters():
        parameter.requires_grad_("merger" in name)
    return model


def save_result(trained: dict[str, Any], processor: Any, recipe: Recipe, out: Path, merge: bool) -> None:
    """The weights go into a fresh copy of the model, which knows nothing of ranks and shards."""
    model = _load_weights(recipe, _stored(recipe))
    model = _with_adapter(model, recipe) if recipe.lora_rank else model
    if strays := model.load_state_dict(trained, strict=False).unexpected_keys:
        raise TrainingError(f"the model has no place for {strays[0]}. Resume on one process, to write it")
    if recipe.lora_rank:
        model.save_pretrained(out / "adapter", save_embedding_layers=False)
        # It is a form with nothing filled in.
        (out / "adapter" / "README.md").unlink(missing_ok=True)
        if not merge:
            return
        model = model.merge_and_unload()
    model.save_pretrained(out / "model")
    processor.save_pretrained(out / "model")


def _stored(recipe: Recipe) -> Any:
    return torch.bfloat16 if recipe.precision == "bf16" else torch.float32


def _load_weights(recipe: Recipe, dtype: Any) -> Any:
    # Kernels from the hub would be code that the recipe's revision does not pin.
    return _load(AutoModelForImageTextToText, recipe, dtype=dtype, use_kernels=False)


def _load(loader: Any, recipe: Recipe, **settings: Any) -> Any:
    try:
        return loader.from_pretrained(recipe.model, revision=recipe.revision, **settings)
    except (OSError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise TrainingError(
            f"{recipe.model} cannot be loaded. Give a model's folder or hub name. {cause}"
        ) from error


def _with_adapter(model: Any, recipe: Recipe) -> Any:
    """On the language model's linear layers alone: vLLM skips an adapter's vision side."""
    decoder = model.get_decoder()
    prefix = next(name for name, module in model.named_modules() if module is decoder)
    layers = (name for name, module in decoder.named_modules() if isinstance(module, torch.nn.Linear))
    leaves = "|".join(sorted({name.rpartition(".")[2] for name in layers}))
    lora = LoraConfig(
        r=recipe.lora_rank,
        lora_alpha=LORA_ALPHA_PER_RANK * recipe.lora_rank,
        target_modules=rf"{re.escape(prefix)}\..*\.({leaves})",
    )
    return get_peft_model(model, lora, revision=recipe.revision)
