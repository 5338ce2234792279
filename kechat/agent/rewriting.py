"""Changing a user's text file in place: whole or not at all, and by one process at a time."""

import codecs
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from kechat.cache import content_key
from kechat.errors import UserError
from kechat.storage import atomic_file, cache_folder


@contextmanager
def editing(home: Path) -> Iterator[None]:
    """Hold this from reading a bot's file until writing it."""
    try:
        with FileLock(cache_folder("locks") / content_key(home)):
            yield
    except OSError as error:
        raise UserError(f"Could not save that in {home}: {error.strerror}.") from error


def rewrite(path: Path, text: str) -> None:
    """A link stays a link, and the file keeps its permissions and its byte order mark."""
    path = path.resolve()
    has_mark = path.exists() and path.read_bytes().startswith(codecs.BOM_UTF8)
    with atomic_file(path) as draft:
        draft.write_text(text, encoding="utf-8-sig" if has_mark else "utf-8", newline="")
        if path.exists():
            shutil.copymode(path, draft)
