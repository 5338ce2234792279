"""`Classifier`: fit, predict, evaluate, save and load."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, Self

import torch

from kechat.classify import fitted, fitting
from kechat.classify.description import describe
from kechat.classify.evaluation import Evaluation, Trial
from kechat.classify.folder import require_writable
from kechat.classify.given import Given
from kechat.classify.network import CHARS_READ
from kechat.classify.prediction import Prediction
from kechat.classify.reading import Reading
from kechat.classify.settings import Settings
from kechat.classify.stages import run
from kechat.corpus.labelled import Rows, read_texts
from kechat.corpus.rows import clean_text
from kechat.errors import UserError
from kechat.storage import atomic_folder

_FIRST_WINDOW, _WINDOW = 128, 2048  # texts in memory at once
_SAME_MODEL = 0.95  # a cosine; number formats move it by less than 0.01


class Classifier:
    """Gives a text one of the user's labels, or says that none fits.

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
        return cls(fitting.fit(Given.read(labels, train, unlabelled), checked))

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
    def labels(self) -> list[str]:
        return [label.name for label in self._state.labels]

    @property
    def notes(self) -> list[str]:
        """What the fit chose, in sentences."""
        return list(self._state.notes)

    @property
    def threshold(self) -> float:
        """A text whose `in_scope` is below this is abstained on."""
        return self._state.threshold

    @threshold.setter
    def threshold(self, value: float) -> None:
        self._state = replace(self._state, threshold=Settings.checked(threshold=value).threshold)

    def describe(self) -> dict[str, Any]:
        """The method, the models, and each label's words with their weights."""
        return describe(self._state)

    def predict(self, text: str) -> Prediction:
        if not isinstance(text, str):
            raise UserError("`predict` takes one text. For several, use `predict_many`.")
        return self._predict([clean_text(text)])[0]

    def predict_many(self, texts: Rows) -> Iterator[Prediction]:
        """A prediction for each row of a file or an iterable, in order, as they are read."""
        # One character more than the models read, so that they can tell that a text was cut.
        rest, size = (text[: CHARS_READ + 1] for text in read_texts(texts)), _FIRST_WINDOW
        while window := list(islice(rest, size)):
            yield from self._predict(window)
            size = _WINDOW

    def evaluate(self, examples: Rows, out_of_scope: Rows | None = None) -> Evaluation:
        """Measure on labelled texts, and on texts that belong to no label if there are any."""
        return Trial.read(examples, out_of_scope).run(self.labels, self.predict_many)

    @torch.no_grad()
    def _predict(self, texts: Sequence[str]) -> list[Prediction]:
        self._check_models()
        state, names = self._state, self.labels
        distinct = list(dict.fromkeys(texts))
        reading = Reading(distinct, state.models)
        logits = run(state.stages, reading, len(names) + len(state.augmented))
        blank = torch.tensor([not text for text in distinct])
        scores, in_scope = state.scope(reading.embeddings(), logits, blank)
        # By logit, since far out of scope the scores themselves are too level to rank.
        order = logits[:, : len(names)].argsort(dim=1, descending=True, stable=True)
        rows = zip(
            order.tolist(),
            scores.gather(1, order).tolist(),
            in_scope.tolist(),
            reading.truncated.tolist(),
            strict=True,
        )
        answers = {}
        for text, (places, values, chance, cut) in zip(distinct, rows, strict=True):
            ranked = {names[place]: value for place, value in zip(places, values, strict=True)}
            answers[text] = Prediction(
                names[places[0]], chance < state.threshold, ranked, chance, cut
            )
        return [answers[text] for text in texts]

    def _check_models(self) -> None:
        if self._models_checked:
            return
        now, then = fitting.probe(self._state.models), self._state.probe
        if now.shape != then.shape or now @ then < _SAME_MODEL:
            raise UserError(
                f"The encoder ({', '.join(self._state.models.encoders)}) has changed since this "
                "classifier was fitted. Fit it again."
            )
        self._models_checked = True
