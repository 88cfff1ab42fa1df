"""Setting up the C allocator for a process that handles frames."""

import ctypes
import platform


def reuse_freed_memory() -> None:
    """By default glibc gives a frame's arrays back to the kernel, and faults them in again for the next."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold, mallopt = -1, -3, ctypes.CDLL(None).mallopt
        mallopt(trim_threshold, 32 << 20)
        mallopt(mmap_threshold, 16 << 20)
