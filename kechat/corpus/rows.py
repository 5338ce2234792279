"""The one reader of users' rows: JSONL, JSON, CSV, TSV, Excel and Parquet."""

import csv
import json
import re
import unicodedata
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

from kechat.errors import UserError

MAX_LINE_CHARS = 10_000_000
MAX_TITLE_ROWS = 30
_SEPARATORS = ",;\t|"
_QUOTED = re.compile(r"""'[^']*'|"[^"]*\"""")
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")

# A table's header must hold every column of one layout. A column is a name, or a tuple of the
# names that it may go by.
Layouts = Sequence[Sequence[str | tuple[str, ...]]]


@dataclass(frozen=True, slots=True)
class Row:
    """One record, with normalised field names, and where it came from."""

    source: str
    place: str
    fields: Mapping[str, Any]

    def error(self, message: str) -> UserError:
        return UserError(f"{self.source}, {self.place}: {message}")

    def part(self, value: Any, what: str) -> "Row":
        """An object, as a row that reports errors at this row's place."""
        if not isinstance(value, Mapping):
            raise self.error(f"{what} should be an object like {{...}}, not {value!r:.40}.")
        return Row(self.source, self.place, {column_name(k): v for k, v in value.items()})

    def first_of(self, names: Iterable[str]) -> str | None:
        """The first of these fields that the row has."""
        return next((name for name in names if name in self.fields), None)

    def text(self, name: str, *, required: bool = True) -> str:
        text = self._as_text(name, self.fields.get(name))
        if required and not text:
            problem = "empty" if name in self.fields else "missing"
            raise self.error(f"'{name}' is {problem}. Fill it in, or remove the row.")
        return text

    def texts(self, name: str, separators: str = "|;") -> list[str]:
        """A list field. In a table it is a JSON list, or items between `separators`."""
        value = self.fields.get(name)
        if isinstance(value, tuple | set):
            value = list(value)
        elif isinstance(value, str) and value.lstrip().startswith(('["', "[]")):
            value = _parse_json(value, self.source, self.place)
        elif isinstance(value, str) and value.startswith("['") and value.endswith("]"):
            value = [item[1:-1] for item in _QUOTED.findall(value)]  # as pandas saves a list
        if not isinstance(value, list):
            text = self._as_text(name, value)
            separator = next((mark for mark in separators if mark in text), "\n")
            value = text.split(separator)
        return [text for item in value if (text := self._as_text(name, item))]

    def items(self, name: str) -> list[Any]:
        """A list of anything. In a table it is a JSON list."""
        value = self.fields.get(name) or []
        if isinstance(value, str):
            value = _parse_json(value, self.source, self.place)
        if not isinstance(value, list):
            raise self.error(f"'{name}' should be a list like [...], not {value!r:.40}.")
        return value

    def _as_text(self, name: str, value: Any) -> str:
        if isinstance(value, list | Mapping):
            raise self.error(f"'{name}' should be text, not {value!r:.40}.")
        return "" if value is None else clean_text(str(value))


def clean_text(text: str) -> str:
    """The same text however it was saved: one form for accents, spaces and line ends."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", _LONE_SURROGATE.sub("\ufffd", text))
        text = text.replace("\xa0", " ").strip("\ufeff\u200b")
    return text.replace("\r\n", "\n").replace("\r", "\n").strip()


@lru_cache(maxsize=1024)
def column_name(cell: object) -> str:
    return re.sub(r"[\s_-]+", "_", clean_text(str(cell)).casefold())


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """Open a user's text file, so that each way of failing gives a message."""
    _require_file(path)
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            yield file
    except UnicodeDecodeError:
        raise UserError(
            f"{path} is not in the UTF-8 encoding. Save it again as UTF-8 (in Excel: 'CSV UTF-8')."
        ) from None


def read_rows(path: str | Path, layouts: Layouts) -> Iterator[Row]:
    """The non-empty rows of a file, as they are read. `layouts` locates a table's header."""
    path = Path(path)
    _require_file(path)
    match path.suffix.lower():
        case ".jsonl" | ".ndjson" | ".json":
            return _json_rows(path)
        case ".csv" | ".tsv" | ".txt":
            return _delimited_rows(path, layouts)
        case ".xlsx":
            return _excel_rows(path, layouts)
        case ".parquet":
            return _parquet_rows(path)
    raise UserError(
        f"{path}: cannot tell the format from the name. "
        "Use .jsonl, .json, .csv, .tsv, .xlsx or .parquet."
    )


def record_rows(source: str, records: Iterable[Any]) -> Iterator[Row]:
    """Rows from objects that are already in memory."""
    for number, record in enumerate(records, 1):
        yield Row(source, f"row {number}", {}).part(record, "each row")


def _require_file(path: Path) -> None:
    if path.is_dir():
        raise UserError(f"{path} is a folder. Name a file.")
    if not path.exists():
        raise UserError(f"{path}: no such file.")


def _lines(path: Path, file: TextIO) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_CHARS + 1), ""), 1):
        if len(line) > MAX_LINE_CHARS:
            raise UserError(f"{path}, line {number}: longer than {MAX_LINE_CHARS:,} characters.")
        if "\0" in line:
            raise UserError(
                f"{path}, line {number}: has a NUL character, as UTF-16 or a binary file would. "
                "Save it again as UTF-8 text."
            )
        yield line


def _parse_json(text: str, source: str, place: str | None = None) -> Any:
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        raise UserError(
            f"{source}, {place or f'line {error.lineno}'}: not valid JSON "
            f"({error.msg}, at column {error.colno})."
        ) from None
    except (RecursionError, ValueError):
        raise UserError(f"{source}: the JSON is nested too deeply, or a number is huge.") from None


def _json_rows(path: Path) -> Iterator[Row]:
    """An object a line, or one list of objects, whichever the file's name says."""
    with open_text(path) as file:
        opening = file.read(4096).lstrip()
        file.seek(0)
        if opening.startswith("[") or opening.partition("\n")[0].strip() == "{":
            document = _parse_json(file.read(), str(path))
            yield from record_rows(str(path), document if opening[0] == "[" else [document])
            return
        for number, line in enumerate(_lines(path, file), 1):
            if line := line.strip().lstrip("\ufeff"):
                row = Row(str(path), f"line {number}", {})
                yield row.part(_parse_json(line, row.source, row.place), "each line")


def _is_header(cells: Iterable[object], layouts: Layouts) -> bool:
    names = {column_name(cell) for cell in cells}
    return any(all(names.intersection(_names(c)) for c in layout) for layout in layouts)


def _names(column: str | tuple[str, ...]) -> tuple[str, ...]:
    return (column,) if isinstance(column, str) else column


def _no_header(path: Path, layouts: Layouts) -> UserError:
    wanted = "; or ".join(", ".join(_names(column)[0] for column in layout) for layout in layouts)
    return UserError(f"{path}: found no header row. It should name these columns: {wanted}.")


def _delimited_rows(path: Path, layouts: Layouts) -> Iterator[Row]:
    csv.field_size_limit(MAX_LINE_CHARS)
    with open_text(path) as file:
        lines = _lines(path, file)
        for start, line in enumerate(islice(lines, MAX_TITLE_ROWS + 1)):
            splits = {
                separator: cells
                for separator in _SEPARATORS
                for cells in csv.reader([line], delimiter=separator, skipinitialspace=True)
                if _is_header(cells, layouts)
            }
            if splits:
                separator = max(splits, key=lambda mark: len(splits[mark]))
                # Offsets into a text count its leading spaces, unless every cell has one.
                exact = "start" in map(column_name, splits[separator]) and " " not in line.strip()
                cells_by_line = _split_lines(path, chain([line], lines), separator, start, exact)
                yield from _table_rows(path, cells_by_line)
                return
    raise _no_header(path, layouts)


def _split_lines(
    path: Path, lines: Iterable[str], separator: str, skipped: int, exact: bool
) -> Iterator[tuple[str, Sequence[Any]]]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=not exact, strict=True)
    place = f"line {skipped + 1}"
    try:
        for cells in reader:
            yield place, cells
            place = f"line {skipped + reader.line_num + 1}"
    except csv.Error:
        raise UserError(
            f'{path}, {place}: a quotation mark (") opens a cell and does not close it. '
            'Put the whole cell in quotation marks, and double those inside it ("").'
        ) from None


def _excel_rows(path: Path, layouts: Layouts) -> Iterator[Row]:
    import openpyxl

    try:
        book = openpyxl.load_workbook(path, read_only=True, data_only=True)
    except (zipfile.BadZipFile, KeyError):
        raise UserError(f"{path} is not an Excel workbook. Save it again as .xlsx.") from None
    found = False
    try:
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some writers record a wrong size, which would hide rows
            rows = (
                (f"sheet '{sheet.title}', row {number}", cells)
                for number, cells in enumerate(sheet.iter_rows(values_only=True), 1)
            )
            top = islice(rows, MAX_TITLE_ROWS + 1)
            if header := next((row for row in top if _is_header(row[1], layouts)), None):
                found = True
                yield from _table_rows(path, chain([header], rows))
    finally:
        book.close()
    if not found:
        raise _no_header(path, layouts)


def _table_rows(path: Path, rows: Iterator[tuple[str, Sequence[Any]]]) -> Iterator[Row]:
    place, header = next(rows)
    names = ["" if cell is None else column_name(cell) for cell in header]
    while not names[-1]:
        names.pop()
    if twice := next((name for name in names if name and names.count(name) > 1), None):
        raise UserError(f"{path}, {place}: two columns are named '{twice}'. Rename one.")
    for place, cells in rows:
        filled = [cell is not None and bool(str(cell).strip()) for cell in cells]
        if not any(filled) or cells == header:
            continue
        if any(filled[len(names) :]):
            raise UserError(
                f"{path}, {place}: more cells than the header's {len(names)} columns. "
                'If a cell holds the separator, put it in quotation marks (").'
            )
        fields = dict.fromkeys(names) | dict(zip(names, cells, strict=False))
        yield Row(str(path), place, fields)


def _parquet_rows(path: Path) -> Iterator[Row]:
    import pyarrow
    import pyarrow.parquet

    try:
        batches = pyarrow.parquet.ParquetFile(path).iter_batches(batch_size=1024)
        yield from record_rows(str(path), (row for batch in batches for row in batch.to_pylist()))
    except pyarrow.ArrowInvalid:
        raise UserError(f"{path} is not a Parquet file, or is damaged.") from None
