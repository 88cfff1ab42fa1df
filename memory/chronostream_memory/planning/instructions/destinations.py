"""What it comes to that a thing is to go somewhere, or be turned some way."""

from collections.abc import Sequence

import numpy as np

from chronostream_memory.geometry.arrays import Floats, Vec3, vec3
from chronostream_memory.geometry.boxes import ELONGATED
from chronostream_memory.geometry.footprints import bearing_rad
from chronostream_memory.geometry.poses import invert, transform
from chronostream_memory.graph import kinds
from chronostream_memory.language.wording import listed, sentence
from chronostream_memory.planning import layouts
from chronostream_memory.planning.anchors import gap_between_m
from chronostream_memory.planning.arrangements import relations_of
from chronostream_memory.planning.attitude import posture
from chronostream_memory.planning.bodies import Body
from chronostream_memory.planning.conditions import SIDES, viewer_heading_rad
from chronostream_memory.planning.goals import DeclinedError, GoalError, UnboundError
from chronostream_memory.planning.instructions.reference import (
    Binder,
    is_table,
    is_tower,
)
from chronostream_memory.planning.instructions.syntax import (
    Destination,
    Things,
    Turning,
)
from chronostream_memory.planning.placement import COVER_ROOM_M
from chronostream_memory.planning.planner import ATTITUDES, Attitude, Condition, Placing

NEAR_M = 0.12
"""What is put to one side of a thing is this near it. What is moved away from it goes this much farther."""
_LIDS = ("lid", "cap", "plate", "saucer")
TABLEWARE = ("plate", "bowl", "dish", "saucer")
"""The left side of one of these is the table beside it."""
SAY_WHERE = 'Say where, as in "put the mug in the bin".'


class Destinations:
    def __init__(self, text: str, binder: Binder, before: Sequence[Condition]) -> None:
        """`text` is the clause, and `before` holds the conditions of the steps that come before it."""
        self.text, self.cell, self._binder, self._before = text, binder.cell, binder, before

    def place_all(self, bodies: Sequence[Body], place: Destination) -> list[Condition]:
        if place.relation == "away":
            raise GoalError(f'"{self.text}" does not say where {listed(bodies)} should go. {SAY_WHERE}')
        is_a_shift = place.distance_m is not None and (place.relation == "toward" or not place.targets)
        ids, conditions = {body.id: body.id for body in bodies}, []
        for body in bodies:
            rides = is_a_shift and any(below in bodies for below in self.cell.supports(body))
            alone = len(bodies) == 1
            conditions += (
                relations_of(self.cell, body, ids) if rides else self.placed(body, place, alone=alone)
            )
        if len(bodies) > 1 and (place.point or any(each.anchor for each in conditions)):
            raise UnboundError(f'"{self.text}" gives {listed(bodies)} the same place. Give each its own.')
        return conditions

    def placed(self, body: Body, place: Destination, *, alone: bool) -> list[Condition]:
        relation = place.relation
        if relation == "table":
            return [Condition(body.id, "aside")]
        if relation in ("on", "to") and is_table(place.targets):
            return [layouts.on_the_table(self.cell, body, place.targets[0].description.noun or "")]
        if relation == "aside":
            return [self.aside(body)]
        if relation == "at":
            return [Condition(body.id, "at", position=self._in_the_map(place))]
        if relation == "up":
            return [self.lifted(body, place)]
        if not place.targets and place.distance_m is not None:
            way_rad = layouts.side_rad(self.cell, relation)
            return [layouts.shifted(self.cell, body, self._start(body), way_rad, place.distance_m)]
        targets = self._targets(body, place)
        if relation in ("between", "part", "toward", "from") or place.distance_m is not None:
            return [self._measured(body, place, targets)]
        if relation == "under":
            return [self._under(body, targets)]
        if len(targets) > 1 and (
            relation in ("inside", "to") or (relation == "on" and (len(targets) > 2 or not alone))
        ):
            raise UnboundError(f'"{self.text}" does not say which of {listed(targets)} {body} should go to.')
        assert relation != "away"
        placing: Placing = ("inside" if targets[0].basin_m else "on") if relation == "to" else relation
        if placing == "covers" and kinds.noun(body.thing.label) in _LIDS:
            placing = "on"
        self._binder.discourse.restacked |= placing == "on" and not (targets[0].flat or targets[0].basin_m)
        gap_m = None if len(targets) > 1 else NEAR_M if alone else 2 * NEAR_M
        return [self._related(body, placing, target, gap_m) for target in targets]

    def _related(self, body: Body, placing: Placing, target: Body, gap_m: float | None) -> Condition:
        if placing not in SIDES:
            return Condition(body.id, placing, (target.id,))
        heading_rad, gap_m = viewer_heading_rad(self.cell.now), gap_m and max(gap_m, body.box.width_m)
        return Condition(body.id, placing, (target.id,), heading_rad=heading_rad, gap_m=gap_m)

    def _targets(self, body: Body, place: Destination) -> list[Body]:
        if not place.targets:
            if not (hidden := self._hidden_by(body)):
                raise GoalError(f'"{self.text}" does not say how far, or to that side of what.')
            return hidden
        if is_tower(place.targets) and place.relation == "under":
            raise GoalError(f'Nothing can be slid under a tower. Say "put the tower on {body}".')
        if is_tower(place.targets):
            tower = [other for other in self._binder.bodies(place.targets) if other is not body]
            return tower[-1:] if place.relation in ("on", "to") else tower[:1]
        if is_table(place.targets) and not self.tables(place.targets):
            if place.relation == "under":
                raise DeclinedError("Nothing can be put under the table: only its top is known.")
            raise UnboundError(
                f'"{self.text}" needs the edges of the table, which are not known. Name a thing on it.'
            )
        return self._binder.bodies(place.targets, hollow=place.relation == "inside", load=body)

    def _measured(self, body: Body, place: Destination, targets: Sequence[Body]) -> Condition:
        relation, distance_m, target = place.relation, place.distance_m, targets[0]
        if len(targets) != (2 if relation == "between" else 1):
            wanted = "two things" if relation == "between" else "one thing"
            raise UnboundError(f'"{self.text}" needs {wanted} to measure from, and names {listed(targets)}.')
        if relation == "between":
            return layouts.between(body, *targets)
        if relation == "part":
            return self._on_part_of(body, place, target)
        if relation == "covers":
            return layouts.over(body, target, distance_m)
        if distance_m is None and relation == "from":
            gap_m = max(0.0, gap_between_m(body.box, target.box)) + NEAR_M
            return Condition(body.id, "aside", (target.id,), gap_m=gap_m)
        if distance_m is None:
            raise GoalError(f'"{self.text}" does not say how far. Give a distance, or say "next to".')
        if relation == "toward":
            way_rad = (
                bearing_rad(body.box, target.box) if distance_m > 0 else bearing_rad(target.box, body.box)
            )
            return layouts.shifted(self.cell, body, self._start(body), way_rad, abs(distance_m))
        side_rad = layouts.side_rad(self.cell, relation) if relation in SIDES else None
        return layouts.apart(body, target, side_rad, distance_m)

    def _on_part_of(self, body: Body, place: Destination, target: Body) -> Condition:
        way_rad = place.side and layouts.side_rad(self.cell, place.side)
        is_set_beside = place.or_beside and kinds.noun(target.thing.label) in TABLEWARE
        if not is_set_beside and (condition := layouts.on_part_of(body, target, way_rad)):
            return condition
        if not (place.or_beside and place.side):
            raise UnboundError(sentence(f"{target} is too small for {body} to be on one part of it"))
        return self._related(body, place.side, target, NEAR_M)

    def _under(self, body: Body, covers: Sequence[Body]) -> Condition:
        if len(covers) > 1:
            raise UnboundError(f'"{self.text}" names several covers. Name one.')
        if covers[0].furniture:
            raise DeclinedError(f"Nothing can be slid under {covers[0]}, and it cannot be lifted.")
        can_only_carry = body.flat or body.box.width_m + COVER_ROOM_M > covers[0].box.width_m
        return Condition(covers[0].id, "on" if can_only_carry else "covers", (body.id,))

    def turned(self, body: Body, turnings: Sequence[Turning]) -> list[Condition]:
        sides_m = body.thing.box.size
        alike_any_way_up = max(sides_m) < ELONGATED * min(sides_m) or kinds.is_low(body.thing.label)
        conditions = []
        for turning in turnings:
            if turning.relation == "facing":
                conditions.append(self._facing(body, turning))
            elif turning.relation == "over":
                conditions.append(Condition(body.id, self._other_way_up(body)))
            elif not (turning.implied and alike_any_way_up and posture(self.cell, body) != "lying"):
                conditions.append(Condition(body.id, turning.relation))
        return conditions

    def _facing(self, body: Body, turning: Turning) -> Condition:
        if isinstance(turning.aim, str):
            heading_rad = layouts.side_rad(self.cell, turning.aim)
            return Condition(body.id, "facing", part=turning.part, heading_rad=heading_rad)
        targets = self._binder.bodies(turning.aim or ())
        if len(targets) > 1:
            raise UnboundError(f'"{self.text}" names several things to face. Name one.')
        target = targets[0].id if targets else None
        return layouts.facing(self.cell, body.id, turning.part, target, turning.away)

    def _other_way_up(self, body: Body) -> Attitude:
        asked = [
            each.relation for each in self._before if each.subject == body.id and each.relation != "facing"
        ]
        way_up = next((each for each in reversed(asked) if each in ATTITUDES), posture(self.cell, body))
        if way_up not in ("upright", "upside_down"):
            raise UnboundError(
                sentence(f"{body} shows no top or bottom, so turning it over could not be checked")
            )
        return "upright" if way_up == "upside_down" else "upside_down"

    def lifted(self, body: Body, place: Destination | None) -> Condition:
        if place and place.point:
            return Condition(body.id, "held", position=self._in_the_map(place))
        if place and place.targets:
            return self._measured(body, place, self._targets(body, place))
        if place is None or place.distance_m is None:
            return Condition(body.id, "held")
        position = vec3((*self._start(body), body.box.center[2] + place.distance_m))
        return Condition(
            body.id, "held", position=position, tolerance_m=layouts.tolerance_m(place.distance_m)
        )

    def _in_the_map(self, place: Destination) -> Vec3:
        assert place.point is not None
        return vec3(transform(invert(self.cell.client_from_map), place.point))

    def _start(self, body: Body) -> Floats:
        """Where it will stand when this clause's turn comes."""
        if not (sent := self.sent(body)):
            return body.box.xy
        if sent.relation != "at" or sent.position is None:
            raise UnboundError(
                f'"{self.text}" measures from a place that is not known yet. Ask for it afterwards.'
            )
        return np.array(sent.position[:2])

    def sent(self, body: Body) -> Condition | None:
        """Where the earlier steps leave it."""
        placed = (each for each in reversed(self._before) if each.relation not in ATTITUDES)
        return next((each for each in placed if each.subject == body.id), None)

    def is_at(self, body: Body, sources: Sequence[Body]) -> bool:
        if sent := self.sent(body):
            upon = sent.relation in ("on", "inside", "covers")
            return upon and any(source.id in sent.targets for source in sources)
        return any(
            source in (*self.cell.column_under(body)[1:], *self.cell.covered_by(body)) for source in sources
        )

    def tables(self, things: Things) -> list[Body]:
        return layouts.tables_called(self.cell, things[0].description.noun or "")

    def aside(self, body: Body) -> Condition:
        """Off whatever it is on, and away from where it stands."""
        return Condition(body.id, "aside", position=None if self.sent(body) else body.box.center)

    def _hidden_by(self, cover: Body) -> list[Body]:
        if sent := self.sent(cover):
            return [self.cell.bodies[name] for name in sent.targets if sent.relation == "covers"][:1]
        return self.cell.covered_by(cover)[:1]
