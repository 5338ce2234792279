"""From a fitted classifier's logits to its answers, for each kind of task."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import torch
from torch import Tensor

from kechat.classify.entities.prompts import InText, MentionReading
from kechat.classify.fitted import Fitted
from kechat.classify.prediction import Prediction, TypedMention
from kechat.classify.reading import Reading
from kechat.classify.stages import run
from kechat.corpus.labelled import Passage, Span
from kechat.knowledge.names import find_names

_MENTIONS_AT_ONCE = 1024
_NO_NAME_FOUND = Prediction("", True, {}, 0.0, False)


def for_texts(state: Fitted, texts: Sequence[str]) -> list[Prediction]:
    """One label for each text, or its tags."""
    distinct = list(dict.fromkeys(texts))
    reading = Reading(distinct, state.models)
    logits = run(state.stages, reading, len(state.labels) + len(state.augmented))
    blank = torch.tensor([not text for text in distinct])
    if state.scope:
        found = _ranked(state, reading, logits, *state.scope(reading.embeddings(), logits, blank))
    else:
        scores = logits.sigmoid() * ~blank[:, None]
        found = (
            replace(
                each, labels=[t for t, score in each.scores.items() if score >= state.threshold]
            )
            for each in _ranked(state, reading, logits, scores, scores.amax(1))
        )
    answers = dict(zip(distinct, found, strict=True))
    return [answers[text] for text in texts]


def for_mentions(
    state: Fitted, texts: Sequence[tuple[str, Sequence[Span]]]
) -> Iterator[Prediction]:
    """A type for each span of each text, in order."""
    rest = (
        InText.at(text, span, group) for group, (text, spans) in enumerate(texts) for span in spans
    )
    types = len(state.labels)
    while mentions := list(islice(rest, _MENTIONS_AT_ONCE)):
        reading = MentionReading(mentions, state.models)
        logits = run(state.stages, reading, types + len(state.augmented))
        chance = logits.softmax(1)[:, :types].amax(1)
        yield from _ranked(state, reading, logits, logits[:, :types].softmax(1), chance)


def for_passages(state: Fitted, passages: Sequence[Passage]) -> list[Prediction]:
    """A passage without a mention has its names found. Its own answer is then the first one's."""
    texts = [(p.text, [p.span] if p.span else find_names(p.text)) for p in passages]
    typed, answers = for_mentions(state, texts), []
    for text, spans in texts:
        own = list(islice(typed, len(spans)))
        mentions = [
            TypedMention(text[start:end], start, end, each.label, each.score, each.abstained)
            for (start, end), each in zip(spans, own, strict=True)
        ]
        cut = any(each.truncated for each in own)
        answers.append(replace(own[0] if own else _NO_NAME_FOUND, truncated=cut, mentions=mentions))
    return answers


def _ranked(
    state: Fitted, reading: Reading, logits: Tensor, scores: Tensor, in_scope: Tensor
) -> Iterator[Prediction]:
    names = [label.name for label in state.labels]
    # By logit, since far out of scope the scores themselves are too level to rank.
    order = logits[:, : len(names)].argsort(dim=1, descending=True, stable=True)
    columns = order, scores.gather(1, order), in_scope, reading.truncated
    for places, values, chance, cut in zip(*(each.tolist() for each in columns), strict=True):
        ranked = {names[place]: value for place, value in zip(places, values, strict=True)}
        yield Prediction(names[places[0]], chance < state.threshold, ranked, chance, cut)
