"""Searching a session by text or by example picture: its objects, and the pictures that it retains."""
