"""A fitted classifier in plain data, for `kechat classify show`."""

from typing import Any

from kechat.classify.fitted import Fitted
from kechat.classify.names import phrases
from kechat.classify.stages import Entailment, Verbalizer


def describe(fitted: Fitted) -> dict[str, Any]:
    verbalizers = [stage for stage in fitted.stages if isinstance(stage, Verbalizer)]
    models = list(fitted.models.encoders)
    if verbalizers or not models:
        models.append(fitted.models.masked_lm)
    if any(isinstance(stage, Entailment) for stage in fitted.stages):
        models.append(fitted.models.nli_model)
    words = _mean_weights(verbalizers, len(fitted.labels) + len(fitted.augmented))
    return {
        "task": fitted.task,
        "method": fitted.method,
        "notes": fitted.notes,
        "models": models,
        "templates": [verbalizer.template for verbalizer in verbalizers],
        "threshold": fitted.threshold,
        "augmented": fitted.augmented,
        "labels": {
            label.name: {"examples": count, "phrases": phrases(label), "words": weights}
            for label, count, weights in zip(
                fitted.labels, fitted.example_counts, words, strict=False
            )
        },
    }


def _mean_weights(verbalizers: list[Verbalizer], columns: int) -> list[dict[str, float]]:
    """Each label's words, heaviest first, with their share of its weight over all templates."""
    weights: list[dict[str, float]] = [{} for _ in range(columns)]
    for each in verbalizers:
        for word, owner, weight in zip(
            each.words, each.owners.tolist(), each.weights.tolist(), strict=True
        ):
            weights[owner][word] = weights[owner].get(word, 0) + weight
    return [
        {word: weight / total for word, weight in sorted(words.items(), key=lambda item: -item[1])}
        for words in weights
        for total in [sum(words.values())]
    ]
