"""Which labels the unlabelled texts can refine.

Clustering finds as many groups as there are labels, whether or not the texts hold them all. Given
nothing but sport, it would teach the label "business" to mean golf. So a label counts as present
only if the classifier, as it was before refinement, also prefers it for that label's cluster.
"""

from collections.abc import Callable
from typing import TypeVar

import torch
from torch import Tensor

Refined = TypeVar("Refined")

_LEAST_MEMBERS = 3
_LEAST_PRESENT = 2 / 3
_ATTEMPTS = 4


def least_texts(labels: int) -> int:
    return max(50, 5 * labels)


def present(before: Tensor, owners: Tensor) -> Tensor:
    """For each label, whether its cluster votes for it. `before` is probabilities."""
    labels = before.shape[1]
    votes = torch.zeros(labels, labels).index_add_(0, owners, before)
    large = owners.bincount(minlength=labels) >= _LEAST_MEMBERS
    return large & (votes.argmax(1) == torch.arange(labels))


def refine_present(
    before: Tensor, refine: Callable[[Tensor], tuple[Refined, Tensor]], labels: int
) -> tuple[Refined, Tensor] | None:
    """Refine the labels that the texts hold. Gives the result and those labels, or None.

    `refine(columns)` gives its result and each text's place among `columns`. Columns of `before`
    past the first `labels` are augmented categories, which need not be present.
    """
    columns = torch.arange(before.shape[1])
    # Among many labels, a few that lose their vote are more likely badly named than absent.
    allowance = max(0, labels // 5 - 1)
    for _ in range(_ATTEMPTS):
        refined, places = refine(columns)
        kept = present(before, columns[places])[columns] | (columns >= labels)
        if (~kept).sum() <= allowance:
            return refined, columns
        columns, allowance = columns[kept], 0
        if (columns < labels).sum() < max(2, _LEAST_PRESENT * labels):
            break
    return None
