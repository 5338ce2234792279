"""Which labels the unlabelled texts can refine.

Clustering finds as many groups as there are labels, whether or not the texts hold them all. Given
nothing but sport, it would teach the label "business" to mean golf. So a label counts as present
only if the classifier, as it was before refinement, also prefers it for that label's cluster.
"""

from collections.abc import Callable

import torch
from torch import Tensor

_LEAST_MEMBERS = 3
_LEAST_PRESENT = 2 / 3
_CLEAR_WIN = 1.4
_ATTEMPTS = 4


def least_texts(labels: int) -> int:
    return max(50, 5 * labels)


def present(before: Tensor, owners: Tensor, lead: float = 1.0) -> Tensor:
    """For each label, whether its cluster gives it `lead` times the votes of any other.

    `before` is each text's probabilities, and `owners` its cluster.
    """
    labels = before.shape[1]
    votes = torch.zeros(labels, labels).index_add_(0, owners, before)
    rivals = (votes - votes.diag().diag()).amax(1)
    return (owners.bincount(minlength=labels) >= _LEAST_MEMBERS) & (votes.diag() >= lead * rivals)


def enough(found: int, labels: int) -> bool:
    return found >= max(2, _LEAST_PRESENT * labels)


def cluster_present(
    before: Tensor, cluster: Callable[[Tensor], tuple[Tensor, Tensor]]
) -> tuple[Tensor, Tensor] | None:
    """The labels that the texts hold, and their centroids; or None if those are too few.

    `cluster(columns)` gives those labels' centroids, and each text's place among them.
    """
    labels = before.shape[1]
    columns = torch.arange(labels)
    # Among many labels, a few that lose their vote are more likely badly named than absent.
    # Among few, one wrong cluster spoils much, so each must win clearly.
    allowance = max(0, labels // 5 - 1)
    lead = 1.0 if allowance else _CLEAR_WIN
    for _ in range(_ATTEMPTS):
        centroids, places = cluster(columns)
        kept = present(before, columns[places], lead)[columns]
        if (~kept).sum() <= allowance:
            return columns, centroids
        columns, allowance = columns[kept], 0
        if not enough(len(columns), labels):
            break
    return None
