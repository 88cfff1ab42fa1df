"""From a description to the objects, places and times that it means. Start at `resolver.py`."""
