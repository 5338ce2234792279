"""The one reader of users' rows: JSONL, JSON, CSV, TSV, Excel and Parquet."""

from collections.abc import Iterator
from pathlib import Path

from kechat.corpus.rows import Row, parse_json, record_rows
from kechat.corpus.tables import Layouts, delimited_rows, excel_rows
from kechat.corpus.text_file import lines_of, open_text, require_file
from kechat.errors import UserError


def read_rows(path: str | Path, layouts: Layouts) -> Iterator[Row]:
    """The non-empty rows of a file, as they are read. `layouts` locates a table's header."""
    path = Path(path)
    require_file(path)
    match path.suffix.lower():
        case ".jsonl" | ".ndjson" | ".json":
            return _json_rows(path)
        case ".csv" | ".tsv" | ".txt":
            return delimited_rows(path, layouts)
        case ".xlsx":
            return excel_rows(path, layouts)
        case ".parquet":
            return _parquet_rows(path)
    raise UserError(
        f"{path}: cannot tell the format from the name. "
        "Use .jsonl, .json, .csv, .tsv, .xlsx or .parquet."
    )


def _json_rows(path: Path) -> Iterator[Row]:
    """An object a line, or one list of objects, whichever the file's name says."""
    with open_text(path) as file:
        opening = file.read(4096).lstrip()
        file.seek(0)
        if opening.startswith("[") or opening.partition("\n")[0].strip() == "{":
            document = parse_json(file.read(), str(path))
            yield from record_rows(str(path), document if opening[0] == "[" else [document])
            return
        for number, line in enumerate(lines_of(path, file), 1):
            if line := line.strip().lstrip("\ufeff"):
                row = Row(str(path), f"line {number}", {})
                yield row.part(parse_json(line, row.source, row.place), "each line")


def _parquet_rows(path: Path) -> Iterator[Row]:
    import pyarrow
    import pyarrow.parquet

    try:
        batches = pyarrow.parquet.ParquetFile(path).iter_batches(batch_size=1024)
        yield from record_rows(str(path), (row for batch in batches for row in batch.to_pylist()))
    except pyarrow.ArrowInvalid:
        raise UserError(f"{path} is not a Parquet file, or is damaged.") from None
