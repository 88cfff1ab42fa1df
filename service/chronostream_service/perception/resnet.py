"""Runs the stages of timm's ResNets faster on an x86 CPU, in fp32 and with the same results."""

from typing import Any

import torch
from torch import nn

from chronostream_service.perception.winograd import Winograd

_FOLDED_CONVOLUTION = [nn.Conv2d, nn.Identity]
_PLAIN_BLOCK = [nn.Conv2d, nn.ReLU] * 3


def fuse_stages(model: Any) -> int:
    """For a model on the CPU whose batch norms are folded. Returns how many stages it knew, and replaced."""
    if not torch.backends.mkldnn.is_available() or "AVX" not in torch.backends.cpu.get_cpu_capability():
        return 0
    names = [name for name, module in model.named_modules() if _is_plain_stage(module)]
    for name in names:
        model.set_submodule(name, nn.Sequential(*map(_Block, model.get_submodule(name))))
    return len(names)


def _is_plain_stage(module: Any) -> bool:
    """Blocks overwrite their shortcut, so the first must make its own: others may need the stage's input."""
    if type(module) is not nn.Sequential or not len(module) or not all(map(_is_plain_block, module)):
        return False
    first, *rest = (block.downsample for block in module)
    return list(map(type, first or ())) == _FOLDED_CONVOLUTION and not any(rest)


def _is_plain_block(block: Any) -> bool:
    if (type(block).__module__, type(block).__name__) != ("timm.models.resnet", "Bottleneck"):
        return False
    layers = [type(layer) for name, layer in block.named_children() if name != "downsample"]
    return [layer for layer in layers if layer is not nn.Identity] == _PLAIN_BLOCK


class _Block(nn.Module):  # type: ignore[misc]
    def __init__(self, block: Any) -> None:
        super().__init__()
        self._narrow = _Packed(block.conv1)
        self._mix = Winograd(block.conv2) if Winograd.suits(block.conv2) else _Packed(block.conv2)
        self._widen = _Packed(block.conv3)
        self._shortcut = _Packed(block.downsample[0]) if block.downsample else None

    def forward(self, pixels: Any) -> Any:
        mixed = self._mix(self._narrow(pixels))
        return self._widen.onto(self._shortcut(pixels, "none") if self._shortcut else pixels, mixed)


class _Packed:
    """A convolution in oneDNN, which applies what follows it while each result is still in a register.

    These are the operators that `torch.compile` would choose, but it needs a C++ compiler at run time.
    """

    def __init__(self, convolution: Any) -> None:
        self._convolution = convolution
        self._packed_for: tuple[int, ...] = ()
        self._weight = None

    def __call__(self, pixels: Any, activation: str = "relu") -> Any:
        return torch.ops.mkldnn._convolution_pointwise(pixels, *self._arguments(pixels), activation, [], None)

    def onto(self, total: Any, pixels: Any) -> Any:
        """Adds its result to `total` in place, and applies a ReLU."""
        arguments = *self._arguments(pixels), "add", None, "relu", (), None
        return torch.ops.mkldnn._convolution_pointwise_.binary(total, pixels, *arguments)

    def _arguments(self, pixels: Any) -> tuple[Any, ...]:
        plain = self._convolution
        geometry = plain.padding, plain.stride, plain.dilation, plain.groups
        # The best layout of the weights depends on the input's size, and another's is several times slower.
        if pixels.shape != self._packed_for:
            self._weight = torch.ops.mkldnn._reorder_convolution_weight(plain.weight, *geometry, pixels.shape)
            self._packed_for = pixels.shape
        return self._weight, plain.bias, *geometry
