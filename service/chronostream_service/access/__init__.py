"""How a route of the gateway or the viewer reaches a session: who may, and what it can then read."""
