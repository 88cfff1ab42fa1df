"""Other homes and look-alikes, which must not be taken for the first."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from chronostream_lab.bench.figure import Figure
from chronostream_lab.bench.places import homes
from chronostream_lab.bench.places.visits import Track, Visited, captures_of, none_of, random_origin
from chronostream_lab.sim.rooms import build_home
from chronostream_memory.graph.inputs import MAIN
from chronostream_memory.graph.snapshot import Snapshot

TRIALS_A_HOME = 5
UNANNOUNCED_ONE_IN = 4


def run(seeds: Sequence[int], track: Track) -> list[Figure]:
    aligned, changed = defaultdict(list), defaultdict(list)
    for place, seed in enumerate(track(seeds)):
        rng = np.random.default_rng(seed)
        home, first = build_home(rng, homes.ROOMS), Visited()
        first.visit(captures_of(homes.walk(home, rng, list(range(homes.ROOMS)))))
        before = first.past().now
        for trial in range(place * TRIALS_A_HOME, (place + 1) * TRIALS_A_HOME):
            kind, announced = (
                homes.LOOK_ALIKES[trial % len(homes.LOOK_ALIKES)],
                trial % UNANNOUNCED_ONE_IN > 0,
            )
            other, later = homes.look_alike(home, kind, rng), first.branch()
            walk = captures_of(homes.walk(other, rng, [int(rng.integers(homes.ROOMS))]))
            found = later.visit(walk, 1, random_origin(rng, walk[0][0].pose), "second" if announced else MAIN)
            aligned[kind].append(found is not None)
            origins = later.past().now.origins.values()
            after = later.past(next(each.name for each in origins if each.map == 0)).now
            changed["named its origin" if announced else "named no origin"].append(_differs(before, after))
    return [
        *(none_of(f"aligned: {kind}", outcomes) for kind, outcomes in aligned.items()),
        *(none_of(f"first memory changed: {kind}", outcomes) for kind, outcomes in sorted(changed.items())),
    ]


def _differs(before: Snapshot, after: Snapshot) -> bool:
    """In its objects or its surfaces. A visit that lies beside it, touching nothing, changes nothing."""
    things = ((thing, after.objects.get(id)) for id, thing in before.objects.items())
    return any(
        now is None
        or (now.box, now.label, now.state == "missing") != (then.box, then.label, then.state == "missing")
        for then, now in things
    ) or any(after.submaps.get(id) != submap for id, submap in before.submaps.items())
