"""The HTML report of an evaluation."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from kechat.evaluation.page import Page
from kechat.evaluation.scores import Scores
from kechat.evaluation.table import result_table

_HARDEST = 10
_SHOWN_TURNS = 3


def write_report(
    path: Path, result: dict[str, Any], ours: dict[str, Scores], theirs: dict[str, Scores] | None
) -> None:
    page = Page(f"Evaluation of {result['model']}")
    page.table(*result_table(result))
    page.paragraph(
        "Perplexity is weighted by token, and lower is better. An interval comes from a paired "
        "bootstrap over dialogues: one that spans zero shows no difference."
    )
    comparable = {"model": ours}
    if theirs and all("perplexity" in split["difference"] for split in result["splits"].values()):
        comparable["baseline"] = theirs
    page.figure(_plots(comparable), "Perplexity by file, and its spread over replies")
    for name, scores in ours.items():
        page.heading(f"{name}: hardest entities")
        _hardest_entities(page, {who: files[name] for who, files in comparable.items()})
        page.heading(f"{name}: sample replies")
        _samples(page, {"Model": scores} | ({"Baseline": theirs[name]} if theirs else {}))
    page.save(path)


def _plots(models: dict[str, dict[str, Scores]]) -> Figure:
    figure = Figure(figsize=(10, 3.4), layout="constrained")
    bars, spread = figure.subplots(1, 2)
    names = list(models["model"])
    width = 0.8 / len(models)
    for offset, (who, files) in enumerate(models.items()):
        heights = [scores.perplexity() for scores in files.values()]
        drawn = bars.bar(np.arange(len(names)) + offset * width, heights, width, label=who)
        bars.bar_label(drawn, fmt="%.1f")
    bars.set_xticks(np.arange(len(names)) + 0.4 - width / 2, names, parse_math=False)
    bars.set(ylabel="perplexity", title="By file")
    bars.margins(y=0.3)
    bars.legend(ncols=2)
    lines = [spread.ecdf(np.exp(s.losses / s.tokens)) for s in models["model"].values()]
    spread.set(
        xscale="log", xlabel="perplexity of one reply", ylabel="share of replies at or below"
    )
    spread.set_title("By reply")
    for text in spread.legend(lines, names).get_texts():
        text.set_parse_math(False)
    return figure


def _hardest_entities(page: Page, models: dict[str, Scores]) -> None:
    entities = models["model"].by_entity()
    if not entities:
        page.paragraph("The rows list no entities. `kechat split` adds them.")
        return
    # One odd reply says little about an entity.
    entities = {e: found for e, found in entities.items() if len(found) >= 3} or entities
    ranked = sorted(entities, key=lambda entity: -models["model"].perplexity(entities[entity]))
    page.table(
        ["Entity", "Replies", *(f"Perplexity ({who})" for who in models)],
        (
            [e, len(entities[e]), *(f"{s.perplexity(entities[e]):.1f}" for s in models.values())]
            for e in ranked[:_HARDEST]
        ),
    )


def _samples(page: Page, models: dict[str, Scores]) -> None:
    scores = models["Model"]
    positions = sorted(scores.generated)
    rows = []
    for index in positions[:: max(1, len(positions) // 8)][:8]:
        reply = scores.replies[index]
        history = "\n".join(f"{t.role}: {t.content}" for t in reply.history[-_SHOWN_TURNS:])
        rows.append([history, reply.turn.content, *(s.generated[index] for s in models.values())])
    page.table(["Last turns", "Reference", *models], rows)
