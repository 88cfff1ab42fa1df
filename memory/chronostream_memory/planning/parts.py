"""A body's own directions: from its foot to its top, and towards a part or a side that has a name."""

import math

import numpy as np

from chronostream_memory.geometry.arrays import Floats
from chronostream_memory.geometry.boxes import ELONGATED
from chronostream_memory.graph import kinds
from chronostream_memory.graph.model import NAMELESS
from chronostream_memory.mapping.surface_map import FREE, OCCUPIED
from chronostream_memory.planning.bodies import Axis, Body, measured
from chronostream_memory.planning.refusals import RefusedError
from chronostream_memory.planning.shapes import FEWEST_POINTS, Round, narrow_end, round_of
from chronostream_memory.planning.workcell import Workcell

_TOPS = frozenset({"top", "opening", "mouth", "rim", "neck", "cap", "lid", "spout", "nozzle"})
_BOTTOMS = frozenset({"bottom", "base", "foot"})
_POINTS = frozenset({"tip", "point", "narrow end", "thin end"})
_BUTTS = frozenset({"wide end", "thick end"})
_HEADS = frozenset({"head", "bowl", "bristles"})
_HELD_BY_THE_NARROW_END = frozenset(
    {"hammer", "mallet", "spoon", "ladle", "spatula", "brush", "pan", "racket"}
)
_HELD_BY_THE_WIDE_END = frozenset({"screwdriver", "scissors", "chisel", "trowel"})
_SIDES = {"end": 1, "short side": 1, "narrow side": 1, "long side": 0, "wide side": 0, "broad side": 0}
"""Of a box's two level sides, shorter first: the one along which each of these faces."""
_SHAPE_WORDS = frozenset({NAMELESS, "block", "box", "cylinder"})
_NARROWEST_CUP_M, _SLIMMEST_CUP = 0.055, 1.6
_NARROWEST_BOTTLE_M = 0.045
_LEVEL_TOP_SHARE = 0.8
_MOUTH_SHARE = 0.3
"""Of the points tested just within an end: how many more must be seen empty than at the other end."""
_SURELY_CLOSED, _EDGE_ON = -0.5, math.cos(math.radians(78))
_LYING_CUP = 1.2
"""Its length over its height, and over its width."""
_UP = np.array([0.0, 0.0, 1.0])


def own_axis(cell: Workcell, body: Body) -> Axis | None:
    """From its foot to its top. None for a shape that is much the same all round."""
    thing, box = body.thing, body.own_box
    size = np.array(box.size)
    short, middle, long = np.argsort(size).tolist()
    is_cup, circle = kinds.is_cup(thing.label), round_of(cell, body)
    is_dish = kinds.is_open(thing.label) or (kinds.is_round(thing.label) and size[middle] > 2 * size[short])
    is_dish = is_dish and not is_cup
    if thing.declared and not thing.box.is_level and (size[long] <= ELONGATED * thing.box.size[2] or is_dish):
        return Axis(thing.box.axes[:, 2], low=is_dish)
    is_hollow, top = bool(circle and circle.hollow_m), cell.tops.get(body.id)
    if top and not is_hollow and not (is_cup and circle and top[2] > 1 / 2):
        return Axis(np.array(top), low=is_dish, vessel=is_cup)
    # The map shows sooner than the thing's own surface does that it has been turned over.
    is_stale = thing.basin_m > box.height_m / 2 and circle and _is_closed_on_top(cell, body)
    # Through its mouth, a cup that lies shows a basin too.
    is_stale = is_stale or (is_cup and cell.is_mapped(body) and _is_long_and_low(body, circle))
    if is_hollow or (thing.basin_m and not is_stale) or (not measured(thing) and (is_cup or is_dish)):
        return Axis(_UP, low=is_dish or bool(box.height_m < box.width_m / 2))
    if is_dish:
        domed = circle is not None and _is_closed_on_top(cell, body)
        return Axis(-_UP if domed else box.axes[:, short], signed=domed, low=True, vessel=not box.is_level)
    if is_cup:
        return _of_cup(cell, body) if not (circle and _is_closed_on_top(cell, body)) else _of_closed_cup(body)
    if size[long] <= ELONGATED * size[middle] and size[middle] <= ELONGATED * size[short]:
        return None
    if size[long] <= ELONGATED * size[middle] and long != 2 and middle == 2:
        long = middle  # A slab that is about square stands on whichever edge is down.
    neck = narrow_end(cell, body)
    # The foot of a box is often half hidden, and then seems narrow.
    if neck is not None and (neck[2] > -1 / 2 or kinds.is_round(thing.label)):
        return Axis(neck)
    way = box.axes[:, long]
    if abs(way[2]) > 1 / 2:
        return Axis(way * np.sign(way[2]), signed=thing.declared and long == 2)
    # It may be a cup under another name. So an end that is seen to be closed had better be its foot.
    ahead, behind = (_openness(cell, body, long, side) for side in (1, -1))
    if max(ahead, behind) > max(min(ahead, behind), 0) + _MOUTH_SHARE and len(thing.rests) < 2:
        return Axis(way * math.copysign(1.0, ahead - behind), vessel=True)
    if sign := _away_from_its_last_stand(body, way):
        return Axis(way * sign, signed=thing.declared and long == 2)
    has_cups_shape = size[middle] >= _NARROWEST_CUP_M and size[long] < _SLIMMEST_CUP * size[middle]
    may_be_open = has_cups_shape and thing.label in _SHAPE_WORDS and cell.is_mapped(body)
    way, foot = way * math.copysign(1.0, ahead - behind), min(ahead, behind)
    # A few readings at an end that is seen edge on are as likely its rim, in a box that is a little off.
    has_a_foot = foot < _SURELY_CLOSED or (foot < 0 and _faces_a_camera(cell, body, -way))
    return Axis(way, signed=thing.declared and long == 2, vessel=bool(may_be_open and not has_a_foot))


def _faces_a_camera(cell: Workcell, body: Body, way: Floats) -> bool:
    sights = (np.subtract(each.position, body.box.center) for each in cell.now.observers.values())
    return any(sight @ way > _EDGE_ON * np.linalg.norm(sight) for sight in sights)


def part_direction(cell: Workcell, body: Body, part: str | None) -> Axis:
    """From its middle towards the part; by default, its front."""
    name, noun, box = (part or "front").lower(), kinds.noun(body.thing.label), body.own_box
    if body.thing.declared and name in ("front", "back", "left side", "right side"):
        x, y, _ = body.thing.box.axes.T
        return Axis({"front": x, "back": -x, "left side": y, "right side": -y}[name])
    if name in _SIDES and box.is_level and box.elongated:
        return Axis(box.axes[:, np.argsort(box.size[:2])[_SIDES[name]]], signed=False)
    # A bottle's cap is at its narrow end, and a marker's at its wide one.
    thickness_m, width_m, _ = sorted(box.size)
    has_a_neck = kinds.is_round(body.thing.label) or min(width_m, 2 * thickness_m) >= _NARROWEST_BOTTLE_M
    if (
        name in _TOPS | _BOTTOMS
        and (has_a_neck or body.thing.declared)
        and (axis := own_axis(cell, body))
        and axis.signed
    ):
        return Axis(axis.way if name in _TOPS else -axis.way)
    if name == "handle" and (circle := round_of(cell, body)) and len(circle.handle):
        way = np.append(circle.handle[:, :2].mean(axis=0) - circle.xy, 0.0)
        return Axis(way / np.linalg.norm(way))
    if (narrow := narrow_end(cell, body)) is not None and (sign := _towards_narrow_end(name, noun)):
        return Axis(sign * narrow)
    if cell.find_part and (shown := cell.find_part(body, name)):
        return shown
    means = "its shape or its look" if cell.find_part else "its shape"
    raise RefusedError(
        "does_not_fit", f"where the {name} of {body} is cannot be told from {means}, as far as that was seen."
    )


def _towards_narrow_end(part: str, noun: str) -> int:
    """1 if a part is at a thing's narrow end, -1 if it is at the wide one, and 0 if that is not known."""
    handle = (noun in _HELD_BY_THE_NARROW_END) - (noun in _HELD_BY_THE_WIDE_END)
    if part == "handle":
        return handle
    if handle and part in _HEADS | {"tip", "blade", "blades"}:
        return -handle
    return (part in _POINTS) - (part in _BUTTS)


def _is_closed_on_top(cell: Workcell, body: Body) -> bool:
    """Whether its middle is as high as it goes, and falls away in no direction as a lying cylinder's does."""
    assert cell.surfaces is not None
    points, voxel_m, circle = cell.points(body), cell.surfaces.voxel_m, round_of(cell, body)
    assert circle is not None
    middle = points[np.linalg.norm(points[:, :2] - circle.xy, axis=1) < circle.radius_m * 0.6]
    columns = np.floor(middle[:, :2] / voxel_m)
    level = columns[middle[:, 2] > points[:, 2].max() - 1.5 * voxel_m]
    closed = len(np.unique(level, axis=0)) >= _LEVEL_TOP_SHARE * max(len(np.unique(columns, axis=0)), 1)
    return closed and body.box.height_m > 2 * voxel_m


def _is_long_and_low(body: Body, circle: Round | None) -> bool:
    box = body.box
    return box.length_m > _LYING_CUP * max(box.width_m, box.height_m) and not (circle and len(circle.handle))


def _of_closed_cup(body: Body) -> Axis:
    """A jar may have its lid on."""
    return Axis(-_UP, signed=kinds.noun(body.thing.label) != "jar")


def _of_cup(cell: Workcell, body: Body) -> Axis | None:
    """On its side: its mouth is the end that the camera has seen into, or else the end that is not closed."""
    box = body.own_box
    if cell.surfaces is None or len(cell.points(body)) < FEWEST_POINTS:
        return None
    ends = [(axis, side) for axis in (0, 1) for side in (1, -1)]
    openness = [(_openness(cell, body, axis, side), side * box.axes[:, axis]) for axis, side in ends]
    (second, _), (best, way) = sorted(openness, key=lambda pair: pair[0])[-2:]
    if best > max(second, 0) + _MOUTH_SHARE:
        return Axis(way)
    return Axis(box.axes[:, int(np.argmax(box.size))], signed=False, vessel=True) if box.elongated else None


def _openness(cell: Workcell, body: Body, axis: int, side: int) -> float:
    """Of one end of its box: 1 where the camera has seen into it, 0 unseen, and less where it is closed."""
    if cell.surfaces is None or not cell.is_mapped(body):
        return 0.0
    box = body.own_box
    grid = np.stack(np.meshgrid(*[(-0.15, 0.0, 0.15)] * 2), axis=-1).reshape(-1, 2)
    local = np.vstack([np.insert(grid, axis, side * depth, axis=1) for depth in (0.45, 0.35, 0.25)])
    states = cell.surfaces.states(box.center + (local * box.size) @ box.axes.T)
    return float(np.mean(states == FREE) - 3 * np.mean(states == OCCUPIED))


def _away_from_its_last_stand(body: Body, way: Floats) -> float:
    """A thing that has fallen over points away from where it stood. 0 if it was never seen to stand."""
    stood = [rest.box for rest in body.thing.rests if rest.box.height_m > ELONGATED * rest.box.length_m]
    return math.copysign(1.0, way[:2] @ (body.box.xy - stood[-1].xy)) if stood else 0.0
