"""Classifying by embeddings: of the labels' names alone, or of examples too."""

import torch
import torch.nn.functional as F
from torch import Tensor

from kechat.classify import ridge
from kechat.classify.adapter import Adapter
from kechat.classify.material import Fit, Material
from kechat.classify.stages import KernelHead, Similarity

# Shares of the first encoder's embedding, of its inner layers, and of the other encoders.
_INTENT_VIEWS = (0.45, 0.25, 0.3)
_SUBJECT_VIEWS = (0.3, 0.1, 0.6)

_NAME_SCALE = 20.0
_HEAD_SCALE = 12.0
_HEAD_START = 0.5
_NAME_WEIGHT = 0.4
_MEAN_WEIGHT = 0.75


def fit_embeddings(material: Material) -> Fit:
    return _by_examples(material) if len(material.gold) else _by_names(material)


def view_weights(
    material: Material, shares: tuple[float, float, float] | None = None
) -> list[float]:
    by_task = _INTENT_VIEWS if material.settings.task == "intent" else _SUBJECT_VIEWS
    return ridge.view_weights(shares or by_task, len(material.settings.encoders) + 1)


def known_views(material: Material, adapter: Adapter | None = None) -> list[Tensor]:
    """Of the labels' phrases, then of the examples."""
    parts = [part.views(adapter) for part in (material.phrases, material.examples) if len(part)]
    return [torch.cat(views) for views in zip(*parts, strict=True)]


def _by_names(material: Material) -> Fit:
    views, weights = material.phrases.views(), view_weights(material)
    centre = ridge.centre_of(views)
    targets = F.normalize(material.anchors(ridge.blend(views, centre, weights), None))
    return Fit(
        (Similarity(centre, weights, targets, _NAME_SCALE),),
        ("Embeddings of the labels' names and descriptions.",),
    )


def _by_examples(material: Material) -> Fit:
    views, weights = known_views(material, material.adapter), view_weights(material)
    centre = ridge.centre_of(views)
    owners = torch.cat([material.phrase_owners, material.gold])
    phrases = len(material.phrases)
    points = ridge.blend(views, centre, weights)
    nuisance = ridge.nuisance(points - material.anchors(points[:phrases], points[phrases:])[owners])
    points = ridge.damp(points, nuisance)
    names = _NAME_WEIGHT * F.normalize(material.anchors(points[:phrases], None))
    support, coefficients = ridge.solve(points, owners, F.one_hot(owners) - points @ names.T)
    # Regression follows single examples. Nearness to their mean steadies it where they are few.
    targets = names + _MEAN_WEIGHT * F.normalize(
        material.anchors(points[:phrases], points[phrases:])
    )
    # A label with few examples covers less ground, and would lose its own texts to the rest.
    offsets = _HEAD_START / (1 + material.gold.bincount(minlength=material.columns)) ** 0.75
    head = KernelHead(
        adapter=material.adapter,
        centre=centre,
        view_weights=weights,
        nuisance=nuisance,
        targets=targets,
        support=support,
        coefficients=coefficients,
        offsets=offsets,
        width=ridge.WIDTH,
        scale=_HEAD_SCALE,
    )
    kind = "tuned" if material.adapter else "frozen"
    note = f"A kernel head on {kind} embeddings of {len(material.gold):,} examples and the names."
    return Fit((head,), (note,))
