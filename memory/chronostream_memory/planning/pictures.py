"""Goal images into conditions: what the picture shows, which object each is, and how they stand."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from msgspec.structs import replace
from scipy.optimize import linear_sum_assignment

from chronostream_memory.geometry.poses import invert
from chronostream_memory.graph.model import Object
from chronostream_memory.graph.snapshot import Snapshot
from chronostream_memory.planning.arrangements import relations_of
from chronostream_memory.planning.goals import Picture, UnboundError
from chronostream_memory.planning.planner import Condition
from chronostream_memory.planning.scene import Body, Scene, called
from chronostream_memory.planning.silhouettes import arrangement_in, tint

PICTURE_TOLERANCE_M = 0.025
"""One view places an object less well than the session does."""
UNLIKE = 1.0
"""A pairing that costs this much is no pairing."""


def conditions_shown(picture: Picture, scene: Scene) -> list[Condition]:
    if picture.lifted is None:
        shown = Scene(replace(scene.now, objects=arrangement_in(picture, scene)), scene.hand)
        ids = {name: name for name in shown.bodies}
    else:
        shown = Scene(_in_the_map_of(scene, picture.lifted), scene.hand)
        ids = _identify(shown, scene)
    if not ids:
        raise UnboundError("No object of the scene was found in the goal image.")
    conditions = [wish for name in ids for wish in _wishes(shown, shown.bodies[name], scene, ids)]
    fixtures = {
        own for name, own in ids.items() if _is_a_fixture(scene, scene.bodies[own], shown.bodies[name])
    }
    wanted = [wish for wish in conditions if wish.relation != "at" or wish.subject not in fixtures]
    return wanted + _hidden(scene, conditions, ids)


def _in_the_map_of(scene: Scene, lifted: Snapshot) -> Snapshot:
    map_from_lifted = invert(scene.client_from_map) @ lifted.client_from_map.matrix
    objects = {
        name: replace(thing, box=thing.box.transformed(map_from_lifted))
        for name, thing in lifted.objects.items()
    }
    return replace(lifted, objects=objects, ground=scene.now.ground)


def _wishes(shown: Scene, body: Body, scene: Scene, ids: Mapping[str, str]) -> list[Condition]:
    wishes = relations_of(shown, body, ids)
    if wishes[0].relation != "at":
        return wishes
    own, foot_m = scene.bodies[ids[body.id]], shown.foot_m(body)
    table_m = scene.surface_under(own).z_m
    if foot_m > table_m + own.prism.height_m / 2:
        raise UnboundError(f"The goal image does not show what holds up {own}. Take it from another side.")
    position = (body.prism.x, body.prism.y, table_m + own.prism.height_m / 2)
    yaw_rad = body.prism.long_yaw if own.prism.elongated and body.prism.elongated else None
    return [replace(wishes[0], position=position, yaw_rad=yaw_rad, tolerance_m=PICTURE_TOLERANCE_M)]


def _is_a_fixture(scene: Scene, own: Body, pictured: Body) -> bool:
    """Trays and pads that the gripper cannot lift are where they are, however the picture shows them.

    Either view may show only half of one.
    """
    return not scene.liftable(own) or pictured.prism.width_m > 1.2 * scene.hand.max_width_m


def _hidden(scene: Scene, conditions: Sequence[Condition], ids: Mapping[str, str]) -> list[Condition]:
    """An object that the picture does not show, where it shows a larger one, is under that one."""
    unseen = [body for body in scene.bodies.values() if body.id not in ids.values()]
    return [
        Condition(wish.subject, "covers", (body.id,))
        for wish in conditions
        for body in unseen
        if wish.position
        and math.dist(wish.position[:2], body.prism.xy) < PICTURE_TOLERANCE_M
        and (cover := scene.bodies[wish.subject].prism).width_m > 1.2 * body.prism.width_m
        and cover.height_m > body.prism.height_m
    ]


def _identify(shown: Scene, scene: Scene) -> dict[str, str]:
    """The session's id for each object of the picture. Twins are paired so that the fewest need move."""
    pictured, known = list(shown.bodies.values()), list(scene.bodies.values())
    costs = np.array([[_unlikeness(a, b) for b in known] for a in pictured]).reshape(
        len(pictured), len(known)
    )
    rows, columns = linear_sum_assignment(np.minimum(costs, UNLIKE))
    ids = {pictured[r].id: known[c].id for r, c in zip(rows, columns, strict=True) if costs[r, c] < UNLIKE}
    for body in pictured:
        if body.id not in ids and not body.furniture:
            raise UnboundError(
                f"The goal image shows {called(body.thing)}, and the scene has none to match it."
            )
    return ids


def _unlikeness(pictured: Body, known: Body) -> float:
    a, b = pictured.prism, known.prism
    # A half-hidden object looks smaller than it is, so only a large difference in size counts for much.
    size = abs(math.log(max(a.length_m, 1e-3) / max(b.length_m, 1e-3)))
    label = 0.0 if pictured.thing.label == known.thing.label else 0.3
    return (
        _color_gap(pictured.thing, known.thing)
        + 0.6 * size
        + label
        + min(0.1, 0.2 * math.dist(a.center, b.center))
    )


def _color_gap(a: Object, b: Object) -> float:
    if a.name == b.name:
        return 0.0
    if a.rgb and b.rgb:
        return (0.0 if a.color == b.color else 0.4) + 2 * float(
            np.linalg.norm(tint(np.array(a.rgb)) - tint(np.array(b.rgb)))
        )
    return 0.3 if a.label == b.label else UNLIKE
