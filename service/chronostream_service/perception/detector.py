"""Boxes from any object detector that transformers can load."""

import functools
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from chronostream_memory.geometry.arrays import RgbImage
from chronostream_memory.graph.inputs import Detection
from chronostream_service.perception.labels import everyday_labels
from chronostream_service.perception.models import (
    ModelPerceiver,
    choose_device,
    loading,
    pretrained,
    pretrained_weights,
)
from chronostream_service.perception.refiner import Refiner
from chronostream_service.perception.settings import PerceptionSettings


class Detector(ModelPerceiver):
    def __init__(self, settings: PerceptionSettings) -> None:
        super().__init__()
        self._settings = settings
        self._refiner = Refiner(settings.refiner_model, settings.device) if settings.refiner_model else None

    def labels(self, phrases: Sequence[str]) -> frozenset[str]:
        return frozenset(self._names.values())

    def _detect(self, rgb: RgbImage, phrases: Sequence[str]) -> list[Detection]:
        height, width = rgb.shape[:2]
        found = self._network.run(rgb, self._settings.detector_threshold)
        boxes = np.clip(found["boxes"].cpu().numpy(), 0, (width, height, width, height)).tolist()
        detections = [
            Detection(self._names[index], score, box=(x0, y0, x1, y1))
            for index, score, (x0, y0, x1, y1) in zip(
                found["labels"].tolist(), found["scores"].tolist(), boxes, strict=True
            )
            if index in self._names and x1 - x0 >= 1 and y1 - y0 >= 1
        ]
        detections.sort(key=lambda each: -(each.score or 0))
        return self._refiner.with_masks(rgb, detections) if self._refiner else detections

    @functools.cached_property
    def _names(self) -> dict[int, str]:
        # Read as plain JSON, because a gateway asks too and importing transformers takes seconds.
        with loading(self._settings.detector_model, "DETECTOR_MODEL"):
            config = json.loads(_config_path(self._settings.detector_model).read_bytes())
            return everyday_labels({int(index): name for index, name in config["id2label"].items()})

    @functools.cached_property
    def _network(self) -> "_Network":
        with loading(self._settings.detector_model, "DETECTOR_MODEL"):
            return _Network(self._settings)


class _Network:
    """It stays in fp32 on every device: boxes in bf16 are only good to a few pixels."""

    def __init__(self, settings: PerceptionSettings) -> None:
        import torch
        from transformers import AutoImageProcessor, AutoModelForObjectDetection

        self._device = choose_device(settings.device)
        self._processor = pretrained(AutoImageProcessor, settings.detector_model)
        self._size = _input_size(self._processor.size, settings.detector_short_side_px)
        self._model = pretrained_weights(AutoModelForObjectDetection, settings.detector_model, self._device)
        self._model.to(memory_format=torch.channels_last)

    def run(self, rgb: RgbImage, threshold: float) -> Any:
        import torch

        inputs = self._processor(
            images=rgb, size=self._size, input_data_format="channels_last", return_tensors="pt"
        ).to(self._device)
        inputs["pixel_values"] = inputs["pixel_values"].contiguous(memory_format=torch.channels_last)
        with torch.inference_mode():
            outputs = self._model(**inputs)
            return self._processor.post_process_object_detection(
                outputs, threshold=threshold, target_sizes=[rgb.shape[:2]]
            )[0]


def _input_size(own: Any, short_side_px: int | None) -> Any:
    """Only a model that takes pictures of any shape was trained at several sizes; the rest keep theirs."""
    if not (short_side_px and own.shortest_edge and own.longest_edge):
        return dict(own)
    longest_px = round(own.longest_edge * short_side_px / own.shortest_edge)
    return {"shortest_edge": short_side_px, "longest_edge": longest_px}


def _config_path(model: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if Path(model).is_dir():
        return Path(model) / "config.json"
    cached = try_to_load_from_cache(model, "config.json")
    return Path(cached if isinstance(cached, str) else hf_hub_download(model, "config.json"))
