"""Finds things in colour and depth with no model and no classes, and names them by shape.

view, relief: one small grid, and its normals, steps and creases. planes, surfaces: floors, tables and walls.
contrast, foreground: the pixels that are none of those. patches, graph, merging: those pixels as parts.
pieces, joining, blocks: parts as things, in 3D. shapes, fits: the noun. segmenter: all of it, in order.
"""

from chronostream_service.perception.geometric.perceiver import GeometricPerceiver, warm_up

__all__ = ["GeometricPerceiver", "warm_up"]
