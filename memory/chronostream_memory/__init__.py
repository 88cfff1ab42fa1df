"""Spatial memory as a library: fold inputs with `Memory`, keep its changes in a `History`, read the past."""

from chronostream_memory.fold.memory import Memory
from chronostream_memory.fold.warm_up import warm_up
from chronostream_memory.graph.history import History

__all__ = ["History", "Memory", "warm_up"]
