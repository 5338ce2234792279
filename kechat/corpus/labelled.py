"""Labels, labelled texts and plain texts, from a file or from objects in memory."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

from kechat.corpus.rows import MAX_LINE_CHARS, Row, clean_text, column_name, open_text
from kechat.corpus.sources import is_remote, source_rows
from kechat.errors import UserError

Rows = str | Path | Iterable[Any]  # a file, or its rows

_COLUMNS = {"text", "label", "description", "words"}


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
        yield _text(row)


def stream_texts(stream: TextIO, name: str) -> Iterator[str]:
    """A text for each line that is not blank."""
    try:
        for place, line in _filled_lines(name, stream):
            yield _text(_line_row(name, place, line, "text"))
    except UnicodeDecodeError:
        raise UserError(f"{name} is not in the UTF-8 encoding. Convert it to UTF-8.") from None


def _text(row: Row) -> str:
    return row.text("text", required="text" not in row.fields)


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
        lines = _filled_lines(str(path), file)
        first = list(islice(lines, 1))
        header = first[0][1] if first else ""
        cells = {column_name(cell.strip('" ')) for cell in re.split("[,;\t|]", header)}
        if cells == {column}:
            first = []
        elif column in cells and ("\t" in header or cells <= _COLUMNS) and path.suffix:
            yield from source_rows(path, [[column]])
            return
        for place, line in chain(first, lines):
            yield _line_row(str(path), place, line, column)


def _line_row(source: str, place: str, line: str, column: str) -> Row:
    """A line is the value itself, or JSON that has it, as when a .jsonl file is piped in."""
    row = Row(source, place, {column: line})
    if line.startswith('{"'):
        with suppress(ValueError, RecursionError):
            return row.part(json.loads(line), "each line")
    return row


def _filled_lines(source: str, file: TextIO) -> Iterator[tuple[str, str]]:
    for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_CHARS + 1), ""), 1):
        if len(line) > MAX_LINE_CHARS:
            raise UserError(f"{source}, line {number}: longer than {MAX_LINE_CHARS:,} characters.")
        if "\0" in line:
            raise UserError(f"{source} is not in the UTF-8 encoding. Save it again as UTF-8.")
        if line := clean_text(line):
            yield f"line {number}", line
