"""Entity types and tags: `auto`, and each paper's method beside its plain counterpart.

    python benchmarks/classify_types_tags.py DATA [--only REGEX] [--split valid]

DATA holds few_nerd/, nlupp_banking/, goemotions/, ag_news/ and glossary/. `--only` matches
"data given system". A plain counterpart has the same encoder, adapter, schedule and threshold rule.
"""

import argparse
import random
import re
import time
from dataclasses import replace
from pathlib import Path

import torch
import torch.nn.functional as F

from kechat import Classifier
from kechat.classify.adapter import Lora
from kechat.classify.cloze import MaskedLM
from kechat.classify.descent import descend, schedule
from kechat.classify.evaluation import Evaluation
from kechat.classify.given import Given
from kechat.classify.prediction import Prediction
from kechat.classify.settings import Settings
from kechat.classify.tags.evaluation import TagEvaluation
from kechat.classify.tags.fitting import learnt
from kechat.classify.tags.lessons import Lessons, tag_loss
from kechat.corpus.labelled import mention_rows, tagged_rows

CASES = [
    *(f"few_nerd names {s}" for s in ("auto", "plet", "plet-self-supervised")),
    *(f"few_nerd train_4 {s}" for s in ("auto", "plet", "plet-soft", "head")),
    "nlupp_banking names auto",
    *(f"nlupp_banking train {s}" for s in ("auto", "auto-frozen", "lp-mtc", "head")),
    "goemotions names auto",
    *(f"goemotions train {s}" for s in ("auto", "lp-mtc", "head")),
]


def settings_of(system, data):
    return {
        "auto": {},
        "auto-frozen": {"tune": False},
        "plet": {"method": "plet"},
        "plet-soft": {"method": "plet", "templates": "soft"},
        "plet-self-supervised": {
            "method": "plet",
            "unlabelled": data / "ag_news/unlabelled.jsonl",
            "glossary": data / "glossary/wikidata.jsonl",
        },
        "lp-mtc": {"method": "lp-mtc"},
    }[system]


def renamed(examples):
    """Each mention under an invented name."""
    chance = random.Random(0)
    for example in examples:
        sounds = (chance.choice("bdfgklmnprstvz") + chance.choice("aeiou") for _ in range(3))
        name, (start, end) = "".join(sounds).title(), example.span
        text = example.text[:start] + name + example.text[end:]
        yield replace(example, text=text, span=(start, start + len(name)))


class Head:
    """A linear layer on the mean vector of the marked tokens."""

    def __init__(self, bias):
        self.model = MaskedLM(Settings().masked_lm, training=True)
        self.lora, self.bias = Lora(self.model.model.base_model), bias
        self.weight = torch.zeros(self.model.model.config.hidden_size, len(bias))

    def row(self, text, span=None):
        start, end = span or (0, len(text))
        parts = [text[:start].rstrip(), " " + text[start:end], text[end:]]
        before, own, after = self.model.plain(parts)
        parts = [*self.model.start, *before], own, [*after, *self.model.end]
        return [(index, place % 2) for place, part in enumerate(parts) for index in part][:256]

    def logits(self, batch):
        ids, marked = batch[..., 0], batch[..., 1].clamp(min=0)[..., None]
        vectors = self.model.read(ids, None)[1][-1].float()
        return ((vectors * marked).sum(1) / marked.sum(1)).cpu() @ self.weight + self.bias

    def train(self, rows, batches, loss):
        def step(batch):
            return loss(self.logits(self.model.padded([rows[row] for row in batch])), batch)

        rates = [(self.lora.parameters, 1e-3), ([self.weight], 5e-3), ([self.bias], 0.02)]
        descend(rates, batches, step, "Training the head")

    def __call__(self, reading, logits):
        return self.model.run([self.row(text) for text in reading.texts], self.logits, "")


def head_for_types(train):
    given = Given.read(None, train, None, "entity")
    names = [label.name for label in given.labels]
    gold, head = (
        torch.tensor([names.index(e.label) for e in given.examples]),
        Head(torch.zeros(len(names))),
    )
    rows = [head.row(example.text, example.span) for example in given.examples]
    batches = schedule([*map(len, rows)], range(len(rows)), size=16, epochs=5, most_tokens=450_000)
    head.train(rows, batches, lambda logits, batch: F.cross_entropy(logits, gold[batch]))

    def evaluate(test):
        best = head.model.run([head.row(e.text, e.span) for e in test], head.logits, "").argmax(1)
        return Evaluation.of(test, names, (Prediction(names[i], False, {}, 1, False) for i in best))

    return evaluate


def head_for_tags(labels, train):
    given = Given.read(labels, train, None, "tags")
    names = [label.name for label in given.labels]

    def learn(lessons):
        head = Head(((lessons.truth.sum(0) + 0.5) / (len(lessons.texts) + 1)).logit())
        rows = [head.row(text) for text in lessons.texts]
        batches = lessons.batches(rows, 450_000)
        head.train(rows, batches, lambda logits, batch: tag_loss(logits, lessons.truth[batch]))
        return head

    head, threshold, _ = learnt(
        learn, Lessons.of_examples(given), Lessons.of_names(given), None, None, refit=False
    )

    def evaluate(test):
        scores = head.model.run([head.row(each.text) for each in test], head.logits, "").sigmoid()
        tags = (
            [n for n, score in zip(names, row, strict=True) if score >= threshold] for row in scores
        )
        return TagEvaluation.of(test, names, (Prediction("", False, {}, 1, False, t) for t in tags))

    return evaluate


def measure(data, name, given, system, split):
    folder, entity = data / name, name == "few_nerd"
    read = mention_rows if entity else tagged_rows
    test = [example for _, example in read(folder / f"{split}.jsonl")]
    examples = folder / ("train_4.jsonl" if entity else "train.jsonl")
    task = "entity" if entity else "tags"
    labels = folder / "labels.jsonl"
    labels = labels if labels.exists() else Given.read(None, examples, None, task).labels
    started = time.perf_counter()
    if system == "head":
        evaluate = head_for_types(examples) if entity else head_for_tags(labels, examples)
    else:
        train = None if given == "names" else examples
        evaluate = Classifier.fit(labels, train, task=task, **settings_of(system, data)).evaluate
    fitted = time.perf_counter()
    figures = dict(evaluate(test).figures()[1:])
    figures["Fit"] = f"{fitted - started:.0f} s"
    figures["Texts a second"] = f"{len(test) / (time.perf_counter() - fitted):.0f}"
    if entity and system == "auto":
        figures["Accuracy on invented names"] = f"{evaluate(list(renamed(test))).accuracy:.1%}"
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", default="")
    parser.add_argument("--split", default="test")
    options = parser.parse_args()
    for case in CASES:
        if re.search(options.only, case):
            figures = measure(options.data, *case.split(), options.split)
            print(
                case, *(f"{name} {value}" for name, value in figures.items()), sep=" | ", flush=True
            )


if __name__ == "__main__":
    main()
