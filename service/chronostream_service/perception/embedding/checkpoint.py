"""A SigLIP checkpoint's files, read without torch."""

import functools
import json
from collections.abc import Sequence

import numpy as np
from safetensors import safe_open
from tokenizers import Tokenizer

from chronostream_memory.geometry.arrays import Ints
from chronostream_service.perception.towers import Tower, model_file


class Checkpoint:
    def __init__(self, model: str) -> None:
        config = model_file(model, "config.json")
        settings = json.loads(config.read_bytes())
        if settings.get("model_type") != "siglip":
            raise ValueError("It is not a SigLIP or SigLIP 2 model of fixed resolution.")
        self.folder, weights = config.parent, model_file(model, "model.safetensors")
        safe_open(weights, "numpy")  # A damaged file fails here, and not at the first picture.
        self._tokenizer_file = model_file(model, "tokenizer.json")
        self._tokenizer_config = model_file(model, "tokenizer_config.json")
        self.vision = Tower(weights, "vision_model", settings.get("vision_config", {}))
        self.text = Tower(weights, "text_model", settings.get("text_config", {}))
        self.patch_px = int(self.vision.config.get("patch_size", 16))
        self.side_px = int(self.vision.config.get("image_size", 224))

    def tokens(self, texts: Sequence[str]) -> Ints:
        """Padded to the full length, as in training: any shorter padding changes the result."""
        return np.array([encoding.ids for encoding in map(self._tokenizer.encode, texts)])

    @functools.cached_property
    def _tokenizer(self) -> Tokenizer:
        tokenizer = Tokenizer.from_file(str(self._tokenizer_file))
        length = int(self.text.config.get("max_position_embeddings", 64))
        pad = json.loads(self._tokenizer_config.read_bytes())["pad_token"]
        tokenizer.enable_truncation(length)
        tokenizer.enable_padding(length=length, pad_id=tokenizer.token_to_id(pad), pad_token=pad)
        return tokenizer
