"""Rows from a table with a header: CSV, TSV or an Excel workbook."""

import csv
import datetime
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from kechat.corpus.rows import Row, column_name
from kechat.corpus.text_file import MAX_LINE_CHARS, lines_of, open_text
from kechat.errors import UserError

MAX_TITLE_ROWS = 30
MAX_WORKBOOK_BYTES = 1_000_000_000  # unpacked
_SEPARATORS = ",;\t|"
_OFFSET_COLUMN = "start"

# A table's header must hold every column of one layout. A column is a name, or a tuple of the
# names that it may go by.
Layouts = Sequence[Sequence[str | tuple[str, ...]]]


class Header(NamedTuple):
    skipped: int  # the lines above it
    line: str
    separator: str
    cells: list[str]


def find_header(path: Path, lines: Iterable[str], layouts: Layouts) -> Header:
    """It reads `lines` no further than the header."""
    csv.field_size_limit(MAX_LINE_CHARS)
    for skipped, line in enumerate(islice(lines, MAX_TITLE_ROWS + 1)):
        headers = [
            Header(skipped, line, separator, cells)
            for separator in _SEPARATORS
            for cells in csv.reader([line], delimiter=separator, skipinitialspace=True)
            if _is_header(cells, layouts)
        ]
        if headers:
            return max(headers, key=lambda header: len(header.cells))
    raise _no_header(path, layouts)


def _is_header(cells: Iterable[object], layouts: Layouts) -> bool:
    names = {column_name(cell) for cell in cells}
    return any(all(names.intersection(_names(c)) for c in layout) for layout in layouts)


def _names(column: str | tuple[str, ...]) -> tuple[str, ...]:
    return (column,) if isinstance(column, str) else column


def _no_header(path: Path, layouts: Layouts) -> UserError:
    wanted = "; or ".join(", ".join(_names(column)[0] for column in layout) for layout in layouts)
    return UserError(f"{path}: found no header row. It should name these columns: {wanted}.")


def delimited_rows(path: Path, layouts: Layouts) -> Iterator[Row]:
    with open_text(path) as file:
        lines = lines_of(path, file)
        yield from _table_rows(path, _split_lines(path, find_header(path, lines, layouts), lines))


def _split_lines(
    path: Path, header: Header, lines: Iterable[str]
) -> Iterator[tuple[str, Sequence[Any]]]:
    # Offsets into a text count its leading spaces, unless every cell has one.
    exact = _OFFSET_COLUMN in map(column_name, header.cells) and " " not in header.line.strip()
    reader = csv.reader(
        chain([header.line], lines),
        delimiter=header.separator,
        skipinitialspace=not exact,
        strict=True,
    )
    place = f"line {header.skipped + 1}"
    try:
        for cells in reader:
            yield place, cells
            place = f"line {header.skipped + reader.line_num + 1}"
    except csv.Error:
        raise UserError(
            f'{path}, {place}: a quotation mark (") opens a cell and does not close it. '
            'Put the whole cell in quotation marks, and double those inside it ("").'
        ) from None


def excel_rows(path: Path, layouts: Layouts) -> Iterator[Row]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_WORKBOOK_BYTES:
                raise UserError(f"{path} unpacks to over 1 GB. Save its table as CSV.")
        yield from _sheet_rows(path, layouts)
    except (zipfile.BadZipFile, zlib.error, KeyError, SyntaxError, ValueError):
        raise UserError(
            f"{path} is not an Excel workbook, or is damaged or has a password. Save it again as "
            ".xlsx."
        ) from None


def _sheet_rows(path: Path, layouts: Layouts) -> Iterator[Row]:
    import openpyxl

    book = openpyxl.load_workbook(path, read_only=True, data_only=True)
    found = False
    try:
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some writers record a wrong size, which would hide rows
            rows = (
                (f"sheet '{sheet.title}', row {number}", list(map(_as_shown, cells)))
                for number, cells in enumerate(sheet.iter_rows(), 1)
            )
            top = islice(rows, MAX_TITLE_ROWS + 1)
            if header := next((row for row in top if _is_header(row[1], layouts)), None):
                found = True
                yield from _table_rows(path, chain([header], rows))
    finally:
        book.close()
    if not found:
        raise _no_header(path, layouts)


def _as_shown(cell: Any) -> str | None:
    """What the cell shows, as far as a CSV file saved from the sheet would keep it."""
    from openpyxl.utils.escape import unescape

    match value := cell.value:
        case None:
            return None
        case bool():
            return str(value).upper()
        case int() if set(cell.number_format) == {"0"}:  # 7, shown as 007
            return str(value).zfill(len(cell.number_format))
        case datetime.datetime() if value.time() == datetime.time():
            return value.date().isoformat()
    return unescape(str(value))


def _table_rows(path: Path, rows: Iterator[tuple[str, Sequence[Any]]]) -> Iterator[Row]:
    place, header = next(rows)
    names = ["" if cell is None else column_name(cell) for cell in header]
    while not names[-1]:
        names.pop()
    if twice := next((name for name in names if name and names.count(name) > 1), None):
        raise UserError(f"{path}, {place}: two columns are named '{twice}'. Rename one.")
    for place, cells in rows:
        filled = [cell is not None and bool(str(cell).strip()) for cell in cells]
        if not any(filled) or cells in (header, ["```"]):  # the fence of a pasted code block
            continue
        if any(filled[len(names) :]):
            raise UserError(
                f"{path}, {place}: more cells than the header's {len(names)} columns. "
                'If a cell holds the separator, put it in quotation marks (").'
            )
        fields = dict.fromkeys(names) | dict(zip(names, cells, strict=False))
        yield Row(str(path), place, fields)
