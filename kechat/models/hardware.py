"""What this machine computes fast."""

import ctypes
import platform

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


def keep_freed_memory() -> None:
    """Stop glibc from handing large blocks back, only to fault them in again a step later."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max = -1, -4  # from malloc.h
        libc = ctypes.CDLL(None)
        libc.mallopt(mmap_max, 0)
        libc.mallopt(trim_threshold, 2**31 - 1)
