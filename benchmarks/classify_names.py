"""How much the choice of label names matters on ag_news, before and after ULR.

python benchmarks/classify_names.py DATA
"""

import sys
from pathlib import Path

from kechat.classify.classifier import Classifier
from kechat.corpus.labelled import example_rows

LABELS = ("business", "science and technology", "sports", "world")
# Model-written, from apt to poor.
NAMES = (
    LABELS,
    ("business news", "technology news", "sports news", "world news"),
    ("finance", "technology", "sport", "international politics"),
    ("trade", "computers", "football", "war"),
    ("industry", "research", "athletes", "politics"),
    ("money", "gadgets", "games", "abroad"),
    ("work", "knowledge", "play", "earth"),
)


def main(folder: Path) -> None:
    test = [example for _, example in example_rows(folder / "test.jsonl")]
    table = []
    print("names | before | after ULR")
    for names in NAMES:
        renamed = [(example.text, names[LABELS.index(example.label)]) for example in test]
        fits = [
            Classifier.fit(names, unlabelled=texts, task="topic", method="ulr")
            for texts in (None, folder / "unlabelled.jsonl")
        ]
        table.append([100 * fit.evaluate(renamed).accuracy for fit in fits])
        print(", ".join(names), *(f"{x:.1f}" for x in table[-1]), sep=" | ", flush=True)
    print("spread", *(f"{max(x) - min(x):.1f}" for x in zip(*table, strict=True)), sep=" | ")


if __name__ == "__main__":
    main(Path(sys.argv[1]) / "ag_news")
