"""robosuite's own tasks, done from pixels through the public client and judged by robosuite's own checks.

Start `chronostream serve`, then run `make robosuite`.
"""

import argparse
import logging

import numpy as np
import robosuite
from arm import FRANKA_HAND, Panda
from loop import survey, work

from chronostream_client import Session

TABLE, BIN = (0.0, 0.0, 0.8), (0.05, -0.25, 0.82)
COMPARTMENTS = {
    "Milk": (0.0025, 0.1575, 0.82),
    "Bread": (0.1975, 0.1575, 0.82),
    "Cereal": (0.0025, 0.4025, 0.82),
    "Can": (0.152, 0.332, 0.82),
}
"""The middle of the one in which each thing belongs; for the can, the corner that the arm can reach."""
IN_COMPARTMENT_M = 0.06
INSTRUCTIONS = {"Lift": "pick up the red cube and hold it", "Stack": "put the red cube on the green cube"}
TASKS = [*INSTRUCTIONS, *(f"PickPlace{thing}" for thing in COMPARTMENTS)]
BIN_FLOOR = {"min": (-0.09, -0.49, 0.82), "max": (0.29, -0.01, 1.0)}
LARGEST_ITEM_M = 0.2
SETTLING_STEPS = 10


def make(task):
    env = robosuite.make(
        task,
        robots="Panda",
        has_offscreen_renderer=True,
        use_camera_obs=False,
        use_object_obs=False,
        hard_reset=False,
        ignore_done=True,
        seed=0,
    )
    # PickPlace draws a translucent ghost of each thing in its compartment, which no real bin has.
    for ghost in getattr(env, "visual_objects", ()):
        for geom in ghost.visual_geoms:
            env.sim.model.geom_group[env.sim.model.geom_name2id(geom)] = 5
    return env


def episode(env, task, seed, tell):
    """The service's last word, and robosuite's."""
    env.rng.bit_generator.state = np.random.default_rng(seed).bit_generator.state
    env.reset()
    arm = Panda(env)
    arm.wait(SETTLING_STEPS)
    with Session.create(profile="tabletop", name=f"{task} {seed}") as session:
        if task in INSTRUCTIONS:
            survey(session, arm, TABLE)
            goal = INSTRUCTIONS[task]
        else:
            compartment = COMPARTMENTS[task.removeprefix("PickPlace")]
            survey(session, arm, BIN, compartment)
            at = {"type": "at", "position": compartment, "tolerance_m": IN_COMPARTMENT_M}
            goal = {"relations": [{"subject": item_in_the_bin(session), **at}]}
        last = work(session, arm, goal, tell)
    return last, bool(env._check_success())


def item_in_the_bin(session):
    """The id of the bulkiest small thing that the service sees within the bin, whatever it calls it."""
    inside = [
        thing
        for thing in session.graph().objects
        if max(thing.box.size) < LARGEST_ITEM_M
        and min(thing.box.size[:2]) < FRANKA_HAND["max_width_m"]
        and np.all(
            np.greater(thing.box.center, BIN_FLOOR["min"]) & np.less(thing.box.center, BIN_FLOOR["max"])
        )
    ]
    return max(inside, key=lambda thing: np.prod(thing.box.size)).id if inside else "thing in the bin"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=TASKS)
    parser.add_argument("--seeds", nargs=2, type=int, default=(1000, 1019), metavar=("FIRST", "LAST"))
    parser.add_argument("--verbose", "-v", action="store_true", help="tell each reply")
    options = parser.parse_args()
    logging.getLogger("robosuite_logs").setLevel(logging.ERROR)
    seeds, shares = range(options.seeds[0], options.seeds[1] + 1), []
    for task in options.tasks:
        env, successes, false_done = make(task), 0, 0
        for seed in seeds:
            last, met = episode(env, task, seed, print if options.verbose else lambda _: None)
            successes += last.status == "done" and met
            false_done += last.status == "done" and not met
            if not (last.status == "done" and met):
                print(f"  {task} {seed}: {'met' if met else 'not met'}; {last.status}: {last.reason}")
        env.close()
        shares.append(successes / len(seeds))
        print(f"{task}: {successes} of {len(seeds)}, and {false_done} false done", flush=True)
    print(f"mean: {np.mean(shares):.1%}")


if __name__ == "__main__":
    main()
