"""From what the user gave to a fitted classifier."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from kechat.classify.calibration import Method, calibrated
from kechat.classify.cloze import masked_lm
from kechat.classify.entities.fitting import fit_entities
from kechat.classify.fitted import Fitted
from kechat.classify.given import Given
from kechat.classify.material import Fit, Material
from kechat.classify.methods.auto import fit_auto
from kechat.classify.methods.clustering import fit_ulr
from kechat.classify.methods.prompting import fit_kpt
from kechat.classify.reading import Models, Reading
from kechat.classify.settings import Settings
from kechat.classify.tags.fitting import fit_tags
from kechat.classify.tuning import tune, wants_tuning
from kechat.errors import UserError
from kechat.progress import log

_METHODS: dict[str, Method] = {"auto": fit_auto, "kpt": fit_kpt, "ulr": fit_ulr}

PROBE = "Is this the same model as before?"  # part of the saved format
_UNRELATED = (
    "the river froze early that winter",
    "please sign on the dotted line",
    "who scored the second goal",
    "my sister plays the cello",
    "add a pinch of salt and stir",
    "the printer is out of toner",
    "prices rose again in March",
    "a comet has a long tail",
)


def fit(given: Given, settings: Settings) -> Fitted:
    if both := {label.name for label in given.labels} & set(settings.augment):
        raise UserError(f"'{min(both)}' is both a label and an augmented category. Keep one.")
    models = Models(
        [_lasting(name) for name in settings.encoders],
        _lasting(settings.masked_lm),
        _lasting(settings.nli_model),
    )
    # Prediction may need fewer encoders than the fit, where they also choose words and texts.
    needed = {"auto": None, "plet": 0, "lp-mtc": 0}.get(settings.method, 1)
    if settings.task == "tags" and settings.method == "auto":
        needed = 1
    kept = replace(models, encoders=models.encoders[:needed])
    threshold, scope = settings.threshold, None
    if settings.task == "tags":
        result, threshold = fit_tags(given, settings, models)
    elif settings.task == "entity":
        result = fit_entities(given, settings, models)
    else:
        material, method = Material.of(given, settings, models), _METHODS[settings.method]
        result = _fit_one_label(material, method)
        # Calibration stays with the frozen encoder, to which held-out examples are new.
        scope = calibrated(method, material, _background(kept))
    counts = Counter(example.label for example in given.examples)
    return Fitted(
        task=settings.task,
        method=settings.method,
        notes=list(dict.fromkeys(result.notes)),
        threshold=threshold,
        labels=list(given.labels),
        example_counts=[counts[label.name] for label in given.labels],
        augmented=[*sorted(set(settings.augment)), *result.augmented],
        models=kept,
        probe=probe(kept),
        stages=result.stages,
        scope=scope,
    )


def _fit_one_label(material: Material, method: Method) -> Fit:
    tuned = replace(material, adapter=tune(material)) if wants_tuning(material) else material
    result = method(tuned)
    if cut := int(material.examples.truncated.sum()):
        log.warning("%d examples are longer than the models read. Their ends were cut.", cut)
    return result


def probe(models: Models) -> Tensor:
    if not models.encoders:
        return F.normalize(masked_lm(models.masked_lm).vectors([PROBE]))[0].cpu()
    return F.normalize(torch.cat(Reading([PROBE], models).views(), dim=1))[0]


def _background(models: Models) -> float:
    """The mean cosine of unrelated texts: near 0 for some encoders, and over 0.7 for others."""
    points = F.normalize(Reading(_UNRELATED, models).embeddings())
    return min(0.99, 1 - torch.pdist(points).square().mean().item() / 2)


def _lasting(name: str) -> str:
    """A model's name as it will still be found from another working folder."""
    path = Path(name).expanduser()
    return str(path.resolve()) if path.is_dir() else name
