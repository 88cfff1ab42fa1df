"""Reading and writing files of episodes, and splitting them by scene."""

import hashlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from chronostream_client.text import decode_text
from chronostream_lab.training.episode import Episode, Family, Turn
from chronostream_lab.training.errors import TrainingError
from chronostream_lab.training.importers import Record, as_episodes


@dataclass(frozen=True)
class Example:
    """An episode, and where it came from."""

    episode: Episode
    place: str
    """Its file and line, for errors."""
    folder: Path
    """Where the paths of its images start."""
    first_turn: int = 0
    """The origin-shift control starts here, and wraps round."""

    @property
    def turns(self) -> tuple[Turn, ...]:
        return self.episode.turns[self.first_turn :] + self.episode.turns[: self.first_turn]

    @property
    def family(self) -> Family:
        return self.episode.family


def read_examples(paths: Sequence[Path], images: Path | None = None) -> list[Example]:
    examples = []
    for path in paths:
        found = [
            Example(episode, place, images or path.parent) for place, episode in as_episodes(_records(path))
        ]
        if not found:
            raise TrainingError(f"{path} holds no episode. Make some with `chronostream episodes`")
        examples += found
    return examples


def write_episodes(path: Path, episodes: Iterable[Episode]) -> None:
    path.write_bytes(msgspec.json.Encoder().encode_lines(episodes))


def held_out(scenes: Collection[str], share: float) -> set[str]:
    """By a hash of their names, whatever their order. Of two or more scenes, each side gets at least one."""
    ranked = sorted(set(scenes), key=lambda scene: hashlib.sha256(scene.encode()).digest())
    count = max(1, round(share * len(ranked))) if share else 0
    return set(ranked[: min(count, len(ranked) - 1)])


def refuse_shared_scenes(training: Iterable[Example], validation: Iterable[Example]) -> None:
    trained = {example.episode.scene: example.place for example in training}
    for example in validation:
        if (scene := example.episode.scene) in trained:
            raise TrainingError(
                f"{example.place}: the scene {scene!r} is also trained on, at {trained[scene]}. "
                "Keep each scene on one side"
            )


def _records(path: Path) -> Iterator[Record]:
    """Of JSON Lines, or of one JSON list."""
    try:
        text = decode_text(path.read_bytes(), "strict")
    except OSError as error:
        raise TrainingError(f"{path} cannot be read: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise TrainingError(f"{path} is not text. Save it as UTF-8") from error
    if text.lstrip().startswith("["):
        for number, fields in enumerate(_decoded(text, list[dict[str, Any]], str(path)), 1):
            yield Record(f"{path}, entry {number}", fields)
        return
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            place = f"{path}, line {number}"
            yield Record(place, _decoded(line, dict[str, Any], place))


def _decoded(text: str, shape: Any, place: str) -> Any:
    try:
        return msgspec.json.decode(text, type=shape)
    except msgspec.DecodeError as error:
        raise TrainingError(f"{place}: {error}. Write one JSON object a line, or one list of them") from error
