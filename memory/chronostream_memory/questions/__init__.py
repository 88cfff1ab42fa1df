"""Exact answers from the past: typed operations, and the English that compiles into them."""
