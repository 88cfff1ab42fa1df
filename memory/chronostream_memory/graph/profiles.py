"""The parameters that depend on the scale of the scene, by the stage that reads them.

Those that hold at any scale are named at the head of their stage's file.
"""

from dataclasses import dataclass
from typing import Literal, TypeAlias

ProfileName: TypeAlias = Literal["room", "tabletop"]

TOKEN_WINDOW = 3  # RoboStream's K.
CELL_COVER = 0.25  # RoboStream's I_th: the share of a grid cell that a mask must cover. The paper gives none.
WATCHED_GAP_S = 1.2  # What was seen this recently is still watched. Longer follows more, and swaps twins.
CLOCK_SKEW_S = 5.0  # A camera's frames may come out of order by this much.
CLOCK_LEAP_S = 120.0  # A step of the clock beyond this is provisional, until a second frame agrees.
LATE_INPUT_S = 2.0  # An input this far behind the clock leaves alone what has been seen since.
LATE_FRAME = 1.5  # A camera's next frame is still on time after this many of its usual gaps.


@dataclass(frozen=True)
class Sensor:
    """Wider margins give fewer false absences, and miss smaller moves."""

    range_m: float  # Farther readings clear space, but build no object.
    usual_depth_m: tuple[float, float]  # A median depth outside these suggests a wrong scale.
    margin_along_m: tuple[float, float, float]  # A reading's error, as a polynomial in the depth.
    margin_across_m: tuple[float, float]  # A remembered point's error to the side, likewise.
    drift_per_m: float  # Pose error gathered for each metre travelled since an object was last seen.
    max_drift_m: float


@dataclass(frozen=True)
class Keyframes:
    """Smaller values notice things sooner, and run perception more often."""

    step_m: float
    turn_deg: float
    min_gap_s: float
    max_gap_s: float
    changed_samples: int  # Of 4,800 depth samples, this many must have changed.


@dataclass(frozen=True)
class Mapping:
    cell_m: float  # Finer shows narrower gaps, at the square of the storage.
    jump_m: float  # A pose this far from the predicted one is checked. Less catches more, at a search each.
    ground: Literal["floor", "table"]  # The lowest level in view, or the highest large one.
    removes_jitter: bool  # Registers each frame to the objects. Steadier boxes, given millimetre depth.


@dataclass(frozen=True)
class Shapes:
    voxel_m: float  # Finer keeps thinner parts, and more noise.
    max_overhang: float  # A thing may have this many times its support's area. More lets stools bear tables.
    furniture: bool  # Chairs and tables reach the floor on unseen legs, and their boxes contain nothing.
    fine_depth: bool  # Depth is good enough to complete hidden sides, and to tell a cover from its contents.


@dataclass(frozen=True)
class Identities:
    confirm_sightings: int  # More gives fewer phantoms, and later objects.
    flat_extra_sightings: int  # For a flat thing: any patch of a table has depth that agrees with itself.
    color_tolerance: float  # In units of `color_gap`. More survives changes of light, and confuses things.
    max_speed_mps: float  # The association gate. More follows faster things, and swaps twins.
    checks_color: bool  # Tests flat things by colour, which needs even light.


@dataclass(frozen=True)
class Motion:
    """Larger values give fewer false events, and later true ones."""

    still_m: float  # A box wanders this far at rest.
    min_move_m: float  # A shorter displacement corrects the place, and is no event.
    settle_s: float  # Stillness that ends a move.
    absent_s: float  # A place must stay empty this long to count as left.
    missing_s: float  # And this long before its object is missing.
    hidden_s: float  # A shorter occlusion is no event.
    exact_poses: bool  # A slight shift is the object's own. Otherwise it is put down to the pose.
    detects_hovering: bool  # A thing with nothing under it is in a hand. Wrong where there are shelves.


@dataclass(frozen=True)
class Profile:
    name: str  # For messages alone.
    contact_m: float  # Surfaces this close touch. Every stage measures its tolerances in it.
    sensor: Sensor
    keyframes: Keyframes
    mapping: Mapping
    shapes: Shapes
    identity: Identities
    motion: Motion


# fmt: off
ROOM = Profile(
    "room",
    contact_m=0.05,
    sensor=Sensor(range_m=6.0, usual_depth_m=(0.3, 12.0), margin_along_m=(0.03, 0.015, 0.005),
                  margin_across_m=(0.01, 0.008), drift_per_m=0.015, max_drift_m=0.08),
    keyframes=Keyframes(step_m=0.3, turn_deg=15.0, min_gap_s=0.24, max_gap_s=2.0, changed_samples=30),
    mapping=Mapping(cell_m=0.05, jump_m=0.15, ground="floor", removes_jitter=False),
    shapes=Shapes(voxel_m=0.015, max_overhang=2, furniture=True, fine_depth=False),
    identity=Identities(confirm_sightings=3, flat_extra_sightings=0, color_tolerance=0.4, max_speed_mps=2.5,
                        checks_color=False),
    motion=Motion(still_m=0.08, min_move_m=0.25, settle_s=0.6, absent_s=0.4, missing_s=0.9, hidden_s=0.7,
                  exact_poses=False, detects_hovering=False),
)
TABLETOP = Profile(
    "tabletop",
    contact_m=0.008,
    sensor=Sensor(range_m=2.5, usual_depth_m=(0.2, 2.5), margin_along_m=(0.004, 0.004, 0.003),
                  margin_across_m=(0.001, 0.003), drift_per_m=0.005, max_drift_m=0.005),
    keyframes=Keyframes(step_m=0.06, turn_deg=8.0, min_gap_s=0.09, max_gap_s=1.0, changed_samples=4),
    mapping=Mapping(cell_m=0.01, jump_m=0.015, ground="table", removes_jitter=True),
    shapes=Shapes(voxel_m=0.003, max_overhang=20, furniture=False, fine_depth=True),
    identity=Identities(confirm_sightings=2, flat_extra_sightings=1, color_tolerance=0.22, max_speed_mps=1.5,
                        checks_color=True),
    motion=Motion(still_m=0.007, min_move_m=0.015, settle_s=0.39, absent_s=0.19, missing_s=0.8, hidden_s=0.39,
                  exact_poses=True, detects_hovering=True),
)
# fmt: on

PROFILES: dict[str, Profile] = {"room": ROOM, "tabletop": TABLETOP}
