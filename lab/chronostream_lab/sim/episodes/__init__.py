"""Short seeded plots in which things hide and move. A kind and a seed fix an episode."""

import zlib
from collections.abc import Callable

import numpy as np

from chronostream_lab.sim.episodes import room, table
from chronostream_lab.sim.episodes.stage import Director, Episode
from chronostream_lab.sim.faults import REALISTIC, Faults

HARSH_PLOTS = (table.block_row, table.dark, table.two_cameras, room.chair_row)
"""Those that were made for the harsh faults."""

KINDS: dict[str, Callable[[Director], Episode]] = {
    plot.__name__: plot
    for plot in (
        table.still,
        table.viewpoint,
        table.look_away,
        table.occlusion,
        table.move,
        table.unwatched,
        table.twins,
        table.shell_game,
        table.container,
        table.removal,
        table.covered_removal,
        table.action,
        table.collision,
        room.room_still,
        room.room_move,
        room.person,
        *HARSH_PLOTS,
    )
}


def build_episode(kind: str, seed: int, faults: Faults = REALISTIC) -> Episode:
    if kind not in KINDS:
        raise ValueError(f"there is no episode kind {kind!r}: choose from {', '.join(KINDS)}")
    return KINDS[kind](Director(np.random.default_rng((seed, zlib.crc32(kind.encode()))), faults))
