"""From what the user gave to the stages that type mentions."""

import torch

from kechat.classify.entities.auto import fit_auto
from kechat.classify.entities.pairs import same_name_pairs
from kechat.classify.entities.plet import fit_plet
from kechat.classify.entities.prompts import InText
from kechat.classify.entities.type_words import TypeWords
from kechat.classify.given import Given
from kechat.classify.material import Fit
from kechat.classify.reading import Models
from kechat.classify.settings import Settings
from kechat.knowledge.glossary import Glossary

_LEAST_PAIRS = 8


def fit_entities(given: Given, settings: Settings, models: Models) -> Fit:
    glossary = Glossary.load(settings.glossary) if settings.glossary else Glossary()
    gold = torch.tensor(given.gold, dtype=torch.long)
    examples = [
        InText.at(example.text, example.span, group)
        for group, example in enumerate(given.examples)
        if example.span
    ]
    words = TypeWords.of(given.labels, models, expand=settings.expand)
    if settings.method == "auto":
        return fit_auto(words, examples, gold) + _unused(given, "only --method plet reads them")
    pairs = same_name_pairs(given.unlabelled, glossary)
    if len(pairs) >= _LEAST_PAIRS:
        return fit_plet(words, settings.cloze_templates, examples, gold, pairs)
    fit = fit_plet(words, settings.cloze_templates, examples, gold, [])
    return fit + _unused(given, "too few of them share a name")


def _unused(given: Given, reason: str) -> Fit:
    return Fit(notes=(f"Left the unlabelled texts out: {reason}.",) if given.unlabelled else ())
