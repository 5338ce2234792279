"""Labels, labelled texts and plain texts, from a file or from objects in memory."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from kechat.corpus.rows import MAX_LINE_CHARS, Row, clean_text, column_name, open_text
from kechat.corpus.sources import is_remote, source_rows
from kechat.errors import UserError

Rows = str | Path | Iterable[Any]  # a file, or its rows


@dataclass(frozen=True, slots=True)
class Label:
    name: str
    description: str = ""
    words: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Example:
    text: str
    label: str


def label_rows(source: Rows) -> Iterator[tuple[Row, Label]]:
    """In memory: names, records like a file's rows, or a mapping from name to description."""
    if isinstance(source, Mapping):
        source = source.items()
    for row in _rows(source, "labels", ("label", "description", "words"), required=1):
        description = row.text("description", required=False)
        yield row, Label(row.text("label"), description, tuple(row.texts("words", "|;,")))


def example_rows(source: Rows) -> Iterator[tuple[Row, Example]]:
    """In memory: (text, label) pairs, records, or a mapping from each label to its texts."""
    if isinstance(source, Mapping):
        source = [
            (text, label)
            for label, texts in source.items()
            for text in ([texts] if isinstance(texts, str) else texts)
        ]
    for row in _rows(source, "examples", ("text", "label"), required=2):
        if "labels" in row.fields and "label" not in row.fields:
            raise row.error("found 'labels', but this task takes one 'label' for each text.")
        yield row, Example(row.text("text"), row.text("label"))


def read_texts(source: Rows) -> Iterator[str]:
    """The text of each row, as it is read. A row whose text is empty gives ""."""
    for row in _rows(source, "texts", ("text",), required=1):
        yield row.text("text", required="text" not in row.fields)


def _rows(source: Rows, what: str, columns: tuple[str, ...], required: int) -> Iterator[Row]:
    if not isinstance(source, str | Path):
        return _memory_rows(source, what, columns)
    if required == 1 and not is_remote(source) and Path(source).suffix.lower() in ("", ".txt"):
        return _line_rows(Path(source).expanduser(), columns[0])
    return source_rows(source, [columns[:required]])


def _memory_rows(items: Iterable[Any], what: str, columns: tuple[str, ...]) -> Iterator[Row]:
    for number, item in enumerate(items, 1):
        if isinstance(item, Label):
            item = (item.name, item.description, list(item.words))
        elif isinstance(item, Example):
            item = (item.text, item.label)
        if not isinstance(item, Mapping):
            cells = item if isinstance(item, tuple | list) else (item,)
            item = dict(zip(columns, cells, strict=False))
        yield Row(what, f"item {number}", {}).part(item, "each item")


def _line_rows(path: Path, column: str) -> Iterator[Row]:
    """A value a line, unless the first line is a table's header."""
    with open_text(path) as file:
        lines = _filled_lines(path, iter(lambda: file.readline(MAX_LINE_CHARS + 1), ""))
        first = next(lines, None)
        if first is None:
            return
        cells = [column_name(cell.strip('" ')) for cell in re.split("[,;\t|]", first[1])]
        if column in cells and len(cells) > 1 and path.suffix:
            yield from source_rows(path, [[column]])
            return
        for place, line in lines if cells == [column] == ["label"] else chain([first], lines):
            yield Row(str(path), place, {column: line})


def _filled_lines(path: Path, lines: Iterable[str]) -> Iterator[tuple[str, str]]:
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_LINE_CHARS:
            raise UserError(f"{path}, line {number}: longer than {MAX_LINE_CHARS:,} characters.")
        if "\0" in line:
            raise UserError(f"{path} is not in the UTF-8 encoding. Save it again as UTF-8.")
        if line := clean_text(line):
            yield f"line {number}", line
