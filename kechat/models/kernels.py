"""Faster stand-ins for a few torch functions on a CPU. They serve any model that calls them."""

from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.overrides import TorchFunctionMode

Matmul = Callable[[Tensor, Tensor], Tensor]  # a [m, k], b [n, k] -> a @ b.T

_NOISE_SIZE = 1 << 23
_LEAST_ROWS = 16


def onednn_matmul(a: Tensor, b: Tensor) -> Tensor:
    """fp32 through oneDNN, which torch itself uses only in compiled graphs."""
    return torch.ops.mkldnn._linear_pointwise(a, b, None, "none", [], "")


@cache
def onednn_is_faster() -> bool:
    """MKL, torch's usual choice for fp32, leaves half of an AMD core's vector width unused."""
    capabilities = torch.cpu.get_capabilities()
    if not (capabilities.get("sse4a") and capabilities.get("avx512_f")):  # SSE4a is AMD's alone
        return False
    try:
        return bool(onednn_matmul(torch.ones(2, 3), torch.ones(4, 3)).eq(3).all())
    except (AttributeError, RuntimeError):
        return False


class Linear(torch.autograd.Function):
    """A linear layer on a given matmul."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None, matmul: Matmul) -> Tensor:
        ctx.save_for_backward(x if ctx.needs_input_grad[1] else None, weight)
        ctx.matmul = matmul
        y = matmul(x, weight)
        return y if bias is None else y.add_(bias)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        x, weight = ctx.saved_tensors
        needs = ctx.needs_input_grad
        return (
            ctx.matmul(grad, weight.T) if needs[0] else None,
            ctx.matmul(grad.T, x.T) if needs[1] else None,
            grad.sum(0) if needs[2] else None,
            None,
        )


@lru_cache(maxsize=8)
def _noise(p: float, dtype: torch.dtype) -> Tensor:
    scale = torch.tensor(1 / (1 - p), dtype=dtype)
    # The share kept matches the scale as this dtype rounds it, so the mean stays 1.
    kept = (
        torch.rand(2 * _NOISE_SIZE, generator=torch.Generator().manual_seed(0)) < 1 / scale.item()
    )
    return kept.to(dtype).mul_(scale)


def dropout(x: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """Dropout whose mask is a window, at a random place, onto noise that was drawn once.

    Drawing a fresh mask takes longer than the layer that it follows.
    """
    if not training or p == 0 or p == 1:
        return F.dropout(x, p, training)
    if x.numel() > _NOISE_SIZE:
        return torch.cat([dropout(part, p) for part in x.flatten().split(_NOISE_SIZE)]).view_as(x)
    start = int(torch.randint(_NOISE_SIZE, ()))
    return x * _noise(p, x.dtype)[start : start + x.numel()].view_as(x)


class CpuKernels(TorchFunctionMode):
    """While this is entered, `F.dropout` and `F.linear` go to their stand-ins.

    Lookups in `output_weight` get a sparse gradient, which then joins the output layer's dense one.
    """

    def __init__(
        self,
        linear: Callable[[Tensor, Tensor, Tensor | None], Tensor] | None,
        output_weight: Tensor | None = None,
    ) -> None:
        super().__init__()
        self._output_weight = output_weight
        self._linear = linear

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is F.dropout:
            return dropout(*args, **(kwargs or {}))
        if func is F.embedding and args[1] is self._output_weight:
            return F.embedding(*args, **kwargs | {"sparse": True})
        if func is F.linear and self._linear and not kwargs:
            x, weight, bias = args[0], args[1], args[2] if len(args) == 3 else None
            if x.numel() >= _LEAST_ROWS * x.shape[-1]:
                y = self._linear(x.reshape(-1, x.shape[-1]), weight, bias)
                return y.view(*x.shape[:-1], -1)
        return func(*args, **(kwargs or {}))


def fp32_linear(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    if onednn_is_faster():
        return Linear.apply(x, weight, bias, onednn_matmul)
    return F.linear(x, weight, bias)
