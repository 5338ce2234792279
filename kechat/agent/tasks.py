"""One section of a bot file, as what its classifier is fitted on."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from kechat.agent.document import Document
from kechat.agent.schema import TASKS, TaskSpec
from kechat.classify.folder import read_classifier_record
from kechat.classify.names import spelling_key
from kechat.corpus import labelled
from kechat.corpus.rows import Row
from kechat.errors import UserError
from kechat.knowledge.words import keys

_MARKED_NAME = re.compile(r"\[([^\[\]]+)\]")
_PATH_SETTINGS = ("encoders", "masked_lm", "nli_model", "glossary")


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
        for _, labels in _train_rows(TASKS[section], train):
            for name in labels:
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

    def listed_rows(self) -> list[dict[str, Any]]:
        """The examples in the bot file itself."""
        listed = [(t, name) for name, label in self.spec.labels.items() for t in label.examples]
        if self.kind == "entity":
            return [row for text, name in listed for row in _marked_names(text, name)]
        return [{"text": text, "label": name} for text, name in listed]

    def example_rows(self) -> list[dict[str, Any] | Row]:
        """A text has one intent or topic, so the bot file's overrules the `train` file's."""
        overruled = self.label_of_example if self.kind in ("intent", "topic") else {}
        further = (row for row, _ in _train_rows(self.kind, self.train))
        return [
            *self.listed_rows(),
            *(r for r in further if text_key(r.text("text")) not in overruled),
        ]


def _train_rows(kind: str, file: Path | None) -> Iterator[tuple[Row, Sequence[str]]]:
    """Each row, and its labels."""
    if file and kind == "tags":
        yield from ((row, tagged.labels) for row, tagged in labelled.tagged_rows(file))
    elif file:
        rows = labelled.mention_rows(file) if kind == "entity" else labelled.example_rows(file)
        yield from ((row, [example.label]) for row, example in rows)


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
    for key in given.keys() & _PATH_SETTINGS:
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


def local_files(task: Task) -> list[Path]:
    """Those of the models and glossaries that its settings name."""
    names = [name for key in _PATH_SETTINGS for name in _listed(task.settings.get(key, []))]
    paths = filter(Path.is_absolute, map(Path, names))
    return [
        file for path in paths for file in (sorted(path.iterdir()) if path.is_dir() else [path])
    ]
