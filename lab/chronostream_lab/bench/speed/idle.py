"""What sessions cost while nothing happens in them."""

import asyncio
import resource
from contextlib import AsyncExitStack

from chronostream_client import AsyncSession, Box3D, Detection, Frame
from chronostream_client.encoding import frame_message
from chronostream_lab.bench.speed.deployment import Camera, Deployment, deployed, open_socket
from chronostream_lab.bench.speed.measure import Measure
from chronostream_lab.bench.speed.setup import Setup

SESSIONS = 1000
CONNECTED_S = 20
"""One round of the sockets' pings, so that where the window falls does not matter."""
DISCONNECTED_S = 5
LET_GO_S = 1
"""In place of the 20 s after which a mapper lets a quiet session go, which would only be waited out."""


def run(setup: Setup) -> list[Measure]:
    count = setup.scaled(SESSIONS)
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 2 * SESSIONS), hard))
    with deployed(setup.redis_server, idle_s=LET_GO_S) as deployment:
        return asyncio.run(_run(deployment, count, setup))


async def _run(deployment: Deployment, count: int, setup: Setup) -> list[Measure]:
    frame = frame_message(Frame(0.0, detections=[Detection("crate", box3d=Box3D((0, 0, 0), (1, 1, 1)))]))
    async with AsyncExitStack() as stack:
        for _ in range(count):
            created = deployment.http.post(f"{deployment.url}/v1/sessions", json={"perception": "client"})
            id = created.raise_for_status().json()["id"]
            socket = await stack.enter_async_context(open_socket(deployment.url, id))
            source = Camera(await stack.enter_async_context(AsyncSession(id, deployment.url)), socket)
            await source.send(frame)
            await source.acknowledgement()
        await source.pour(())
        while deployment.metric(deployment.mappers[0], "chronostream_leases"):
            await asyncio.sleep(LET_GO_S)
        connected = await _percent_of_a_core(deployment, setup.scaled(CONNECTED_S))
    await asyncio.sleep(LET_GO_S)
    disconnected = await _percent_of_a_core(deployment, setup.scaled(DISCONNECTED_S))
    return [
        Measure("sessions", count, at_least=SESSIONS),
        Measure("of a core, with no client connected", disconnected, "%", at_most=2),
        Measure("of a core, each with its stream open", connected, "%", at_most=2),
    ]


async def _percent_of_a_core(deployment: Deployment, seconds: float) -> float:
    before = deployment.spent()
    await asyncio.sleep(seconds)
    spent = deployment.spent() - before
    return 100 * spent.service_cpu_s / spent.wall_s
