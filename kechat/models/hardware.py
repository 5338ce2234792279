"""What this machine computes fast."""

import ctypes
import mmap
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager

import psutil
import torch


def best_device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def has_fast_bf16(device: torch.device) -> bool:
    """Whether bf16 runs on instructions of its own. Emulated, it is far slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and _cpu_has("avx512_bf16", "amx_bf16")


def has_fast_int8(device: torch.device) -> bool:
    """Whether this is a CPU with the int8 dot products that torch's int8 matmul runs on."""
    return device.type == "cpu" and _cpu_has("avx512_vnni")


def _cpu_has(*features: str) -> bool:
    capabilities = torch.cpu.get_capabilities()
    return torch.backends.mkldnn.is_available() and any(map(capabilities.get, features))


def keep_few_kernels() -> None:
    """oneDNN keeps a kernel for each shape that it meets. Ours seldom recur after their batch, and
    a thousand of them, the default, would take and fragment a gigabyte."""
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "192")
    os.environ.setdefault("LRU_CACHE_CAPACITY", "1")


@contextmanager
def keeping_freed_memory() -> Iterator[None]:
    """Stop glibc from handing large blocks back, only to fault them in again a step later.

    The heap is also marked for huge pages. That reserves addresses, and no memory.
    """
    keep_few_kernels()
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    largest_fast_bin, trim_threshold, mmap_max, never = 1, -1, -4, -1  # from malloc.h
    libc = ctypes.CDLL(None)
    libc.mallopt(largest_fast_bin, 0)  # small freed chunks would keep large ones from merging
    libc.mallopt(mmap_max, 0)
    libc.mallopt(trim_threshold, never)
    size = psutil.virtual_memory().total // 2
    libc.malloc.restype = ctypes.c_void_p
    if block := libc.malloc(ctypes.c_size_t(size)):
        page = ctypes.c_void_p(block - block % mmap.PAGESIZE)
        libc.madvise(page, ctypes.c_size_t(size), mmap.MADV_HUGEPAGE)
        libc.free(ctypes.c_void_p(block))
    try:
        yield
    finally:
        libc.mallopt(mmap_max, 65536)  # glibc's default
        libc.mallopt(trim_threshold, 1 << 26)
        libc.malloc_trim(0)
