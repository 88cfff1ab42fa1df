"""Keeping a robot's own arm out of the graph, where the client neither masks it nor sends its spheres.

The hand lies just behind the gripper's pose. The arm is whatever hangs together with it.
"""

import math
from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from chronostream_memory.geometry import surfaces
from chronostream_memory.geometry.arrays import Pose, vec3
from chronostream_memory.geometry.poses import invert, transform
from chronostream_memory.graph.appearance import appearance_gap, size_ratio
from chronostream_memory.tracking.depth_view import DepthView
from chronostream_memory.tracking.sightings import FEWEST_POINTS, Sighting, is_cut_off
from chronostream_memory.tracking.state.fold_state import FoldState
from chronostream_memory.tracking.state.track import Track

T = TypeVar("T", Sighting, Track)

# A larger hand catches more kinds of gripper, and hides new things beside it until it has moved on.
_HAND_FROM_M, _HAND_TO_M, _HAND_RADIUS_M = 0.03, 0.2, 0.06  # Back from the fingertips, along the approach.
_JOINT_M = 0.025  # Links this close are joined.
_BASE_M = 0.12  # Something lower that stands on the table is not the robot's base, though it touches it.
_SAME_SIZE = 1.4


def without_arm(state: FoldState, view: DepthView, sightings: list[Sighting]) -> list[Sighting]:
    if (gripper := state.ledger.gripper) is None:
        return sightings
    unknown = [sighting for sighting in sightings if not _is_known(state, sighting)]
    arm = _joined_to(state, [s for s in unknown if _is_hand(gripper.map_from_gripper.matrix, s)], unknown)
    if reaching_in := [s for s in unknown if is_cut_off(s) and _hangs(state, view, s)]:
        # A link whose hand is out of sight. So seems a shelf's roof, but its contents do not hang.
        arm += _joined_to(state, reaching_in, [s for s in unknown if is_cut_off(s) or _hangs(state, view, s)])
    return [sighting for sighting in sightings if all(sighting is not link for link in arm)]


def tracks_of(state: FoldState, map_from_gripper: Pose) -> list[Track]:
    """What was taken for objects before the robot first said where it is."""
    seen = [track for track in state.active() if not track.shape.given and len(track.surface)]
    # What stands between the fingers reaches into the hand's space too.
    unsupported = [track for track in seen if _is_aloft(state, track) and not track.presence.carrier]
    hands = [track for track in unsupported if _is_hand(map_from_gripper, track)]
    return _joined_to(state, hands, [t for t in seen if t.box.distance_m(vec3(map_from_gripper[:3, 3])) > 0])


def _is_hand(map_from_gripper: Pose, thing: Sighting | Track) -> bool:
    x, y, z = transform(invert(map_from_gripper), thing.surface[:, :3]).T
    within = (z < -_HAND_FROM_M) & (z > -_HAND_TO_M) & (np.hypot(x, y) < _HAND_RADIUS_M)
    return bool(within.sum() >= max(FEWEST_POINTS, len(z) / 8))


def _hangs(state: FoldState, view: DepthView, sighting: Sighting) -> bool:
    """Whether it has only air under it."""
    if not _is_aloft(state, sighting):
        return False
    under = surfaces.as_surface(sighting.surface[:: len(sighting.surface) // 24 + 1, :3])
    under[:, 2] = sighting.box.bottom_m - 2 * _JOINT_M
    return state.profile.motion.detects_hovering and view.test(under).through > 1 / 2


def _is_aloft(state: FoldState, thing: Sighting | Track) -> bool:
    return state.ground_z_m is None or float(thing.surface[:, 2].min()) - state.ground_z_m > _JOINT_M


def _is_known(state: FoldState, sighting: Sighting) -> bool:
    return any(
        track.confirmed
        and appearance_gap(state.profile, sighting, track) < 1
        and size_ratio(sighting.box, track.box) < _SAME_SIZE
        and math.dist(sighting.box.center, track.box.center) < track.box.radius_m
        for track in state.near(sighting.box.center, 0.0)
    )


def _joined_to(state: FoldState, seeds: Sequence[T], things: Sequence[T]) -> list[T]:
    arm = list(seeds)
    rest = [
        t for t in things if all(t is not s for s in arm) and (_is_aloft(state, t) or t.box.size[2] > _BASE_M)
    ]
    for link in arm:
        joined = [surfaces.touching(link.surface, thing.surface, _JOINT_M)[0] > 0 for thing in rest]
        arm += [thing for thing, is_joined in zip(rest, joined, strict=True) if is_joined]
        rest = [thing for thing, is_joined in zip(rest, joined, strict=True) if not is_joined]
    return arm
