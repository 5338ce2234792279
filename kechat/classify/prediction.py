"""A classifier's answer for one text."""

from dataclasses import dataclass
from typing import Any

_DIGITS = 6


@dataclass(frozen=True, slots=True)
class Prediction:
    label: str  # the best label, abstained or not
    abstained: bool
    scores: dict[str, float]  # every label's probability, best first
    in_scope: float  # the chance that the text belongs to any of the labels
    truncated: bool

    @property
    def score(self) -> float:
        return self.scores[self.label]

    def as_json(self) -> dict[str, Any]:
        return {
            "label": self.label,
            "abstained": self.abstained,
            "scores": {label: round(score, _DIGITS) for label, score in self.scores.items()},
            "in_scope": round(self.in_scope, _DIGITS),
            "truncated": self.truncated,
        }
