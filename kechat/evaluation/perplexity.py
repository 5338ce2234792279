"""Exact losses of examples, and the statistics of perplexity over them."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from kechat.models.inputs import Example
from kechat.models.passes import deal_pieces, share_passes
from kechat.models.scoring import Scorer

PIECE_TOKENS = 2048
_RESAMPLES = 2000


@torch.no_grad()
def example_losses(
    scorer: Scorer,
    examples: Sequence[Example],
    *,
    precision: str = "fp32",
    most_tokens: int = PIECE_TOKENS,
    accelerator: Any = None,
    advance: Callable[[int], None] = lambda amount: None,
) -> np.ndarray:
    """The summed loss of each example's target. Each is scored by exactly one process."""
    rank, processes = (
        (accelerator.process_index, accelerator.num_processes) if accelerator else (0, 1)
    )
    was_training = scorer.training
    scorer.eval()
    losses = torch.zeros(len(examples), device=next(scorer.parameters()).device)
    for piece in deal_pieces(share_passes(examples), most_tokens, processes)[rank::processes]:
        losses += scorer(piece, len(examples), precision)
        advance(sum(len(one.targets) for one in piece))
    scorer.train(was_training)
    return (accelerator.reduce(losses, "sum") if accelerator else losses).cpu().double().numpy()


def perplexity(loss: float, tokens: float) -> float:
    """From a summed loss, so that every token weighs the same."""
    return math.exp(min(loss / tokens, 700))


def paired_interval(
    ours: np.ndarray,
    theirs: np.ndarray,
    counts: np.ndarray,
    score: Callable[[np.ndarray], np.ndarray] = lambda mean: mean,
) -> tuple[float, float]:
    """A 95% bootstrap interval of `score(our mean) - score(their mean)`.

    Each array has one sum a dialogue. Dialogues are resampled, as their turns are not independent.
    """
    generator = np.random.default_rng(0)
    sums = np.stack([ours, theirs, counts]).astype(float)
    draws = (generator.integers(len(counts), size=len(counts)) for _ in range(_RESAMPLES))
    our, their, count = np.array([sums[:, drawn].sum(1) for drawn in draws]).T
    low, high = np.percentile(score(our / count) - score(their / count), [2.5, 97.5])
    return float(low), float(high)
