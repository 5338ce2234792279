"""What a method fits on: the user's labels and texts, ready for the models to read."""

from dataclasses import dataclass, field, replace

import torch
from torch import Tensor

from kechat.classify.adapter import Adapter
from kechat.classify.cloze import masked_lm
from kechat.classify.coverage import least_texts
from kechat.classify.given import Given
from kechat.classify.label_words import LabelWords, label_words
from kechat.classify.names import phrases
from kechat.classify.reading import Models, Reading, Selection
from kechat.classify.settings import Settings
from kechat.classify.stages import Stage
from kechat.corpus.labelled import Label


@dataclass(frozen=True)
class Material:
    settings: Settings
    labels: tuple[Label, ...]  # the user's, then any augmented categories
    phrases: Reading  # each label's name, description and words
    phrase_owners: Tensor
    examples: Reading
    gold: Tensor
    unlabelled: tuple[str, ...]
    adapter: Adapter | None = None  # the first encoder's, if it was tuned on the examples
    # Shared with every copy that `with_examples` makes.
    _pools: dict[int, Reading] = field(default_factory=dict)
    _words: list[LabelWords] = field(default_factory=list)

    @classmethod
    def of(cls, given: Given, settings: Settings, models: Models) -> "Material":
        labels = (*given.labels, *map(Label, sorted(set(settings.augment))))
        said = [(phrase, place) for place, label in enumerate(labels) for phrase in phrases(label)]
        return cls(
            settings,
            labels,
            Reading([phrase for phrase, _ in said], models),
            torch.tensor([place for _, place in said]),
            Reading([example.text for example in given.examples], models, "Reading examples"),
            torch.tensor(given.gold, dtype=torch.long),
            tuple(passage.text for passage in given.unlabelled),
        )

    @property
    def columns(self) -> int:
        return len(self.labels)

    @property
    def real_labels(self) -> int:
        return len(self.labels) - len(set(self.settings.augment))

    def with_examples(self, rows: Tensor) -> "Material":
        return replace(self, examples=Selection(self.examples, rows), gold=self.gold[rows])

    def pool(self, most: int) -> Reading:
        """A fair sample of the unlabelled texts: `most` of them, or as many as the labels need."""
        texts = self.unlabelled[: max(most, least_texts(self.columns))]
        reading = Reading(texts, self.phrases.models, "Reading unlabelled texts")
        return self._pools.setdefault(len(texts), reading)

    def words(self) -> list[LabelWords]:
        if not self._words:
            model, sentiment = (
                masked_lm(self.phrases.models.masked_lm),
                self.settings.task == "sentiment",
            )
            self._words.extend(
                label_words(self.labels, model, sentiment=sentiment, expand=self.settings.expand)
            )
        return self._words

    def anchors(self, phrases: Tensor, examples: Tensor | None) -> Tensor:
        """For each label, the mean of its phrases' vectors and any examples'."""
        points = phrases if examples is None else torch.cat([phrases, examples])
        owners = torch.cat([self.phrase_owners, self.gold])[: len(points)]
        sums = torch.zeros(self.columns, points.shape[1]).index_add_(0, owners, points)
        return sums / owners.bincount()[:, None]


@dataclass(frozen=True)
class Fit:
    """A method's stages, and a sentence for the user on each choice that it made."""

    stages: tuple[Stage, ...] = ()
    notes: tuple[str, ...] = ()
    augmented: tuple[str, ...] = ()  # the names of any columns that it adds after the labels'

    def __add__(self, other: "Fit") -> "Fit":
        return Fit(
            self.stages + other.stages, self.notes + other.notes, self.augmented + other.augmented
        )
