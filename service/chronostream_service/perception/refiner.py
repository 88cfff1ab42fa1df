"""SAM 2 draws the outline of what a detector boxed."""

import functools
from dataclasses import replace
from typing import Any

from chronostream_memory.geometry.arrays import RgbImage
from chronostream_memory.graph.inputs import Detection
from chronostream_service.perception.models import (
    choose_device,
    half_precision,
    loading,
    pretrained,
    pretrained_weights,
)


class Refiner:
    def __init__(self, model: str, device: str) -> None:
        self._name = model
        self._device_setting = device

    def with_masks(self, rgb: RgbImage, detections: list[Detection]) -> list[Detection]:
        """One image encoding serves every box. A box in which it finds nothing stays a box."""
        import torch

        processor, model = self._loaded
        if not detections:
            return []
        boxes = [[list(each.box or ()) for each in detections]]
        inputs = processor(
            images=rgb, input_boxes=boxes, input_data_format="channels_last", return_tensors="pt"
        ).to(model.device)
        with torch.inference_mode(), half_precision(model.device):
            logits = model(**inputs, multimask_output=False).pred_masks.float()
        masks = processor.post_process_masks(logits, [rgb.shape[:2]])[0][:, 0].cpu().numpy()
        return [
            replace(each, mask=mask) if mask.any() else each
            for each, mask in zip(detections, masks, strict=True)
        ]

    @functools.cached_property
    def _loaded(self) -> tuple[Any, Any]:
        with loading(self._name, "REFINER_MODEL"):
            from transformers import Sam2Model, Sam2Processor

            device = choose_device(self._device_setting)
            return pretrained(Sam2Processor, self._name), pretrained_weights(Sam2Model, self._name, device)
