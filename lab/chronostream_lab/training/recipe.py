"""A run's settings: the paper's, under a recipe's, under the command line's."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

import msgspec
from msgspec import Meta, Struct

from chronostream_client.text import decode_text
from chronostream_lab.training.errors import TrainingError

Objective: TypeAlias = Literal["balanced", "turns", "tokens"]
Only: TypeAlias = Literal["preservation", "categorical", "numeric", "trajectory"]

SHIPPED = {path.stem: path for path in sorted((Path(__file__).parent / "recipes").glob("*.toml"))}
PUBLISHED = "chronoreplay-8b"

_Count: TypeAlias = Annotated[int, Meta(ge=1)]
_Positive: TypeAlias = Annotated[float, Meta(gt=0, le=1e6)]
_Share: TypeAlias = Annotated[float, Meta(ge=0, le=1)]


class Recipe(Struct, frozen=True, forbid_unknown_fields=True):
    model: str
    lora_rank: Annotated[int, Meta(ge=0, le=512)]
    objective: Objective
    alpha: _Positive
    epochs: _Count
    batch: _Count
    micro_batch: _Count
    learning_rate: _Positive
    warmup: _Share
    weight_decay: _Share
    seed: Annotated[int, Meta(ge=0, lt=2**32)]
    max_tokens: _Count
    frame_pixels: Annotated[int, Meta(ge=64 * 64)]
    precision: Literal["bf16", "fp32"]
    gradient_checkpointing: bool
    max_grad_norm: _Positive
    save_every: _Count
    revision: str | None = None
    only: Only | None = None
    origin_shift: bool = False
    canonical_answers: bool = False
    processor: dict[str, Any] = {}
    """Passed to the model's processor, and saved with the result."""


def load_recipe(name: str = PUBLISHED, changes: Mapping[str, Any] | None = None) -> Recipe:
    """`name` is a shipped recipe's, or a TOML file's. A change to None is no change."""
    given = {key: value for key, value in (changes or {}).items() if value is not None}
    settings: dict[str, Any] = {}
    for layer in (_read(SHIPPED[PUBLISHED]), _read(SHIPPED.get(name, Path(name))), given):
        if layer.get("model", settings.get("model")) != settings.get("model"):
            settings["revision"] = None
        settings |= layer
    try:
        return msgspec.convert(settings, Recipe)
    except msgspec.ValidationError as error:
        raise TrainingError(f"a setting is wrong: {error}") from error


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(decode_text(path.read_bytes(), "strict"))
    except OSError as error:
        raise TrainingError(
            f"there is no recipe {path}. Give a TOML file, or one of {', '.join(SHIPPED)}"
        ) from error
    except ValueError as error:
        raise TrainingError(f"{path} is not TOML: {error}") from error
