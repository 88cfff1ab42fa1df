import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from chronostream_memory.geometry.colors import COLOR_NAMES, color_in_light, color_name

PAINTS = {
    "red": [(255, 0, 0), (200, 40, 45)],
    "orange": [(255, 165, 0), (235, 115, 25)],
    "yellow": [(255, 255, 0), (230, 200, 40)],
    "green": [(0, 128, 0), (60, 190, 90)],
    "cyan": [(0, 255, 255)],
    "blue": [(0, 0, 255), (50, 110, 220)],
    "purple": [(128, 0, 128), (140, 70, 200)],
    "pink": [(255, 192, 203), (255, 105, 180)],
    "brown": [(101, 67, 33), (120, 80, 45)],
    "white": [(255, 255, 255), (240, 238, 230)],
    "gray": [(128, 128, 128)],
    "black": [(0, 0, 0), (30, 32, 36)],
}


@pytest.mark.parametrize("name", COLOR_NAMES)
def test_a_paint_keeps_its_name_with_two_faces_of_three_in_shade(name):
    for paint in PAINTS[name]:
        assert color_name(paint) == name
        assert color_name(np.repeat(np.outer((0.9, 0.6, 0.4), paint), 400, axis=0).astype(np.uint8)) == name


@pytest.mark.parametrize("name", ["red", "yellow", "green", "blue", "purple"])
def test_a_strong_colour_keeps_its_name_in_dim_light(name):
    assert {color_name(np.multiply(paint, 0.4)) for paint in PAINTS[name]} == {name}


@given(st.tuples(*[st.integers(0, 255)] * 3))
def test_every_colour_has_a_name(rgb):
    assert color_name(rgb) in COLOR_NAMES


@pytest.mark.parametrize(
    ("paint", "name"), [((34, 32, 32), "black"), ((225, 225, 225), "white"), ((215, 185, 30), "yellow")]
)
def test_a_thing_keeps_its_colour_under_a_warm_lamp(paint, name):
    lamp = np.array([1.0, 0.8, 0.7])
    picture = (np.full((64, 64, 3), 240) * lamp).astype(np.uint8)
    glints = np.linspace(1, 2.2 if name == "black" else 1, 100)[:, None]
    pixels = (glints * paint * lamp).astype(np.uint8)
    assert color_in_light(pixels, picture) == name != color_name(pixels)
