"""Goal images into conditions: what the picture shows, which object each is, and how they stand."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from msgspec.structs import replace
from scipy.optimize import linear_sum_assignment

from chronostream_memory.geometry.poses import invert
from chronostream_memory.graph.model import Object
from chronostream_memory.graph.snapshot import Snapshot
from chronostream_memory.language.wording import the
from chronostream_memory.planning.arrangements import relations_of
from chronostream_memory.planning.bodies import Body
from chronostream_memory.planning.goals import Picture, UnboundError
from chronostream_memory.planning.planner import Condition
from chronostream_memory.planning.silhouettes import arrangement_in, tint
from chronostream_memory.planning.workcell import Workcell

PICTURE_TOLERANCE_M = 0.025
"""One view places an object less well than the session does."""
UNLIKE = 1.0
"""A pairing that costs this much is no pairing."""
_SIZE_COST, _LABEL_COST, _COLOR_NAME_COST, _TINT_COST, _UNKNOWN_COLOR_COST = 0.6, 0.3, 0.4, 2.0, 0.3
_DISTANCE_COST_PER_M, _MOST_DISTANCE_COST = 0.2, 0.1
_CLEARLY_WIDER = 1.2


def conditions_shown(picture: Picture, cell: Workcell) -> list[Condition]:
    if picture.lifted is None:
        shown = Workcell(replace(cell.now, objects=arrangement_in(picture, cell)), cell.hand)
        ids = {name: name for name in shown.bodies}
    else:
        shown = Workcell(_in_the_map_of(cell, picture.lifted), cell.hand)
        ids = _identify(shown, cell)
    if not ids:
        raise UnboundError("No object of the scene was found in the goal image.")
    conditions = [each for name in ids for each in _conditions(shown, shown.bodies[name], cell, ids)]
    fixtures = {own for name, own in ids.items() if _is_a_fixture(cell, cell.bodies[own], shown.bodies[name])}
    wanted = [each for each in conditions if each.relation != "at" or each.subject not in fixtures]
    return wanted + _hidden(cell, conditions, ids)


def _in_the_map_of(cell: Workcell, lifted: Snapshot) -> Snapshot:
    map_from_lifted = invert(cell.client_from_map) @ lifted.client_from_map.matrix
    objects = {
        name: replace(thing, box=thing.box.transformed(map_from_lifted))
        for name, thing in lifted.objects.items()
    }
    return replace(lifted, objects=objects, ground=cell.now.ground)


def _conditions(shown: Workcell, body: Body, cell: Workcell, ids: Mapping[str, str]) -> list[Condition]:
    conditions = relations_of(shown, body, ids)
    if conditions[0].relation != "at":
        return conditions
    own, foot_m = cell.bodies[ids[body.id]], shown.foot_m(body)
    table_m = cell.plane_under(own).z_m
    if foot_m > table_m + own.box.height_m / 2:
        raise UnboundError(f"The goal image does not show what holds up {own}. Take it from another side.")
    position = (*body.box.center[:2], table_m + own.box.height_m / 2)
    yaw_rad = body.box.long_yaw_rad if own.box.elongated and body.box.elongated else None
    return [replace(conditions[0], position=position, yaw_rad=yaw_rad, tolerance_m=PICTURE_TOLERANCE_M)]


def _is_a_fixture(cell: Workcell, own: Body, pictured: Body) -> bool:
    """Trays and pads that the gripper cannot lift are where they are, however the picture shows them.

    Either view may show only half of one.
    """
    return not cell.liftable(own) or pictured.box.width_m > _CLEARLY_WIDER * cell.hand.max_width_m


def _hidden(cell: Workcell, conditions: Sequence[Condition], ids: Mapping[str, str]) -> list[Condition]:
    """An object that the picture does not show, where it shows a larger one, is under that one."""
    unseen = [body for body in cell.bodies.values() if body.id not in ids.values()]
    return [
        Condition(condition.subject, "covers", (body.id,))
        for condition in conditions
        for body in unseen
        if condition.position
        and math.dist(condition.position[:2], body.box.xy) < PICTURE_TOLERANCE_M
        and (cover := cell.bodies[condition.subject].box).width_m > _CLEARLY_WIDER * body.box.width_m
        and cover.height_m > body.box.height_m
    ]


def _identify(shown: Workcell, cell: Workcell) -> dict[str, str]:
    """The session's id for each object of the picture. Twins are paired so that the fewest need move."""
    pictured, known = list(shown.bodies.values()), list(cell.bodies.values())
    costs = np.array([[_pairing_cost(a, b) for b in known] for a in pictured]).reshape(
        len(pictured), len(known)
    )
    rows, columns = linear_sum_assignment(np.minimum(costs, UNLIKE))
    ids = {pictured[r].id: known[c].id for r, c in zip(rows, columns, strict=True) if costs[r, c] < UNLIKE}
    for body in pictured:
        if body.id not in ids and not body.furniture:
            raise UnboundError(f"The goal image shows {the(body.thing)}, and the scene has none to match it.")
    return ids


def _pairing_cost(pictured: Body, known: Body) -> float:
    a, b = pictured.box, known.box
    # A half-hidden object looks smaller than it is, so only a large difference in size counts for much.
    size = abs(math.log(max(a.length_m, 1e-3) / max(b.length_m, 1e-3)))
    label = 0.0 if pictured.thing.label == known.thing.label else _LABEL_COST
    return (
        _color_gap(pictured.thing, known.thing)
        + _SIZE_COST * size
        + label
        + min(_MOST_DISTANCE_COST, _DISTANCE_COST_PER_M * math.dist(a.center, b.center))
    )


def _color_gap(a: Object, b: Object) -> float:
    if a.name == b.name:
        return 0.0
    if a.rgb and b.rgb:
        return (0.0 if a.color == b.color else _COLOR_NAME_COST) + _TINT_COST * float(
            np.linalg.norm(tint(np.array(a.rgb)) - tint(np.array(b.rgb)))
        )
    return _UNKNOWN_COLOR_COST if a.label == b.label else UNLIKE
