"""The mathematics of knowledgeable prompt-tuning (Hu et al., 2022).

`logp` is [texts, words]: each label word's log-probability at the mask. `owners` is [words]: the
label that each word stands for.
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

_RARE_SHARE = 0.25
_WEIGHT_DECAY = 0.5
_STEPS = 100


def word_log_probs(piece_logp: Tensor, lengths: Tensor) -> Tensor:
    """A word of several tokens scores the mean of them. Its pieces are adjacent columns."""
    words = torch.arange(len(lengths)).repeat_interleave(lengths)
    return torch.zeros(len(piece_logp), len(lengths)).index_add_(1, words, piece_logp) / lengths


def log_prior(logp: Tensor) -> Tensor:
    """The log of each word's mean probability."""
    return logp.logsumexp(0) - math.log(len(logp))


def frequent(prior: Tensor) -> Tensor:
    """Frequency refinement: the model's guesses about a rare word are noise."""
    return prior >= prior.quantile(_RARE_SHARE)


def relevant(logp: Tensor, owners: Tensor, names: Tensor) -> Tensor:
    """Relevance refinement: a word must rise and fall with its own label's name, most of all.

    `names` is [labels]: the column of each label's name.
    """
    profiles = logp.softmax(0).T  # [words, texts]; a cosine ignores each word's scale
    return (F.normalize(profiles) @ F.normalize(profiles[names]).T).argmax(1) == owners


def calibrate(logp: Tensor, prior: Tensor) -> Tensor:
    """Contextualized calibration: divide by the prior, and renormalise over the label words."""
    return (logp - prior).log_softmax(1)


def even_weights(owners: Tensor) -> Tensor:
    return 1 / owners.bincount()[owners]


def mean_probability(logp: Tensor, owners: Tensor, weights: Tensor) -> Tensor:
    """The log of each label's weighted mean probability [texts, labels]."""
    return mean_log_probability(logp.exp(), owners, weights).clamp(min=1e-30).log()


def mean_log_probability(logp: Tensor, owners: Tensor, weights: Tensor) -> Tensor:
    """Each label's weighted mean log-probability [texts, labels]."""
    return logp.new_zeros(len(logp), int(owners.max()) + 1).index_add(1, owners, logp * weights)


@torch.enable_grad()
def learn_weights(logp: Tensor, owners: Tensor, gold: Tensor) -> tuple[Tensor, float]:
    """Few-shot: a softmax weight for each word within its label, by cross-entropy.

    Also learns how far to trust the words at all, as a factor on the logits. Only labels that
    have examples compete, so that the rest are not trained to lose.
    """
    taught = gold.bincount(minlength=int(owners.max()) + 1) > 0
    free = torch.zeros(len(owners) + 1, requires_grad=True)

    def weights() -> Tensor:
        raw = free[:-1].exp()
        return raw / torch.zeros(len(taught)).index_add(0, owners, raw)[owners]

    optimizer = torch.optim.Adam([free], lr=0.1)
    for _ in range(_STEPS):
        optimizer.zero_grad()
        logits = free[-1].exp() * mean_log_probability(logp, owners, weights())
        loss = F.cross_entropy(logits.masked_fill(~taught, -1e4), gold, reduction="sum")
        (loss + _WEIGHT_DECAY * free.square().sum()).backward()
        optimizer.step()
    return weights().detach(), free[-1].exp().item()
