"""Streams through a whole deployment on loopback, while its processes are killed and its slots are moved."""
