"""The mathematics of unsupervised label refinement (Chu et al., 2021), plain and balanced."""

import math
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

MAX_ROUNDS = 100

SHARPNESS = 20.0  # logits for each unit of cosine
PRIOR_WEIGHT = 0.4
_ANCHOR_WEIGHT = 0.25
_BALANCE = 0.9
_SOFT_ROUNDS = 12
_NEIGHBOURS = 5


def cosine_distances(points: Tensor, centroids: Tensor) -> Tensor:
    return 1 - F.normalize(points) @ F.normalize(centroids).T


def squared_distances(points: Tensor, centroids: Tensor) -> Tensor:
    squares = points.square().sum(1, keepdim=True) + centroids.square().sum(1)
    return squares - 2 * points @ centroids.T


def jensen_shannon(points: Tensor, centroids: Tensor) -> Tensor:
    """The divergence of each row of probabilities from each centroid, in nats."""

    def entropy(p: Tensor) -> Tensor:
        return torch.special.entr(p).sum(-1)

    mixed = torch.stack([entropy((points + centroid) / 2) for centroid in centroids], dim=1)
    return mixed - (entropy(points)[:, None] + entropy(centroids)) / 2


def class_means(points: Tensor, owners: Tensor, otherwise: Tensor) -> Tensor:
    """The mean of each class's points. A class without any keeps its row of `otherwise`."""
    counts = owners.bincount(minlength=len(otherwise))[:, None]
    sums = torch.zeros_like(otherwise).index_add_(0, owners, points)
    return torch.where(counts > 0, sums / counts.clamp(min=1), otherwise)


def k_means(
    points: Tensor, start: Tensor, distances: Callable[[Tensor, Tensor], Tensor], anchor: float
) -> Tensor:
    """The centroids of the round with the least total distance.

    Each centroid is its cluster's mean, pulled back to its start by the share `anchor`: a half
    for a dual encoder, and none for a single encoder's scores.
    """
    centroids, best, least, previous = start, start, math.inf, None
    for _ in range(MAX_ROUNDS):
        nearest, owners = distances(points, centroids).min(1)
        if (total := nearest.sum().item()) < least:
            best, least = centroids, total
        if previous is not None and owners.equal(previous):
            break
        previous = owners
        centroids = anchor * start + (1 - anchor) * class_means(points, owners, start)
    return best


def smooth(points: Tensor, logp: Tensor) -> tuple[Tensor, Tensor]:
    """Average each unit vector, and its log-probabilities, with its nearest neighbours'."""
    count = 1 + min(_NEIGHBOURS, len(points) // (4 * logp.shape[1]))
    near = torch.cat([(part @ points.T).topk(count).indices for part in points.split(1024)])
    return F.normalize(F.embedding_bag(near, points)), F.embedding_bag(near, logp)


def balance(logits: Tensor) -> Tensor:
    """Soft assignments, tilted until the labels have nearly equal shares (Sinkhorn's method)."""
    odds = logits.softmax(1).clamp(min=1e-12)
    tilt = torch.ones(logits.shape[1])
    for _ in range(10):
        shares = tilt * ((1 / (odds @ tilt)) @ odds) * len(tilt) / len(odds)
        tilt = (tilt / shares) ** _BALANCE
    return F.normalize(odds * tilt, p=1)


def balanced_k_means(points: Tensor, logp: Tensor, anchors: Tensor) -> tuple[Tensor, Tensor]:
    """Unit centroids and each point's label, from soft clusters of like size.

    Plain k-means lets a label with a broad name swallow its neighbours. `logp` is what the
    classifier thought before; it starts the clusters and keeps a say in them.
    """
    logits = logp
    for _ in range(_SOFT_ROUNDS):
        means = F.normalize(balance(logits), p=1, dim=0).T @ points
        centroids = F.normalize(_ANCHOR_WEIGHT * anchors + (1 - _ANCHOR_WEIGHT) * means)
        logits = SHARPNESS * points @ centroids.T + PRIOR_WEIGHT * logp
    return centroids, logits.argmax(1)
