"""A transformer's weights, read from a checkpoint without torch."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from safetensors import safe_open

from chronostream_memory.geometry.arrays import Floats

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Tower:
    """A configuration leaves out what is as in SigLIP's base model, whose values are the defaults here."""

    weights: Path
    prefix: str
    config: dict[str, Any]

    @property
    def layers(self) -> int:
        return int(self.config.get("num_hidden_layers", 12))

    @property
    def heads(self) -> int:
        return int(self.config.get("num_attention_heads", 12))

    @property
    def epsilon(self) -> float:
        return float(self.config.get("layer_norm_eps", 1e-6))

    def tensor(self, name: str) -> Floats:
        """A name that starts with a slash lies outside the tower."""
        key = name[1:] if name.startswith("/") else f"{self.prefix}.{name}"
        with safe_open(self.weights, "numpy") as weights:
            return np.asarray(weights.get_tensor(key), np.float32)

    def token_vectors(self, tokens: Iterable[int]) -> Floats:
        """Read row by row, since the table may be most of the checkpoint."""
        with safe_open(self.weights, "numpy") as weights:
            table = weights.get_slice(f"{self.prefix}.embeddings.token_embedding.weight")
            return np.concatenate([table[token : token + 1] for token in tokens], dtype=np.float32)


def model_file(model: str, name: str) -> Path:
    """`model` is a folder or a hub name. The hub is asked only for files that are not in its cache."""
    if Path(model).is_dir():
        return Path(model) / name
    if isinstance(cached := try_to_load_from_cache(model, name), str):
        return Path(cached)
    log.info("Downloading %s of %s. That happens once.", name, model)
    return Path(hf_hub_download(model, name))
