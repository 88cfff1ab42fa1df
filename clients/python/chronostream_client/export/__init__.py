"""Recordings and memories as files for other tools."""
