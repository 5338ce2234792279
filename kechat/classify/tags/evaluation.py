"""Measuring tags: micro-F1, macro-F1, and the tags that go wrong most."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from statistics import fmean
from typing import Any

from kechat.classify.evaluation import LabelResult, Table, respelled, shortened
from kechat.classify.prediction import Prediction
from kechat.corpus.labelled import Tagged

_TAGS_SHOWN = 10


@dataclass(frozen=True)
class Mistakes:
    label: str
    missed: int
    added: int  # given to texts that do not have it
    example: str


@dataclass(frozen=True)
class TagEvaluation:
    """Shares run from 0 to 1."""

    texts: int
    micro_f1: float
    macro_f1: float
    precision: float
    recall: float
    exact: float  # texts whose tags were all right
    truncated: float
    unknown_labels: list[str]
    labels: dict[str, LabelResult]
    mistakes: list[Mistakes]

    @classmethod
    def of(
        cls, rows: Sequence[Tagged], labels: Sequence[str], answers: Iterable[Prediction]
    ) -> "TagEvaluation":
        spelled, unknown = respelled([tag for row in rows for tag in row.labels], labels)
        true, said, right = Counter[str](), Counter[str](), Counter[str]()
        examples: dict[str, str] = {}
        exact = cut = 0
        for row, answer in zip(rows, answers, strict=True):
            wanted, given = {spelled[tag] for tag in row.labels}, set(answer.labels or ())
            true.update(wanted)
            said.update(given)
            right.update(wanted & given)
            examples = dict.fromkeys(wanted ^ given, row.text) | examples
            exact, cut = exact + (wanted == given), cut + answer.truncated
        results = {t: LabelResult.of(true[t], said[t], right[t]) for t in sorted(true | said)}
        whole = LabelResult.of(true.total(), said.total(), right.total())
        wrong = [
            Mistakes(t, true[t] - right[t], said[t] - right[t], x) for t, x in examples.items()
        ]
        return cls(
            texts=len(rows),
            micro_f1=whole.f1,
            macro_f1=fmean([result.f1 for result in results.values()] or [0]),
            precision=whole.precision,
            recall=whole.recall,
            exact=exact / len(rows),
            truncated=cut / len(rows),
            unknown_labels=unknown,
            labels=results,
            mistakes=sorted(wrong, key=lambda m: (-m.missed - m.added, m.label))[:_TAGS_SHOWN],
        )

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    def figures(self) -> list[tuple[str, str]]:
        """The headline figures, named and written out."""
        shares = {
            "Micro-F1": self.micro_f1,
            "Macro-F1": self.macro_f1,
            "Precision": self.precision,
            "Recall": self.recall,
            "All tags right": self.exact,
        } | ({"Truncated": self.truncated} if self.truncated else {})
        return [("Texts", f"{self.texts:,}"), *((k, f"{v:.1%}") for k, v in shares.items())]

    def worst(self) -> Table:
        rows = [(m.label, m.missed, m.added, shortened(m.example)) for m in self.mistakes]
        return ["Tag", "Missed", "Wrongly given", "For example"], rows
