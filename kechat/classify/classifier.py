"""`Classifier`: fit, predict, evaluate, save and load."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, Self

from kechat.classify import answers, fitted, fitting
from kechat.classify.description import describe
from kechat.classify.evaluation import Evaluation
from kechat.classify.folder import require_writable
from kechat.classify.given import Given
from kechat.classify.network import CHARS_READ
from kechat.classify.prediction import Prediction
from kechat.classify.settings import Settings
from kechat.classify.tags.evaluation import TagEvaluation
from kechat.classify.trial import Trial
from kechat.corpus.labelled import Rows, Span, passage_of, read_texts, text_rows
from kechat.errors import UserError
from kechat.storage import atomic_folder

_FIRST_WINDOW, _WINDOW = 128, 2048  # texts in memory at once
_SAME_MODEL = 0.95  # a cosine; number formats move it by less than 0.01


class Classifier:
    """Gives a text one of the user's labels, or its tags, or types for its names.

    >>> bot = Classifier.fit(labels=["opening_hours", "order_status"])
    >>> bot.predict("where is my parcel?").label
    'order_status'
    """

    def __init__(self, state: fitted.Fitted) -> None:
        self._state = state
        self._models_checked = False

    @classmethod
    def fit(
        cls,
        labels: Rows | None = None,
        train: Rows | None = None,
        unlabelled: Rows | None = None,
        **settings: Any,
    ) -> Self:
        """Each input is a file or its rows. `settings` are the fields of `Settings`."""
        checked = Settings.checked(**settings)
        return cls(fitting.fit(Given.read(labels, train, unlabelled, checked.task), checked))

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        """The models load at the first prediction."""
        return cls(fitted.read(Path(folder).expanduser()))

    def save(self, folder: str | Path, *, overwrite: bool = False) -> None:
        folder = Path(folder).expanduser()
        require_writable(folder, overwrite)
        with atomic_folder(folder) as draft:
            fitted.write(self._state, draft)

    @property
    def task(self) -> str:
        return self._state.task

    @property
    def labels(self) -> list[str]:
        return [label.name for label in self._state.labels]

    @property
    def notes(self) -> list[str]:
        """What the fit chose, in sentences."""
        return list(self._state.notes)

    @property
    def threshold(self) -> float:
        """A text whose `in_scope` is below this is abstained on. A tag is on from this score up."""
        return self._state.threshold

    @threshold.setter
    def threshold(self, value: float) -> None:
        self._state = replace(self._state, threshold=Settings.checked(threshold=value).threshold)

    def describe(self) -> dict[str, Any]:
        """The method, the models, and each label's words with their weights."""
        return describe(self._state)

    def predict(self, text: str) -> Prediction:
        """For the task `entity`, it finds the names in the text and types each."""
        if not isinstance(text, str):
            raise UserError("`predict` takes one text. For several, use `predict_many`.")
        return next(self.predict_many([text]))

    def predict_many(self, texts: Rows) -> Iterator[Prediction]:
        """A prediction for each row of a file or an iterable, in order, as they are read."""
        rest: Iterator[Any]
        if self.task == "entity":
            rest = map(passage_of, text_rows(texts))
        else:  # one character more than the models read, so that they can tell that it was cut
            rest = (text[: CHARS_READ + 1] for text in read_texts(texts))
        answer = answers.for_passages if self.task == "entity" else answers.for_texts
        size = _FIRST_WINDOW
        while window := list(islice(rest, size)):
            self._check_models()
            yield from answer(self._state, window)
            size = _WINDOW

    def type_mentions(self, text: str, spans: Sequence[Span]) -> list[Prediction]:
        """A type for each (start, end) of a text. They go through the model together."""
        if self.task != "entity":
            raise UserError(f"This classifier's task is {self.task}, so it types no mentions.")
        for row in text_rows((text, *span) for span in spans):
            passage_of(row)
        self._check_models()
        return list(answers.for_mentions(self._state, [(text, spans)]))

    def evaluate(
        self, examples: Rows, out_of_scope: Rows | None = None
    ) -> Evaluation | TagEvaluation:
        """Measure on labelled texts, and on texts that belong to no label if there are any."""
        return Trial.read(self.task, examples, out_of_scope).run(self.labels, self.predict_many)

    def _check_models(self) -> None:
        if self._models_checked:
            return
        models = self._state.models
        now, then = fitting.probe(models), self._state.probe
        if now.shape != then.shape or now @ then < _SAME_MODEL:
            raise UserError(
                f"The encoder ({', '.join(models.encoders) or models.masked_lm}) has changed since "
                "this classifier was fitted. Fit it again."
            )
        self._models_checked = True
