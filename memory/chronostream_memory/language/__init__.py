"""One language for things: how they are described, in English or as values, and which objects that means."""
