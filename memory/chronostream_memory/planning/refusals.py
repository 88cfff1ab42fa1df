"""How the geometry says no."""

from collections.abc import Iterable, Sequence

from chronostream_memory.geometry.arrays import Vec3
from chronostream_memory.planning.bodies import Body
from chronostream_memory.planning.planner import RefusalCode


class RefusedError(Exception):
    def __init__(
        self, code: RefusalCode, reason: str, blockers: Iterable[Body] = (), look_at: Vec3 | None = None
    ) -> None:
        super().__init__(reason)
        self.code: RefusalCode = code
        self.reason = reason[:1].upper() + reason[1:]
        self.blockers = tuple(body.id for body in blockers)
        self.look_at = look_at


def cm(length_m: float) -> str:
    return f"{length_m * 100:.1f} cm"


def most_helpful(refusals: Sequence[RefusedError]) -> RefusedError:
    """Of several ways, best first: the first that a move or a look would open, or else the first."""
    return next((each for each in refusals if each.blockers or each.code == "unseen"), refusals[0])
