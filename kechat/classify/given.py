"""What the user gave to fit on, read and checked before any model loads."""

import random
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from kechat.classify.names import phrases, spelling_key
from kechat.corpus import labelled
from kechat.corpus.labelled import Example, Label, Passage, Rows
from kechat.corpus.rows import Row
from kechat.errors import UserError, did_you_mean
from kechat.progress import log

MAX_LABELS = 1_000
MAX_EXAMPLES = 50_000
MAX_UNLABELLED = 10_000
MAX_NAME_CHARS = 200


@dataclass(frozen=True)
class Given:
    """Everything is sorted, so that the order of the user's rows cannot change a fit."""

    labels: tuple[Label, ...]
    examples: tuple[Example, ...]  # for tags, one for each tag of a text, or one labelled ""
    unlabelled: tuple[Passage, ...]

    @classmethod
    def read(
        cls, labels: Rows | None, train: Rows | None, unlabelled: Rows | None, task: str = "intent"
    ) -> "Given":
        if labels is None and train is None:
            raise UserError("Give the labels (--labels FILE), examples (--train FILE) or both.")
        if labels is None and isinstance(train, Mapping):
            labels = list(train)
        listed = [] if labels is None else _read_labels(labels)
        examples = [] if train is None else _read_examples(train, listed, task)
        found = listed or [Label(name) for name in {example.label for example in examples} - {""}]
        where = _name(train if labels is None else labels, "the labels")
        if not found and task == "tags":
            raise UserError(f"Found no tags in {where}.")
        if len(found) < 2 and task != "tags":
            raise UserError(f"A classifier needs two labels or more, and {where} has {len(found)}.")
        _require_distinct(found, {example.label for example in examples})
        return cls(
            tuple(sorted(found, key=lambda label: label.name)),
            tuple(sorted(set(examples), key=lambda each: (each.label, each.text, each.span))),
            () if unlabelled is None else _read_unlabelled(unlabelled, task),
        )

    @property
    def gold(self) -> list[int]:
        """The place of each example's label."""
        places = {label.name: place for place, label in enumerate(self.labels)}
        return [places[example.label] for example in self.examples]


def _name(source: Rows | None, otherwise: str) -> str:
    return str(source) if isinstance(source, str | Path) else otherwise


def _require_room(row: Row, name: str, labels: int) -> None:
    if len(name) > MAX_NAME_CHARS:
        raise row.error(f"a label's name has at most {MAX_NAME_CHARS} characters. Is this a text?")
    if labels > MAX_LABELS:
        raise row.error(f"more than {MAX_LABELS:,} labels. Is this the right column?")


def _read_labels(source: Rows) -> list[Label]:
    labels: dict[str, Label] = {}
    for row, label in labelled.label_rows(source):
        if labels.setdefault(label.name, label) != label:
            raise row.error(f"the label '{label.name}' is listed twice. Keep one of its rows.")
        _require_room(row, label.name, len(labels))
    if not labels:
        raise UserError(f"Found no labels in {_name(source, 'the list')}.")
    return list(labels.values())


def _example_rows(source: Rows, task: str) -> Iterator[tuple[Row, Example]]:
    if task == "tags":
        rows = labelled.tagged_rows(source)
        return ((row, Example(each.text, tag)) for row, each in rows for tag in each.labels or [""])
    return labelled.mention_rows(source) if task == "entity" else labelled.example_rows(source)


def _read_examples(source: Rows, listed: Sequence[Label], task: str) -> list[Example]:
    """A label that differs from another only in case or spacing takes that one's spelling."""
    names = {label.name for label in listed} | {""}
    spellings = {spelling_key(name): name for name in sorted(names)}
    counts: Counter[str] = Counter()
    examples = []
    for row, example in _example_rows(source, task):
        if listed and spelling_key(example.label) not in spellings:
            hint = did_you_mean(example.label, names) or " Add it to them, or remove the row."
            raise row.error(f"'{example.label}' is not one of the labels.{hint}")
        counts[example.label] += 1
        examples.append(example)
        _require_room(row, example.label, len(counts))
        if len(examples) > MAX_EXAMPLES:
            raise row.error(f"more than {MAX_EXAMPLES:,} examples. Fit on a sample of them.")
    if not examples and isinstance(source, str | Path):
        raise UserError(f"Found no examples in {source}.")
    respelled = {}
    for name in sorted(counts, key=lambda name: (-counts[name], name)):
        usual = name if name in names else spellings.setdefault(spelling_key(name), name)
        if usual != name:
            log.warning("Reading the label '%s' as '%s'.", name, usual)
        respelled[name] = usual
    return [replace(example, label=respelled[example.label]) for example in examples]


def _require_distinct(labels: Iterable[Label], with_examples: set[str]) -> None:
    seen: dict[tuple[str, ...], str] = {}
    for label in labels:
        if label.name not in with_examples:
            if not any(map(str.isalpha, "".join(phrases(label)))):
                log.warning("The name '%s' says little. Add a description or examples.", label.name)
            other = seen.setdefault(tuple(phrases(label)), label.name)
            if other != label.name:
                raise UserError(
                    f"The labels '{other}' and '{label.name}' read the same. "
                    "Rename one, or give them descriptions or examples."
                )


def _read_unlabelled(source: Rows, task: str) -> tuple[Passage, ...]:
    """The distinct texts, or an even sample of a long file, in one pass."""
    chance = random.Random(0)
    sample: list[Passage] = []
    if task == "entity":
        texts: Iterable[Passage] = map(labelled.passage_of, labelled.text_rows(source))
    else:
        texts = map(Passage, labelled.read_texts(source))
    count = 0
    for count, text in enumerate((passage for passage in texts if passage.text), 1):
        if count <= MAX_UNLABELLED:
            sample.append(text)
        elif (place := chance.randrange(count)) < MAX_UNLABELLED:
            sample[place] = text
    if count > MAX_UNLABELLED:
        log.info("Using a sample of %d of the %d unlabelled texts.", MAX_UNLABELLED, count)
    if not sample and isinstance(source, str | Path):
        raise UserError(f"Found no texts in {source}.")
    # Shuffled from a fixed order, so that any first part of them is a fair sample too.
    distinct = sorted(set(sample), key=lambda passage: (passage.text, passage.span or ()))
    random.Random(0).shuffle(distinct)
    return tuple(distinct)
