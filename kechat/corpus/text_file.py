"""Opening a user's text file, and reading its lines within limits."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from kechat.errors import UserError

MAX_LINE_CHARS = 10_000_000


def require_file(path: Path) -> None:
    if path.is_dir():
        raise UserError(f"{path} is a folder. Name a file.")
    if not path.exists():
        raise UserError(f"{path}: no such file.")


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """Open a user's text file, so that each way of failing gives a message."""
    require_file(path)
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            yield file
    except UnicodeDecodeError:
        raise UserError(
            f"{path} is not in the UTF-8 encoding. Save it again as UTF-8 (in Excel: 'CSV UTF-8')."
        ) from None


def lines_of(source: object, file: TextIO) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_CHARS + 1), ""), 1):
        if len(line) > MAX_LINE_CHARS:
            raise UserError(f"{source}, line {number}: longer than {MAX_LINE_CHARS:,} characters.")
        if "\0" in line:
            raise UserError(
                f"{source}, line {number}: has a NUL character, as UTF-16 or a binary file would. "
                "Save it again as UTF-8 text."
            )
        yield line
