"""The training loop that every tuned classifier shares."""

import random
from collections.abc import Callable, Sequence
from typing import TypeVar

import torch
from torch import Tensor

from kechat.progress import progress_bar

_Batch = TypeVar("_Batch")
_WARM_UP = 0.1


def schedule(
    lengths: Sequence[int], rows: Sequence[int], *, size: int, epochs: int, most_tokens: int
) -> list[list[int]]:
    """Batches of rows of like length, for some epochs or until the tokens are spent."""
    chance = random.Random(0)
    batches: list[list[int]] = []
    spent = 0
    for _ in range(epochs):
        order = sorted(rows, key=lambda row: lengths[row] + 3 * chance.random())
        epoch = [order[start : start + size] for start in range(0, len(order), size)]
        chance.shuffle(epoch)
        for batch in epoch:
            spent += sum(lengths[row] for row in batch)
            if spent > most_tokens:
                return batches
            batches.append(batch)
    return batches


@torch.enable_grad()
def descend(
    rates: Sequence[tuple[Sequence[Tensor], float]],
    batches: Sequence[_Batch],
    loss: Callable[[_Batch], Tensor],
    title: str,
    *,
    steady: bool = False,
) -> None:
    """Adam, on some tensors each with their learning rate. Unless `steady`, it rises and falls."""
    groups = [
        {"params": [tensor.requires_grad_() for tensor in tensors], "lr": rate}
        for tensors, rate in rates
    ]
    optimizer, steps = torch.optim.Adam(groups, foreach=True), len(batches)
    with progress_bar(title, steps) as advance:
        for step, batch in enumerate(batches):
            share = min(1, (step + 1) / (_WARM_UP * steps), (steps - step) / (1 - _WARM_UP) / steps)
            for group, (_, rate) in zip(optimizer.param_groups, rates, strict=True):
                group["lr"] = rate if steady else rate * share
            loss(batch).backward()
            optimizer.step()
            optimizer.zero_grad()
            advance()
    for tensors, _ in rates:
        for tensor in tensors:
            tensor.requires_grad_(False)
