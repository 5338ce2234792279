"""From what the user gave to the stage that tags a text, and its threshold."""

from collections.abc import Callable
from functools import partial

import torch

from kechat.classify.given import Given
from kechat.classify.material import Fit
from kechat.classify.reading import Models, Reading
from kechat.classify.settings import Settings
from kechat.classify.stages import Stage, run
from kechat.classify.tags import head, label_prompt
from kechat.classify.tags.lessons import USUAL_THRESHOLD, Lessons, best_threshold
from kechat.errors import UserError

_LEAST_TO_HOLD_BACK = 50  # texts
_MOST_HELD_BACK = 500
_MOST_TO_REFIT = 2_500

Learn = Callable[[Lessons], Stage]


def fit_tags(given: Given, settings: Settings, models: Models) -> tuple[Fit, float]:
    """The fit, and the score from which a tag is on."""
    examples = Lessons.of_examples(given)
    notes = ["Left the unlabelled texts out: tags do not use them."] if given.unlabelled else []
    learn: Learn
    if settings.method == "lp-mtc":
        if not examples.texts:
            raise UserError("LP-MTC learns from examples. Give --train, or use --method auto.")
        learn, note = partial(label_prompt.trained, given.labels, models=models), "LP-MTC"
    else:
        start = head.untrained(given.labels, models)
        note = "Each tag's name and description, matched with the text and with each of its words"
        if not examples.texts:
            return Fit((start,), (f"{note}.", *notes)), settings.threshold
        learn = partial(head.trained, start, models=models, tune=settings.tune is not False)
    chosen = settings.threshold if "threshold" in settings.model_fields_set else None
    # LP-MTC's prefix makes a training too slow to do twice.
    refit = settings.method == "auto" and len(examples.texts) < _MOST_TO_REFIT
    names = Lessons.of_names(given)
    stage, threshold, held = learnt(learn, examples, names, models, chosen, refit=refit)
    source = f", set on {held:,} held-back texts" if held else ""
    said = f"{note}, trained on {len(examples.texts):,} texts.", f"Threshold {threshold:g}{source}."
    return Fit((stage,), (*said, *notes)), threshold


def learnt(
    learn: Learn,
    examples: Lessons,
    names: Lessons,
    models: Models,
    threshold: float | None,
    *,
    refit: bool,
) -> tuple[Stage, float, int]:
    """The stage, its threshold, and how many texts were held back to set that.

    With `refit`, a second training then uses them all.
    """
    count = len(examples.texts)
    if threshold is not None or count < _LEAST_TO_HOLD_BACK:
        return learn(examples + names), USUAL_THRESHOLD if threshold is None else threshold, 0
    order = torch.randperm(count, generator=torch.Generator().manual_seed(0))
    size = min(count // 5, _MOST_HELD_BACK)
    held, stage = examples.take(order[:size]), learn(examples.take(order[size:]) + names)
    scores = run([stage], Reading(held.texts, models), held.truth.shape[1]).sigmoid()
    if refit:
        stage = learn(examples + names)
    return stage, best_threshold(scores, held.truth), size
