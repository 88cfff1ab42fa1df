"""A SigLIP checkpoint's files, read without torch."""

import functools
import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from safetensors import safe_open
from tokenizers import Tokenizer

from chronostream_memory.geometry.arrays import Floats, Ints

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Tower:
    """A configuration leaves out what is as in the base model, whose values are the defaults here."""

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
        with safe_open(self.weights, "numpy") as weights:
            return np.asarray(weights.get_tensor(f"{self.prefix}.{name}"), np.float32)


class Checkpoint:
    def __init__(self, model: str) -> None:
        """`model` is a folder or a hub name. The hub is asked only for files that are not in its cache."""
        config = _file(model, "config.json")
        settings = json.loads(config.read_bytes())
        if settings.get("model_type") != "siglip":
            raise ValueError("It is not a SigLIP or SigLIP 2 model of fixed resolution.")
        self.folder, weights = config.parent, _file(model, "model.safetensors")
        safe_open(weights, "numpy")  # A damaged file fails here, and not at the first picture.
        self._tokenizer_file = _file(model, "tokenizer.json")
        self._tokenizer_config = _file(model, "tokenizer_config.json")
        self.vision = Tower(weights, "vision_model", settings.get("vision_config", {}))
        self.text = Tower(weights, "text_model", settings.get("text_config", {}))
        self.patch_px = int(self.vision.config.get("patch_size", 16))
        self.side_px = int(self.vision.config.get("image_size", 224))

    def tokens(self, texts: Sequence[str]) -> Ints:
        """Padded to the full length, as in training: any shorter padding changes the result."""
        return np.array([encoding.ids for encoding in map(self._tokenizer.encode, texts)])

    def token_vectors(self, tokens: Ints) -> Floats:
        """Read row by row, since the table may be most of the checkpoint."""
        with safe_open(self.text.weights, "numpy") as weights:
            table = weights.get_slice("text_model.embeddings.token_embedding.weight")
            return np.concatenate([table[token : token + 1] for token in tokens.tolist()], dtype=np.float32)

    @functools.cached_property
    def _tokenizer(self) -> Tokenizer:
        tokenizer = Tokenizer.from_file(str(self._tokenizer_file))
        length = int(self.text.config.get("max_position_embeddings", 64))
        pad = json.loads(self._tokenizer_config.read_bytes())["pad_token"]
        tokenizer.enable_truncation(length)
        tokenizer.enable_padding(length=length, pad_id=tokenizer.token_to_id(pad), pad_token=pad)
        return tokenizer


def _file(model: str, name: str) -> Path:
    if Path(model).is_dir():
        return Path(model) / name
    if isinstance(cached := try_to_load_from_cache(model, name), str):
        return Path(cached)
    log.info("Downloading %s of %s. That happens once.", name, model)
    return Path(hf_hub_download(model, name))
