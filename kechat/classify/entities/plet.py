"""Prompt-learning for entity typing (Ding et al., 2021), with labels or self-supervised."""

import math
import random
from collections.abc import Sequence
from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor

from kechat.classify import kpt
from kechat.classify.adapter import Lora
from kechat.classify.cloze import MaskedLM
from kechat.classify.descent import descend, schedule
from kechat.classify.entities.pairs import Pair
from kechat.classify.entities.prompts import NO_NAME, InText, prompt
from kechat.classify.entities.type_words import TypeWords
from kechat.classify.material import Fit
from kechat.classify.stages import Verbalizer
from kechat.classify.templates import SOFT
from kechat.classify.ulr import jensen_shannon
from kechat.errors import UserError

HIDE_CHANCE = 0.4
_NEGATIVE_WEIGHT = 0.5
_PAIRS_A_STEP = 8
_PAIR_TOKENS = 100_000  # these bound the time
_EXAMPLE_TOKENS = 450_000
_EPOCHS = 5
_LORA_RATE, _PAIR_RATE, _TOKEN_RATE, _WORD_RATE = 1e-3, 1e-4, 1e-3, 0.03
_SOFT_START = (".", "is", "a")


def pair_loss(first: Tensor, second: Tensor, unlike: Tensor) -> Tensor:
    """Row i of both is one name, and should agree. Where `unlike[i, j]`, i and j should not.

    Rows are distributions over label words. Their divergence is in bits, from 0 to 1.
    """
    apart = (jensen_shannon(first + 1e-12, second + 1e-12) / math.log(2)).clamp(1e-6, 1 - 1e-6)
    loss = -(1 - apart.diagonal()).log().mean()
    return loss - _NEGATIVE_WEIGHT * apart[unlike].log().mean() if unlike.any() else loss


def fit_plet(
    words: TypeWords,
    templates: Sequence[str],
    examples: Sequence[InText],
    gold: Tensor,
    pairs: Sequence[Pair],
) -> Fit:
    verbalizers = [words.verbalizer(template, 1 / len(templates)) for template in templates]
    note = f"PLET with {len(verbalizers[0].words):,} label words"
    if not examples and not pairs:
        if any(SOFT in template for template in templates):
            raise UserError("A soft template is trained. Give it --train or --unlabelled.")
        return Fit(tuple(verbalizers), (f"{note}, untrained.",))
    learner = _Learner(words.models.masked_lm, verbalizers)
    if pairs:
        note += f", self-supervised on {learner.learn_pairs(pairs):,} pairs of texts"
    if examples:
        learner.learn_examples(examples, gold)
        note += f", trained on {len(examples):,} mentions"
    return Fit(learner.stages(), (f"{note}.",))


class _Learner:
    """An adapter, the soft tokens, [HIDE] and the words' weights. The templates take turns."""

    def __init__(self, name: str, verbalizers: Sequence[Verbalizer]) -> None:
        self._verbalizers = verbalizers
        self._model = model = MaskedLM(name, training=True)
        self._lora = Lora(model.model.base_model)
        soft = max(each.template.count(SOFT) for each in verbalizers)
        model.added = model.vectors([*(_SOFT_START[n % 3] for n in range(soft)), NO_NAME])
        self._hide = model.first_added + soft
        self._shifts = torch.zeros(len(verbalizers[0].words))  # of the weights' logarithms
        self._chance = random.Random(0)

    def _weighted(self, verbalizer: Verbalizer) -> Verbalizer:
        return replace(verbalizer, weights=verbalizer.weights * self._shifts.exp())

    def _read(self, mentions: Sequence[InText], hide: float) -> tuple[Verbalizer, Tensor]:
        """One template's verbalizer, and its words' log-probabilities."""
        verbalizer, model = self._chance.choice(self._verbalizers), self._model
        rows = [
            prompt(model, verbalizer.template, each, self._hide if hidden else None)[0]
            for each in mentions
            for hidden in [self._chance.random() < hide]
        ]
        tokens, lengths = verbalizer.layout
        logp, _ = model.at_the_mask(model.padded(rows)[..., 0], tokens)
        return verbalizer, kpt.word_log_probs(logp.cpu(), lengths)

    def _length(self, mention: InText) -> int:
        return len(prompt(self._model, self._verbalizers[0].template, mention)[0])

    def learn_pairs(self, pairs: Sequence[Pair]) -> int:
        """Returns how many of the pairs there was time for."""
        lengths = [2 * max(self._length(p.first), self._length(p.second)) for p in pairs]
        batches = schedule(
            lengths, range(len(pairs)), size=_PAIRS_A_STEP, epochs=1, most_tokens=_PAIR_TOKENS
        )

        def loss(batch: list[int]) -> Tensor:
            some = [pairs[row] for row in batch]
            both = [*(pair.first for pair in some), *(pair.second for pair in some)]
            verbalizer, logp = self._read(both, HIDE_CHANCE)
            first, second = kpt.calibrate(logp, verbalizer.log_prior).exp().chunk(2)
            unlike = [[bool(a.kind and b.kind and a.kind != b.kind) for b in some] for a in some]
            return pair_loss(first, second, torch.tensor(unlike))

        rates = [(self._lora.parameters, _PAIR_RATE), ([self._model.added], _TOKEN_RATE)]
        descend(rates, batches, loss, "Learning from pairs")
        return sum(map(len, batches))

    def learn_examples(self, examples: Sequence[InText], gold: Tensor) -> None:
        lengths = [self._length(example) for example in examples]
        batches = schedule(
            lengths, range(len(examples)), size=16, epochs=_EPOCHS, most_tokens=_EXAMPLE_TOKENS
        )
        # Types without examples are not trained to lose.
        untaught = gold.bincount(minlength=int(self._verbalizers[0].owners.max()) + 1) == 0

        def loss(batch: list[int]) -> Tensor:
            verbalizer, logp = self._read([examples[row] for row in batch], 0)
            logits = self._weighted(verbalizer).scores(logp) / verbalizer.scale
            return F.cross_entropy(logits.masked_fill(untaught, -1e4), gold[batch])

        rates = [
            (self._lora.parameters, _LORA_RATE),
            ([self._model.added], _TOKEN_RATE),
            ([self._shifts], _WORD_RATE),
        ]
        descend(rates, batches, loss, "Learning from examples")

    def stages(self) -> tuple[Verbalizer, ...]:
        adapter = self._lora.adapter(self._model.added)
        return tuple(replace(self._weighted(each), adapter=adapter) for each in self._verbalizers)
