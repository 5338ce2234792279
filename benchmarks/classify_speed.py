"""Prediction on one text and on many, in Python and as a command, beside sentence-transformers.

    python benchmarks/classify_speed.py DATA

The peer only embeds, at its defaults, with the larger of kechat's two encoders.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from sentence_transformers import SentenceTransformer

from kechat.classify.classifier import Classifier
from kechat.classify.settings import Settings
from kechat.corpus.labelled import read_texts
from kechat.models.hub import model_folder


def seconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def command(*arguments: object) -> None:
    line = [sys.executable, "-m", "kechat", "classify", *map(str, arguments)]
    subprocess.run(line, check=True, capture_output=True)


def main(data: Path, scratch: Path) -> None:
    test, bank, one = data / "test.jsonl", scratch / "bank", scratch / "one.txt"
    texts = list(read_texts(test))
    one.write_text(texts[0], encoding="utf-8")
    for title, arguments in {
        "fit, 770 examples": ("fit", "--train", data / "train_10.jsonl", "--out", bank),
        "predict, 1 text": ("predict", bank, one),
        f"predict, {len(texts):,} texts": ("predict", bank, test),
        "show": ("show", bank),
    }.items():
        print(f"command: {title} | {seconds(command, *arguments):.1f} s", flush=True)

    classifier = Classifier.load(bank)
    peer = SentenceTransformer(str(model_folder(Settings().encoders[0])))
    sample = texts[::30]
    ours, theirs = (
        1000 * statistics.median(seconds(each, text) for text in sample)
        for each in (classifier.predict, peer.encode)
    )
    print(f"one text | {ours:.1f} ms | peer {theirs:.1f} ms | {theirs / ours:.1f}x", flush=True)
    texts = [text for text in texts if text not in sample]  # kechat would remember those
    ours = len(texts) / seconds(list, classifier.predict_many(texts))
    theirs = len(texts) / seconds(peer.encode, texts)
    print(f"texts a second | {ours:.0f} | peer {theirs:.0f} | {ours / theirs:.1f}x")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]) / "banking77", Path(folder))
