"""Folders that are made once, and found again by the content that they were made from."""

import hashlib
import json
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from kechat.storage import atomic_folder, cache_folder


def content_key(description: Any, files: Iterable[Path] = ()) -> str:
    """A name that changes with a JSON-like value and with the files' bytes, but not their paths."""
    digest = hashlib.sha256(json.dumps(description, sort_keys=True, default=str).encode())
    for path in files:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:32]


def cached_folder(kind: str, key: str, fill: Callable[[Path], object], keep: int) -> Path:
    """The folder for `key`, filled if it is new. Only the `keep` last used of a kind are kept."""
    root = cache_folder(kind)
    folder = root / key
    with suppress(FileNotFoundError):
        (folder / ".used").touch()
        return folder
    with FileLock(root / ".lock"):
        if not folder.exists():
            for abandoned in root.glob(".*.partial"):
                shutil.rmtree(abandoned, ignore_errors=True)
            with atomic_folder(folder) as draft:
                fill(draft)
                (draft / ".used").touch()
        by_use = sorted(root.glob("*/.used"), key=lambda mark: -mark.stat().st_mtime_ns)
        for mark in by_use[keep:]:
            shutil.rmtree(mark.parent, ignore_errors=True)
    return folder
