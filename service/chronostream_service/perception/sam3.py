"""Masks for any phrase, from SAM 3's image model. Identity is the fold's work, so its tracker is not used."""

import functools
from collections.abc import Sequence
from typing import Any

from chronostream_memory.geometry.arrays import RgbImage
from chronostream_memory.graph.inputs import Detection
from chronostream_service.perception.labels import labels_by_phrase
from chronostream_service.perception.models import (
    ModelPerceiver,
    choose_device,
    half_precision,
    loading,
    pretrained,
    pretrained_weights,
)
from chronostream_service.perception.pixels import box_of, box_overlap
from chronostream_service.perception.settings import PerceptionSettings

_PHRASE_TOKENS = 32
_PHRASES_AT_ONCE = 8
"""Each phrase in a batch holds 200 masks in memory."""
_CACHED_PHRASES = 2048
_MOST_PER_PHRASE = 50
_SAME_THING_IOU = 0.7


class Sam3(ModelPerceiver):
    def __init__(self, settings: PerceptionSettings) -> None:
        super().__init__()
        self._name = settings.sam3_model or ""
        self._settings = settings
        self._encoded = functools.lru_cache(_CACHED_PHRASES)(self._encode)

    def labels(self, phrases: Sequence[str]) -> frozenset[str]:
        return frozenset(labels_by_phrase(phrases, self._settings.standing_phrases).values())

    def _detect(self, rgb: RgbImage, phrases: Sequence[str]) -> list[Detection]:
        import torch

        processor, model = self._loaded
        labels = labels_by_phrase(phrases, self._settings.standing_phrases)
        wanted, found = list(labels), []
        picture = processor.image_processor(
            images=rgb, input_data_format="channels_last", return_tensors="pt"
        )
        with torch.inference_mode(), half_precision(model.device):
            vision = model.get_vision_features(pixel_values=picture["pixel_values"].to(model.device))
            for start in range(0, len(wanted), _PHRASES_AT_ONCE):
                batch = wanted[start : start + _PHRASES_AT_ONCE]
                for phrase, result in zip(batch, self._segment(vision, batch, rgb.shape[:2]), strict=True):
                    found += _detections(labels[phrase], result)
        return _one_per_thing(found, asked=set(labels_by_phrase(phrases, ()).values()))

    def _segment(self, vision: Any, phrases: list[str], shape: tuple[int, ...]) -> Any:
        import torch
        from transformers.modeling_outputs import BaseModelOutputWithPooling

        processor, model = self._loaded
        features, attention = (torch.cat(part) for part in zip(*map(self._encoded, phrases), strict=True))
        shared = {
            field: tuple(level.expand(len(phrases), -1, -1, -1) for level in vision[field])
            for field in ("fpn_hidden_states", "fpn_position_encoding")
        }
        outputs = model(
            vision_embeds=type(vision)(**shared),
            text_embeds=BaseModelOutputWithPooling(pooler_output=features),
            attention_mask=attention,
        )
        return processor.post_process_instance_segmentation(
            _best_in_fp32(outputs),
            threshold=self._settings.sam3_threshold,
            target_sizes=[shape] * len(phrases),
        )

    def _encode(self, phrase: str) -> tuple[Any, Any]:
        processor, model = self._loaded
        # The processor would not cut a long phrase to the length that the text encoder takes.
        tokens = processor.tokenizer(
            phrase,
            padding="max_length",
            max_length=_PHRASE_TOKENS,
            truncation=True,
            split_special_tokens=True,
            return_tensors="pt",
        ).to(model.device)
        text = model.get_text_features(input_ids=tokens["input_ids"], attention_mask=tokens["attention_mask"])
        return text.pooler_output, tokens["attention_mask"]

    @functools.cached_property
    def _loaded(self) -> tuple[Any, Any]:
        with loading(self._name, "SAM3_MODEL"):
            from transformers import Sam3Model, Sam3Processor

            device = choose_device(self._settings.device)
            return pretrained(Sam3Processor, self._name), pretrained_weights(Sam3Model, self._name, device)


def _best_in_fp32(outputs: Any) -> Any:
    """Only these are enlarged to the picture's size. In bf16, a sigmoid near its threshold rounds to it."""
    import torch

    logits = outputs.pred_logits
    best = logits.topk(min(_MOST_PER_PHRASE, logits.shape[1])).indices
    phrases = torch.arange(len(best), device=best.device)[:, None]
    fields = ("pred_logits", "pred_boxes", "pred_masks")
    return type(outputs)(
        **{field: outputs[field][phrases, best].float() for field in fields},
        presence_logits=outputs.presence_logits.float(),
    )


def _detections(label: str, result: Any) -> list[Detection]:
    scores, masks = result["scores"].tolist(), result["masks"].bool().cpu().numpy()
    return [
        Detection(label, score, box=box_of(mask), mask=mask)
        for score, mask in zip(scores, masks, strict=True)
        if mask.any()
    ]


def _one_per_thing(detections: list[Detection], asked: set[str]) -> list[Detection]:
    """A mug answers to "cup" as well. The session's own word wins, then the higher score."""
    kept: list[Detection] = []
    for detection in sorted(detections, key=lambda each: (each.label not in asked, -(each.score or 0))):
        if not any(_same_thing(detection, other) for other in kept):
            kept.append(detection)
    return kept


def _same_thing(first: Detection, second: Detection) -> bool:
    if first.box is None or second.box is None or first.mask is None or second.mask is None:
        return False
    if box_overlap(first.box, second.box) < _SAME_THING_IOU / 2:
        return False
    return bool((first.mask & second.mask).sum() > _SAME_THING_IOU * (first.mask | second.mask).sum())
