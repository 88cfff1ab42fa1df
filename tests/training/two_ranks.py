"""Two real CPU ranks, for test_objective.py: python -m tests.training.two_ranks MODEL TRAIN VALIDATION OUT"""

import os
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import torch
from accelerate import DistributedType, FullyShardedDataParallelPlugin, PartialState

from chronostream_lab.bench.processes import free_port
from chronostream_lab.training import run
from chronostream_lab.training.files import read_examples
from tests.support.tiny_vlm import Interrupted, gradient, interrupt_at, tiny_recipe


def work(rank, model, training, validation, out):
    os.environ.update(RANK=str(rank), LOCAL_RANK=str(rank))
    accelerator = run.new_accelerator(tiny_recipe(model))
    assert accelerator.num_processes == 2
    examples, unseen = read_examples([training]), read_examples([validation])
    for name, micro_batch, batch in (("1", 1, slice(None)), ("2", 2, slice(None)), ("lone", 1, slice(3, 4))):
        loss, slope = gradient(accelerator, tiny_recipe(model, micro_batch=micro_batch), examples, batch)
        np.savez(out / f"{name} on rank {rank}.npz", loss=loss, gradient=slope)
    recipe = tiny_recipe(model, lora_rank=4, save_every=1)
    run.train(accelerator, recipe, examples, unseen, out / "whole")
    with suppress(Interrupted):
        run.train(accelerator, recipe, examples, unseen, out / "cut", progress=interrupt_at(2))

    shard(accelerator)
    recipe = tiny_recipe(model, save_every=1)
    with suppress(Interrupted):
        run.train(accelerator, recipe, examples, unseen, out / "sharded", progress=interrupt_at(2))
    accelerator.free_memory()
    run.train(accelerator, recipe, examples, unseen, out / "sharded", resume=True)
    assert isinstance(accelerator._models[-1], torch.distributed.fsdp.FSDPModule)
    accelerator.end_training()


def shard(accelerator):
    """accelerate's launcher offers FSDP on GPUs alone, though torch runs it on CPUs too."""
    accelerator.free_memory()
    PartialState().distributed_type = accelerator.state.distributed_type = DistributedType.FSDP
    accelerator.state.fsdp_plugin = FullyShardedDataParallelPlugin(
        fsdp_version=2, auto_wrap_policy="transformer_based_wrap", cpu_ram_efficient_loading=False
    )


if __name__ == "__main__":
    os.environ.update(WORLD_SIZE="2", LOCAL_WORLD_SIZE="2", ACCELERATE_USE_CPU="true")
    os.environ.update(MASTER_ADDR="127.0.0.1", MASTER_PORT=str(free_port()))
    os.environ["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
    # Forking saves each rank from importing torch again.
    torch.multiprocessing.start_processes(work, tuple(map(Path, sys.argv[1:])), 2, start_method="fork")
