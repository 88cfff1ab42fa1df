"""Times a VGA keyframe on a GPU, and weighs its memory: python -m tests.perception.check_gpu

Each model has its published size and random weights, so nothing is downloaded. SAM 3 then finds nothing.
"""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
import transformers as hf

from chronostream_memory.graph.inputs import Color, Detection, Frame
from chronostream_service.perception.refiner import Refiner
from chronostream_service.perception.registry import Perceivers
from chronostream_service.perception.settings import PerceptionSettings
from tests.support.random_sam3 import save_random_sam3

FRAME = Frame(0.0, color=Color(np.random.default_rng(0).integers(0, 255, (480, 640, 3), np.uint8)))
UP = (0, 0, 1)
RUNS, CALLERS = 20, 4


def report(name, work, *arguments):
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    work(*arguments)
    took_ms = []
    for _ in range(RUNS):
        started = time.perf_counter()
        work(*arguments)
        took_ms.append(1000 * (time.perf_counter() - started))
    held_gib = torch.cuda.max_memory_reserved() / 2**30
    print(
        f"{name}: median {statistics.median(took_ms):.0f} ms, worst {max(took_ms):.0f} ms, {held_gib:.1f} GiB"
    )


def detector(folder):
    hf.DetrImageProcessor().save_pretrained(folder)
    hf.DetrForObjectDetection(hf.DetrConfig(num_labels=91)).save_pretrained(folder)
    settings = PerceptionSettings(device="cuda", detector_model=str(folder))
    report("detector", Perceivers(settings).get("detector").perceive, FRAME, UP, ())


def refiner(folder):
    hf.Sam2Processor(hf.Sam2ImageProcessor()).save_pretrained(folder)
    hf.Sam2Model(hf.Sam2Config()).save_pretrained(folder)
    boxes = [Detection("thing", 1.0, box=(50 * n, 100, 50 * n + 90, 300)) for n in range(8)]
    report("SAM 2.1 tiny, 8 boxes", Refiner(str(folder), "cuda").with_masks, FRAME.color.rgb, boxes)


def sam3(model):
    perceiver = Perceivers(PerceptionSettings(device="cuda", sam3_model=model, sam3_phrases=",")).get("sam3")
    for count in (1, 4, 8, 24, 64):
        report(f"SAM 3, {count} phrases", perceiver.perceive, FRAME, UP, [f"a {n}" for n in range(count)])


def served_sam3(model):
    command = [sys.executable, "-c", "from chronostream_cli.main import main; main()", "perceiver"]
    settings = {"CHRONOSTREAM_SAM3_MODEL": model, "CHRONOSTREAM_DEVICE": "cuda"}
    with subprocess.Popen(
        [*command, "--port", "0"], env=os.environ | settings, stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            url = re.search(r"http://[\d.:]+", server.stdout.readline())[0]
            remote = Perceivers(PerceptionSettings(sam3_model="remote", perceiver_url=url)).get("sam3")
            remote.perceive(FRAME, UP, ())
            started = time.perf_counter()
            with ThreadPoolExecutor(CALLERS) as callers:
                list(callers.map(lambda _: remote.perceive(FRAME, UP, ()), range(2 * RUNS)))
            rate = 2 * RUNS / (time.perf_counter() - started)
            print(f"chronostream perceiver, the standing phrases, {CALLERS} callers: {rate:.1f} keyframes/s")
        finally:
            server.terminate()


if __name__ == "__main__":
    print(torch.cuda.get_device_name(), "torch", torch.__version__, "transformers", hf.__version__)
    with tempfile.TemporaryDirectory() as scratch:
        detector(Path(scratch, "detr"))
        refiner(Path(scratch, "sam2"))
        with torch.device("cuda"):
            random_sam3 = save_random_sam3(Path(scratch, "sam3"))
        sam3(random_sam3)
        served_sam3(random_sam3)
