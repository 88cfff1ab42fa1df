"""The fold's entry point, and the order of its steps."""
