"""`auto`: embeddings always, KPT for topics and sentiment, then balanced ULR if there are texts."""

from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor

from kechat.classify import ridge, ulr
from kechat.classify.coverage import least_texts
from kechat.classify.given import MAX_UNLABELLED
from kechat.classify.material import Fit, Material
from kechat.classify.methods import prompting
from kechat.classify.methods.refinement import SLOW_POOL, refined, unusable
from kechat.classify.stages import Clusters, KernelHead, Similarity, Stage, Verbalizer, run

# Shares of the first encoder's embedding, of its inner layers, and of the other encoders.
_INTENT_VIEWS = (0.45, 0.25, 0.3)
_SUBJECT_VIEWS = (0.3, 0.1, 0.6)
_CLUSTER_VIEWS = (0.6, 0.1, 0.3)

_NAME_SCALE = 16.0
_HEAD_SCALE = 14.0
_NAME_WEIGHT = 0.4
_EXAMPLES_WITHOUT_KPT = 32  # for every label


def fit_auto(material: Material) -> Fit:
    fit = _head(material) if len(material.gold) else _names(material)
    most_texts = MAX_UNLABELLED
    if _wants_kpt(material):
        fit += _halved(prompting.finished(material, prompting.constructed(material)), material)
        most_texts = max(SLOW_POOL, least_texts(material.columns))
    if (reason := unusable(material)) is not None:
        return fit + reason
    return fit + _clusters(material, fit, most_texts)


def _wants_kpt(material: Material) -> bool:
    """One mask holds a topic or a feeling. It cannot hold "card payment not recognised"."""
    fewest = material.gold.bincount(minlength=material.columns).min()
    suits = material.settings.task != "intent" and bool(fewest < _EXAMPLES_WITHOUT_KPT)
    return suits or bool(material.settings.templates)


def _halved(fit: Fit, material: Material) -> Fit:
    """Beside a head that saw the same examples, KPT is half the evidence."""
    if not len(material.gold):
        return fit
    stages = [replace(s, scale=s.scale / 2) for s in fit.stages if isinstance(s, Verbalizer)]
    return Fit(tuple(stages), fit.notes)


def _view_weights(
    material: Material, shares: tuple[float, float, float] | None = None
) -> list[float]:
    by_task = _INTENT_VIEWS if material.settings.task == "intent" else _SUBJECT_VIEWS
    first, inner, rest = shares or by_task
    others = len(material.settings.encoders) - 1
    weights = [first, inner, *(rest / others for _ in range(others))]
    return [weight / sum(weights) for weight in weights]


def _known_views(material: Material) -> list[Tensor]:
    """Of the labels' phrases, then of the examples."""
    parts = [part.views() for part in (material.phrases, material.examples) if len(part)]
    return [torch.cat(views) for views in zip(*parts, strict=True)]


def _centre(views: list[Tensor]) -> Tensor:
    return torch.cat([view.mean(0) for view in views])


def _names(material: Material) -> Fit:
    views, weights = material.phrases.views(), _view_weights(material)
    centre = _centre(views)
    targets = F.normalize(material.anchors(ridge.blend(views, centre, weights), None))
    return Fit(
        (Similarity(centre, weights, targets, _NAME_SCALE),),
        ("Embeddings of the labels' names and descriptions.",),
    )


def _head(material: Material) -> Fit:
    views, weights = _known_views(material), _view_weights(material)
    centre = _centre(views)
    owners = torch.cat([material.phrase_owners, material.gold])
    phrases = len(material.phrases)
    points = ridge.blend(views, centre, weights)
    nuisance = ridge.nuisance(points - material.anchors(points[:phrases], points[phrases:])[owners])
    points = ridge.damp(points, nuisance)
    names = _NAME_WEIGHT * F.normalize(material.anchors(points[:phrases], None))
    support, coefficients = ridge.solve(points, owners, F.one_hot(owners) - points @ names.T)
    return Fit(
        (KernelHead(centre, weights, nuisance, names, support, coefficients, _HEAD_SCALE),),
        (f"A kernel head on embeddings of {len(material.gold):,} examples and the labels' names.",),
    )


def _clusters(material: Material, fit: Fit, most_texts: int) -> Fit:
    pool, weights = material.pool(most_texts), _view_weights(material, _CLUSTER_VIEWS)
    before = run(fit.stages, pool, material.columns)
    centre = _centre(pool.views())
    points, logp = ulr.smooth(ridge.blend(pool.views(), centre, weights), before.log_softmax(1))
    views, phrases = _known_views(material), len(material.phrases)
    known = ridge.blend(views, _centre(views), weights)
    anchors = F.normalize(material.anchors(known[:phrases], known[phrases:]))

    def refine(columns: Tensor) -> tuple[Stage, Tensor]:
        centroids, owners = ulr.balanced_k_means(points, logp[:, columns], anchors[columns])
        return Clusters(
            centre, weights, columns, centroids, ulr.SHARPNESS, ulr.PRIOR_WEIGHT
        ), owners

    return refined(material, before, refine, "balanced ULR")
