"""From logits to calibrated scores, and to the chance that a text belongs to any label at all."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor


@dataclass(frozen=True, eq=False)
class Scope:
    """Saved field by field, as the stages are."""

    sharpness: float  # the inverse of the softmax temperature
    prototypes: Tensor  # [labels, width], unit vectors of the first encoder
    background: float  # that encoder's cosine between unrelated texts
    boundaries: Tensor  # [labels]: the evidence at which a text is as likely out of scope as in
    certainty_weight: float
    width: float

    def margin(self, embeddings: Tensor, logits: Tensor) -> Tensor:
        """How far each text is inside the boundary: it is near a label, and one label wins."""
        cosines = F.normalize(embeddings) @ self.prototypes.T
        nearness = (cosines - self.background) / (1 - self.background)
        labels = len(self.prototypes)
        best = (self.sharpness * logits[:, :labels]).softmax(1).amax(1)
        certainty = (labels * best - 1) / (labels - 1)
        return (nearness - self.boundaries).amax(1) + self.certainty_weight * certainty

    def __call__(self, embeddings: Tensor, logits: Tensor, blank: Tensor) -> tuple[Tensor, Tensor]:
        """Scores [texts, labels], and the chance that each text is in scope.

        As far as a text is out of scope, nothing favours any label, so its scores level out.
        """
        labels = len(self.prototypes)
        scaled = self.sharpness * logits
        in_scope = torch.sigmoid(self.margin(embeddings, logits) / self.width) * ~blank
        if logits.shape[1] > labels:  # the best augmented category against the best label
            in_scope *= torch.sigmoid(scaled[:, :labels].amax(1) - scaled[:, labels:].amax(1))
        share = in_scope[:, None]
        return share * scaled[:, :labels].softmax(1) + (1 - share) / labels, in_scope
