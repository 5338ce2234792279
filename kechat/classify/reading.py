"""Some texts, and what the models make of them. Each model reads them once, when first asked."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from kechat.classify.cloze import masked_lm
from kechat.classify.encoder import sentence_encoder
from kechat.classify.entailment import cross_encoder


@dataclass(frozen=True)
class Models:
    """Hub names or folders."""

    encoders: list[str]
    masked_lm: str
    nli_model: str


class Reading:
    def __init__(self, texts: Sequence[str], models: Models, title: str = "") -> None:
        """With a `title`, a progress bar shows while a model reads."""
        self.texts, self.models, self._title = texts, models, title
        self.truncated = torch.zeros(len(texts), dtype=torch.bool)
        self._embeddings: dict[str, tuple[Tensor, Tensor]] = {}
        self._fills: dict[str, tuple[dict[int, int], Tensor]] = {}
        self._entailments: dict[tuple[str, ...], Tensor] = {}

    def __len__(self) -> int:
        return len(self.texts)

    def _embedded(self, name: str) -> tuple[Tensor, Tensor]:
        if name not in self._embeddings:
            embeddings, inner, cut = sentence_encoder(name).embed(self.texts, self._title)
            self._embeddings[name] = embeddings, inner
            self.truncated |= cut
        return self._embeddings[name]

    def embeddings(self) -> Tensor:
        """The first encoder's, as it gives them."""
        return self._embedded(self.models.encoders[0])[0]

    def views(self) -> list[Tensor]:
        """Unit vectors: the first encoder's embeddings, its inner layers, then each other's."""
        first, *others = map(self._embedded, self.models.encoders)
        return [F.normalize(view) for view in (*first, *(other[0] for other in others))]

    def fills(self, template: str, tokens: Sequence[int]) -> Tensor:
        """Log-probabilities at the mask [texts, tokens]."""
        if template not in self._fills or not self._fills[template][0].keys() >= set(tokens):
            distinct = list(dict.fromkeys(tokens))
            model = masked_lm(self.models.masked_lm)
            values, cut = model.fill(template, self.texts, distinct, self._title)
            self._fills[template] = {token: i for i, token in enumerate(distinct)}, values
            self.truncated |= cut
        columns, values = self._fills[template]
        return values[:, [columns[token] for token in tokens]]

    def entailments(self, hypotheses: Sequence[str]) -> Tensor:
        key = tuple(hypotheses)
        if key not in self._entailments:
            model = cross_encoder(self.models.nli_model)
            self._entailments[key], cut = model.entail(self.texts, key, self._title)
            self.truncated |= cut
        return self._entailments[key]


class Selection(Reading):
    """Some rows of another reading. What the models read is shared with it."""

    def __init__(self, whole: Reading, rows: Tensor) -> None:
        super().__init__([whole.texts[row] for row in rows.tolist()], whole.models)
        self._whole, self._rows = whole, rows

    def _embedded(self, name: str) -> tuple[Tensor, Tensor]:
        embeddings, inner = self._whole._embedded(name)
        return embeddings[self._rows], inner[self._rows]

    def fills(self, template: str, tokens: Sequence[int]) -> Tensor:
        return self._whole.fills(template, tokens)[self._rows]

    def entailments(self, hypotheses: Sequence[str]) -> Tensor:
        return self._whole.entailments(hypotheses)[self._rows]
