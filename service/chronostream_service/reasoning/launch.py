"""The command line that starts vLLM for this service. The service itself never imports vLLM."""

import json
from collections.abc import Mapping
from pathlib import Path

VLLM_VERSION = "0.35.0"
"""The release against which requests are checked."""
MAX_IMAGES = 256
MAX_QUEUED = 256
LORA_RANKS = (8, 16, 32, 64, 128, 256, 320, 512)
"""Those for which vLLM has kernels."""


class AdapterError(ValueError):
    pass


def serve_arguments(
    model: str, host: str, port: int, context_tokens: int, tool_parser: str, adapters: Mapping[str, Path]
) -> list[str]:
    """What follows `vllm serve`."""
    arguments = [
        *(model, "--host", host, "--port", str(port), "--max-model-len", str(context_tokens)),
        *("--limit-mm-per-prompt", json.dumps({"image": MAX_IMAGES, "video": 0}, separators=(",", ":"))),
        *("--enable-prefix-caching", "--enable-prompt-tokens-details"),
        *("--enable-auto-tool-choice", "--tool-call-parser", tool_parser),
        # Its queue is otherwise unbounded, and overload would show only as deadlines missed.
        *("--max-num-queued-reqs", str(MAX_QUEUED)),
    ]
    if adapters:
        arguments += [
            *("--enable-lora", "--max-loras", str(len(adapters))),
            *("--max-lora-rank", str(max(map(_rank, adapters.values())))),
            *("--lora-modules", *(f"{name}={folder}" for name, folder in adapters.items())),
        ]
    return arguments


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
