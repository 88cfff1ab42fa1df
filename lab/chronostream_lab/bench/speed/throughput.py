"""What a keyframe costs from the socket to its commit: against decoding it, and in a crowded memory."""

import asyncio
import math
from functools import reduce
from operator import add

from chronostream_client import Box3D, Detection, Frame
from chronostream_client.encoding import Fields, frame_message
from chronostream_lab.bench.speed.deployment import Deployment, Spent, camera, deployed, timed_pour
from chronostream_lab.bench.speed.footage import Footage, on_the_wire
from chronostream_lab.bench.speed.measure import Measure
from chronostream_lab.bench.speed.setup import Setup
from chronostream_service.decoding.inputs import decode_whole

FEW, MANY = 200, 2000
ROUNDS = 6
CLEARING_M = 15.0


def service(setup: Setup) -> list[Measure]:
    """The service and its baseline take turns, so that a change in the machine's speed meets both."""
    footage, rounds = setup.desk, setup.scaled(ROUNDS)
    count, messages = rounds * footage.lap, [on_the_wire(fields) for fields in footage.play(0, footage.lap)]

    def decode_a_lap() -> float:
        started = setup.clock()
        for message in messages:
            decode_whole(message)
        return setup.clock() - started

    async def take_turns(deployment: Deployment) -> tuple[Spent, float]:
        laps, decoding_s = [], 0.0
        async with camera(deployment.url, up=footage.up) as source:
            await source.pour(footage.play(0, footage.lap))
            for lap in range(1, rounds + 1):
                laps.append(
                    await timed_pour(deployment, source, footage.play(lap * footage.lap, footage.lap))
                )
                decoding_s += decode_a_lap()
        return reduce(add, laps), decoding_s

    with deployed(setup.redis_server) as deployment:
        spent, decoding_s = asyncio.run(take_turns(deployment))
    return [
        Measure("decoding a keyframe alone", 1000 * decoding_s / count, "ms"),
        Measure("a keyframe, socket to commit", 1000 * spent.wall_s / count, "ms"),
        Measure("against decoding", spent.wall_s / decoding_s, "×", at_most=3),
        *spent.by_role(count),
        Measure("the service's CPU against decoding", spent.service_cpu_s / decoding_s, "×"),
    ]


def objects(setup: Setup) -> list[Measure]:
    with deployed(setup.redis_server) as deployment:
        return asyncio.run(_compare_crowds(deployment, setup.desk, setup.scaled(ROUNDS)))


async def _compare_crowds(deployment: Deployment, footage: Footage, rounds: int) -> list[Measure]:
    """The two sessions take turns, so that a change in the machine's load meets both."""
    laps: dict[int, list[Spent]] = {FEW: [], MANY: []}
    async with camera(deployment.url, up=footage.up) as few, camera(deployment.url, up=footage.up) as many:
        sources = {FEW: few, MANY: many}
        for crowd, source in sources.items():
            await source.pour([_crowd(crowd), *footage.play(0, footage.lap)])
        for lap in range(1, rounds + 1):
            for crowd, source in sources.items():
                frames = footage.play(lap * footage.lap, footage.lap)
                laps[crowd].append(await timed_pour(deployment, source, frames))
        remembered = len((await many.session.graph()).objects)
    spent = {crowd: reduce(add, laps[crowd]) for crowd in laps}
    wall_s = {crowd: spent[crowd].wall_s for crowd in laps}
    return [
        Measure("objects in the larger memory", remembered, at_least=MANY),
        *(Measure(f"a keyframe among {n}", 1000 * wall_s[n] / (rounds * footage.lap), "ms") for n in laps),
        Measure(f"{MANY} against {FEW}", wall_s[MANY] / wall_s[FEW], "×", at_most=1.3),
        Measure(f"{MANY} against {FEW}, in CPU", spent[MANY].service_cpu_s / spent[FEW].service_cpu_s, "×"),
    ]


def _crowd(count: int) -> Fields:
    """Things a metre apart in the rest of a building, out of the camera's range."""
    side = math.ceil(math.sqrt(count))
    detections = [
        Detection("crate", box3d=Box3D((CLEARING_M + n // side, n % side, 0.2), (0.4, 0.4, 0.4)))
        for n in range(count)
    ]
    return frame_message(Frame(-1.0, detections=detections))
