"""Poses that jump, drift, get lost, or were wrong all along."""

from dataclasses import replace

import numpy as np
import pytest

from chronostream_memory.geometry.poses import invert, make_pose, transform, yaw_quaternion
from chronostream_memory.graph.inputs import Correction
from tests.support.studio import Studio, looking

SCALES = {"tabletop": 1, "room": 7}
PLACES = {"red block": (0, 0.12), "blue block": (0.08, -0.1), "green block": (-0.08, -0.02)}


def furnished(profile="tabletop"):
    studio, scale = Studio(profile, fps=5), SCALES[profile]
    for key, (x, y) in PLACES.items():
        studio.put(key, x * scale, y * scale, size=(0.05 * scale,) * 3)
    return studio


def misplaced(by):
    return lambda frame: replace(frame, world_from_camera=by @ frame.world_from_camera)


def orbit(studio, steps, edit):
    scale = SCALES[studio.profile]
    for step in range(steps):
        turn = 0.08 * step
        studio.pose = looking(np.multiply((-0.45 * np.cos(turn), 0.45 * np.sin(turn), 0.25), scale))
        studio.play(0.2, edit=edit(step))


def assert_nothing_moved(studio, client_from_world, within_m=0.015):
    assert not studio.events("moved", "missing", "merged")
    scale, client_from_map = SCALES[studio.profile], studio.now.client_from_map.matrix
    for name, (x, y) in PLACES.items():
        told = transform(client_from_map, studio.the(name).box.center)
        true = transform(client_from_world, np.multiply((x, y, 0.025), scale))
        assert told == pytest.approx(true, abs=within_m * scale)


def test_a_correction_moves_nothing_and_leaves_the_past_in_its_own_frame():
    studio, jump = furnished(), make_pose((1, -2, 0.3), yaw_quaternion(1.0))
    studio.play()
    studio.send(Correction(studio.t, jump))
    studio.play(2, edit=misplaced(jump))
    assert_nothing_moved(studio, jump)
    assert studio.history.at(0.9).now.client_from_map.position == (0, 0, 0)
    assert (studio.now.corrections, studio.warnings()) == (1, {})


@pytest.mark.parametrize("profile", SCALES)
@pytest.mark.parametrize("jump", [((0.05, 0.03, 0), 0), ((0, 0, 0.06), 0), ((0.4, -0.3, 0), 0.6)])
def test_an_unannounced_jump_is_followed_and_reported(profile, jump):
    studio = furnished(profile)
    by = make_pose(np.multiply(jump[0], SCALES[profile]), yaw_quaternion(jump[1]))
    studio.play(1.6)
    studio.play(3, edit=misplaced(by))
    assert_nothing_moved(studio, by)
    assert "pose_jump" in studio.warnings()
    studio.play()
    assert_nothing_moved(studio, np.eye(4))


@pytest.mark.parametrize("profile", SCALES)
def test_a_jump_while_the_camera_moves_moves_nothing(profile):
    studio, by = furnished(profile), make_pose(np.multiply((0.1, 0.1, 0), SCALES[profile]))
    orbit(studio, 25, lambda step: misplaced(by if step > 9 else np.eye(4)))
    assert_nothing_moved(studio, by)


@pytest.mark.parametrize("profile", SCALES)
def test_slow_drift_moves_nothing(profile):
    studio = furnished(profile)

    def drift(step):
        return make_pose(
            np.multiply((0.001, 0.0008, 0), step * SCALES[profile]), yaw_quaternion(0.001 * step)
        )

    orbit(studio, 50, lambda step: misplaced(drift(step)))
    assert_nothing_moved(studio, drift(49), within_m=0.025)


def test_a_shift_gathered_while_looking_away_moves_nothing():
    studio, by = furnished(), make_pose((0.03, 0.04, 0), yaw_quaternion(0.05))
    studio.play(1.6)
    studio.pose = looking((-0.45, 0.05, 0.45), (-0.9, 0.4, 0))
    studio.play(1)
    studio.play(1, edit=misplaced(by))
    studio.pose = looking((-0.45, 0.05, 0.45))
    studio.play(2, edit=misplaced(by))
    assert_nothing_moved(studio, by)


def test_a_lost_pose_is_no_evidence():
    studio = furnished()
    studio.play()
    studio.play(3, edit=misplaced(make_pose((0.1, 0, 0))), tracking_lost=True, keyframe=True)
    studio.play()
    assert_nothing_moved(studio, np.eye(4))
    assert not studio.warnings()


def scaled(factor):
    return lambda frame: replace(frame, depth=replace(frame.depth, depth_m=frame.depth.depth_m * factor))


MISTAKES = [
    (lambda frame: frame, None, ""),
    (
        lambda f: replace(f, world_from_camera=f.world_from_camera @ np.diag([1, -1, -1, 1])),
        "wrong_axes",
        "opengl",
    ),
    (
        lambda frame: replace(frame, world_from_camera=invert(frame.world_from_camera)),
        "inverted_pose",
        "invert",
    ),
    (scaled(1000), "depth_scale", "scale_m"),
]


@pytest.mark.parametrize("profile", SCALES)
@pytest.mark.parametrize(("edit", "code", "fix"), [*MISTAKES, (scaled(0.5), "depth_scale", "by 2")])
def test_a_wrong_convention_is_named_within_seconds(profile, edit, code, fix):
    studio = furnished(profile)
    scale = SCALES[profile]
    for step in range(15):
        eye = np.multiply((-0.5 + 0.012 * step, 0.03 * step - 0.2, 0.25 + 0.008 * step), scale)
        studio.pose = looking(eye)
        studio.play(0.2, edit=edit)
    warnings = studio.warnings()
    assert fix in warnings[code] if code else not warnings


@pytest.mark.parametrize(("edit", "code", "fix"), MISTAKES)
def test_a_fixed_tabletop_camera_is_checked_against_the_table(edit, code, fix):
    studio = furnished()
    studio.play(0.4, edit=edit)
    assert fix in " ".join(studio.warnings().values()) if code else not studio.warnings()
