"""Balanced ULR, and what its clusters say about whether unlabelled texts are fit to refine on."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from kechat.classify import coverage, ridge, ulr
from kechat.classify.material import Fit, Material
from kechat.classify.methods.embedding import fit_embeddings, known_views, view_weights
from kechat.classify.reading import Reading
from kechat.classify.stages import Clusters, run

SLOW_POOL = 2_000  # texts to read where each takes a masked LM or a cross-encoder as well
_VIEWS = (0.6, 0.1, 0.3)
_MODESTY = 0.7  # clusters are surer of themselves than they are right
_NAMES_SHOWN = 5
_UNEVEN = Fit(notes=("Left the unlabelled texts out: they seem to lack many of the labels.",))


def too_few(material: Material) -> Fit | None:
    """What to say if there are not enough unlabelled texts to refine on."""
    count, least = len(material.unlabelled), coverage.least_texts(material.columns)
    if count >= least:
        return None
    if not count:
        return Fit()
    return Fit(notes=(f"Left the unlabelled texts out: refinement needs {least}, not {count}.",))


def unusable(material: Material, pool: Reading) -> Fit | None:
    """What to say if `pool` is too small or too lopsided for KPT or plain ULR.

    Their own clusters cannot tell, since those follow their scores. Balanced ones can.
    """
    if (reason := too_few(material)) is not None:
        return reason
    labels = material.real_labels
    before = run(fit_embeddings(material).stages, pool, material.columns)
    meant = (before.argmax(1) < labels).nonzero().flatten()  # not for an augmented category
    if len(meant) < labels:
        return _UNEVEN
    before = before[meant, :labels]
    _, owners = _clusterer(material, [view[meant] for view in pool.views()], before)(
        torch.arange(labels)
    )
    found = int(coverage.present(before.softmax(1), owners).sum())
    return None if coverage.enough(found, labels) else _UNEVEN


def fit_clusters(material: Material, first: Fit, most_texts: int) -> Fit:
    pool = material.pool(most_texts)
    before = run(first.stages, pool, material.columns)
    result = coverage.cluster_present(before.softmax(1), _clusterer(material, pool.views(), before))
    if result is None:
        return _UNEVEN
    columns, centroids = result
    centre, weights = ridge.centre_of(pool.views()), view_weights(material, _VIEWS)
    scale, prior_weight = _MODESTY * ulr.SHARPNESS, _MODESTY * ulr.PRIOR_WEIGHT
    stage = Clusters(centre, weights, columns, centroids, scale, prior_weight)
    note = f"Refined by balanced ULR on {len(pool):,} unlabelled texts"
    kept = set(columns.tolist())
    if absent := [label.name for place, label in enumerate(material.labels) if place not in kept]:
        more = f" and {len(absent) - _NAMES_SHOWN} more" if len(absent) > _NAMES_SHOWN else ""
        note += f", except for {', '.join(absent[:_NAMES_SHOWN])}{more}: too few texts clearly fit"
    return Fit((stage,), (f"{note}.",))


def _clusterer(
    material: Material, views: list[Tensor], before: Tensor
) -> Callable[[Tensor], tuple[Tensor, Tensor]]:
    """From some of the labels to their centroids, and each text's place among them."""
    weights = view_weights(material, _VIEWS)
    points, logp = ulr.smooth(
        ridge.blend(views, ridge.centre_of(views), weights), before.log_softmax(1)
    )
    known, phrases = known_views(material), len(material.phrases)
    placed = ridge.blend(known, ridge.centre_of(known), weights)
    anchors = F.normalize(material.anchors(placed[:phrases], placed[phrases:]))
    return lambda columns: ulr.balanced_k_means(points, logp[:, columns], anchors[columns])
