"""What is asked of the warehouse: every operation, and every test between many things and many others."""

from typing import Any, get_args

from chronostream_memory.language.references import Placement

_ONE, _OTHER = "forklift", "o1"
_NEAR_A_PALLET = [{"test": "near", "to": "pallets"}]


def _boxes(test: str, **more: Any) -> dict[str, Any]:
    other = {"other": "cones"} if test == "between" else {}
    return {"noun": "boxes", "conditions": [{"test": test, "to": "pallets", **other, **more}]}


def _picked(**pick: Any) -> dict[str, Any]:
    return {"op": "find", "object": {"noun": "boxes", "pick": pick}}


_TESTS = (*get_args(Placement), "in_reach", "left", "front-right", "approaching", "alone", "moved", "in_view")

QUESTIONS: dict[str, dict[str, Any]] = {
    "How many boxes are near a pallet?": {"question": "How many boxes are near a pallet?"},
    "Which box is nearest to a cone?": {"question": "Which box is nearest to a cone?"},
    "What is next to the forklift?": {"question": "What is next to the forklift?"},
    **{f"count: {test}": {"op": "count", "object": _boxes(test)} for test in _TESTS},
    **{
        f"find: {test}": {"op": "find", "object": _boxes(test)}
        for test in ("on", "near", "left", "between", "alone")
    },
    "find: not near": {"op": "find", "object": _boxes("near", negated=True)},
    "find: within 10 m": {"op": "count", "object": _boxes("near", within_m=10)},
    "find: near just one": {"op": "count", "object": _boxes("near", count=1)},
    "find: farthest": _picked(by="distance", to="cones", descending=True),
    "find: nearest over the floor": _picked(by="floor_distance", to="cones"),
    "find: highest": _picked(by="top", descending=True),
    "find: middle": _picked(by="level", nth="middle"),
    "find: the first 5,000": _picked(by="volume", count=5000),
    "where": {"op": "where", "object": "box"},
    "exists": {"op": "exists", "object": _boxes("touching")},
    "check": {"op": "check", "object": _ONE, "conditions": _NEAR_A_PALLET},
    "describe": {"op": "describe", "object": _ONE},
    "size": {"op": "size", "object": _ONE},
    "distance": {"op": "distance", "object": "boxes", "to": "cones", "closest": True},
    "direction": {"op": "direction", "object": _ONE},
    "same_side": {"op": "same_side", "objects": [_ONE, _OTHER]},
    "compare": {"op": "compare", "objects": ["boxes", "cones"], "by": "distance", "to": "pallets"},
    "when": {"op": "when", "objects": ["boxes"]},
    "when: holds": {"op": "when", "objects": [_ONE], "event": "holds", "conditions": _NEAR_A_PALLET},
    "changes": {"op": "changes", "object": "boxes"},
    "travel": {"op": "travel", "object": _ONE},
    "trend": {"op": "trend", "objects": ["cones"]},
    "visits": {"op": "visits", "place": _ONE},
    "fits": {"op": "fits", "object": _ONE, "way": "on", "target": _OTHER},
    "blockers": {"op": "blockers", "object": _OTHER},
    "floors": {"op": "floors", "answer": "which", "place": _ONE},
    "area": {"op": "area"},
    "rooms": {"op": "rooms"},
    "route": {"op": "route", "to": _ONE},
    "passage": {"op": "passage", "place": _ONE, "other": _OTHER},
    "motion": {"op": "motion", "object": _ONE, "measure": "approach"},
}
