"""A first start, with no kernel compiled, until the first answer about a frame."""

import asyncio
import itertools
import tempfile
import time
from pathlib import Path

from chronostream_lab.bench.processes import ProcessError
from chronostream_lab.bench.speed.camera import camera
from chronostream_lab.bench.speed.deployment import THIS, Installation, served
from chronostream_lab.bench.speed.footage import Footage
from chronostream_lab.bench.speed.measure import Measure, against
from chronostream_lab.bench.speed.setup import Setup

PERIOD_S = 0.5
LOOK_EVERY_S = 0.1
TIMEOUT_S = 600.0
QUESTION = "What do you see?"


def run(setup: Setup) -> list[Measure]:
    ours = _first_start(THIS, setup.desk)
    return ours if setup.release is None else against(ours, _first_start(setup.release, setup.desk), 0.5)


def _first_start(installation: Installation, desk: Footage) -> list[Measure]:
    """The models' weights are on disk already."""
    desk.shot(0, 0.0)  # Encoding is not the service's time.
    with tempfile.TemporaryDirectory(prefix="chronostream-kernels-") as empty:
        started_s = time.perf_counter()
        with served(installation._replace(kernels=Path(empty))) as server:
            try:
                asyncio.run(asyncio.wait_for(_ask_about_a_frame(server.url, desk), TIMEOUT_S))
            except TimeoutError:
                raise ProcessError(f"no object was listed within {TIMEOUT_S:g} s of a first start") from None
            return [Measure("to the first answer", time.perf_counter() - started_s, "s")]


async def _ask_about_a_frame(url: str, desk: Footage) -> None:
    """A fixed camera films until something is listed, since one sighting may not be enough."""
    async with camera(url, up=desk.up) as source:
        frames = (desk.shot(0, number * PERIOD_S) for number in itertools.count())
        filming = asyncio.create_task(source.film(frames, time.perf_counter()))
        while not await source.objects():
            await asyncio.sleep(LOOK_EVERY_S)
        answer = await source.ask(QUESTION)
        filming.cancel()
    if answer["status"] != "answered":
        raise ProcessError(f"{QUESTION} was not answered: {answer['text']}")
