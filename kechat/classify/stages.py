"""A fitted classifier is a chain of stages. Each takes the logits so far, and gives new ones.

Stages are saved field by field. A saved field keeps its name and meaning in every later release,
so a change in what a stage computes is a new kind of stage.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Protocol

import torch
import torch.nn.functional as F
from torch import Tensor

from kechat.classify import kpt, ridge, ulr
from kechat.classify.adapter import Adapter
from kechat.classify.reading import Reading


class Stage(Protocol):
    def __call__(self, reading: Reading, logits: Tensor) -> Tensor: ...


@dataclass(frozen=True, eq=False)
class Similarity:
    """Adds the cosine of a text with each label, in the blend of the encoders' views."""

    centre: Tensor  # [width]
    view_weights: list[float]
    targets: Tensor  # [labels, width]
    scale: float

    def __call__(self, reading: Reading, logits: Tensor) -> Tensor:
        points = ridge.blend(reading.views(), self.centre, self.view_weights)
        return logits + self.scale * points @ self.targets.T


@dataclass(frozen=True, eq=False)
class KernelHead:
    """Adds a text's nearness to each label, corrected by regression on the examples."""

    adapter: Adapter | None
    centre: Tensor
    view_weights: list[float]
    nuisance: Tensor  # [rank, width]
    targets: Tensor  # [labels, width]
    support: Tensor  # [points, width]
    coefficients: Tensor  # [points, labels]
    offsets: Tensor  # [labels]
    width: float
    scale: float

    def __call__(self, reading: Reading, logits: Tensor) -> Tensor:
        return logits + self.scores(reading.views(self.adapter))

    def scores(self, views: Sequence[Tensor]) -> Tensor:
        points = ridge.damp(ridge.blend(views, self.centre, self.view_weights), self.nuisance)
        correction = ridge.kernel(points, self.support, self.width) @ self.coefficients
        return self.scale * (points @ self.targets.T + correction + self.offsets)


@dataclass(frozen=True, eq=False)
class Verbalizer:
    """Adds how well each label's words fill a template's mask."""

    template: str
    words: list[str]
    pieces: list[list[int]]  # each word's token ids
    owners: Tensor  # [words]
    log_prior: Tensor  # [words]
    weights: Tensor  # [words]
    average: Literal["probability", "log_probability"]
    scale: float
    adapter: Adapter | None = None  # the masked LM's, if it was tuned

    @cached_property
    def layout(self) -> tuple[list[int], Tensor]:
        """All the words' tokens, and how many each word has."""
        tokens = [token for word in self.pieces for token in word]
        return tokens, torch.tensor([len(word) for word in self.pieces])

    def log_probs(self, reading: Reading) -> Tensor:
        """Each word's, before calibration [texts, words]."""
        tokens, lengths = self.layout
        return kpt.word_log_probs(reading.fills(self.template, tokens, self.adapter), lengths)

    def __call__(self, reading: Reading, logits: Tensor) -> Tensor:
        return logits + self.scores(self.log_probs(reading))

    def scores(self, log_probs: Tensor) -> Tensor:
        logp = kpt.calibrate(log_probs, self.log_prior)
        mean = kpt.mean_probability if self.average == "probability" else kpt.mean_log_probability
        return self.scale * mean(logp, self.owners, self.weights)


@dataclass(frozen=True, eq=False)
class Entailment:
    """Adds a cross-encoder's logit that the text entails each label's hypothesis."""

    hypotheses: list[str]

    def __call__(self, reading: Reading, logits: Tensor) -> Tensor:
        return logits + reading.entailments(self.hypotheses)


@dataclass(frozen=True, eq=False)
class Centroids:
    """Gives the nearness to ULR's centroids, of a text's embedding or of its scores so far."""

    metric: Literal["cosine", "l2", "jensen_shannon"]
    centroids: Tensor  # [labels, width or labels]
    scale: float

    def __call__(self, reading: Reading, logits: Tensor) -> Tensor:
        points = logits.softmax(1) if self.metric == "jensen_shannon" else reading.embeddings()
        return -self.scale * DISTANCES[self.metric](points, self.centroids)


@dataclass(frozen=True, eq=False)
class Clusters:
    """Balanced ULR's centroids. They decide among `columns`, together with the scores so far."""

    centre: Tensor
    view_weights: list[float]
    columns: Tensor
    centroids: Tensor  # [columns, width]
    scale: float
    prior_weight: float

    def __call__(self, reading: Reading, logits: Tensor) -> Tensor:
        points = ridge.blend(reading.views(), self.centre, self.view_weights)
        prior = self.prior_weight * logits[:, self.columns]
        return redecide(logits, self.columns, self.scale * points @ self.centroids.T + prior)


DISTANCES = {
    "cosine": ulr.cosine_distances,
    "l2": ulr.squared_distances,
    "jensen_shannon": ulr.jensen_shannon,
}


def redecide(logits: Tensor, columns: Tensor, among: Tensor) -> Tensor:
    """Share out anew, by the logits `among`, the probability that `columns` have together."""
    logp = F.log_softmax(logits, 1)
    together = logp[:, columns].logsumexp(1, keepdim=True)
    return logp.index_copy(1, columns, among.log_softmax(1) + together)


def run(stages: Sequence[Stage], reading: Reading, columns: int) -> Tensor:
    logits = torch.zeros(len(reading), columns)
    for stage in stages:
        logits = stage(reading, logits)
    return logits
