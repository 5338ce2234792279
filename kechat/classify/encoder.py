"""Sentence embeddings, from any sentence-transformers model."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any
from weakref import WeakKeyDictionary

import torch
import torch.nn.functional as F
from torch import Tensor

from kechat.classify.adapter import Adapter
from kechat.classify.network import MAX_TOKENS, Network, opening
from kechat.errors import UserError
from kechat.models.hub import model_folder

_E5 = re.compile(r"\be5-(small|base|large)")  # trained with a prefix that its files do not record


def open_encoder(name: str) -> Any:
    """A fresh copy of the model's modules, in fp32."""
    folder = model_folder(name)
    from sentence_transformers import SentenceTransformer

    with opening(name, "a sentence encoder"):
        modules = SentenceTransformer(
            str(folder), device="cpu", model_kwargs={"dtype": torch.float32}
        )
    if modules.transformers_model is None:
        raise UserError(f"{name} has no transformer. Choose another sentence encoder.")
    return modules.eval()


class SentenceEncoder(Network):
    def __init__(self, name: str, adapter: Adapter | None = None) -> None:
        self._modules = open_encoder(name)
        transformer = self._modules.transformers_model
        if adapter:
            adapter.merge_into(transformer)
        transformer.config.output_hidden_states = True
        super().__init__(transformer, self._modules.tokenizer)
        self._modules.to(self.device)
        own_prompt = self._modules.prompts.get(self._modules.default_prompt_name, "")
        self._prompt = own_prompt or ("query: " if _E5.search(name) else "")

    def tokens(
        self, texts: Sequence[str], most: int = MAX_TOKENS
    ) -> tuple[list[list[int]], Tensor]:
        """Each text as the model takes it, and whether it was cut."""
        ids, cut = self.fitted(texts, min(most, self.room), self._prompt)
        return [self.framed(row) for row in ids], cut

    def embed(self, texts: Sequence[str], title: str = "") -> tuple[Tensor, Tensor, Tensor]:
        """Each text's embedding, the mean of its inner layers, and whether it was cut.

        Inner layers keep the wording that the last one has learnt to ignore.
        """
        ids, cut = self.tokens(texts)
        both = self.run(ids, self._read, title)
        width = self.model.config.hidden_size
        return both[:, :-width], both[:, -width:], cut

    def _read(self, ids: Tensor) -> Tensor:
        transformer, *after = self._modules
        features = transformer({"input_ids": ids, "attention_mask": torch.ones_like(ids)})
        features["token_embeddings"] = features["token_embeddings"].float()
        for module in after:
            features = module(features)
        layers = features["all_layer_embeddings"]
        quarters = [layers[(len(layers) - 1) * quarter // 4] for quarter in (1, 2, 3)]
        inner = torch.stack([F.normalize(layer.float().mean(1)) for layer in quarters]).mean(0)
        return torch.cat([features["sentence_embedding"], inner], dim=1)


@lru_cache(maxsize=4)
def sentence_encoder(name: str) -> SentenceEncoder:
    """One copy, shared by all the classifiers of a process."""
    return SentenceEncoder(name)


_tuned: WeakKeyDictionary[Adapter, SentenceEncoder] = WeakKeyDictionary()


def tuned_encoder(name: str, adapter: Adapter) -> SentenceEncoder:
    """A copy of its own, which lasts as long as the adapter does."""
    if adapter not in _tuned:
        _tuned[adapter] = SentenceEncoder(name, adapter)
    return _tuned[adapter]
