"""Reply metrics, as `evaluate` modules that need no download."""

import re
from collections import Counter
from collections.abc import Sequence

import datasets
import evaluate

_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~‘’“”]")


def normalised_words(text: str) -> list[str]:
    """As in ParlAI: lower case, punctuation to spaces, and no articles."""
    return [w for w in _PUNCTUATION.sub(" ", text.lower()).split() if w not in ("a", "an", "the")]


def word_f1(prediction: str, reference: str) -> float:
    said, wanted = Counter(normalised_words(prediction)), Counter(normalised_words(reference))
    shared = (said & wanted).total()
    return 2 * shared / (said.total() + wanted.total()) if shared else 0.0


def _info(description: str, *columns: str) -> evaluate.MetricInfo:
    features = datasets.Features({column: datasets.Value("string") for column in columns})
    return evaluate.MetricInfo(description=description, citation="", features=features)


class ReplyF1(evaluate.Metric):
    """Mean F1 between the words of each reply and of its reference."""

    def _info(self) -> evaluate.MetricInfo:
        return _info("Word F1 against the reference reply.", "predictions", "references")

    def _compute(self, predictions: Sequence[str], references: Sequence[str]) -> dict[str, float]:
        return {"f1": sum(map(word_f1, predictions, references)) / len(predictions)}


class KnowledgeF1(evaluate.Metric):
    """The same against the gold knowledge, over the replies that have any."""

    def _info(self) -> evaluate.MetricInfo:
        return _info("Word F1 against the gold knowledge.", "predictions", "references")

    def _compute(
        self, predictions: Sequence[str], references: Sequence[str]
    ) -> dict[str, float | None]:
        scores = [word_f1(p, r) for p, r in zip(predictions, references, strict=True) if r]
        return {"knowledge_f1": sum(scores) / len(scores) if scores else None}


class Distinct(evaluate.Metric):
    """The share of the words, and of the word pairs, in all replies that are different."""

    def _info(self) -> evaluate.MetricInfo:
        return _info("Distinct-1 and distinct-2.", "predictions")

    def _compute(self, predictions: Sequence[str]) -> dict[str, float]:
        replies = [normalised_words(prediction) for prediction in predictions]
        scores = {}
        for n in (1, 2):
            grams = [tuple(r[i : i + n]) for r in replies for i in range(len(r) - n + 1)]
            scores[f"distinct_{n}"] = len(set(grams)) / max(1, len(grams))
        return scores


def reply_metrics(
    replies: Sequence[str], references: Sequence[str], knowledge: Sequence[str]
) -> dict[str, float | None]:
    return {
        **ReplyF1(keep_in_memory=True).compute(predictions=replies, references=references),
        **KnowledgeF1(keep_in_memory=True).compute(predictions=replies, references=knowledge),
        **Distinct(keep_in_memory=True).compute(predictions=replies),
    }
