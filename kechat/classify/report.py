"""An evaluation as one HTML page, with its confusion matrix."""

import warnings
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from kechat.classify.evaluation import Evaluation
from kechat.classify.tags.evaluation import TagEvaluation
from kechat.evaluation.page import Page

_MOST_AS_TABLE = 12
_MOST_DRAWN = 150
_NAME_CHARS = 40


def write_report(result: Evaluation | TagEvaluation, title: str, path: str | Path) -> None:
    page = Page(title)
    page.table(["Measure", "Value"], result.figures())
    worst_first = sorted(result.labels, key=lambda name: result.labels[name].f1)
    if isinstance(result, Evaluation):
        _add_confusions(page, result, worst_first)
    elif result.mistakes:
        page.heading("Most mistaken")
        page.table(*result.worst())
    page.heading("Labels, worst first")
    page.table(
        ["Label", "Texts", "Precision", "Recall", "F1"],
        [
            (name, each.texts, *(f"{x:.1%}" for x in (each.precision, each.recall, each.f1)))
            for name in worst_first
            for each in [result.labels[name]]
        ],
    )
    page.save(path)


def _add_confusions(page: Page, result: Evaluation, worst_first: list[str]) -> None:
    page.paragraph("Accuracy and F1 count the best label, abstained or not.")

    page.heading("Confusion matrix")
    names = sorted(worst_first[:_MOST_DRAWN])
    if len(names) < len(worst_first):
        page.paragraph(f"The {len(names)} labels with the lowest F1, of {len(worst_first)}.")
    counts = [[result.matrix[name].get(guess, 0) for guess in names] for name in names]
    totals = [max(1, result.labels[name].texts) for name in names]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the tables spell what the font cannot
        shares = np.array(counts) / np.array(totals)[:, None]
        page.figure(_heat_map(names, shares), "Confusion matrix")
    if len(names) <= _MOST_AS_TABLE:
        rows = [[name, *row] for name, row in zip(names, counts, strict=True)]
        page.table(["True, then predicted", *names], rows)

    if result.confused:
        page.heading("Most confused")
        page.table(
            ["Label", "Taken for", "Texts", "Examples"],
            [(c.label, c.predicted, c.count, "\n\n".join(c.examples)) for c in result.confused],
        )


def _heat_map(names: list[str], shares: np.ndarray) -> Figure:
    side = max(4.0, 0.13 * len(names))
    figure = Figure(figsize=(side, side))
    axes = figure.subplots()
    # The square root keeps a few mistakes visible beside a full diagonal.
    image = axes.imshow(np.sqrt(shares), cmap="Blues", vmin=0, vmax=1)
    short = [name[:_NAME_CHARS] for name in names]
    size = 10 if len(names) <= 25 else 6
    axes.set_xticks(range(len(names)), short, rotation=90, fontsize=size, parse_math=False)
    axes.set_yticks(range(len(names)), short, fontsize=size, parse_math=False)
    axes.set(xlabel="Predicted", ylabel="True")
    scale = figure.colorbar(image, shrink=0.5, label="Share of the true label's texts")
    marks = [0, 0.05, 0.25, 0.5, 1]
    scale.set_ticks(np.sqrt(marks).tolist(), labels=[f"{mark:.0%}" for mark in marks])
    return figure
