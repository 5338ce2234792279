"""`auto`: embeddings always, KPT for topics and sentiment, then balanced ULR if there are texts."""

from dataclasses import replace

from kechat.classify.given import MAX_UNLABELLED
from kechat.classify.material import Fit, Material
from kechat.classify.methods import prompting
from kechat.classify.methods.embedding import fit_embeddings
from kechat.classify.methods.refinement import SLOW_POOL, fit_clusters, too_few

_KPT_BESIDE_NAMES, _KPT_BESIDE_A_HEAD = 0.8, 0.35
_EXAMPLES_WITHOUT_KPT = 32  # for every label


def fit_auto(material: Material) -> Fit:
    fit = fit_embeddings(material)
    most_texts = MAX_UNLABELLED
    if _wants_kpt(material):
        fit += _kpt(material)
        most_texts = SLOW_POOL
    if (reason := too_few(material)) is not None:
        return fit + reason
    return fit + fit_clusters(material, fit, most_texts)


def _wants_kpt(material: Material) -> bool:
    """One mask holds a topic or a feeling. It cannot hold "card payment not recognised"."""
    fewest = material.gold.bincount(minlength=material.columns).min()
    suits = material.settings.task != "intent" and bool(fewest < _EXAMPLES_WITHOUT_KPT)
    return suits or bool(material.settings.templates)


def _kpt(material: Material) -> Fit:
    """Calibrated on the empty template: the clusters do more for it than a prior from texts."""
    share = _KPT_BESIDE_A_HEAD if len(material.gold) else _KPT_BESIDE_NAMES
    verbalizers = [replace(v, scale=share * v.scale) for v in prompting.constructed(material)]
    return prompting.finished(material, verbalizers)
