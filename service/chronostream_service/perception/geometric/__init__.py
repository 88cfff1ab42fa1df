"""Finds things on tables and floors with no model, and names them by shape.

view: one clean grid. supports: the level surfaces. patches, joining and groups: the rest, by colour.
placing: each group as a piece on its support. splitting and reunion: corrections by shape. shapes: the noun.
painting: the masks.
"""

from chronostream_service.perception.geometric.perceiver import GeometricPerceiver, warm_up

__all__ = ["GeometricPerceiver", "warm_up"]
