"""What the perceivers that run a model share: loading it once, and showing it upright pictures."""

import contextlib
import logging
import sys
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from chronostream_memory.geometry.arrays import Mask, RgbImage, Vec3
from chronostream_memory.graph.inputs import Detection, Frame
from chronostream_service.perceiver import PerceptionError
from chronostream_service.perception.pixels import resized_mask
from chronostream_service.perception.upright import quarter_turns, turned, turned_back

_MOST_IGNORED = 0.4
"""A detection with more of itself on the `ignore` mask is of the robot or the hand."""

log = logging.getLogger(__name__)


class GpuLost(PerceptionError):
    """After such an error CUDA fails every call, until the process is started again."""


class ModelPerceiver(ABC):
    """One frame at a time: torch already spreads a frame over the cores, or fills the GPU."""

    def __init__(self) -> None:
        self._turn = threading.Lock()

    def perceive(self, frame: Frame, up: Vec3, phrases: Sequence[str]) -> list[Detection]:
        if frame.color is None:
            return []
        turns = quarter_turns(frame, up)
        rgb = turned(frame.color.rgb, turns)
        with self._turn, gpu_failures():
            found = [turned_back(each, turns, rgb.shape) for each in self._detect(rgb, phrases)]
        if frame.ignore is None:
            return found
        ignore = resized_mask(frame.ignore, frame.color.rgb.shape)
        return [each for each in found if _ignored_share(each, ignore) <= _MOST_IGNORED]

    @abstractmethod
    def _detect(self, rgb: RgbImage, phrases: Sequence[str]) -> list[Detection]:
        """What an upright picture shows."""


@contextlib.contextmanager
def gpu_failures() -> Iterator[None]:
    """A full or broken GPU is worth waiting for. Any other error is the input's, and would recur."""
    try:
        yield
    except RuntimeError as error:
        failed = f"The GPU failed: {_first_line(error)}"
        if type(error).__name__ == "AcceleratorError":
            raise GpuLost(f"{failed} Restart the process that runs the model.") from error
        if type(error).__name__ == "OutOfMemoryError":
            raise PerceptionError(f"{failed} Free the GPU, or give vLLM a smaller --gpu-share.") from error
        raise


def choose_device(setting: str) -> Any:
    import torch

    if setting == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    fix = "Set CHRONOSTREAM_DEVICE to auto, cpu, cuda or cuda:N."
    try:
        device = torch.device(setting)
    except RuntimeError as error:
        raise PerceptionError(f"There is no device {setting!r}. {fix}") from error
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise PerceptionError(f"torch finds no GPU {setting!r}. {fix}")
    return device


def half_precision(device: Any) -> Any:
    """A context in which a GPU that has bf16 computes in it. Elsewhere it changes nothing."""
    import torch

    if device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False):
        return torch.autocast("cuda", dtype=torch.bfloat16)
    return contextlib.nullcontext()


@contextlib.contextmanager
def loading(model: str, setting: str) -> Iterator[None]:
    """Turns whatever the hub or transformers raises into one line with the fix."""
    try:
        yield
    except PerceptionError:
        raise
    except Exception as error:
        raise PerceptionError(
            f"Cannot load the model {model!r}: {_first_line(error)} Check CHRONOSTREAM_{setting}: it names a "
            "folder, or a model that this machine can download (gated weights need HF_TOKEN)."
        ) from error


def pretrained(loader: Any, model: str, **options: Any) -> Any:
    """From the local cache where it is there, so that a robot with no network starts at once."""
    try:
        return loader.from_pretrained(model, local_files_only=True, **options)
    except OSError:
        log.info("Downloading %s. That happens once.", model)
        return loader.from_pretrained(model, **options)


def pretrained_weights(loader: Any, model: str, device: Any) -> Any:
    """In fp32, ready to run. Of transformers' report on the loading, only what matters is logged."""
    import torch
    from transformers import logging as transformers_logging

    transformers_logging.set_verbosity_error()
    if not sys.stderr.isatty():
        transformers_logging.disable_progress_bar()
    # Left to itself, transformers downloads compiled kernels from the hub, and runs them.
    network, report = pretrained(
        loader, model, dtype=torch.float32, output_loading_info=True, use_kernels=False
    )
    if missing := sorted(report["missing_keys"]):
        log.warning("%s lacks %d weights, such as %s. They are random.", model, len(missing), missing[0])
    return network.eval().to(device)


def _first_line(error: Exception) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".") + "."


def _ignored_share(detection: Detection, ignore: Mask) -> float:
    if detection.mask is not None:
        covered = ignore[detection.mask]
    else:
        x0, y0, x1, y1 = np.round(detection.box or (0, 0, 0, 0)).astype(int)
        covered = ignore[y0:y1, x0:x1]
    return float(covered.mean()) if covered.size else 0.0
