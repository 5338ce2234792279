"""A masked language model: what it puts in a template's mask, and which words it finds alike."""

from collections.abc import Sequence
from contextvars import ContextVar
from functools import cached_property
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from kechat.classify.adapter import Adapter, Copies
from kechat.classify.network import PAD, Network, opening
from kechat.classify.templates import Template
from kechat.errors import UserError
from kechat.models.hub import PLAIN_MODEL, model_folder

_LEAST_TEXT_TOKENS = 8
_asked: ContextVar[Tensor | None] = ContextVar("asked", default=None)


class MaskedLM(Network):
    def __init__(
        self, name: str, adapter: Adapter | None = None, *, training: bool = False
    ) -> None:
        folder = model_folder(name)
        from transformers import AutoModelForMaskedLM, AutoTokenizer

        with opening(name, "a masked language model"):
            tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
            model, report = AutoModelForMaskedLM.from_pretrained(
                folder, output_loading_info=True, **PLAIN_MODEL
            )
        if tokenizer.mask_token_id is None or report["missing_keys"]:
            raise UserError(
                f"{name} was not saved as a masked language model, so it cannot fill a mask. "
                "Choose one such as FacebookAI/roberta-base."
            )
        if adapter:
            adapter.merge_into(model.base_model)
        super().__init__(model, tokenizer, training=training)
        model.base_model.register_forward_hook(_keep_what_was_asked)
        self.mask = tokenizer.mask_token_id
        # Ids from `first_added` on stand for the rows of `added`.
        self.first_added = model.get_input_embeddings().num_embeddings
        self.added = (adapter.added if adapter else torch.empty(0)).to(self.device)

    def read(
        self, ids: Tensor, asked: Tensor | None, **inputs: Tensor
    ) -> tuple[Tensor | None, Sequence[Tensor]]:
        """Log-probabilities [places, vocabulary] where `asked`, and every layer's vectors."""
        vectors = self.model.get_input_embeddings()(ids.clamp(0, self.first_added - 1))
        if len(self.added):
            added = F.embedding((ids - self.first_added).clamp(min=0), self.added)
            vectors = torch.where(ids[..., None] < self.first_added, vectors, added.to(vectors))
        inputs |= {"inputs_embeds": vectors, "attention_mask": (ids != PAD).long()}
        if asked is None:
            return None, self.model.base_model(**inputs, output_hidden_states=True).hidden_states
        token = _asked.set(asked)
        try:
            output = self.model(**inputs, output_hidden_states=True)
        finally:
            _asked.reset(token)
        return output.logits[:, 0].float().log_softmax(1), output.hidden_states

    def at_the_mask(self, ids: Tensor, tokens: Sequence[int]) -> tuple[Tensor, Sequence[Tensor]]:
        """Log-probabilities [rows, tokens], and every layer's vectors."""
        logp, layers = self.read(ids, ids == self.mask)
        assert logp is not None
        return logp[:, torch.tensor(tokens, dtype=torch.long)], layers

    def vectors(self, phrases: Sequence[str]) -> Tensor:
        """The mean embedding of each phrase's tokens, from which a new token can start."""
        table = self.model.get_input_embeddings().weight
        return torch.stack(
            [table[ids or [self.mask]].float().mean(0) for ids in self.pieces(phrases)]
        )

    def template(self, template: str) -> Template:
        parsed = Template(template, lambda text: self.plain([text])[0], self.mask, self.first_added)
        if self.room - len(parsed) < _LEAST_TEXT_TOKENS:
            raise UserError(f"The template '{template[:60]}…' leaves no room for a text.")
        return parsed

    def pieces(self, words: Sequence[str]) -> list[list[int]]:
        """Each word's tokens, as they are in the middle of a sentence."""
        return self.plain([f" {word}" for word in words])

    def laid_out(
        self, listed: Sequence[Sequence[str]]
    ) -> tuple[list[str], list[list[int]], Tensor]:
        """Each label's words as one list, with each word's tokens and the place of its label."""
        words = [word for some in listed for word in some]
        pieces = self.pieces(words)
        if unread := next((w for w, ids in zip(words, pieces, strict=True) if not ids), None):
            raise UserError(
                f"The masked language model has no tokens for the label word '{unread}'."
            )
        return words, pieces, torch.tensor([n for n, some in enumerate(listed) for _ in some])

    def fill(
        self, template: str, texts: Sequence[str], tokens: Sequence[int], title: str = ""
    ) -> tuple[Tensor, Tensor]:
        """Log-probabilities at the mask [texts, tokens], and which texts were cut."""
        parsed = self.template(template)
        ids, cut = self.fitted(texts, self.room - len(parsed), parsed.space_before_text)
        rows = [self.framed(parsed.wrap(row)) for row in ids]
        return self.run(rows, lambda batch: self.at_the_mask(batch, tokens)[0], title), cut

    @cached_property
    def words(self) -> dict[str, int]:
        """The lower-case words that are one token."""
        tokens = [[index] for index in range(min(self.first_added, len(self.tokenizer)))]
        spelled = {word.strip() for word in self.tokenizer.backend_tokenizer.decode_batch(tokens)}
        words = sorted(w for w in spelled if len(w) > 2 and w.isalpha() and w.islower())
        return {
            w: ids[0] for w, ids in zip(words, self.pieces(words), strict=True) if len(ids) == 1
        }

    @cached_property
    def _directions(self) -> Tensor:
        table = self.model.get_input_embeddings().weight.detach().float().cpu()
        return F.normalize(table - table.mean(0))

    def nearest_words(self, seeds: Sequence[str]) -> list[str]:
        """Every one-token word, those nearest to the mean of `seeds` first."""
        words, vectors = self.words, self._directions
        centre = vectors[[index for ids in self.pieces(seeds) for index in ids]].sum(0)
        order = (vectors @ centre)[list(words.values())].argsort(descending=True, stable=True)
        spelled = list(words)
        return [spelled[place] for place in order.tolist()]


def _keep_what_was_asked(_: Any, args: Any, output: Any) -> None:
    """Spare the head, which is as wide as the vocabulary, every other position."""
    if (asked := _asked.get()) is not None:
        output["last_hidden_state"] = output[0][asked][:, None]


masked_lm = Copies(MaskedLM, 2)
