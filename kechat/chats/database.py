"""The SQLite file behind `Chats`: where it is, who may read it, and its format."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import platformdirs

from kechat.errors import UserError

FORMAT_VERSION = 1

_APPLICATION_ID = int.from_bytes(b"kech")
_LOCK_SECONDS = 5
# `words` is what a search reads. AUTOINCREMENT keeps a deleted chat's id from going to another
# chat while a second client still holds it.
_SCHEMA = [
    """CREATE TABLE chats (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        bot TEXT NOT NULL, name TEXT NOT NULL, glossary TEXT NOT NULL, compare TEXT,
        title TEXT, updated REAL NOT NULL)""",
    """CREATE TABLE turns (
        id INTEGER PRIMARY KEY,
        chat INTEGER NOT NULL REFERENCES chats ON DELETE CASCADE, key TEXT NOT NULL UNIQUE,
        text TEXT NOT NULL, words TEXT NOT NULL, details TEXT NOT NULL)""",
    "CREATE INDEX turns_of_chat ON turns (chat)",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
]


def default_path() -> Path:
    folder = os.environ.get("KECHAT_DATA") or platformdirs.user_data_dir("kechat")
    return Path(folder, "chats.sqlite3")


@contextmanager
def transaction(path: Path, *, write: bool = False) -> Iterator[sqlite3.Connection]:
    """A connection of its own, so any thread may call. It commits if the block ends well."""
    try:
        _make_private(path)
        with closing(sqlite3.connect(path, _LOCK_SECONDS, isolation_level=None)) as database:
            database.execute("PRAGMA foreign_keys = ON")
            database.execute("PRAGMA secure_delete = ON")
            _prepare(database, path)
            database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield database
            database.execute("COMMIT")
    except (sqlite3.OperationalError, OSError) as error:
        reason = getattr(error, "strerror", None) or error
        raise UserError(f"Could not use the saved chats in {path}: {reason}.") from error
    except sqlite3.DatabaseError as error:
        raise _foreign(path) from error


def _make_private(path: Path) -> None:
    """SQLite gives its journal the file's own permissions."""
    if not path.exists():
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600)
    elif path.is_file() and path.stat().st_mode & 0o077:
        path.chmod(0o600)


def _prepare(database: sqlite3.Connection, path: Path) -> None:
    def is_empty() -> bool:
        return database.execute("SELECT 1 FROM sqlite_master").fetchone() is None

    if is_empty():
        database.execute("BEGIN IMMEDIATE")
        if is_empty():  # another client may have had the lock first
            for statement in _SCHEMA:
                database.execute(statement)
        database.execute("COMMIT")
    if database.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        raise _foreign(path)
    version = database.execute("PRAGMA user_version").fetchone()[0]
    if version > FORMAT_VERSION:
        raise UserError(
            f"{path} has format version {version}, and this kechat reads up to {FORMAT_VERSION}. "
            "Upgrade kechat."
        )


def _foreign(path: Path) -> UserError:
    return UserError(
        f"{path} is damaged, or kechat did not write it. Move it away to start with no chats."
    )
