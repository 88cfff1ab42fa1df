"""Compiling the few loops that run for every point of every frame."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

F = TypeVar("F", bound=Callable[..., Any])
Scalar = TypeVar("Scalar", bound=np.generic)

LANES = 32
"""A hot loop's arrays are padded to a multiple of this, so that it does not end in single steps."""


def kernel(function: F) -> F:
    """Compiled on first use, cached on disk, and run without the GIL."""
    try:
        return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy")(function))
    except RuntimeError:  # A read-only installation with no home has nowhere to cache.
        return cast(F, numba.njit(nogil=True, error_model="numpy")(function))


def subroutine(function: F) -> F:
    """A part of the kernels in its own file, which is compiled and cached within them.

    Unlike a kernel it gets no wrapper for Python, which would take as long to compile as it does.
    """
    return cast(F, register_jitable(error_model="numpy")(function))


def plain(array: NDArray[Any], dtype: type[Scalar]) -> NDArray[Scalar]:
    """A caller's array as the kernels were compiled for it. Any other kind would stall a frame to compile."""
    return array if array.dtype == dtype and array.flags.carray else np.array(array, dtype, order="C")
