"""Choosing the number format that a model computes in."""

import torch

from kechat.errors import UserError
from kechat.models.hardware import has_fast_bf16, has_fast_int8
from kechat.progress import log


def choose_precision(wanted: str, device: torch.device) -> str:
    """`auto` gives the fastest safe format. That is never fp16, in which T5 overflows."""
    if wanted == "auto" and has_fast_bf16(device):
        return "bf16"
    if wanted in ("auto", "int8") and has_fast_int8(device):
        from kechat.models.int8 import compiles

        if compiles():
            return "int8"
        log.info("int8 would be faster on this CPU, but it needs a working C++ compiler.")
    if wanted == "int8":
        raise UserError("precision=int8 needs a CPU with AVX-512 VNNI and a C++ compiler.")
    return "fp32" if wanted == "auto" else wanted
