"""A cross-encoder that judges whether a text entails a sentence about a label."""

from collections.abc import Sequence
from functools import lru_cache

from torch import Tensor

from kechat.classify.network import Network, opening
from kechat.errors import UserError
from kechat.models.hub import PLAIN_MODEL, model_folder


class CrossEncoder(Network):
    def __init__(self, name: str) -> None:
        folder = model_folder(name)
        from transformers import AutoModelForSequenceClassification, AutoTokenizer

        with opening(name, "an NLI cross-encoder"):
            tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
            model = AutoModelForSequenceClassification.from_pretrained(folder, **PLAIN_MODEL)
        classes = model.config.id2label.items()
        entailment = [index for index, label in classes if label.lower().startswith("entail")]
        if not entailment:
            raise UserError(f"{name} is not an NLI model: it has no class named 'entailment'.")
        self._entailment = entailment[0]
        super().__init__(model, tokenizer)
        # The pair ("a", "a") shows where this tokenizer puts each side, as (id, segment, side).
        pair = tokenizer("a", "a", return_token_type_ids=True)
        self._layout = list(
            zip(pair["input_ids"], pair["token_type_ids"], pair.sequence_ids(), strict=True)
        )
        self._has_segments = getattr(model.config, "type_vocab_size", 0) > 1

    def entail(
        self, texts: Sequence[str], hypotheses: Sequence[str], title: str = ""
    ) -> tuple[Tensor, Tensor]:
        """Entailment logits [texts, hypotheses], and which texts were cut."""
        room = self.limit - len(self._layout) + 2
        seconds, _ = self.fitted(hypotheses, room // 2, "")
        firsts, cut = self.fitted(texts, room - max(map(len, seconds)), "")
        pairs = [self._pair(first, second) for first in firsts for second in seconds]
        return self.run(pairs, self._read, title).view(len(texts), -1), cut

    def _pair(self, *sides: list[int]) -> list[tuple[int, int]]:
        return [
            (index, segment)
            for control, segment, side in self._layout
            for index in ([control] if side is None else sides[side])
        ]

    def _read(self, pairs: Tensor) -> Tensor:
        segments = {"token_type_ids": pairs[..., 1]} if self._has_segments else {}
        return self.model(input_ids=pairs[..., 0], **segments).logits[:, self._entailment]


@lru_cache(maxsize=1)
def cross_encoder(name: str) -> CrossEncoder:
    return CrossEncoder(name)
