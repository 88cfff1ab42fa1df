"""Regions of a picture and the borders between them, as sums that add up when regions merge."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from chronostream_memory.geometry.arrays import Floats, Ints, Mask

Sum: TypeAlias = NDArray[Any]


class Nodes(NamedTuple):
    """Sums over each node's pixels; the first ones count pixels. Node 0 is the background."""

    pixels: Sum
    solid: Sum
    top: Sum
    measured: Sum
    known: Sum
    """Measured, or with a depth borrowed from close by."""
    low: Sum
    framed: Sum
    by_wall: Sum
    by_frame_edge: Sum
    in_front: Sum
    """Sides of depth steps on which it is the nearer, and on which it is the farther."""
    behind: Sum
    pixel_m: Sum
    even: Sum
    """The weight of the colours below, to which the blended pixels on colour edges add little."""
    tint_x: Sum
    tint_y: Sum
    brightness: Sum
    tint_squared: Sum


class Borders(NamedTuple):
    """Sums over the pixel sides that two nodes share. A side adds at most 1."""

    length: Sum
    measured: Sum
    """With depth on both sides, without which there is no `step` or `cut`."""
    step: Sum
    cut: Sum
    """A step or an inward crease."""
    color_edge: Sum
    edge: Sum
    """A cut or a colour edge."""


Sums = TypeVar("Sums", Nodes, Borders)


@dataclass(frozen=True)
class Graph:
    """Border k lies between nodes `first[k]` < `second[k]`."""

    nodes: Nodes
    first: Ints
    second: Ints
    borders: Borders
    owners: Ints
    """Each patch's node."""

    def contracted(self, groups: Ints) -> "Graph":
        """With the nodes of each group as one. The background's group must be 0."""
        groups = renumbered(groups)
        nodes = summed(self.nodes, groups, int(groups.max()) + 1)
        return linked(nodes, groups[self.first], groups[self.second], self.borders, groups[self.owners])

    def around(self, values: Floats) -> Floats:
        """For each node, the sum of a value over its borders."""
        return np.add(
            *(np.bincount(ends, values, len(self.nodes.pixels)) for ends in (self.first, self.second))
        )

    @cached_property
    def perimeter(self) -> Floats:
        return np.maximum(self.around(self.borders.length), 1)

    @cached_property
    def thickness_px(self) -> Floats:
        """The width of a strip, and half that of a square."""
        return np.asarray(2 * self.nodes.pixels / self.perimeter)

    @cached_property
    def pixel_m(self) -> Floats:
        return np.asarray(self.nodes.pixel_m / np.maximum(self.nodes.measured, 1))

    @cached_property
    def area_m2(self) -> Floats:
        return self.nodes.pixels * self.pixel_m**2

    @cached_property
    def is_hole(self) -> Mask:
        return self.nodes.measured < 0.15 * self.nodes.pixels

    @cached_property
    def colors(self) -> Floats:
        nodes = self.nodes
        return np.asarray(np.stack([nodes.tint_x, nodes.tint_y, nodes.brightness]) / (nodes.even + 1e-6))

    @cached_property
    def tint_spread(self) -> Floats:
        variance = self.nodes.tint_squared / (self.nodes.even + 1e-6) - (self.colors[:2] ** 2).sum(axis=0)
        return np.asarray(np.sqrt(np.maximum(variance, 0)))


def linked(nodes: Nodes, one: Ints, other: Ints, sides: Borders, owners: Ints) -> Graph:
    """Sums the sides that lie between two nodes into borders."""
    count, between = len(nodes.pixels), np.flatnonzero(one != other)
    one, other, sides = one[between], other[between], Borders(*(each[between] for each in sides))
    pairs, places = np.unique(np.minimum(one, other) * count + np.maximum(one, other), return_inverse=True)
    return Graph(nodes, pairs // count, pairs % count, summed(sides, places, len(pairs)), owners)


def summed(sums: Sums, groups: Ints, count: int) -> Sums:
    return type(sums)(*(np.bincount(groups, each, count) for each in sums))


def renumbered(groups: Ints) -> Ints:
    """From 0, in order, with no gaps."""
    return np.cumsum(np.bincount(groups) > 0)[groups] - 1
