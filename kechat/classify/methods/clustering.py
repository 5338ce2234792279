"""ULR as published: a dual encoder or a single encoder, then k-means."""

from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor

from kechat.classify import ulr
from kechat.classify.given import MAX_UNLABELLED
from kechat.classify.material import Fit, Material
from kechat.classify.methods.prompting import fit_kpt
from kechat.classify.methods.refinement import SLOW_POOL, unusable
from kechat.classify.names import spoken
from kechat.classify.reading import Reading
from kechat.classify.stages import DISTANCES, Centroids, Entailment, run

_DIVERGENCE_SHARPNESS = 12.0


def fit_ulr(material: Material) -> Fit:
    match material.settings.ulr:
        case "cosine" | "l2" as metric:
            return _dual_encoder(material, metric)
        case "kpt":
            return _single_encoder(material, fit_kpt(material, SLOW_POOL))
        case "nli":
            return _single_encoder(material, _entailment(material))


def _dual_encoder(material: Material, metric: Literal["cosine", "l2"]) -> Fit:
    def scaled(points: Tensor) -> Tensor:
        return F.normalize(points) if metric == "cosine" else points

    examples = scaled(material.examples.embeddings()) if len(material.gold) else None
    names = scaled(material.phrases.embeddings())
    start = material.anchors(names, examples)
    # Between vectors of length r, a squared distance is 2 r² times the cosine distance.
    scale = ulr.SHARPNESS / (1 if metric == "cosine" else 2 * names.square().sum(1).mean().item())
    joined = "" if examples is None else f" and {len(examples):,} examples"
    first = Fit(
        (Centroids(metric, start, scale),),
        (f"A dual encoder ({metric}) on the labels' names{joined}.",),
    )
    pool = material.pool(MAX_UNLABELLED)
    if (reason := unusable(material, pool)) is not None:
        return first + reason
    centroids = ulr.k_means(scaled(pool.embeddings()), start, DISTANCES[metric], anchor=0.5)
    return Fit((Centroids(metric, centroids, scale),), (*first.notes, _refined_on(pool)))


def _entailment(material: Material) -> Fit:
    hypotheses = [
        material.settings.hypothesis.format(label.description.rstrip(".") or spoken(label.name))
        for label in material.labels
    ]
    return Fit((Entailment(hypotheses),), ("An NLI cross-encoder, with one pass for each label.",))


def _single_encoder(material: Material, first: Fit) -> Fit:
    pool = material.pool(SLOW_POOL)
    if (reason := unusable(material, pool)) is not None:
        return first + reason
    start = torch.eye(material.columns)
    if len(material.gold):
        scores = run(first.stages, material.examples, material.columns).softmax(1)
        start = material.anchors(start[material.phrase_owners], scores)
    points = run(first.stages, pool, material.columns).softmax(1)
    centroids = ulr.k_means(points, start, ulr.jensen_shannon, anchor=0)
    stage = Centroids("jensen_shannon", centroids, _DIVERGENCE_SHARPNESS)
    return first + Fit((stage,), (_refined_on(pool),))


def _refined_on(pool: Reading) -> str:
    return f"Refined by ULR on {len(pool):,} unlabelled texts."
