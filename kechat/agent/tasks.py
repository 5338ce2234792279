"""One section of a bot file, as what its classifier is fitted on."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from kechat.agent.document import Document
from kechat.agent.schema import TASKS, TaskSpec
from kechat.classify.folder import read_classifier_record
from kechat.classify.names import spelling_key
from kechat.corpus.rows import Row, read_rows
from kechat.errors import UserError
from kechat.knowledge.words import keys

_MARKED_NAME = re.compile(r"\[([^\[\]]+)\]")
_MODEL_SETTINGS = ("encoders", "masked_lm", "nli_model")


def text_key(text: str) -> str:
    """The same for texts that differ only in case, spacing or punctuation."""
    return " ".join(keys(text)) or text


@dataclass(frozen=True)
class Task:
    section: str
    spec: TaskSpec
    names: list[str]
    settings: dict[str, Any]  # for `Classifier.fit`
    train: Path | None
    unlabelled: Path | None
    saved: Path | None

    @property
    def kind(self) -> str:
        return TASKS[self.section]

    @classmethod
    def read(cls, document: Document, section: str, spec: TaskSpec) -> "Task":
        train, unlabelled, saved = (
            document.existing((section, key), getattr(spec, key))
            for key in ("train", "unlabelled", "classifier")
        )
        if saved:
            names = _saved_names(document, section, spec, saved)
            return cls(section, spec, names, {}, None, None, saved)
        _check_labels(document, section, spec)
        spellings = {spelling_key(name): name for name in spec.labels}
        for row in _train_rows(train):
            for name in _labels_of(row):
                spellings.setdefault(spelling_key(name), name)
        names = list(dict.fromkeys([*spec.labels, *spellings.values()]))
        return cls(
            section, spec, names, _settings(document, section, spec), train, unlabelled, None
        )

    @cached_property
    def label_of_example(self) -> dict[str, str]:
        """By `text_key`, for the examples that the bot file itself lists."""
        labels = self.spec.labels.items()
        return {text_key(text): name for name, label in labels for text in label.examples}

    def label_rows(self) -> list[dict[str, Any]]:
        described = self.spec.labels
        return [
            {"label": name}
            | (described[name].model_dump(exclude={"examples"}) if name in described else {})
            for name in self.names
        ]

    def example_rows(self) -> Path | list[dict[str, Any]] | None:
        """A text in the bot file takes the place of the same text in the `train` file."""
        listed = [(t, name) for name, label in self.spec.labels.items() for t in label.examples]
        if not listed:
            return self.train
        if self.kind == "entity":
            rows = [row for text, name in listed for row in _marked_names(text, name)]
        elif self.kind == "tags":
            tags: dict[str, list[str]] = {}
            for text, name in listed:
                tags.setdefault(text, []).append(name)
            rows = [{"text": text, "labels": names} for text, names in tags.items()]
        else:
            rows = [{"text": text, "label": name} for text, name in listed]
        further = _train_rows(self.train)
        return rows + [
            dict(row.fields)
            for row in further
            if text_key(row.text("text")) not in self.label_of_example
        ]


def _train_rows(file: Path | None) -> Iterator[Row]:
    return read_rows(file, [["text", ("label", "labels")]]) if file else iter(())


def _labels_of(row: Row) -> list[str]:
    return row.texts("labels", "|;,") if "labels" in row.fields else [row.text("label")]


def _marked_names(example: str, label: str) -> Iterator[dict[str, Any]]:
    """A row for each name in brackets. Without any, the whole example is the name."""
    example = example if _MARKED_NAME.search(example) else f"[{example}]"
    text = _MARKED_NAME.sub(r"\1", example)
    for before, mark in enumerate(_MARKED_NAME.finditer(example)):
        start = mark.start() - 2 * before
        yield {"text": text, "start": start, "end": start + len(mark[1]), "label": label}


def _check_labels(document: Document, section: str, spec: TaskSpec) -> None:
    owners: dict[str, str] = {}
    for name, label in spec.labels.items():
        if name == "method" and label.description in ("auto", "kpt", "ulr", "plet", "lp-mtc"):
            raise document.error(
                (section, name), f"to give {section} a method, put their names under 'labels:'."
            )
        for place, text in enumerate(label.examples if section in ("intents", "topics") else ()):
            if (owner := owners.setdefault(text_key(text), name)) != name:
                raise document.error(
                    (section, "labels", name, "examples", place),
                    f"'{text:.60}' is also an example of '{owner}'. Keep it under one of them.",
                )


def _saved_names(document: Document, section: str, spec: TaskSpec, folder: Path) -> list[str]:
    if other := min(spec.model_fields_set - {"classifier", "min_score"}, default=None):
        raise document.error(
            (section, other), f"a saved classifier is fitted already, so it takes no '{other}'."
        )
    with document.blaming((section, "classifier")):
        record = read_classifier_record(folder)
        one_label = {"intent", "topic", "sentiment"}
        found, wanted = record.get("task"), TASKS[section]
        if found != wanted and not {found, wanted} <= one_label:
            raise UserError(f"{folder} was fitted with --task {found}, not {wanted}.")
        return [label["name"] for label in record.get("labels", ())]


def _settings(document: Document, section: str, spec: TaskSpec) -> dict[str, Any]:
    """Tuning is off unless it is asked for, since a bot is refitted while someone waits."""
    given = dict(spec.model_extra or {})
    for key in given.keys() & _MODEL_SETTINGS:
        value = given[key]
        names = [document.model((section, key), str(name)) for name in _listed(value)]
        given[key] = names if isinstance(value, list) else names[0]
    settings = given | {"task": TASKS[section], "tune": given.get("tune", False)}
    if not given:
        return settings
    from kechat.classify.settings import Settings  # slow to build, and the client must start fast

    try:
        Settings.checked(**settings)
    except UserError as error:
        key = next((key for key in given if f"'{key}'" in str(error)), min(given))
        hint = " Names go under 'labels:'." if key not in Settings.model_fields else ""
        raise document.error((section, key), f"{error}{hint}") from None
    return settings


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def local_models(task: Task) -> list[Path]:
    names = [name for key in _MODEL_SETTINGS for name in _listed(task.settings.get(key, []))]
    return [Path(name) for name in names if Path(name).is_absolute()]
