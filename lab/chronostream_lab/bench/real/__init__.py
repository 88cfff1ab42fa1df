"""Scores a perceiver, through the service, on real tables and rooms."""
