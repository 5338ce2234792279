"""A masked language model: what it puts in a template's mask, and which words it finds alike."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from kechat.classify.network import Network, opening
from kechat.classify.templates import Template
from kechat.errors import UserError
from kechat.models.hub import model_folder

_LEAST_TEXT_TOKENS = 8


class MaskedLM(Network):
    def __init__(self, name: str) -> None:
        folder = model_folder(name)
        from transformers import AutoModelForMaskedLM, AutoTokenizer

        with opening(name, "a masked language model"):
            tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
            model, report = AutoModelForMaskedLM.from_pretrained(
                folder, dtype=torch.float32, trust_remote_code=False, output_loading_info=True
            )
        if tokenizer.mask_token_id is None or report["missing_keys"]:
            raise UserError(
                f"{name} was not saved as a masked language model, so it cannot fill a mask. "
                "Choose one such as FacebookAI/roberta-base."
            )
        super().__init__(model, tokenizer)
        model.base_model.register_forward_hook(self._keep_the_mask, with_kwargs=True)

    def _keep_the_mask(self, _: Any, args: Any, kwargs: Any, output: Any) -> None:
        """Spare the head, which is as wide as the vocabulary, every other position."""
        ids = args[0] if args else kwargs["input_ids"]
        output["last_hidden_state"] = output[0][ids == self.tokenizer.mask_token_id][:, None]

    def template(self, template: str) -> Template:
        parsed = Template(
            template, lambda text: self.plain([text])[0], self.tokenizer.mask_token_id
        )
        if self.room - len(parsed) < _LEAST_TEXT_TOKENS:
            raise UserError(f"The template '{template[:60]}…' leaves no room for a text.")
        return parsed

    def pieces(self, words: Sequence[str]) -> list[list[int]]:
        """Each word's tokens, as they are in the middle of a sentence."""
        return self.plain([f" {word}" for word in words])

    def fill(
        self, template: str, texts: Sequence[str], tokens: Sequence[int], title: str = ""
    ) -> tuple[Tensor, Tensor]:
        """Log-probabilities at the mask [texts, tokens], and which texts were cut."""
        parsed = self.template(template)
        ids, cut = self.fitted(texts, self.room - len(parsed), parsed.space_before_text)
        columns = torch.tensor(tokens, device=self.device)

        def read(batch: Tensor) -> Tensor:
            return self.model(input_ids=batch).logits[:, 0].float().log_softmax(1)[:, columns]

        return self.run([self.framed(parsed.wrap(row)) for row in ids], read, title), cut

    @cached_property
    def _word_vectors(self) -> tuple[dict[str, int], Tensor]:
        """The lower-case words that are one token, and a unit vector for every token."""
        table = self.model.get_input_embeddings().weight.detach().float().cpu()
        tokens = [[index] for index in range(min(len(table), len(self.tokenizer)))]
        spelled = {word.strip() for word in self.tokenizer.backend_tokenizer.decode_batch(tokens)}
        words = sorted(w for w in spelled if len(w) > 2 and w.isalpha() and w.islower())
        whole = {
            w: ids[0] for w, ids in zip(words, self.pieces(words), strict=True) if len(ids) == 1
        }
        return whole, F.normalize(table - table.mean(0))

    def nearest_words(self, seeds: Sequence[str]) -> list[str]:
        """Every one-token word, those nearest to the mean of `seeds` first."""
        words, vectors = self._word_vectors
        centre = vectors[[index for ids in self.pieces(seeds) for index in ids]].sum(0)
        order = (vectors @ centre)[list(words.values())].argsort(descending=True, stable=True)
        spelled = list(words)
        return [spelled[place] for place in order.tolist()]


@lru_cache(maxsize=2)
def masked_lm(name: str) -> MaskedLM:
    return MaskedLM(name)
