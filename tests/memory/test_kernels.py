"""The compiled loops, against the same sums done plainly."""

import gc
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba.core.dispatcher import Dispatcher
from scipy import ndimage
from scipy.spatial.distance import cdist

from chronostream_memory import warm_up
from chronostream_memory.fold.warm_up import warm_up_from_the_end
from chronostream_memory.geometry import box_fitting, footprints, foreground, surfaces
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.graph.inputs import Color
from tests.support.studio import Studio

generators = st.integers(0, 10_000).map(np.random.default_rng)


def random_surface(rng, most=400):
    """Often with many equal values, as a flat face gives, and often far from the origin."""
    points = rng.normal(size=(rng.integers(1, most), 3)).round(rng.choice([0, 1, 9]))
    return surfaces.as_surface(points * rng.choice([0.01, 1], 3) + rng.choice([0, -3, 500], 3))


@given(generators)
def test_statistics_are_numpys(rng):
    surface = random_surface(rng, 1500)
    wanted = [f(surface[:, :3].astype(float), axis=0) for f in (np.median, np.mean, np.std, np.min, np.max)]
    assert np.array(surfaces.statistics(surface)) == pytest.approx(np.array(wanted), abs=1e-7)


@given(generators)
def test_a_fitted_box_ends_at_the_trimmed_extremes(rng):
    surface = random_surface(rng)
    box, trimmed = box_fitting.fit_box(surface), len(surface) // 100
    ranked = np.sort(box.local(surface[:, :3]), axis=0)
    assert ranked[trimmed] == pytest.approx(np.divide(box.size, -2), abs=1e-5)
    assert ranked[-1 - trimmed] == pytest.approx(np.divide(box.size, 2), abs=1e-5)


@given(generators)
def test_touching_is_by_distance(rng):
    first, second = (surfaces.as_surface(rng.normal(size=(rng.integers(1, 99), 3))) for _ in range(2))
    close = cdist(first[:, :3], second[:, :3]) < 0.5
    of_first, of_second, which = surfaces.touching(first, second, 0.5)
    assert (of_first, of_second) == pytest.approx((close.any(axis=1).mean(), close.any(axis=0).mean()))
    assert (which == close.any(axis=0)).all()


@given(generators)
def test_the_share_within_a_box_is_counted_in_its_own_axes(rng):
    box = Box((0.1, 0, -0.2), (1, 2, 3), tuple(rng.normal(size=4)))
    surface = surfaces.as_surface(rng.normal(size=(50, 3)))
    inside = (np.abs(box.local(surface[:, :3])) < (0.6, 1.1, 1.6)).all(axis=1)
    assert surfaces.share_within(surface, box, 0.1) == pytest.approx(inside.mean())


@given(generators, st.integers(0, 3))
def test_squarely_turned_footprints_share_a_rectangle(rng, quarters):
    """Their edges are parallel, and often lie on each other."""
    (x, y), (length, width) = rng.integers(-3, 4, 2) / 2, rng.integers(1, 5, 2)
    turned = (width, length, 1) if quarters % 2 else (length, width, 1)
    first, second = Box.upright((0, 0, 0), (2, 1, 1)), Box.upright((x, y, 0), turned, quarters * np.pi / 2)
    along = max(0, min(1, x + length / 2) - max(-1, x - length / 2))
    across = max(0, min(0.5, y + width / 2) - max(-0.5, y - width / 2))
    assert footprints.shared_area_m2(first, second) == pytest.approx(along * across, abs=1e-9)
    assert footprints.shared_area_m2(second, first) == pytest.approx(along * across, abs=1e-9)


@given(generators)
def test_a_mask_keeps_the_parts_at_the_depth_of_its_largest(rng):
    far = np.arange(40) % 9 == 0
    mask, depths = rng.random((30, 40)) < 0.4, np.tile(np.where(far, 3, 1).astype(np.float32), (30, 1))
    mask[:8, :8] = True
    parts, _ = ndimage.label(mask & ~far, np.ones((3, 3)))
    sizes = np.bincount(parts.ravel())
    sizes[0] = 0
    wanted = sizes[parts] >= max(3, 0.04 * sizes.max())
    assert (foreground.main_parts(depths, mask, mask, (0.05, 0.01), 0.01) == wanted).all()


def test_warming_up_reaches_every_kernel_of_the_fold():
    """In a process of its own, since other tests have run the kernels in this one."""
    script = """
import sys
from numba.extending import is_jitted
from chronostream_memory import warm_up

warm_up()
modules = [m for name, m in sys.modules.items() if name.startswith("chronostream_memory.g")]
jitted = {each for module in modules for each in vars(module).values() if is_jitted(each)}
print(*(k.__name__ for k in jitted if k.targetoptions.get("nogil") and not k.signatures))
"""
    cold = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    # Only other kernels call these, and hold them within once they load from disk.
    assert set(cold.split()) <= {"_beside", "_number_voxels"}


def compiled():
    kernels = [thing for thing in gc.get_objects() if type(thing).__base__ is Dispatcher]
    return {kernel: len(kernel.signatures) for kernel in kernels}


def test_the_second_compiler_makes_only_kernels_that_the_first_will_want():
    warm_up()
    before = compiled()
    warm_up_from_the_end()
    assert compiled() == before


def test_no_frame_waits_for_a_compiler_after_warming_up():
    warm_up()
    before, studio = compiled(), Studio()
    studio.put("red block", 0, 0, size=(0.06, 0.06, 0.06))
    studio.put("blue block", 0, 0, 0.06, size=(0.04, 0.04, 0.04))
    studio.play(1)
    studio.slide({"blue block": (0.1, 0, 0)})
    frame, (first, second) = studio.shoot()
    rows, columns = np.nonzero(second.mask)
    frame.depth.depth_m.flags.writeable = False
    unusual = [
        replace(first, mask=np.asfortranarray(first.mask, np.uint8)),
        replace(second, mask=None, box=(columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)),
    ]
    studio.send(replace(frame, color=Color(frame.color.rgb[..., ::-1])), unusual)
    assert before and compiled() == before
