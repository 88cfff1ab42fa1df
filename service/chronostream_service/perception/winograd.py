"""A 3×3 convolution with a quarter of the multiplications: F(4×4, 3×3) of Lavin and Gray, 2016."""

from typing import Any

import torch

_TILE, _PATCH = 4, 6
"""A square tile of the output depends on a square patch of the input."""


def _along_both_axes(*rows: list[int]) -> Any:
    matrix = torch.tensor(rows, dtype=torch.float32)
    return torch.kron(matrix, matrix)


_FROM_PATCH = _along_both_axes(
    [4, 0, -5, 0, 1, 0],
    [0, -4, -4, 1, 1, 0],
    [0, 4, -4, -1, 1, 0],
    [0, -2, -1, 2, 1, 0],
    [0, 2, -1, -2, 1, 0],
    [0, 4, 0, -5, 0, 1],
)
_FROM_KERNEL = (
    _along_both_axes([6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]) / 24**2
)
_TO_TILE = _along_both_axes(
    [1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]
)


class Winograd:
    """The convolution and then a ReLU, for one picture with its channels last."""

    def __init__(self, convolution: Any) -> None:
        kernels = convolution.weight.detach().permute(2, 3, 1, 0)
        self._weights = torch.tensordot(_FROM_KERNEL, kernels.flatten(0, 1), 1)
        self._bias = convolution.bias.detach()

    @staticmethod
    def suits(convolution: Any) -> bool:
        """With fewer channels, moving the patches about costs more than is saved."""
        shape = convolution.kernel_size, convolution.stride, convolution.padding, convolution.dilation
        is_plain = shape == ((3, 3), (1, 1), (1, 1), (1, 1)) and convolution.groups == 1
        return bool(is_plain and convolution.in_channels >= 256)

    def __call__(self, pixels: Any) -> Any:
        (picture,) = pixels.permute(0, 2, 3, 1)
        height, width, channels = picture.shape
        padded = torch.nn.functional.pad(picture, (0, 0, 1, 1 + -width % _TILE, 1, 1 + -height % _TILE))
        patches = padded.unfold(0, _PATCH, _TILE).unfold(1, _PATCH, _TILE).permute(3, 4, 0, 1, 2)
        rows, columns = patches.shape[2:4]
        transformed = _FROM_PATCH @ patches.reshape(_PATCH**2, -1)
        products = transformed.view(_PATCH**2, -1, channels) @ self._weights
        tiles = (_TO_TILE @ products.flatten(1)).view(_TILE, _TILE, rows, columns, -1)
        joined = tiles.permute(2, 0, 3, 1, 4).reshape(rows * _TILE, columns * _TILE, -1)
        return (joined[None, :height, :width] + self._bias).relu_().permute(0, 3, 1, 2)
