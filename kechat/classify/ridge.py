"""The mathematics of the few-shot head: kernel ridge regression on frozen embeddings."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

MAX_SUPPORT = 3_000
WIDTH = 1.5
_RIDGE = 0.05
_NUISANCE_RANK = 64
_NUISANCE_FLOOR = 0.01


def centre_of(views: Sequence[Tensor]) -> Tensor:
    return torch.cat([view.mean(0) for view in views])


def view_weights(shares: Sequence[float], views: int) -> list[float]:
    """A share for each of the first views, and a last one that the rest divide among them."""
    *first, rest = shares
    others = views - len(first)
    weights = [*first, *(rest / others for _ in range(others))]
    return [weight / sum(weights) for weight in weights]


def blend(views: Sequence[Tensor], centre: Tensor, weights: Sequence[float]) -> Tensor:
    """Unit vectors whose dot product is the weighted mean of the centred views' cosines."""
    centres = centre.split([view.shape[1] for view in views])
    parts = zip(views, centres, weights, strict=True)
    return torch.cat([weight**0.5 * F.normalize(view - mean) for view, mean, weight in parts], 1)


def nuisance(residuals: Tensor) -> Tensor:
    """The directions in which texts of one label differ most, each as long as it is to be damped.

    `residuals` is each point less its label's mean.
    """
    # Subspace iteration from a fixed start: the same result each time, at a fraction of an SVD.
    rank = min(_NUISANCE_RANK, *residuals.shape)
    basis = torch.randn(residuals.shape[1], rank, generator=torch.Generator().manual_seed(0))
    for _ in range(6):
        basis = torch.linalg.qr(residuals.T @ (residuals @ basis)).Q
    _, singular, turn = torch.linalg.svd(residuals @ basis, full_matrices=False)
    variance = singular.square() / (len(residuals) + 100)  # a few examples show little
    damping = 1 - (_NUISANCE_FLOOR / (_NUISANCE_FLOOR + variance)).sqrt()
    return damping.sqrt()[:, None] * (turn @ basis.T)


def damp(points: Tensor, directions: Tensor) -> Tensor:
    return F.normalize(points - (points @ directions.T) @ directions)


def kernel(points: Tensor, support: Tensor, width: float = WIDTH) -> Tensor:
    """A Gaussian kernel on unit vectors."""
    return (points @ support.T).sub_(1).mul_(width).exp_()


def solve(points: Tensor, owners: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """Support points and coefficients, so that `kernel(x, support) @ coefficients` fits `targets`.

    Past MAX_SUPPORT, every point is still fitted, on a support drawn evenly from the labels.
    """
    if len(points) <= MAX_SUPPORT:
        gram = kernel(points, points) + _RIDGE * torch.eye(len(points))
        return points, torch.cholesky_solve(targets, torch.linalg.cholesky(gram)).contiguous()
    chance = 1 / owners.bincount()[owners]
    generator = torch.Generator().manual_seed(0)
    support = points[torch.multinomial(chance, MAX_SUPPORT, generator=generator)]
    left = _RIDGE * (kernel(support, support).double() + 1e-3 * torch.eye(MAX_SUPPORT))
    right = torch.zeros(MAX_SUPPORT, targets.shape[1], dtype=torch.double)
    for some, wanted in zip(points.split(4096), targets.split(4096), strict=True):
        features = kernel(some, support).double()
        left += features.T @ features
        right += features.T @ wanted.double()
    return support, torch.linalg.solve(left, right).float().contiguous()
