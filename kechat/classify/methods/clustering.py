"""ULR as published: a dual encoder or a single encoder, then k-means."""

from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor

from kechat.classify import ulr
from kechat.classify.coverage import least_texts
from kechat.classify.given import MAX_UNLABELLED
from kechat.classify.material import Fit, Material
from kechat.classify.methods.prompting import fit_kpt
from kechat.classify.methods.refinement import SLOW_POOL, refined, unusable
from kechat.classify.names import spoken
from kechat.classify.stages import DISTANCES, Centroids, Entailment, Stage, run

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
        (Centroids(metric, torch.arange(material.columns), start, scale),),
        (f"A dual encoder ({metric}) on the labels' names{joined}.",),
    )
    if (reason := unusable(material)) is not None:
        return first + reason
    pool = material.pool(MAX_UNLABELLED)
    points = scaled(pool.embeddings())

    def refine(columns: Tensor) -> tuple[Stage, Tensor]:
        centroids = ulr.k_means(points, start[columns], DISTANCES[metric], anchor=0.5)
        owners = DISTANCES[metric](points, centroids).argmin(1)
        return Centroids(metric, columns, centroids, scale), owners

    return first + refined(material, run(first.stages, pool, material.columns), refine, "ULR")


def _entailment(material: Material) -> Fit:
    hypotheses = [
        material.settings.hypothesis.format(label.description.rstrip(".") or spoken(label.name))
        for label in material.labels
    ]
    return Fit((Entailment(hypotheses),), ("An NLI cross-encoder, with one pass for each label.",))


def _single_encoder(material: Material, first: Fit) -> Fit:
    start = torch.eye(material.columns)
    if len(material.gold):
        scores = run(first.stages, material.examples, material.columns).softmax(1)
        start = material.anchors(start[material.phrase_owners], scores)
    if (reason := unusable(material)) is not None:
        return first if set(reason.notes) <= set(first.notes) else first + reason
    pool = material.pool(max(SLOW_POOL, least_texts(material.real_labels)))
    before = run(first.stages, pool, material.columns)
    points = before.softmax(1)

    def refine(columns: Tensor) -> tuple[Stage, Tensor]:
        centroids = ulr.k_means(points, start[columns], ulr.jensen_shannon, anchor=0)
        owners = ulr.jensen_shannon(points, centroids).argmin(1)
        return Centroids("jensen_shannon", columns, centroids, _DIVERGENCE_SHARPNESS), owners

    return first + refined(material, before, refine, "ULR over those scores")
