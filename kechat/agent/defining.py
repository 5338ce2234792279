"""Adding a term to a bot's glossary.

It goes into the bot's own CSV, TSV or JSONL file. Where that cannot be, it goes into
definitions.csv, whose terms take the place of the same terms elsewhere.
"""

import csv
import io
import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from kechat.agent.bot import DEFINITIONS, Bot
from kechat.agent.rewriting import editing, rewrite
from kechat.corpus.files import read_rows
from kechat.corpus.rows import Row, clean_text, column_name
from kechat.corpus.sources import Source, is_remote
from kechat.corpus.tables import find_header
from kechat.corpus.text_file import open_text
from kechat.errors import UserError
from kechat.knowledge.entries import Entry
from kechat.knowledge.glossary import (
    DEFINITION_COLUMNS,
    LAYOUTS,
    MAX_TERM_WORDS,
    TERM_COLUMNS,
    Glossary,
)
from kechat.knowledge.words import keys
from kechat.models import run_folder

MAX_DEFINITION_CHARS = 2_000

_HEADER = "term,definition\n"


def taught_glossary(sources: Sequence[Source], taught: Path) -> Glossary:
    entries, newer = _entries(sources), _entries([taught] if taught.exists() else [])
    terms = {entry.term.casefold() for entry in newer}
    older = {entry.term.casefold(): entry for entry in entries if entry.term.casefold() in terms}
    return Glossary(
        [entry for entry in entries if entry.term.casefold() not in terms]
        + [
            replace(entry, aliases=entry.aliases or older.get(entry.term.casefold(), entry).aliases)
            for entry in newer
        ]
    )


def _entries(sources: Sequence[Source]) -> list[Entry]:
    """A bot's glossary may be no more than a header so far."""
    return Glossary.load([one for one in sources if is_remote(one) or any(_rows(one))]).entries


def define(bot: Bot, term: str, definition: str, instead: Sequence[Source]) -> Path:
    """`instead` is a glossary that was given in place of the bot's. It is left alone."""
    term, definition = (" ".join(clean_text(one).split()) for one in (term, definition))
    if not (0 < len(keys(term)) <= MAX_TERM_WORDS and 0 < len(definition) <= MAX_DEFINITION_CHARS):
        raise UserError(
            f"A term has 1 to {MAX_TERM_WORDS} words, and its definition 1 to "
            f"{MAX_DEFINITION_CHARS:,} characters."
        )
    with editing(bot.home):
        taught = bot.home / DEFINITIONS
        file = (None if instead else _own_file(bot, term, taught)) or taught
        if not file.exists():
            rewrite(file, _HEADER)
        rewrite(file, _defined(file, term, definition))
    return file


def _own_file(bot: Bot, term: str, taught: Path) -> Path | None:
    """The one file that has the term, or else the first."""
    files = [Path(source) for source in bot.glossary]
    holders = [
        source
        for source in [*bot.glossary, *filter(Path.exists, [taught])]
        if is_remote(source) or any(_has(row, term) for row in _rows(source))
    ]
    file = next(map(Path, holders or files), None)
    if not file or len(holders) > 1 or is_remote(file):
        return None
    is_a_runs_copy = (file.parent / run_folder.RECORD).exists()
    is_by_line = file.suffix.lower() in (".csv", ".tsv", ".jsonl") and all(
        row.place.startswith("line") and row.first_of(TERM_COLUMNS) for row in _rows(file)
    )
    return file if is_by_line and not is_a_runs_copy else None


def _rows(file: Source) -> Iterator[Row]:
    return read_rows(file, LAYOUTS)


def _has(row: Row, term: str) -> bool:
    return row.text(row.first_of(TERM_COLUMNS) or "", required=False).casefold() == term.casefold()


def _defined(file: Path, term: str, definition: str) -> str:
    """The file's text with the term's first row changed, or with one more row."""
    with open_text(file) as stream:
        lines = stream.readlines()
    newline = next((end for end in ("\r\n", "\r") if lines and lines[0].endswith(end)), "\n")
    old = next((row for row in _rows(file) if _has(row, term)), None)
    start = int(old.place.split()[-1]) - 1 if old else len(lines)
    if file.suffix.lower() == ".jsonl":
        fields = json.loads(lines[start], strict=False) if old else {"term": term, "definition": ""}
        values = _changed(list(fields), list(fields.values()), definition)
        line, stop = (
            json.dumps(dict(zip(fields, values, strict=True)), ensure_ascii=False),
            start + 1,
        )
    else:
        _, _, separator, header = find_header(file, lines, LAYOUTS)
        reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
        cells = next(reader, [])
        cells += [""] * (len(header) - len(cells))
        cells[_column(header, TERM_COLUMNS)] = cells[_column(header, TERM_COLUMNS)] or term
        written = io.StringIO()
        writer = csv.writer(written, delimiter=separator)
        writer.writerow(_changed(header, cells, definition))
        line, stop = written.getvalue().removesuffix("\r\n"), start + reader.line_num
    if lines and not old and not lines[-1].endswith(("\n", "\r")):
        lines[-1] += newline
    return "".join([*lines[:start], line, newline, *lines[stop:]])


def _changed(header: Sequence[str], cells: Sequence[object], definition: str) -> list[object]:
    """The old hypernym went with the old definition."""
    changes = {place: "" for place, name in enumerate(header) if column_name(name) == "hypernym"}
    changes[_column(header, DEFINITION_COLUMNS)] = definition
    return [changes.get(place, cell) for place, cell in enumerate(cells)]


def _column(header: Sequence[str], names: Sequence[str]) -> int:
    found = [column_name(cell) for cell in header]
    return next(found.index(name) for name in names if name in found)
