"""A GPU is the one need that CI lacks too, so these tests skip there as well."""

import pytest


@pytest.fixture(scope="session")
def cuda():
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("needs a CUDA GPU")


@pytest.fixture
def full_gpu(cuda):
    """This process's allocator gets no more memory, until the function that this gives is called."""
    import gc

    import torch

    gc.collect()
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(0.0)
    yield lambda: torch.cuda.set_per_process_memory_fraction(1.0)
    torch.cuda.set_per_process_memory_fraction(1.0)
