"""Tagged texts as a model is trained on them, and the threshold that held-back ones give."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from kechat.classify.descent import schedule
from kechat.classify.given import Given
from kechat.classify.names import phrases

_EPOCHS = 6
_LEAST_STEPS, _MOST_EPOCHS = 40, 15
_BATCH_TOKENS = 4096
USUAL_THRESHOLD = 0.35
_USUAL_IS_WORTH = 50  # in held-back tags


@dataclass(frozen=True)
class Lessons:
    texts: list[str]
    truth: Tensor  # [texts, tags]: 1 where the text has the tag

    @classmethod
    def of_examples(cls, given: Given) -> "Lessons":
        """Rows with the same text pool their tags."""
        texts = sorted({example.text for example in given.examples})
        rows = {text: row for row, text in enumerate(texts)}
        columns = {label.name: column for column, label in enumerate(given.labels)}
        truth = torch.zeros(len(texts), len(columns))
        for example in given.examples:
            if example.label:
                truth[rows[example.text], columns[example.label]] = 1
        return cls(texts, truth)

    @classmethod
    def of_names(cls, given: Given) -> "Lessons":
        """A tag's name is an example of it. So is its description, if it has no other."""
        taught = {example.label for example in given.examples}
        said = [
            (phrase, column)
            for column, label in enumerate(given.labels)
            for phrase in phrases(label)[: 1 if label.name in taught else None]
        ]
        columns = torch.tensor([column for _, column in said])
        return cls([phrase for phrase, _ in said], F.one_hot(columns).float())

    def __add__(self, other: "Lessons") -> "Lessons":
        return Lessons(self.texts + other.texts, torch.cat([self.truth, other.truth]))

    def take(self, rows: Tensor) -> "Lessons":
        return Lessons([self.texts[row] for row in rows.tolist()], self.truth[rows])

    def batches(self, ids: Sequence[Sequence[int]], most_tokens: int) -> list[list[int]]:
        lengths = [len(row) for row in ids]
        size = max(1, min(16 if len(ids) < 2000 else 32, _BATCH_TOKENS // max(lengths)))
        epochs = min(_MOST_EPOCHS, max(_EPOCHS, math.ceil(_LEAST_STEPS * size / len(ids))))
        return schedule(lengths, range(len(ids)), size=size, epochs=epochs, most_tokens=most_tokens)


def tag_loss(logits: Tensor, truth: Tensor, counted: Tensor | None = None) -> Tensor:
    """Summed over the tags that are `counted`, and averaged over the texts."""
    return F.binary_cross_entropy_with_logits(logits, truth, counted, reduction="sum") / len(truth)


def best_threshold(scores: Tensor, truth: Tensor) -> float:
    """The score with the best micro-F1, drawn toward the usual one where the tags are few."""
    candidates = torch.linspace(0.05, 0.95, 37)
    on = scores.flatten() >= candidates[:, None]
    f1 = 2 * (on * truth.flatten()).sum(1) / (on.sum(1) + truth.sum()).clamp(min=1)
    best = candidates[f1 >= f1.max() - 0.005].mean().item()  # the middle of a flat top
    trust = truth.sum().item() / (truth.sum().item() + _USUAL_IS_WORTH)
    return round(trust * best + (1 - trust) * USUAL_THRESHOLD, 3)
