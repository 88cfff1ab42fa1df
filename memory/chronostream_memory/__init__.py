"""Spatial memory as a library: fold inputs with `Memory`, keep its changes in a `History`, read the past."""

from chronostream_memory.graph.history import History
from chronostream_memory.graph.memory import Memory
from chronostream_memory.graph.rehearsal import warm_up

__all__ = ["History", "Memory", "warm_up"]
