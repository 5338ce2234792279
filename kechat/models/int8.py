"""Linear layers on int8 matmuls, forward and backward, for CPUs that lack bf16.

Weights, optimizer state and everything between the layers stay in fp32. Two things keep the result
close to fp32's. Each input channel shares its range with the weight column that it meets, so that
a few large channels do not flatten the others. And gradients are rounded at random, so that their
many small entries still count on average.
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
def _balance(x: Tensor) -> Tensor:
    peaks = _peak(x, 0)
    return peaks.clamp_min(1e-3 * peaks.mean()).sqrt()


@_compile
def _quantise(values: Tensor, factor: Tensor) -> tuple[Tensor, Tensor]:
    """`values * factor` as int8 rows and a scale for each."""
    peak = _peak(values * factor, 1)
    return (values * factor * (127 / peak)).round().to(torch.int8), peak / 127


def _dither(values: Tensor, across: Tensor, down: Tensor) -> Tensor:
    """The fractional part of a row's and a column's random number is uniform, and costs no draw."""
    noise = across + down
    return (values + noise - noise.floor()).floor().clamp(-127, 127).to(torch.int8)


@_compile
def _quantise_rows(grad: Tensor, factor: Tensor, across: Tensor, down: Tensor) -> tuple[Tensor, Tensor]:
    peak = _peak(grad * factor, 1)
    return _dither(grad * factor * (127 / peak), across, down), peak / 127


@_compile
def _quantise_columns(grad: Tensor, factor: Tensor, across: Tensor, down: Tensor) -> tuple[Tensor, Tensor]:
    peak = _peak(grad * factor, 0)
    return _dither(grad * factor * (127 / peak), across, down), peak / 127


@_compile
def _rescale(product: Tensor, rows: Tensor, columns: Tensor, bias: Tensor) -> Tensor:
    return product * rows * columns + bias


def _matmul(a: Tensor, b: Tensor, rows: Tensor, columns: Tensor, bias: Tensor | None = None) -> Tensor:
    bias = torch.zeros(b.shape[1]) if bias is None else bias.detach()
    return _rescale(torch._int_mm(a, b), _fresh(rows, -1, 1), _fresh(columns, 1, -1), bias)


def _fresh(vector: Tensor, *shape: int) -> Tensor:
    """A copy with plain strides, since each layout would be compiled again."""
    return vector.flatten().view(shape).clone(memory_format=torch.contiguous_format)


class _Int8Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        x = x.detach().contiguous()
        balance = _balance(x)
        x8, x_scale = _quantise(x, 1 / balance)
        w8, w_scale = _quantise(weight.detach(), balance)
        ctx.save_for_backward(x8 if ctx.needs_input_grad[1] else None, x_scale, w8, w_scale, balance)
        return _matmul(x8, w8.T, x_scale, w_scale, bias)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        # A scale along the summed dimension moves into the gradient, so x8 and w8 serve again.
        x8, x_scale, w8, w_scale, balance = ctx.saved_tensors
        grad = grad.detach().contiguous()
        noise = torch.rand(1, grad.shape[1]), torch.rand(grad.shape[0], 1)
        for_x = for_weight = None
        if ctx.needs_input_grad[0]:
            g8, scale = _quantise_rows(grad, _fresh(w_scale, 1, -1), *noise)
            for_x = _matmul(g8, w8, scale, 1 / balance)
        if ctx.needs_input_grad[1]:
            g8, scale = _quantise_columns(grad, x_scale, *noise)
            for_weight = _matmul(g8.T, x8, scale, balance)
        return for_x, for_weight, grad.sum(0) if ctx.needs_input_grad[2] else None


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
