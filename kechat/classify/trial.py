"""The rows to measure a classifier on, read and checked before any model loads."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from kechat.classify.evaluation import Evaluation
from kechat.classify.prediction import Prediction
from kechat.classify.tags.evaluation import TagEvaluation
from kechat.corpus.labelled import Rows, example_rows, mention_rows, read_texts, tagged_rows
from kechat.errors import UserError
from kechat.progress import progress_bar

MAX_ROWS = 1_000_000

Predict = Callable[[Rows], Iterator[Prediction]]


@dataclass(frozen=True)
class Trial:
    task: str
    examples: list[Any]  # of `Tagged` for tags, else of `Example`
    outside: list[str]

    @classmethod
    def read(cls, task: str, examples: Rows, out_of_scope: Rows | None = None) -> "Trial":
        readers: dict[str, Any] = {"tags": tagged_rows, "entity": mention_rows}
        if out_of_scope is not None and task in readers:
            raise UserError("--out-of-scope is for intents, topics and sentiment. Leave it out.")
        rows = readers.get(task, example_rows)(examples)
        outside = [] if out_of_scope is None else _all(read_texts(out_of_scope), out_of_scope)
        return cls(task, _all((example for _, example in rows), examples), outside)

    def run(self, labels: Sequence[str], predict: Predict) -> Evaluation | TagEvaluation:
        if self.task == "tags":
            texts = [example.text for example in self.examples]
            return TagEvaluation.of(self.examples, labels, _answers(predict, texts))
        answers = _answers(predict, [*self.examples, *self.outside])
        return Evaluation.of(self.examples, labels, answers)


def _answers(predict: Predict, rows: Sequence[Any]) -> Iterator[Prediction]:
    with progress_bar("Classifying", len(rows)) as advance:
        for answer in predict(rows):
            advance()
            yield answer


def _all(items: Iterable[Any], source: Rows) -> list[Any]:
    found = list(islice(items, MAX_ROWS + 1))
    where = source if isinstance(source, str | Path) else "the list"
    if not found:
        raise UserError(f"Found no texts in {where}.")
    if len(found) > MAX_ROWS:
        raise UserError(f"{where} has more than {MAX_ROWS:,} rows. Measure on a sample of them.")
    return found
