"""What a finished run says about itself: a model card and a plot of its losses."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from ruamel.yaml import YAML

from kechat.training.recipe import Recipe


def write_plot(path: Path, recipe: Recipe, metrics: Sequence[Mapping[str, float]]) -> None:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()

    def series(name: str) -> np.ndarray:
        return np.array([(row["step"], row[name]) for row in metrics if name in row]).reshape(-1, 2)

    for task in recipe.weights:
        if len(points := series(f"{task}_loss")):
            parts = np.array_split(points, min(len(points), 60))
            axes.plot(*np.array([part.mean(0) for part in parts]).T, label=task)
    if len(points := series("valid_perplexity")):
        axes.plot(points[:, 0], np.log(points[:, 1]), "ko--", label="reply, validation")
    axes.set(xlabel="step", ylabel="loss a token")
    axes.legend()
    figure.savefig(path, dpi=120)


def write_card(path: Path, recipe: Recipe, results: Mapping[str, Any]) -> None:
    """Cards get shared, so files go by their names and not their paths."""

    def short(name: str) -> str:
        return Path(name).name if Path(name).exists() else name

    settings = recipe.model_dump(exclude={"output"}) | {
        "model": short(recipe.model),
        "data": {key: [short(name) for name in names] for key, names in recipe.data},
        "glossary": [short(name) for name in recipe.glossary],
    }
    header = {"library_name": "peft" if recipe.lora else "transformers", "tags": ["kechat"]}
    if settings["model"] == recipe.model and "/" in recipe.model:
        header["base_model"] = recipe.model
    path.write_text(
        f"---\n{_yaml(header)}---\n\n"
        "# A dialogue model trained with kechat\n\n"
        'Talk to it with `kechat reply FOLDER "Hello!"`. It is small, and may state things that '
        "are false.\n\n"
        f"## Results\n\n```yaml\n{_yaml(dict(results))}```\n\n![Losses by step](loss.png)\n\n"
        f"## Recipe\n\n```yaml\n{_yaml(settings)}```\n",
        encoding="utf-8",
    )


def _yaml(values: dict[str, Any]) -> str:
    text = io.StringIO()
    YAML().dump(values, text)
    return text.getvalue()
