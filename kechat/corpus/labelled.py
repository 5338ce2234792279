"""Labels, labelled texts and plain texts, from a file or from objects in memory."""

import json
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

from kechat.corpus.rows import Row, clean_text, column_name
from kechat.corpus.sources import is_remote, source_rows
from kechat.corpus.text_file import lines_of, open_text
from kechat.errors import UserError

Rows = str | Path | Iterable[Any]  # a file, or its rows

Span = tuple[int, int]  # where a mention starts and ends, in characters

MAX_MENTION_CHARS = 200
_COLUMNS = {"text", "label", "labels", "description", "words", "start", "end", "mention"}
_WITHIN_A_WORD = re.compile(r"[^\W\u3040-\u9fff]{2}")  # Chinese and Japanese mark no boundaries
_PLACE = ("start", "end")
_TAG_COLUMNS = ("labels", "tags", "label")


@dataclass(frozen=True, slots=True)
class Label:
    name: str
    description: str = ""
    words: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Example:
    text: str
    label: str
    span: Span | None = None


@dataclass(frozen=True, slots=True)
class Tagged:
    text: str
    labels: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Passage:
    """A text, and perhaps the place of a mention in it."""

    text: str
    span: Span | None = None


def label_rows(source: Rows) -> Iterator[tuple[Row, Label]]:
    """In memory: names, records like a file's rows, or a mapping from name to description."""
    if isinstance(source, Mapping):
        source = source.items()
    for row in _rows(source, "labels", ("label", "description", "words"), required=1):
        description = row.text("description", required=False)
        yield row, Label(row.text("label"), description, tuple(row.texts("words", "|;,")))


def example_rows(source: Rows) -> Iterator[tuple[Row, Example]]:
    """In memory: (text, label) pairs, records, or a mapping from each label to its texts."""
    for row in _rows(_pairs(source), "examples", ("text", "label"), required=2):
        if "labels" in row.fields and "label" not in row.fields:
            raise row.error("found 'labels'. For several labels a text, use --task tags.")
        yield row, Example(row.text("text"), row.text("label"))


def tagged_rows(source: Rows) -> Iterator[tuple[Row, Tagged]]:
    """In memory: (text, tags) pairs, records, or a mapping from each tag to its texts."""
    if isinstance(source := _pairs(source), str | Path):
        rows = source_rows(source, [["text", _TAG_COLUMNS]])
    else:
        rows = _memory_rows(source, "examples", ("text", "labels"))
    for row in rows:
        if (column := row.first_of(_TAG_COLUMNS)) is None:
            raise row.error("'labels' is missing. For a text without tags, give an empty list.")
        yield row, Tagged(row.text("text"), tuple(dict.fromkeys(row.texts(column, "|;,"))))


def mention_rows(source: Rows) -> Iterator[tuple[Row, Example]]:
    """Typed mentions. In memory: records, or (text, label, start, end)."""
    for row in _rows(_pairs(source), "examples", ("text", "label", "start", "end"), required=2):
        passage = passage_of(row)
        if passage.span is None:
            raise row.error("give the mention's 'start' and 'end', or its words as 'mention'.")
        yield row, Example(passage.text, row.text("label"), passage.span)


def text_rows(source: Rows) -> Iterator[Row]:
    return _rows(source, "texts", ("text", "start", "end"), required=1)


def read_texts(source: Rows) -> Iterator[str]:
    """The text of each row, as it is read."""
    return map(text_of, text_rows(source))


def stream_rows(stream: TextIO, name: str) -> Iterator[Row]:
    """A row for each line that is not blank."""
    try:
        for place, line in _filled_lines(name, stream):
            yield _line_row(name, place, line, "text")
    except UnicodeDecodeError:
        raise UserError(f"{name} is not in the UTF-8 encoding. Convert it to UTF-8.") from None


def text_of(row: Row) -> str:
    """A row whose text is empty gives ""."""
    return row.text("text", required="text" not in row.fields)


def passage_of(row: Row) -> Passage:
    """The text is left as it was saved, so that offsets into it hold."""
    text = str(row.fields["text"]) if text_of(row) else ""
    start, end, mention = (row.text(name, required=False) for name in ("start", "end", "mention"))
    if start or end:
        if not all(re.fullmatch(r"\d{1,9}(\.0)?", number) for number in (start, end)):
            raise row.error(
                f"'start' and 'end' should be whole numbers, not '{start}' and '{end}'."
            )
        span = int(float(start)), int(float(end))
        if span[1] > len(text) or not clean_text(text[slice(*span)]):
            raise row.error(
                f"{start} to {end} is no mention in a text of {len(text)} characters. "
                "'start' counts from 0, and 'end' is the first character after the mention."
            )
        if _is_shifted(text, *span):
            raise row.error(
                f"{start} to {end} is '{text[slice(*span)]:.40}', which cuts a word. Was the text "
                "edited after its characters were counted, from 0?"
            )
        if mention and clean_text(text[slice(*span)]).casefold() != mention.casefold():
            found = text[slice(*span)]
            raise row.error(f"{start} to {end} is '{found:.40}', and not '{mention:.40}'.")
    elif mention:
        span = _place_of(row, text, mention)
    else:
        return Passage(text)
    if span[1] - span[0] > MAX_MENTION_CHARS:
        raise row.error(f"a mention has at most {MAX_MENTION_CHARS} characters.")
    return Passage(text, span)


def _is_shifted(text: str, start: int, end: int) -> bool:
    """Like " Zorvi" or "orvia ": a space at one edge, and half a word at the other."""
    cuts_first, cuts_last = (
        bool(_WITHIN_A_WORD.fullmatch(text[max(0, at - 1) : at + 1])) for at in (start, end)
    )
    return (text[start].isspace() and cuts_last) or (text[end - 1].isspace() and cuts_first)


def _place_of(row: Row, text: str, mention: str) -> Span:
    """Its first place: as whole words if it can be, and in its own letter case if it can be."""
    forms = {mention, unicodedata.normalize("NFD", mention)}
    words = "|".join(r"\s+".join(map(re.escape, form.split())) for form in sorted(forms))
    whole = rf"(?<!\w)(?:{words})(?!\w)"
    for pattern in (whole, f"(?i){whole}", f"(?i){words}"):
        if match := re.search(pattern, text):
            return match.span()
    raise row.error(f"the mention '{mention:.40}' is not in the text.")


def _pairs(source: Rows) -> Rows:
    if not isinstance(source, Mapping):
        return source
    return [
        (text, label)
        for label, texts in source.items()
        for text in ([texts] if isinstance(texts, str) else texts)
    ]


def _rows(source: Rows, what: str, columns: tuple[str, ...], required: int) -> Iterator[Row]:
    if not isinstance(source, str | Path):
        return _memory_rows(source, what, columns)
    if required == 1 and not is_remote(source) and Path(source).suffix.lower() in ("", ".txt"):
        return _line_rows(Path(source).expanduser(), columns[0])
    return source_rows(source, [columns[:required]])


def _memory_rows(items: Iterable[Any], what: str, columns: tuple[str, ...]) -> Iterator[Row]:
    for number, item in enumerate(items, 1):
        match item:
            case Row():
                yield item
                continue
            case Label(name, description, words):
                item = (name, description, list(words))
            case Tagged(text, labels):
                item = {"text": text, "labels": labels}
            case Example(text, label, span):
                item = {"text": text, "label": label, **dict(zip(_PLACE, span or (), strict=False))}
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
    for number, line in enumerate(lines_of(source, file), 1):
        if line := clean_text(line):
            yield f"line {number}", line
