"""`auto` for tags: a tag looks for its meaning in the text, and for its words in each token."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
import torch.nn.functional as F
from torch import Tensor

from kechat.classify.adapter import Adapter, Lora
from kechat.classify.descent import descend
from kechat.classify.encoder import SentenceEncoder, sentence_encoder
from kechat.classify.names import spoken
from kechat.classify.network import PAD
from kechat.classify.reading import Models, Reading
from kechat.classify.tags.lessons import Lessons, tag_loss
from kechat.corpus.labelled import Label

_MEANING_SCALE, _WORD_SCALE = 8.0, 12.0
_PEAK = 20.0  # how nearly the best token alone counts
# The logits by which a tag must stand out from ordinary texts. Of many, some do so by chance.
_MARGIN, _MARGIN_GROWTH = 2.0, 0.6
_TOKENS_IN_ALL = 450_000  # bounds the time, however many examples there are
_LORA_RATE, _VECTOR_RATE, _BIAS_RATE = 1e-3, 2e-3, 0.02

# What any text and any word are like. A tag counts by how it differs from these.
_ORDINARY_TEXTS = (
    "I will be there a little later",
    "can you tell me more about it?",
    "we walked along the river this morning",
    "that is what she said to him",
    "what do you have at the moment?",
    "I would like two of those",
    "my brother lives near the station",
    "is it the same as the other one?",
    "they put it on the table by the door",
    "let me think about that for a while",
    "do you know where it comes from?",
    "It was on the news the other day.",
)
_ORDINARY_WORDS = ("thing", "people", "time", "house", "go", "small", "water", "work", "say", "day")


@dataclass(frozen=True, eq=False)
class TagHead:
    """Adds each tag's logit."""

    adapter: Adapter | None  # the first encoder's
    meanings: Tensor  # [tags, width]
    queries: Tensor  # [words, width]
    owners: Tensor  # [words]
    bias: Tensor  # [tags]

    def __call__(self, reading: Reading, logits: Tensor) -> Tensor:
        encoder = sentence_encoder(reading.models.encoders[0], self.adapter)
        ids, cut = encoder.tokens(reading.texts)
        reading.truncated |= cut
        return logits + encoder.run(ids, lambda batch: self.read(encoder, batch), reading.title)

    def read(self, encoder: SentenceEncoder, ids: Tensor) -> Tensor:
        embeddings, layers = encoder.states(ids)
        return self.scores(embeddings.cpu(), _wording(layers).cpu(), (ids != PAD).cpu())

    def scores(self, embeddings: Tensor, tokens: Tensor, real: Tensor) -> Tensor:
        matches = (_PEAK * tokens @ self.queries.T).clamp(-60, 60).exp() * real[..., None]
        best = torch.zeros(len(tokens), len(self.bias)).index_add(1, self.owners, matches.sum(1))
        meaning = F.normalize(embeddings) @ self.meanings.T
        return _MEANING_SCALE * meaning + _WORD_SCALE * best.log() / _PEAK + self.bias


def _wording(layers: Sequence[Tensor]) -> Tensor:
    """Halfway up, a token still stands for its word. At the top it stands for the sentence."""
    return F.normalize(layers[len(layers) // 2].float(), dim=2)


def _apart(points: Tensor, ordinary: Tensor) -> Tensor:
    """Each point's direction from the rest. Where tags are few, `ordinary` points are the rest."""
    return F.normalize(points - torch.cat([points, ordinary]).mean(0))


def untrained(labels: Sequence[Label], models: Models) -> TagHead:
    encoder = sentence_encoder(models.encoders[0])

    def meanings(texts: Sequence[str]) -> Tensor:
        return F.normalize(encoder.embed(texts)[0])

    def wordings(texts: Sequence[str]) -> Tensor:
        def read(ids: Tensor) -> Tensor:
            return F.normalize(_wording(encoder.states(ids)[1])[:, encoder.own].sum(1))

        return encoder.run(encoder.tokens(texts)[0], read, "")

    names = [spoken(label.name) for label in labels]
    described = [label.description or name for label, name in zip(labels, names, strict=True)]
    ordinary = meanings(_ORDINARY_WORDS)
    sums = _apart(meanings(names), ordinary) + _apart(meanings(described), ordinary)
    words = [[name, *label.words] for label, name in zip(labels, names, strict=True)]
    head = TagHead(
        adapter=None,
        meanings=F.normalize(sums),
        queries=_apart(wordings([w for some in words for w in some]), wordings(_ORDINARY_WORDS)),
        owners=torch.tensor([place for place, some in enumerate(words) for _ in some]),
        bias=torch.zeros(len(labels)),
    )
    usual = head(Reading(_ORDINARY_TEXTS, models), torch.zeros(())).mean(0)
    return replace(head, bias=-usual - _MARGIN - _MARGIN_GROWTH * math.log(len(labels)))


def trained(start: TagHead, lessons: Lessons, models: Models, *, tune: bool) -> TagHead:
    name = models.encoders[0]
    encoder = SentenceEncoder(name, training=True) if tune else sentence_encoder(name)
    lora = Lora(encoder.model) if tune else None
    head = replace(
        start,
        meanings=start.meanings.clone(),
        queries=start.queries.clone(),
        bias=start.bias.clone(),
    )
    ids, _ = encoder.tokens(lessons.texts)

    def loss(batch: list[int]) -> Tensor:
        logits = head.read(encoder, encoder.padded([ids[row] for row in batch]))
        return tag_loss(logits, lessons.truth[batch])

    rates = [
        (lora.parameters if lora else [], _LORA_RATE),
        ([head.meanings, head.queries], _VECTOR_RATE),
        ([head.bias], _BIAS_RATE),
    ]
    descend(rates, lessons.batches(ids, _TOKENS_IN_ALL), loss, "Learning the tags")
    return replace(head, adapter=lora.adapter() if lora else None)
