"""Erasing part of a stored session.

survey: what a request comes to. redaction and surfaces: the history without it. opening: its start, where a
rolling window has dropped what came before. pictures and documents: which of those must go. rewrite: the
order of the steps, and the one commit that makes them so.
"""
