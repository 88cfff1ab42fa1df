"""Goal images with no depth, rendered by the simulator and read against exactly known boxes."""

import numpy as np
import pytest
from msgspec.structs import replace

from chronostream_memory.geometry.poses import Transform
from chronostream_memory.graph.model import Ground
from chronostream_memory.planning.goals import Picture, UnboundError
from chronostream_memory.planning.pictures import conditions_shown
from chronostream_memory.planning.workcell import Workcell
from tests.support.blocks_world import Table

pytest.importorskip("mujoco")

from chronostream_lab.bench.tasks.episode import draw_trial
from chronostream_lab.sim import REALISTIC, Sensor, World
from chronostream_lab.sim import tabletop as top
from chronostream_lab.sim.things import COLORS

EXPECTED = {
    "stack_five": "red at, green on red, blue on green, yellow on blue, purple on yellow",
    "bridge": "red at, blue at, green on red, yellow on blue, orange on green yellow",
    "containers": "red at, blue inside yellow, green inside purple",
    "containers_hard": "red at, yellow inside yellow, blue inside yellow, "
    "purple inside purple, green inside purple",
}


def read(things, goal):
    table = Table()
    for thing in things:
        table.add(
            f"{thing.color} {thing.label}",
            *thing.position[:2],
            thing.yaw_rad,
            z=thing.position[2],
            size=thing.size,
        )
    table.things = {id: replace(thing, rgb=COLORS[thing.color]) for id, thing in table.things.items()}
    now = replace(table.look().now, ground=Ground(top.TABLE_Z_M, ()))
    shot = Sensor(World([*top.table(), *goal]), top.front_camera(), REALISTIC).capture()
    picture = Picture(shot.rgb, None, Transform.of(shot.world_from_camera), shot.intrinsics)
    return conditions_shown(picture, Workcell(now, table.hand))


def in_words(conditions):
    return {
        " ".join([w.subject.split("-")[0], w.relation, *sorted(t.split("-")[0] for t in w.targets)])
        for w in conditions
    }


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("task", EXPECTED)
def test_reads_towers_bridges_and_trays(task, seed):
    trial = draw_trial(task, seed)
    assert in_words(read(trial.things, trial.goal)) == set(EXPECTED[task].split(", "))


def test_tells_a_block_behind_another_from_one_on_top_of_it():
    red, green = top.cube("red").at(0, 0, top.TABLE_Z_M), top.cube("green").at(0.1, 0.2, top.TABLE_Z_M)
    conditions = read([red, green], [red, green.at(0.055, 0, top.TABLE_Z_M)])
    assert in_words(conditions) == {"red at", "green at"}
    assert np.allclose(
        next(w for w in conditions if w.subject == "green-block").position[:2], (0.055, 0), atol=0.006
    )


def test_refuses_an_object_whose_colour_is_the_backgrounds():
    things = [top.cube("gray").at(0, 0, top.TABLE_Z_M), top.cube("red").at(0, 0.1, top.TABLE_Z_M)]
    with pytest.raises(UnboundError, match="cannot tell the gray block from the background"):
        read(things, things)
