"""Linear layers whose weights are laid out once for oneDNN, in the CPU's fastest number format.

torch lays a weight out again on every call, which for one short text costs more than the product.
The calls that avoid this are private, so they stay here. Without them a model runs as it is.
"""

import os
from typing import Literal

import torch
from torch import Tensor, nn

from kechat.errors import UserError
from kechat.models.hardware import has_fast_bf16, has_fast_int8

Precision = Literal["bf16", "int8", "fp32"]
_USUAL_ROWS = 16


class Bf16Linear(nn.Module):
    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        weight = layer.weight.detach().bfloat16()
        self.packed = torch.ops.mkldnn._reorder_linear_weight(weight, _USUAL_ROWS)
        self.offset = None if layer.bias is None else layer.bias.detach().bfloat16()

    def forward(self, x: Tensor) -> Tensor:
        x = x.bfloat16().contiguous()
        return torch.ops.mkldnn._linear_pointwise(x, self.packed, self.offset, "none", [], "")


class Int8Linear(nn.Module):
    """Each token has a scale of its own, so its result does not depend on the rest of the batch."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        weight = layer.weight.detach().float()
        self.scales = _scales(weight).flatten()
        self.zeros = torch.zeros(len(weight), dtype=torch.long)
        whole = (weight / self.scales[:, None]).round().to(torch.int8)
        self.packed = torch.ops.onednn.qlinear_prepack(whole, [_USUAL_ROWS, weight.shape[1]])
        self.offset = torch.zeros(len(weight)) if layer.bias is None else layer.bias.detach()

    def forward(self, x: Tensor) -> Tensor:
        rows = x.reshape(-1, x.shape[-1])
        scales = _scales(rows)
        whole = (rows / scales).add_(128.5).to(torch.uint8)  # rounded, with 128 standing for 0
        weight = (self.packed, self.scales, self.zeros)
        y = torch.ops.onednn.qlinear_pointwise(
            whole, 1.0, 128, *weight, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return torch.addcmul(self.offset, y, scales).view(*x.shape[:-1], -1)


def _scales(rows: Tensor) -> Tensor:
    return rows.abs().amax(1, keepdim=True).clamp_(min=1e-12) / 127


def best_precision(device: torch.device) -> Precision:
    """Accelerators stay in fp32: their kernels round differently for each size of batch."""
    match os.environ.get("KECHAT_CLASSIFY_PRECISION") or "auto":
        case "auto" if device.type == "cpu" and has_fast_bf16(device):
            return "bf16"
        case "auto" if has_fast_int8(device):
            return "int8"
        case "auto" | "fp32":
            return "fp32"
        case other:
            raise UserError(f"KECHAT_CLASSIFY_PRECISION should be auto or fp32, not '{other}'.")


def pack(model: nn.Module, precision: Precision) -> None:
    """Make `model` fast for inference, in place. It can no longer be trained or saved."""
    if precision == "fp32":
        return
    kind = Bf16Linear if precision == "bf16" else Int8Linear
    try:
        kind(nn.utils.skip_init(nn.Linear, 4, 4))(torch.ones(1, 4))
    except (AttributeError, RuntimeError):
        return
    for parent in list(model.modules()):
        for name, layer in parent.named_children():
            if type(layer) is nn.Linear:
                packed = kind(layer)
                # Some architectures read a layer's dtype from its weight.
                packed.weight = nn.Parameter(torch.empty(0), requires_grad=False)
                setattr(parent, name, packed)
    if precision == "bf16":
        to_bf16(model)


def to_bf16(model: nn.Module) -> None:
    """Buffers, such as rotary frequencies, keep fp32."""
    for parameter in model.parameters():
        parameter.data = parameter.data.bfloat16()
