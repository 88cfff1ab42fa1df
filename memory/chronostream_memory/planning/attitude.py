"""Which way up a body is, and which way it faces."""

from chronostream_memory.planning.planner import Attitude, Condition
from chronostream_memory.planning.refusals import RefusedError
from chronostream_memory.planning.workcell import Body, Workcell


def posture(cell: Workcell, body: Body) -> Attitude | None:
    seen = body.thing.posture
    return None if seen == "tilted" else seen


def meets(cell: Workcell, body: Body, condition: Condition) -> bool:
    if condition.relation not in ("upright", "lying") or body.thing.posture is None:
        raise RefusedError("does_not_fit", f"it cannot be told how {body} is turned.")
    return posture(cell, body) == condition.relation
