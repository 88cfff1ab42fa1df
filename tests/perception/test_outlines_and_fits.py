import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from chronostream_service.perception.geometric.fits import Outline, corner_error_m, round_fit, section_m

seeds = st.integers(0, 9999)


def turned(xy, angle):
    cos, sin = math.cos(angle), math.sin(angle)
    flat = xy @ np.array([[cos, sin], [-sin, cos]]) + (0.3, -0.2)
    return np.column_stack([flat, np.zeros(len(xy))]).astype(np.float32)


@given(seeds, st.integers(1, 300), st.sampled_from([1, 2, 7, 10_000]), st.sampled_from([1, 3, 10_000]))
def test_an_outline_is_opencvs_even_of_repeated_points_and_lines(seed, count, columns, rows):
    points = np.random.default_rng(seed).integers((columns, rows), size=(count, 2)).astype(np.float32)
    outline, hull = Outline(points), cv2.convexHull(points)
    assert {tuple(corner) for corner in hull[:, 0]} <= {tuple(corner) for corner in outline.hull}
    assert cv2.contourArea(outline.hull) == pytest.approx(cv2.contourArea(hull))
    assert outline.length_m >= outline.width_m
    area = math.prod(cv2.minAreaRect(hull)[1])
    assert outline.length_m * outline.width_m == pytest.approx(area, rel=1e-3, abs=1e-6)
    assert outline.inset_m(points).min() == pytest.approx(0, abs=1e-6 * outline.length_m)


@given(seeds, st.sampled_from([2, 3]), st.floats(0.01, 0.2))
def test_half_a_ball_or_of_a_can_gives_its_radius(seed, axes, radius_m):
    points = np.random.default_rng(seed).normal(size=(200, 3))
    points[:, 0] = abs(points[:, 0])
    points[:, :axes] *= radius_m / np.linalg.norm(points[:, :axes], axis=1, keepdims=True)
    assert round_fit((points + 1).astype(np.float32), axes) == pytest.approx((radius_m, 0), abs=1e-5)


@given(st.integers(0, 71))
def test_two_faces_are_a_corner_and_give_their_lengths_and_an_arc_is_none(heading):
    along, angle = np.linspace(0, 1, 99), math.radians(5 * heading)
    faces = turned(np.concatenate([np.outer(along, (-0.1, 0)), np.outer(along, (0, -0.04))]), angle)
    eye = turned(np.ones((1, 2)), angle)
    assert corner_error_m(faces - eye) < 1e-4
    assert section_m(faces) == pytest.approx((0.04, 0.1), abs=2e-3)
    arc = 0.05 * np.column_stack([np.cos(3 * along - 0.7), np.sin(3 * along - 0.7)])
    assert corner_error_m(turned(arc, angle) - eye) > 2e-3
