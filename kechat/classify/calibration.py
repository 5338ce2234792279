"""Setting the temperature and the boundary of scope, on examples that a fit did not see."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from kechat.classify.material import Fit, Material
from kechat.classify.scope import Scope
from kechat.classify.stages import run

Method = Callable[[Material], Fit]

_FOLDS = 5
_ENOUGH_HELD_OUT = 600
_SHARE_REFUSED = 0.04  # of in-scope texts
_DEFAULTS_WORTH = 40  # in held-out examples
_NEARER_WITH_EXAMPLES = 0.15


class _Rule(NamedTuple):
    boundary: float
    certainty_weight: float
    width: float


# A text is about as near to the bare name "world" as anything else is. So without examples, a
# topic or a sentiment is told by one label winning clearly, and not by nearness.
_INTENT = _Rule(0.3, 0.15, 0.03)
_SUBJECT_WITH_EXAMPLES = _Rule(0.07, 0.15, 0.03)
_SUBJECT_BY_NAME = {"topic": _Rule(0.65, 1.5, 0.12), "sentiment": _Rule(0.3, 1.5, 0.12)}


def calibrated(method: Method, material: Material, background: float) -> Scope:
    """The defaults, moved toward what held-out examples show, as far as their number warrants."""
    scope = _default_scope(material, background)
    parts, golds = [], []
    for kept, held in folds(material.gold):
        seen, unseen = material.with_examples(kept), material.with_examples(held)
        logits = run(method(seen).stages, unseen.examples, material.columns)
        parts.append((_default_scope(seen, background), unseen.examples.embeddings(), logits))
        golds.append(unseen.gold)
    if not parts:
        return scope
    gold, logits = torch.cat(golds), torch.cat([logits for _, _, logits in parts])
    sharpness = best_sharpness(logits[:, : material.real_labels], gold)
    margins = torch.cat([replace(own, sharpness=sharpness).margin(*read) for own, *read in parts])
    trust = len(gold) / (len(gold) + _DEFAULTS_WORTH)
    shift = trust * margins.quantile(_SHARE_REFUSED)
    return replace(scope, sharpness=sharpness, boundaries=scope.boundaries + shift)


def best_sharpness(logits: Tensor, gold: Tensor) -> float:
    """The factor on the logits that makes `gold` likeliest, under a log-normal prior around 1."""
    logs = torch.linspace(-2, 2, 81)
    losses = torch.stack([F.cross_entropy(logits * x.exp(), gold, reduction="sum") for x in logs])
    return logs[(losses + 2 * logs.square()).argmin()].exp().item()


def folds(gold: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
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
    if material.settings.task == "intent":
        rule = _INTENT
    else:
        rule = _SUBJECT_WITH_EXAMPLES if counts.all() else _SUBJECT_BY_NAME[material.settings.task]
    # A text lies nearer to the mean of several examples than to a bare name.
    boundaries = rule.boundary + _NEARER_WITH_EXAMPLES * counts / (counts + 2)
    prototypes = F.normalize(prototypes[:labels])
    return Scope(1.0, prototypes, background, boundaries, rule.certainty_weight, rule.width)
