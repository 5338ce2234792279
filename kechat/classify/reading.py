"""Some texts, and what the models make of them. Each model reads them once, when first asked."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from kechat.classify.adapter import Adapter
from kechat.classify.cloze import MaskedLM, masked_lm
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
        self.texts, self.models, self.title = texts, models, title
        self.truncated = torch.zeros(len(texts), dtype=torch.bool)
        self._embeddings: dict[tuple[str, Adapter | None], tuple[Tensor, Tensor]] = {}
        self._fills: dict[tuple[str, Adapter | None], tuple[dict[int, int], Tensor]] = {}
        self._entailments: dict[tuple[str, ...], Tensor] = {}

    def __len__(self) -> int:
        return len(self.texts)

    def _embedded(self, name: str, adapter: Adapter | None = None) -> tuple[Tensor, Tensor]:
        if (name, adapter) not in self._embeddings:
            embeddings, inner, cut = sentence_encoder(name, adapter).embed(self.texts, self.title)
            self._embeddings[name, adapter] = embeddings, inner
            self.truncated |= cut
        return self._embeddings[name, adapter]

    def embeddings(self) -> Tensor:
        """The first encoder's, as it gives them."""
        return self._embedded(self.models.encoders[0])[0]

    def views(self, adapter: Adapter | None = None) -> list[Tensor]:
        """Unit vectors: the first encoder's embeddings, its inner layers, then each other's.

        `adapter` changes the first encoder.
        """
        first, *others = self.models.encoders
        views = *self._embedded(first, adapter), *(self._embedded(name)[0] for name in others)
        return [F.normalize(view) for view in views]

    def fills(self, template: str, tokens: Sequence[int], adapter: Adapter | None = None) -> Tensor:
        """Log-probabilities at the mask [texts, tokens]. `adapter` changes the masked LM."""
        key = template, adapter
        if key not in self._fills or not self._fills[key][0].keys() >= set(tokens):
            distinct = list(dict.fromkeys(tokens))
            values, cut = self._fill(masked_lm(self.models.masked_lm, adapter), template, distinct)
            self._fills[key] = {token: i for i, token in enumerate(distinct)}, values
            self.truncated |= cut
        columns, values = self._fills[key]
        return values[:, [columns[token] for token in tokens]]

    def _fill(self, model: MaskedLM, template: str, tokens: list[int]) -> tuple[Tensor, Tensor]:
        return model.fill(template, self.texts, tokens, self.title)

    def entailments(self, hypotheses: Sequence[str]) -> Tensor:
        key = tuple(hypotheses)
        if key not in self._entailments:
            model = cross_encoder(self.models.nli_model)
            self._entailments[key], cut = model.entail(self.texts, key, self.title)
            self.truncated |= cut
        return self._entailments[key]


class Selection(Reading):
    """Some rows of another reading. What the models read is shared with it."""

    def __init__(self, whole: Reading, rows: Tensor) -> None:
        super().__init__([whole.texts[row] for row in rows.tolist()], whole.models)
        self._whole, self._rows = whole, rows

    def _embedded(self, name: str, adapter: Adapter | None = None) -> tuple[Tensor, Tensor]:
        embeddings, inner = self._whole._embedded(name, adapter)
        return embeddings[self._rows], inner[self._rows]

    def fills(self, template: str, tokens: Sequence[int], adapter: Adapter | None = None) -> Tensor:
        return self._whole.fills(template, tokens, adapter)[self._rows]

    def entailments(self, hypotheses: Sequence[str]) -> Tensor:
        return self._whole.entailments(hypotheses)[self._rows]
