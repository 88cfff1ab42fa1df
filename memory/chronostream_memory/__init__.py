"""Spatial memory as a library."""
