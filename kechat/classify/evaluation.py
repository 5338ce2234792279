"""Measuring a classifier: accuracy, macro-F1, calibration, abstention and what it confuses."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from itertools import islice
from typing import Any

import numpy as np

from kechat.classify.names import spelling_key
from kechat.classify.prediction import Prediction
from kechat.corpus.labelled import Example
from kechat.errors import UserError
from kechat.progress import log

_EXAMPLE_CHARS = 100
_PAIRS_KEPT = 10
_TEXTS_KEPT = 3
_BINS = 10

Table = tuple[list[str], Sequence[Sequence[object]]]  # a header, and rows


@dataclass(frozen=True)
class LabelResult:
    texts: int
    precision: float
    recall: float
    f1: float

    @classmethod
    def of(cls, true: int, predicted: int, right: int) -> "LabelResult":
        f1 = 2 * right / max(1, true + predicted)
        return cls(true, right / max(1, predicted), right / max(1, true), f1)


@dataclass(frozen=True)
class Confusion:
    label: str
    predicted: str
    count: int
    examples: list[str]


@dataclass(frozen=True)
class OutOfScope:
    texts: int
    refused: float
    auroc: float  # of `in_scope`, between the labelled texts and these


@dataclass(frozen=True)
class Evaluation:
    """Shares run from 0 to 1. Accuracy and F1 count the best label, abstained or not."""

    texts: int
    accuracy: float
    macro_f1: float
    calibration_error: float
    abstained: float
    accuracy_when_answered: float | None
    truncated: float
    out_of_scope: OutOfScope | None
    unknown_labels: list[str]
    labels: dict[str, LabelResult]
    confused: list[Confusion]
    matrix: dict[str, dict[str, int]]  # true label, then predicted label; zeros are left out

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    def figures(self) -> list[tuple[str, str]]:
        """The headline figures, named and written out."""
        shares = {
            "Accuracy": self.accuracy,
            "Macro-F1": self.macro_f1,
            "Calibration error": self.calibration_error,
            "Abstained": self.abstained,
            "Accuracy when answered": self.accuracy_when_answered,
            "Truncated": self.truncated or None,
        }
        rows = [("Texts", f"{self.texts:,}")]
        rows += [(name, f"{share:.1%}") for name, share in shares.items() if share is not None]
        if outside := self.out_of_scope:
            rows.append(("Out of scope: refused", f"{outside.refused:.1%} of {outside.texts:,}"))
            rows.append(("Out of scope: AUROC", f"{outside.auroc:.3f}"))
        return rows

    def worst(self) -> Table:
        rows = [(c.label, c.predicted, c.count, shortened(c.examples[0])) for c in self.confused]
        return ["Label", "Taken for", "Texts", "For example"], rows

    @classmethod
    def of(
        cls, examples: Sequence[Example], labels: Sequence[str], answers: Iterable[Prediction]
    ) -> "Evaluation":
        """Answers past those for the examples are for texts that belong to no label."""
        spelled, unknown = respelled([example.label for example in examples], labels)
        gold, count = [spelled[example.label] for example in examples], len(examples)
        guesses, rows = [], []
        for answer in answers:
            guesses.append(answer.label)
            rows.append((answer.score, answer.in_scope, answer.abstained, answer.truncated))
        score, in_scope, abstained, truncated = np.array(rows).T
        guesses, texts = guesses[:count], map(_shown, examples)
        right = np.array([a == b for a, b in zip(gold, guesses, strict=True)])
        answered = right[abstained[:count] == 0]
        pairs = Counter(zip(gold, guesses, strict=True))
        results = label_results(pairs)
        matrix: dict[str, dict[str, int]] = {name: {} for name in results}
        for (label, guess), times in sorted(pairs.items()):
            matrix[label][guess] = times
        return cls(
            texts=count,
            accuracy=float(right.mean()),
            macro_f1=float(np.mean([result.f1 for result in results.values()])),
            calibration_error=calibration_error(score[:count], right),
            abstained=float(abstained[:count].mean()),
            accuracy_when_answered=float(answered.mean()) if len(answered) else None,
            truncated=float(truncated[:count].mean()),
            out_of_scope=_out_of_scope(in_scope, abstained, count) if len(rows) > count else None,
            unknown_labels=unknown,
            labels=results,
            confused=_most_confused(pairs, list(zip(gold, guesses, texts, strict=True))),
            matrix=matrix,
        )


def respelled(found: Sequence[str], labels: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    """The classifier's spelling of each label that was `found`, and those that it lacks."""
    spellings = {spelling_key(name): name for name in labels} | {name: name for name in labels}
    spelled = {n: spellings.get(n) or spellings.get(spelling_key(n), n) for n in set(found)}
    unknown = sorted(set(spelled.values()) - set(labels))
    if unknown and len(unknown) == len(spelled):
        raise UserError(
            f"None of the texts has one of this classifier's labels: found '{unknown[0]}', "
            f"and expected one such as '{labels[0]}'."
        )
    if unknown:
        shown = ", ".join(unknown[:5]) + (", …" if len(unknown) > 5 else "")
        log.warning("Texts count as wrong where the classifier lacks their label: %s", shown)
    return spelled, unknown


def shortened(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _EXAMPLE_CHARS else f"{line[:_EXAMPLE_CHARS]}…"


def _shown(example: Example) -> str:
    return f"{example.text[slice(*example.span)]}: {example.text}" if example.span else example.text


def label_results(pairs: Counter[tuple[str, str]]) -> dict[str, LabelResult]:
    """For each label that is true or predicted of any text. `pairs` counts (true, predicted)."""
    true: Counter[str] = Counter()
    predicted: Counter[str] = Counter()
    for (label, guess), times in pairs.items():
        true[label] += times
        predicted[guess] += times
    names = sorted(true | predicted)
    return {n: LabelResult.of(true[n], predicted[n], pairs[n, n]) for n in names}


def calibration_error(scores: np.ndarray, right: np.ndarray) -> float:
    """The mean gap between the best score and accuracy, over ten equal ranges of score."""
    bins = np.minimum((scores * _BINS).astype(int), _BINS - 1)
    return float(np.abs(np.bincount(bins, weights=scores - right)).sum() / len(scores))


def _out_of_scope(in_scope: np.ndarray, abstained: np.ndarray, inside: int) -> OutOfScope:
    from sklearn.metrics import roc_auc_score

    auroc = roc_auc_score(np.arange(len(in_scope)) < inside, in_scope)
    return OutOfScope(len(in_scope) - inside, float(abstained[inside:].mean()), float(auroc))


def _most_confused(
    pairs: Counter[tuple[str, str]], rows: Sequence[tuple[str, str, str]]
) -> list[Confusion]:
    wrong = sorted((p for p in pairs if p[0] != p[1]), key=lambda pair: (-pairs[pair], pair))
    return [
        Confusion(
            *pair,
            count=pairs[pair],
            examples=list(islice((row[2] for row in rows if row[:2] == pair), _TEXTS_KEPT)),
        )
        for pair in wrong[:_PAIRS_KEPT]
    ]
