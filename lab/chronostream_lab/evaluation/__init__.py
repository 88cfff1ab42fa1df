"""Published benchmarks, taken by a running service and scored by their own rules."""
