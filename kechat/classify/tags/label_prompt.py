"""LP-MTC (Song et al.): a prefix with a masked slot for each tag, all filled in one pass."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from kechat.classify.adapter import Adapter, Lora
from kechat.classify.cloze import MaskedLM, masked_lm
from kechat.classify.descent import descend
from kechat.classify.names import spoken
from kechat.classify.network import PAD
from kechat.classify.reading import Models, Reading
from kechat.classify.tags.lessons import Lessons, tag_loss
from kechat.corpus.labelled import Label
from kechat.errors import UserError

MAX_TAGS = 500
START, NO, YES, MASKED, END = range(5)  # each tag's own tokens
_TEXT_LOSS_WEIGHT = 0.05
_TEXT_MASK_CHANCE = 0.15
_TOKENS_IN_ALL = 1_000_000  # bounds the time, however many examples there are
_LORA_RATE, _TOKEN_RATE, _ANSWER_RATE, _BIAS_RATE = 1e-3, 2e-3, 2e-3, 0.02


class Prompter:
    """Lays out `[LS-i] [slot] [LE-i]` for each tag, and then the text.

    Where the tags would need too many positions they take the same ones again, so the text keeps
    its room however many there are.
    """

    def __init__(self, model: MaskedLM, tags: int) -> None:
        self._model = model
        self._first = model.first_added + 5 * torch.arange(tags, device=model.device)
        self._span = 3 * max(1, min(tags, (model.positions - model.limit) // 3))
        self._room = model.room - max(0, model.limit + self._span - model.positions)
        self.text = len(model.start) + 3 * tags  # where the text begins
        self.slots = slice(len(model.start) + 1, self.text, 3)

    def rows(self, texts: Sequence[str]) -> tuple[list[list[int]], Tensor]:
        """Ids with every slot masked, and which texts were cut."""
        prefix = torch.stack([self._first + part for part in (START, MASKED, END)], 1).flatten()
        ids, cut = self._model.fitted(texts, self._room, " ")
        return [self._model.framed(prefix.tolist() + row) for row in ids], cut

    def reveal(self, ids: Tensor, truth: Tensor, shown: Tensor) -> None:
        answers = self._first + torch.where(truth.to(ids.device) > 0, YES, NO)
        ids[:, self.slots] = torch.where(shown.to(ids.device), answers, ids[:, self.slots])

    def read(self, ids: Tensor, asked: Tensor | None = None) -> tuple[Tensor | None, Tensor]:
        """The model's guesses where `asked`, and its vector for each slot."""
        model, lead = self._model, len(self._model.start)
        places = torch.arange(ids.shape[1], device=ids.device)
        places[lead : self.text] = lead + (places[lead : self.text] - lead) % self._span
        places[self.text :] += lead + self._span - self.text
        # RoBERTa counts positions from after its padding token's id.
        places += getattr(model.model.base_model.embeddings, "padding_idx", -1) + 1
        inputs = {"position_ids": places.expand_as(ids)}
        if getattr(model.model.config, "type_vocab_size", 0):
            inputs["token_type_ids"] = torch.zeros_like(ids)
        logp, layers = model.read(ids, asked, **inputs)
        return logp, layers[-1][:, self.slots].float().cpu()


@dataclass(frozen=True, eq=False)
class LabelPrompt:
    """Adds each tag's logit: how much its slot prefers YES to NO."""

    adapter: Adapter  # the masked LM's, with five tokens for each tag
    answers: Tensor  # [tags, width]
    bias: Tensor  # [tags]

    def __call__(self, reading: Reading, logits: Tensor) -> Tensor:
        model = masked_lm(reading.models.masked_lm, self.adapter)
        prompter = Prompter(model, len(self.bias))
        rows, cut = prompter.rows(reading.texts)
        reading.truncated |= cut

        def read(ids: Tensor) -> Tensor:
            return _answer(prompter.read(ids)[1], self.answers, self.bias)

        return logits + model.run(rows, read, reading.title)


def _answer(slots: Tensor, answers: Tensor, bias: Tensor) -> Tensor:
    return (slots * answers).sum(2) + bias


def slots_shown(texts: int, tags: int, chance: torch.Generator) -> Tensor:
    """Half of the texts show no answer, as in use. Each of the rest shows up to half of them."""
    share = (torch.rand(texts, 1, generator=chance) - 0.5).clamp(min=0)
    return torch.rand(texts, tags, generator=chance) < share


def trained(labels: Sequence[Label], lessons: Lessons, models: Models) -> LabelPrompt:
    if len(labels) > MAX_TAGS:
        raise UserError(f"LP-MTC takes up to {MAX_TAGS} tags. Use --method auto.")
    model = MaskedLM(models.masked_lm, training=True)
    lora, prompter = Lora(model.model.base_model), Prompter(model, len(labels))
    # Each token starts as its tag's name, with a word for its part.
    names = model.vectors([spoken(label.name) for label in labels])
    model.added = (names[:, None] + 0.5 * model.vectors(["(", "no", "yes", "", ")"])).flatten(0, 1)
    # What the tags share is learnt from all their examples together.
    width = model.model.config.hidden_size
    shared, own = torch.zeros(width), torch.zeros(len(labels), width)
    bias = ((lessons.truth.sum(0) + 0.5) / (len(lessons.texts) + 1)).logit()
    rows, _ = prompter.rows(lessons.texts)
    chance = torch.Generator().manual_seed(0)

    def loss(batch: list[int]) -> Tensor:
        ids, truth = model.padded([rows[row] for row in batch]), lessons.truth[batch]
        shown = slots_shown(len(batch), len(labels), chance)
        prompter.reveal(ids, truth, shown)
        asked = torch.rand(ids.shape, generator=chance).to(ids.device) < _TEXT_MASK_CHANCE
        asked &= ~torch.isin(ids, ids.new_tensor([PAD, *model.end]))
        asked[:, : prompter.text] = False
        masked = ids.masked_fill(asked, model.mask)
        logp, slots = prompter.read(masked, asked if asked.any() else None)
        value = tag_loss(_answer(slots, shared + own, bias), truth, (~shown).float())
        if logp is None:
            return value
        return value + _TEXT_LOSS_WEIGHT * F.nll_loss(logp, ids[asked]).cpu()

    rates = [
        (lora.parameters, _LORA_RATE),
        ([model.added], _TOKEN_RATE),
        ([shared, own], _ANSWER_RATE),
        ([bias], _BIAS_RATE),
    ]
    descend(rates, lessons.batches(rows, _TOKENS_IN_ALL), loss, "Learning the label prompt")
    return LabelPrompt(lora.adapter(model.added), shared + own, bias)
