"""What sessions cost while nothing happens in them."""

import asyncio
import resource
from contextlib import AsyncExitStack

import numpy as np

from chronostream_client import AsyncSession, Box3D, Detection, Frame, Intrinsics
from chronostream_lab.bench.speed.deployment import Deployment, deployed
from chronostream_lab.bench.speed.measure import Measure
from chronostream_lab.bench.speed.setup import Setup
from chronostream_service.http.hosting import PING_S

SESSIONS = 1000
CONNECTED_S = PING_S
"""Whole rounds of the server's pings and heartbeats, so that where the window falls does not matter."""
DISCONNECTED_S = 10
LET_GO_S = 1
"""In place of the 20 s after which a mapper lets a quiet session go, which would only be waited out."""


def run(setup: Setup) -> list[Measure]:
    count = setup.scaled(SESSIONS)
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 2 * SESSIONS), hard))
    with deployed(setup.redis_server, idle_s=LET_GO_S) as deployment:
        return asyncio.run(_run(deployment, count, setup))


async def _run(deployment: Deployment, count: int, setup: Setup) -> list[Measure]:
    frame = Frame(0.0, detections=[Detection("crate", box3d=Box3D((0, 0, 0), (1, 1, 1)))])
    await _wait_for_kernels(deployment)
    async with AsyncExitStack() as stack:
        for _ in range(count):
            created = deployment.http.post(f"{deployment.url}/v1/sessions", json={"perception": "client"})
            id = created.raise_for_status().json()["id"]
            session = await stack.enter_async_context(AsyncSession(id, deployment.url))
            await session.send(frame)
            await session.flush()
        await session.settle()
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


async def _wait_for_kernels(deployment: Deployment) -> None:
    """A new installation is busy compiling them, and a frame that needs perception waits for that."""
    async with await AsyncSession.create(deployment.url, perception="geometric") as session:
        lens = Intrinsics(8, 8, 3.5, 3.5, 8, 8)
        wall = np.full((8, 8), 2000, np.uint16)
        await session.send(
            Frame(0.0, pose=np.eye(4), axes="opencv", depth=wall, depth_scale_m=0.001, intrinsics=lens)
        )
        await session.settle()
        await session.delete()


async def _percent_of_a_core(deployment: Deployment, seconds: float) -> float:
    before = deployment.spent()
    await asyncio.sleep(seconds)
    spent = deployment.spent() - before
    return 100 * spent.service_cpu_s / spent.wall_s
