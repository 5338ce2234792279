"""Linear layers on int8 matmuls, forward and backward, for CPUs that lack bf16.

Weights, optimizer state and everything between the layers stay in fp32. Three things keep the
result close to fp32's. The inputs' mean is taken out and multiplied exactly. Each input channel
shares its range with the weight column that it meets, so that a few large channels do not flatten
the others. And gradients are rounded at random, so that their many small entries still count on
average.
"""

from functools import cache
from typing import Any

import torch
from torch import Tensor

from kechat.models.kernels import fp32_linear

_NARROWEST = 128  # a LoRA matrix gains nothing
_compile = torch.compile(dynamic=True, fullgraph=True)


def _peak(values: Tensor, dim: int) -> Tensor:
    return values.abs().amax(dim, keepdim=True).clamp_min(1e-20)


@_compile
def _channel_peaks(values: Tensor, mean: Tensor) -> Tensor:
    return _peak(values - mean, 0)


def _balance(x: Tensor, mean: Tensor, weight: Tensor) -> Tensor:
    peaks = _channel_peaks(x, mean), _channel_peaks(weight, torch.zeros_like(mean))
    of_x, of_weight = (peak.clamp_min(1e-3 * peak.mean()) for peak in peaks)
    return (of_x / of_weight).sqrt()


@_compile
def _quantise(values: Tensor, mean: Tensor, factor: Tensor) -> tuple[Tensor, Tensor]:
    """`(values - mean) * factor` as int8 rows and a scale for each."""
    values = (values - mean) * factor
    peak = _peak(values, 1)
    return (values * (127 / peak)).round().to(torch.int8), peak / 127


def _dither(values: Tensor, across: Tensor, down: Tensor) -> Tensor:
    """The fractional part of a row's and a column's random number is uniform, and costs no draw."""
    noise = across + down
    return (values + noise - noise.floor()).floor().clamp(-127, 127).to(torch.int8)


@_compile
def _quantise_rows(
    grad: Tensor, factor: Tensor, across: Tensor, down: Tensor
) -> tuple[Tensor, Tensor]:
    peak = _peak(grad * factor, 1)
    return _dither(grad * factor * (127 / peak), across, down), peak / 127


@_compile
def _quantise_columns(
    grad: Tensor, factor: Tensor, across: Tensor, down: Tensor
) -> tuple[Tensor, Tensor]:
    peak = _peak(grad * factor, 0)
    return _dither(grad * factor * (127 / peak), across, down), peak / 127


@_compile
def _rescale(
    product: Tensor, rows: Tensor, columns: Tensor, down: Tensor, across: Tensor
) -> Tensor:
    return product * rows * columns + down * across


def _matmul(a: Tensor, b: Tensor, *vectors: Tensor) -> Tensor:
    """`a @ b`, times the outer product of the first two vectors, plus that of the last two."""
    shapes = [(-1, 1), (1, -1)] * 2
    return _rescale(torch._int_mm(a, b), *map(_fresh, vectors, shapes))


def _fresh(vector: Tensor, shape: tuple[int, int]) -> Tensor:
    """A copy with plain strides, since each layout would be compiled again."""
    return vector.flatten().view(shape).clone(memory_format=torch.contiguous_format)


class _Int8Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        x, weight = x.detach().contiguous(), weight.detach()
        mean = x.mean(0, keepdim=True)
        balance = _balance(x, mean, weight)
        x8, x_scale = _quantise(x, mean, 1 / balance)
        w8, w_scale = _quantise(weight, torch.zeros_like(mean), balance)
        ctx.save_for_backward(
            x8 if ctx.needs_input_grad[1] else None, x_scale, w8, w_scale, mean, balance
        )
        offset = weight @ mean[0] if bias is None else torch.addmv(bias, weight, mean[0])
        return _matmul(x8, w8.T, x_scale, w_scale, torch.ones_like(x_scale), offset)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        # A scale along the summed dimension moves into the gradient, so x8 and w8 serve again.
        x8, x_scale, w8, w_scale, mean, balance = ctx.saved_tensors
        grad = grad.detach().contiguous()
        noise = torch.rand(1, grad.shape[1]), torch.rand(grad.shape[0], 1)
        for_x = for_weight = total = None
        if ctx.needs_input_grad[0]:
            g8, scale = _quantise_rows(grad, _fresh(w_scale, (1, -1)), *noise)
            for_x = _matmul(g8, w8, scale, 1 / balance, torch.zeros_like(scale), mean)
        if any(ctx.needs_input_grad[1:]):
            total = grad.sum(0)
        if total is not None and x8 is not None:
            g8, scale = _quantise_columns(grad, x_scale, *noise)
            for_weight = _matmul(g8.T, x8, scale, balance, total, mean)
        return for_x, for_weight, total if ctx.needs_input_grad[2] else None


def int8_linear(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    if min(weight.shape) < _NARROWEST:
        return fp32_linear(x, weight, bias)
    return _Int8Linear.apply(x, weight, bias)


@cache
def compiles() -> bool:
    """Compile the steps above, at sizes that tell the compiler to use every core."""
    x, weight = torch.ones(1000, 768, requires_grad=True), torch.ones(1024, 768, requires_grad=True)
    try:
        with torch.enable_grad():
            int8_linear(x, weight, None).sum().backward()
    except RuntimeError:  # the base of the compiler's errors
        return False
    return True
