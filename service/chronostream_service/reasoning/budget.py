"""How much of a model's context a prompt takes. The counts are estimates that err high for Qwen3-VL."""

import string
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

from chronostream_service.reasoning.layout import Turn, lay_out
from chronostream_service.reasoning.pictures import CROP_SIDE_PX, TOKEN_SIDE_PX, Crop, Inline, Picture

Part: TypeAlias = str | Picture

_LETTERS = string.ascii_letters.encode()
_LETTERS_PER_TOKEN = 3.5
_MESSAGE_TOKENS = 8
_DELIMITER_TOKENS = 2
_TIME_TOKENS = 10


def text_tokens(text: str) -> int:
    """Every digit and sign is a token of its own, and so is the space before a number."""
    data = text.encode(errors="replace")
    signs = data.translate(None, _LETTERS)
    return round((len(data) - len(signs)) / _LETTERS_PER_TOKEN + len(signs) - 0.7 * signs.count(b" ")) + 1


@dataclass(frozen=True)
class Load:
    """What a prompt takes, or the most that it may."""

    tokens: int = 0
    pictures: int = 0
    frames: int = 0

    def __add__(self, other: "Load") -> "Load":
        return Load(self.tokens + other.tokens, self.pictures + other.pictures, self.frames + other.frames)

    def __sub__(self, other: "Load") -> "Load":
        return Load(self.tokens - other.tokens, self.pictures - other.pictures, self.frames - other.frames)

    def share(self, fraction: float) -> "Load":
        return Load(int(self.tokens * fraction), int(self.pictures * fraction), int(self.frames * fraction))

    def fits(self, room: "Load") -> bool:
        return self.tokens <= room.tokens and self.pictures <= room.pictures and self.frames <= room.frames


@dataclass(frozen=True)
class Scales:
    frame_pixels: int

    @property
    def shot_tokens(self) -> int:
        return self._picture_tokens(self.frame_pixels) + _TIME_TOKENS

    def of_parts(self, parts: Iterable[Part]) -> Load:
        tokens = pictures = 0
        for part in parts:
            if isinstance(part, str):
                tokens += text_tokens(part)
            else:
                tokens += self._picture_tokens(self._pixels(part))
                pictures += 1
        return Load(tokens, pictures)

    def of_turn(self, turn: Turn[Picture]) -> Load:
        messages = lay_out([turn])[1:]
        calls = [call.name + call.arguments for calls in turn.rounds for call in calls]
        said = self.of_parts([*calls, *(part for message in messages for part in message.parts)])
        return said + Load(_MESSAGE_TOKENS * (len(messages) + len(calls)), 0, len(turn.shots))

    def _pixels(self, picture: Picture) -> int:
        if isinstance(picture, Inline):
            return picture.pixels
        return CROP_SIDE_PX**2 if isinstance(picture, Crop) else self.frame_pixels

    @staticmethod
    def _picture_tokens(pixels: int) -> int:
        return max(pixels, CROP_SIDE_PX**2) // TOKEN_SIDE_PX**2 + _DELIMITER_TOKENS


class Page:
    """Parts gathered while there is room for them."""

    def __init__(self, scales: Scales, room: Load) -> None:
        self.parts: list[Part] = []
        self.room = room
        self._scales = scales

    def add(self, *parts: Part, leaving: int = 0) -> bool:
        """All of them or none, and only if `leaving` tokens are then still free."""
        load = self._scales.of_parts(parts)
        if not (load + Load(leaving)).fits(self.room):
            return False
        self.parts += parts
        self.room -= load
        return True
