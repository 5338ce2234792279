"""Where kechat keeps things, and how: whole or not at all, and with a format version."""

import errno
import glob
import json
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import platformdirs

from kechat.errors import UserError


def cache_folder(name: str) -> Path:
    """A folder for things that can be made or downloaded again."""
    folder = Path(os.environ.get("KECHAT_CACHE") or platformdirs.user_cache_dir("kechat")) / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def bundled_folder(name: str) -> Path:
    """`data` or `recipes`: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parent
    return (package / "bundled" if (package / "bundled").is_dir() else package.parent) / name


def _flush(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    """torch, safetensors and tokenizers each report a full disk in an error of their own."""
    try:
        yield
    except Exception as error:
        reported = re.search(r"\(os error (\d+)\)", str(error))
        causes = (getattr(cause, "errno", None) for cause in (error, error.__context__))
        number = int(reported[1]) if reported else next(filter(None, causes), None)
        if number not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise OSError(number, os.strerror(number), str(path)) from error


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """Yield a path to write to. It takes the place of `path` only if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with _writing(path):
            yield draft
            _flush(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Yield a folder to fill. It takes the place of `path` only if the block ends well."""
    path = path.resolve()
    draft = path.with_name(f".{path.name}.{os.getpid()}.partial")
    previous = path.with_name(f".{path.name}.{os.getpid()}.previous")
    draft.mkdir(parents=True, exist_ok=True)
    try:
        with _writing(path):
            yield draft
        for file in draft.rglob("*"):
            if file.is_file():
                _flush(file)
        if path.exists():
            path.rename(previous)
        draft.rename(path)
        for left in path.parent.glob(f".{glob.escape(path.name)}.*.previous"):
            shutil.rmtree(left, ignore_errors=True)
    finally:
        if previous.exists() and not path.exists():
            previous.rename(path)
        shutil.rmtree(draft, ignore_errors=True)
        shutil.rmtree(previous, ignore_errors=True)


def surviving(folder: Path) -> Path:
    """The folder; or, if a kill came between the two renames that replace it, what it was."""
    left = () if folder.exists() else folder.parent.glob(f".{glob.escape(folder.name)}.*.previous")
    return next(iter(left), folder)


@contextmanager
def atomic_files(folder: Path) -> Iterator[Path]:
    """Yield a folder to fill. If the block ends well, each of its files moves into `folder`."""
    draft = folder / ".partial"
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    try:
        with _writing(folder):
            yield draft
        # Largest first: a model folder then never has its config without its weights.
        files = sorted(filter(Path.is_file, draft.iterdir()), key=lambda f: -f.stat().st_size)
        for file in files:
            _flush(file)
        for file in files:
            file.replace(folder / file.name)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def require_vacant(folder: Path, remedy: str = "Choose another folder.") -> None:
    """Refuse to write where the user already has something."""
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise UserError(f"{folder} already exists and is not an empty folder. {remedy}")


def write_text(path: Path, text: str) -> None:
    with atomic_file(path) as draft:
        draft.write_text(text, encoding="utf-8")


def write_record(path: Path, kind: str, version: int, fields: Mapping[str, Any]) -> None:
    """Store JSON that says what it is and which format it follows."""
    record = {"kind": kind, "format_version": version, **fields}
    write_text(path, json.dumps(record, indent=2, ensure_ascii=False) + "\n")


def read_record(path: Path, kind: str, version: int) -> dict[str, Any]:
    """The fields that `write_record` stored, in any format up to `version`."""
    try:
        record = json.loads(path.read_text(encoding="utf-8"))
        found_kind, found_version = record.pop("kind"), int(record.pop("format_version"))
    except FileNotFoundError:
        raise UserError(f"{path.parent} is not a kechat {kind}: it has no {path.name}.") from None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise UserError(f"{path} is damaged, or kechat did not write it.") from None
    if found_kind != kind:
        raise UserError(f"{path.parent} holds a kechat {found_kind}, but a {kind} is needed here.")
    if found_version > version:
        raise UserError(
            f"{path} has format version {found_version}, and this kechat reads up to {version}. "
            "Upgrade kechat."
        )
    return record
