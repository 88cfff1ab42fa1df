"""Where the model is, and how much it may be asked."""

import re
from typing import Annotated

from pydantic import Field, PositiveFloat, PositiveInt, SecretStr, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

DEFAULT_MODEL = "Qwen/Qwen3-VL-8B-Instruct"
CONTEXT_TOKENS = 32_768
"""The length at which ChronoReplay trains."""


class ModelSettings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="CHRONOSTREAM_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    model_url: str | None = None
    """An OpenAI-compatible server, ending /v1. None: no model."""
    model: str = DEFAULT_MODEL
    planner_model: str | None = None
    model_api_key: SecretStr | None = None
    model_timeout_s: PositiveFloat = 60.0
    """For a whole answer or directive: queueing, tools and retries included."""
    model_concurrency: PositiveInt = 16
    model_queue: PositiveInt = 256
    """How many more may wait for a turn."""
    model_context_tokens: Annotated[int, Field(ge=512)] = CONTEXT_TOKENS
    """Prompt and reply together. The server's own limit holds where it is lower."""
    model_frame_pixels: Annotated[int, Field(ge=64 * 64)] = 448 * 448
    model_tools: bool = True

    @field_validator("model_url")
    @classmethod
    def _is_http(cls, url: str | None) -> str | None:
        if url is None:
            return None
        url = url.strip().rstrip("/")
        if not re.fullmatch(r"https?://(\S+@)?([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?(/\S*)?", url):
            raise ValueError("it must look like http://127.0.0.1:8000/v1")
        return url

    @property
    def planner(self) -> str:
        return self.planner_model or self.model
