"""`auto` for entities: clozes with the name shown and hidden, the name's own words, and a head."""

from collections.abc import Sequence
from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor

from kechat.classify import ridge
from kechat.classify.calibration import best_sharpness, folds
from kechat.classify.entities.prompts import NAMED, NAMELESS, InText, MentionHead, MentionReading
from kechat.classify.entities.type_words import TypeWords
from kechat.classify.material import Fit
from kechat.classify.stages import Similarity, Verbalizer, run
from kechat.classify.ulr import class_means

# The logits' scales for the cloze with the name, the cloze without it, and the name alone.
_BY_NAMES = (0.65, 0.25, 7.0)
_BESIDE_A_HEAD = 0.35
_HEAD_SCALE = 10.0
# The shares of `context_views`, then of the first encoder, its inner layers and the others.
_VIEWS = (3, 1, 1, 1, 1, 0, 0.5)
_STAND_IN = "Orvane"


def by_names(words: TypeWords, *, others: bool = False) -> list[Verbalizer | Similarity]:
    named, nameless, alone = _BY_NAMES
    targets = F.pad(words.similarity.targets, (0, 0, 0, int(others)))
    return [
        words.verbalizer(NAMED, named, others=others),
        words.verbalizer(NAMELESS, nameless, others=others),
        replace(words.similarity, targets=targets, scale=alone),
    ]


def fit_auto(words: TypeWords, examples: Sequence[InText], gold: Tensor) -> Fit:
    note = f"Clozes with {sum(map(len, words.words)):,} label words, the name shown and hidden"
    if not examples:
        extra = ("none of the types",) if words.others else ()
        return Fit(tuple(by_names(words, others=bool(extra))), (f"{note}.",), extra)
    types = len(words.words)
    # A type without examples gets a sentence that says what it is.
    untaught = (gold.bincount(minlength=types) == 0).nonzero().flatten()
    stand_ins = [
        InText("", _STAND_IN, f" is a {words.words[place][0]}.", group=-1 - place)
        for place in untaught.tolist()
    ]
    reading = MentionReading([*examples, *stand_ins], words.models, "Reading examples")
    owners = torch.cat([gold, untaught])
    named = by_names(words)
    before = _BESIDE_A_HEAD * run(named, reading, types)
    views = [*reading.context_views(), *reading.views()]
    logits, truth = [], []
    for kept, held in folds(owners):
        head = _head([view[kept] for view in views], owners[kept], types)
        logits.append(before[held] + head.scores([view[held] for view in views]))
        truth.append(owners[held])
    sharpness = best_sharpness(torch.cat(logits), torch.cat(truth)) if truth else 1.0
    head = replace(_head(views, owners, types), scale=sharpness * _HEAD_SCALE)
    return Fit(
        (*(replace(s, scale=sharpness * _BESIDE_A_HEAD * s.scale) for s in named), head),
        (f"{note}.", f"A kernel head on {len(examples):,} mentions in their texts."),
    )


def _head(views: Sequence[Tensor], owners: Tensor, types: int) -> MentionHead:
    centre, weights = ridge.centre_of(views), ridge.view_weights(_VIEWS, len(views))
    points = ridge.blend(views, centre, weights)
    nowhere = torch.zeros(types, points.shape[1])
    nuisance = ridge.nuisance(points - class_means(points, owners, nowhere)[owners])
    support, coefficients = ridge.solve(
        ridge.damp(points, nuisance), owners, F.one_hot(owners, types).float()
    )
    return MentionHead(
        adapter=None,
        centre=centre,
        view_weights=weights,
        nuisance=nuisance,
        targets=nowhere,
        support=support,
        coefficients=coefficients,
        offsets=torch.zeros(types),
        width=ridge.WIDTH,
        scale=_HEAD_SCALE,
    )
