"""A classifier's answer for one text, or for one mention."""

from dataclasses import asdict, dataclass
from typing import Any

_DIGITS = 6


@dataclass(frozen=True, slots=True)
class Prediction:
    label: str  # the best label, abstained or not; "" for a text in which no name was found
    abstained: bool
    scores: dict[str, float]  # every label's probability, best first
    in_scope: float  # the chance that any label fits; for tags and types, that the best one does
    truncated: bool
    labels: list[str] | None = None  # the tags that are on
    mentions: "list[TypedMention] | None" = None

    @property
    def score(self) -> float:
        return self.scores.get(self.label, 0.0)

    def as_json(self) -> dict[str, Any]:
        fields: dict[str, Any] = {
            "label": self.label or None,
            "abstained": self.abstained,
            **({} if self.labels is None else {"labels": self.labels}),
            "scores": {label: round(score, _DIGITS) for label, score in self.scores.items()},
            "in_scope": round(self.in_scope, _DIGITS),
            "truncated": self.truncated,
        }
        if self.mentions is not None:
            fields["mentions"] = [mention.as_json() for mention in self.mentions]
        return fields


@dataclass(frozen=True, slots=True)
class TypedMention:
    text: str
    start: int
    end: int
    label: str
    score: float
    abstained: bool

    def as_json(self) -> dict[str, Any]:
        return asdict(self) | {"score": round(self.score, _DIGITS)}
