"""SigLIP's two towers through transformers, for a GPU."""

from typing import Any

import torch
from transformers import SiglipModel

from chronostream_memory.geometry.arrays import Floats, Ints
from chronostream_service.perception.embedding.checkpoint import Checkpoint
from chronostream_service.perception.models import half_precision, pretrained_weights


class TorchTowers:
    def __init__(self, checkpoint: Checkpoint, device: Any) -> None:
        self._device = device
        self._model = pretrained_weights(SiglipModel, str(checkpoint.folder), device)

    def encode_pictures(self, pixels: Floats) -> Floats:
        with half_precision(self._device):
            return self._run(self._model.vision_model, torch.from_numpy(pixels).permute(0, 3, 1, 2))

    def encode_tokens(self, tokens: Ints) -> Floats:
        return self._run(self._model.text_model, torch.from_numpy(tokens))

    def _run(self, tower: Any, batch: Any) -> Floats:
        with torch.inference_mode():
            vectors: Floats = tower(batch.to(self._device)).pooler_output.float().cpu().numpy()
        return vectors
