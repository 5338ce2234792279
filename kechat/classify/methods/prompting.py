"""KPT: construct a verbalizer for each template, refine it, and learn its weights."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from kechat.classify import kpt
from kechat.classify.cloze import masked_lm
from kechat.classify.material import Fit, Material
from kechat.classify.methods.refinement import unusable
from kechat.classify.reading import Reading
from kechat.classify.stages import Verbalizer

_SUPPORT_TEXTS = 200
_SCALE = 1.4


def fit_kpt(material: Material, most_texts: int = _SUPPORT_TEXTS) -> Fit:
    plain, pool = constructed(material), material.pool(most_texts)
    if (reason := unusable(material, pool)) is not None:
        return finished(material, plain) + reason
    return finished(material, [refine(each, material, pool) for each in plain], len(pool))


def constructed(material: Material) -> list[Verbalizer]:
    """Every label word, calibrated on the empty template."""
    model = masked_lm(material.phrases.models.masked_lm)
    listed = [[*words.own, *words.found] for words in material.words()]
    words, pieces, owners = model.laid_out(listed)
    templates = material.settings.cloze_templates
    empty = Reading([""], material.phrases.models)
    verbalizers = []
    for template in templates:
        # One text gives a rough prior. A mean of logs keeps its worst word from deciding alone.
        verbalizer = Verbalizer(
            template=template,
            words=words,
            pieces=pieces,
            owners=owners,
            log_prior=torch.zeros(len(words)),
            weights=kpt.even_weights(owners),
            average="log_probability",
            scale=_SCALE / len(templates),
        )
        verbalizers.append(replace(verbalizer, log_prior=verbalizer.log_probs(empty)[0]))
    return verbalizers


def refine(verbalizer: Verbalizer, material: Material, pool: Reading) -> Verbalizer:
    """Frequency and relevance refinement, and a prior from real texts."""
    logp = verbalizer.log_probs(pool)
    prior = kpt.log_prior(logp)
    own = torch.tensor(
        [i < len(w.own) for w in material.words() for i in range(len(w.own) + len(w.found))]
    )
    names = torch.searchsorted(verbalizer.owners, torch.arange(material.columns))
    kept: Tensor = own | (kpt.frequent(prior) & kpt.relevant(logp, verbalizer.owners, names))
    places = kept.nonzero().flatten().tolist()
    return replace(
        verbalizer,
        words=[verbalizer.words[place] for place in places],
        pieces=[verbalizer.pieces[place] for place in places],
        owners=verbalizer.owners[kept],
        log_prior=prior[kept],
        weights=kpt.even_weights(verbalizer.owners[kept]),
        average="probability",
    )


def finished(material: Material, verbalizers: Sequence[Verbalizer], texts: int = 0) -> Fit:
    """Learn the words' weights if there are examples. `texts` is how many refined them."""
    note = f"KPT with {len(verbalizers[0].words):,} label words, "
    note += (
        f"refined on {texts:,} unlabelled texts" if texts else "calibrated on the empty template"
    )
    if len(material.gold.unique()) > 1:
        verbalizers = [_weighted(verbalizer, material) for verbalizer in verbalizers]
        note += f", weighted by {len(material.gold):,} examples"
    return Fit(tuple(verbalizers), (f"{note}.",))


def _weighted(verbalizer: Verbalizer, material: Material) -> Verbalizer:
    logp = kpt.calibrate(verbalizer.log_probs(material.examples), verbalizer.log_prior)
    weights, trust = kpt.learn_weights(logp, verbalizer.owners, material.gold)
    scale = trust * verbalizer.scale
    return replace(verbalizer, weights=weights, average="log_probability", scale=scale)
