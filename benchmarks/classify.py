"""Accuracy and speed of each method, of `auto` and of the peers, on the test files.

    pip install -r benchmarks/requirements-classify.txt
    python benchmarks/classify.py DATA [--only REGEX]

DATA holds ag_news/, sst2/, banking77/ and clinc150/. `--only` matches "data given system", as in
`--only 'auto$'` or `--only '^ag_news'`. Times leave out loading kechat's models and the pipeline's.
"""

import argparse
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from classify_peers import fit_pipeline, fit_setfit

from kechat.classify.classifier import Classifier
from kechat.classify.encoder import sentence_encoder
from kechat.corpus.labelled import Example, example_rows

TASKS = {"ag_news": "topic", "sst2": "sentiment", "banking77": "intent", "clinc150": "intent"}
SYSTEMS: dict[str, dict[str, Any]] = {
    "auto": {},
    "auto-frozen": {"tune": False},
    "plain-prompt": {"method": "kpt", "expand": False},
    "kpt": {"method": "kpt"},
    "ulr-cosine": {"method": "ulr"},
    "ulr-l2": {"method": "ulr", "ulr": "l2"},
    "ulr-kpt": {"method": "ulr", "ulr": "kpt"},
    "ulr-nli": {"method": "ulr", "ulr": "nli"},
}
USUAL = ["auto", "kpt", "ulr-cosine"]


def cases() -> Iterator[tuple[str, str, str]]:
    yield from (("ag_news", "names", s) for s in [*USUAL, "plain-prompt", "pipeline"])
    yield from (("ag_news", "unlabelled", s) for s in SYSTEMS if s != "auto-frozen")
    yield from (("ag_news", "train_5", s) for s in USUAL)
    yield from (("sst2", "names", s) for s in [*USUAL, "plain-prompt"])
    for data in ("banking77", "clinc150"):
        for given in ("names", "unlabelled", "train_5", "train_10"):
            yield from ((data, given, s) for s in USUAL)
        yield from ((data, given, "auto-frozen") for given in ("train_5", "train_10"))
    yield "banking77", "train_10", "setfit"


def examples(file: Path) -> list[Example]:
    return [example for _, example in example_rows(file)]


def run_kechat(folder: Path, given: str, system: str) -> dict[str, str]:
    test = examples(folder / "test.jsonl")
    names = sorted({example.label for example in test})
    settings = {"task": TASKS[folder.name], **SYSTEMS[system]}
    sentence_encoder.cache_clear()  # an encoder remembers the texts of earlier cases
    Classifier.fit(names[:2], **settings).predict("Load the models.")
    file = folder / f"{given}.jsonl"
    inputs = {} if given == "names" else {"unlabelled" if given == "unlabelled" else "train": file}
    outside = folder / "out_of_scope.jsonl"
    start = time.perf_counter()
    classifier = Classifier.fit(names, **inputs, **settings)
    fitted = time.perf_counter()
    result = classifier.evaluate(test, outside if outside.exists() else None)
    texts = result.texts + (result.out_of_scope.texts if result.out_of_scope else 0)
    return dict(result.figures()[1:]) | {
        "Fit": f"{fitted - start:.1f} s",
        "Texts a second": f"{texts / (time.perf_counter() - fitted):.1f}",
    }


def run_peer(folder: Path, given: str, system: str, pipeline_texts: int) -> dict[str, str]:
    test = examples(folder / "test.jsonl")
    start = time.perf_counter()
    if system == "setfit":
        train = examples(folder / f"{given}.jsonl")
        predict = fit_setfit([e.text for e in train], [e.label for e in train])
    else:
        predict = fit_pipeline(sorted({example.label for example in test}))
        test = test[:pipeline_texts]
    fitted = time.perf_counter()
    guesses = predict([example.text for example in test])
    seconds = time.perf_counter() - fitted
    right = sum(guess == example.label for guess, example in zip(guesses, test, strict=True))
    return {
        "Accuracy": f"{right / len(test):.1%} of {len(test)}",
        "Fit": f"{fitted - start:.1f} s",
        "Texts a second": f"{len(test) / seconds:.2f}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", default="")
    parser.add_argument("--pipeline-texts", type=int, default=150)
    options = parser.parse_args()
    for data, given, system in cases():
        title, folder = f"{data} {given} {system}", options.data / data
        if not re.search(options.only, title):
            continue
        if system in SYSTEMS:
            figures = run_kechat(folder, given, system)
        else:
            figures = run_peer(folder, given, system, options.pipeline_texts)
        print(title, *(f"{name} {value}" for name, value in figures.items()), sep=" | ", flush=True)


if __name__ == "__main__":
    main()
