"""Every threshold that depends on the scale of the scene, in metres and seconds."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

ProfileName: TypeAlias = Literal["room", "tabletop"]


@dataclass(frozen=True)
class Profile:
    name: ProfileName

    # The sensor.
    range_m: float
    """Farther readings clear space, but build no object."""
    usual_depth_m: tuple[float, float]
    """A median depth outside these suggests a wrong scale."""
    margin_along_m: tuple[float, float, float]
    """How far a reading may differ from a remembered point: a polynomial in the depth."""
    margin_across_m: tuple[float, float]
    """How far the point may be off to the side."""
    drift_per_m: float
    """Pose error gathered for each metre travelled since an object was last seen."""
    max_drift_m: float
    jump_m: float
    """A pose this far from the predicted one is checked against the depth."""

    # Keyframes.
    keyframe_step_m: float
    keyframe_turn_deg: float
    keyframe_min_s: float
    keyframe_max_s: float

    # Shapes.
    voxel_m: float
    contact_m: float
    """Surfaces this close are touching."""
    map_cell_m: float

    # Identity.
    confirm_sightings: int
    color_tolerance: float
    """In the units of `appearance.color_gap`."""
    max_speed_mps: float

    # Motion.
    still_m: float
    min_move_m: float
    """A shorter displacement corrects the place, and is no event."""
    settle_s: float
    absent_s: float
    """A place must stay empty this long to count as left."""
    missing_s: float
    hidden_s: float
    """A shorter occlusion is no event."""


ROOM = Profile(
    name="room",
    range_m=6.0,
    usual_depth_m=(0.3, 12.0),
    margin_along_m=(0.03, 0.015, 0.005),
    margin_across_m=(0.01, 0.008),
    drift_per_m=0.015,
    max_drift_m=0.08,
    jump_m=0.15,
    keyframe_step_m=0.3,
    keyframe_turn_deg=15.0,
    keyframe_min_s=0.24,
    keyframe_max_s=2.0,
    voxel_m=0.015,
    contact_m=0.05,
    map_cell_m=0.05,
    confirm_sightings=3,
    color_tolerance=0.4,
    max_speed_mps=2.5,
    still_m=0.08,
    min_move_m=0.25,
    settle_s=0.6,
    absent_s=0.4,
    missing_s=0.9,
    hidden_s=0.7,
)

TABLETOP = Profile(
    name="tabletop",
    range_m=2.5,
    usual_depth_m=(0.2, 2.5),
    margin_along_m=(0.004, 0.004, 0.003),
    margin_across_m=(0.001, 0.003),
    drift_per_m=0.005,
    max_drift_m=0.005,
    jump_m=0.015,
    keyframe_step_m=0.06,
    keyframe_turn_deg=8.0,
    keyframe_min_s=0.09,
    keyframe_max_s=1.0,
    voxel_m=0.003,
    contact_m=0.008,
    map_cell_m=0.01,
    confirm_sightings=2,
    color_tolerance=0.22,
    max_speed_mps=1.5,
    still_m=0.007,
    min_move_m=0.015,
    settle_s=0.39,
    absent_s=0.19,
    missing_s=0.8,
    hidden_s=0.39,
)

PROFILES: dict[str, Profile] = {"room": ROOM, "tabletop": TABLETOP}

TOKEN_WINDOW = 3
"""RoboStream's K."""
CELL_COVER = 0.25
"""RoboStream's I_th: the share of a grid cell that a mask must cover. The paper gives no value."""
WATCHED_GAP_S = 1.2
"""What was seen this recently is still being watched."""
