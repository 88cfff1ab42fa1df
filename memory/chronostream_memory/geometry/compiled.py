"""Compiling the few loops that run for every point of every frame."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: F) -> F:
    """Compiled on first use, cached on disk, and run without the GIL."""
    try:
        return cast(F, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # A read-only installation with no home has nowhere to cache.
        return cast(F, numba.njit(**_OPTIONS)(function))
