"""Setting the temperature and the boundary of scope, on examples that a fit did not see."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor

from kechat.classify.material import Fit, Material
from kechat.classify.scope import Scope
from kechat.classify.stages import run

Method = Callable[[Material], Fit]

_FOLDS = 5
_ENOUGH_HELD_OUT = 600
_SHARE_REFUSED = 0.025  # of in-scope texts
_DEFAULTS_WORTH = 40  # in held-out examples
_CERTAINTY_WEIGHT = 0.15
_WIDTH = 0.03
_BOUNDARY = {"intent": 0.3, "topic": 0.12, "sentiment": 0.05}
_BOUNDARY_WITH_EXAMPLES = 0.15


def calibrated(method: Method, material: Material, background: float) -> Scope:
    """The defaults, moved toward what held-out examples show, as far as their number warrants."""
    scope = _default_scope(material, background)
    folds = []
    for kept, held in _folds(material.gold):
        seen, unseen = material.with_examples(kept), material.with_examples(held)
        logits = run(method(seen).stages, unseen.examples, material.columns)
        folds.append(
            (_default_scope(seen, background), unseen.examples.embeddings(), logits, unseen.gold)
        )
    if not folds:
        return scope
    logits, gold = (torch.cat([fold[part] for fold in folds]) for part in (2, 3))
    sharpness = best_sharpness(logits[:, : material.real_labels], gold)
    margins = torch.cat(
        [replace(own, sharpness=sharpness).margin(points, z) for own, points, z, _ in folds]
    )
    trust = len(gold) / (len(gold) + _DEFAULTS_WORTH)
    shift = trust * margins.quantile(_SHARE_REFUSED)
    return replace(scope, sharpness=sharpness, boundaries=scope.boundaries + shift)


def best_sharpness(logits: Tensor, gold: Tensor) -> float:
    """The factor on the logits that makes `gold` likeliest, under a log-normal prior around 1."""
    logs = torch.linspace(-2, 2, 81)
    losses = torch.stack([F.cross_entropy(logits * x.exp(), gold, reduction="sum") for x in logs])
    return logs[(losses + 2 * logs.square()).argmin()].exp().item()


def _folds(gold: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
    """Rows to fit on and rows to hold out. Examples are sorted by label, so each fold is even.

    A label's only example is never held out: the fit would then be of another kind.
    """
    rows = torch.arange(len(gold))
    spare = gold.bincount()[gold] > 1
    count = 0
    for fold in range(_FOLDS):
        held = spare & (rows % _FOLDS == fold)
        if held.any() and count < _ENOUGH_HELD_OUT:
            count += int(held.sum())
            yield rows[~held], rows[held]


def _default_scope(material: Material, background: float) -> Scope:
    labels = material.real_labels
    examples = F.normalize(material.examples.embeddings()) if len(material.gold) else None
    prototypes = material.anchors(F.normalize(material.phrases.embeddings()), examples)
    counts = material.gold.bincount(minlength=labels)
    # A text lies nearer to the mean of several examples than to a bare name.
    boundaries = _BOUNDARY[material.settings.task] + _BOUNDARY_WITH_EXAMPLES * counts / (counts + 2)
    return Scope(
        1.0, F.normalize(prototypes[:labels]), background, boundaries, _CERTAINTY_WEIGHT, _WIDTH
    )
