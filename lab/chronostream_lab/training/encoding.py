"""Episodes as a model's inputs, through the service's own layout, messages and pictures."""

import bisect
import functools
import io
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from cv2.typing import MatLike
from PIL import Image

from chronostream_lab.training.errors import TrainingError
from chronostream_lab.training.files import Example
from chronostream_service.reasoning import layout
from chronostream_service.reasoning.chat import Json, chat_message
from chronostream_service.reasoning.pictures import Painter


@dataclass(frozen=True)
class Script:
    """An episode as one text. Attention is causal, so one pass scores every turn on its own prefix."""

    example: Example
    text: str
    pictures: tuple[Path, ...]
    length: int
    """In tokens, with the pictures'."""
    answers: tuple[range, ...]
    """The places of each scored turn's answer tokens, with the one that ends the reply."""


def messages_of(example: Example) -> list[Json]:
    """As the service sends them, with paths for pictures."""
    turns = [
        layout.Turn(
            turn.question,
            tuple(layout.Shot(frame.t, example.folder / frame.image, frame.camera) for frame in turn.frames),
            tuple(map(layout.Option, turn.options)),
            turn.answer.form if turn.answer else layout.Form(),
            turn.force,
            answer=layout.write_answer(turn.answer.form, turn.answer.value, turn.options)
            if turn.answer
            else None,
        )
        for turn in example.turns
    ]
    messages = [
        chat_message(message, lambda path: {"type": "image", "path": path})
        for message in layout.lay_out(turns, example.episode.system)
    ]
    for message in messages:
        if isinstance(message["content"], str):
            message["content"] = [{"type": "text", "text": message["content"]}]
    return messages


class Encoder:
    def __init__(self, processor: Any, frame_pixels: int, max_tokens: int) -> None:
        self._processor, self._painter, self._max_tokens = processor, Painter(frame_pixels), max_tokens
        self._image_id = processor.tokenizer.convert_tokens_to_ids(processor.image_token)
        self._picture_tokens = functools.cache(self._count_picture_tokens)
        self._size_of = functools.cache(_size_of)

    def script(self, example: Example) -> Script:
        """It reads only the pictures' headers, so every episode can be checked before the first step."""
        messages = messages_of(example)
        text = self._render(messages)
        pictures = tuple(part["path"] for each in messages for part in each["content"] if "path" in part)
        tokens = self._processor.tokenizer(text, add_special_tokens=False, return_offsets_mapping=True)
        try:
            sizes = iter([self._picture_tokens(*self._size_of(path)) for path in pictures])
        except OSError as error:
            raise TrainingError(f"{example.place}: {error}. Fix the path, or give --images") from error
        widths = (next(sizes) if id == self._image_id else 1 for id in tokens["input_ids"])
        places = [0, *itertools.accumulate(widths)]
        if places[-1] > self._max_tokens:
            raise TrainingError(
                f"{example.place}: it takes {places[-1]} tokens, and max_tokens is {self._max_tokens}. "
                "Use fewer frames, or lower frame_pixels"
            )
        starts = [start for start, _ in tokens["offset_mapping"]]
        replies = (index for index, message in enumerate(messages) if message["role"] == "assistant")
        answered = (turn for turn in example.turns if turn.answer)
        spans = [
            self._reply_span(text, messages[: i + 1])
            for i, turn in zip(replies, answered, strict=True)
            if turn.scored
        ]
        answers = tuple(range(*(places[bisect.bisect_left(starts, at)] for at in span)) for span in spans)
        return Script(example, text, pictures, places[-1], answers)

    def inputs(self, scripts: Sequence[Script]) -> Any:
        """Padded on the right, so that each script's places hold."""
        inputs = self._processor(
            text=[script.text for script in scripts],
            images=[[self._picture(path, script) for path in script.pictures] for script in scripts],
            add_special_tokens=False,
            padding=True,
            padding_side="right",
            return_tensors="pt",
        )
        if inputs["attention_mask"].sum(dim=1).tolist() != [script.length for script in scripts]:
            raise TrainingError("this model's processor does not put a run of tokens in each picture's place")
        return inputs

    def _render(self, messages: Sequence[Json], asking: bool = False) -> str:
        text: str = self._processor.apply_chat_template(
            messages, add_generation_prompt=asking, tokenize=False
        )
        return text

    def _reply_span(self, text: str, messages: Sequence[Json]) -> tuple[int, int]:
        asked, replied = self._render(messages[:-1], asking=True), self._render(messages).rstrip()
        if not (text.startswith(replied) and replied.startswith(asked)):
            raise TrainingError("this model's chat template rewrites earlier turns. Use its Instruct variant")
        return len(asked), len(replied)

    def _picture(self, path: Path, script: Script) -> Image.Image:
        flags = cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION
        bgr = cv2.imdecode(np.fromfile(path, np.uint8), flags) if path.is_file() else None
        if bgr is None:
            raise TrainingError(f"{script.example.place}: {path} is damaged. Replace it, and resume")
        return self._as_served(bgr)

    def _as_served(self, bgr: MatLike) -> Image.Image:
        return Image.open(io.BytesIO(self._painter.inline(bgr).jpeg))

    def _count_picture_tokens(self, width: int, height: int) -> int:
        blank = self._as_served(np.zeros((height, width, 3), np.uint8))
        alone = self._processor(
            text=[self._processor.image_token], images=[[blank]], add_special_tokens=False
        )
        return len(alone["input_ids"][0])


def _size_of(path: Path) -> tuple[int, int]:
    with Image.open(path) as picture:
        return picture.size
