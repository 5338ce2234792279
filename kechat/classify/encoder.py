"""Sentence embeddings, from any sentence-transformers model."""

import re
from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from kechat.classify.adapter import Adapter, Copies
from kechat.classify.network import MAX_TOKENS, PAD, Network, opening
from kechat.errors import UserError
from kechat.models.hub import PLAIN_MODEL, model_folder

_E5 = re.compile(r"\be5-(small|base|large)")  # trained with a prefix that its files do not record
_REMEMBERED = 4096  # texts


def _open(name: str) -> Any:
    """A fresh copy of the model's modules, in fp32."""
    folder = model_folder(name)
    from sentence_transformers import SentenceTransformer

    with opening(name, "a sentence encoder"):
        modules = SentenceTransformer(str(folder), device="cpu", model_kwargs=dict(PLAIN_MODEL))
    if modules.transformers_model is None:
        raise UserError(f"{name} has no transformer. Choose another sentence encoder.")
    return modules.eval()


class SentenceEncoder(Network):
    def __init__(
        self, name: str, adapter: Adapter | None = None, *, training: bool = False
    ) -> None:
        self._modules = _open(name)
        transformer = self._modules.transformers_model
        if adapter:
            adapter.merge_into(transformer)
        transformer.config.output_hidden_states = True
        super().__init__(transformer, self._modules.tokenizer, training=training)
        self._modules.requires_grad_(False).to(self.device)
        own_prompt = self._modules.prompts.get(self._modules.default_prompt_name, "")
        self._prompt = own_prompt or ("query: " if _E5.search(name) else "")
        # Where a text's own tokens are, among those that `tokens` gives.
        self.own = slice(len(self.tokens([""])[0][0]) - len(self.end), -len(self.end) or None)
        self._remembered: dict[tuple[int, ...], Tensor] = {}

    def tokens(
        self, texts: Sequence[str], most: int = MAX_TOKENS
    ) -> tuple[list[list[int]], Tensor]:
        """Each text as the model takes it, and whether it was cut."""
        ids, cut = self.fitted(texts, min(most, self.room), self._prompt)
        return [self.framed(row) for row in ids], cut

    def embed(self, texts: Sequence[str], title: str = "") -> tuple[Tensor, Tensor, Tensor]:
        """Each text's embedding, the mean of its inner layers, and whether it was cut.

        Inner layers keep the wording that the last one has learnt to ignore. Recent texts are
        remembered, so that several classifiers share a pass and a refit reads only what is new.
        """
        ids, cut = self.tokens(texts)
        keys, known = list(map(tuple, ids)), self._remembered
        if new := [key for key in dict.fromkeys(keys) if key not in known]:
            known = known | dict(zip(new, self.run(new, self._read, title), strict=True))
        both = torch.stack([known[key] for key in keys])
        if new and len(new) <= _REMEMBERED:
            self._remembered = known if len(known) <= _REMEMBERED else {k: known[k] for k in new}
        width = self.model.config.hidden_size
        return both[:, :-width], both[:, -width:], cut

    def states(self, ids: Tensor) -> tuple[Tensor, Sequence[Tensor]]:
        """Each row's embedding, and its tokens' vectors in every layer."""
        transformer, *after = self._modules
        filled = ids.masked_fill(ids == PAD, self.tokenizer.pad_token_id or 0)
        features = transformer({"input_ids": filled, "attention_mask": (ids != PAD).long()})
        features["token_embeddings"] = features["token_embeddings"].float()
        for module in after:
            features = module(features)
        return features["sentence_embedding"], features["all_layer_embeddings"]

    def _read(self, ids: Tensor) -> Tensor:
        embeddings, layers = self.states(ids)
        quarters = [layers[(len(layers) - 1) * quarter // 4] for quarter in (1, 2, 3)]
        inner = torch.stack([F.normalize(layer.float().mean(1)) for layer in quarters]).mean(0)
        return torch.cat([embeddings, inner], dim=1)


sentence_encoder = Copies(SentenceEncoder, 4)
