"""Perception's settings. Each is a `CHRONOSTREAM_*` variable."""

import re
from pathlib import Path

from platformdirs import user_cache_path
from pydantic import Field, SecretStr, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict


class PerceptionSettings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="CHRONOSTREAM_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    device: str = Field("auto", description="Where models run: auto, cpu, cuda or cuda:N.")

    embedding_model: str = Field(
        "google/siglip-base-patch16-224", description="A SigLIP model: a hub name, a folder or `none`."
    )
    embedding_threads: int = Field(0, ge=0, description="Threads for `open` on a CPU. 0: one a core.")
    cache: Path = Field(
        default_factory=lambda: user_cache_path("chronostream"),
        description="Where another model's embeddings of the vocabulary are kept.",
    )

    survey_model: str = Field(
        "google/owlvit-base-patch32", description="An OWL-ViT model: a hub name, a folder or `none`."
    )

    detector_model: str = Field("facebook/detr-resnet-50", description="A hub name or a folder.")
    detector_threshold: float = Field(0.7, ge=0, le=1, description="The least score that is reported.")
    detector_short_side_px: int | None = Field(
        None, ge=64, le=2048, description="The detector's input size. Unset: the model's own."
    )
    refiner_model: str | None = Field(
        None, description="A SAM 2 model that turns the detector's boxes into masks."
    )

    sam3_model: str | None = Field(
        None, description="facebook/sam3, or a folder. Setting it makes `auto` pick SAM 3."
    )
    sam3_threshold: float = Field(0.5, ge=0, le=1, description="The least score that is reported.")
    sam3_phrases: str = Field(
        "person,chair,table,couch,bed,cabinet,shelf,door,window,sink,toilet,refrigerator,tv,laptop,"
        "plant,lamp,bag,box,book,cup,bottle,bowl,phone,trash can",
        description="What it looks for beside a session's own phrases. A lone comma: nothing.",
    )

    perceiver_url: str | None = Field(
        None, pattern=r"^https?://\S+$", description="A `chronostream perceiver` that runs the models."
    )
    perceiver_key: SecretStr | None = Field(None, description="The key that it demands.")
    perceiver_deadline_s: float = Field(30.0, gt=0, description="How long one frame may take there.")
    perceiver_port: int = Field(8500, ge=0, le=65535, description="The port that it listens on.")
    perceiver_queue: int = Field(16, ge=0, description="How many frames may wait there.")
    perceiver_workers: int = Field(1, ge=1, description="How many frames it works on at once.")

    @property
    def standing_phrases(self) -> list[str]:
        return self.sam3_phrases.split(",")

    @field_validator("perceiver_key")
    @classmethod
    def _fits_a_header(cls, key: SecretStr | None) -> SecretStr | None:
        # A key read from a file or a Kubernetes secret often ends in a newline.
        text = key.get_secret_value().strip() if key else ""
        if not re.fullmatch(r"[!-~]*", text):
            raise ValueError("use printable ASCII with no spaces")
        return SecretStr(text) if text else None
