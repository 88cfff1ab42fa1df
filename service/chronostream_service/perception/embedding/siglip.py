"""The embedder that runs in this process."""

import functools
import importlib.util
import shutil
import threading
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import cv2
import numpy as np
from cachetools import LRUCache

from chronostream_memory.geometry.arrays import Floats, Ints, RgbImage
from chronostream_memory.graph.embeddings import Embedding, unit_vectors
from chronostream_service.perception.embedding.captions import embedded_captions, prompt
from chronostream_service.perception.embedding.checkpoint import Checkpoint
from chronostream_service.perception.models import choose_device, gpu_failures, loading
from chronostream_service.perception.settings import PerceptionSettings

CACHED_PHRASES = 4096
BATCH = 32


class Towers(Protocol):
    def encode_pictures(self, pixels: Floats) -> Floats:
        """N×side×side×3, from -1 to 1."""

    def encode_tokens(self, tokens: Ints) -> Floats: ...


class Siglip:
    def __init__(self, settings: PerceptionSettings) -> None:
        self._settings, self._model = settings, settings.embedding_model
        self._phrases: LRUCache[str, Embedding] = LRUCache(CACHED_PHRASES)
        self._loading = threading.RLock()
        # One call to a tower at a time, since each spreads over the cores. A question waits for no picture.
        self._pictures_turn, self._phrases_turn = threading.Lock(), threading.Lock()

    def embed_pictures(self, pictures: Sequence[RgbImage]) -> list[Embedding]:
        with self._loading:
            (checkpoint, towers), captions = self._loaded, self._caption_vectors
        embeddings: list[Embedding] = []
        for start in range(0, len(pictures), BATCH):
            pixels = np.array(
                [pixels_of(each, checkpoint.side_px) for each in pictures[start : start + BATCH]]
            )
            with self._pictures_turn:
                vectors = self._encoded(towers.encode_pictures, pixels)
            embeddings += [Embedding.of(self._model, each, (captions @ each).max()) for each in vectors]
        return embeddings

    def embed_phrases(self, phrases: Sequence[str]) -> list[Embedding]:
        with self._loading:
            captions = self.captions
        return [captions.get(text) or self._embed_phrase(text) for text in map(prompt, phrases)]

    @functools.cached_property
    def captions(self) -> dict[str, Embedding]:
        return embedded_captions(self._model, self._settings.cache, self._embed_prompts)

    @functools.cached_property
    def _caption_vectors(self) -> Floats:
        return unit_vectors(list(self.captions.values()))

    @functools.cached_property
    def _loaded(self) -> tuple[Checkpoint, Towers]:
        with loading(self._model, "EMBEDDING_MODEL"):
            checkpoint = Checkpoint(self._model)
            if device := _gpu(self._settings.device):
                from chronostream_service.perception.embedding.torch_towers import TorchTowers

                return checkpoint, TorchTowers(checkpoint, device)
            from chronostream_service.perception.embedding.onnx_towers import OnnxTowers

            return checkpoint, OnnxTowers(checkpoint, self._settings.embedding_threads)

    def _embed_phrase(self, text: str) -> Embedding:
        with self._phrases_turn:
            if text not in self._phrases:
                (self._phrases[text],) = self._embed_prompts([text])
            return self._phrases[text]

    def _embed_prompts(self, texts: Sequence[str]) -> list[Embedding]:
        with self._loading:
            checkpoint, towers = self._loaded
        vectors = self._encoded(towers.encode_tokens, checkpoint.tokens(texts))
        return [Embedding.of(self._model, vector) for vector in vectors]

    def _encoded(self, tower: Callable[[Any], Floats], batch: Any) -> Floats:
        # A tower is built when it is first used, and no picture or phrase can make one fail.
        with loading(self._model, "EMBEDDING_MODEL"), gpu_failures():
            vectors = tower(batch)
        return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def _gpu(setting: str) -> Any:
    """None for the CPU. Importing torch takes seconds, so `auto` asks it only where there is a driver."""
    may_have_one = shutil.which("nvidia-smi") and importlib.util.find_spec("torch")
    if setting == "cpu" or (setting == "auto" and not may_have_one):
        return None
    device = choose_device(setting)
    return None if device.type == "cpu" else device


def pixels_of(picture: RgbImage, side_px: int) -> Floats:
    """Stretched to a square, as in training."""
    interpolation = cv2.INTER_AREA if min(picture.shape[:2]) > side_px else cv2.INTER_CUBIC
    resized = cv2.resize(np.ascontiguousarray(picture), (side_px, side_px), interpolation=interpolation)
    return resized.astype(np.float32) / 127.5 - 1
