"""The peers that `classify.py` runs beside kechat. Each gives a function from texts to labels."""

import tempfile
from collections.abc import Callable, Sequence

from kechat.models.hub import model_folder

Predict = Callable[[list[str]], list[str]]


def fit_setfit(texts: list[str], labels: list[str]) -> Predict:
    """SetFit on MiniLM: 20 iterations of pairs, and its default head."""
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    model = SetFitModel.from_pretrained(str(model_folder("sentence-transformers/all-MiniLM-L6-v2")))
    with tempfile.TemporaryDirectory() as scratch:
        arguments = TrainingArguments(
            output_dir=scratch,
            num_iterations=20,
            save_strategy="no",
            report_to="none",
            show_progress_bar=False,
        )
        rows = Dataset.from_dict({"text": texts, "label": labels})
        Trainer(model=model, args=arguments, train_dataset=rows).train()
    return lambda batch: [str(label) for label in model.predict(batch)]


def fit_pipeline(labels: Sequence[str]) -> Predict:
    """The zero-shot pipeline of transformers on bart-large-mnli, at its defaults."""
    from transformers import pipeline

    run = pipeline("zero-shot-classification", str(model_folder("facebook/bart-large-mnli")))
    return lambda batch: [result["labels"][0] for result in run(batch, list(labels))]
