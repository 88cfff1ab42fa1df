"""Labels worked out from the flat's numbers by the API's conventions, with none of the memory's geometry."""

import math
from itertools import pairwise

import numpy as np

from chronostream_lab.bench.questions.wordings import flat
from chronostream_lab.bench.questions.wordings.flat import END_S, ITEMS
from chronostream_lab.bench.questions.wordings.labels import Near, Order, Spot, Things
from chronostream_memory.geometry.arrays import Floats

ME = "me"
CM, INCH, FOOT = 0.01, 0.0254, 0.3048
TURN_1, TURN_2, TURN_3, _ = flat.TURN_ENDS_S.values()
BEFORE_TIDYING, LUNCH = flat.MARKS_S["before tidying"], flat.MARKS_S["lunch"]

_WAYS = ("front", "front-right", "right", "back-right", "back", "back-left", "left", "front-left")
_POINTS = ("north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west")


def metres(value: float) -> Near:
    return Near(value, 0.01 + 0.02 * abs(value))


def point(key: str, s: float = END_S) -> Floats:
    return flat.eye(s) if key == ME else flat.center(key, s)


def where(key: str, s: float = END_S) -> Spot:
    return Spot(tuple(point(key, s).tolist()))


def longest(key: str) -> Near:
    return metres(max(ITEMS[key].size))


def height(key: str) -> Near:
    return metres(ITEMS[key].size[2])


def narrowest(key: str) -> Near:
    return metres(min(ITEMS[key].size[:2]))


def gap(a: str, b: str = ME, s: float = END_S, *, on_floor: bool = False) -> Near:
    """Between nearest surfaces. Every box is square to the axes."""
    clear = np.maximum(0, np.abs(point(a, s) - point(b, s)) - _half(a) - _half(b))
    return metres(float(np.linalg.norm(clear[: 2 if on_floor else 3])))


def between_centres(a: str, b: str) -> Near:
    return metres(math.dist(point(a), point(b)))


def by_distance(*keys: str, to: str = ME) -> Order:
    return Order(tuple(sorted(keys or set(flat.present(END_S)) - {to}, key=lambda key: gap(key, to).value)))


def nearest(*keys: str, to: str = ME) -> Things:
    return Things(by_distance(*keys, to=to).keys[:1])


def farthest(*keys: str, to: str = ME) -> Things:
    return Things(by_distance(*keys, to=to).keys[-1:])


def tallest(*keys: str) -> Things:
    return Things((max(keys or ITEMS, key=lambda key: ITEMS[key].size[2]),))


def labelled(noun: str, s: float = END_S) -> tuple[str, ...]:
    """Those with this noun that had been seen by then."""
    return tuple(key for key in ITEMS if ITEMS[key].label.endswith(noun) and sightings(key)[0] <= s)


def on(support: str, s: float = END_S) -> Things:
    def rests(key: str) -> bool:
        offset = point(key, s) - point(support, s)
        touching = math.isclose(offset[2], _half(key)[2] + _half(support)[2])
        return touching and bool((np.abs(offset[:2]) < _half(support)[:2]).all())

    return Things(tuple(filter(rests, flat.present(s))))


def the(*keys: str) -> Things:
    return Things(keys)


def bearing(key: str, stand: str = ME, facing: str | None = None, turn: float = 0, s: float = END_S) -> float:
    """Clockwise from straight ahead, from -180 to 180, after a clockwise `turn`."""
    ahead = _azimuth(facing, stand, s) if facing else 90 - flat.heading_deg(s)
    return (_azimuth(key, stand, s) - ahead - turn + 180) % 360 - 180


def degrees(angle: float) -> Near:
    return Near(angle % 360, 2)


def side(angle: float) -> str:
    return "right" if angle > 0 else "left"


def three_way(angle: float) -> str:
    return "back" if abs(angle) >= 135 else side(angle)


def quadrant(angle: float) -> str:
    return f"{'back' if abs(angle) > 90 else 'front'}-{side(angle)}"


def way(angle: float, words: tuple[str, ...] = _WAYS) -> frozenset[str]:
    """An open "which way" fixes no set of words, so either of the two that flank the angle is right."""
    return frozenset(words[rounded(angle / 45) % 8] for rounded in (math.floor, math.ceil))


def compass(key: str, of: str = ME) -> frozenset[str]:
    return way(_azimuth(key, of, END_S), _POINTS)


def hour(angle: float) -> int:
    return round(angle / 30) % 12 or 12


def clock(angle: float) -> frozenset[str]:
    return frozenset({f"{hour(angle)}", f"{hour(angle)} o'clock"})


def sightings(key: str) -> list[float]:
    return [s for s in flat.FRAME_TIMES_S if key in _DETECTED[s]]


def moment(s: float) -> Near:
    """Depth shows a thing's edge for a little longer than the client reports its centre."""
    return Near(flat.ORIGIN_T + s, 1.0)


def turn_of(s: float) -> int:
    return min(turn for turn, end_s in flat.TURN_ENDS_S.items() if s <= end_s)


def by_appearance(*keys: str) -> Order:
    return Order(tuple(sorted(keys, key=lambda key: sightings(key)[0])))


def together(a: str, b: str) -> bool:
    return not set(sightings(a)).isdisjoint(sightings(b))


def displacement(key: str, since_s: float) -> Near:
    return metres(math.dist(point(key, since_s), point(key)))


def walked(since_s: float = 0.0) -> Near:
    stops = [flat.eye(s) for s in flat.FRAME_TIMES_S if s >= since_s]
    length_m = sum(math.dist(a, b) for a, b in pairwise(stops))
    return Near(length_m, 0.05 * length_m)


def turned_clockwise(since_s: float) -> float:
    return flat.heading_deg(since_s) - flat.heading_deg(END_S)


def trend(key: str, since_s: float) -> str:
    return "closer" if gap(key).value < gap(key, s=since_s).value else "farther"


def speed(key: str, s: float = END_S) -> Near:
    speed_mps = math.dist(point(key, s - 1), point(key, s))
    return Near(speed_mps, 0.1 * speed_mps)


def floor_area(from_x_m: float = 0.0, to_x_m: float = flat.LENGTH_M) -> Near:
    area_m2 = (to_x_m - from_x_m) * flat.WIDTH_M
    return Near(area_m2, 0.15 * area_m2)


def route_through_doorway(start: str, end: str) -> Near:
    """Straight to the doorway and straight on. A real route keeps clear of the furniture, and stops short."""
    doorway = np.array([flat.PARTITION_X_M, np.mean(flat.DOORWAY_Y_M)])
    legs = (np.maximum(0, np.abs(point(key)[:2] - doorway) - _half(key)[:2]) for key in (start, end))
    length_m = sum(float(np.linalg.norm(leg)) for leg in legs)
    return Near(length_m, 0.2 * length_m)


def _half(key: str) -> Floats:
    return np.zeros(3) if key == ME else np.divide(ITEMS[key].size, 2)


def _azimuth(key: str, of: str, s: float) -> float:
    east, north, _ = point(key, s) - point(of, s)
    return math.degrees(math.atan2(east, north))


_DETECTED = {s: flat.detected(s) for s in flat.FRAME_TIMES_S}
