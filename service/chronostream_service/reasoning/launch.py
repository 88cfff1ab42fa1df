"""The command line that starts vLLM for this service. The service itself never imports vLLM."""

import json
from collections.abc import Mapping
from pathlib import Path

from chronostream_service.reasoning.pictures import largest_pixels
from chronostream_service.reasoning.settings import ModelSettings

VLLM_VERSION = "0.35.0"
"""The release against which requests are checked."""
MAX_IMAGES = 256
MAX_QUEUED = 256
LORA_RANKS = (8, 16, 32, 64, 128, 256, 320, 512)
"""Those for which vLLM has kernels."""


class AdapterError(ValueError):
    pass


def serve_arguments(
    model: str,
    host: str,
    port: int,
    settings: ModelSettings,
    tool_parser: str,
    gpu_share: float,
    adapters: Mapping[str, Path],
) -> list[str]:
    """What follows `vllm serve`."""
    arguments = [
        *(model, "--host", host, "--port", str(port), "--max-model-len", str(settings.model_context_tokens)),
        *("--limit-mm-per-prompt", _compact({"image": MAX_IMAGES, "video": 0})),
        # It sets memory aside for the largest picture that the model takes: 16 megapixels for Qwen3-VL.
        *("--mm-processor-kwargs", _compact({"max_pixels": largest_pixels(settings.model_frame_pixels)})),
        *("--enable-prefix-caching", "--enable-prompt-tokens-details"),
        *("--enable-auto-tool-choice", "--tool-call-parser", tool_parser),
        # Its queue is otherwise unbounded, and overload would show only as deadlines missed.
        *("--max-num-queued-reqs", str(MAX_QUEUED)),
    ]
    if gpu_share < 1:
        arguments += ["--gpu-memory-utilization", f"{gpu_share:g}"]
    if adapters:
        arguments += [
            *("--enable-lora", "--max-loras", str(len(adapters))),
            *("--max-lora-rank", str(max(map(_rank, adapters.values())))),
            *("--lora-modules", *(f"{name}={folder}" for name, folder in adapters.items())),
        ]
    return arguments


def _compact(value: Mapping[str, int]) -> str:
    return json.dumps(value, separators=(",", ":"))


def _rank(folder: Path) -> int:
    try:
        config = json.loads((folder / "adapter_config.json").read_bytes())
        rank = max([config["r"], *(config.get("rank_pattern") or {}).values()])
        return next(allowed for allowed in LORA_RANKS if allowed >= rank)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise AdapterError(
            f"{folder} has no readable adapter_config.json with a rank. Give the folder of a LoRA adapter; "
            "a full checkpoint goes in place of the model."
        ) from error
    except StopIteration:
        raise AdapterError(f"{folder} has a rank above {LORA_RANKS[-1]}. Merge it into the model.") from None
