"""What the office walk costs at `every_frame`, and what two other ways of naming its things cost."""

import asyncio
import functools
import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from chronostream_lab.bench.processes import Role
from chronostream_lab.bench.speed.camera import camera
from chronostream_lab.bench.speed.deployment import THIS, Installation, cpu_s, metric, served, wait_until_idle
from chronostream_lab.bench.speed.footage import Footage
from chronostream_lab.bench.speed.measure import Measure
from chronostream_lab.bench.speed.setup import Setup
from chronostream_service.perception.settings import PerceptionSettings

STAGES = ("perceive", "survey", "name")
RECIPE_FRAMES = 2
SAM = "facebook/sam2.1-hiera-tiny"
POINTS_A_SIDE = 16
"""A quarter of the points that SAM's own generator takes by default, which favours the recipe."""


@dataclass(frozen=True)
class Thorough:
    """The walk at `every_frame`."""

    cpu_s: float
    calls: dict[str, float]
    """By stage."""
    objects: list[Any]
    listed_t: dict[str, float]
    """By id, the time of the frame that had it listed."""


@functools.cache
def thorough(setup: Setup, installation: Installation = THIS) -> Thorough:
    with served(installation) as server:
        return asyncio.run(_stream(server, setup.walk))


async def _stream(server: Role, walk: Footage) -> Thorough:
    await wait_until_idle(server)
    async with camera(server.url, up=walk.up, pace="every_frame") as source:
        before_s = cpu_s(server)
        await source.pour(walk.play(len(walk.frames)))
        spent_s, listed_t = cpu_s(server) - before_s, dict[str, float]()
        page: Any = {"more": True, "cursor": 0}
        while page["more"]:
            page = await source.get("/events", type="appeared", after=page["cursor"])
            listed_t |= {event["object"]: event["t"] for event in page["events"]}
        calls = {name: metric(server, "chronostream_stage_seconds_count", stage=name) for name in STAGES}
        return Thorough(spent_s, calls, await source.objects(), listed_t)


def against_the_release(setup: Setup) -> list[Measure]:
    ours = thorough(setup)
    measures = [
        Measure("frames", len(setup.walk.frames)),
        *(Measure(f"calls: {stage}", count) for stage, count in ours.calls.items()),
        Measure("CPU time", ours.cpu_s, "s"),
    ]
    if setup.release is None:
        return measures
    released_s = thorough(setup, setup.release).cpu_s
    return [
        *measures,
        Measure("CPU time: the release", released_s, "s"),
        Measure("times less", released_s / ours.cpu_s, "×", at_least=5),
    ]


def against_the_recipe(setup: Setup) -> list[Measure]:
    """SAM 2.1 from a grid of points, and SigLIP on each mask, with torch. Neither's loading is counted."""
    import torch
    from PIL import Image
    from transformers import SiglipImageProcessor, SiglipVisionModel, logging, pipeline

    logging.set_verbosity_error()  # It would list each weight of the text tower as unused.
    frames, count = setup.walk.frames, setup.scaled(RECIPE_FRAMES)
    siglip = PerceptionSettings().embedding_model
    outline: Any = pipeline("mask-generation", SAM, device="cpu")
    prepare, embed = SiglipImageProcessor.from_pretrained(siglip), SiglipVisionModel.from_pretrained(siglip)
    masks, started_s = 0, time.process_time()
    for number in range(count):
        picture = Image.fromarray(np.asarray(frames[(2 * number + 1) * len(frames) // (2 * count)].rgb()))
        found = outline(picture, points_per_crop=POINTS_A_SIDE, output_bboxes_mask=True)
        for box in found["bounding_boxes"].tolist():
            with torch.inference_mode():
                embed(**prepare(picture.crop(box), return_tensors="pt"))
            masks += 1
    recipe_s = (time.process_time() - started_s) / count
    own_s = thorough(setup).cpu_s / len(frames)
    return [
        Measure("the recipe's masks a frame", masks / count),
        Measure("CPU a frame", own_s, "s"),
        Measure("CPU a frame: the recipe", recipe_s, "s"),
        Measure("times less", recipe_s / own_s, "×", at_least=30),
    ]
