"""Measurements of the product: what `chronostream bench` runs."""
