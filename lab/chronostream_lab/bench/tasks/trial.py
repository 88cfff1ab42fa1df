"""One layout of one task, and what counts as its success."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from chronostream_lab.sim import World
from chronostream_lab.sim.things import Thing


@dataclass(frozen=True)
class Trial:
    things: Sequence[Thing]
    goal: str | Sequence[Thing]
    """An instruction, or the arrangement of which the goal image is taken."""
    moves: int
    """The fewest that it can be done in."""
    succeeded: Callable[[World], bool]
    on_the_way: Callable[[World], bool] | None = None
    """What must also have been true after some action."""
    bystanders: Sequence[Thing] = ()
    """Those of the things that the gripper must not touch, and that must end where they began."""
    mishap: Callable[[World], None] | None = None
    """What befalls the scene after the first frames, and before the goal is given."""
